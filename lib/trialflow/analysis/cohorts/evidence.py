"""Tests of a series of choices, each of which has its own chance of success.

They say whether its score is above chance, whether and when it was learnt, and whether it fell.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy import special, stats

from trialflow.analysis.arrays import Flags, Floats, Ints

GAINS = (0.12, 0.25, 0.45, 0.7, 0.92)
"""The learners that are set against chance: how far each has come from chance to no errors."""
FROM_THE_START, HALF_STARTED = 0.3, 30
"""The prior of when learning starts: this share at once, and half the rest within so many."""
SHORTEST_TAIL = 10
"""The fewest choices on either side of a decline."""
FEWEST_ERRORS = 3
"""A slip or two at the end is no decline, however flawless the rest."""
LEAST_P_VALUE = 1e-16


class ScoreTest(NamedTuple):
    """The range of scores that chance gives, and the p-value of a score against it."""

    null_lower: float
    null_upper: float
    """These two hold 95% of the scores that chance gives."""
    p_value: float


def score_test(outcomes: Flags, chance: Floats) -> ScoreTest:
    """The one-sided test of the number of successes, on its Poisson binomial distribution."""
    probabilities, fewest = np.ones(1), 0
    for level, count in zip(*np.unique(chance, return_counts=True), strict=True):
        own = stats.binom.pmf(np.arange(count + 1), count, level)
        likely = np.flatnonzero(own > LEAST_P_VALUE**2)
        probabilities, fewest = np.convolve(probabilities, own[likely]), fewest + likely[0]
    successes = fewest + np.arange(len(probabilities))
    lower, upper = successes[np.searchsorted(probabilities.cumsum(), [0.025, 0.975])]
    p_value = np.clip(probabilities[successes >= outcomes.sum()].sum(), LEAST_P_VALUE, 1)
    return ScoreTest(lower / len(outcomes), upper / len(outcomes), float(p_value))


def _first_crossing(outcomes: Flags, chance: Floats, threshold: float) -> int | None:
    """The trial at which the mixture's likelihood ratio reaches the threshold, if it does."""
    ratios, waiting = [0.0] * len(GAINS), 1.0
    for trial, odds in enumerate(np.where(outcomes, 1 / chance - 1, -1.0).tolist()):
        still_waiting = (1 - FROM_THE_START) * HALF_STARTED / (HALF_STARTED + trial)
        starting, waiting = (waiting - still_waiting) / len(GAINS), still_waiting
        total = waiting
        for n, gain in enumerate(GAINS):
            ratios[n] = (ratios[n] + starting) * (1 + gain * odds)
            total += ratios[n]
        if total >= threshold:
            return trial + 1
    return None


def evident_trial(outcomes: Flags, chance: Floats, alpha: float) -> int | None:
    """The first trial, from 1, by which the choices so far show that the subject is above chance.

    The likelihood ratio of learners to chance, averaged over their levels and starting points, is
    a martingale for a subject at chance. By Ville's inequality it ever reaches 1 / `alpha` with
    probability at most `alpha`, however long the series is.
    """
    return _first_crossing(outcomes, chance, 1 / alpha)


def learning_trial(lower: Floats, chance: Floats, evident: int) -> int:
    """The trial, from 1, at which the curve's `lower` bound rises above chance.

    Of several rises it is the one that leads to `evident`, or else the next, or else the last.
    """
    is_above = lower > chance
    rises = np.flatnonzero(is_above & ~np.r_[False, is_above[:-1]]) + 1
    later = np.flatnonzero(is_above[evident - 1 :])
    until = evident + later[0] if len(later) else evident
    return int(rises[rises <= until][-1]) if len(rises) else evident


def at_usual_chance(chance: Floats) -> Flags:
    """Which choices have the commonest chance, and so are equally hard."""
    levels, counts = np.unique(chance, return_counts=True)
    return np.isin(chance, levels[counts.argsort(kind="stable")[-1:]])


class Decline(NamedTuple):
    """Where a series of choices became worse after it was learnt, and the p-value of that."""

    trial: int | None = None
    """The likeliest first trial of the lower level, from 1."""
    p_value: float = math.nan


def decline(outcomes: Flags, chance: Floats, evident: int) -> Decline:
    """Test whether the series ends worse than it was after `evident`, among choices of one chance.

    The last 10, 20, 40, … choices are each set against those before them by Fisher's exact test,
    with Bonferroni's correction. The choices that showed learning were selected for being good, and
    so take no part.
    """
    trials = evident + np.flatnonzero(at_usual_chance(chance[evident:]))
    if (n := len(trials)) < 2 * SHORTEST_TAIL:
        return Decline()
    tails = np.arange(SHORTEST_TAIL, n - SHORTEST_TAIL + 1)
    total, late = outcomes[trials].sum(), outcomes[trials][::-1].cumsum()[tails - 1]
    doublings = SHORTEST_TAIL * 2 ** np.arange(n.bit_length())
    tested = np.isin(tails, doublings)
    telling = tested & (tails - late >= FEWEST_ERRORS)
    if not telling.any():
        return Decline(p_value=1.0)
    p_value = tested.sum() * np.min(stats.hypergeom.cdf(late[telling], n, total, tails[telling]))
    fit = _log_likelihood(late, tails) + _log_likelihood(total - late, n - tails)
    is_worse = late / tails < total / n
    tail = tails[np.where(is_worse, fit, -np.inf).argmax()]
    return Decline(int(trials[n - tail]) + 1, float(np.clip(p_value, LEAST_P_VALUE, 1)))


def _log_likelihood(successes: Ints, choices: Ints) -> Floats:
    rate = successes / choices
    return np.asarray(-choices * (special.entr(rate) + special.entr(1 - rate)))
