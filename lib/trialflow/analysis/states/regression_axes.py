"""The directions in which a population's activity follows a trial's variables (Mante et al. 2013).

The axes are fitted to the even trials. All that is said of them comes from the odd ones.
"""

import math
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import special

from trialflow.analysis.arrays import Floats
from trialflow.analysis.states.alignment import Alignment
from trialflow.analysis.statistics import holm
from trialflow.specs.significance import ALPHA

LEAST_OWN_SHARE = 0.01
"""A variable is left out if those before it explain all but this share of its variance."""
MAX_LEVELS = 8
"""A variable with more values than this is cut into so many bins for its mean trajectories."""
_ROUNDING = 1e-5
"""Below this share of the activity's size, an effect is only rounding."""


def usable(variables: Mapping[str, NDArray[Any]]) -> tuple[list[str], dict[str, str]]:
    """The variables that a regression can tell apart, and why each other one is left out."""
    kept: dict[str, Floats] = {}
    reasons = {}
    for name, values in variables.items():
        if not np.isfinite(values).all():
            reasons[name] = "is missing in some trials"
        elif not np.ptp(np.asarray(values, float)):
            reasons[name] = "never varies"
        else:
            own = _standardised(values)
            earlier = np.reshape([*kept.values()], (-1, len(own))).T
            weights = np.linalg.lstsq(earlier, own)[0]
            if (own - earlier @ weights).var() >= LEAST_OWN_SHARE:
                kept[name] = own
            else:
                sources = np.array([*kept])[abs(weights) > 0.1 * abs(weights).max()]
                reasons[name] = f"follows from {' and '.join(sources)}"
    return [*kept], reasons


def _standardised(values: NDArray[Any]) -> Floats:
    values = np.asarray(values, float)
    return np.asarray((values - values.mean(axis=0)) / values.std(axis=0))


class Axis(NamedTuple):
    """One variable's axis, and its test on the trials that it was not fitted to."""

    weights: Floats
    """[unit], of length 1. All are 0 if the variable moves nothing that earlier ones do not."""
    moment: int
    """When the variable's effect is largest."""
    slope: float
    """How far activity moves along the axis then, for one standard deviation of the variable."""
    ci_lower: float
    ci_upper: float
    explained: float
    """The share that it explains of what the other variables leave along the axis."""
    p_value: float


def fit_axes(activity: NDArray[Any], variables: NDArray[Any], alignment: Alignment) -> list[Axis]:
    """The axis of each of `variables` [trial, variable] in `activity` [step, trial, unit].

    Each is made orthogonal to those before it.
    """
    design = np.column_stack([_standardised(variables), np.ones(len(variables))])

    def half(moment: int, parity: int) -> tuple[Floats, Floats]:
        trials, values = alignment.at(moment, activity)
        own = trials % 2 == parity
        return design[trials[own]], values[own].astype(float)

    effects = np.array([_effects(*half(moment, 0)) for moment in range(len(alignment.steps))])
    least = _ROUNDING * float(abs(activity).max())
    axes: list[Axis] = []
    for position, moment in enumerate(np.linalg.norm(effects, axis=2).argmax(axis=0).tolist()):
        weights = effects[moment, position]
        for earlier in axes:
            weights = weights - (weights @ earlier.weights) * earlier.weights
        if (length := np.linalg.norm(weights)) <= least:
            axes.append(Axis(0 * weights, moment, *[math.nan] * 5))
            continue
        held_out, values = half(moment, 1)
        test = _slope(held_out, values @ weights / length, position)
        axes.append(Axis(weights / length, moment, *test))
    return axes


def _effects(design: Floats, values: Floats) -> Floats:
    """[variable, unit]. Centring gives 0 to a variable that these trials hold constant."""
    centred = design[:, :-1] - design[:, :-1].mean(axis=0)
    return np.asarray(np.linalg.lstsq(centred, values - values.mean(axis=0), rcond=1e-6)[0])


def _slope(design: Floats, values: Floats, position: int) -> tuple[float, ...]:
    """One variable's slope, its interval, what it explains, and the p-value of a slope above 0.

    The standard error allows each trial a variance of its own.
    """
    others = np.delete(design, position, axis=1)
    both = np.column_stack([design[:, position], values])
    own, rest = (both - others @ np.linalg.lstsq(others, both)[0]).T
    freedom = len(design) - design.shape[1]
    if freedom < 1 or own.var() < 1e-12 or not rest.any():
        return (math.nan,) * 5
    slope = own @ rest / (own @ own)
    errors = rest - slope * own
    error = np.linalg.norm(own * errors) / (own @ own) * len(design) / freedom
    margin = special.stdtrit(freedom, 0.975) * error
    p_value = special.stdtr(freedom, -slope / max(error, 1e-300))
    return slope, slope - margin, slope + margin, 1 - errors @ errors / (rest @ rest), p_value


def verdicts(axes: list[Axis]) -> tuple[Floats, NDArray[np.bool_]]:
    """Each axis's p-value after Holm's correction, and whether it codes its variable."""
    corrected = holm([axis.p_value for axis in axes])
    return corrected, (corrected < ALPHA) & (np.array([axis.ci_lower for axis in axes]) > 0)


def levels_of(values: NDArray[Any]) -> Floats:
    """Each value, or if there are many the mean of its bin. Bins hold equal numbers of trials."""
    values = np.asarray(values, float)
    if len(np.unique(values)) <= MAX_LEVELS:
        return values
    bins = np.searchsorted(np.quantile(values, np.arange(1, MAX_LEVELS) / MAX_LEVELS), values)
    return np.asarray(np.bincount(bins, values)[bins] / np.bincount(bins)[bins])


class MeanState(NamedTuple):
    """The mean of the held-out trials that have one level of a variable, at one moment."""

    moment: int
    level: float
    trials: int
    projections: Floats
    """[axis], from the mean of all held-out trials then."""


def mean_trajectories(
    projections: NDArray[Any], values: NDArray[Any], alignment: Alignment
) -> Iterator[MeanState]:
    """The means of `projections` [step, trial, axis] at each level of one variable's `values`."""
    levels = levels_of(values)
    for moment in range(len(alignment.steps)):
        trials, own = alignment.at(moment, projections)
        own, own_levels = own[trials % 2 == 1].astype(float), levels[trials[trials % 2 == 1]]
        for level in np.unique(own_levels):
            chosen = own[own_levels == level]
            yield MeanState(moment, level, len(chosen), chosen.mean(axis=0) - own.mean(axis=0))
