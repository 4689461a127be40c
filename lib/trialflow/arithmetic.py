"""What nodes, bodies, worlds, analyses and the engine compute alike, in pure JAX."""

from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

WALL_SIDE = 15.0


def uniform(key: Array, shape: tuple[int, ...] = ()) -> Array:
    """Draws from [0, 1), made in float32 so that a seed gives one trial in either precision."""
    return jax.random.uniform(key, shape, jnp.float32).astype(float)


def opposed(command: Array) -> Array:
    """A signed command as two effectors, of which one is 0."""
    return jnp.clip(jnp.stack([command, -command]), 0, 1)


def accumulated(sums: Array, values: Array) -> Array:
    """Add to `sums` [2, …], which holds a total and what rounding has dropped from it.

    This is Kahan summation: a plain float32 sum stops growing after some millions of ticks.
    """
    total, dropped = sums
    values = values + dropped
    new = total + values
    return jnp.stack([new, values - (new - total)])


def row_sums(values: Array) -> Array:
    """As a product: on a CPU a long sum is split into several slow steps."""
    return values @ jnp.ones(values.shape[-1])


def gaze_deg(tracking: Any) -> Array:
    """Where each receptor of Tracking looks from the heading, given the task's options."""
    offsets = jnp.asarray(tracking.sensor_offsets_deg)
    return jnp.concatenate([offsets + tracking.eye_offset_deg, offsets - tracking.eye_offset_deg])


def pong_bearings_deg() -> Array:
    """The bearing of the ball that each receptor of Pong senses."""
    return jnp.arange(-90.0, 91.0, 4.0)
