import jax
import jax.numpy as jnp
import numpy as np
import pytest

from support.reservoirs import dense, reservoir
from trialflow.nodes.falandays import Falandays
from trialflow.specs.catalogue.nodes import FalandaysParameters

pytestmark = pytest.mark.usefixtures("unoptimised")

KEY = jax.random.key(0)


def node(n_nodes, n_inputs=1, **parameters):
    return Falandays(FalandaysParameters(**parameters), n_nodes, n_inputs, 2)


def chain(weight):
    """A receptor drives node 0, which projects to node 1."""
    link = np.array([[0, 1], [0, 0]])
    return reservoir(link, weight * link, [[2.5, 0]], [[1, 0], [1, 0]])


@pytest.mark.usefixtures("float64")
def test_two_frames_worked_by_hand():
    model = node(2, lrate_wmat=0.5, lrate_targ=0.1)
    state, spikes = model.step(chain(1.5), jnp.ones(1), KEY)
    assert (spikes.tolist(), state.acts.tolist()) == ([1, 0], [0.5, 0])
    assert model.effectors(state, spikes).tolist() == [0.5, 0]
    # The spike arrives a frame later. Node 1 ends 0.5 above its target, and node 0 below the least.
    state, spikes = model.step(state, jnp.zeros(1), KEY)
    assert (spikes.tolist(), state.acts.tolist()) == ([0, 0], [0.375, 1.5])
    assert state.targets.tolist() == [1, 1.05]
    assert dense(state.sources, state.weights).tolist() == [[0, 1.25], [0, 0]]


@pytest.mark.parametrize(
    ("parameters", "weight", "act", "learnt"),
    [
        ({}, -1, 0, -0.9),
        ({"rectify": False}, -1, -1, -0.8),
        ({"learn_on": False}, 0.5, 0.5, 0.5),
        ({}, 0, 0, 0.1),  # a synapse of weight 0 still exists
    ],
)
def test_switches(parameters, weight, act, learnt):
    model, state = node(2, **parameters), chain(weight)
    for drive in (1, 0):
        state, _ = model.step(state, jnp.full(1, drive), KEY)
    assert state.acts[1] == act
    assert dense(state.sources, state.weights)[0, 1] == pytest.approx(learnt)


@pytest.mark.parametrize(
    ("mode", "mean", "sd"),
    [("legacy_normal", 0, 2), ("excitatory", 1.875, 0.1), ("pong_mixed", -0.25, 0.22**0.5)],
)
def test_initial_weights(mode, mean, sd):
    state = jax.jit(node(400, weight_init_mode=mode, weight_init_std=2).init)(KEY)
    weights = np.asarray(state.weights)[state.sources < 400]
    assert weights.mean() == pytest.approx(mean, abs=4 * sd / weights.size**0.5)
    assert weights.std() == pytest.approx(sd, rel=0.03)
    assert not np.asarray(state.weights)[state.sources == 400].any()


@pytest.mark.parametrize("repair", [True, False])
def test_repair_gives_each_isolated_node_and_effector_one_link(repair):
    state = jax.jit(node(9, 3, link_p=0, repair_masks=repair).init)(KEY)
    assert np.count_nonzero(state.input_weights, axis=0).tolist() == [repair] * 9
    assert state.outputs.sum(axis=1).tolist() == [repair] * 2


def test_a_seed_gives_one_network_in_either_precision():
    single = jax.jit(node(40).init)(KEY)
    with jax.enable_x64():
        double = jax.tree.map(np.asarray, jax.jit(node(40).init)(KEY))
    assert double.weights.dtype == np.float64
    jax.tree.map(np.testing.assert_array_equal, single, double)
