"""The wiring of each network, as its snapshot shows it, and the controllers' scores."""

import numpy as np
import pytest
from scipy import stats

from support.targets import resolved, target
from trialflow import CompositionSpec, evaluate, network_snapshot, simulate
from trialflow.engine.program import separate
from trialflow.specs.numerics import Numerics

pytestmark = pytest.mark.usefixtures("unoptimised")


def snapshot(node, n_nodes, task="wall", seed=0, **parameters):
    return network_snapshot(CompositionSpec("c", node, task, n_nodes, parameters), seed=seed)


@pytest.mark.parametrize(("n_nodes", "recurrent", "sensory"), [(60, 6, 1), (200, 20, 4), (1, 0, 1)])
def test_dendrites_listen_to_distinct_others(n_nodes, recurrent, sensory):
    network = snapshot("compartmental_structured", n_nodes, "cartpole")
    links = network["recurrent"].toarray()
    assert (links.sum(axis=0) == recurrent).all()
    assert (network["inputs"].sum(axis=0) == sensory).all()
    assert max(links.max(), network["inputs"].max()) == 1
    assert not links.diagonal().any()
    assert network["outputs"].any(axis=0).all()
    assert n_nodes == 1 or stats.chisquare(links.sum(axis=1)).pvalue > 1e-3


def test_sorn_keeps_its_sums_and_its_rate():
    sim = simulate("wall", "sorn", n_nodes=60, parameters={"ee_row_sum": 0.7}, horizon=6_000)
    start, end = network_snapshot(sim.target.composition), network_snapshot(sim)
    for network in (start, end):
        assert network["recurrent"].sum(axis=0) == pytest.approx(0.7, abs=1e-5)
        for name in ("inputs", "to_inhibitory", "from_inhibitory"):
            assert network[name].sum(axis=0) == pytest.approx(1, abs=1e-5)
    assert np.array_equal(start["recurrent"].coords, end["recurrent"].coords)
    assert not np.allclose(start["recurrent"].data, end["recurrent"].data)
    # Each threshold has moved by 0.001 × (spikes − 0.1 a tick), exactly.
    moved = (end["thresholds"] - start["thresholds"]).mean()
    assert sim.metrics["rate_mean"] == pytest.approx(0.1 + moved / 6, abs=1e-4)


def test_dales_law_holds_after_learning():
    network = network_snapshot(simulate("tracking", "falandays_extended", horizon=200))
    weights, signs = network["recurrent"], network["signs"]
    assert (weights.data * signs[weights.row] >= 0).all()
    assert weights.data.min() < 0 < weights.data.max()
    assert stats.binomtest(int((signs < 0).sum()), 200, 0.25).pvalue > 1e-3
    assert {*np.bincount(weights.row)} == {20}
    with pytest.raises(ValueError, match="read-only"):
        weights.data[0] = 0


def test_the_noises_have_their_sizes():
    """With no links, leak or firing, a node's activation is just that frame's noise."""
    bare = {"leak": 1, "recurrent": False, "learn_on": False, "rectify": False}
    bare |= {"threshold_mult": 50, "link_p": 1, "input_weight": 1}

    def acts(**noise):
        task = CompositionSpec("c", "falandays", "delayed_cue", 50, bare | noise, {"delays": 400})
        return simulate(task, record="acts").recording["acts"][8:408].astype(float)

    assert acts(membrane_noise=0.5, noise_gain=0.01).std() == pytest.approx(1, rel=0.02)
    # Each of three silent receptors gives max(0, U(−0.1, 0.1)).
    assert acts(input_noise=0.1).mean() == pytest.approx(3 * 0.025, abs=0.01)


def test_a_node_with_no_network_has_no_snapshot():
    assert snapshot("null_rate", 10) is None


def test_numbers_that_set_no_shape_share_a_compilation():
    def structure(node, task, parameters=(), options=()):
        condition = resolved(node, task, parameters=parameters, options=options, horizon=None)
        return separate(condition, Numerics())[0]

    same = [
        ("falandays_oosawa", "delayed_cue", {"noise_gain": 0.1}, {"delays": [3], "cue_ticks": 2}),
        ("falandays_oosawa", "delayed_cue", {"leak": 0.5}, {"delays": [300]}),
    ]
    assert structure(*same[0]) == structure(*same[1]) != structure("falandays", "delayed_cue")
    genomes = ({"genome": [value] * 220} for value in (0, 1.5))
    assert len({structure("compartmental_structured", "wall", each) for each in genomes}) == 1


@pytest.mark.parametrize(
    ("node", "task", "low", "high"),
    [
        ("reference", "tracking", 0.996, 1),
        ("reference", "pong", 1, 1),
        ("reference", "cartpole", 1, 1),
        ("reference", "cartpole_plank_easy", 15_000, 15_000),
        ("reference_sensory", "tracking", 0.9, 1),
        ("reference_sensory", "pong", 0.9, 1),
        ("reference_null", "tracking", -0.1, 0.1),
        ("reference_null", "cartpole_plank_easy", 10, 30),
    ],
)
def test_reference_controllers(node, task, low, high):
    assert low <= evaluate(target(node, task, horizon=None, blocks=20))["raw_score"].mean() <= high
