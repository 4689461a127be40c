"""Encoders, from the readings of their sensors to receptors."""

import jax.numpy as jnp
import numpy as np
from jax import Array

from trialflow.specs.bodies.senses import BilateralContrast, Identity


def identity(p: Identity, *readings: Array) -> Array:
    return jnp.concatenate(readings)


def bilateral_contrast(p: BilateralContrast, left: Array, right: Array) -> Array:
    # A smaller epsilon would round to 0, and two readings of 0 would then give no number.
    epsilon = max(p.epsilon, float(np.finfo(left.dtype).tiny))
    return jnp.clip(0.5 + 0.5 * (right - left) / (abs(left) + abs(right) + epsilon), 0, 1)
