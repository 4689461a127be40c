"""Bodies and scenes, written briefly."""

import jax
import jax.numpy as jnp
import numpy as np

from trialflow.bodies import Body, EmbodimentConfig
from trialflow.specs.bodies.design import design_body
from trialflow.specs.bodies.object_world import ObjectWorldOptions
from trialflow.worlds.agents.objects import ObjectWorld

KEY = jax.random.key(0)


def part(key, id=None, **parameters):
    family, kind = key.split("/")
    return {"id": id or family, "family": family, "kind": kind, "parameters": parameters}


EYE = part("sensor/sector_vision", source="conspecific", range=4, channels=4, field_of_view_deg=360)
USUAL = (
    part("geometry/disc", radius=0.5),
    EYE,
    part("actuator/antagonistic_turn", max_forward=1, max_turn=1),
    part("dynamics/unicycle"),
)


def completed(*parts):
    """With the usual part of each family that is lacking."""
    families = {each["family"] for each in parts}
    return {"name": "b", "components": [*parts, *(p for p in USUAL if p["family"] not in families)]}


def body(*parts, position=(5, 5), heading=0):
    design = design_body(EmbodimentConfig(**completed(*parts)))
    return Body.placed(design, jnp.array(position, float), jnp.array(heading, float))


def world(*parts, at=((5, 5, 0),), **options):
    """`at` is each agent's x, y and heading."""
    starts = [{"position": pose[:2], "heading": pose[2]} for pose in at]
    given = {"body": completed(*parts), "n_agents": len(at), "starts": starts}
    return ObjectWorld(ObjectWorldOptions(**given, **options))


def sensed(*parts, key=KEY, **options):
    """The first agent's first receptors."""
    return np.asarray(world(*parts, **options).reset(key).receptors[0])


def played(world, effectors, ticks, key=KEY):
    """Every channel and tally after each tick, under constant effectors, and the last state."""
    held = jnp.broadcast_to(jnp.array(effectors, float), (world.n_agents, np.shape(effectors)[-1]))

    def tick(state, key):
        state, tallies = world.step(state, held, key)
        return state, tallies | world.observe(state)

    def play(key):
        return jax.lax.scan(tick, world.reset(key), jax.random.split(key, ticks))

    state, series = jax.jit(play)(key)
    return jax.device_get(series), state
