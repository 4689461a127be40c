"""Sensors. Each takes its parameters, a `View` and its state; it gives a state and readings."""

import itertools
import math
import zlib
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from trialflow.bodies.scene import Scene, mixed
from trialflow.bodies.space import Motion, lag, length, rotated, unit
from trialflow.specs.bodies.senses import FieldProbe, SectorVision, SpectralCamera

State = dict[str, Array]
_SHAM, _SHARED, _INDEPENDENT = range(3)


class View(NamedTuple):
    id: str
    """The sensor's."""
    scene: Scene
    motion: Motion
    radius: float
    key: Array

    def mounted(self, mount: tuple[float, ...]) -> Array:
        offset = rotated(jnp.array(mount, float), self.motion.heading)
        return self.scene.arena.inside(self.motion.position + offset)


def initial_state(p: Any) -> State:
    return {"value": jnp.array(p.initial, float)} if isinstance(p, FieldProbe) else {}


def spectral_camera(p: SpectralCamera, view: View, state: State) -> tuple[State, Array]:
    arena, discs = view.scene.arena, view.scene.coloured
    if not len(discs.radius):
        return state, jnp.zeros(len(p.channels) * p.rays)
    half = math.radians(p.field_of_view_deg) / 2 * (p.rays > 1)
    fan = math.radians(p.yaw_deg) + np.linspace(-half, half, p.rays)
    rays = unit(view.motion.heading + fan)[:, None, None]
    # On a torus, a long ray can meet an object by another way than the shortest.
    laps = int((p.range + max(discs.radius)) / arena.size + 0.5) * arena.is_torus
    images = np.array([*itertools.product(range(-laps, laps + 1), repeat=2)]) * arena.size
    offsets = arena.shortest(discs.position - view.mounted(p.mount))[:, None] + images
    radius = jnp.array(discs.radius)[:, None]
    along = offsets[..., 0] * rays[..., 0] + offsets[..., 1] * rays[..., 1]  # [ray, object, image]
    aside = offsets[..., 0] * rays[..., 1] - offsets[..., 1] * rays[..., 0]
    chord = jnp.sqrt(jnp.maximum(radius**2 - aside**2, 0))
    distance = jnp.maximum(along - chord, 0)
    is_hit = (abs(aside) <= radius) & (along + chord >= 0) & (distance <= p.range)
    distance = jnp.where(is_hit & discs.is_present[:, None], distance, jnp.inf).min(axis=2)
    seen = jnp.array(view.scene.readings(p), float)[distance.argmin(axis=1)]
    return state, jnp.where(jnp.isfinite(distance.min(axis=1)), seen.T, 0).ravel()


def sector_vision(p: SectorVision, view: View, state: State) -> tuple[State, Array]:
    if p.mode == "blind":
        return state, jnp.zeros(p.channels)
    discs, span = view.scene.banks[p.source], math.radians(p.field_of_view_deg)
    offsets = view.scene.arena.shortest(discs.position - view.motion.position)
    gap = jnp.maximum(length(offsets) - view.radius - jnp.array(discs.radius), 0)
    own = rotated(offsets, -view.motion.heading)
    bearing = jnp.arctan2(own[:, 1], own[:, 0])
    sector = jnp.clip(jnp.floor((bearing / span + 0.5) * p.channels), 0, p.channels - 1)
    nearness = p.gain * jnp.maximum(1 - gap / p.range, 0) ** p.distance_exponent
    nearness = jnp.where(discs.is_present & (abs(bearing) <= span / 2), nearness, 0)
    seen = jnp.where(sector == jnp.arange(p.channels)[:, None], nearness, 0).max(axis=1, initial=0)
    if p.mode == "bearing_sham":
        key = mixed(view.key, _SHAM, p.sham_seed)
        seen = jnp.roll(seen, jax.random.randint(key, (), 1, p.channels, jnp.int32))
    return state, seen


def field_probe(p: FieldProbe, view: View, state: State) -> tuple[State, Array]:
    field = view.scene.fields[p.channel](view.mounted(p.mount))
    value = reading = state["value"] + lag(p.response_tau, p.dt) * (field - state["value"])
    own_seed = zlib.crc32(view.id.encode()) if p.independent_seed is None else p.independent_seed
    noises = (p.shared_sigma, _SHARED, p.shared_seed), (p.independent_sigma, _INDEPENDENT, own_seed)
    for sigma, purpose, seed in noises:
        if sigma:
            reading += sigma * jax.random.normal(mixed(view.key, purpose, seed), (), jnp.float32)
    return {"value": value}, jnp.clip(reading, p.minimum, p.maximum)[None]
