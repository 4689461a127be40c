"""A body: its components joined up, with their state."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from trialflow.bodies import physiology, sensors
from trialflow.bodies.scene import Scene
from trialflow.bodies.space import Arena, Motion, at_rest
from trialflow.specs.bodies.design import BodyDesign, Component, EmbodimentConfig, design_body
from trialflow.specs.faults import require


def _run(part: Component, *arguments: Any) -> Any:
    return part.info.load()(part.parameters, *arguments)


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Body:
    """One agent's body. It is a JAX pytree, and each step returns a new one."""

    design: BodyDesign = field(metadata={"static": True}, repr=False)
    motion: Motion
    sensor_states: dict[str, sensors.State]
    vitals: physiology.Vitals

    @classmethod
    def placed(cls, design: BodyDesign, position: Array, heading: Array) -> Self:
        states = {part.id: sensors.initial_state(part.parameters) for part in design.all("sensor")}
        return cls(design, at_rest(position, heading), states, physiology.born(design.physiology))

    @property
    def receptors(self) -> tuple[str, ...]:
        """Their full names, in order."""
        return self.design.receptors

    @property
    def effectors(self) -> tuple[str, ...]:
        return self.design.effectors

    @property
    def n_receptors(self) -> int:
        return len(self.receptors)

    @property
    def n_effectors(self) -> int:
        return len(self.effectors)

    def sensed(self, scene: Scene, key: Array) -> tuple[Self, Array]:
        """With its receptors, which are 0 once it is dead."""
        design, states, readings = self.design, {}, {}
        for part in design.all("sensor"):
            view = sensors.View(part.id, scene, self.motion, design.radius, key)
            states[part.id], readings[part.id] = _run(part, view, self.sensor_states[part.id])
        receptors = []
        for encoding in design.encodings:
            inputs = [readings[id] for id in encoding.sensors]
            receptors += [_run(encoding.encoder, *inputs)] if encoding.encoder else inputs
        receptors += (_run(part, self.vitals, key) for part in design.all("physiology"))
        felt = jnp.where(self.vitals.is_alive, jnp.concatenate(receptors), 0)
        return replace(self, sensor_states=states), felt

    def moved(self, effectors: Array, arena: Arena) -> Self:
        """It needs one actuator, and dynamics."""
        [actuator], [dynamics] = self.design.all("actuator"), self.design.all("dynamics")
        command = _run(actuator, jnp.clip(effectors, 0, 1))
        motion = arena.confined(_run(dynamics, self.motion, command), self.design.radius)
        still = at_rest(self.motion.position, self.motion.heading)
        chosen = jax.tree.map(lambda a, b: jnp.where(self.vitals.is_alive, a, b), motion, still)
        return replace(self, motion=chosen)

    def exposed(self, amounts: Array) -> Self:
        """After a tick's drift, and `amounts` [variables] from the world."""
        vitals = physiology.updated(self.design.physiology, self.vitals, amounts)
        return replace(self, vitals=vitals)


def materialize_embodiment(config: EmbodimentConfig) -> Body:
    """A new body of this design, at rest at the origin."""
    require(config, EmbodimentConfig)
    return Body.placed(design_body(config), jnp.zeros(2), jnp.zeros(()))


def component_state(body: Body) -> dict[str, dict[str, Any]]:
    """Each component's state as plain Python, by its id. It is empty for one that has none."""
    require(body, Body)
    states: dict[str, Any] = {part.id: {} for part in body.design.components} | body.sensor_states
    states |= {part.id: body.motion._asdict() for part in body.design.all("dynamics")}
    states = {
        id: {key: np.asarray(value).tolist() for key, value in own.items()}
        for id, own in states.items()
    }
    for part in body.design.all("physiology", "regulated"):
        names, vitals = [variable.name for variable in part.parameters.variables], body.vitals
        states[part.id] = {
            "variables": dict(zip(names, vitals.values.tolist(), strict=True)),
            "alive": bool(vitals.is_alive),
            "death_tick": None if vitals.is_alive else int(vitals.ticks),
            "death_variable": [None, *names][int(vitals.death_variable)],
        }
    return states
