"""The homeostatic reservoir of Falandays, Yoshimi, Warren and Spivey (2024).

Cognitive Neurodynamics 18, 1811–1834, doi:10.1007/s11571-023-09988-2.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from trialflow.nodes import wiring
from trialflow.nodes.interface import Node
from trialflow.specs.catalogue.nodes import FalandaysParameters


class Reservoir(NamedTuple):
    sources: Array
    """[slots, n_nodes], as in `wiring`. A synapse listed here exists, whatever its weight."""
    input_weights: Array
    """[n_inputs, n_nodes]; they never learn."""
    outputs: Array
    """[n_effectors, n_nodes], 1 where a node feeds an effector."""
    weights: Array
    """[slots, n_nodes], 0 in unused slots."""
    acts: Array
    targets: Array
    spikes: Array
    """[n_nodes + 1]: the last frame's spikes, then the 0 that unused slots read."""


class Falandays(Node[FalandaysParameters, Reservoir]):
    def init(self, key: Array) -> Reservoir:
        p, n = self.parameters, self.n_nodes
        keys = jax.random.split(key, 6)
        ring = p.topology == "watts_strogatz"
        draw_sources = wiring.watts_strogatz_sources if ring else wiring.bernoulli_sources
        sources = draw_sources(keys[0], n, p.link_p)
        inputs = wiring.coin(keys[1], p.link_p, (self.n_inputs, n))
        outputs = wiring.coin(keys[2], p.link_p, (n, self.n_effectors))
        if p.repair_masks:
            inputs = wiring.fill_empty_columns(keys[3], inputs, needy=sources[0] == n)
            outputs = wiring.fill_empty_columns(keys[4], outputs)
        return Reservoir(
            sources=sources,
            input_weights=p.input_weight * inputs.astype(float),
            outputs=outputs.T.astype(float),
            weights=jnp.where(sources < n, self._draw_weights(keys[5], sources.shape), 0),
            acts=jnp.zeros(n),
            targets=jnp.ones(n),
            spikes=jnp.zeros(n + 1),
        )

    def _draw_weights(self, key: Array, shape: tuple[int, ...]) -> Array:
        size_key, sign_key = jax.random.split(key)
        noise = wiring.normal(size_key, shape)
        match self.parameters.weight_init_mode:
            case "excitatory":
                return self.parameters.input_weight + 0.1 * noise
            case "pong_mixed":
                return jnp.where(wiring.coin(sign_key, 0.25, shape), 0.1 * noise - 1, 0.2 * noise)
            case "legacy_normal":
                return self.parameters.weight_init_std * noise

    def step(self, state: Reservoir, receptors: Array, key: Array) -> tuple[Reservoir, Array]:
        p = self.parameters
        arrived = state.spikes.at[state.sources].get(
            mode="promise_in_bounds", wrap_negative_indices=False
        )
        # Written out: as a matrix product this is slower on a CPU and less exact on a GPU.
        sensory = jnp.sum(receptors[:, None] * state.input_weights, axis=0)
        acts = (1 - p.leak) * state.acts + sensory + jnp.sum(arrived * state.weights, axis=0)
        if p.rectify:
            acts = jnp.maximum(acts, 0)
        threshold = p.threshold_mult * state.targets
        spikes = (acts >= threshold).astype(acts.dtype)
        acts = acts - spikes * threshold
        state = state._replace(acts=acts, spikes=jnp.pad(spikes, (0, 1)))
        if p.learn_on:
            error = acts - state.targets
            share = error / jnp.maximum(arrived.sum(axis=0), 1) * p.lrate_wmat
            state = state._replace(
                weights=state.weights - arrived * share[None, :],
                targets=jnp.maximum(state.targets + p.lrate_targ * error, p.targ_min),
            )
        return state, spikes

    def effectors(self, state: Reservoir, activity: Array) -> Array:
        return wiring.pool(state.outputs, activity)

    def observe(self, state: Reservoir) -> dict[str, Array]:
        return {"acts": state.acts, "targets": state.targets}

    def synapses(self, state: Reservoir) -> tuple[Array, Array]:
        return state.sources, state.weights
