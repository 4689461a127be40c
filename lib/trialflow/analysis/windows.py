"""Measures taken window by window, and their relation to what goes on in the task."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from trialflow.analysis.activity import multistep_regression, slope, susceptibility
from trialflow.analysis.levels import levelled, shared_polarization, turn_events
from trialflow.analysis.nulls import against_null
from trialflow.specs.catalogue.analysis_options import (
    BranchingWindows,
    ConditionedOptions,
    LevelOptions,
    TemporalNullOptions,
    Windows,
)


def windows(length: int, options: Windows) -> Iterator[slice]:
    for start in range(0, length - options.window + 1, options.stride or options.window):
        yield slice(start, start + options.window)


def _rate(channels: Mapping[str, Any], options: BranchingWindows) -> NDArray[Any]:
    rate = np.asarray(channels["rate"], float)
    if options.drive and np.ptp(drive := np.asarray(channels[options.drive], float)):
        rate = rate - slope(drive, rate) * drive
    return rate


def _ratios(channels: Mapping[str, Any], options: BranchingWindows) -> NDArray[Any]:
    rate = _rate(channels, options)
    fits = [multistep_regression(rate[w], options.kmax) for w in windows(len(rate), options)]
    return np.array([fit["m_mr"] if fit["r2"] >= options.min_r2 else np.nan for fit in fits])


@levelled(turn_events)
def branching_ratio_mr_windowed(
    channels: Mapping[str, Any], options: BranchingWindows
) -> dict[str, Any]:
    return {"m_mr": _ratios(channels, options)}


@levelled(shared_polarization)
def susceptibility_windowed(channels: Mapping[str, Any], options: Windows) -> dict[str, Any]:
    spikes = channels["spikes"]
    parts = ({"spikes": spikes[window]} for window in windows(len(spikes), options))
    values = [susceptibility(part, LevelOptions())["susceptibility"] for part in parts]
    return {"series": np.array(values)}


def _split(ratios: NDArray[Any], condition: Any, options: ConditionedOptions) -> dict[str, float]:
    means = np.array([condition[window].mean() for window in windows(len(condition), options)])
    inside, usable = means >= options.threshold, np.isfinite(ratios)
    found = {}
    for name, chosen in (("in", inside & usable), ("out", ~inside & usable)):
        found[f"m_{name}"] = ratios[chosen].mean() if chosen.any() else np.nan
        found[f"n_{name}"] = chosen.sum()
    return found | {"m_diff": found["m_in"] - found["m_out"]}


def branching_ratio_mr_conditioned(
    channels: Mapping[str, Any], options: ConditionedOptions
) -> dict[str, float]:
    condition = np.asarray(channels[options.condition], float)
    return _split(_ratios(channels, options), condition, options)


def _measure(channels: Mapping[str, Any], options: TemporalNullOptions) -> Callable[[Any], float]:
    """As a function of the condition series."""
    if options.measure == "branching_ratio_mr_conditioned":
        ratios = _ratios(channels, options)
        return lambda condition: _split(ratios, condition, options)["m_diff"]
    rate = _rate(channels, options)
    if not np.ptp(rate):
        return lambda condition: np.nan
    return lambda condition: slope(condition, rate) * condition.std() / rate.std()


def temporal_null(channels: Mapping[str, Any], options: TemporalNullOptions) -> dict[str, float]:
    """A rotation keeps each series' own structure, and breaks only their alignment."""
    condition, measure = np.asarray(channels[options.condition], float), _measure(channels, options)
    generator = np.random.default_rng(options.seed)
    shifts = generator.integers(1, max(2, len(condition)), options.n_shifts)
    real, null = measure(condition), np.array([measure(np.roll(condition, s)) for s in shifts])
    return against_null(real, null, options.alternative)
