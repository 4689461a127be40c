"""Nulls: they ignore their input, and so show what a task gives away for free."""

import jax
import jax.numpy as jnp
from jax import Array

from trialflow.arithmetic import uniform
from trialflow.nodes import wiring
from trialflow.nodes.interface import Node
from trialflow.specs.catalogue.nodes import NullRateParameters
from trialflow.specs.parts import NoOptions


class UniformNull(Node[NoOptions, Array]):
    """Its nodes are silent, and its state is the latest frame's draw of the effectors."""

    def init(self, key: Array) -> Array:
        return jnp.zeros(self.n_effectors)

    def step(self, state: Array, receptors: Array, key: Array) -> tuple[Array, Array]:
        return uniform(key, state.shape), jnp.zeros(self.n_nodes)

    def effectors(self, state: Array, activity: Array) -> Array:
        return state


class RateNull(Node[NullRateParameters, Array]):
    """Its nodes fire independently, and its state is which effector each one feeds."""

    def init(self, key: Array) -> Array:
        effector = jnp.arange(self.n_nodes) % self.n_effectors
        return jax.nn.one_hot(effector, self.n_effectors, axis=0)

    def step(self, state: Array, receptors: Array, key: Array) -> tuple[Array, Array]:
        return state, wiring.coin(key, self.parameters.target_rate, (self.n_nodes,)).astype(float)

    def effectors(self, state: Array, activity: Array) -> Array:
        return wiring.pool(state, activity)
