"""Angles on the circle."""

import math

import jax.numpy as jnp
from jax import Array


def wrap(angle: Array, half_turn: float = math.pi) -> Array:
    """The same angle within [−half_turn, half_turn); pass 180 for degrees."""
    # A remainder would be a call into the C library for each element.
    return angle - 2 * half_turn * jnp.floor(angle / (2 * half_turn) + 0.5)
