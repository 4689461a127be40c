"""Forage: the torus, with a source that some agents see and all may be called to."""

import math
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from trialflow.arithmetic import uniform
from trialflow.bodies.space import Motion, length
from trialflow.worlds.agents.measures import offsets_between
from trialflow.worlds.agents.torus import Group, Torus
from trialflow.worlds.interface import Metrics, Tallies, Totals


class Source(NamedTuple):
    position: Array
    unvisited: Array
    """The scored ticks that ended before any agent had reached it."""
    is_found: Array


class Forage(Torus):
    def source(self, key: Array) -> Source:
        given = self.options.source_position
        position = jnp.array(given, float) if given else self.arena.size * uniform(key, (2,))
        return Source(position, jnp.int32(0), jnp.bool_(False))

    def _to_source(self, motion: Motion, source: Source) -> Array:
        return self.arena.shortest(source.position - motion.position)

    def perceive(self, motion: Motion, source: Any, calls: Array, key: Array) -> Array:
        o, n = self.options, self.n_agents
        reach = o.vision_range if o.source_vision_range is None else o.source_vision_range
        offsets = self._to_source(motion, source)[:, None]
        rays = self.rays(offsets, motion.heading, o.capture_radius, reach, True)
        rays = o.source_gain * self.noisy(rays, jax.random.fold_in(key, 1))
        is_lookout = np.arange(n) < (n if o.n_lookouts is None else o.n_lookouts)
        heard = jnp.zeros(n)
        if o.signalling:
            distances = length(offsets_between(motion.position, self.arena))
            carried = calls * jnp.exp(-distances / o.signal_range) * ~np.eye(n, dtype=bool)
            heard = o.signal_gain * jnp.minimum(carried.sum(axis=1), 1)
        own = heard[:, None], jnp.zeros((n, 1)), rays * is_lookout[:, None]
        return jnp.hstack([super().perceive(motion, source, calls, key), *own])

    def step(self, state: Group, effectors: Array, key: Array) -> tuple[Group, Tallies]:
        state, tallies = super().step(state, effectors, key)
        distances = length(self._to_source(state.motion, state.source))
        return state, tallies | {
            "mean_distance_to_source": distances.mean(),
            "frac_within_capture": (distances <= self.options.capture_radius).mean(dtype=float),
        }

    def noted(self, state: Group, is_scored: Array) -> Group:
        source, nearest = state.source, length(self._to_source(state.motion, state.source)).min()
        is_found = source.is_found | (is_scored & (nearest <= self.options.capture_radius))
        unvisited = source.unvisited + (is_scored & ~is_found)
        return state._replace(source=Source(source.position, unvisited, is_found))

    def final(self, state: Group) -> Tallies:
        return {"unvisited": state.source.unvisited}

    def metrics(self, totals: Totals, ticks: int, window: int) -> Metrics:
        means, unvisited = super().metrics(totals, ticks, window), totals["unvisited"]
        del means["unvisited"]
        return means | {
            "forage_score": max(0.0, 1 - means["mean_distance_to_source"] / self.diameter),
            "time_to_first_arrival": unvisited + 1 if unvisited < ticks else math.nan,
        }

    def observe(self, state: Group) -> dict[str, Array]:
        x, y = state.source.position
        return super().observe(state) | {"source_x": x, "source_y": y}
