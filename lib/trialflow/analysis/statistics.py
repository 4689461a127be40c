"""Intervals and tests. The independent unit is the block: its trials never add to n.

Of a condition that has all of a search's models, it is the replicate.
"""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy import special

from trialflow.specs.evaluation import Aggregate

EXACT_UP_TO = 16
"""The sign-flip test tries every pattern of signs up to this many blocks, and DRAWS beyond."""
DRAWS = 9_999
REPLICATE = "replicate"
_Z = float(special.ndtri(0.975))
_FEWEST_FOR_SKEWNESS = 5
_UNSEEN_FAILURES = 0.1
"""How much a sample at the end of its range is taken to say that units succeed or fail whole.

It is in units of a sum of squares, and was chosen by simulation; see `scripts/calibrate`.
"""

ScoreRange = tuple[float, float]


@dataclass(frozen=True)
class Estimate:
    """A mean over blocks with its 95% interval. What cannot be estimated is NaN."""

    n: int
    mean: float = math.nan
    std: float = math.nan
    lower: float = math.nan
    upper: float = math.nan
    least_p_value: float = 0.0
    """The p-value of the mean against 0, counting both replicates and blocks as samples."""

    @property
    def degenerate(self) -> bool:
        """All blocks agree, so the interval has no width and says nothing of the uncertainty."""
        return self.lower == self.upper

    def including(self, lower: float, upper: float) -> "Estimate":
        return replace(self, lower=min(self.lower, lower), upper=max(self.upper, upper))

    def within(self, least: float, most: float) -> "Estimate":
        return replace(self, lower=max(self.lower, least), upper=min(self.upper, most))


def share(count: Any, total: Any) -> float:
    return float(count / total) if total else math.nan


def block_keys(trials: pd.DataFrame) -> list[str]:
    return [REPLICATE, "block"] if REPLICATE in trials else ["block"]


def unit_values(blocks: "pd.Series[float]") -> "pd.Series[float]":
    """One value for each independent unit, from values that are indexed by `block_keys`."""
    return blocks.groupby(REPLICATE).mean() if REPLICATE in blocks.index.names else blocks


def paired_blocks(own: "pd.Series[float]", other: "pd.Series[float]") -> pd.DataFrame:
    """The `own` and the `other` value of each block, and any replicate, in which both have one."""
    keys = [name for name in own.index.names if name in other.index.names]
    sides = own.rename("own").reset_index(), other.rename("other").reset_index()
    pairs = sides[0].merge(sides[1], on=keys).dropna()
    return pairs.set_index(block_keys(pairs))


def block_values(trials: pd.DataFrame, column: str, aggregate: Aggregate) -> "pd.Series[float]":
    """One value a block, skipping missing trials. A block that has none left is missing.

    So is a sum that lacks a trial, since skipping that would count it as 0.
    """
    by_block = trials.groupby(block_keys(trials))[column]
    if aggregate == "none":
        return by_block.mean() * math.nan
    reduced = by_block.agg({"minimum": "min", "maximum": "max"}.get(aggregate, aggregate))
    return reduced.where(by_block.count() >= (by_block.size() if aggregate == "sum" else 1))


def _present(values: ArrayLike) -> NDArray[np.float64]:
    values = np.asarray(values, float)
    return values[np.isfinite(values)]


def t_interval(values: ArrayLike) -> Estimate:
    """Student's interval for the mean of the values that are not missing."""
    present = _present(values)
    n = len(present)
    if n < 2:
        return Estimate(n, float(present[0]) if n else math.nan)
    if np.ptp(present) == 0:
        value = float(present[0])
        return Estimate(n, value, 0.0, value, value)
    scale = 2.0 ** (math.frexp(abs(present).max())[1] - 1)  # exact, and keeps squares finite
    mean, std = (
        scale * float((present / scale).mean()),
        scale * float((present / scale).std(ddof=1)),
    )
    reach = float(special.stdtrit(n - 1, 0.975)) * std / math.sqrt(n)
    return Estimate(n, mean, std, mean - reach, mean + reach)


