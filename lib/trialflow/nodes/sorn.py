"""The self-organising recurrent network of Lazar, Pipa and Triesch (2009)."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from trialflow.arithmetic import uniform
from trialflow.nodes import wiring
from trialflow.nodes.interface import Node
from trialflow.specs.catalogue.networks import SornParameters


class Network(NamedTuple):
    """Every matrix is [source, receiver]."""

    sources: Array
    """[slots, n_nodes], as in `wiring`: the links between excitatory units."""
    weights: Array
    gains: Array
    """[n_nodes]: normalisation, which is left to the next frame's pass over the weights."""
    inhibition: Array
    excitation: Array
    """Of the inhibitory units."""
    input_weights: Array
    outputs: Array
    """[n_effectors, n_nodes]"""
    thresholds: Array
    inhibitory_thresholds: Array
    x: Array
    y: Array
    arrived: Array
    """`x` at each slot. Plasticity needs it a frame early, so it is looked up only once."""


def _gains(weights: Array, total: float) -> Array:
    sums = _column_sums(weights)
    return total / jnp.where(sums > 0, sums, 1)


def _projection(key: Array, shape: tuple[int, int], probability: float, total: float) -> Array:
    if 0 in shape:
        return jnp.zeros(shape)
    keys = jax.random.split(key, 3)
    mask = wiring.fill_empty_columns(keys[0], wiring.coin(keys[1], probability, shape))
    sizes = mask * (1 - uniform(keys[2], shape))
    return sizes * _gains(sizes, total)[None, :]


def _column_sums(values: Array) -> Array:
    """As a product, which is a little faster than a sum."""
    return jnp.ones(len(values)) @ values


class Sorn(Node[SornParameters, Network]):
    def init(self, key: Array) -> Network:
        p, n = self.parameters, self.n_nodes
        keys, inhibitory = jax.random.split(key, 10), round(p.inhibitory_fraction * n)
        sources = wiring.bernoulli_sources(keys[0], n, p.p_ee)
        if n > 1:
            other = (jnp.arange(n, dtype=jnp.int32) + 1 + wiring.choose(keys[1], n - 1, (n,))) % n
            sources = sources.at[0].set(jnp.where(sources[0] == n, other, sources[0]))
        sizes = (sources < n) * (1 - uniform(keys[2], sources.shape))
        outputs = wiring.coin(keys[3], p.p_output, (n, self.n_effectors))
        return Network(
            sources=sources,
            weights=sizes,
            gains=_gains(sizes, p.ee_row_sum),
            inhibition=_projection(keys[4], (inhibitory, n), p.p_ei, p.ei_row_sum),
            excitation=_projection(keys[5], (n, inhibitory), p.p_ie, p.ie_row_sum),
            input_weights=_projection(keys[6], (self.n_inputs, n), p.p_input, p.input_row_sum),
            outputs=wiring.fill_empty_columns(keys[7], outputs).T.astype(float),
            thresholds=p.T_E_max * uniform(keys[8], (n,)),
            inhibitory_thresholds=p.T_I_max * uniform(keys[9], (inhibitory,)),
            x=jnp.zeros(n),
            y=jnp.zeros(inhibitory),
            arrived=jnp.zeros(sources.shape),
        )

    def step(self, state: Network, receptors: Array, key: Array) -> tuple[Network, Array]:
        p = self.parameters
        drive = state.gains * _column_sums(state.arrived * state.weights)
        drive -= state.y @ state.inhibition
        x = (drive + receptors @ state.input_weights >= state.thresholds).astype(float)
        y = (state.x @ state.excitation >= state.inhibitory_thresholds).astype(float)
        arrived = wiring.arrivals(jnp.pad(x, (0, 1)), state.sources)
        following = state._replace(x=x, y=y, arrived=arrived)
        if not p.learn_on:
            return following, x
        timing = x[None, :] * state.arrived - state.x[None, :] * arrived
        weights = jnp.maximum(self.synapses(state)[1] + p.eta_stdp * timing, 0)
        thresholds = state.thresholds + p.eta_ip * (x - p.H_ip)
        gains = _gains(weights, p.ee_row_sum)
        return following._replace(weights=weights, gains=gains, thresholds=thresholds), x

    def effectors(self, state: Network, activity: Array) -> Array:
        return wiring.pool(state.outputs, activity)

    def observe(self, state: Network) -> dict[str, Array]:
        return {"thresholds": state.thresholds}

    def synapses(self, state: Network) -> tuple[Array, Array]:
        return state.sources, state.weights * state.gains[None, :]

    def snapshot(self, state: Network) -> dict[str, Any]:
        return {
            "recurrent": wiring.as_matrix(*self.synapses(state)),
            "inputs": state.input_weights,
            "outputs": state.outputs.T,
            "thresholds": state.thresholds,
            "to_inhibitory": state.excitation,
            "from_inhibitory": state.inhibition,
        }
