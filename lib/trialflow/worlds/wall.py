"""Wall: a two-wheeled disc keeps moving in a closed box."""

import math
from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from trialflow.arithmetic import WALL_SIDE, uniform
from trialflow.specs.catalogue.tasks import WallOptions
from trialflow.worlds.angles import wrap
from trialflow.worlds.interface import Metrics, Tallies, Totals, World, sign

RADIUS = 0.5


class Pose(NamedTuple):
    position: Array
    """[2]"""
    heading: Array
    """In (−π, π]."""


class Wall(World[WallOptions, Pose]):
    def reset(self, key: Array) -> Pose:
        o = self.options
        return Pose(jnp.array([o.x, o.y], float), jnp.asarray(o.theta, float))

    def sense(self, state: Pose, key: Array) -> Array:
        angles = state.heading + jnp.array([math.pi / 4, -math.pi / 4])
        rays = jnp.stack([jnp.cos(angles), jnp.sin(angles)])  # [axis, receptor]
        room = jnp.where(rays > 0, WALL_SIDE - state.position[:, None], state.position[:, None])
        distance = jnp.min(room / abs(rays), axis=0) - RADIUS
        noise = self.options.sensory_noise * (2 * uniform(key, (2,)) - 1)
        receptors = 1 - distance / (WALL_SIDE * math.sqrt(2)) + noise
        return jnp.clip(receptors, 1e-6, 1) if self.options.clip_sensory_noise else receptors

    def rebound(self, key: Array) -> Array:
        """The extra turn after a collision."""
        return sign(uniform(key)) * math.pi / 4

    def step(self, state: Pose, effectors: Array, key: Array) -> tuple[Pose, Tallies]:
        ahead = jnp.stack([jnp.cos(state.heading), jnp.sin(state.heading)])
        wanted = state.position + effectors.mean() * ahead
        position = jnp.clip(wanted, RADIUS, WALL_SIDE - RADIUS)
        collided = jnp.any((wanted < RADIUS) | (wanted > WALL_SIDE - RADIUS))
        turn = effectors[1] - effectors[0] + jnp.where(collided, self.rebound(key), 0)
        distance = jnp.linalg.norm(position - state.position)
        pose = Pose(position, -wrap(-(state.heading + turn)))
        return pose, {"collisions": collided, "distance": distance}

    def metrics(self, totals: Totals, ticks: int, window: int) -> Metrics:
        collisions, distance = totals["collisions"], totals["distance"]
        return {
            "nav_score": (1 - collisions / ticks) * min(1.0, distance / (0.1 * ticks)),
            "collisions_window": collisions,
            "distance_window": distance,
            "score": distance - self.options.lam * collisions,
        }

    def observe(self, state: Pose) -> dict[str, Array]:
        return {"x": state.position[0], "y": state.position[1], "heading": state.heading}
