"""The core kinds, which are held to more than their equations: edge cases, and working together.

`scripts/survey_components.py` finds a kind's tests by their names.
"""

import math

import numpy as np
import pytest

from support.bodies import completed, part, played, sensed, world
from trialflow import CompositionSpec, simulate
from trialflow.bodies import EmbodimentConfig, materialize_embodiment

approx = pytest.approx
pytestmark = pytest.mark.usefixtures("float64", "unoptimised")

WHEELS = part("actuator/differential_drive", max_speed=1)
ROLLING = part("dynamics/differential_drive", wheel_base=1)


def lamp(x, y, brightness, **keys):
    look = {"reflectance": [brightness] * 2}
    return {"name": f"{x} {y}", "positions": [[x, y]], "appearance": look} | keys


def camera(**keys):
    """It reads a lamp's brightness, to its right, ahead and to its left."""
    flat = {"wavelengths_nm": [500, 501], "channels": ["grey"], "sensitivity": [[1, 1]]}
    usual = {"range": 4, "rays": 3, "field_of_view_deg": 180}
    return part("sensor/spectral_camera", **flat | usual | keys)


@pytest.mark.parametrize(
    ("keys", "options", "expected"),
    [
        ({}, {"objects": [lamp(5, 2, 1), lamp(9, 5, 2), lamp(5, 7, 3)]}, [1, 2, 3]),
        ({}, {"objects": [lamp(9, 5, 1), lamp(7, 5.4, 2), lamp(6, 5.6, 3)]}, [0, 2, 0]),
        ({}, {"objects": [lamp(9.6, 5, 1), lamp(3, 5, 2)]}, [0, 0, 0]),
        ({}, {"objects": [lamp(4.8, 5, 1), lamp(7, 5, 2)]}, [1, 1, 1]),
        ({}, {"objects": [lamp(6, 5, 1, appearance=None), lamp(8, 5, 2)]}, [0, 2, 0]),
        ({"mount": [0, 2], "yaw_deg": 90}, {"objects": [lamp(8, 7, 1)]}, [1, 0, 0]),
        ({"range": 13}, {"objects": [lamp(3, 5, 1)]}, [0, 1, 0]),
        ({"range": 13}, {"objects": [lamp(3, 5, 1)], "topology": "walled"}, [0, 0, 0]),
    ],
    ids=["order", "nearest", "range", "inside", "unseen", "mount", "round the torus", "walled"],
)
def test_sensor_spectral_camera_sees_what_a_ray_meets_first(keys, options, expected):
    assert sensed(camera(**keys), **options) == approx(expected)


@pytest.mark.parametrize(("radius", "contacts"), [(0.5, 1), (0.49, 0)])
def test_geometry_disc_touches_at_the_sum_of_the_radii_across_an_edge(radius, contacts):
    shape, food = part("geometry/disc", radius=radius), {"name": "f", "positions": [[14.5, 5]]}
    series, _ = played(world(shape, objects=[food], at=[(0.5, 5, 0)]), [0, 0, 0], 1)
    assert series["contacts"] == contacts


def test_dynamics_differential_drive_closes_a_circle():
    series, _ = played(world(WHEELS, ROLLING), [0, math.tau / 20], 20)
    assert [series["x"][-1, 0], series["y"][-1, 0]] == approx([5, 5])
    assert series["distance"].sum() == approx(math.pi)


def test_actuator_differential_drive_spins_on_the_spot_in_reverse():
    wheels = part("actuator/differential_drive", max_speed=0.5, allow_reverse=True)
    series, _ = played(world(wheels, ROLLING), [0, 1], 7)
    assert not series["distance"].any()
    assert series["heading"][:, 0] == approx(np.arange(1, 8) % math.tau)


def test_encoder_identity_is_what_a_body_without_encoders_has():
    named = part("encoder/identity", ports=["r", "a", "l"])
    objects = [lamp(5, 2, 1), lamp(9, 5, 2)]
    assert sensed(camera(), named, objects=objects) == approx(sensed(camera(), objects=objects))
    assert materialize_embodiment(EmbodimentConfig(**completed(camera(), named))).receptors == (
        "encoder__r",
        "encoder__a",
        "encoder__l",
    )


def trial(*parts):
    keys = {"body_options": completed(*parts), "interaction_cycle": {"neural_frames": 4}}
    return simulate(CompositionSpec("c", "null_rate", "object_world", 9, **keys), horizon=50)


def test_readout_mean_is_what_a_body_without_a_readout_has():
    assert trial(part("readout/mean")).metrics == trial().metrics
    assert trial(part("readout/instant")).metrics != trial().metrics


def test_physiology_none_is_what_a_body_without_physiology_has():
    assert trial(part("physiology/none")).metrics == trial().metrics
    assert trial().metrics["survival_ticks"] == 50
