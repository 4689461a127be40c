"""Each kind of component, against a case worked from its equation.

`scripts/survey_components.py` finds a kind's tests by their names.
"""

import math

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from support.bodies import KEY, body, completed, part, played, sensed, world
from trialflow import CompositionSpec, simulate
from trialflow.bodies import actuators, component_state, physiology
from trialflow.bodies.space import Arena
from trialflow.specs.bodies.physiology import Regulated

approx = pytest.approx
pytestmark = pytest.mark.usefixtures("float64", "unoptimised")

OPEN = Arena(100, is_torus=True)
SLOPE = [{"name": "odour", "direction": [0, 3], "origin": [0, 5], "scale": 4}]


def thing(x, y, rgb=(1, 0, 0), name="thing", **keys):
    return {"name": name, "positions": [[x, y]], "appearance": {"rgb": rgb}} | keys


def camera(**keys):
    usual = {"range": 8, "rays": 3, "field_of_view_deg": 180, "channels": ["red"]}
    return part("sensor/spectral_camera", **usual | keys)


def probe(id="sensor", mount=(0, 0), **keys):
    return part("sensor/field_probe", id, channel="odour", mount=mount, **keys)


def moved(*parts, effectors, steps=1, arena=OPEN, **pose):
    own = body(*parts, **pose)
    for _ in range(steps):
        own = own.moved(jnp.array(effectors, float), arena)
    return [*own.motion.position, own.motion.heading, *own.motion.velocity]


def command(actuator, *effectors):
    [own] = body(actuator, *DYNAMICS.get(actuator["kind"], ())).design.all("actuator")
    return getattr(actuators, own.info.kind)(own.parameters, jnp.array(effectors)).tolist()


DYNAMICS = {
    "differential_drive": [part("dynamics/differential_drive", wheel_base=0.5)],
    "planar_force_yaw": [part("dynamics/planar_rigid_body")],
}


def test_geometry_disc_stops_at_its_radius_from_a_wall_and_slides_along_it():
    disc, box = part("geometry/disc", radius=0.3), Arena(10, is_torus=False)
    found = moved(disc, effectors=[0, 0, 1], arena=box, position=(9.5, 5), heading=math.pi / 6)
    assert found == approx([9.7, 5.5, math.pi / 6, 0, 0.5])


def test_sensor_spectral_camera_reads_the_integral_of_light_and_sensitivity():
    """Two Gaussians give s1 s2 sqrt(2π / v) exp(−d² / 2v), with v = s1² + s2²."""
    expected = [45 * math.sqrt(math.pi) * math.exp(-(d**2) / 8_100) for d in (0, 70, 150)]
    assert expected == approx([79.76, 43.56, 4.96], abs=0.005)
    found = sensed(camera(channels=["red", "green", "blue"]), objects=[thing(9, 5)])
    assert found.reshape(3, 3) == approx(np.outer(expected, [0, 1, 0]), rel=1e-4)


def test_sensor_spectral_camera_takes_written_spectra_an_exposure_and_a_saturation():
    eye = {"wavelengths_nm": [400, 500, 700], "channels": ["a", "b"], "rays": 1, "exposure": 0.01}
    eye |= {"sensitivity": [[1, 1, 0], [0, 1, 1]], "saturation": 1.2}
    seen = thing(9, 5) | {"appearance": {"reflectance": [1, 0.5, 0.25]}}
    # The light is 1, 1, 0.5: trapezoids of 100 + 100, and of 50 + 150.
    assert sensed(camera(**eye), objects=[seen], illuminant=[1, 2, 2]) == approx([1.2, 1.2])
    assert sensed(camera(**eye), objects=[seen]) == approx([1.2, 1.0])


def test_sensor_sector_vision_gives_each_sector_its_nearest_target():
    eye = part("sensor/sector_vision", source="food", range=4, channels=3, gain=2)
    eye["parameters"] |= {"field_of_view_deg": 270, "distance_exponent": 2}
    places = [[8, 5], [7, 5], [5, 9], [3, 5], [5, 14.9]]  # ahead twice, left, behind, too far
    food = [{"name": "seed", "bank": "food", "positions": places}]
    assert sensed(eye, objects=food) == approx([0, 2 * 0.75**2, 2 * 0.25**2])
    eye["parameters"]["mode"] = "blind"
    assert not sensed(eye, objects=food).any()


def test_sensor_sector_vision_as_a_sham_moves_a_target_to_every_other_sector():
    eye = part("sensor/sector_vision", source="thing", range=4, channels=5, mode="bearing_sham")
    seen = played(world(eye, objects=[thing(7, 5)]), [0, 0, 0], 400)[0]["receptors"]
    assert seen.sum(axis=1) == approx(0.75)
    assert np.bincount(seen.argmax(axis=1)) / 400 == approx([0.25, 0.25, 0, 0.25, 0.25], abs=0.08)


def test_sensor_field_probe_closes_the_gap_to_the_field_at_its_mount():
    own = probe(mount=(1, 0.4), response_tau=2, dt=0.5, initial=0.25, maximum=0.6)
    seen = played(world(own, fields=SLOPE, at=[(5, 5, math.pi / 2)]), [0, 0, 0], 6)[0]["receptors"]
    expected = 0.75 - 0.5 * np.exp(-np.arange(2, 8) / 4)
    assert seen[:, 0] == approx(np.minimum(expected, 0.6))