def skewed_interval(values: ArrayLike) -> Estimate:
    """Student's interval, lengthened on the side on which the values have a long tail.

    That end moves by the first Cornish–Fisher term of the t statistic. The sample's skewness is
    doubled for it, since a small sample shows only about half of a long tail's. That side becomes
    at most twice as long.
    """
    plain = t_interval(values)
    n = plain.n
    if n < _FEWEST_FOR_SKEWNESS or plain.degenerate:
        return plain
    cubes = ((_present(values) - plain.mean) / plain.std) ** 3
    skewness = float(cubes.sum()) * n / ((n - 1) * (n - 2))
    quantile = float(special.stdtrit(n - 1, 0.975))
    shift = 2 * skewness * plain.std * (2 * quantile**2 + 1) / (6 * n)
    reach = plain.upper - plain.mean
    shift = max(-reach, min(shift, reach))
    return plain.including(plain.lower + shift, plain.upper + shift)


def mean_interval(blocks: "pd.Series[float]") -> Estimate:
    """The interval over the units, of values that are indexed by `block_keys`.

    Every replicate is tested on the same blocks, so more replicates do not reduce the error from
    sampling blocks. That variance is added, as in a two-way random-effects model, with
    Satterthwaite's degrees of freedom.
    """
    plain = skewed_interval(unit_values(blocks))
    if REPLICATE not in blocks.index.names or plain.n < 2:
        return plain
    table = blocks.dropna().unstack("block")
    n, by_block = table.shape[1], table.mean()
    residuals = (table - by_block).sub(table.mean(axis=1), axis=0) + plain.mean
    noise = (residuals**2).sum().sum() / max(1, table.count().sum() - plain.n - n + 1) / plain.n
    own, shared = plain.std**2 / plain.n, max(0.0, by_block.var() - noise) / n if n > 1 else 0.0
    if not shared > 0:
        return plain
    freedom = 1 / (
        (own / (own + shared)) ** 2 / (plain.n - 1) + (shared / (own + shared)) ** 2 / (n - 1)
    )
    error = math.sqrt(own + shared)
    reach = float(special.stdtrit(freedom, 0.975)) * error
    p_value = 2 * float(special.stdtr(freedom, -abs(plain.mean) / error))
    return replace(plain, least_p_value=p_value).including(plain.mean - reach, plain.mean + reach)


def wilson_ends(share: float, size: float) -> tuple[float, float]:
    """The ends of Wilson's 95% interval for a share of `size` outcomes."""
    centre = (size * share + _Z**2 / 2) / (size + _Z**2)
    reach = _Z * math.sqrt(size * share * (1 - share) + _Z**2 / 4) / (size + _Z**2)
    return max(0.0, min(share, centre - reach)), min(1.0, max(share, centre + reach))


def wilson_interval(outcomes: ArrayLike) -> Estimate:
    """Wilson's score interval for 0/1 outcomes. It keeps a width when they all agree."""
    plain = t_interval(outcomes)
    if plain.n < 2:
        return plain
    return Estimate(plain.n, plain.mean, plain.std, *wilson_ends(plain.mean, plain.n))


def _bounded_interval(values: ArrayLike, limits: ScoreRange, trials_each: float) -> Estimate:
    """Wilson's interval for as many 0/1 outcomes as would vary as much as these values do.

    That size follows Korn and Graubard (1998), Survey Methodology 24, 193–201. A value at a limit
    does not show how far a failure would fall, so the more there are, the nearer the size comes
    to the number of values.
    """
    plain, (least, most) = t_interval(values), limits
    shares, n = (_present(values) - least) / (most - least), plain.n
    mean = float(np.clip(shares.mean(), 0, 1))
    at_a_limit = max(np.mean(shares <= 0), np.mean(shares >= 1))
    allowance = _UNSEEN_FAILURES * float(at_a_limit) ** 2
    squares = (n - 1) * (plain.std / (most - least)) ** 2
    dispersion = (squares + allowance) / ((n - 1) * mean * (1 - mean) + allowance)
    if not (dispersion := max(dispersion, 1 / trials_each)):
        return plain
    size = n * max(1, (_Z / float(special.stdtrit(n - 1, 0.975))) ** 2 / dispersion)
    lower, upper = (least + (most - least) * end for end in wilson_ends(mean, size))
    return replace(plain, lower=lower, upper=upper)


def score_interval(
    blocks: "pd.Series[float]", limits: ScoreRange | None, trials_each: float = math.inf
) -> Estimate:
    """The interval of a mean score, which stays within the `limits` that a score can reach.

    `trials_each` is for an accuracy: the number of 0/1 trials behind each unit's value.
    """
    estimate = mean_interval(blocks)
    if limits is None or estimate.n < 2:
        return estimate
    bounded = _bounded_interval(unit_values(blocks), limits, trials_each)
    return estimate.including(bounded.lower, bounded.upper).within(*limits)


