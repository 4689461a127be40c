"""Maximise a `ValueLikelihood`, see that the maximum is sound, and find intervals around it."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import optimize

from trialflow.analysis.arrays import Flags, Floats
from trialflow.analysis.choices.model import CannotFit
from trialflow.analysis.choices.values import BETA, PERSEVERATION, ValueLikelihood

LEAST, MOST = (0.0, 0.0, 0.05, 0.0), (1.0, 1.0, 1.0, 1000.0)
"""The bounds of the three rates and of beta, for rewards of about 1."""
_KNEES = np.array([0.002, 0.01, 0.01, 0.5])
"""Those four are searched on a scale that is linear below these values, and logarithmic above."""
_PRECISE, _ROUGH = 1e-3, 2e-2
"""The steepest slope that is left, in units of the square root of the number of trials."""
_CONVERGED = 5e-2
"""The steepest at a fit that is reported."""
_MAX_STEPS = 1000
_SEARCHES = 3
"""A search may stall on a slope, and then begins afresh from there."""


def _searched(theta: Floats) -> Floats:
    return np.concatenate([np.log1p(theta[:PERSEVERATION] / _KNEES), theta[PERSEVERATION:]])


def _natural(point: Floats) -> Floats:
    bounded = np.clip(_KNEES * np.expm1(point[:PERSEVERATION]), LEAST, MOST)
    return np.concatenate([bounded, point[PERSEVERATION:]])


def _bounds(size: int) -> Floats:
    """[parameter, end], on the scale of the search."""
    bounds = np.tile([-np.inf, np.inf], (size, 1))
    bounds[:PERSEVERATION] = np.transpose([_searched(np.array(end)) for end in (LEAST, MOST)])
    return bounds


@dataclass(frozen=True)
class Maximum:
    """The likeliest parameters near a start, with some of them `held` at given values."""

    likelihood: ValueLikelihood
    held: Mapping[int, float]
    theta: Floats
    log_likelihood: float
    has_converged: bool

    def holding(self, place: int, value: float) -> "Maximum":
        """The maximum near this one with one more parameter held."""
        return climb(self.likelihood, self.theta, {**self.held, place: value}, _ROUGH)

    @property
    def is_inside(self) -> Flags:
        """Which parameters were fitted, and are at no bound."""
        point, (lower, upper) = _searched(self.theta), _bounds(len(self.theta)).T
        inside: Flags = (point > lower + 1e-9) & (point < upper - 1e-9)
        inside[[*self.held]] = False
        return inside

    def linearised(self) -> tuple[Floats, Floats]:
        """The slopes [option × trial, parameter] and residuals of a step of Fisher scoring."""
        own = self.likelihood
        probabilities = own.probabilities(self.theta)[:, own.counted].clip(1e-300)
        residuals = (own.chosen[:, own.counted] - probabilities) / np.sqrt(probabilities)
        return _weighted(own.slopes(self.theta), probabilities), residuals.ravel()

    def profile_end(self, place: int, direction: int, z: float, error: float) -> float:
        """The value at which the log likelihood, with all else refitted, has fallen by z² / 2.

        It is the bound if that comes first. `error` is a guess at the standard error.
        """
        point = _searched(self.theta)
        centre, bound = point[place], _bounds(len(point))[place, int(direction > 0)]
        room, nearest = abs(bound - centre), self
        if place < PERSEVERATION:
            error /= self.theta[place] + _KNEES[place]
        distance = min(z * error if 0 < z * error < 1 else 1.0, room)
        inner, outer = (0.0, 0.0), None
        for _ in range(30):
            point[place] = centre + direction * distance
            found = nearest.holding(place, _natural(point)[place])
            root = math.sqrt(2 * max(self.log_likelihood - found.log_likelihood, 1e-12))
            if abs(root - z) < 0.02 or (root < z and distance == room):
                break
            if root < z:
                inner, nearest = (distance, root), found
            else:
                outer = distance, root
            if outer:
                share = min(max((z - inner[1]) / (outer[1] - inner[1]), 0.02), 0.98)
                distance = inner[0] + share * (outer[0] - inner[0])
            else:
                distance = min(distance * min(z / root, 3), room)
        return float(found.theta[place])


def _weighted(slopes: Floats, probabilities: Floats) -> Floats:
    centred = slopes - (slopes * probabilities).sum(axis=1, keepdims=True)
    return np.asarray(centred * np.sqrt(probabilities)).reshape(len(slopes), -1).T


def climb(
    likelihood: ValueLikelihood, start: Floats, held: Mapping[int, float], slope: float = _PRECISE
) -> Maximum:
    """The nearest maximum."""
    n, start = int(likelihood.counted.sum()), start.copy()
    start[[*held]] = [*held.values()]
    first, bounds = _searched(start), _bounds(len(start))
    bounds[[*held]] = first[[*held], None]

    def loss(point: Floats) -> tuple[float, Floats]:
        total, gradient = likelihood.with_gradient(theta := _natural(point))
        gradient[:PERSEVERATION] *= theta[:PERSEVERATION] + _KNEES
        return -total / n, -gradient / n

    limits: Any = {"gtol": slope / math.sqrt(n), "ftol": 1e-14, "maxiter": _MAX_STEPS, "maxcor": 20}
    point = first
    for _ in range(_SEARCHES):
        end = optimize.minimize(
            loss, point, (), "L-BFGS-B", jac=True, bounds=bounds, options=limits
        )
        point = end.x
        uphill = point - np.clip(point - np.asarray(end.jac), bounds[:, 0], bounds[:, 1])
        is_flat = bool(abs(uphill).max() * math.sqrt(n) < _CONVERGED)
        if is_flat or end.nit == _MAX_STEPS:
            break
    return Maximum(likelihood, held, _natural(point), -n * end.fun, is_flat and end.status != 1)


def require_distinct_terms(likelihood: ValueLikelihood, theta: Floats) -> None:
    """Raise `CannotFit` if, at these rates, a term of the logits follows from the others."""
    slopes = likelihood.slopes(theta)[BETA:]
    if _smallest_spread(_weighted(slopes, np.array(1 / slopes.shape[1])), slopes) < 1e-6:
        raise CannotFit(
            "these trials cannot tell values from perseveration and bias, as when each session "
            "has one trial or few rewards are known; check the sessions and rewards"
        )


def maximise(
    likelihood: ValueLikelihood, starts: Sequence[Floats], held: Mapping[int, float]
) -> Maximum:
    """The highest of the maxima near the starts. It raises `CannotFit` if that is not sound."""
    climbed = (climb(likelihood, start, held) for start in starts)
    best = max(climbed, key=lambda each: each.log_likelihood)
    if not best.has_converged:
        raise CannotFit("its fit did not converge")
    if _is_separated(best):
        raise CannotFit(
            "some choices follow a rule without exception, so a weight would be infinite; "
            "it needs more trials"
        )
    return best


def _smallest_spread(weighted: Floats, slopes: Floats) -> float:
    """How little a combination of the parameters can change the choices: from 0 to about 1."""
    sizes = np.sqrt(np.square(slopes).sum(axis=(1, 2))).clip(1e-100)
    scaled = weighted / sizes
    return math.sqrt(max(np.linalg.eigvalsh(scaled.T @ scaled)[0], 0))


def _is_separated(best: Maximum) -> bool:
    """Whether the likelihood rises for ever. Newton's step then stays long, however flat it is."""
    slopes = best.likelihood.slopes(best.theta)
    first = BETA if best.theta[BETA] > 0 and slopes[BETA].any() else PERSEVERATION
    weighted, residuals = best.linearised()
    weighted, slopes = weighted[:, first:], slopes[first:]
    if _smallest_spread(weighted, slopes) < 1e-6:
        return True
    step = np.linalg.solve(weighted.T @ weighted, weighted.T @ residuals)
    return bool(np.ptp(np.tensordot(step, slopes, 1), axis=0).max() > 0.5)
