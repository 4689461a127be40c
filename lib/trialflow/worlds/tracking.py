"""Tracking: a fixed observer turns to follow a stimulus that circles it."""

import math
from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from trialflow.arithmetic import gaze_deg, opposed, uniform
from trialflow.specs.catalogue.tasks import TrackingOptions
from trialflow.worlds.angles import wrap
from trialflow.worlds.interface import Metrics, Tallies, Totals, World, sign

REVERSAL_TICKS = 720
PLATEAU_DEG = 4.0


class Scene(NamedTuple):
    heading: Array
    stimulus: Array
    direction: Array
    """+1 or −1: the way the stimulus is moving."""
    tick: Array


class Tracking(World[TrackingOptions, Scene]):
    def reset(self, key: Array) -> Scene:
        o = self.options
        draws = uniform(key, (3,))
        random = (math.tau * draws[0], math.tau * draws[1], sign(draws[2]))
        start = random if o.randomize_start else (math.pi / 2, 0.0, 1.0)
        heading, stimulus, direction = (
            jnp.asarray(default if given is None else given, float)
            for default, given in zip(start, (o.theta0, o.phi0, o.direction0), strict=True)
        )
        return Scene(heading, stimulus, direction, jnp.int32(0))

    def sense(self, state: Scene, key: Array | None = None) -> Array:
        o = self.options
        miss = wrap(jnp.degrees(state.heading) + gaze_deg(o) - jnp.degrees(state.stimulus), 180)
        return o.sensory_gain * jnp.where(abs(miss) <= PLATEAU_DEG, 1, jnp.exp(-(miss**2) / 10))

    def step(self, state: Scene, effectors: Array, key: Array) -> tuple[Scene, Tallies]:
        turn = jnp.radians(self.options.movement_amp * (effectors[0] - effectors[1]))
        heading = wrap(state.heading + turn)
        stimulus = wrap(state.stimulus + state.direction * self.options.stim_speed_rad)
        tick = state.tick + 1
        direction = jnp.where(tick % REVERSAL_TICKS == 0, -state.direction, state.direction)
        error = abs(wrap(heading - stimulus))
        tallies = {
            "track_score": jnp.cos(error),
            "mean_abs_error_deg": jnp.degrees(error),
            "frac_within_30deg": error <= math.radians(30),
        }
        return Scene(heading, stimulus, direction, tick), tallies

    def metrics(self, totals: Totals, ticks: int, window: int) -> Metrics:
        return {name: total / ticks for name, total in totals.items()}

    def reference(self, state: Scene) -> Array:
        error = jnp.degrees(wrap(state.stimulus - state.heading))
        return opposed(jnp.nan_to_num(error / self.options.movement_amp))

    def observe(self, state: Scene) -> dict[str, Array]:
        in_view = (self.sense(state).max() >= 0.5).astype(float)
        return {"heading": state.heading, "stimulus": state.stimulus, "object_in_view": in_view}