def share_interval(shares: ArrayLike, trials_each: float) -> Estimate:
    """The interval for the mean of independent accuracies, each over `trials_each` trials."""
    return score_interval(pd.Series(np.asarray(shares, float)), (0.0, 1.0), trials_each)


def _ends_of_difference(a: Estimate, b: Estimate, correlation: float) -> tuple[float, float]:
    """The ends for `a` minus `b`, from their own intervals, as Newcombe combines them."""

    def reach(x: float, y: float) -> float:
        return math.sqrt(max(0.0, x**2 - 2 * correlation * x * y + y**2))

    lower = a.mean - b.mean - reach(a.mean - a.lower, b.upper - b.mean)
    upper = a.mean - b.mean + reach(a.upper - a.mean, b.mean - b.lower)
    return lower, upper


def difference_interval(pairs: pd.DataFrame, limits: ScoreRange | None) -> Estimate:
    """The interval of `own` minus `other` in `paired_blocks`, for scores within any `limits`."""
    estimate = mean_interval(pairs["own"] - pairs["other"])
    if limits is None or estimate.n < 2:
        return estimate
    own, other = unit_values(pairs["own"]), unit_values(pairs["other"])
    a, b = (_bounded_interval(side, limits, math.inf) for side in (own, other))
    correlation = float(np.corrcoef(own, other)[0, 1]) if a.std and b.std else 0.0
    width = limits[1] - limits[0]
    return estimate.including(*_ends_of_difference(a, b, correlation)).within(-width, width)


def newcombe_interval(outcomes: ArrayLike, baseline: ArrayLike) -> Estimate:
    """The score interval for a difference of paired proportions.

    Method 10 of Newcombe (1998), Statistics in Medicine 17, 2635–2650.
    """
    pairs = np.stack([np.asarray(outcomes, float), np.asarray(baseline, float)])
    first, second = pairs[:, ~np.isnan(pairs).any(axis=0)]
    plain, a, b = t_interval(first - second), wilson_interval(first), wilson_interval(second)
    n = plain.n
    if n < 2:
        return plain
    agreement = n * float(first @ second) - first.sum() * second.sum()
    agreement = max(agreement - n / 2, 0) if agreement > 0 else agreement
    margins = first.sum() * (n - first.sum()) * second.sum() * (n - second.sum())
    correlation = agreement / math.sqrt(margins) if margins else 0.0
    return Estimate(n, plain.mean, plain.std, *_ends_of_difference(a, b, correlation))


def sign_flip_p(differences: ArrayLike, seed: int) -> float:
    """The two-sided p-value for paired differences being symmetric about 0."""
    present = _present(differences)
    n = len(present)
    if n == 0:
        return math.nan
    # Patterns whose sums are equal but for rounding count as equally extreme.
    observed = abs(present.sum()) - 1e-12 * np.abs(present).sum()
    if n <= EXACT_UP_TO:
        sums = np.zeros(1)
        for difference in present:
            sums = np.concatenate([sums + difference, sums - difference])
        return float(np.mean(abs(sums) >= observed))

    def count_extreme(flips: NDArray[np.integer]) -> int:
        return int(np.count_nonzero(abs(((1 - 2 * flips) * present).sum(axis=1)) >= observed))

    generator = np.random.default_rng(seed)
    batch = max(1, 1_000_000 // n)
    extreme = sum(
        count_extreme(generator.integers(2, size=(min(batch, DRAWS - done), n), dtype=np.int8))
        for done in range(0, DRAWS, batch)
    )
    return (1 + extreme) / (1 + DRAWS)


def tail_p(real: float, null: ArrayLike) -> float:
    """Of a null that reaches the real value. That counts as one of its own, so p is never 0."""
    return float((1 + np.sum(np.asarray(null) >= real)) / (1 + np.size(null)))


def holm(p_values: ArrayLike) -> NDArray[np.float64]:
    """Holm's step-down correction over one family. A missing p-value is no member of it."""
    p = np.asarray(p_values, float)
    order = np.argsort(p)[: np.count_nonzero(~np.isnan(p))]
    adjusted = np.full(p.shape, np.nan)
    adjusted[order] = np.minimum(1, np.maximum.accumulate(p[order] * np.arange(len(order), 0, -1)))
    return adjusted
