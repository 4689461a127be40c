"""Drift diffusion: evidence accumulates to a bound, which gives both a choice and its time.

Inside, the unit of time is the median reaction time, and that of the stimulus its largest size.
"""

import functools
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import optimize, special

from trialflow.analysis.arrays import Floats, Ints
from trialflow.analysis.choices import first_passage
from trialflow.analysis.choices.axis import Axis
from trialflow.analysis.choices.first_passage import Passages, fixed_density, time_grid
from trialflow.analysis.choices.intervals import Z, widening
from trialflow.analysis.choices.model import (
    TRIALS_PER_PARAMETER,
    CannotFit,
    ChoiceModel,
    Parameter,
    of_two,
    require_trials,
)
from trialflow.analysis.choices.regressors import BIAS, require_distinct
from trialflow.analysis.choices.trials import ChoiceTrials
from trialflow.specs.catalogue.choice_models.stimulus import DiffusionOptions

GUESSES = 0.02
"""The share of trials with an even choice at a uniform time."""
MOST_DRIFTS = 12
"""A stimulus of more sizes is solved at so many, and interpolated."""
HORIZON = 10.0
"""Densities are tabulated at least so far. A later time does not lengthen the guesses' span."""
GRID_ERROR = 0.01
"""The most that a grid twice as fine may change the log likelihood, for each trial."""
NUDGE = 1e-3
"""The step by which slopes are found, as a share of each parameter's scale."""


class Process(NamedTuple):
    """The parameters of a diffusion."""

    drift: float
    bound: float
    non_decision: float
    leak: float = 0.0
    collapse_rate: float = 0.0

    def passages(self, sizes: Floats, longest: float, fineness: int = 1) -> Passages:
        """Its table for stimuli of these sizes, which rise from 0, with either sign."""
        stimuli = np.concatenate([-sizes[:0:-1], sizes])
        times = time_grid(max(longest, HORIZON), first_passage.STEP / fineness)
        drifts = self.drift * stimuli
        if self.leak or self.collapse_rate:
            shape = self.bound, self.leak, self.collapse_rate, first_passage.CELLS * fineness
            return Passages(
                stimuli, times, first_passage.collapsing_densities(drifts, times, *shape)
            )
        return Passages(stimuli, times, fixed_density(drifts[:, None], times, self.bound))


LEAST, MOST = Process(-200, 0.02, 0, -30, 0), Process(200, 10, 1, 30, 10)


