"""Nulls: they ignore their input, and so show what a task gives away for free."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from trialflow.arithmetic import uniform
from trialflow.nodes import wiring
from trialflow.nodes.interface import Node
from trialflow.specs.catalogue.nodes import NullRateParameters
from trialflow.specs.parts import NoOptions


class Draw(NamedTuple):
    effectors: Array
    frame: Array
    """Of the tick, from 0."""


class UniformNull(Node[NoOptions, Draw]):
    """Its nodes are silent, and it keeps one draw of the effectors for a whole tick.

    With a draw in each frame, votes over the frames could tie, which favours the first effector.
    """

    def init(self, key: Array) -> Draw:
        return Draw(jnp.zeros(self.n_effectors), jnp.int32(0))

    def step(self, state: Draw, receptors: Array, key: Array) -> tuple[Draw, Array]:
        effectors = jnp.where(state.frame == 0, uniform(key, (self.n_effectors,)), state.effectors)
        return Draw(effectors, (state.frame + 1) % self.setting.frames), jnp.zeros(self.n_nodes)

    def effectors(self, state: Draw, activity: Array) -> Array:
        return state.effectors


class RateNull(Node[NullRateParameters, Array]):
    """Its nodes fire independently, and its state is which effector each one feeds."""

    def init(self, key: Array) -> Array:
        effector = jnp.arange(self.n_nodes) % self.n_effectors
        return jax.nn.one_hot(effector, self.n_effectors, axis=0)

    def step(self, state: Array, receptors: Array, key: Array) -> tuple[Array, Array]:
        return state, wiring.coin(key, self.parameters.target_rate, (self.n_nodes,)).astype(float)

    def effectors(self, state: Array, activity: Array) -> Array:
        return wiring.pool(state, activity)
