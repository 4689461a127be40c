"""The options of the built-in analyses."""

from typing import TYPE_CHECKING, Annotated, Literal, get_args

from pydantic import BeforeValidator, Field

from trialflow.specs.faults import Faults
from trialflow.specs.schema import spec
from trialflow.specs.values import (
    Count,
    Fraction,
    Integer,
    Name,
    NonNegative,
    Number,
    Positive,
    Seed,
    as_list,
)

if TYPE_CHECKING:
    from trialflow.specs.resolution import ResolvedTarget

Alternative = Literal["two_sided", "greater", "less"]
Significance = Annotated[Positive, Field(le=1)]
StartUp = Annotated[NonNegative, Field(le=0.9)]

START_UP = 0.1

LEVEL_CODE = tuple(
    f"trialflow.analysis.{name}"
    for name in ("levels", "collective.population", "nulls", "outputs", "statistics")
)
"""The modules behind `level`."""


def too_few_agents(target: "ResolvedTarget") -> str | None:
    composition = target.composition
    if not composition.task.has_agents:
        return f"needs a task with agents, which {composition.task.key} is not"
    if composition.n_agents < 2:
        return "needs 2 or more agents; raise `n_agents`"
    return None


@spec
class LevelOptions:
    level: Literal["pooled", "node", "agent"] = "pooled"
    """With several agents: all their nodes together, each reservoir by itself, or their motion."""
    turn_threshold: Positive | None = None
    """At `level: agent`, a turn of more radians than this in one tick is a spike. By default, the
    sharpest tenth of a trial's turns are."""

    @property
    def uses_turns(self) -> bool:
        """Whether it takes changes of heading, for which every tick must be recorded."""
        return self.level == "agent"

    def channels(self, usual: tuple[str, ...]) -> tuple[str, ...]:
        if self.level == "agent":
            return "heading", "alive"
        return (*usual, "spikes") if self.level == "node" else usual

    def misfit(self, target: "ResolvedTarget") -> str | None:
        if self.level == "agent" and (reason := too_few_agents(target)):
            return f"at `level: agent` {reason}; or remove `level`"
        return None


@spec
class SusceptibilityOptions(LevelOptions):
    @property
    def uses_turns(self) -> bool:
        return False


@spec
class RadiusOptions:
    level: Literal["pooled", "node"] = "pooled"
    """With several agents: the largest of their radii, or the mean and SD."""


@spec
class RegressionOptions:
    kmax: Annotated[Count, Field(ge=2, le=10_000)] = 20
    """The longest lag, in ticks."""
    significance: Significance = 0.001
    """There is a ratio only if the p-value of the correlation of activity is at most this."""


@spec
class BranchingOptions(RegressionOptions, LevelOptions):
    transient: Annotated[Integer, Field(ge=0)] = 0
    """Scored ticks to leave out at the start."""


@spec
class Windows:
    window: Annotated[Count, Field(ge=2)] = 200
    """Its length, in samples."""
    stride: Count | None = None
    """From the start of one window to that of the next. By default, its length."""


@spec
class SusceptibilityWindows(SusceptibilityOptions, Windows): ...


@spec
class BranchingWindows(RegressionOptions, Windows):
    min_r2: Fraction = 0.0
    """A fit whose `r2` is below this gives no value."""
    drive: Name | None = None
    """A channel of the task, which is regressed out of the activity first."""

    def check(self, faults: Faults) -> None:
        if self.window < 5 * self.kmax:
            faults.add(f"should be at least 5 × kmax, which is {5 * self.kmax}", "window")


@spec
class LevelledBranchingWindows(LevelOptions, BranchingWindows):
    def check(self, faults: Faults) -> None:
        if self.level == "agent" and self.window < 6 * self.kmax:
            least = f"6 × kmax at `level: agent`, which is {6 * self.kmax}"
            faults.add(f"should be at least {least}", "window")
        super().check(faults)


@spec
class ConditionedOptions(BranchingWindows):
    condition: Name = "object_in_view"
    """The channel of the task by which windows are split."""
    threshold: Number = 0.5
    """A window is `in` if that channel's mean reaches this."""


@spec
class TemporalNullOptions(ConditionedOptions):
    measure: Literal["branching_ratio_mr_conditioned", "correlation"] = (
        "branching_ratio_mr_conditioned"
    )
    """That analysis's `m_diff`, or the correlation of activity with the condition."""
    n_shifts: Annotated[Count, Field(le=100_000)] = 199
    """How many shifts make the null."""
    alternative: Alternative = "two_sided"
    """Which departures from the null the p-value counts."""
    seed: Seed = 0
    """Of the shifts."""


@spec
class AvalancheOptions(LevelOptions):
    threshold: NonNegative | None = None
    """An avalanche has more spikes in each tick. By default, the median of the counts above 0."""


@spec
class PairOptions:
    lag: Count = 1
    """In ticks."""
    max_pairs: Annotated[Count, Field(le=1_000_000)] = 512
    """If there are more pairs, this many are drawn."""
    n_surrogates: Annotated[Integer, Field(ge=0, le=1_000)] = 4
    """Shifts of the sources in time, whose mean estimates the bias."""
    seed: Seed = 0
    """Of the pairs and the shifts."""
    start_up: StartUp = START_UP
    """The share of the ticks to leave out at the start, where all units get going together."""


@spec
class TransferOptions(LevelOptions, PairOptions): ...


Point = Literal["cue_end", "delay_end", "response"]
POINTS: tuple[Point, ...] = get_args(Point)
_Part = Annotated[Count, Field(ge=2)]


MIN_DECODED_TRIALS, MAX_DECODED_TRIALS = 80, 20_000


@spec
class DecoderOptions:
    fit_trials: _Part = 256
    """The three parts must add up to `trials_per_block`."""
    validation_trials: _Part = 128
    """They choose the penalty."""
    evaluation_trials: _Part = 256
    """They give every accuracy."""
    points: Annotated[tuple[Point, ...], BeforeValidator(as_list), Field(min_length=1)] = POINTS
    """The last tick of the first cue, the tick before go, and the mean over the response."""
    lambdas: Annotated[tuple[Positive, ...], Field(min_length=1, max_length=50)] = (
        1e-4,
        1e-2,
        1.0,
        100.0,
    )
    """The ridge penalties to choose from."""
    permutations: Annotated[Count, Field(le=10_000)] = 199
    """Shuffles of the labels, for the null."""
    split_seed: Seed = 701
    """Of the parts."""
    permutation_seed: Seed = 702
    """Of the shuffles."""

    @classmethod
    def splitting(cls, trials: int) -> "DecoderOptions":
        """Two fifths to fit, one to choose the penalty, and the rest to score."""
        fit, validation = 2 * trials // 5, trials // 5
        return cls(fit, validation, trials - fit - validation)

    @property
    def split(self) -> tuple[int, int, int]:
        return self.fit_trials, self.validation_trials, self.evaluation_trials

    def check(self, faults: Faults) -> None:
        if len({*self.points}) < len(self.points):
            faults.add("should name each point once", "points")

    def misfit(self, target: "ResolvedTarget") -> str | None:
        evaluation = target.evaluation
        if evaluation.construction_scope != "block":
            return "is fitted to one wiring at a time; set `construction_scope: block`"
        if evaluation.trials_per_block != sum(self.split):
            return (
                f"splits {sum(self.split):,} trials, and `trials_per_block` is "
                f"{evaluation.trials_per_block:,}; change that, or its `fit_trials`, "
                "`validation_trials` and `evaluation_trials`"
            )
        return None
