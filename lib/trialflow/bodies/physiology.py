"""Physiology: variables that drift, are felt as receptors, and can kill."""

import math
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from trialflow.arithmetic import accumulated
from trialflow.bodies.scene import mixed
from trialflow.specs.bodies.physiology import NoPhysiology, Regulated, Variable

_FEEDBACK = 3
_ROUNDING = 4e-7
"""Of its largest value: 100 steps of 0.01 reach a threshold at 1, though floats fall just short."""


class Vitals(NamedTuple):
    values: Array
    """[variables]"""
    dropped: Array
    """What rounding has dropped from each, which a slow drift would otherwise lose."""
    ticks: Array
    """How many it has lived into, and so the tick of its death."""
    death_variable: Array
    """The one that failed, from 1; 0 while it lives."""

    @property
    def is_alive(self) -> Array:
        return self.death_variable == 0


def born(p: NoPhysiology | Regulated) -> Vitals:
    values = [v.maximum if v.initial is None else v.initial for v in p.variables]
    return Vitals(jnp.array(values, float), jnp.zeros(len(values)), jnp.int32(0), jnp.int32(0))


def none(p: NoPhysiology, vitals: Vitals, key: Array) -> Array:
    """Its receptors, of which there are none."""
    return jnp.zeros(0)


def regulated(p: Regulated, vitals: Vitals, key: Array) -> Array:
    """Its receptors, one for each variable."""
    draws = jax.random.uniform(mixed(key, _FEEDBACK, p.seed), vitals.values.shape, jnp.float32)
    each = zip(p.variables, vitals.values, draws, strict=True)
    return jnp.array([_feedback(*own, vitals.ticks) for own in each], float)


def updated(p: NoPhysiology | Regulated, vitals: Vitals, exposures: Array) -> Vitals:
    """After one tick with `exposures` [variables]. Death is final."""
    drift, low, high = (
        jnp.array([getattr(v, key) for v in p.variables], float)
        for key in ("drift", "minimum", "maximum")
    )
    total, dropped = accumulated(jnp.stack([vitals.values, vitals.dropped]), drift + exposures)
    values, cause = jnp.clip(total, low, high), jnp.int32(0)
    dropped = jnp.where(values == total, dropped, 0)
    for number, v in enumerate(p.variables):
        cause = jnp.where((cause == 0) & _has_failed(v, values[number]), number + 1, cause)
    after = Vitals(values, dropped, vitals.ticks + 1, cause)
    return Vitals(*(jnp.where(vitals.is_alive, *pair) for pair in zip(after, vitals, strict=True)))


def _has_failed(v: Variable, value: Array) -> Array | bool:
    limit, slack = v.failure_threshold, _ROUNDING * max(abs(v.minimum), abs(v.maximum))
    if v.failure == "below":
        return value <= (v.minimum if limit is None else limit) + slack
    return v.failure == "above" and value >= (v.maximum if limit is None else limit) - slack


def _deficit(v: Variable, value: Array) -> Array:
    setpoint = v.maximum if v.setpoint is None else v.setpoint
    spans = {"below": v.minimum - setpoint, "above": v.maximum - setpoint}
    deficit = jnp.zeros_like(value)
    for side, span in spans.items():
        if span and v.deficit in (side, "distance"):
            deficit += jnp.clip((value - setpoint) / span, 0, 1)
    return deficit


def _urgency(v: Variable, deficit: Array) -> Array:
    match v.curve:
        case "linear":
            return deficit
        case "constant":
            return jnp.full_like(deficit, v.curve_value)
        case "power":
            return deficit**v.curve_exponent
        case "threshold":
            return (deficit >= v.curve_threshold).astype(deficit.dtype)
        case "logistic":
            # As tanh, the rescaled curve keeps its precision at any slope.
            low, high = (math.tanh(v.curve_slope * (end - v.curve_midpoint) / 2) for end in (0, 1))
            own = jnp.tanh(v.curve_slope * (deficit - v.curve_midpoint) / 2)
            return jnp.clip((own - low) / (high - low), 0, 1)


def _feedback(v: Variable, value: Array, draw: Array, tick: Array) -> Array | float:
    urgency = _urgency(v, _deficit(v, value))
    match v.feedback_mode:
        case "off":
            return 0.0
        case "tonic":
            return v.gain * urgency
        case "bernoulli":
            return jnp.where(draw < v.emission_p * urgency, v.gain, 0)
        case "replay":
            count = len(v.feedback_values)
            replayed = jnp.array(v.feedback_values, float)[tick % count]
            return jnp.where(v.feedback_cycle | (tick < count), replayed, 0)
