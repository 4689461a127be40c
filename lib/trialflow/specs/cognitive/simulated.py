"""The options of the `cogtask` task, in which a network meets one cognitive trial."""

import functools
from collections.abc import Iterator
from pkgutil import resolve_name
from typing import Annotated

from trialflow.specs.cognitive.durations import TimeStep
from trialflow.specs.cognitive.trials import AnswerFacts, TaskFacts, TaskRequest
from trialflow.specs.faults import Faults, unknown
from trialflow.specs.parts import STRUCTURAL
from trialflow.specs.schema import spec
from trialflow.specs.values import NO_OPTIONS, Name, Options, Texts, thaw

_INSPECT = "trialflow.operations.datasets.checking:checked_facts"
"""Named as a part's implementation is, since trying a task takes JAX the first time."""
_INSPECT_ANSWERS = "trialflow.operations.datasets.checking:checked_answers"
MOSTLY_DISTINCT = 0.95


@spec
class CognitiveOptions:
    task: Name = "PerceptualDecisionMaking"
    """A task of the library, of the file's `tasks` or of a plugin."""
    options: Options = NO_OPTIONS
    """That task's own."""
    dt: Annotated[TimeStep, STRUCTURAL] = 20.0
    """The milliseconds of a tick."""
    response_phase: Name | None = None
    """The phase that is scored; by default, the one with which the trial ends."""
    written: Options = NO_OPTIONS
    """The task, if it is written out. An experiment file fills this in."""
    plugins: Texts = ()
    """The files in which to look for it. An experiment file fills this in."""

    def request(self) -> TaskRequest:
        keys = {"name": self.task, "written": thaw(self.written) or None, "plugins": self.plugins}
        return TaskRequest.from_data(keys | {"options": self.options, "dt_ms": self.dt})

    def facts(self) -> TaskFacts:
        return (_facts.__wrapped__ if self.plugins else _facts)(self)  # a plugin may be edited

    def fingerprint(self) -> dict[str, str]:
        return self.facts().sources

    def episode_ticks(self) -> int:
        return self.facts().steps

    def answer_facts(self) -> AnswerFacts:
        return (_answer_facts.__wrapped__ if self.plugins else _answer_facts)(self)

    def answers(self) -> range:
        """The classes among which a network chooses. Class 0, which holds fixation, is one only if
        the task has been seen to ask for it."""
        return range(not self.answer_facts().asks_for_class_0, self.facts().n_outputs)

    def warnings(self) -> Iterator[str]:
        yield from self.facts().warnings
        found = self.answer_facts()
        if found.best_constant > 1 - 1e-6:
            yield (
                f"One constant answer is right in every trial of {self.task}, so its score says "
                "nothing. If another phase asks the question, name it as `response_phase`."
            )
        elif found.distinct_trials < MOSTLY_DISTINCT * found.compared_trials:
            yield (
                f"{found.compared_trials:,} trials of {self.task} hold only "
                f"{found.distinct_trials:,} distinct ones, so other seeds give copies of the same "
                "trials. A decoder or an evolved model is then tested on trials that it was fitted "
                "to, and its score does not show that it generalises."
            )

    def check(self, faults: Faults) -> None:
        with faults.under():
            facts = self.facts()
            if not facts.compiled:
                message = "cannot be compiled; draw only from ctx.rng, and branch with If or Switch"
                faults.add(message, "task")
            if self.response_phase and self.response_phase not in facts.phases:
                faults.add(unknown("phase", self.response_phase, facts.phases), "response_phase")


@functools.lru_cache(maxsize=1_024)
def _facts(options: CognitiveOptions) -> TaskFacts:
    facts: TaskFacts = resolve_name(_INSPECT)(options.request())
    return facts


@functools.lru_cache(maxsize=1_024)
def _answer_facts(options: CognitiveOptions) -> AnswerFacts:
    found: AnswerFacts = resolve_name(_INSPECT_ANSWERS)(options.request(), options.response_phase)
    return found
