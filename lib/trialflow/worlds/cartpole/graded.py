"""CartPole with graded receptors and one frame a tick, and three variants of it."""

import math
from typing import ClassVar

import jax.numpy as jnp
from jax import Array

from trialflow.specs.catalogue.tasks import ControlOptions
from trialflow.worlds.angles import wrap
from trialflow.worlds.cartpole.physics import GRAVITY, STEP_S, Cart, CartPole, Ranges, launch, push
from trialflow.worlds.interface import Metrics, Tallies, Totals


class _Graded(CartPole[ControlOptions]):
    scales: ClassVar[tuple[float, ...]]
    """The value at which each receptor reads 1."""
    dead_zone: ClassVar[float] = 0.0
    starts: ClassVar[Ranges] = ((-1.2, 1.2), (-0.05, 0.05), (-0.10475, 0.10475), (-0.05, 0.05))

    def reset(self, key: Array) -> Cart:
        return launch(self.starts, key)

    def sense(self, state: Cart, key: Array) -> Array:
        scaled = state.motion / jnp.asarray(self.scales, float)
        return jnp.clip(jnp.stack([-scaled, scaled], axis=1), 0, 1).ravel()

    def step(self, state: Cart, effectors: Array, key: Array) -> tuple[Cart, Tallies]:
        lead = effectors[0] - effectors[1]
        force = jnp.where(abs(lead) < self.dead_zone, 0, jnp.where(lead >= 0, -1, 1)) * self.force
        change = self.rate_of_change(state.motion, force)
        # Semi-implicit Euler: the positions move by the new velocities.
        velocities = state.motion[1::2] + STEP_S * change[1::2]
        motion = jnp.stack([state.motion[::2] + STEP_S * velocities, velocities], axis=1).ravel()
        tallies = {"fell": self.has_fallen(motion), "upright": (1 + jnp.cos(motion[2])) / 2}
        return Cart(motion, state.steps + 1), tallies

    def metrics(self, totals: Totals, ticks: int, window: int) -> Metrics:
        balanced = ticks - totals["fell"]
        return {
            "score": balanced / window,
            "steps_balanced": balanced,
            "mean_uprightness": totals["upright"] / window,
            "fell": totals["fell"] > 0,
        }


class Plain(_Graded):
    scales = (2.4, 1.0, 0.2095, 1.0)
    dead_zone = 0.05

    def metrics(self, totals: Totals, ticks: int, window: int) -> Metrics:
        """Unlike in the variants, the step in which the pole falls is counted."""
        return {"score": ticks / window, "steps_balanced": ticks, "fell": totals["fell"] > 0}


class Hard(_Graded):
    scales = (2.4, 5.0, 0.12, 5.0)
    half_length, force, angle_limit = 0.75, 8.0, 0.12


class Long(_Graded):
    scales = (2.4, 5.0, 0.2095, 5.0)
    half_length = 1.0


class Swingup(_Graded):
    scales = (20.0, 5.0, math.pi, 8.0)
    x_limit, angle_limit = 20.0, math.inf
    starts = ((-0.25, 0.25), (-0.05, 0.05), (math.pi - 0.08, math.pi + 0.08), (-0.05, 0.05))

    def metrics(self, totals: Totals, ticks: int, window: int) -> Metrics:
        return {"mean_uprightness": totals["upright"] / window, "fell": totals["fell"] > 0}

    def reference(self, state: Cart) -> Array:
        """Pump the pole's energy toward that of standing still upright, and then balance it."""
        x, velocity, angle, spin = state.motion
        length, cos = self.half_length, jnp.cos(angle)
        energy = (length * spin) ** 2 / 2 + GRAVITY * length * (cos - 1)
        urge = energy * spin * cos + 0.1 * x + 0.2 * velocity
        left = jnp.where(abs(urge) < 1e-9, wrap(angle) >= 0, urge < 0)
        return jnp.where(abs(wrap(angle)) < 0.22, super().reference(state), push(left))
