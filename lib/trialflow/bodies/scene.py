"""What a world shows to a body's sensors."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import jax
from jax import Array

from trialflow.bodies.space import Arena
from trialflow.specs.bodies.senses import SpectralCamera


class Discs(NamedTuple):
    position: Array
    """[n, 2]"""
    radius: Sequence[float]
    is_present: Array


class Scene(NamedTuple):
    arena: Arena
    banks: Mapping[str, Discs]
    """For sector vision. The bank of the other agents leaves the observer out."""
    coloured: Discs
    """For cameras: the objects that have an appearance."""
    readings: Callable[[SpectralCamera], Sequence[Sequence[float]]]
    """[coloured objects, channels]: how each looks to a camera."""
    fields: Mapping[str, Callable[[Array], Array]]


def mixed(key: Array, purpose: int, seed: int) -> Array:
    """A component's key: that of the trial, agent and tick, with a 64-bit seed from the file."""
    for word in (purpose, *divmod(seed, 2**32)):
        key = jax.random.fold_in(key, word)
    return key
