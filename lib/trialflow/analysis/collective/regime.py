"""The regime of a swarm, from its order parameters."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from trialflow.analysis.collective.population import (
    living,
    living_mean,
    mean_of_known,
    polarization,
)
from trialflow.analysis.collective.space import from_centroid
from trialflow.specs.catalogue.collective_options import RegimeOptions

_AT_CENTRE = 1e-9


def milling(channels: Mapping[str, Any]) -> NDArray[Any]:
    """The absolute mean of (unit vector from the centroid) × (unit heading) in each sample."""
    dx, dy = (from_centroid(channels, axis) for axis in "xy")
    heading, distance = np.asarray(channels["heading"], float), np.hypot(dx, dy)
    moment = dx * np.sin(heading) - dy * np.cos(heading)
    cross = moment / np.where(distance > _AT_CENTRE, distance, np.inf)
    return np.asarray(np.abs(living_mean(cross, living(channels))))


def swarm_regime(channels: Mapping[str, Any], options: RegimeOptions) -> dict[str, float]:
    """One agent alone is perfectly polarised, so only samples with two or more count."""
    alive = living(channels)
    speed = np.hypot(channels["velocity_x"], channels["velocity_y"], dtype=float)
    series = {
        "speed": living_mean(speed, alive),
        "polarization": polarization(channels),
        "milling": milling(channels),
    }
    counted = alive.sum(axis=1) > 1
    means = {name: mean_of_known(values[counted]) for name, values in series.items()}
    holds = {
        "static": means["speed"] <= options.static_speed,
        "polarized": means["polarization"] >= options.min_polarization,
        "milling": means["milling"] >= options.min_milling,
        "swarming": True,
    }
    regime = next(name for name in holds if holds[name])
    return means | {f"is_{name}": name == regime if counted.any() else np.nan for name in holds}
