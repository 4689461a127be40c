"""State-space learning curves: Smith et al. (2004), Journal of Neuroscience 24, 447–461.

The logit of the probability of success is a random walk that starts at chance, and its variance
σ² is found by expectation–maximisation.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy import special

from trialflow.analysis.maze.visits import Flags, Floats, compiled

FIRST_VARIANCE, TOLERANCE, MAX_ROUNDS = 0.005, 1e-8, 4_000
BAND = 1.645
"""Standard deviations, for 90% between the bounds, and so 95% above the lower one."""


class Curve(NamedTuple):
    estimate: Floats
    lower: Floats
    upper: Floats
    variance: float
    converged: bool
    learning_trial: int | None
    """The first from which the lower bound stays above chance to the end, counted from 1."""


@compiled
def _filter(outcomes: Floats, start: float, variance: float, x: Floats, v: Floats) -> None:
    """Newton's method sets out from the last round's `x`, which is nearly right."""
    state, spread = 0.0, variance
    for k in range(len(outcomes)):
        prior, guess, slope = spread + variance, x[k], 0.0
        for _ in range(200):
            p = 1 / (1 + math.exp(-start - guess))
            slope = p * (1 - p)
            step = (guess - state - prior * (outcomes[k] - p)) / (1 + prior * slope)
            guess -= min(1.0, max(-1.0, step))
            if abs(step) < 1e-7:
                break
        x[k] = state = guess
        v[k] = spread = 1 / (1 / prior + slope)


@compiled
def _smooth(x: Floats, v: Floats, variance: float, mean: Floats, spread: Floats) -> float:
    """Fill in the smoothed states, and return the next estimate of σ²."""
    last, total = len(x) - 1, 0.0
    mean[last], spread[last] = x[last], v[last]
    for k in range(last - 1, -1, -1):
        gain = v[k] / (v[k] + variance)
        mean[k] = x[k] + gain * (mean[k + 1] - x[k])
        spread[k] = v[k] + gain**2 * (spread[k + 1] - v[k] - variance)
        total += (mean[k + 1] - mean[k]) ** 2 + spread[k] + (1 - 2 * gain) * spread[k + 1]
    return float(total + mean[0] ** 2 + spread[0]) / (len(x) + 1)


def learning_curve(outcomes: Flags, chance: float) -> Curve:
    start, observed = float(special.logit(chance)), outcomes.astype(float)
    x, v, mean, spread = np.zeros((4, len(outcomes)))
    variance, converged = FIRST_VARIANCE, False
    for _ in range(MAX_ROUNDS):
        _filter(observed, start, variance, x, v)
        earlier, variance = variance, _smooth(x, v, variance, mean, spread)
        if converged := abs(variance - earlier) < TOLERANCE:
            break
    reach = BAND * np.sqrt(spread)
    # With no more errors the band widens without limit. A success does not undo what was learnt.
    sure, flawless = mean > reach, np.flatnonzero(np.r_[True, ~outcomes])[-1]
    sure[flawless:] = np.logical_or.accumulate(sure[flawless:])
    first = int(np.flatnonzero(np.r_[True, ~sure])[-1]) + 1
    curves = special.expit(start + np.stack([mean, mean - reach, mean + reach]))
    return Curve(
        curves[0], curves[1], curves[2], variance, converged, first if first <= len(x) else None
    )
