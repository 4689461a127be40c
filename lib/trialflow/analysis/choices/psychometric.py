"""The psychometric curve: an error function of the stimulus, with a lapse rate at each end."""

import functools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import special

from trialflow.analysis.arrays import Floats
from trialflow.analysis.choices.axis import rounded
from trialflow.analysis.choices.intervals import Z, widening
from trialflow.analysis.choices.model import (
    CannotFit,
    ChoiceModel,
    Parameter,
    of_two,
    require_trials,
)
from trialflow.analysis.choices.regressors import BIAS, require_distinct, require_overlap
from trialflow.analysis.choices.sigmoid import LEFT, LOG_WIDTH, MIDDLE, Peak, Tally, curve, heights
from trialflow.analysis.choices.trials import ChoiceTrials

NAMES = "bias", "width", "lapse_low", "lapse_high"
CLEAR_GAIN = float(special.chdtri(3, 0.01)) / 2
"""The log likelihood that a curve must gain over a flat line for its parameters to be given.

The level is 1% rather than 5%, since a flat line leaves the curve's place and width free.
"""
NO_LAPSE = 1e-8
"""A lapse rate below this is 0."""


@dataclass(frozen=True)
class Psychometric(ChoiceModel):
    """By maximum likelihood, with intervals from its profile. A falling curve has a width < 0."""

    peaks: list[Peak]
    """The highest is the fit."""
    tally: Tally
    trials: ChoiceTrials
    least: float
    span: float
    """With `least`, the range of the stimulus, which the `tally` has as 0 to 1."""

    @classmethod
    def fit(cls, trials: ChoiceTrials, options: Any, rng: np.random.Generator) -> Self:
        require_trials(trials, len(NAMES))
        name, stimulus = next(iter(trials.stimuli)), trials.stimulus[trials.counted]
        columns = {BIAS: np.ones(len(trials))} | {name: trials.stimulus}
        require_distinct(columns, trials)
        if (count := len(np.unique(rounded(stimulus)))) < len(NAMES):
            raise CannotFit(
                f"`{name}` has {count} values, and a curve needs {len(NAMES)}; use `history`"
            )
        require_overlap(columns, trials)
        least, span = float(stimulus.min()), float(np.ptp(stimulus))
        tally = Tally.of(np.round((stimulus - least) / span, 9), trials.choice[trials.counted])
        peaks = tally.peaks()
        if not peaks[0].converged:
            peaks[0] = tally.climb(peaks[0].point)
        if not peaks[0].converged:
            raise CannotFit(f"its fit did not converge; it needs more trials over `{name}`")
        return cls(peaks, tally, trials, least, span)

    @property
    def n_parameters(self) -> int:
        return len(NAMES)

    def probabilities(self, trials: ChoiceTrials) -> Floats:
        point, stimulus = self.peaks[0].point, (trials.stimulus - self.least) / self.span
        left, right = heights(point)
        risen = special.erfc((point[MIDDLE] - stimulus) / math.exp(point[LOG_WIDTH])) / 2
        return of_two(left + (right - left) * risen)

    @property
    def is_flat(self) -> bool:
        """Whether the choices show no clear effect of the stimulus."""
        counts = np.array([self.tally.last.sum(), self.tally.first.sum()])
        flat = special.xlogy(counts, counts / counts.sum()).sum()
        return bool(self.peaks[0].log_likelihood - flat < CLEAR_GAIN)

    @property
    def note(self) -> str | None:
        """What a reader must know of the parameters, if anything."""
        if self.is_flat:
            return "The choices do not clearly depend on the stimulus, so no curve is given."
        bias, width, *_ = self.parameters()
        if math.isinf(bias.upper - bias.lower):
            return "The curve's middle may lie far beyond the stimuli, so its bias is uncertain."
        if 0 in (width.lower, width.upper):
            return "The curve may be a step between two stimuli, so its width has no lower limit."
        return None

    def parameters(self) -> Iterator[Parameter]:
        if self.is_flat:
            yield from (Parameter(name, math.nan) for name in NAMES)
            return
        middle, log_width, *angles = self._with_ends
        left, right = (np.sin(each) ** 2 for each in angles)
        rises = left[0] < right[0]
        low, high = (left, 1 - right) if rises else (right, 1 - left)
        values = (
            self.least + self.span * middle,
            self.span * np.exp(log_width) * (1 if rises else -1),
            low * (low > NO_LAPSE),
            high * (high > NO_LAPSE),
        )
        for name, (value, *ends) in zip(NAMES, values, strict=True):
            yield Parameter(name, float(value), float(min(ends)), float(max(ends)))

    @functools.cached_property
    def _with_ends(self) -> Floats:
        """[number, 3]: each of the point's numbers and its interval, which may have no end."""
        point = self.peaks[0].point
        errors, factors = self._errors()
        # Stimuli that differ by a fiftieth of the width are as good as one, and far quicker.
        tally = self.tally.merged(np.round(self.tally.stimulus * 50 / math.exp(point[LOG_WIDTH])))
        peaks = self.peaks
        if len(tally.stimulus) < len(self.tally.stimulus):
            peaks = [tally.climb(peak.point) for peak in peaks]
        rows = np.column_stack([point, point, point])
        for number, reach in enumerate(Z * factors):
            for column, sign in ((1, -1), (2, 1)):
                step = sign * 1.2 * reach * errors[number]
                end = tally.profile_end(peaks, number, step, reach**2 / 2)
                is_open = number < LEFT and end in tally.limits[number]
                rows[number, column] = sign * (
                    math.inf if is_open else max(sign * end, sign * point[number])
                )
        return rows

    def _errors(self) -> tuple[Floats, Floats]:
        """Rough standard errors of the point's numbers, and by how much sessions widen them."""
        point, trials = self.peaks[0].point, self.trials
        stimulus = (trials.stimulus[trials.counted] - self.least) / self.span
        last, first, slopes = curve(point, stimulus)
        slopes[LEFT:] *= (abs(heights(point) - 0.5) < 0.5 - NO_LAPSE)[:, None]
        spread = np.sqrt(last * first) + 1e-100
        slopes = (slopes / spread).T
        residuals = np.where(trials.choice[trials.counted], first, -last) / spread
        errors = np.linalg.norm(np.linalg.pinv(slopes), axis=1)
        largest = np.array([math.exp(point[LOG_WIDTH]), 1, 0.3, 0.3]) / 4
        errors = np.clip(errors, largest / math.sqrt(len(stimulus)), largest)
        return errors, widening(slopes, residuals, trials.session[trials.counted])
