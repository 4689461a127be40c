"""The `trials` operation: a stored data set of one cognitive task."""

import zlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar

from pydantic import BeforeValidator, Field

from trialflow.specs.cognitive.durations import TimeStep
from trialflow.specs.cognitive.written import WrittenTask
from trialflow.specs.evaluation import MAX_TRIALS
from trialflow.specs.faults import Faults
from trialflow.specs.forms import also_takes, one_item
from trialflow.specs.schema import parse, spec, to_data
from trialflow.specs.values import NO_OPTIONS, Count, Name, Options, Seed, as_json

MAX_BYTES = 100_000_000_000
USUAL_SPLITS = ("train", "test", "validation")
SLOTS = 2**31 // MAX_TRIALS


@also_takes(one_item)
def _as_splits(value: object) -> object:
    return {"train": value} if isinstance(value, int | float) else value


def _first_trial(split: str) -> int:
    """It follows from the name alone, so adding or growing one split never moves another."""
    if split in USUAL_SPLITS:
        return MAX_TRIALS * USUAL_SPLITS.index(split)
    usual = len(USUAL_SPLITS)
    return MAX_TRIALS * (usual + zlib.crc32(split.encode()) % (SLOTS - usual))


@spec
class TrialsSection:
    task: Name
    """A task of this file, of a plugin, or of the library."""
    count: Annotated[dict[Name, Count], BeforeValidator(_as_splits)] = Field(
        default_factory=lambda: {"train": 1_000}
    )
    """The trials of each split. One number is all `train`."""
    options: Options = NO_OPTIONS
    """That task's own, which `trialflow describe NAME` lists."""
    dt: TimeStep | None = None
    """By default 1 ms, unless a plugin's task has its own."""
    seed: Seed | None = None
    """By default 0, unless a plugin's task has its own."""

    @property
    def splits(self) -> dict[str, range]:
        """Each split's trial numbers, in their order."""
        firsts = sorted((_first_trial(name), name) for name in self.count)
        return {name: range(first, first + self.count[name]) for first, name in firsts}


@dataclass(frozen=True)
class TaskRequest:
    """All that it takes to build a task."""

    name: str
    written: WrittenTask | None
    plugins: tuple[str, ...]
    """The paths of the files in which to look for it."""
    options: Mapping[str, Any]
    dt_ms: float | None

    def to_data(self) -> dict[str, Any]:
        written: Any = self.written and to_data(self.written)
        for side in ("inputs", "outputs") if written else ():
            written[side] = [[*pair] for pair in written[side].items()]  # their order matters
        return vars(self) | {
            "written": written,
            "plugins": [*self.plugins],
            "options": as_json(self.options),
        }

    @classmethod
    def from_data(cls, data: Mapping[str, Any]) -> "TaskRequest":
        if written := data["written"]:
            sides = {side: dict(written[side]) for side in ("inputs", "outputs")}
            written = parse(WrittenTask, written | sides)
        return cls(**{**data, "written": written, "plugins": tuple(data["plugins"])})


@spec
class TaskFacts:
    """What building a task and drawing from it has shown."""

    origin: str
    """`library`, `file`, or a plugin's file name."""
    description: str
    settings: dict[str, str]
    dt_ms: float
    own_seed: int
    steps: int
    variable_length: bool
    output_mode: str
    input_features: tuple[tuple[str, int], ...]
    output_features: tuple[tuple[str, int], ...]
    compiled: bool
    """False if its code needs concrete values, so that trials are made one at a time."""
    sources: dict[str, str]
    """The checksum of its plugin, and of each of the user's files that it imports."""
    warnings: tuple[str, ...]
    n_outputs: int
    """Classes, or the width of a vector target."""
    phases: tuple[str, ...]
    """Those of the trials tried."""
    first_cue: str | None
    """The first phase whose inputs differ between trials."""

    @property
    def values_per_trial(self) -> int:
        targets = self.output_features if self.output_mode == "vector" else [("label", 1)]
        return self.steps * sum(width for _, width in (*self.input_features, *targets))


@spec
class AnswerFacts:
    """What many trials, drawn as the `cogtask` world draws them, ask for in their response."""

    trials: int
    best_constant: float
    """The mean score of the best answer that is the same in every trial."""
    standard_error: float
    asks_for_class_0: bool
    compared_trials: int
    distinct_trials: int
    """Among the first `compared_trials`."""


@spec
class ShortcutFacts:
    """The best score that was found without an input or a phase that the task needs, if any."""

    ignores: str | None
    score: float | None


Inspect = Callable[[TaskRequest], TaskFacts]
"""It raises `InvalidInput` with places that count from the `trials` section."""


@dataclass(frozen=True)
class TrialsPlan:
    operation: ClassVar[str] = "trials"

    id: str
    section: TrialsSection
    request: TaskRequest
    facts: TaskFacts

    @property
    def n_trials(self) -> int:
        return sum(self.section.count.values())

    @property
    def n_bytes(self) -> int:
        """Of its inputs and targets, before compression."""
        return 4 * self.n_trials * self.facts.values_per_trial

    @property
    def warnings(self) -> tuple[str, ...]:
        return self.facts.warnings

    def request_data(self) -> dict[str, Any]:
        """The operation as it was asked for, for its record."""
        return {"trials": to_data(self.section), "task": self.request.to_data()["written"]}

    def check_size(self, faults: Faults) -> None:
        if self.n_bytes > MAX_BYTES:
            shape = f"{self.n_trials:,} trials of {self.facts.steps:,} steps"
            size = f"{self.n_bytes / 1e9:,.0f} GB ({shape})"
            remedy = "use fewer trials or a longer dt"
            faults.add(f"gives {size} and the limit is {MAX_BYTES / 1e9:g} GB; {remedy}", "count")


def check_counts(section: TrialsSection, faults: Faults) -> None:
    if not section.count:
        faults.add("is empty; give a number, or splits such as {train: 2000}", "count")
    owners: dict[int, str] = {}
    for name, trials in section.splits.items():
        if (owner := owners.setdefault(trials.start, name)) != name:
            faults.add(f"would share its trials with {owner!r}; rename it", "count", name)
    if (total := sum(section.count.values())) > MAX_TRIALS:
        faults.add(f"gives {total:,} trials and the limit is {MAX_TRIALS:,}; use fewer", "count")
