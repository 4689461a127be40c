"""Spiking cells made of small continuous-time networks: dendrites, a soma and a hillock.

Arrays are [unit, dendrite, cell]. The cell axis is last because that is the one that vectorises.
"""

from abc import abstractmethod
from typing import Any, ClassVar, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from trialflow.arithmetic import uniform
from trialflow.nodes import wiring
from trialflow.nodes.interface import Node
from trialflow.specs.catalogue.networks import (
    DENDRITE_UNITS,
    SOMA_UNITS,
    CompartmentalParameters,
    DenseParameters,
    StructuredParameters,
    dendrites,
)

HILLOCK_TAU = 3.5
WRITTEN_OUT_DENDRITES = 32
"""A sum over dendrites is three times as fast written out, but then takes longer to compile."""

Genes = dict[str, Array]


class Activity(NamedTuple):
    y: Array
    """[6, dendrites, n_nodes]"""
    v: Array
    """[12, n_nodes]"""
    potentials: Array
    spikes: Array
    sigma_y: Array
    sigma_v: Array
    """The sigmoids are kept, since each is used in two substeps."""

    @classmethod
    def of(cls, y: Array, v: Array, potentials: Array, spikes: Array) -> "Activity":
        return cls(y, v, potentials, spikes, _sigmoid(y), _sigmoid(v))


class Tissue(NamedTuple):
    genes: Genes
    sources: Array
    """[dendrites, n_nodes]: a cell, or from n_nodes on a receptor."""
    routes: Any
    """How dendrites and soma are joined, if they are not joined all to all."""
    outputs: Array
    activity: Activity


def _sigmoid(x: Array) -> Array:
    return 1 / (1 + jnp.exp(-jnp.clip(x, -60, 60)))


def _along(vector: Array, like: Array) -> Array:
    return vector.reshape(-1, *[1] * (like.ndim - 1))


def _times(matrix: Array, units: Array) -> Array:
    """Written out, a product this small becomes one loop with its neighbours."""
    return sum((_along(matrix[:, j], units) * units[j][None] for j in range(len(units))), 0.0)  # type: ignore[return-value]


def _at_unit(unit: int, values: Array, units: int) -> Array:
    return _along(jnp.arange(units) == unit, values[None]) * values[None]


class Compartmental(Node[CompartmentalParameters, Tissue]):
    design: ClassVar[type[CompartmentalParameters]]

    def draw_routes(self, key: Array, recurrent: int, sensory: int) -> Any:
        return None

    @abstractmethod
    def dendritic_input(self, tissue: Tissue, heard: Array, sigma_v: Array) -> Array: ...

    @abstractmethod
    def somatic_input(self, tissue: Tissue, sigma_y: Array, spikes: Array) -> Array: ...

    @abstractmethod
    def drive_and_threshold(self, genes: Genes, sigma_v: Array) -> tuple[Array, Array]: ...

    def express(self, genome: Array) -> Genes:
        blocks = self.design.BLOCKS
        genes = {
            name: genome[span].reshape(blocks[name]) for name, span in self.design.spans().items()
        }
        for flag, name in self.design.SWITCHES.items():
            genes[name] = genes[name] * getattr(self.parameters, flag)
        for name in ("tau_d", "tau_s"):
            genes[name] = 1 + jax.nn.softplus(genes[name])
        return genes

    def init(self, key: Array) -> Tissue:
        p, n, keys = self.parameters, self.n_nodes, jax.random.split(key, 10)
        recurrent, sensory = dendrites(n, p.link_p, p.rho)
        ranks = wiring.distinct(keys[0], n - 1, recurrent, n)
        if sensory <= self.n_inputs:
            receptors = wiring.distinct(keys[1], self.n_inputs, sensory, n)
        else:
            receptors = wiring.choose(keys[1], self.n_inputs, (sensory, n))
        drawn = p.genome_std * wiring.normal(keys[2], (self.design.genome_size(),))
        outputs = wiring.coin(keys[3], p.link_p, (n, self.n_effectors))
        return Tissue(
            self.express(drawn if p.genome is None else jnp.asarray(p.genome, float)),
            jnp.vstack([ranks + (ranks >= jnp.arange(n)[None, :]), n + receptors]),
            self.draw_routes(keys[4], recurrent, sensory),
            wiring.fill_empty_columns(keys[5], outputs).T.astype(float),
            Activity.of(
                0.05 * wiring.normal(keys[6], (DENDRITE_UNITS, recurrent + sensory, n)),
                0.05 * wiring.normal(keys[7], (SOMA_UNITS, n)),
                0.5 * uniform(keys[8], (n,)),
                wiring.coin(keys[9], 0.03, (n,)).astype(float),
            ),
        )

    def _substep(self, tissue: Tissue, old: Activity, receptors: Array) -> Activity:
        g, dt = tissue.genes, 1 / self.parameters.substeps
        heard = wiring.arrivals(jnp.concatenate([old.spikes, receptors]), tissue.sources)
        pull = _times(g["W_dd"], old.sigma_y) + self.dendritic_input(tissue, heard, old.sigma_v)
        y = old.y + _along(dt / g["tau_d"], pull) * (pull + _along(g["b_d"], pull) - old.y)
        sigma_y = _sigmoid(y)
        pull = _times(g["W_ss"], old.sigma_v) + self.somatic_input(tissue, sigma_y, old.spikes)
        v = old.v + _along(dt / g["tau_s"], pull) * (pull + _along(g["b_s"], pull) - old.v)
        sigma_v = _sigmoid(v)
        drive, threshold = self.drive_and_threshold(g, sigma_v)
        potentials = old.potentials + dt / HILLOCK_TAU * (drive - old.potentials)
        fires = potentials >= threshold
        return Activity(
            y, v, jnp.where(fires, 0, potentials), fires.astype(float), sigma_y, sigma_v
        )

    def step(self, state: Tissue, receptors: Array, key: Array) -> tuple[Tissue, Array]:
        def substep(_: int, carry: tuple[Activity, Array]) -> tuple[Activity, Array]:
            new = self._substep(state, carry[0], receptors)
            return new, carry[1] + new.spikes

        substeps = self.parameters.substeps
        now, spikes = lax.fori_loop(0, substeps, substep, (state.activity, jnp.zeros(self.n_nodes)))
        if self.parameters.reset_dendrites:
            now = Activity.of(jnp.zeros_like(now.y), now.v, now.potentials, now.spikes)
        return state._replace(activity=now), spikes / substeps

    def effectors(self, state: Tissue, activity: Array) -> Array:
        return wiring.pool(state.outputs, activity)

    def observe(self, state: Tissue) -> dict[str, Array]:
        return {"potentials": state.activity.potentials}

    def snapshot(self, state: Tissue) -> dict[str, Any]:
        """Links have no weights of their own, so the matrices count dendrites."""
        sources, n = np.asarray(state.sources), self.n_nodes
        inputs = np.zeros((self.n_inputs, n))
        np.add.at(inputs, (sources[sources >= n] - n, np.nonzero(sources >= n)[1]), 1)
        return {
            "recurrent": wiring.as_matrix(sources, np.ones(sources.shape)),
            "inputs": inputs,
            "outputs": state.outputs.T,
            "dendrite_sources": sources.T,
        }


