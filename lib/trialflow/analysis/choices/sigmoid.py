"""The likelihood of a psychometric curve: its highest point, and its profile along each parameter.

A curve is a point of four numbers: its middle, the log of its width, and the angles whose squared
sines are its heights at the far left and the far right. So it may rise, fall or be flat, and a
height of 0 or 1 is a smooth peak of the likelihood rather than an edge. The stimulus runs from 0
to 1.
"""

import functools
import math
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import optimize, special

from trialflow.analysis.arrays import Floats, Ints

MIDDLE, LOG_WIDTH, LEFT, RIGHT = range(4)
NARROWEST, WIDEST = 1e-4, 100.0
GRID_VALUES = 200
"""Starting points are judged on the trials merged into at most so many stimulus values."""
STARTS = 4
_TINY = 1e-300


class Peak(NamedTuple):
    """Where one search ended."""

    log_likelihood: float
    point: Floats
    converged: bool


def heights(point: Floats) -> Floats:
    """The curve's two asymptotes, left and right."""
    return np.asarray(np.sin(point[LEFT:]) ** 2)


def curve(point: Floats, stimulus: Floats) -> tuple[Floats, Floats, Floats]:
    """The probabilities of the last option and of the first, and the slopes [4, stimulus] of the
    former along the point's numbers."""
    middle, log_width, left, right = point.tolist()
    width, low, high = math.exp(log_width), math.sin(left) ** 2, math.sin(right) ** 2
    distance = (stimulus - middle) / width
    risen, to_rise = special.erfc(-distance) / 2, special.erfc(distance) / 2
    bell = np.exp(-(distance**2)) * ((low - high) / math.sqrt(math.pi))
    slopes = (
        bell / width,
        bell * distance,
        to_rise * math.sin(2 * left),
        risen * math.sin(2 * right),
    )
    last = low * to_rise + high * risen + _TINY
    first = math.cos(left) ** 2 * to_rise + math.cos(right) ** 2 * risen + _TINY
    return last, first, np.array(slopes)


