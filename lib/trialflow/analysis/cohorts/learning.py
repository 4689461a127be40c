"""State-space learning curves, after Smith et al. (2004), Journal of Neuroscience 24, 447–461.

The logit of the probability of success is that of the choice's own chance, plus a random walk that
now and then jumps. The walk's posterior is computed on a grid, and averaged over its variance σ².
"""

import functools
import math
from typing import NamedTuple

import numpy as np
from scipy import special

from trialflow.analysis.arrays import Flags, Floats
from trialflow.analysis.compiling import compiled

BAND = 0.9
"""The probability between the bounds, and so 95% above the lower one."""
VARIANCES = (0.001, 0.003, 0.01, 0.03, 0.1)
"""The values of σ², which are equally likely before the data."""
JUMP = 1e-4
"""The probability, at each choice, of a jump to any level."""
STARTS_ELSEWHERE = 0.1
"""The probability that a subject does not start at chance, as after a change of rule."""
MAX_STEPS = 20_000
"""In a longer series, neighbouring choices share a step of the walk, to bound the memory."""

_SPACING, _LOWEST, _HIGHEST = 0.15, -5.5, 6.5
"""The spacing and the ends of the grid of logits."""
_NEGLIGIBLE = 0.01
"""A variance whose likelihood is below this share of the best one's is left out of the average."""


class Curve(NamedTuple):
    """A learning curve: the probability of success at each choice, with its band."""

    estimate: Floats
    """The posterior median of the probability of success."""
    lower: Floats
    upper: Floats
    variance: float
    """The posterior mean of σ²."""


@functools.lru_cache(maxsize=64)
def _moves(size: int, variance: float, choices: int) -> Floats:
    """[from, to]: the walk's probabilities on the grid, over so many choices."""
    distance = abs(np.arange(size) - np.arange(size)[:, None])
    # This discrete analogue of the Gaussian keeps its variance, however small that is.
    drift = special.ive(distance, variance / _SPACING**2)
    drift += np.diag(1 - drift.sum(axis=1))
    return np.linalg.matrix_power((1 - JUMP) * drift + JUMP / size, choices)


@compiled
def _filter_walk(likelihood: Floats, moves: Floats, following: Floats, before: Floats) -> float:
    """Fill in each step's distribution given the steps before it, and return the log-likelihood.

    `following` is the distribution at the start, and is overwritten.
    """
    total, size = 0.0, following.shape[0]
    for step in range(likelihood.shape[0]):
        evidence = 0.0
        for i in range(size):
            before[step, i] = following[i]
            evidence += following[i] * likelihood[step, i]
            following[i] = 0.0
        total += math.log(evidence)
        for i in range(size):
            weight = before[step, i] * likelihood[step, i] / evidence
            for j in range(size):
                following[j] += weight * moves[i, j]
    return total


def _posterior(likelihood: Floats, start: Floats, stride: int) -> tuple[Floats, float]:
    """[step, grid] given all the data, and the mean of σ²."""
    size = len(start)
    moves = [_moves(size, variance, stride) for variance in VARIANCES]
    forward, backward = np.empty((len(moves), *likelihood.shape)), np.empty(likelihood.shape)
    pairs = zip(moves, forward, strict=True)
    fits = np.array([_filter_walk(likelihood, own, start.copy(), out) for own, out in pairs])
    weights = np.exp(fits - fits.max())
    weights[weights < _NEGLIGIBLE] = 0
    weights /= weights.sum()
    posterior, reversed_likelihood = np.zeros(likelihood.shape), likelihood[::-1].copy()
    for index in np.flatnonzero(weights):
        # The moves are symmetric, so filtering from the end gives the later steps' evidence.
        _filter_walk(reversed_likelihood, moves[index], np.ones(size), backward)
        own = forward[index] * likelihood * backward[::-1]
        posterior += own * (weights[index] / own.sum(axis=1, keepdims=True))
    return posterior, float(weights @ VARIANCES)


def _quantile(below: Floats, grid: Floats, level: float) -> Floats:
    """A quantile of each row of cumulative probabilities, interpolated within the grid's cells."""
    cell, rows = (below[:, 1:] < level).sum(axis=1), np.arange(len(below))
    low, high = below[rows, cell], below[rows, cell + 1]
    return np.asarray(grid[cell] + _SPACING * ((level - low) / (high - low) - 0.5))


def learning_curve(outcomes: Flags, chance: Floats, band: float = BAND) -> Curve:
    """The probability of success at each choice, with its band. `chance` is each choice's own."""
    chances, kind = np.unique(chance, return_inverse=True)
    offsets: Floats = special.logit(chances)
    first = min(-1, math.floor((_LOWEST - offsets.max()) / _SPACING))
    last = max(1, math.ceil((_HIGHEST - np.median(offsets[kind])) / _SPACING))
    grid = _SPACING * np.arange(first, last + 1, dtype=np.float64)
    logits = offsets[:, None] + grid

    stride = math.ceil(len(outcomes) / MAX_STEPS)
    step = np.arange(len(outcomes)) // stride
    counts = np.zeros((step[-1] + 1, 2 * len(chances)))
    np.add.at(counts, (step, kind + len(chances) * outcomes), 1)
    logs = counts @ special.log_expit(np.vstack([-logits, logits]))
    likelihood = np.exp(logs - logs.max(axis=1, keepdims=True))

    start = (1 - STARTS_ELSEWHERE) * (grid == 0) + STARTS_ELSEWHERE / len(grid)
    start = start @ _moves(len(grid), VARIANCES[len(VARIANCES) // 2], 1)
    posterior, variance = _posterior(likelihood, start, stride)
    below = np.pad(posterior.cumsum(axis=1), ((0, 0), (1, 0)))
    levels = (0.5, (1 - band) / 2, (1 + band) / 2)
    states = np.stack([_quantile(below, grid, level)[step] for level in levels])
    estimate, lower, upper = np.asarray(special.expit(offsets[kind] + states), np.float64)
    return Curve(estimate, lower, upper, variance)
