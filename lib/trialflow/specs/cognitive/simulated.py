"""The options of the `cogtask` task, in which a network meets one cognitive trial."""

import functools
import math
from collections.abc import Iterator
from pkgutil import resolve_name
from typing import Annotated

from trialflow.specs.cognitive.durations import TimeStep
from trialflow.specs.cognitive.trials import TaskFacts, TaskRequest
from trialflow.specs.faults import Faults, unknown
from trialflow.specs.parts import STRUCTURAL
from trialflow.specs.schema import spec
from trialflow.specs.values import NO_OPTIONS, Name, Options, Texts, thaw

_INSPECT = "trialflow.operations.datasets.checking:checked_facts"
"""Named as a part's implementation is, since trying a task takes JAX the first time."""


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

    def answers(self) -> range:
        """The classes among which a network chooses. Class 0, which holds fixation, is one only if
        the task has been seen to ask for it."""
        facts = self.facts()
        return range(0 not in facts.final_labels[self.response_phase or ""], facts.n_outputs)

    def warnings(self) -> Iterator[str]:
        facts = self.facts()
        yield from facts.warnings
        labels, chance = facts.final_labels[self.response_phase or ""], 1 / len(self.answers())
        best = max(map(labels.count, {*labels})) / len(labels) if labels else 0
        if best > chance + 3 * math.sqrt(chance * (1 - chance) / max(1, len(labels))):
            yield (
                f"On {self.task} a constant answer scores about {best:.0%}, where random ones "
                f"score {chance:.0%}. Judge a model against the first."
            )

    def check(self, faults: Faults) -> None:
        with faults.under():
            facts = self.facts()
            if not facts.compiled:
                message = "cannot be compiled; draw only from ctx.rng, and branch with If or Switch"
                faults.add(message, "task")
            if (self.response_phase or "") not in facts.final_labels:
                phases = filter(None, facts.final_labels)
                faults.add(unknown("phase", self.response_phase, phases), "response_phase")


@functools.lru_cache(maxsize=1_024)
def _facts(options: CognitiveOptions) -> TaskFacts:
    facts: TaskFacts = resolve_name(_INSPECT)(options.request())
    return facts
