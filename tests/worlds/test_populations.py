import math

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy.spatial import KDTree
from scipy.stats import kstest

from support.bodies import KEY, played
from support.targets import resolved, target
from trialflow import derive_seed, evaluate, network_snapshot, simulate
from trialflow.bodies.space import Arena, Motion, at_rest
from trialflow.engine.trials import run_trials
from trialflow.specs.catalogue.populations import RAYS_DEG, ForageOptions, TorusOptions
from trialflow.specs.numerics import Numerics
from trialflow.worlds.agents import measures
from trialflow.worlds.agents.crowding import collided
from trialflow.worlds.agents.forage import Forage
from trialflow.worlds.agents.torus import Torus

approx = pytest.approx
ARENA = Arena(15, is_torus=True)
RAW = {"sensory_noise": 0, "norm_mode": "raw"}


def posed(*poses):
    poses = jnp.array(poses, float)
    return at_rest(poses[:, :2], poses[:, 2])


def seen(*poses, calls=None, **options):
    keys = {"n_agents": len(poses)} | RAW | options
    forages = "source_position" in options
    world = Forage(ForageOptions(**keys)) if forages else Torus(TorusOptions(**keys))
    calls = jnp.array(calls or [0.0] * len(poses))
    return np.asarray(world.perceive(posed(*poses), world.source(KEY), calls, KEY))


def test_rays_cover_a_disc_as_its_angles_say(float64):
    poses = np.random.default_rng(0).uniform(0, [15, 15, math.tau], (30, 3))
    offsets = (poses[None, :, :2] - poses[:, None, :2] + 7.5) % 15 - 7.5
    distance = np.hypot(*offsets.T).T[..., None]
    bearing = np.arctan2(offsets[..., 1], offsets[..., 0]) - poses[:, 2:]
    apart = abs(np.angle(np.exp(1j * (np.radians(RAYS_DEG) - bearing[..., None]))))
    covers = ((apart <= np.arctan2(0.5, distance)) | (distance <= 0.5)) & (distance > 0)
    assert (seen(*poses)[:, 2:] == covers.any(axis=1)).all()
    nearest = (covers * (distance <= 5) * (1 - distance * math.sqrt(2) / 15)).max(axis=1)
    assert seen(*poses, sens_agent_dist=1, vision_range=5)[:, 2:] == approx(nearest)


@pytest.mark.parametrize(
    ("options", "total"),
    [
        ({}, 14),  # 14° to either side of the bearing, 2°: seven rays of each eye
        ({"norm_mode": "hard", "conspecific_gain": 3}, 3),
        ({"norm_mode": "divisive", "norm_sigma": 2}, 14 / 16),
        ({"norm_mode": "hard", "sensory_scaling": False}, 14),
        ({"conspecific_vision": False, "sensory_noise": 0.1}, 0),
        ({"visual_coupling": False, "sensory_noise": 0.1}, 0),
        ({"vision_range": 1, "norm_mode": "hard"}, 0),
        ({"vision_range": 1, "norm_mode": "hard", "sensory_noise": 0.1}, 1),
    ],
)
def test_the_bank_is_normalised(options, total):
    receptors = seen((5, 5, math.radians(-2)), (7, 5, 0), **options)[0]
    assert (len(receptors), *receptors[:2]) == (64, 0, 0)
    assert receptors.sum() == approx(total, rel=1e-5)


def test_noise_is_uniform_and_independent_for_each_ray():
    noisy = np.asarray(Torus(TorusOptions()).noisy(jnp.ones((2_000, 62)), KEY))
    assert kstest(noisy.ravel(), "uniform", (0.9, 0.2)).pvalue > 0.001
    assert abs(np.corrcoef(noisy.T) - np.eye(62)).max() < 0.1


def test_each_colour_has_a_bank():
    options = {"n_colours": 3, "colours": [1, 3], "colour_sensing": True, "norm_mode": "hard"}
    banks = seen((5, 5, 0), (7, 5, math.pi), **options)[:, 2:].reshape(2, 3, 62)
    assert banks.sum(axis=2) == approx(np.array([[0, 0, 1], [1, 0, 0]]))


def test_only_lookouts_see_the_source_and_all_hear_the_others():
    options = {"source_position": [5, 5], "n_lookouts": 2, "source_gain": 2, "signalling": True}
    poses = (5, 5.5, 0), (5, 8.5, math.pi / 2), (5, 5.5, 0)
    bank = seen(*poses, calls=[0.5, 1, 0.9], signal_gain=3, **options)[:, 64:]
    assert bank[:, 2:].sum(axis=1).tolist() == [124, 0, 0]
    assert bank[:, 0] == approx([3, 3 * 1.4 / math.e, 3 * (0.5 + 1 / math.e)], rel=1e-5)


def test_speed_and_turning_close_a_fifth_of_their_gaps(float64):
    series, _ = played(Torus(TorusOptions(n_agents=1)), [0.25, 0.75, 0.5], 9)
    closed = 1 - 0.8 ** np.arange(1, 10)
    assert np.hypot(series["velocity_x"], series["velocity_y"])[:, 0] == approx(0.1 * closed)
    assert np.diff(series["heading"][:, 0]) % math.tau == approx(math.pi / 16 * closed[1:])
    assert series["polarization"] == approx(1)
    assert not series["milling"].any() | series["mean_nearest_neighbor_distance"].any()


