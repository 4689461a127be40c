"""Replay BrainlessLab's recorded trajectories through our own loop, in float64."""

from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from support.reference import assert_close, trajectory
from support.reservoirs import dense, reservoir
from trialflow import DEFAULT_REGISTRY
from trialflow.engine.loop import Loop
from trialflow.nodes.falandays import Falandays
from trialflow.nodes.interface import Node
from trialflow.specs.catalogue.nodes import FalandaysParameters
from trialflow.specs.catalogue.tasks import PongOptions, TrackingOptions, WallOptions
from trialflow.worlds.cartpole.physics import Cart
from trialflow.worlds.pong import Ball, Court, Pong
from trialflow.worlds.tracking import Scene, Tracking
from trialflow.worlds.wall import Pose, Wall

pytestmark = pytest.mark.usefixtures("float64")


class RecordedPong(Pong):
    def serve(self, draws):
        x, vx = jnp.array([995.0, -5.0])
        return Ball(x, draws[0], vx, 5 * draws[1], jnp.bool_(True))


class RecordedWall(Wall):
    def rebound(self, draw):
        return draw * np.pi / 4


@dataclass
class Replay:
    """A world that starts as recorded, and gets the next recorded draw in place of its key."""

    world: object
    start: object
    columns: object
    draws: object = (0.0,)
    spends_a_draw: str = ""

    def reset(self, key):
        return self.start, jnp.int32(0)

    def sense(self, state, key):
        return self.world.sense(state[0], key)

    def step(self, state, effectors, key):
        inner, tallies = self.world.step(state[0], effectors, jnp.asarray(self.draws)[state[1]])
        return (inner, state[1] + tallies.get(self.spends_a_draw, 0)), tallies

    def __getattr__(self, name):
        return getattr(self.world, name)

    def done(self, state):
        return self.world.done(state[0])

    def observe(self, state):
        return {"state": jnp.hstack(self.columns(*state))}


def replay_of(name, data):
    start = jnp.asarray(data["state0"])
    if "tracking" in name:
        return Replay(Tracking(TrackingOptions()), Scene(*start, jnp.int32(0)), lambda s, _: s[:3])
    if "wall" in name:
        pose = Pose(start[:2], start[2])
        columns = lambda s, collisions: (*s, collisions)  # noqa: E731
        return Replay(RecordedWall(WallOptions()), pose, columns, data["draws"], "collisions")
    if "pong" in name:
        serves = data["draws"].reshape(-1, 2)[int(name == "world_pong") :]
        court = Court(Ball(*start[:4], jnp.bool_(True)), start[4])
        columns = lambda s, misses: (*s.ball[:4], s.paddle, misses)  # noqa: E731
        return Replay(RecordedPong(PongOptions()), court, columns, serves, "misses")
    entry = DEFAULT_REGISTRY.task_spec(name.partition("_")[2].replace("plank", "cartpole_plank"))
    return Replay(entry.load()(entry.options()), Cart(start, jnp.int32(0)), lambda s, _: s[:1])


@dataclass(frozen=True)
class Player(Node):
    """Plays recorded effectors, and shows its receptors as its activity."""

    def init(self, key):
        return jnp.int32(-1)

    def step(self, state, receptors, key):
        return state + 1, receptors

    def effectors(self, state, activity):
        return jnp.asarray(self.parameters)[state]


def recorded_reservoir(data):
    names = ("leak", "lrate_wmat", "lrate_targ", "threshold_mult", "targ_min")
    parameters = {name: float(data[name]) for name in names} | {"rectify": bool(data["rectify"])}
    wiring = (data[name] for name in ("recurrent_mask", "wmat0", "input_wmat", "output_mask"))
    state = reservoir(*wiring)
    parameters |= {key: float(data.get(key, 0)) for key in ("membrane_noise", "noise_gain")}
    if np.min(data.get("sign", 1)) < 0:
        parameters["dale"], state = True, state._replace(signs=jnp.asarray(data["sign"], float))

    class Recorded(Falandays):
        def init(self, key):
            return state

        def membrane_draws(self, draws):
            return draws

    sizes = *data["input_wmat"].shape[::-1], data["output_mask"].shape[1]
    return Recorded(FalandaysParameters(**parameters), *sizes)


def run_and_compare(name, data, node):
    """Check the states and metrics, and return the last trial state and each tick's activity."""
    world, steps = replay_of(name, data), len(data["state_T"])
    # The reference counts Pong's hits and misses over the whole run.
    scored = steps if "pong" in name else min(steps, int(data["window"]))
    frames, readout = (24, "voting") if "plank" in name else (1, "mean")
    loop = Loop(node, world, frames, readout, steps - scored)
    start = loop.start(*jax.random.split(jax.random.key(0), 3))
    trial, seen = loop.sample(start, steps, steps, 1)

    expected = np.delete(data["state_T"], 5, axis=1) if "pong" in name else data["state_T"]
    assert_close(seen["state"], expected)
    totals = dict(zip(loop.tally_names(), np.sum(trial.totals, axis=0), strict=True))
    ticks, totals = (
        int(trial.tick) - (steps - scored),
        {k: totals[k] for k in totals if k[0] != "_"},
    )
    metrics = world.world.metrics(totals, ticks, int(data["window"]))
    metrics.pop("viable", None)
    if name == "world_pong":
        del metrics["mean_align"]  # there, over the last 1,000 ticks only
    for key, value in metrics.items():
        assert_close(value, data[f"metric_{key}"])
    assert bool(world.done(trial.world)) == ("plank" in name or "cartpole" in name)
    return trial, seen["spikes"]


@pytest.mark.parametrize("variant", ["base", "oosawa", "dale"])
def test_reservoir_on_recorded_inputs(variant):
    data = trajectory(f"falandays_{variant}")
    node = recorded_reservoir(data)

    def frame(state, inputs):
        state, spikes = node.step(state, *inputs)
        return state, {"acts_T": state.acts, "targets_T": state.targets, "spikes_T": spikes}

    _, seen = jax.lax.scan(frame, node.init(None), (data["inputs"], data["noise_draws"]))
    for name, values in seen.items():
        assert_close(values, data[name])


@pytest.mark.parametrize(
    "name", ["tracking", "pong", "wall", "cartpole", "cartpole_hard", "cartpole_swingup"]
)
def test_world_on_recorded_effectors(name):
    name = f"world_{name}"
    data = trajectory(name)
    n_inputs = data["sensors_T"].shape[1]
    trial, sensed = run_and_compare(name, data, Player(data["effs"], n_inputs, n_inputs, 2))
    assert_close(sensed[: trial.tick], data["sensors_T"][: trial.tick])
    assert not data["sensors_T"][trial.tick :].any()  # where our episode is simply over


@pytest.mark.parametrize(
    "name",
    ["loop_tracking", "loop_pong", "loop_wall"]
    + [f"loop_plank_{level}" for level in ("easy", "medium", "hard", "hardest")],
)
def test_closed_loop(name):
    data = trajectory(name)
    trial, activity = run_and_compare(name, data, recorded_reservoir(data))
    assert_close(activity, data["output_T"])
    assert_close(dense(trial.node.sources, trial.node.weights), data["wmat_final"])
    assert_close(trial.node.acts, data["acts_final"])
    assert_close(trial.node.targets, data["targets_final"])
