"""A node of one's own, with a design so that it can be evolved. See evolve_own_node.yaml."""

import jax
import jax.numpy as jnp

from trialflow import DEFAULT_REGISTRY
from trialflow.evolution import DesignBlock, NodeDesignSpec
from trialflow.nodes.interface import Node
from trialflow.specs.parts import NodeSpec
from trialflow.specs.schema import spec
from trialflow.specs.values import Fraction, NonNegative


@spec
class Parameters:
    leak: Fraction = 0.5
    gain: NonNegative = 1.0


class LeakyUnits(Node):
    """Its state is the input weights and the activations."""

    def init(self, key):
        return jax.random.normal(key, (self.n_inputs, self.n_nodes)), jnp.zeros(self.n_nodes)

    def step(self, state, receptors, key):
        weights, activation = state
        activation += self.parameters.leak * (receptors @ weights - activation)
        return (weights, activation), jax.nn.sigmoid(self.parameters.gain * activation)

    def effectors(self, state, activity):
        return activity[: self.n_effectors]


DEFAULT_REGISTRY.register(
    NodeSpec(
        key="leaky_units",
        summary="Unconnected leaky units",
        implementation="leaky_units:LeakyUnits",
        options=Parameters,
        design=NodeDesignSpec([DesignBlock("leak", bounds=(0, 1)), DesignBlock("gain")]),
    )
)
