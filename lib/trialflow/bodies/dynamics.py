"""Dynamics: one step of a body's motion under a command, before any wall."""

import jax.numpy as jnp
from jax import Array

from trialflow.bodies.space import Motion, around, lag, length, rotated, unit
from trialflow.specs.bodies.movement import DifferentialDrive, PlanarRigidBody, Unicycle


def turn_and_move(motion: Motion, speed: Array, turn_rate: Array, dt: float) -> Motion:
    """Along the new heading. It takes one body, or many along the leading axes."""
    heading = around(motion.heading + turn_rate * dt)
    velocity = speed[..., None] * unit(heading)
    return Motion(motion.position + velocity * dt, heading, velocity, turn_rate)


def unicycle(p: Unicycle, motion: Motion, command: Array) -> Motion:
    speed = jnp.sum(motion.velocity * unit(motion.heading))
    speed += lag(p.linear_tau, p.dt) * (command[0] - speed)
    turn_rate = motion.turn_rate + lag(p.angular_tau, p.dt) * (command[1] - motion.turn_rate)
    return turn_and_move(motion, speed, turn_rate, p.dt)


def differential_drive(p: DifferentialDrive, motion: Motion, command: Array) -> Motion:
    left, right = command
    return turn_and_move(motion, (left + right) / 2, (right - left) / p.wheel_base, p.dt)


def planar_rigid_body(p: PlanarRigidBody, motion: Motion, command: Array) -> Motion:
    force = rotated(command[:2], motion.heading)
    velocity = motion.velocity + p.dt * (force / p.mass - p.linear_drag * motion.velocity)
    velocity *= p.max_linear_speed / jnp.maximum(length(velocity), p.max_linear_speed)
    spin = command[2] / p.moment_of_inertia - p.angular_drag * motion.turn_rate
    turn_rate = jnp.clip(motion.turn_rate + p.dt * spin, -p.max_angular_speed, p.max_angular_speed)
    heading = around(motion.heading + turn_rate * p.dt)
    return Motion(motion.position + velocity * p.dt, heading, velocity, turn_rate)