def test_sensor_field_probe_shares_one_noise_and_keeps_both_out_of_its_state():
    noises = {"shared_sigma": 0.04, "independent_sigma": 0.03, "response_tau": 3, "initial": 0.5}
    probes = probe("a", **noises), probe("b", **noises), probe("c", **noises, shared_seed=2**40)
    group = world(*probes, fields=[{"name": "odour", "value": 0.5}], at=[(1, 1, 0), (9, 9, 0)])
    series, state = played(group, [0, 0, 0], 4_000)
    expected = np.kron(np.eye(2), [[25, 16, 0], [16, 25, 0], [0, 0, 25]])
    assert 1e4 * np.cov(series["receptors"].T) == approx(expected, abs=2.3)  # 4 standard errors
    assert state.bodies.sensor_states["a"]["value"].tolist() == [0.5, 0.5]


def test_encoder_identity_passes_its_sources_through_in_its_own_order():
    swap = part("encoder/identity", ports=["x", "y"], sources=["b", "a"])
    probes = probe("a", (0, 1)), probe("b", (0, -1))
    assert sensed(*probes, swap, fields=SLOPE) == approx([0.25, 0.75])


@pytest.mark.parametrize(("fields", "expected"), [(SLOPE, 0.5 - 0.25 / 1.25), (None, 0.5)])
def test_encoder_bilateral_contrast_is_the_normalised_difference(fields, expected):
    contrast = part("encoder/bilateral_contrast", left="a", right="b", epsilon=0.25)
    probes, nothing = (probe("a", (0, 1)), probe("b", (0, -1))), [{"name": "odour", "value": 0}]
    assert sensed(*probes, contrast, fields=fields or nothing) == approx([expected])


def speeds(readout):
    """Of a null that draws each effector uniformly, in each of three frames."""
    options = completed(part(f"readout/{readout}"))
    keys = {"body_options": options, "interaction_cycle": {"neural_frames": 3}}
    null = CompositionSpec("c", "null_rate", "object_world", 3, {"target_rate": 0.5}, **keys)
    channels = ["velocity_x", "velocity_y", "spikes"]
    seen = simulate(null, horizon=200, record=channels, dtype="float64").recording
    return np.hypot(seen["velocity_x"], seen["velocity_y"])[:, 0], seen["spikes"]


def test_readout_mean_is_the_share_of_frames_in_which_a_node_fired():
    speed, activity = speeds("mean")
    assert speed == approx(activity[:, 2])
    assert {*np.round(3 * speed)} == {0, 1, 2, 3}


def test_readout_instant_is_one_frames_spike():
    speed, activity = speeds("instant")
    assert {*speed.round(9)} == {0, 1}
    assert (abs(speed - activity[:, 2]) < 0.7).all()


def test_readout_voting_needs_a_majority_since_ties_go_to_the_lowest():
    speed, activity = speeds("voting")
    # The last effector wins a frame only if it alone fires, and the tick with two such frames.
    assert {*speed.round(9)} == {0, 1}
    assert (activity[speed > 0.5, 2] > 0.6).all()
    assert (activity[speed > 0.5, :2] < 0.4).all()


@pytest.mark.parametrize(("reverse", "speed"), [(False, 0.5), (True, -1)])
def test_actuator_forward_turn_centres_the_turn(reverse, speed):
    own = part("actuator/forward_turn", max_forward=2, max_turn=3, allow_reverse=reverse)
    assert command(own, 0.25, 0.75) == [speed, 1.5]


def test_actuator_antagonistic_turn_takes_left_less_right():
    own = part("actuator/antagonistic_turn", max_forward=2, max_turn=3)
    assert command(own, 0.25, 0.75, 0.5) == [1, -1.5]


@pytest.mark.parametrize(("reverse", "wheels"), [(False, [0.5, 2]), (True, [-1, 2])])
def test_actuator_differential_drive_scales_each_wheel(reverse, wheels):
    own = part("actuator/differential_drive", max_speed=2, allow_reverse=reverse)
    assert command(own, 0.25, 1.0) == wheels


def test_actuator_planar_force_yaw_centres_all_three():
    own = part("actuator/planar_force_yaw", max_force=2, max_yaw=4)
    assert command(own, 0.0, 0.75, 0.25) == [-2, 1, -2]


def test_dynamics_unicycle_lags_then_turns_then_moves():
    halving = 0.5 / math.log(2)
    own = part("dynamics/unicycle", dt=0.5, linear_tau=halving, angular_tau=halving / 2)
    # Speeds are 1/2 and 3/4, and rates of turn −3/4 and −15/16.
    first, second = np.exp(-3j / 8) / 2, np.exp(-27j / 32) * 3 / 4
    end = 5 + 5j + (first + second) / 2
    expected = [end.real, end.imag, math.tau - 27 / 32, second.real, second.imag]
    assert moved(own, effectors=[0, 1, 1], steps=2) == approx(expected)


