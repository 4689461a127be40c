"""The homeostatic reservoir of Falandays, Yoshimi, Warren and Spivey (2024).

Cognitive Neurodynamics 18, 1811–1834, doi:10.1007/s11571-023-09988-2.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from trialflow.arithmetic import uniform
from trialflow.nodes import wiring
from trialflow.nodes.interface import Node
from trialflow.specs.catalogue.nodes import FalandaysParameters

INHIBITORY_FRACTION = 0.25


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
    signs: Array | None = None
    """With Dale's law, [n_nodes]. Spikes then carry their signs, and weights are sizes."""


def _is_on(amount: float | Array) -> bool:
    """A noise of 0 is a plain number, and any other is traced."""
    return isinstance(amount, Array) or amount > 0


class Falandays(Node[FalandaysParameters, Reservoir]):
    def init(self, key: Array) -> Reservoir:
        p, n = self.parameters, self.n_nodes
        keys = jax.random.split(key, 6)
        ring = p.topology == "watts_strogatz"
        draw_sources = wiring.watts_strogatz_sources if ring else wiring.bernoulli_sources
        sources = draw_sources(keys[0], n, p.link_p)
        own = [p.link_p if each is None else each for each in self.setting.receptor_link_p]
        inputs = wiring.coin(keys[1], jnp.array(own or [p.link_p])[:, None], (self.n_inputs, n))
        outputs = wiring.coin(keys[2], p.link_p, (n, self.n_effectors))
        if p.repair_masks:
            inputs = wiring.fill_empty_columns(keys[3], inputs, needy=sources[0] == n)
            outputs = wiring.fill_empty_columns(keys[4], outputs)
        if not p.recurrent:
            sources = jnp.full((1, n), n, jnp.int32)
        inhibits = wiring.coin(jax.random.fold_in(key, 6), INHIBITORY_FRACTION, (n,))
        return Reservoir(
            sources=sources,
            input_weights=p.input_weight * inputs.astype(float),
            outputs=outputs.T.astype(float),
            weights=jnp.where(sources < n, self._draw_weights(keys[5], sources.shape), 0),
            acts=jnp.zeros(n),
            targets=jnp.ones(n),
            spikes=jnp.zeros(n + 1),
            signs=1 - 2 * inhibits.astype(float) if p.dale else None,
        )

    def _draw_weights(self, key: Array, shape: tuple[int, ...]) -> Array:
        size_key, sign_key = jax.random.split(key)
        noise = wiring.normal(size_key, shape)
        if self.parameters.dale:
            return jnp.maximum(1 + 0.2 * noise, 0)
        match self.parameters.weight_init_mode:
            case "excitatory":
                return self.parameters.input_weight + 0.1 * noise
            case "pong_mixed":
                return jnp.where(wiring.coin(sign_key, 0.25, shape), 0.1 * noise - 1, 0.2 * noise)
            case "legacy_normal":
                return self.parameters.weight_init_std * noise

    def step(self, state: Reservoir, receptors: Array, key: Array) -> tuple[Reservoir, Array]:
        p = self.parameters
        arrived = wiring.arrivals(state.spikes, state.sources)
        receptors = self.sensed(receptors, key)
        # Written out: as a matrix product this is slower on a CPU and less exact on a GPU.
        sensory = jnp.sum(receptors[:, None] * state.input_weights, axis=0)
        acts = (1 - p.leak) * state.acts + sensory + jnp.sum(arrived * state.weights, axis=0)
        threshold = p.threshold_mult * state.targets
        if self.is_noisy:
            size = p.membrane_noise + p.noise_gain * jnp.maximum(threshold - acts, 0)
            acts += size * self.membrane_draws(key)
        if p.rectify:
            acts = jnp.maximum(acts, 0)
        spikes = (acts >= threshold).astype(acts.dtype)
        acts = acts - spikes * threshold
        sent = spikes if state.signs is None else spikes * state.signs
        state = state._replace(acts=acts, spikes=jnp.pad(sent, (0, 1)))
        if p.learn_on:
            error = acts - state.targets
            count = (abs(arrived) if p.dale else arrived).sum(axis=0)
            share = error / jnp.maximum(count, 1) * p.lrate_wmat
            weights = state.weights - arrived * share[None, :]
            state = state._replace(
                weights=jnp.maximum(weights, 0) if p.dale else weights,
                targets=jnp.maximum(state.targets + p.lrate_targ * error, p.targ_min),
            )
        return state, spikes

    def sensed(self, receptors: Array, key: Array) -> Array:
        if not _is_on(self.parameters.input_noise):
            return receptors
        noise = 2 * uniform(jax.random.fold_in(key, 1), receptors.shape) - 1
        return jnp.maximum(receptors + self.parameters.input_noise * noise, 0)

    @property
    def is_noisy(self) -> bool:
        return _is_on(self.parameters.membrane_noise) or _is_on(self.parameters.noise_gain)

    def membrane_draws(self, key: Array) -> Array:
        return wiring.normal(jax.random.fold_in(key, 0), (self.n_nodes,))

    def effectors(self, state: Reservoir, activity: Array) -> Array:
        return wiring.pool(state.outputs, activity)

    def observe(self, state: Reservoir) -> dict[str, Array]:
        return {"acts": state.acts, "targets": state.targets}

    def synapses(self, state: Reservoir) -> tuple[Array, Array]:
        if state.signs is None:
            return state.sources, state.weights
        return state.sources, state.weights * state.signs[state.sources % self.n_nodes]

    def snapshot(self, state: Reservoir) -> dict[str, Any]:
        return {
            "recurrent": wiring.as_matrix(*self.synapses(state)),
            "inputs": state.input_weights,
            "outputs": state.outputs.T,
            "targets": state.targets,
        } | ({} if state.signs is None else {"signs": state.signs})
