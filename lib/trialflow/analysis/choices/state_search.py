"""Find the weights and transitions of a GLM-HMM, from several starts.

One pass forward and back gives the likelihood's exact gradient, so a quasi-Newton method climbs it.
That ends at the optima at which EM ends, in far fewer passes where the states are alike.
"""

import math
from itertools import islice
from typing import NamedTuple

import numpy as np
from scipy import linalg, optimize

from trialflow.analysis.arrays import Flags, Floats
from trialflow.analysis.choices.hidden_chain import smoothed
from trialflow.analysis.choices.model import CannotFit

WEIGHT_SCALE = 2.5
"""Of the Cauchy prior on a standardised weight. A Gaussian would flatten a keen subject's curve."""
PRIOR_MOVES = 0.1
"""The prior adds this many transitions between each pair of states."""
MAX_LOG_ODDS = 20.0
"""Of a switch against staying. A switch that never happens ends at minus this."""
MAX_DRIVE = 200.0
"""Log odds are cut here, so that no choice is impossible in every state."""
ROUGH, FINE, FINEST = 0.05, 1e-3, 1e-5
"""Slopes at which a climb ends. A step of 1 is about a standard error, were the states known.

The finest is for a fit without the prior, so that a weight with no bound runs far enough to show.
"""
CONVERGED = 0.02
"""The steepest slope at a fit that is reported."""
ROUGH_STEPS, FINE_STEPS = 30, 2_000
FINALISTS = 3
"""The rough climbs are finished, from the highest down, until this many have reached a top."""
MAX_ERROR = 30.0
"""A standardised weight with a larger standard error is not determined by the trials."""


class States(NamedTuple):
    """A fit, with standardised regressors."""

    weights: Floats
    """[state, regressor]"""
    transitions: Floats
    """[from, to]"""
    covariances: Floats
    """[state, regressor, regressor]: of each state's weights, or NaN."""
    height: float
    """The log likelihood, with the log of any prior."""


def choice_likelihoods(signed: Floats, weights: Floats) -> Floats:
    """[trial, state]. A row of `signed` is a trial's regressors times its choice, as ±1."""
    odds = signed @ -weights.T
    np.exp(np.minimum(odds, MAX_DRIVE, out=odds), out=odds)
    odds += 1
    return np.reciprocal(odds, out=odds)