@dataclass(frozen=True)
class _Observed:
    """The counted trials."""

    toward: Floats
    """The stimulus, signed so that it is positive when it favours the option that was chosen."""
    time: Floats
    """NaN where a trial has none. Its choice alone then counts."""
    guess_span: float

    @functools.cached_property
    def _sizes(self) -> Floats:
        sizes = np.unique(np.append(abs(self.toward), 0).round(6))
        return sizes if len(sizes) <= MOST_DRIFTS else np.linspace(0, 1, MOST_DRIFTS) ** 1.5

    def log_likelihood(self, process: Process, on_grid: bool = False, fineness: int = 1) -> float:
        return float(self.logs(process, on_grid, fineness).sum())

    def logs(self, process: Process, on_grid: bool = False, fineness: int = 1) -> Floats:
        """Each trial's log likelihood."""
        timed = ~np.isnan(self.time)
        time, toward = self.time[timed], self.toward[timed]
        if on_grid:
            table = process.passages(self._sizes, time.max(), fineness)
            density = table.density(toward, time - process.non_decision)
            share = np.empty(0) if timed.all() else table.share_and_mean(self.toward[~timed])[0]
        else:
            density = fixed_density(
                process.drift * toward, time - process.non_decision, process.bound
            )
            share = special.expit(2 * process.drift * process.bound * self.toward[~timed])
        guess = GUESSES / 2 / self.guess_span  # also beyond the span, so a stray time pulls no fit
        likelihoods = np.empty(len(timed))
        likelihoods[timed], likelihoods[~timed] = (
            (1 - GUESSES) * density + guess,
            _with_guesses(share),
        )
        return np.log(likelihoods)

    def margins(self, best: Process, session: Ints) -> Floats:
        """Half the length of the 95% interval of each parameter of fixed bounds, or NaN.

        They are the sandwich's, since real times never quite follow a diffusion.
        """
        point = np.array(best[:3])
        sizes = NUDGE * np.array([max(1, abs(best.drift)), best.bound, best.bound**2])

        def slopes(at: Floats) -> Floats:
            ends = [
                [self.logs(Process(*at + way * step)) for step in np.diag(sizes)] for way in (1, -1)
            ]
            return np.asarray(np.subtract(ends[0], ends[1]).T / 2)

        scores = slopes(point)
        bends = np.array(
            [(slopes(point - each) - slopes(point + each)).sum(axis=0) for each in np.diag(sizes)]
        )
        information = (bends + bends.T) / 4
        if not np.linalg.eigvalsh(information)[0] > 0:
            return np.full(3, math.nan)
        errors = sizes * np.linalg.norm(np.linalg.solve(information, scores.T), axis=1)
        return np.asarray(Z * errors * widening(scores, np.ones(len(scores)), session))

    def climb(self, start: Process, collapses: bool) -> tuple[float, Process, bool]:
        """The nearest peak's log likelihood and place, and whether the search converged."""
        units = np.array([max(1, abs(start.drift)), start.bound, 0.3, 5, 1])[
            : 5 if collapses else 3
        ]
        limits = optimize.Bounds(LEAST[: len(units)] / units, MOST[: len(units)] / units)

        def cost(at: Floats) -> float:
            return -self.log_likelihood(Process(*at * units), collapses) / len(self.time)

        found = optimize.minimize(
            cost,
            np.array(start[: len(units)]) / units,
            method="L-BFGS-B",
            bounds=limits,
            options={"ftol": 1e-11, "gtol": 1e-5, "maxcor": 30, "maxiter": 300},
        )
        slope = found.x - np.clip(found.x - np.asarray(found.jac), limits.lb, limits.ub)
        converged = bool(abs(slope).max() < 1e-3)
        return -found.fun * len(self.time), Process(*found.x * units), converged

    def likeliest(self, collapses: bool) -> Process:
        """The highest of the peaks reached from several starts."""
        lean = float(self.toward.mean() / np.mean(self.toward**2))
        starts = []
        for non_decision in np.nanquantile(self.time, [0.01, 0.1, 0.25]).clip(0.01, 1) * 0.8:
            bound = math.sqrt(1.2 - non_decision)
            starts.append(Process(float(np.clip(lean / bound, -50, 50)), bound, non_decision))
        _, best, converged = max(self.climb(start, False) for start in starts)
        if collapses:
            slight = best._replace(collapse_rate=0.1)
            steep = Process(best.drift, min(2 * best.bound, 5), best.non_decision / 2, 0, 1)
            height, best, converged = max(self.climb(start, True) for start in (slight, steep))
            error = abs(self.log_likelihood(best, True, 2) - height)
            converged &= error < GRID_ERROR * len(self.time)
        remedy = "leave out `collapse`" if collapses else "check `rt`, or narrow it with `where`"
        for name, value, *limits in zip(Process._fields, best, LEAST, MOST, strict=True):
            if any(limit and math.isclose(value, limit) for limit in limits):
                raise CannotFit(f"the reaction times drive its `{name}` to an extreme; {remedy}")
        if not converged:
            raise CannotFit(f"its fit did not converge; {remedy}")
        return best


def _with_guesses(share: Floats) -> Floats:
    return (1 - GUESSES) * share + GUESSES / 2


