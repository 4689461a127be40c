"""How far fluctuations of velocity are shared (Cavagna et al. 2010, PNAS 107, 11865)."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from trialflow.analysis.collective.population import living, living_mean, selected
from trialflow.analysis.collective.space import pair_distances, pairs
from trialflow.analysis.windows import windows
from trialflow.specs.catalogue.collective_options import CorrelationOptions, CorrelationWindows

_ROUNDING = 1e-6
"""Fluctuations below this share of the speed are the rounding of single precision."""


def _fluctuations(channels: Mapping[str, Any]) -> NDArray[Any] | None:
    """[2, samples, agents], about each sample's mean, scaled to a mean square of 1."""
    alive = living(channels)
    counted = alive & (alive.sum(axis=1, keepdims=True) > 1)
    velocity = np.where(counted, np.array([channels[f"velocity_{a}"] for a in "xy"], float), 0)
    apart = np.where(counted, [v - living_mean(v, alive)[:, None] for v in velocity], 0)
    squares = np.sum(apart**2)
    if squares <= _ROUNDING**2 * np.sum(velocity**2):
        return None
    return np.asarray(apart / np.sqrt(squares / counted.sum()))


def _binned(
    channels: Mapping[str, Any], fluctuations: NDArray[Any], n_bins: int
) -> tuple[NDArray[Any], NDArray[Any]]:
    """The mean distance and the mean product in each bin that holds a pair."""
    (first, second), sums = pairs(channels), np.zeros((3, n_bins))
    farthest = max(np.nanmax(each, initial=0) for _, each in pair_distances(channels)) or 1
    for part, distances in pair_distances(channels):
        x, y = (u.take(first, axis=1) * u.take(second, axis=1) for u in fluctuations[:, part])
        known = ~np.isnan(distances)
        bins = np.minimum((distances[known] * (n_bins / farthest)).astype(int), n_bins - 1)
        sums += [np.bincount(bins, w, n_bins) for w in (None, distances[known], (x + y)[known])]
    counts, distance, product = sums[:, sums[0] > 0]
    return distance / counts, product / counts


def correlation_length(
    channels: Mapping[str, Any], options: CorrelationOptions
) -> dict[str, float]:
    fluctuations = _fluctuations(channels)
    if fluctuations is None:
        return dict.fromkeys(("correlation_length", "nearest_correlation", "crossed"), np.nan)
    distance, correlation = _binned(channels, fluctuations, options.n_bins)
    level = 0 if options.crossing == "zero" else correlation[0] / np.e
    below = np.flatnonzero(correlation <= level)
    if correlation[0] <= 0:
        length = 0.0
    elif len(below):
        ends = [below[0], below[0] - 1]
        length = float(np.interp(level, correlation[ends], distance[ends]))
    else:
        length = distance[-1]
    return {
        "correlation_length": length,
        "nearest_correlation": correlation[0],
        "crossed": len(below) > 0,
    }


def correlation_length_windowed(
    channels: Mapping[str, Any], options: CorrelationWindows
) -> dict[str, Any]:
    parts = (selected(channels, window) for window in windows(len(channels["alive"]), options))
    lengths = [correlation_length(part, options)["correlation_length"] for part in parts]
    return {"series": np.array(lengths)}
