"""What every cart and pole has in common."""

from typing import ClassVar, NamedTuple, TypeVar

import jax.numpy as jnp
from jax import Array

from trialflow.arithmetic import uniform
from trialflow.worlds.angles import wrap
from trialflow.worlds.interface import World

GRAVITY = 9.8
POLE_MASS, TOTAL_MASS = 0.1, 1.1
STEP_S = 0.02

Options = TypeVar("Options")
Ranges = tuple[tuple[float, ...], ...]


class Cart(NamedTuple):
    motion: Array
    """[4]: position, velocity, the pole's angle from upright, and its angular velocity."""
    steps: Array


def launch(ranges: Ranges, key: Array) -> Cart:
    low, high = jnp.asarray(ranges).T
    return Cart(low + (high - low) * uniform(key, (4,)), jnp.int32(0))


def push(left: Array) -> Array:
    return jnp.stack([left, ~left]).astype(float)


class CartPole(World[Options, Cart]):
    half_length: ClassVar[float] = 0.5
    force: ClassVar[float] = 10.0
    x_limit: ClassVar[float] = 2.4
    angle_limit: ClassVar[float] = 0.2095

    def rate_of_change(self, motion: Array, force: Array) -> Array:
        _, velocity, angle, spin = motion
        sin, cos, length = jnp.sin(angle), jnp.cos(angle), self.half_length
        drive = (force + POLE_MASS * length * spin**2 * sin) / TOTAL_MASS
        angular = (GRAVITY * sin - drive * cos) / (
            length * (4 / 3 - POLE_MASS * cos**2 / TOTAL_MASS)
        )
        linear = drive - POLE_MASS * length * angular * cos / TOTAL_MASS
        return jnp.stack([velocity, linear, spin, angular])

    def has_fallen(self, motion: Array) -> Array:
        return (abs(motion[0]) > self.x_limit) | (abs(motion[2]) > self.angle_limit)

    def done(self, state: Cart) -> Array:
        return (state.steps > 0) & self.has_fallen(state.motion)

    def reference(self, state: Cart) -> Array:
        x, velocity, angle, spin = state.motion
        return push(80 * wrap(angle) + 18 * spin + x + 2 * velocity < 0)

    def observe(self, state: Cart) -> dict[str, Array]:
        return {"cart_x": state.motion[0], "pole_angle": state.motion[2]}

    def initial_state(self, state: Cart) -> Array:
        return state.motion
