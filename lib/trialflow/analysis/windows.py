"""Measures taken window by window, and their relation to what goes on in the task."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from trialflow.analysis.activity import multistep_regression, slope, susceptibility
from trialflow.specs.catalogue.analysis_options import (
    BranchingWindows,
    ConditionedOptions,
    TemporalNullOptions,
    Windows,
)
from trialflow.specs.parts import NoOptions


def _windows(length: int, options: Windows) -> Iterator[slice]:
    for start in range(0, length - options.window + 1, options.stride or options.window):
        yield slice(start, start + options.window)


def _rate(channels: Mapping[str, Any], options: BranchingWindows) -> NDArray[Any]:
    rate = np.asarray(channels["rate"], float)
    if options.drive and np.ptp(drive := np.asarray(channels[options.drive], float)):
        rate = rate - slope(drive, rate) * drive
    return rate


def _ratios(channels: Mapping[str, Any], options: BranchingWindows) -> NDArray[Any]:
    rate = _rate(channels, options)
    fits = [multistep_regression(rate[w], options.kmax) for w in _windows(len(rate), options)]
    return np.array([fit["m_mr"] if fit["r2"] >= options.min_r2 else np.nan for fit in fits])


def branching_ratio_mr_windowed(
    channels: Mapping[str, Any], options: BranchingWindows
) -> dict[str, Any]:
    return {"m_mr": _ratios(channels, options)}


def susceptibility_windowed(channels: Mapping[str, Any], options: Windows) -> dict[str, Any]:
    spikes = channels["spikes"]
    parts = ({"spikes": spikes[window]} for window in _windows(len(spikes), options))
    return {"series": np.array([susceptibility(p, NoOptions())["susceptibility"] for p in parts])}


def _split(ratios: NDArray[Any], condition: Any, options: ConditionedOptions) -> dict[str, float]:
    means = np.array([condition[window].mean() for window in _windows(len(condition), options)])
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
    null = null[np.isfinite(null)]
    found = {"real": real, "n_shifts": len(null)}
    if not (len(null) and np.isfinite(real)):
        return found | dict.fromkeys(("null_mean", "null_std", "ratio", "pvalue"), np.nan)
    greater, less = ((1 + np.sum(s * null >= s * real)) / (1 + len(null)) for s in (1, -1))
    sides = {"greater": greater, "less": less, "two_sided": min(1, 2 * greater, 2 * less)}
    return found | {
        "null_mean": null.mean(),
        "null_std": null.std(),
        "ratio": real / null.mean() if null.mean() else np.nan,
        "pvalue": sides[options.alternative],
    }