class _Posterior:
    """The cost of a point, whose units make the cost about as curved in every direction."""

    def __init__(self, signed: Floats, starts: Flags, n_states: int, has_prior: bool) -> None:
        self.signed, self.starts, self.n_states = signed, starts, n_states
        self.has_prior = has_prior
        self.switches = ~np.eye(n_states, dtype=bool)
        self.n_weights = n_states * signed.shape[1]
        # A choice has a variance of about 0.1, and one trial in 100 makes each switch.
        information = 0.1 * signed.T @ signed / n_states + np.eye(signed.shape[1]) / WEIGHT_SCALE**2
        self.root = np.linalg.cholesky(information)
        self.weight_unit = np.linalg.inv(self.root)
        self.odds_unit = 1 / math.sqrt(1 + 0.01 * len(signed) / n_states)
        self.limits = np.full(self.n_weights + self.switches.sum(), np.inf)
        self.limits[self.n_weights :] = MAX_LOG_ODDS / self.odds_unit

    def point(self, weights: Floats, log_odds: Floats) -> Floats:
        return np.concatenate([(weights @ self.root).ravel(), log_odds / self.odds_unit])

    def values(self, point: Floats) -> tuple[Floats, Floats]:
        """The weights and the transitions."""
        weights = point[: self.n_weights].reshape(self.n_states, -1) @ self.weight_unit
        odds = np.ones(self.switches.shape)
        odds[self.switches] = np.exp(point[self.n_weights :] * self.odds_unit)
        return weights, odds / odds.sum(axis=1, keepdims=True)

    def __call__(self, point: Floats) -> tuple[float, Floats]:
        """Minus the log posterior, and its gradient."""
        weights, transitions = self.values(point)
        likelihoods = choice_likelihoods(self.signed, weights)
        height, states, moves = smoothed(likelihoods, transitions, self.starts)
        by_weight = (states * (1 - likelihoods)).T @ self.signed
        if self.has_prior:
            height -= np.log1p((weights / WEIGHT_SCALE) ** 2).sum()
            by_weight -= 2 * weights / (WEIGHT_SCALE**2 + weights**2)
            height += PRIOR_MOVES * np.log(transitions).sum()
            moves += PRIOR_MOVES
        by_odds = (moves - transitions * moves.sum(axis=1, keepdims=True))[self.switches]
        slopes = (by_weight @ self.weight_unit.T).ravel(), by_odds * self.odds_unit
        return -height, -np.concatenate(slopes)

    def climb(self, point: Floats, slope: float, steps: int) -> optimize.OptimizeResult:
        return optimize.minimize(
            self,
            point,
            jac=True,
            method="L-BFGS-B",
            bounds=optimize.Bounds(-self.limits, self.limits),
            options={"gtol": slope, "ftol": 0, "maxiter": steps, "maxcor": 25},
        )

    def top(self, point: Floats) -> States | None:
        """The optimum above the point; or None if there is none, or its weights have no bound."""
        end = self.climb(point, FINE if self.has_prior else FINEST, FINE_STEPS)
        uphill = np.clip(end.x - end.jac, -self.limits, self.limits) - end.x
        if not (np.isfinite(end.fun) and abs(uphill).max() < CONVERGED):
            return None
        covariances = self.covariances(end.x)
        is_bounded = (covariances.diagonal(axis1=1, axis2=2) < MAX_ERROR**2).all()
        if not (self.has_prior or is_bounded):
            return None
        return States(*self.values(end.x), covariances, -end.fun)

    def covariances(self, point: Floats) -> Floats:
        """Of each state's weights, from the curvature. Switches that never happen are held."""
        step, slope = 1e-4, self(point)[1]
        free = np.flatnonzero(abs(point) < self.limits / 2)
        nudges = step * np.eye(len(point))[free]
        curvature = np.array([self(point + nudge)[1] - slope for nudge in nudges])[:, free] / step
        size = len(self.root)
        try:
            whole = linalg.cho_solve(linalg.cho_factor(curvature), np.eye(len(free)))
        except linalg.LinAlgError:
            return np.full((self.n_states, size, size), np.nan)
        own = [whole[at : at + size, at : at + size] for at in range(0, self.n_weights, size)]
        return np.asarray(self.weight_unit.T @ np.array(own) @ self.weight_unit)


def best_states(
    signed: Floats,
    starts: Flags,
    fixed: Floats,
    n_states: int,
    n_starts: int,
    has_prior: bool,
    rng: np.random.Generator,
) -> States:
    """The highest optimum, from starts that are scattered about the weights of a `fixed` model.

    `signed` is as for `choice_likelihoods`, with a row of 0 where a choice is missing.
    """
    posterior = _Posterior(signed, starts, n_states, has_prior)
    points = (posterior.point(*_start(fixed, n_states, n % 2 == 1, rng)) for n in range(n_starts))
    rough = [posterior.climb(point, ROUGH, ROUGH_STEPS) for point in points]
    ranked = sorted((each for each in rough if np.isfinite(each.fun)), key=lambda each: each.fun)
    tops = filter(None, (posterior.top(each.x) for each in ranked))
    if finalists := [*islice(tops, FINALISTS)]:
        return max(finalists, key=lambda each: each.height)
    if has_prior:
        raise CannotFit("its fit did not converge; ask for fewer `states`, or more `starts`")
    raise CannotFit(
        "its fit did not converge, as when a state is empty or never errs; "
        "ask for fewer `states`, or leave `prior` on"
    )


def _start(
    fixed: Floats, n_states: int, is_far: bool, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """Weights, and the log odds of each switch.

    Near starts find long states that differ by degree, and far ones brief states of another kind.
    """
    spread, switching = (2.0, 0.15) if is_far else (0.5, 0.03)
    gains = np.exp(rng.normal(0, 0.5, (n_states, 1)))
    weights = gains * fixed + rng.normal(0, spread, (n_states, len(fixed)))
    others = n_states - 1
    return weights, rng.normal(math.log(switching / others), 0.5, n_states * others)
