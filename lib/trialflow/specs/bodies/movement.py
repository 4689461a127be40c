"""The parameters of a body's shape, actuators and dynamics."""

import math
from typing import ClassVar

from trialflow.specs.schema import spec
from trialflow.specs.values import Flag, NonNegative, Positive

SPEEDS, WHEELS, FORCES = "a speed and a rate of turn", "wheel speeds", "a force and a torque"
"""The commands that an actuator gives, and that dynamics take."""


@spec
class Disc:
    radius: Positive


@spec
class ForwardTurn:
    command: ClassVar[str] = SPEEDS
    ports: ClassVar[tuple[str, ...]] = "forward", "turn"

    max_forward: Positive
    max_turn: Positive
    """In radians. A `turn` of 0 is this much to the right, and 0.5 is straight on."""
    allow_reverse: Flag = False


@spec
class AntagonisticTurn:
    command: ClassVar[str] = SPEEDS
    ports: ClassVar[tuple[str, ...]] = "left_turn", "right_turn", "thrust"

    max_forward: Positive
    max_turn: Positive


@spec
class Wheels:
    command: ClassVar[str] = WHEELS
    ports: ClassVar[tuple[str, ...]] = "left_wheel", "right_wheel"

    max_speed: Positive
    allow_reverse: Flag = False


@spec
class PlanarForceYaw:
    command: ClassVar[str] = FORCES
    ports: ClassVar[tuple[str, ...]] = "force_forward", "force_left", "yaw_torque"

    max_force: Positive
    """An effector of 0 pushes this hard in reverse, and 0.5 not at all."""
    max_yaw: Positive


@spec
class Unicycle:
    command: ClassVar[str] = SPEEDS

    dt: Positive = 1.0
    linear_tau: NonNegative = 0.0
    angular_tau: NonNegative = 0.0


@spec
class DifferentialDrive:
    command: ClassVar[str] = WHEELS

    wheel_base: Positive
    dt: Positive = 1.0


@spec
class PlanarRigidBody:
    command: ClassVar[str] = FORCES

    dt: Positive = 1.0
    mass: Positive = 1.0
    moment_of_inertia: Positive = 1.0
    linear_drag: NonNegative = 0.0
    angular_drag: NonNegative = 0.0
    max_linear_speed: Positive = 10.0
    max_angular_speed: Positive = math.tau