@dataclass(frozen=True)
class Diffusion(ChoiceModel):
    """By maximum likelihood of the choices and their times together."""

    process: Process
    collapses: bool
    stimulus_unit: float
    time_unit: float
    guess_span: float
    """In seconds, like `time_unit`."""
    margins: Floats
    """Half the length of each parameter's 95% interval, or NaN."""

    @classmethod
    def fit(cls, trials: ChoiceTrials, options: DiffusionOptions, rng: np.random.Generator) -> Self:
        require_trials(trials, count := 5 if options.collapse else 3)
        name = next(iter(trials.stimuli))
        require_distinct({BIAS: np.ones(len(trials))} | {name: trials.stimulus}, trials)
        rt = _times(trials)
        if (have := int((rt > 0).sum())) < (need := TRIALS_PER_PARAMETER * count):
            raise CannotFit(f"it needs {need} trials with an `rt` above 0, and there are {have}")
        if len(np.unique(rt[rt > 0])) < count:
            raise CannotFit("`rt` hardly varies; it needs the times of freely timed answers")
        units = float(abs(trials.stimulus[trials.counted]).max()), float(np.median(rt[rt > 0]))
        span = options.guess_span or float(math.ceil(rt[rt <= HORIZON * units[1]].max()))
        observed, margins = _observed(trials, *units, span), np.full(count, math.nan)
        process = observed.likeliest(options.collapse)
        if not options.collapse:  # whose parameters trade off along a curved ridge
            margins = observed.margins(process, trials.session[trials.counted])
        return cls(process, options.collapse, *units, span, margins)

    @property
    def n_parameters(self) -> int:
        return 5 if self.collapses else 3

    def parameters(self) -> Iterator[Parameter]:
        time, root = self.time_unit, math.sqrt(self.time_unit)
        units = 1 / (root * self.stimulus_unit), root, time, 1 / time, 1 / time
        for name, value, margin, unit in zip(
            Process._fields, self.process, self.margins, units, strict=False
        ):
            lower = value - margin if name == "drift" else np.maximum(value - margin, 0)
            yield Parameter(name, value * unit, lower * unit, (value + margin) * unit)

    @functools.cached_property
    def _passages(self) -> Passages:
        """For stimuli of up to four times the subject's largest, which a task may have."""
        sizes = np.linspace(0, 2, 81) ** 2
        return self.process.passages(sizes, self.guess_span / self.time_unit)

    def probabilities(self, trials: ChoiceTrials) -> Floats:
        share, _ = self._passages.share_and_mean(trials.stimulus / self.stimulus_unit)
        return of_two(_with_guesses(share))

    def log_likelihood(self, trials: ChoiceTrials) -> float:
        """Of the choices and their times, as densities in seconds."""
        observed = _observed(trials, self.stimulus_unit, self.time_unit, self.guess_span)
        in_seconds = np.count_nonzero(~np.isnan(observed.time)) * math.log(self.time_unit)
        return observed.log_likelihood(self.process, self.collapses, 2) - in_seconds

    def reaction_times(self, trials: ChoiceTrials, rng: np.random.Generator) -> Floats:
        toward = trials.stimulus * (2 * trials.choice - 1) / self.stimulus_unit
        decided = self._passages.draw(toward, rng) + self.process.non_decision
        chosen = _with_guesses(self._passages.share_and_mean(toward)[0])
        is_guess = rng.random(len(trials)) < GUESSES / 2 / chosen
        guessed = rng.uniform(0, self.guess_span, len(trials))
        return np.where(is_guess, guessed, decided * self.time_unit)

    def tables(self, trials: ChoiceTrials) -> Mapping[str, Mapping[str, ArrayLike]]:
        stimulus = trials.stimulus[trials.counted]
        share, mean = self._passages.share_and_mean(stimulus / self.stimulus_unit)
        decided = (mean + self.process.non_decision) * self.time_unit
        rt = (1 - GUESSES) * decided + GUESSES * self.guess_span / 2
        values, place = np.unique(Axis.of(stimulus).place(stimulus), return_inverse=True)
        share, rt = (np.bincount(place, each) / np.bincount(place) for each in (share, rt))
        return {"chronometric": {"value": values, "share": _with_guesses(share), "rt_mean": rt}}


def _times(trials: ChoiceTrials) -> Floats:
    rt = np.full(len(trials), math.nan) if trials.rt is None else trials.rt
    return rt[trials.counted]


def _observed(
    trials: ChoiceTrials, stimulus_unit: float, time_unit: float, span: float
) -> _Observed:
    toward = (trials.stimulus * (2 * trials.choice - 1))[trials.counted]
    return _Observed(toward / stimulus_unit, _times(trials) / time_unit, span / time_unit)
