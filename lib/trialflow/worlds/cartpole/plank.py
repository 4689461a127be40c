"""The four levels of Plank et al. (2025), doi:10.3390/jlpea15010005."""

from typing import ClassVar

import jax.numpy as jnp
import numpy as np
from jax import Array

from trialflow.specs.catalogue.tasks import PlankOptions
from trialflow.worlds.cartpole.physics import STEP_S, Cart, CartPole, launch
from trialflow.worlds.interface import Metrics, Tallies, Totals

STEP_LIMIT = 15_000
FRAMES = 24
FULL_SCALE = np.array([2.4, 2.0, 0.2095, 2.0])
REST_FRACTION = 0.75


def _pulse_trains(counts: Array, frames: tuple[int, ...]) -> Array:
    """[FRAMES, receptors]: each is on in as many of `frames` as its count, from the first."""
    place = np.full(FRAMES, np.inf)
    place[list(frames)] = np.arange(len(frames))
    return (counts.reshape(1, -1) > place[:, None]).astype(float)


class Easy(CartPole[PlankOptions]):
    observed: ClassVar[tuple[int, ...]] = (0, 1, 2, 3)
    pushes: ClassVar[tuple[int, ...]] = (-1, 1)
    """The direction of each effector's action."""
    target_fitness: ClassVar[int] = 14_250

    def reset(self, key: Array) -> Cart:
        return launch(self.options.initial_ranges, key)

    def seen(self, state: Cart) -> tuple[Array, Array]:
        """The observed values, and their full scales."""
        observed = np.array(self.observed)
        return state.motion[observed], jnp.asarray(FULL_SCALE[observed], float)

    def sense(self, state: Cart, key: Array) -> Array:
        """Each value is a count of pulses, on one receptor if it is positive and another if not."""
        values, scales = self.seen(state)
        side = jnp.stack([values <= 0, values > 0], axis=1)
        counts = jnp.ceil(8 * abs(values) / scales)[:, None] * side
        return _pulse_trains(counts, tuple(range(0, FRAMES, 3)))

    def step(self, state: Cart, effectors: Array, key: Array) -> tuple[Cart, Tallies]:
        force = self.force * jnp.asarray(self.pushes, float)[jnp.argmax(effectors)]
        motion = state.motion + STEP_S * self.rate_of_change(state.motion, force)  # explicit Euler
        return Cart(motion, state.steps + 1), {"fell": self.has_fallen(motion), "rests": force == 0}

    def done(self, state: Cart) -> Array:
        return super().done(state) | (state.steps >= STEP_LIMIT)

    def fitness(self, steps: int, rests: float) -> float:
        """The step in which the pole falls is counted."""
        return float(steps)

    def metrics(self, totals: Totals, ticks: int, window: int) -> Metrics:
        fitness = self.fitness(ticks, totals["rests"])
        return {
            "fitness": fitness,
            "mission_fraction": ticks / STEP_LIMIT,
            "fell": totals["fell"] > 0,
            "viable": fitness >= self.target_fitness,
        } | ({"noop_fraction": totals["rests"] / ticks} if 0 in self.pushes else {})


class Medium(Easy):
    pushes = (0, -1, 1)
    target_fitness = 12_000

    def fitness(self, steps: int, rests: float) -> float:
        return float(min(steps, rests / REST_FRACTION))


class Hard(Easy):
    observed = (0, 2)
    pushes = (0, -1, 1)
    target_fitness = 9_000


class Hardest(Easy):
    observed = (0, 2)
    target_fitness = 6_000

    def sense(self, state: Cart, key: Array) -> Array:
        """Each value shares nine pulses between the two of its four receptors that lie nearest."""
        values, scales = self.seen(state)
        place = (3 * jnp.clip((values + scales) / (2 * scales), 0, 1))[:, None]
        lower, bins = jnp.floor(place), jnp.arange(4.0)[None, :]
        upper = jnp.round(9 * (place - lower))
        counts = (bins == lower) * (9 - upper) + (bins == lower + 1) * upper
        return _pulse_trains(counts, (0, 3, 6, 9, 12, 14, 17, 20, 23))