def test_a_crowd_starts_apart(float64):
    start = jax.jit(Torus(TorusOptions(n_agents=69)).reset)(KEY).motion
    assert KDTree(start.position, boxsize=15).query(start.position, 2)[0][:, 1].min() >= 1.2


def test_pairs_collide_in_order_and_swap_what_lies_along_their_line(float64):
    position = jnp.array([[14.8, 5], [0.6, 5], [1.6, 5]])
    velocity = jnp.array([[0.2, 0.1], [0, 0.1], [-0.1, 0]])
    after = collided(Motion(position, jnp.zeros(3), velocity, jnp.zeros(3)), ARENA, 0.5)
    # The first pair parts by 0.1 each, which pushes the second agent into the third.
    assert after.position[:, 0].tolist() == approx([14.7, 0.65, 1.65])
    assert np.asarray(after.velocity) == approx(np.array([[0, 0.1], [-0.1, 0.1], [0.2, 0]]))
    assert after.heading.tolist() == approx([math.pi / 2, 3 * math.pi / 4, 0])


def test_the_measures_of_a_mill_across_the_corner(float64):
    ring = posed((2, 0, math.pi / 2), (0, 2, math.pi), (13, 0, -math.pi / 2), (0, 13, 0))
    assert measures.order(ring, ARENA) == approx({"polarization": 0, "milling": 1})
    distances = jnp.linalg.norm(measures.offsets_between(ring.position, ARENA), axis=2)
    side = math.sqrt(8)
    assert [*measures.spacing(distances).values()] == approx([side, (2 * side + 4) / 3])
    assert measures.assortativity(distances, np.array([1, 2, 1, 2])) == approx(
        (side - 4) / (side + 4)
    )
    inputs = jnp.array([[3.0, 4], [0, 0]]), jnp.array([[4.0, 3], [1, 0]])
    assert measures.stability(*inputs) == approx({"cosines": 0.96, "n_cosines": 1})


@pytest.mark.parametrize(("radius", "warmup"), [(1, 0), (1, 150), (1e-4, 0)])
def test_foraging_metrics_are_those_of_the_recorded_paths(radius, warmup):
    own = target("null_random", "forage", options={"capture_radius": radius}).composition
    sim = simulate(own, horizon=600, warmup=warmup, record=["x", "y", "source_x", "source_y"])
    gaps = (
        (sim.recording[a] - sim.recording[f"source_{a}"][:, None] + 7.5) % 15 - 7.5 for a in "xy"
    )
    distances = np.hypot(*gaps)
    arrivals = np.flatnonzero(distances.min(axis=1) <= radius)
    assert bool(len(arrivals)) == (radius == 1)
    expected = {
        "forage_score": 1 - distances.mean() * math.sqrt(2) / 15,
        "frac_within_capture": (distances <= radius).mean(),
        "time_to_first_arrival": arrivals[0] + 1 if len(arrivals) else math.nan,
    }
    assert {name: sim.metrics[name] for name in expected} == approx(expected, 1e-4, nan_ok=True)


def test_null_foragers_score_the_floor():
    rows = evaluate(target("null_random", "forage", blocks=2_000, horizon=40))
    assert resolved("null_random", "forage").task.floor == approx(0.4589, abs=5e-5)
    assert rows["raw_score"].mean() == approx(0.4589, abs=4 * rows["raw_score"].sem())
    assert rows["raw_score"].sem() < 0.002


def test_each_agent_has_its_own_wiring_and_noise_and_the_trial_has_one_row():
    own = target("falandays", "torus", options={"n_agents": 3}, blocks=2)
    wirings = [network_snapshot(own.composition, agent=n)["recurrent"].toarray() for n in (1, 2, 3)]
    assert len({wiring.tobytes() for wiring in wirings}) == 3
    alone = network_snapshot(target("falandays", "wall").composition)
    np.testing.assert_array_equal(wirings[0], alone["recurrent"].toarray())
    rows = evaluate(own)
    assert rows["seed_ledger_agents"].tolist() == [3, 3]
    assert rows["topology_seed"].isna().all()
    assert rows["world_seed"][1] == derive_seed(0, "world", 2, 1)
    null = simulate(target("null_rate", "torus").composition, horizon=5, record="spikes")
    assert len({agent.tobytes() for agent in np.split(null.recording["spikes"], 8, axis=1)}) == 8


def test_a_group_in_the_kernel_follows_the_one_in_jax_wherever_it_is_in_a_batch():
    def rates(engine, horizon, first=0):
        group = resolved("falandays_oosawa", "forage", blocks=5, horizon=horizon)
        keys = {"numerics": Numerics(engine=engine)}
        return [*run_trials(group, range(first, 5), lambda result: result.rate_mean, **keys)]

    assert rates("kernel", 8) == approx(rates("jax", 8))
    assert rates("kernel", 500)[3:] == rates("kernel", 500, first=3)
