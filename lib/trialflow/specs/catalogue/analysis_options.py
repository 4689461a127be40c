"""The options of the built-in analyses."""

from typing import Annotated, Literal, get_args

from pydantic import BeforeValidator, Field

from trialflow.specs.evaluation import EvaluationSpec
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


@spec
class BranchingOptions:
    kmax: Annotated[Count, Field(ge=2, le=10_000)] = 20
    """The longest lag, in ticks."""
    transient: Annotated[Integer, Field(ge=0)] = 0
    """Scored ticks to leave out at the start."""


@spec
class Windows:
    window: Annotated[Count, Field(ge=2)] = 200
    """Its length, in samples."""
    stride: Count | None = None
    """From the start of one window to that of the next. By default, its length."""


@spec
class BranchingWindows(Windows):
    kmax: Annotated[Count, Field(ge=2, le=10_000)] = 20
    """The longest lag, in ticks."""
    min_r2: Fraction = 0.0
    """A window whose fit is worse than this has no value."""
    drive: Name | None = None
    """A channel of the task, which is regressed out of the activity first."""

    def check(self, faults: Faults) -> None:
        if self.window < 5 * self.kmax:
            faults.add(f"should be at least 5 × kmax, which is {5 * self.kmax}", "window")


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
    """How many rotations make the null."""
    alternative: Literal["two_sided", "greater", "less"] = "two_sided"
    """Which departures from the null the p-value counts."""
    seed: Seed = 0
    """Of the rotations."""


@spec
class AvalancheOptions:
    threshold: NonNegative | None = None
    """An avalanche has more spikes in each tick. By default, the median of the counts above 0."""


@spec
class TransferOptions:
    lag: Count = 1
    """In ticks."""
    max_pairs: Annotated[Count, Field(le=1_000_000)] = 512
    """If there are more pairs of nodes, this many are drawn."""
    n_surrogates: Annotated[Count, Field(le=1_000)] = 4
    """Rotations of the sources in time, whose mean estimates the bias."""
    seed: Seed = 0
    """Of the pairs and the rotations."""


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

    def misfit(self, evaluation: EvaluationSpec) -> str | None:
        if evaluation.construction_scope != "block":
            return "is fitted to one wiring at a time; set `construction_scope: block`"
        if evaluation.trials_per_block != sum(self.split):
            return (
                f"splits {sum(self.split):,} trials, and `trials_per_block` is "
                f"{evaluation.trials_per_block:,}; change that, or its `fit_trials`, "
                "`validation_trials` and `evaluation_trials`"
            )
        return None
