"""Rotations between the body and world frames, callable from Python and from compiled code.

Quaternions are x, y, z, w and turn body vectors into world ones. Vectors come back as tuples,
which compiled callers keep in registers.
"""

import math

from vehicle.compiled import compiled
from vehicle.state import Array

Vector = tuple[float, float, float]
Quaternion = tuple[float, float, float, float]


@compiled
def cross(a: Vector | Array, b: Vector | Array) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@compiled
def to_world(q: Quaternion | Array, body: Vector | Array) -> Vector:
    axis = (q[0], q[1], q[2])
    once = cross(axis, body)
    twice = cross(axis, once)
    return (
        body[0] + 2 * (q[3] * once[0] + twice[0]),
        body[1] + 2 * (q[3] * once[1] + twice[1]),
        body[2] + 2 * (q[3] * once[2] + twice[2]),
    )


@compiled
def to_body(q: Quaternion | Array, world: Vector | Array) -> Vector:
    return to_world((-q[0], -q[1], -q[2], q[3]), world)


@compiled
def quaternion_of(roll: float, pitch: float, yaw: float) -> Quaternion:
    sr, cr = math.sin(roll / 2), math.cos(roll / 2)
    sp, cp = math.sin(pitch / 2), math.cos(pitch / 2)
    sy, cy = math.sin(yaw / 2), math.cos(yaw / 2)
    return (
        sr * cp * cy - cr * sp * sy,
        cr * sp * cy + sr * cp * sy,
        cr * cp * sy - sr * sp * cy,
        cr * cp * cy + sr * sp * sy,
    )


@compiled
def attitude_of(q: Quaternion | Array) -> Vector:
    """Return roll, pitch and yaw."""
    x, y, z, w = q[0], q[1], q[2], q[3]
    return (
        math.atan2(2 * (w * x + y * z), 1 - 2 * (x * x + y * y)),
        math.asin(min(1.0, max(-1.0, 2 * (w * y - z * x)))),
        math.atan2(2 * (w * z + x * y), 1 - 2 * (y * y + z * z)),
    )


@compiled
def down_in_body(roll: float, pitch: float) -> Vector:
    """Return the direction of gravity in the body frame."""
    return -math.sin(pitch), math.sin(roll) * math.cos(pitch), math.cos(roll) * math.cos(pitch)


def warm_up_rotations() -> None:
    """Load the rotations that Python calls with tuples: a first call can take most of a second."""
    level = quaternion_of(0.0, 0.0, 0.0)
    to_body(level, to_world(level, down_in_body(0.0, 0.0)))
    attitude_of(level)
