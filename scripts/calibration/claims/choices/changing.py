"""Claims about subjects that change: their hidden states, and their drifting weights."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from scipy.optimize import linear_sum_assignment

from calibration.scenario import Outcome, Scenario
from calibration.subjects.changing import STATES, TRANSITIONS, USUAL, chain, choosing, walks
from trialflow.analysis.arrays import Floats
from trialflow.analysis.choices.comparison import cross_validate, is_clearly_above
from trialflow.analysis.choices.drifting import Drifting
from trialflow.analysis.choices.glm_hmm import GlmHmm
from trialflow.analysis.choices.history import History
from trialflow.specs.catalogue.choice_models.changing import DriftingOptions, GlmHmmOptions
from trialflow.specs.catalogue.choice_models.history import HistoryOptions

Weights = Callable[[np.random.Generator], Floats]
"""Gives a subject's weights, as [trial, name]."""


def _states(truth: str, trials: int, weights: Floats, transitions: Floats) -> Scenario:
    def simulate(rng: np.random.Generator, studies: int) -> Iterator[Outcome]:
        for _ in range(studies):
            states = chain(rng, trials, transitions)
            options = GlmHmmOptions(states=len(weights))
            fitted = GlmHmm.fit(choosing(rng, weights[states]), options, rng)
            _, own = linear_sum_assignment(abs(weights[:, None] - fitted.weights).sum(axis=2))
            dwells = (1 - transitions.diagonal()) / (1 - fitted.transitions.diagonal()[own])
            shares = fitted.shares[own] - np.bincount(states) / trials
            is_found = abs(np.log2(dwells)).max() < 1 and abs(shares).max() < 0.1
            covered = abs(fitted.weights[own] - weights) <= fitted.margins[own]
            yield Outcome(bool(is_found), float(covered.mean()))

    claim = "`glm_hmm` has every share within 0.1 and dwell within a factor of 2; its weights"
    return Scenario(claim, truth, simulate, 40, least_power=0.8)


def _band(truth: str, draw: Weights, studies: int, sigmas: Floats | None = None) -> Scenario:
    def simulate(rng: np.random.Generator, studies: int) -> Iterator[Outcome]:
        for _ in range(studies):
            trials = choosing(rng, weights := draw(rng))
            fitted = Drifting.fit(trials, DriftingOptions(), rng)
            rows = fitted.tables(trials)["weights"]
            lower, upper = np.asarray(rows["ci_lower"]), np.asarray(rows["ci_upper"])
            covered = float(np.mean((lower <= weights.ravel()) & (weights.ravel() <= upper)))
            if sigmas is None:
                yield Outcome(covered=covered)
            else:
                yield Outcome(bool(abs(np.log2(fitted.sigmas / sigmas)).max() < 1), covered)

    if sigmas is None:
        return Scenario("The band of a drifting weight", truth, simulate, studies)
    claim = "`drifting` has every σ within a factor of 2; its weights' bands"
    return Scenario(claim, truth, simulate, studies, least_power=0.8)


def _beats_fixed(truth: str, draw: Weights, studies: int, power: float | None = None) -> Scenario:
    def simulate(rng: np.random.Generator, studies: int) -> Iterator[Outcome]:
        drifting = partial(Drifting.fit, options=DriftingOptions(), rng=rng)
        fixed = partial(History.fit, options=HistoryOptions(), rng=rng)
        for _ in range(studies):
            trials = choosing(rng, draw(rng), session=200)
            own, other = cross_validate(drifting, trials), cross_validate(fixed, trials)
            yield Outcome(is_clearly_above(own.bits, other.bits))

    claim = "`drifting` predicts held-out choices better than `history`"
    return Scenario(claim, truth, simulate, studies, least_power=power)


def _fixed(rng: np.random.Generator) -> Floats:
    return np.tile(USUAL, (2_000, 1))


def _learning(rng: np.random.Generator) -> Floats:
    weights = np.tile(USUAL, (4_000, 1))
    weights[:, 0] = 1 + np.tanh(np.linspace(-3, 3, len(weights)))
    return weights


_QUICK = 2.0 ** np.array([-5, -5.5, -5.5, -5])
_TWO = np.array([[0.98, 0.02], [0.04, 0.96]])

SCENARIOS = [
    _states("3 states in 5,000 trials", 5_000, STATES, TRANSITIONS),
    _states("2 states in 2,000 trials", 2_000, STATES[:2], _TWO),
    _band(
        "10,000 trials with log₂σ of −5 and −5.5",
        partial(walks, trials=10_000, sigmas=_QUICK),
        40,
        _QUICK,
    ),
    _band(
        "2,000 trials with log₂σ of −7",
        partial(walks, trials=2_000, sigmas=np.full(4, 2.0**-7)),
        100,
    ),
    _band("4,000 trials, in which one weight rises along a sigmoid", _learning, 50),
    _band("2,000 trials with fixed weights", _fixed, 50),
    _beats_fixed("2,000 trials with fixed weights", _fixed, 100),
    _beats_fixed(
        "4,000 trials with log₂σ of −5 and −5.5",
        partial(walks, trials=4_000, sigmas=_QUICK),
        25,
        0.8,
    ),
]