def routes(forward: Array, back: Array) -> tuple[Array, Array]:
    """From the soma unit that each dendrite feeds, and the one that it hears [dendrites, n_nodes]:
    its share in each soma unit's mean, and its place in the flattened soma."""
    feeds = jax.nn.one_hot(forward, SOMA_UNITS, axis=1)
    n_nodes = back.shape[1]
    places = back * n_nodes + jnp.arange(n_nodes, dtype=back.dtype)[None, :]
    return feeds / jnp.maximum(feeds.sum(axis=0, keepdims=True), 1), places


class Structured(Compartmental):
    design = StructuredParameters

    def draw_routes(self, key: Array, recurrent: int, sensory: int) -> tuple[Array, Array]:
        keys, shape = jax.random.split(key, 3), (recurrent + sensory, self.n_nodes)
        own = wiring.distinct(keys[0], SOMA_UNITS, min(SOMA_UNITS, sensory), self.n_nodes)
        forward = wiring.choose(keys[1], SOMA_UNITS, shape)
        forward = forward.at[recurrent : recurrent + len(own)].set(own)
        back = (forward + 1 + wiring.choose(keys[2], SOMA_UNITS - 1, shape)) % SOMA_UNITS
        return routes(forward, back)

    def dendritic_input(self, tissue: Tissue, heard: Array, sigma_v: Array) -> Array:
        g, back = tissue.genes, wiring.arrivals(sigma_v.ravel(), tissue.routes[1])
        afferent = _at_unit(0, g["w_aff"] * heard, DENDRITE_UNITS)
        return afferent + _at_unit(2, g["w_back"] * back, DENDRITE_UNITS)

    def somatic_input(self, tissue: Tissue, sigma_y: Array, spikes: Array) -> Array:
        shares, sent = tissue.routes[0], sigma_y[1]
        if len(sent) <= WRITTEN_OUT_DENDRITES:
            converging = sum(shares[k] * sent[k][None] for k in range(len(sent)))
        else:
            converging = jnp.sum(shares * sent[:, None, :], axis=0)
        return converging + _at_unit(2, tissue.genes["w_hb"] * spikes, SOMA_UNITS)

    def drive_and_threshold(self, genes: Genes, sigma_v: Array) -> tuple[Array, Array]:
        return genes["w_drv"] * sigma_v[0], sigma_v[1]


class Dense(Compartmental):
    design = DenseParameters

    def dendritic_input(self, tissue: Tissue, heard: Array, sigma_v: Array) -> Array:
        back = _times(tissue.genes["W_s_d"].T, sigma_v)
        return tissue.genes["w_aff_d"][:, None, None] * heard[None] + back[:, None, :]

    def somatic_input(self, tissue: Tissue, sigma_y: Array, spikes: Array) -> Array:
        converging = _times(tissue.genes["W_d_s"].T, sigma_y.mean(axis=1))
        return converging + tissue.genes["w_h_s"][:, None] * spikes[None]

    def drive_and_threshold(self, genes: Genes, sigma_v: Array) -> tuple[Array, Array]:
        drive, lift = _times(jnp.stack([genes["w_s_drv"], genes["w_s_thr"]]), sigma_v)
        return drive, genes["thr_base"] + genes["thr_gain"] * lift
