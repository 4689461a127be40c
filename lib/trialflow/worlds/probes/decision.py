"""Sides, and how a window of effectors becomes one of them. Left is 0, and right is 1."""

import jax.numpy as jnp
import numpy as np
from jax import Array

from trialflow.arithmetic import accumulated, uniform

TIE_ROUNDINGS = 8
"""Sums this many roundings apart are equal. Effectors are fractions such as 3/20, whose equal
totals differ in their last bits; unequal ones differ by far more, up to some thousands of nodes."""


def coin(key: Array, shape: tuple[int, ...] = ()) -> Array:
    return (uniform(key, shape) < 0.5).astype(jnp.int32)


def pair(side: Array, on: Array | bool) -> Array:
    """The left and the right channel of a cue."""
    return jnp.stack([side == 0, side == 1]) & jnp.broadcast_to(on, (2,))


def no_sums() -> Array:
    return jnp.zeros((2, 2))


def add(sums: Array, effectors: Array, counts: Array) -> Array:
    return accumulated(sums, jnp.where(counts, effectors, 0))


def decide(sums: Array) -> tuple[Array, Array]:
    """The side with the larger sum, or left, and whether they tied."""
    left, right = sums.sum(axis=0)
    tied = abs(left - right) <= TIE_ROUNDINGS * np.finfo(sums.dtype).eps * (left + right)
    return ((right > left) & ~tied).astype(jnp.int32), tied
