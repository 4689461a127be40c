"""The plane that bodies move in. Angles are anticlockwise; a body's x is forward and its y left."""

import math
from typing import NamedTuple

import jax.numpy as jnp
from jax import Array


class Motion(NamedTuple):
    position: Array
    """[2]"""
    heading: Array
    """In [0, 2π)."""
    velocity: Array
    """[2], in the world's frame."""
    turn_rate: Array


def at_rest(position: Array, heading: Array) -> Motion:
    return Motion(position, around(heading), jnp.zeros_like(position), jnp.zeros_like(heading))


class Arena(NamedTuple):
    """A square with a corner at the origin."""

    size: Array | float
    is_torus: bool

    def shortest(self, offset: Array) -> Array:
        return offset - self.size * jnp.round(offset / self.size) if self.is_torus else offset

    def inside(self, position: Array, margin: float = 0.0) -> Array:
        if self.is_torus:
            return around(position, self.size)
        return jnp.clip(position, margin, self.size - margin)

    def confined(self, motion: Motion, radius: float) -> Motion:
        """A wall stops a disc's motion toward it, and leaves that along it."""
        position = self.inside(motion.position, radius)
        is_free = self.is_torus | (position == motion.position)
        return motion._replace(position=position, velocity=jnp.where(is_free, motion.velocity, 0))


def around(value: Array, period: Array | float = math.tau) -> Array:
    """Within [0, period), which a value just below 0 would miss by rounding."""
    value = value - period * jnp.floor(value / period)
    return jnp.where((value >= 0) & (value < period), value, 0)


def unit(angle: Array) -> Array:
    """[..., 2]"""
    return jnp.stack([jnp.cos(angle), jnp.sin(angle)], axis=-1)


def length(vector: Array) -> Array:
    return jnp.sqrt(vector[..., 0] ** 2 + vector[..., 1] ** 2)


def rotated(vector: Array, angle: Array) -> Array:
    x, y, cos, sin = vector[..., 0], vector[..., 1], jnp.cos(angle), jnp.sin(angle)
    return jnp.stack([cos * x - sin * y, sin * x + cos * y], axis=-1)


def lag(tau: float, dt: float) -> float:
    """The share of a gap that a first-order response closes in one step."""
    return -math.expm1(-dt / tau) if tau else 1.0
