"""Measures of a network's activity. Variances divide by n, and an undefined result is NaN."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from trialflow.analysis.levels import levelled, shared_polarization, turn_events
from trialflow.specs.catalogue.analysis_options import BranchingOptions, LevelOptions


@levelled(turn_events)
def branching_ratio(channels: Mapping[str, Any], options: LevelOptions) -> dict[str, float]:
    """The slope of activity on that one tick before: through the origin, and with an intercept."""
    rate = np.asarray(channels["rate"], float)
    now, later = rate[:-1], rate[1:]
    if not now.any():
        return {"sigma": np.nan, "sigma_ols": np.nan}
    return {"sigma": (now @ later) / (now @ now), "sigma_ols": slope(now, later)}


@levelled(turn_events)
def branching_ratio_mr(channels: Mapping[str, Any], options: BranchingOptions) -> dict[str, float]:
    rate = np.asarray(channels["rate"], float)
    return multistep_regression(rate[options.transient :], options.kmax)


def multistep_regression(rate: Any, kmax: int) -> dict[str, float]:
    """The m of r_k = b m^k, where r_k is the regression slope of activity k ticks later.

    Unlike the lag-1 slope, it is not biased by seeing only part of a network (Wilting and
    Priesemann 2018, Nature Communications 9, 2325).
    """
    lags = np.arange(1, min(kmax, len(rate) - 2) + 1)
    slopes = np.array([slope(rate[:-lag], rate[lag:]) for lag in lags])
    lags, logs = lags[slopes > 0], np.log(slopes[slopes > 0])
    if len(lags) < 2:
        return {"m_mr": np.nan, "r2": np.nan, "n_lags": len(lags)}
    decay = slope(lags, logs)
    return {"m_mr": np.exp(decay), "r2": decay * slope(logs, lags), "n_lags": len(lags)}


def slope(x: Any, y: Any) -> float:
    if np.ptp(x) == 0:
        return np.nan
    centred = x - x.mean()
    return float(np.sum(centred * (y - y.mean())) / np.sum(centred**2))


def spike_counts(channels: Mapping[str, Any]) -> Any:
    """In each tick. Activity is the fraction of the tick's `steps` in which a node fired."""
    return np.round(np.sum(channels["spikes"], axis=1, dtype=float) * channels.get("steps", 1))


@levelled(turn_events)
def fano_factor(channels: Mapping[str, Any], options: LevelOptions) -> dict[str, float]:
    """Variance over mean of the spike count in a tick; 0 for a silent network."""
    counts = spike_counts(channels)
    if len(counts) < 2:
        return {"fano_factor": np.nan}
    return {"fano_factor": counts.var() / counts.mean() if counts.any() else 0.0}


@levelled(shared_polarization)
def susceptibility(channels: Mapping[str, Any], options: LevelOptions) -> dict[str, float]:
    spikes = channels["spikes"]
    variance = np.mean(spikes, axis=1, dtype=float).var() if len(spikes) > 1 else np.nan
    return {"susceptibility": spikes.shape[1] * variance}


@levelled(turn_events)
def participation_ratio(channels: Mapping[str, Any], options: LevelOptions) -> dict[str, float]:
    """(tr Σ)² / tr(Σ²) for the covariance Σ of node activity; 0 if nothing varies."""
    centred = np.array(channels["spikes"], float)
    if len(centred) < 2:
        return {"participation_ratio": np.nan}
    if not np.ptp(centred, axis=0).any():
        return {"participation_ratio": 0.0}
    centred -= centred.mean(axis=0)
    # Both Gram matrices have the same non-zero eigenvalues, so the smaller one serves.
    gram = centred.T @ centred if centred.shape[1] < len(centred) else centred @ centred.T
    return {"participation_ratio": np.trace(gram) ** 2 / np.sum(gram**2)}
