"""Intervals and tests. The independent unit is the block: its trials never add to n.

Of a condition that has all of a search's models, it is the replicate.
"""

import math
from dataclasses import dataclass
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


@dataclass(frozen=True)
class Estimate:
    """A mean over blocks with its 95% interval. What cannot be estimated is NaN."""

    n: int
    mean: float = math.nan
    std: float = math.nan
    lower: float = math.nan
    upper: float = math.nan
    degenerate: bool = False
    """All blocks agree, so the interval has no width and says nothing of the uncertainty."""
    least_p_value: float = 0.0
    """Of replicates that share their blocks: no test of the mean against 0 may claim less."""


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
        return Estimate(n, value, 0.0, value, value, degenerate=True)
    scale = 2.0 ** (math.frexp(abs(present).max())[1] - 1)  # exact, and keeps squares finite
    mean, std = (
        scale * float((present / scale).mean()),
        scale * float((present / scale).std(ddof=1)),
    )
    reach = float(special.stdtrit(n - 1, 0.975)) * std / math.sqrt(n)
    return Estimate(n, mean, std, mean - reach, mean + reach)


def mean_interval(blocks: "pd.Series[float]") -> Estimate:
    """Student's interval over the units, of values that are indexed by `block_keys`.

    Replicates all meet the same blocks, whose luck no number of replicates averages away. So its
    variance is added, as in a two-way random-effects model, by Satterthwaite's approximation.
    """
    plain = t_interval(unit_values(blocks))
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
    return Estimate(
        plain.n, plain.mean, plain.std, plain.mean - reach, plain.mean + reach, False, p_value
    )


def wilson_interval(outcomes: ArrayLike) -> Estimate:
    """Wilson's score interval for 0/1 outcomes. It keeps a width when they all agree."""
    plain = t_interval(outcomes)
    n, p = plain.n, plain.mean
    if n < 2:
        return plain
    centre = (n * p + _Z**2 / 2) / (n + _Z**2)
    reach = _Z * math.sqrt(n * p * (1 - p) + _Z**2 / 4) / (n + _Z**2)
    return Estimate(n, p, plain.std, max(0.0, centre - reach), min(1.0, centre + reach))


def share_interval(shares: ArrayLike, trials_each: float) -> Estimate:
    """The interval for the mean of shares, such as the accuracies of wirings. It stays in [0, 1].

    Each share is one independent unit, and is over about `trials_each` trials.
    """
    plain = t_interval(shares)
    n, p = plain.n, plain.mean
    if n < 2:
        return plain
    spread = plain.std**2 / (p * (1 - p)) if 0 < p < 1 else 1.0
    size = n / max(spread, 1 / trials_each) * (_Z / float(special.stdtrit(n - 1, 0.975))) ** 2
    centre = (size * p + _Z**2 / 2) / (size + _Z**2)
    reach = _Z * math.sqrt(size * p * (1 - p) + _Z**2 / 4) / (size + _Z**2)
    return Estimate(n, p, plain.std, max(0.0, centre - reach), min(1.0, centre + reach))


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

    def reach(x: float, y: float) -> float:
        return math.sqrt(x**2 - 2 * correlation * x * y + y**2)

    lower = plain.mean - reach(a.mean - a.lower, b.upper - b.mean)
    upper = plain.mean + reach(a.upper - a.mean, b.mean - b.lower)
    return Estimate(n, plain.mean, plain.std, lower, upper)


def sign_flip_p(differences: ArrayLike, seed: int) -> float:
    """The two-sided p-value for paired differences being symmetric about 0."""
    present = _present(differences)
    n = len(present)
    if n == 0:
        return math.nan
    # Patterns whose sums are equal but for rounding count as equally extreme.
    observed = abs(present.sum()) - 1e-12 * np.abs(present).sum()

    def count_extreme(flips: NDArray[np.integer]) -> int:
        return int(np.count_nonzero(abs(((1 - 2 * flips) * present).sum(axis=1)) >= observed))

    if n <= EXACT_UP_TO:
        return count_extreme(np.arange(2**n)[:, None] >> np.arange(n) & 1) / (1 << n)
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
