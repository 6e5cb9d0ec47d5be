"""Each vehicle's estimated motion, in the terms that the envelope works in."""

import math
import struct
from typing import Annotated

from vehicle.compiled import compiled
from vehicle.frames import Quaternion, cross, quaternion_of, to_world
from vehicle.model.thrusters import respond
from vehicle.navigation.estimate import (
    ACCELERATION,
    ATTITUDE,
    DISTURBANCE,
    RANGES,
    RATES,
    SEA_SPEED,
    SEABED_DEPTH,
    SPECIFIC_FORCE,
    UNCERTAINTY,
    VELOCITY,
)
from vehicle.state import Array, Records, VehicleState

_pack_scalars = struct.Struct(f"{SPECIFIC_FORCE - UNCERTAINTY}d").pack_into

CALM_SEA_SPEED = 0.04  # m/s


class Motion:
    """A record that the envelope derives from one row of `vehicle.navigation.estimate`."""

    has_heading: bool
    quaternion: Annotated[Array, 4]
    velocity: Annotated[Array, 3]  # world frame, like the next
    acceleration: Annotated[Array, 3]
    pushed: Annotated[Array, 6]  # the body accelerations that are due to thrust
    coming: Annotated[Array, 6]  # what those grow to, under the commands last checked
    heading: float
    turned: float  # rad since launch


def write_state_row(state: VehicleState, row: Array) -> None:
    """Write a state as a row of `vehicle.navigation.estimate`.

    A state without an estimate gives a level seabed, and no current or disturbance.
    """
    altitude, ranges, motion = state.altitude, state.ranges, state.get_motion()
    if len(motion) == len(row):  # the estimate's whole row
        row[...] = motion
    else:
        if state.estimate is not None:
            row[:RANGES] = state.estimate.row[:RANGES]
        elif altitude is not None:
            row[SEABED_DEPTH] = state.position.item(2) + altitude
        row[:UNCERTAINTY] = motion[:UNCERTAINTY]
    _pack_scalars(
        row,
        8 * UNCERTAINTY,
        state.position_uncertainty,
        math.nan if altitude is None else altitude,
        state.attitude_age,
        state.depth_age,
        state.velocity_age,
        state.altitude_age,
        state.fix_age,
        math.nan if ranges is None else state.ranges_age,
    )
    if ranges is not None and len(ranges) == len(row) - RANGES:
        row[RANGES:] = ranges


@compiled
def update_motion(
    motion: Motion, row: Array, thrusters: Records, curves: Records, applied: Array
) -> None:
    """Read this tick's `row`, and step the nominal `thrusters` under the `applied` commands."""
    quaternion = quaternion_of(row[ATTITUDE], row[ATTITUDE + 1], row[ATTITUDE + 2])
    body_velocity = row[VELOCITY], row[VELOCITY + 1], row[VELOCITY + 2]
    transport = cross((row[RATES], row[RATES + 1], row[RATES + 2]), body_velocity)
    # A wave's force reverses within seconds, so it is left out of the stopping distance.
    waves = row[SEA_SPEED] ** 2 / (row[SEA_SPEED] ** 2 + CALM_SEA_SPEED**2)
    body_acceleration = (
        row[ACCELERATION] + transport[0] - waves * row[DISTURBANCE],
        row[ACCELERATION + 1] + transport[1] - waves * row[DISTURBANCE + 1],
        row[ACCELERATION + 2] + transport[2] - waves * row[DISTURBANCE + 2],
    )
    velocity = to_world(quaternion, body_velocity)
    acceleration = to_world(quaternion, body_acceleration)
    for axis in range(3):
        motion.velocity[axis], motion.acceleration[axis] = velocity[axis], acceleration[axis]
    for axis in range(4):
        motion.quaternion[axis] = quaternion[axis]
    change = row[ATTITUDE + 2] - motion.heading
    motion.turned += ((change + math.pi) % math.tau - math.pi) * motion.has_heading
    motion.heading, motion.has_heading = row[ATTITUDE + 2], True
    for index in range(len(curves)):
        respond(thrusters[index], curves[index], applied[index])


@compiled
def get_quaternion(motion: Motion) -> Quaternion:
    quaternion = motion.quaternion
    return quaternion[0], quaternion[1], quaternion[2], quaternion[3]
