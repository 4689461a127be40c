"""The CartPole of Plank et al. (2025), doi:10.3390/jlpea15010005, at its easy level."""

from collections.abc import Mapping
from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from trialflow.specs.catalogue.tasks import PlankOptions
from trialflow.worlds.interface import Tallies, World, uniform

GRAVITY = 9.8
POLE_MASS, TOTAL_MASS = 0.1, 1.1
HALF_LENGTH = 0.5
STEP_S = 0.02
FORCE = 10.0
X_LIMIT, ANGLE_LIMIT = 2.4, 0.2095
STEP_LIMIT = 15_000
TARGET_FITNESS = 14_250

FRAMES, FRAMES_PER_PULSE, MAX_PULSES = 24, 3, 8
FULL_SCALE = (X_LIMIT, 2.0, ANGLE_LIMIT, 2.0)


class Cart(NamedTuple):
    motion: Array
    """[4]: position, velocity, the pole's angle from upright, and its angular velocity."""
    steps: Array


def rate_of_change(motion: Array, force: Array) -> Array:
    _, velocity, angle, spin = motion
    sin, cos = jnp.sin(angle), jnp.cos(angle)
    push = (force + POLE_MASS * HALF_LENGTH * spin**2 * sin) / TOTAL_MASS
    angular = (GRAVITY * sin - push * cos) / (
        HALF_LENGTH * (4 / 3 - POLE_MASS * cos**2 / TOTAL_MASS)
    )
    linear = push - POLE_MASS * HALF_LENGTH * angular * cos / TOTAL_MASS
    return jnp.stack([velocity, linear, spin, angular])


def has_fallen(motion: Array) -> Array:
    return (abs(motion[0]) > X_LIMIT) | (abs(motion[2]) > ANGLE_LIMIT)


class PlankCartPole(World[PlankOptions, Cart]):
    def reset(self, key: Array) -> Cart:
        low, high = jnp.asarray(self.options.initial_ranges).T
        return Cart(low + (high - low) * uniform(key, (4,)), jnp.int32(0))

    def sense(self, state: Cart, key: Array) -> Array:
        """Each value is a count of pulses, on one receptor if it is positive and another if not."""
        pulses = jnp.ceil(MAX_PULSES * abs(state.motion) / jnp.asarray(FULL_SCALE))
        side = jnp.stack([state.motion <= 0, state.motion > 0], axis=1)
        number, gap = jnp.divmod(jnp.arange(FRAMES)[:, None], FRAMES_PER_PULSE)
        return ((gap == 0) & (number < (pulses[:, None] * side).reshape(1, -1))).astype(float)

    def step(self, state: Cart, effectors: Array, key: Array) -> tuple[Cart, Tallies]:
        force = jnp.where(effectors[0] >= effectors[1], -FORCE, FORCE)
        motion = state.motion + STEP_S * rate_of_change(state.motion, force)  # explicit Euler
        return Cart(motion, state.steps + 1), {"fell": has_fallen(motion)}

    def done(self, state: Cart) -> Array:
        return (state.steps > 0) & has_fallen(state.motion) | (state.steps >= STEP_LIMIT)

    def metrics(self, totals: Mapping[str, float], ticks: int) -> dict[str, float | bool]:
        """The step in which the pole falls is counted."""
        return {
            "fitness": float(ticks),
            "mission_fraction": ticks / STEP_LIMIT,
            "fell": totals["fell"] > 0,
            "viable": ticks >= TARGET_FITNESS,
        }

    def observe(self, state: Cart) -> dict[str, Array]:
        return {"cart_x": state.motion[0], "pole_angle": state.motion[2]}

    def initial_state(self, state: Cart) -> Array:
        return state.motion
