"""Discs that keep out of each other's way on a torus: at the start, and in collisions."""

import jax
import jax.numpy as jnp
from jax import Array, lax

from trialflow.arithmetic import uniform
from trialflow.bodies.space import Arena, Motion, around, length

_CANDIDATES, _MAX_ROUNDS = 16, 1_000


def scattered(key: Array, count: int, arena: Arena, apart: Array | float) -> Array:
    """[count, 2]: each in turn is uniform over the places that are `apart` from the earlier."""

    def place(index: Array, positions: Array) -> Array:
        def attempt(search: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
            own = jax.random.fold_in(jax.random.fold_in(key, index), search[0])
            candidates = arena.size * uniform(own, (_CANDIDATES, 2))
            distances = length(arena.shortest(positions - candidates[:, None]))
            is_free = ((distances >= apart) | (jnp.arange(count) >= index)).all(axis=1)
            return search[0] + 1, is_free.any(), candidates[is_free.argmax()]

        start = jnp.int32(0), jnp.bool_(False), jnp.zeros(2)
        _, _, found = lax.while_loop(lambda s: ~s[1] & (s[0] < _MAX_ROUNDS), attempt, start)
        return positions.at[index].set(found)

    positions: Array = lax.fori_loop(0, count, place, jnp.zeros((count, 2)))
    return positions


def collided(motion: Motion, arena: Arena, radius: Array | float) -> Motion:
    """Overlapping pairs part and bounce, one after another in the order of their indices."""
    agents = jnp.arange(len(motion.heading))

    def next_overlap(motion: Motion, first: Array, after: Array) -> Array:
        distances = length(arena.shortest(motion.position - motion.position[first]))
        return jnp.where((agents > after) & (distances < 2 * radius), agents, len(agents)).min()

    def with_later_ones(first: Array, motion: Motion) -> Motion:
        def part(pair: tuple[Motion, Array]) -> tuple[Motion, Array]:
            motion = _bounced(pair[0], jnp.array([first, pair[1]]), arena, radius)
            return motion, next_overlap(motion, first, pair[1])

        start = motion, next_overlap(motion, first, first)
        return lax.while_loop(lambda pair: pair[1] < len(agents), part, start)[0]

    after: Motion = lax.fori_loop(0, len(agents) - 1, with_later_ones, motion)
    return after


def _bounced(motion: Motion, pair: Array, arena: Arena, radius: Array | float) -> Motion:
    position, velocity = motion.position[pair], motion.velocity[pair]
    distance = length(offset := arena.shortest(position[1] - position[0]))
    normal = jnp.where(distance > 0, offset / distance, jnp.array([1.0, 0.0]))
    away = jnp.stack([-normal, normal])
    position = arena.inside(position + away * (radius - distance / 2))
    velocity += away * jnp.sum((velocity[0] - velocity[1]) * normal)
    course = around(jnp.arctan2(velocity[:, 1], velocity[:, 0]))
    heading = jnp.where(length(velocity) > 0, course, motion.heading[pair])
    return motion._replace(
        position=motion.position.at[pair].set(position),
        velocity=motion.velocity.at[pair].set(velocity),
        heading=motion.heading.at[pair].set(heading),
    )
