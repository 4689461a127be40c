"""Comparisons of two groups of animals, in which each animal gives one value."""

import math
import warnings
from typing import Any

import numpy as np
from scipy import stats

from trialflow.analysis.arrays import Flags, Floats
from trialflow.analysis.statistics import DRAWS


def compare_means(first: Floats, second: Floats, seed: int) -> dict[str, Any]:
    """Welch's 95% interval for first minus second, and a permutation test of the difference."""
    row = {"difference": first.mean() - second.mean(), "test": "permutation"}
    if min(len(first), len(second)) < 2:
        return row

    def distance(a: Floats, b: Floats, axis: int) -> Any:
        return abs(a.mean(axis) - b.mean(axis))

    keys: dict[str, Any] = {"alternative": "greater", "vectorized": True, "batch": 1_000}
    test = stats.permutation_test((first, second), distance, n_resamples=DRAWS, rng=seed, **keys)
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # of equal values
        lower, upper = stats.ttest_ind(first, second, equal_var=False).confidence_interval()
    return row | {"ci_lower": lower, "ci_upper": upper, "p_value": test.pvalue}


def median_time(trials: Floats, learnt: Flags) -> float:
    """The Kaplan–Meier median of the choices taken to learn, or NaN if too few animals learnt.

    An animal that has not `learnt` is censored at its value in `trials`.
    """
    curve = stats.ecdf(stats.CensoredData.right_censored(trials, ~learnt)).sf
    reached = curve.quantiles[curve.probabilities <= 0.5 + 1e-12]
    return float(reached[0]) if len(reached) else math.nan


def compare_times(
    first: tuple[Floats, Flags], second: tuple[Floats, Flags], seed: int
) -> dict[str, Any]:
    """The difference of two groups' median times to learn, with a p-value.

    The test permutes log-rank scores, so that animals that never learnt still count.
    """
    row = {"difference": median_time(*first) - median_time(*second), "test": "log_rank_permutation"}
    trials, learnt = (np.concatenate(each) for each in zip(first, second, strict=True))
    at_risk = (trials[:, None] <= trials).sum(axis=1)
    scores = learnt - (trials <= trials[:, None]) @ (learnt / at_risk)
    test = compare_means(scores[: len(first[0])], scores[len(first[0]) :], seed)
    return row | {"p_value": test.get("p_value", math.nan)}
