"""Series of what the agent did in a control task, one value a recorded tick."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from trialflow.arithmetic import WALL_SIDE
from trialflow.specs.parts import NoOptions


def heading_error(channels: Mapping[str, Any], options: NoOptions) -> dict[str, Any]:
    """In radians."""
    difference = np.subtract(channels["heading"], channels["stimulus"], dtype=float)
    return {"series": np.abs((difference + np.pi) % (2 * np.pi) - np.pi)}


def object_in_view(channels: Mapping[str, Any], options: NoOptions) -> dict[str, Any]:
    return {"series": channels["object_in_view"]}


def ball_paddle_distance(channels: Mapping[str, Any], options: NoOptions) -> dict[str, Any]:
    return {"series": np.abs(np.subtract(channels["ball_y"], channels["paddle_y"], dtype=float))}


def wall_distance(channels: Mapping[str, Any], options: NoOptions) -> dict[str, Any]:
    """From the disc's centre."""
    position = np.array([channels["x"], channels["y"]], float)
    return {"series": np.minimum(position, WALL_SIDE - position).min(axis=0)}
