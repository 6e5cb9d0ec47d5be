"""From rates of position and heading to a body-frame reference, for one vehicle or a fleet."""

import math

from vehicle.compiled import compiled
from vehicle.frames import quaternion_of, to_body
from vehicle.state import Array


@compiled
def steer(
    ranges: Array,
    gain: float,
    attitude: Array,
    rates: tuple[float, float, float, float],
    reference: Array,
) -> None:
    """Write the reference for rates of north, east, depth and heading, levelling at `gain`."""
    roll, pitch = attitude[0], attitude[1]
    turn = quaternion_of(roll, pitch, attitude[2])
    across = to_body(turn, (rates[0], rates[1], 0.0))
    down = to_body(turn, (0.0, 0.0, min(ranges[2], max(-ranges[2], rates[2]))))
    # Too fast a horizontal velocity is scaled as a whole, which keeps its course.
    excess = 1.0
    for axis in range(2):
        if ranges[axis] > 0:
            excess = max(excess, abs(across[axis]) / ranges[axis])
    for axis in range(3):
        reference[axis] = across[axis] / excess + down[axis]
    heading_rate = min(ranges[5], max(-ranges[5], rates[3]))
    pitch_rate, sin, cos = -gain * pitch, math.sin(roll), math.cos(roll)
    reference[3] = -gain * roll - math.sin(pitch) * heading_rate
    reference[4] = cos * pitch_rate + sin * math.cos(pitch) * heading_rate
    reference[5] = cos * math.cos(pitch) * heading_rate - sin * pitch_rate
    for axis in range(6):
        reference[axis] = min(ranges[axis], max(-ranges[axis], reference[axis]))


@compiled
def steer_to_level(
    ranges: Array,
    gain: float,
    motion: Array,
    velocity: complex,
    depth: float,
    heading: float,
    turn_rate: float,
    reference: Array,
) -> None:
    """Write the reference for a velocity, north + i·east, that closes on a depth and a heading.

    `motion` is that of `VehicleState.get_motion`.
    """
    position, attitude = motion[:3], motion[3:6]
    turn_rate += gain * ((heading - attitude[2] + math.pi) % math.tau - math.pi)
    rates = velocity.real, velocity.imag, gain * (depth - position[2]), turn_rate
    steer(ranges, gain, attitude, rates, reference)
