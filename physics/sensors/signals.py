"""The true quantities that sensors measure, as one row of floats for each vehicle."""

import math

from physics.scene.environment import compute_wave_pressure
from vehicle.compiled import compiled
from vehicle.frames import attitude_of, to_body, to_world
from vehicle.spec import GRAVITY
from vehicle.state import Array, Records

# The column at which each quantity starts.
ATTITUDE_SIGNAL = 0  # roll, pitch, yaw, p, q, r
FORCE_SIGNAL = 6  # forward, right, down
VELOCITY_SIGNAL = 9  # u, v, w
POSITION_SIGNAL = 12  # north, east
DEPTH_SIGNAL = 14  # the pressure, in m of water
SUBMERGENCE_SIGNAL = 15  # m below the instantaneous surface
ALTITUDE_SIGNAL = 16
RANGES_SIGNAL = 17  # one column for each beam, to the end of the row


@compiled
def update_signals(
    state: Records, environment: Records, motion: Array, period: float, signals: Array
) -> None:
    """Write every signal that follows from `motion`: all but the altitude and the ranges."""
    q = (motion[3], motion[4], motion[5], motion[6])
    attitude, velocity = attitude_of(q), to_world(q, (motion[7], motion[8], motion[9]))
    previous_q, previous_velocity = state.previous_quaternion, state.previous_velocity
    if state.is_restarted:
        previous_q[0], previous_q[1], previous_q[2], previous_q[3] = q
        previous_velocity[0], previous_velocity[1], previous_velocity[2] = velocity

    # The mean specific force of the last period, in the body frame at the middle of that period.
    dot = q[0] * previous_q[0] + q[1] * previous_q[1] + q[2] * previous_q[2] + q[3] * previous_q[3]
    sign, norm = math.copysign(1.0, dot), math.sqrt(2 + 2 * abs(dot))
    force = to_body(
        (
            (q[0] + sign * previous_q[0]) / norm,
            (q[1] + sign * previous_q[1]) / norm,
            (q[2] + sign * previous_q[2]) / norm,
            (q[3] + sign * previous_q[3]) / norm,
        ),
        (
            (velocity[0] - previous_velocity[0]) / period,
            (velocity[1] - previous_velocity[1]) / period,
            (velocity[2] - previous_velocity[2]) / period - GRAVITY,
        ),
    )
    previous_q[0], previous_q[1], previous_q[2], previous_q[3] = q
    for axis in range(3):
        previous_velocity[axis] = velocity[axis]
        signals[ATTITUDE_SIGNAL + axis] = attitude[axis]
        signals[ATTITUDE_SIGNAL + 3 + axis] = motion[10 + axis]
        signals[FORCE_SIGNAL + axis] = force[axis]
        signals[VELOCITY_SIGNAL + axis] = motion[7 + axis]
    signals[POSITION_SIGNAL], signals[POSITION_SIGNAL + 1] = motion[0], motion[1]
    elevation, pressure = compute_wave_pressure(environment, motion)
    signals[DEPTH_SIGNAL], signals[SUBMERGENCE_SIGNAL] = motion[2] + pressure, motion[2] + elevation
