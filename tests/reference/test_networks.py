"""Replay BrainlessLab's recorded compartmental and self-organising networks, in float64."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from support.reference import assert_close, trajectory
from support.reservoirs import dense, reservoir
from trialflow import DEFAULT_REGISTRY
from trialflow.nodes import compartmental, sorn
from trialflow.specs.catalogue.networks import SornParameters

pytestmark = pytest.mark.usefixtures("float64")


def replay(node, state, data):
    def frame(state, receptors):
        state, activity = node.step(state, receptors, None)
        return state, (state, activity, node.effectors(state, activity))

    return jax.lax.scan(frame, state, jnp.asarray(data["inputs"], float))


def cells(kind, data, start, **parameters):
    entry = DEFAULT_REGISTRY.node_spec(f"compartmental_{kind}")
    node = entry.load()(entry.options(**parameters), len(data["M_ne"]), 8, 2)
    units = (jnp.asarray(data[key].T, jnp.int32) for key in ("fwd_unit", "back_src"))
    tissue = compartmental.Tissue(
        node.express(jnp.asarray(data["raw"])),
        jnp.asarray(data["dend_source"].T, jnp.int32),
        compartmental.routes(*units) if kind == "structured" else None,
        jnp.asarray(data["M_ne"].T, float),
        compartmental.Activity.of(*(jnp.asarray(each.T, float) for each in start)),
    )
    return replay(node, tissue, data)


@pytest.mark.parametrize(
    ("kind", "ablation"),
    [("structured", None), ("dense", None)]
    + [("structured", key) for key in ("no_soma_back", "no_hillock_back", "reset_dendrites")],
)
def test_cells_in_single_steps(kind, ablation):
    data = trajectory(f"ablation_{kind}_{ablation}" if ablation else f"compartmental_{kind}")
    n, k = data["dend_source"].shape
    effect = DEFAULT_REGISTRY.node_spec(f"compartmental_{kind}").ablations.get(ablation, {})
    start = map(np.zeros, [(n, k, 6), (n, 12), n, n])
    _, (states, spikes, _) = cells(kind, data, start, substeps=1, **effect)
    assert_close(states.activity.y.transpose(0, 3, 2, 1).reshape(40, -1), data["dend_y_T"])
    assert_close(states.activity.v.transpose(0, 2, 1).reshape(40, -1), data["soma_y_T"])
    assert_close(states.activity.potentials, data["V_T"])
    assert_close(spikes, data["spikes_T"])


@pytest.mark.parametrize("written_out", [32, 0])
@pytest.mark.parametrize("kind", ["structured", "dense"])
def test_cells_in_five_substeps(kind, written_out, monkeypatch):
    monkeypatch.setattr(compartmental, "WRITTEN_OUT_DENDRITES", written_out)
    data = trajectory(f"compartmental_{kind}_substeps5")
    start = (data[key] for key in ("dend_y0", "soma_y0", "V0", "spikes0"))
    last, (_, activity, effectors) = cells(kind, data, start)
    assert_close(activity, data["output_T"])
    assert_close(effectors, data["effectors_T"])
    for ours, key in zip(last.activity, ("dend_y_final", "soma_y_final", "V_final"), strict=False):
        assert_close(ours.T, data[key])


def test_sorn():
    data = trajectory("sorn")
    table = reservoir(data["EE_mask"].T, data["W_EE0"].T, data["W_EU"].T, data["output_mask"])
    start = sorn.Network(
        *(table.sources, table.weights, jnp.ones(40)),
        *(jnp.asarray(data[key].T) for key in ("W_EI", "W_IE", "W_EU")),
        *(table.outputs, jnp.asarray(data["T_E0"]), jnp.asarray(data["T_I"])),
        *map(jnp.zeros, (40, 8, (40, 40))),
    )
    node = sorn.Sorn(SornParameters(), 40, 8, 2)
    last, (states, x, effectors) = replay(node, start, data)
    assert_close(x, data["x_T"])
    assert_close(states.y, data["y_T"])
    assert_close(effectors, data["effectors_T"])
    assert_close(dense(*node.synapses(last)).T, data["W_EE_final"])
    assert_close(last.thresholds, data["T_E_final"])
