"""What is recorded and measured of a group in each tick."""

import math

import jax.numpy as jnp
import numpy as np
from jax import Array

from trialflow.arithmetic import row_sums
from trialflow.bodies.space import Arena, Motion, length, unit
from trialflow.worlds.interface import Tallies


def motion_channels(motion: Motion, alive: Array) -> dict[str, Array]:
    (x, y), (velocity_x, velocity_y) = motion.position.T, motion.velocity.T
    velocities = {"velocity_x": velocity_x, "velocity_y": velocity_y}
    return {"x": x, "y": y, "heading": motion.heading, "alive": alive.astype(float)} | velocities


def offsets_between(position: Array, arena: Arena) -> Array:
    """[observer, other, 2]"""
    return arena.shortest(position - position[:, None])


def order(motion: Motion, arena: Arena) -> Tallies:
    """On a torus, whose centroid is the circular mean along each axis."""
    heading, turn = unit(motion.heading), math.tau / arena.size
    cos, sin = unit(turn * motion.position).mean(axis=0).T
    outward = arena.shortest(motion.position - jnp.arctan2(sin, cos) / turn)
    swirl = outward[:, 0] * heading[:, 1] - outward[:, 1] * heading[:, 0]
    # An agent at the centroid, as a lone one is but for rounding, has no direction from it.
    radius = length(outward)
    swirl = jnp.where(radius > 1e-5 * arena.size, swirl / radius, 0)
    return {"polarization": length(heading.mean(axis=0)), "milling": abs(swirl.mean())}


def spacing(distances: Array) -> Tallies:
    n = len(distances)
    nearest = jnp.where(np.eye(n, dtype=bool), jnp.inf if n > 1 else 0, distances).min(axis=1)
    return {
        "mean_nearest_neighbor_distance": nearest.mean(),
        "mean_pairwise_distance": distances.sum() / max(1, n * (n - 1)),
    }


def assortativity(distances: Array, colours: np.ndarray) -> Array:
    is_cross = colours != colours[:, None]
    is_same = ~is_cross & ~np.eye(len(colours), dtype=bool)
    if not (is_cross.any() and is_same.any()):
        return jnp.zeros(())
    cross, same = ((distances * pairs).sum() / pairs.sum() for pairs in (is_cross, is_same))
    return jnp.where(cross + same > 0, (cross - same) / (cross + same), 0)


def stability(before: Array, after: Array) -> Tallies:
    """The sum of the agents' cosines between two inputs, and how many had input in both."""
    old, new, both = row_sums(jnp.stack([before**2, after**2, before * after]))
    sizes = jnp.sqrt(old * new)
    cosines = jnp.where(sizes > 0, both / sizes, 0)
    return {"cosines": cosines.sum(), "n_cosines": (sizes > 0).sum()}
