"""Angles on the circle."""

import math

from jax import Array


def wrap(angle: Array, half_turn: float = math.pi) -> Array:
    """The same angle within [−half_turn, half_turn); pass 180 for degrees."""
    return (angle + half_turn) % (2 * half_turn) - half_turn
