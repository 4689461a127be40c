"""Avalanches: unbroken runs of high activity, and the laws of their sizes and durations."""

import threading
import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from trialflow.analysis.activity import slope, spike_counts
from trialflow.analysis.levels import levelled, turn_events
from trialflow.specs.catalogue.analysis_options import AvalancheOptions

MIN_AVALANCHES, MIN_FITTED = 5, 50
MAX_EXPONENT = 20
"""The library's own bound is 3, at which it would silently stop."""

_warnings_filter = threading.Lock()


def runs_above(counts: NDArray[Any], threshold: float) -> tuple[NDArray[Any], NDArray[Any]]:
    """The sizes and durations of the runs above the threshold."""
    starts, stops = (
        np.flatnonzero(np.diff(counts > threshold, prepend=0, append=0)).reshape(-1, 2).T
    )
    sums = np.append(0, np.cumsum(counts))
    return sums[stops] - sums[starts], stops - starts


def _naive_exponent(values: NDArray[Any]) -> float:
    """The continuous estimate from the smallest value up, which on counts is far too high."""
    if len(values) < MIN_AVALANCHES or not np.ptp(values):
        return np.nan
    return float(1 + len(values) / np.log(values / values.min()).sum())


def power_law(values: NDArray[Any]) -> dict[str, float]:
    """By the method of Clauset, Shalizi and Newman (2009), SIAM Review 51, 661–703."""
    import powerlaw

    if len(values) < MIN_FITTED or len(np.unique(values)) < 4:
        return dict.fromkeys(("", "_xmin", "_n_tail", "_vs_lognormal", "_vs_lognormal_p"), np.nan)
    with _warnings_filter, warnings.catch_warnings(action="ignore"):
        ranges = {"alpha": [1, MAX_EXPONENT]}
        fit = powerlaw.Fit(values, discrete=True, verbose=0, parameter_ranges=ranges)
        ratio, p = fit.distribution_compare("power_law", "lognormal", normalized_ratio=True)
        tail = {"": fit.power_law.alpha, "_xmin": fit.xmin, "_n_tail": fit.n_tail}
    return tail | {"_vs_lognormal": ratio, "_vs_lognormal_p": p}


@levelled(turn_events)
def avalanches(channels: Mapping[str, Any], options: AvalancheOptions) -> dict[str, float]:
    counts, threshold = spike_counts(channels), options.threshold
    if threshold is None:
        threshold = float(np.median(counts[counts > 0])) if counts.any() else 0.0
    sizes, durations = runs_above(counts, threshold)
    found = {"n_avalanches": len(sizes), "threshold": threshold}
    for name, values in (("tau", sizes), ("alpha", durations)):
        found |= {name + suffix: value for suffix, value in power_law(values).items()}
        found[f"{name}_naive"] = _naive_exponent(values)
    lengths = np.unique(durations)
    means = np.array([sizes[durations == length].mean() for length in lengths])
    return found | {
        "gamma_fit": slope(np.log(lengths), np.log(means)) if len(lengths) > 1 else np.nan,
        "gamma_pred": (found["alpha"] - 1) / (found["tau"] - 1) if found["tau"] > 1 else np.nan,
    }
