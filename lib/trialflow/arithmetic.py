"""What nodes, bodies, worlds and the engine compute alike, in pure JAX."""

import jax
import jax.numpy as jnp
from jax import Array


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
