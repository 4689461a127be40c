"""A plugin with a node, a task, an analysis and a maze control. own_parts.yaml uses all four."""

import jax
import jax.numpy as jnp
import numpy as np

from trialflow.extend import (
    AblationSpec,
    AnalysisSpec,
    DesignBlock,
    FiniteControl,
    Fraction,
    Node,
    NodeDesignSpec,
    NodeSpec,
    NonNegative,
    TaskEntry,
    World,
    register,
    spec,
)


@spec
class LeakyParameters:
    leak: Fraction = 0.5
    """How far an activation moves towards its input in a frame."""
    gain: NonNegative = 1.0
    """The slope of a unit's output."""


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


register(
    NodeSpec(
        key="leaky_units",
        summary="Unconnected leaky units",
        implementation=f"{__name__}:LeakyUnits",
        options=LeakyParameters,
        design=NodeDesignSpec([DesignBlock("leak", bounds=(0, 1)), DesignBlock("gain")]),
        ablations={"no_memory": {"leak": 1.0}},
        method=r"$$a \leftarrow a + \text{leak}\,(W x - a)$$",
    )
)
register(AblationSpec("no_memory", "Units follow their input at once"))


@spec
class ThermostatOptions:
    drift: NonNegative = 0.2
    """The standard deviation of the temperature's random step."""


class Thermostat(World):
    """Its state is the temperature."""

    def reset(self, key):
        return jnp.zeros(())

    def sense(self, state, key):
        return jnp.maximum(jnp.stack([state, -state]), 0)

    def step(self, state, effectors, key):
        state = 0.99 * state + effectors[0] - effectors[1]
        state += self.options.drift * jax.random.normal(key)
        return state, {"comfortable": abs(state) < 1}

    def metrics(self, totals, ticks, window):
        return {"comfort": totals["comfortable"] / ticks}

    def observe(self, state):
        return {"temperature": state}


register(
    TaskEntry(
        key="thermostat",
        summary="Heat and cool to keep a drifting temperature near zero",
        implementation=f"{__name__}:Thermostat",
        options=ThermostatOptions,
        count_inputs=lambda options: 2,
        n_effectors=2,
        default_horizon=500,
        minimum_scored_ticks=100,
        outcome_key="comfort",
        outcome_label="share of ticks within one degree",
        channels=("temperature",),
    )
)


def excursion(channels, options):
    return {"largest": np.abs(channels["temperature"]).max()}


register(
    AnalysisSpec(
        key="excursion",
        summary="How far the temperature strayed",
        implementation=f"{__name__}:excursion",
        channels=("temperature",),
        tasks=("thermostat",),
        headline={"largest": "largest excursion (degrees)"},
    )
)


@register
class NoReturn(FiniteControl):
    """Any arm of the sequence pays, but the last two visited. Those are its state."""

    def __init__(self, sequence=(1, 2, 3, 4), total_arms=4):
        super().__init__(sequence, total_arms)

    def initial(self):
        return ()

    def due(self, state):
        return set(self.sequence) - set(state)

    def after(self, state, arm, success):
        return (*state[-1:], arm)