def test_dynamics_differential_drive_turns_by_the_difference_over_the_base():
    wheels = part("actuator/differential_drive", max_speed=1)
    own = part("dynamics/differential_drive", wheel_base=2 / math.pi, dt=2)
    assert moved(wheels, own, effectors=[0.5, 7]) == approx([5, 6.5, math.pi / 2, 0, 0.75])


def test_dynamics_planar_rigid_body_has_inertia_drag_and_limits():
    fans = part("actuator/planar_force_yaw", max_force=8, max_yaw=3)
    keys = {"mass": 2, "moment_of_inertia": 3, "linear_drag": 0.5, "angular_drag": 1, "dt": 0.5}
    own = part("dynamics/planar_rigid_body", **keys)
    # Facing up and pushed forward: speeds 2 and 3.5. Spun: rates 0.5 and 0.75.
    pushed = moved(fans, own, effectors=[1, 0.5, 0.5], steps=2, heading=math.pi / 2)
    assert pushed == approx([5, 7.75, math.pi / 2, 0, 3.5])
    assert moved(fans, own, effectors=[0.5, 0.5, 1], steps=2) == approx([5, 5, 0.625, 0, 0])
    own["parameters"] |= {"max_linear_speed": 1, "max_angular_speed": 0.2}
    side = math.sqrt(0.5)
    expected = [5 + side / 2, 5 + side / 2, 0.1, side, side]
    assert moved(fans, own, effectors=[1, 1, 1]) == approx(expected)


def test_physiology_none_has_no_receptor_and_survives_what_it_ignores():
    poison = thing(5, 5, effects={"health": -1})
    own = world(part("physiology/none", unknown_effects="ignore"), objects=[poison])
    series, _ = played(own, [0, 0, 0], 3)
    assert series["receptors"].shape == (3, 4)
    assert series["contacts"].tolist() == series["survival_ticks"].tolist() == [1, 1, 1]


def logistic(deficit):
    return 1 / (1 + math.exp(-4 * (deficit - 0.2)))


@pytest.mark.parametrize(
    ("keys", "urgency"),
    [
        ({"initial": 3}, 0.75),
        ({"initial": 8}, 0),
        ({"initial": 8, "deficit": "above"}, 0.5),
        ({"initial": 3, "deficit": "above"}, 0),
        ({"initial": 7, "deficit": "distance"}, 0.25),
        ({"initial": 3, "deficit": "distance"}, 0.75),
        ({"initial": 2, "setpoint": 2, "deficit": "distance"}, 0),
        ({"initial": 3, "curve": "constant", "curve_value": 0.1}, 0.1),
        ({"initial": 3, "curve": "power", "curve_exponent": 2}, 0.5625),
        ({"initial": 4, "curve": "threshold"}, 1),
        ({"initial": 4.1, "curve": "threshold"}, 0),
        (
            {"initial": 4, "curve": "logistic", "curve_slope": 4, "curve_midpoint": 0.2},
            (logistic(0.5) - logistic(0)) / (logistic(1) - logistic(0)),
        ),
        ({"initial": 3, "feedback_mode": "off"}, 0),
    ],
)
def test_physiology_regulated_feels_the_urgency_of_its_deficit(keys, urgency):
    usual = {"name": "v", "minimum": 2, "maximum": 10, "setpoint": 6, "feedback_mode": "tonic"}
    own = Regulated([usual | {"gain": 2} | keys])
    assert physiology.regulated(own, physiology.born(own), KEY) == approx(2 * urgency)


def test_physiology_regulated_emits_at_random_or_replays():
    variables = [
        {"name": "a", "initial": 0.5, "feedback_mode": "bernoulli", "emission_p": 0.6, "gain": 2},
        {"name": "b", "feedback_mode": "replay", "feedback_values": [3, 4]},
        {
            "name": "c",
            "feedback_mode": "replay",
            "feedback_values": [3, 4],
            "feedback_cycle": False,
        },
    ]
    own = part("physiology/regulated", variables=variables)
    felt = played(world(own), [0, 0, 0], 2_000)[0]["receptors"][:, -3:]
    assert {*felt[:, 0]} == {0, 2}
    assert felt[:, 0].mean() / 2 == approx(0.3, abs=0.04)
    assert felt[:3, 1:].tolist() == [[4, 4], [3, 0], [4, 0]]


def test_physiology_regulated_clips_once_and_dies_for_good():
    variables = [
        {"name": "food", "drift": -0.25, "failure": "below"},
        {"name": "heat", "initial": 0, "failure": "above", "failure_threshold": 0.5},
    ]
    own, states = body(part("physiology/regulated", variables=variables)), []
    for amounts in ([0.375, 0.25], [0, 0], [0, 0.25], [1, -1]):
        own = jax.jit(type(own).exposed)(own, jnp.array(amounts, float))
        states.append(component_state(own)["physiology"])
    assert [state["variables"]["food"] for state in states] == [1, 0.75, 0.5, 0.5]
    assert [state["death_tick"] for state in states] == [None, None, 3, 3]
    assert (states[-1]["alive"], states[-1]["death_variable"]) == (False, "heat")