@dataclass(frozen=True)
class Tally:
    """How often each option was chosen, at each stimulus value in rising order."""

    stimulus: Floats
    last: Floats
    first: Floats
    narrowest: float
    """The width below which a curve is a step between two neighbouring values."""

    @classmethod
    def of(cls, stimulus: Floats, choice: Ints) -> Self:
        """From single trials."""
        values, place = np.unique(stimulus, return_inverse=True)
        last = np.bincount(place, choice)
        narrowest = max(NARROWEST, float(np.diff(values).min()) / 100)
        return cls(values, last, np.bincount(place) - last, narrowest)

    def merged(self, labels: Floats) -> Self:
        """With the neighbouring values that share a label joined at their mean."""
        starts = np.flatnonzero(np.diff(labels, prepend=-math.inf))
        sums = self.stimulus * (self.last + self.first), self.last, self.first
        total, last, first = (np.add.reduceat(each, starts) for each in sums)
        return type(self)(total / (last + first), last, first, self.narrowest)

    @property
    def limits(self) -> Floats:
        """[number, 2]: the least and the most that each of a point's numbers may be."""
        widths = math.log(self.narrowest), math.log(WIDEST)
        return np.array([(-1, 2), widths, (0, math.pi / 2), (0, math.pi / 2)])

    @functools.cached_property
    def _coarse(self) -> Self:
        count = len(self.stimulus)
        return self.merged(np.floor(np.arange(count) * min(1, GRID_VALUES / count)))

    def grid(self, pinned: int | None = None, value: float = 0) -> list[Floats]:
        """For each of many widths, the best of many middles, with its heights; the best first."""
        own = self._coarse
        axes = [
            np.quantile(own.stimulus, np.linspace(0, 1, 21)),
            np.linspace(math.log(50 * self.narrowest), 0, 8),
        ]
        if pinned is not None and pinned < LEFT:
            axes[pinned] = np.array([value])
        middle, log_width = np.meshgrid(*axes)
        risen = special.erfc((middle[..., None] - own.stimulus) / np.exp(log_width)[..., None]) / 2
        shares, ends = np.stack([1 - risen, risen]), np.full((2, *middle.shape), 0.5)
        for _ in range(15):  # expectation-maximisation of the two heights
            if pinned is not None and pinned >= LEFT:
                ends[pinned - LEFT] = math.sin(value) ** 2
            last = np.clip((shares * ends[..., None]).sum(axis=0), 1e-12, 1 - 1e-12)
            chose = ends * (shares / last @ own.last)
            ends = chose / (chose + (1 - ends) * (shares / (1 - last) @ own.first) + _TINY)
        scores = np.log(last) @ own.last + np.log1p(-last) @ own.first
        points = np.stack([middle, log_width, *np.arcsin(np.sqrt(ends))], axis=-1)
        return [points[row, scores[row].argmax()] for row in np.argsort(-scores.max(axis=1))]

    def climb(self, start: Floats, pinned: int | None = None, value: float = 0) -> Peak:
        """The nearest peak, with any `pinned` number held at `value`."""
        n, start, limits = float(self.last.sum() + self.first.sum()), start.copy(), self.limits
        start[LEFT:] = np.clip(start[LEFT:], 0.05, math.pi / 2 - 0.05)  # the ends have no slope
        limits[LEFT:] = -math.inf, math.inf
        if pinned is not None:
            start[pinned] = limits[pinned] = value
        units = np.array([min(1, math.exp(start[LOG_WIDTH])), 2, 0.3, 0.3])

        def cost(scaled: Floats) -> tuple[float, Floats]:
            last, first, slopes = curve(scaled * units, self.stimulus)
            last, first = last + 1e-30, first + 1e-30  # keeps a wild trial step finite
            total = self.last @ np.log(last) + self.first @ np.log(first)
            return float(-total / n), slopes @ (self.first / first - self.last / last) * units / n

        bounds = optimize.Bounds(*limits.T / units)
        tolerance: Any = {
            "ftol": 1e-13,
            "gtol": 1e-8 if pinned is None else 1e-3 / n,
            "maxiter": 500,
        }
        found = optimize.minimize(
            cost, start / units, jac=True, method="L-BFGS-B", bounds=bounds, options=tolerance
        )
        slope = found.x - np.clip(found.x - np.asarray(found.jac), bounds.lb, bounds.ub)
        point = found.x * units
        point[LEFT:] = np.arcsin(abs(np.sin(point[LEFT:])))
        return Peak(-found.fun * n, point, bool(abs(slope).max() < 1e-4))

    def peaks(self) -> list[Peak]:
        """Those reached from the best starts and from the widest curve, the highest first."""
        starts = self.grid()
        chosen = [*starts[: STARTS - 1], max(starts[STARTS - 1 :], key=lambda at: at[LOG_WIDTH])]
        return sorted(map(self.climb, chosen), key=lambda peak: -peak.log_likelihood)

    def profile_end(self, peaks: list[Peak], number: int, step: float, drop: float) -> float:
        """How far a number can go, in the direction of `step`, before the highest likelihood that
        the others can give it has fallen by `drop`; or its limit."""
        top = max(peak.log_likelihood for peak in peaks)

        def excess(peak: Peak) -> float:  # nearly linear in the number
            return math.sqrt(max(0, top - peak.log_likelihood)) - math.sqrt(drop)

        within = (peak for peak in peaks if excess(peak) < 0)
        inside = max(within, key=lambda peak: step * peak.point[number])
        while True:
            value = float(np.clip(inside.point[number] + step, *self.limits[number]))
            outside, starts = self.climb(inside.point, number, value), [inside.point]
            if excess(outside) > 0:  # another branch of the profile may be higher here
                other = self.climb(self.grid(number, value)[0], number, value)
                if other.log_likelihood > outside.log_likelihood + 0.01:
                    outside, starts = other, [inside.point, other.point]
            if excess(outside) > 0:
                break
            if value in self.limits[number]:
                return value
            inside, step = outside, 2 * step
        known = {float(inside.point[number]): excess(inside), value: excess(outside)}

        def at(place: float) -> float:
            if place in known:
                return known[place]
            return min(excess(self.climb(start, number, place)) for start in starts)

        return float(optimize.brentq(at, min(known), max(known), xtol=abs(step) / 300))
