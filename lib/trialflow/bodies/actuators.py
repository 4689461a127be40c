"""Actuators, from effectors in [0, 1] to the command that dynamics take."""

import jax.numpy as jnp
from jax import Array

from trialflow.specs.bodies.movement import AntagonisticTurn, ForwardTurn, PlanarForceYaw, Wheels


def _signed(effectors: Array, is_signed: bool = True) -> Array:
    return 2 * effectors - 1 if is_signed else effectors


def forward_turn(p: ForwardTurn, effectors: Array) -> Array:
    forward, turn = effectors
    return jnp.stack(
        [p.max_forward * _signed(forward, p.allow_reverse), p.max_turn * _signed(turn)]
    )


def antagonistic_turn(p: AntagonisticTurn, effectors: Array) -> Array:
    left, right, thrust = effectors
    return jnp.stack([p.max_forward * thrust, p.max_turn * (left - right)])


def differential_drive(p: Wheels, effectors: Array) -> Array:
    return p.max_speed * _signed(effectors, p.allow_reverse)


def planar_force_yaw(p: PlanarForceYaw, effectors: Array) -> Array:
    return jnp.array([p.max_force, p.max_force, p.max_yaw]) * _signed(effectors)
