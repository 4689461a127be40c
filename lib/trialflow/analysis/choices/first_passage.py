"""When, and at which bound, a diffusion that starts at 0 with unit noise ends.

The bounds are alike, so the density at the lower one is that at the upper under the opposite drift.
"""

import functools
import math
from dataclasses import dataclass

import numpy as np
from scipy import integrate, interpolate

from trialflow.analysis.arrays import Floats
from trialflow.analysis.compiling import compiled

CELLS = 80
"""Between the bounds. It is even, so that a point of the grid lies at 0."""
STEP = 0.005
"""Of u, where the time is (exp(u) − 1)². Steps are short at first, and few for a long tail."""


def fixed_density(drift: Floats, time: Floats, bound: float) -> Floats:
    """The density of ending at the upper of two fixed bounds, without a leak.

    It takes the series for short times or that for long ones (Navarro and Fuss, 2009). With three
    terms, either is right to ten digits on its side of the switch.
    """
    scaled = np.maximum(time / bound**2, 1e-9)
    early = scaled < 2 / math.pi
    rate = np.where(early, 0.5 / scaled, math.pi**2 * scaled / 8)
    terms = 1 - 3 * np.exp(-8 * rate) + 5 * np.exp(-24 * rate)
    factor = np.where(early, (2 * math.pi * scaled**3) ** -0.5, math.pi / 4) / bound**2
    return np.asarray(
        factor * terms * np.exp(drift * bound * (1 - drift * bound * scaled / 2) - rate)
    )


def time_grid(longest: float, step: float = STEP) -> Floats:
    """The times, from 0 to beyond `longest`, at which densities are tabulated."""
    return np.asarray(np.expm1(np.arange(0, math.log1p(math.sqrt(longest)) + step, step)) ** 2)


@compiled
def _spread(
    drifts: Floats, bounds: Floats, paces: Floats, pull: float, work: Floats, out: Floats
) -> None:
    """Step the Fokker–Planck equation of y = x / bound, and write what leaves into `out`.

    Each step is the implicit backward difference of second order, solved by Thomas's algorithm.
    `paces` are the steps' lengths, and `work` [4, point, drift] starts with the mass at its middle.
    """
    now, before, ratio, rest = work[0], work[1], work[2], work[3]
    cells = work.shape[1] - 1
    for step in range(1, len(bounds)):
        noise, pace = (cells / bounds[step]) ** 2 / 8, paces[step] * 2 / 3
        push = cells / bounds[step] / 4
        for point in range(1, cells):
            inward = pull * (point - cells / 2) / 2
            for each in range(len(drifts)):
                flow = drifts[each] * push - inward
                below = pace * (noise + flow + pull / 2)
                above = pace * (noise - flow + pull / 2)
                mass = (4 * now[point, each] - before[point, each]) / 3
                inverse = 1 / (1 + 2 * pace * noise - below * ratio[point - 1, each])
                ratio[point, each] = above * inverse
                rest[point, each] = (mass + below * rest[point - 1, each]) * inverse + 1e-100
        for point in range(cells - 1, 0, -1):
            for each in range(len(drifts)):
                before[point, each] = now[point, each]
                now[point, each] = rest[point, each] + ratio[point, each] * now[point + 1, each]
        for each in range(len(drifts)):
            flow, inward = drifts[each] * push, pull * (cells / 2 - 1) / 2
            out[0, step, each] = (noise - flow - inward) * now[1, each]
            out[1, step, each] = (noise + flow - inward) * now[cells - 1, each]


def collapsing_densities(
    drifts: Floats, times: Floats, bound: float, leak: float, rate: float, cells: int = CELLS
) -> Floats:
    """[drift, time] of ending at the upper bound, `bound` · exp(−`rate` · t), on a `time_grid`.

    The `drifts` lie evenly about a 0 among them, as from −2 to 2.
    """
    upward, root = drifts[len(drifts) // 2 :].copy(), np.sqrt(times)
    paces = 2 * root * (1 + root) * math.log1p(root[1])
    bounds = bound * np.exp(-np.minimum(rate * times, 20))
    work, out = np.zeros((4, cells + 1, len(upward))), np.zeros((2, len(times), len(upward)))
    work[:2, cells // 2] = 1
    _spread(upward, bounds, paces, float(leak - rate), work, out)
    return np.concatenate([out[0].T[:0:-1], out[1].T])


@dataclass(frozen=True)
class Passages:
    """A table of densities at the upper bound, and what lies between its rows and columns."""

    stimuli: Floats
    """Rising, and even about 0. One beyond them is taken as the nearest."""
    times: Floats
    densities: Floats
    """[stimulus, time]."""

    def density(self, stimulus: Floats, time: Floats) -> Floats:
        """Of ending at the upper bound."""
        order = min(3, len(self.stimuli) - 1)
        spline = interpolate.RectBivariateSpline(self.stimuli, self.times, self.densities, kx=order)
        return np.asarray(np.maximum(spline.ev(stimulus, time), 0) * (time > 0))

    @functools.cached_property
    def _cumulative(self) -> Floats:
        positive = np.maximum(self.densities, 1e-200)
        return np.asarray(integrate.cumulative_trapezoid(positive, self.times, initial=0))

    @functools.cached_property
    def _summary(self) -> interpolate.CubicSpline:
        upper = self._cumulative[:, -1]
        waited = integrate.trapezoid(self.densities * self.times, self.times)
        return interpolate.CubicSpline(
            self.stimuli, np.array([upper, waited + waited[::-1]]) / (upper + upper[::-1]), axis=1
        )

    def share_and_mean(self, stimulus: Floats) -> tuple[Floats, Floats]:
        """The probability of ending at the upper bound, and the mean time to either."""
        share, mean = self._summary(np.clip(stimulus, self.stimuli[0], self.stimuli[-1]))
        return np.clip(share, 0, 1), mean

    def draw(self, stimulus: Floats, rng: np.random.Generator) -> Floats:
        """The times of diffusions that ended at the upper bound."""
        between = np.interp(stimulus, self.stimuli, np.arange(len(self.stimuli)))
        rows, times = (between + rng.random(len(stimulus))).astype(int), rng.random(len(stimulus))
        for row in np.unique(rows):
            cumulative = self._cumulative[row]
            times[rows == row] = np.interp(
                times[rows == row] * cumulative[-1], cumulative, self.times
            )
        return times
