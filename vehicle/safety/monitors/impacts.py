"""Detecting a collision from the estimated motion.

A sharp one is a jolt of the accelerometer that another measurement confirms, so that one bad sample
is not taken for it. A soft one is a loss of speed that neither thrust nor drag accounts for.
"""

import math
from typing import Annotated

from vehicle.compiled import compiled
from vehicle.frames import to_world
from vehicle.navigation.estimate import (
    CURRENT,
    DISTURBANCE,
    FORCE_INNOVATION,
    IMPACT,
    JOLT,
    RATES,
    SEA_SPEED,
    VELOCITY,
    VELOCITY_AGE,
)
from vehicle.safety.envelope.motion import Motion
from vehicle.state import Array, Records

IMPACT_SPEED, IMPACT_TIME = 0.15, 0.6  # m/s lost within this many seconds
MAX_REMAINING_FRACTION = 0.25  # of the speed: a gust slows the vehicle, and a wall stops it
MAX_EXPLAINED_FRACTION = 0.4  # of the loss, by thrust and drag
MAX_TURN_RATE = 0.8  # rad/s, beyond which the model's forces are too uncertain
SEA_SIGMAS, SEA_TIME = 7.0, 10.0  # times the RMS disturbance over this many seconds
WAVE_FREQUENCY = 1.3  # rad/s: that of waves with a period of 5 s
HISTORY_LENGTH = 64  # ticks

MIN_JOLT = 1.0  # m/s²: a real BlueROV2 Heavy's log shows changes of up to 0.6 at rest
GUST = 0.3  # m/s of current that may set in at once
MAX_REBOUND = 1.0  # m/s beyond the vehicle's speed: a larger jolt is a corrupt sample
DVL_WAIT_TIME = 3.0  # s of DVL age, after which a jolt is confirmed without it
# The drag of a hull whose speed has changed opposes the jolt: m/s of that, within this many s.
MIN_DRAG_RESPONSE, DRAG_RESPONSE_TIME = 0.1, 1.5


class CollisionRecord:
    time: float
    tick_count: int  # consecutive ticks with a usable velocity
    sea_variance: float  # of the horizontal disturbance
    averaging_time: float  # s behind it, which grows from the launch to `SEA_TIME`
    # By tick. Vectors are north and east.
    velocity: Annotated[Array, HISTORY_LENGTH, 2]
    deceleration: Annotated[Array, HISTORY_LENGTH]  # m/s² along the course, by thrust or the model
    sea_variances: Annotated[Array, HISTORY_LENGTH]
    # The last jolt, until it is confirmed or dismissed.
    has_jolt: bool
    jolt_time: float
    jolt: Annotated[Array, 2]  # m/s
    disturbance: Annotated[Array, 2]  # before it
    drag_response: float  # m/s against it, since


@compiled
def detect_collision(
    record: CollisionRecord,
    limits: Records,
    motion: Motion,
    row: Array,
    time: float,
    at_surface: bool,
) -> tuple[float, float]:
    """Return the m/s that a collision has cost, or zero, and the smallest change that counts."""
    body = row[DISTURBANCE], row[DISTURBANCE + 1], row[DISTURBANCE + 2]
    north, east, _ = to_world(motion.quaternion, body)
    lost, min_lost = _detect_speed_loss(record, limits, motion, row, time, north, east, at_surface)
    impact = _detect_jolt(record, limits, motion, row, time, north, east, at_surface)
    variance = min(north * north + east * east, 0.01 + 9 * record.sea_variance)
    record.averaging_time = min(SEA_TIME, record.averaging_time + limits.period / 2)
    record.sea_variance += (variance - record.sea_variance) * limits.period / record.averaging_time
    return (impact, MIN_JOLT * limits.period) if impact else (lost, min_lost)


@compiled
def _detect_speed_loss(
    record: CollisionRecord,
    limits: Records,
    motion: Motion,
    row: Array,
    time: float,
    north: float,
    east: float,
    at_surface: bool,
) -> tuple[float, float]:
    """`north` and `east` are the disturbance."""
    period, velocity = limits.period, motion.velocity
    # Speed that was lost unobserved, as in a dropout of the link or DVL, is no collision.
    is_unusable = time - record.time > period + IMPACT_TIME / 2
    is_unusable |= row[VELOCITY_AGE] > 2 * IMPACT_TIME
    is_unusable |= max(abs(row[RATES]), abs(row[RATES + 1]), abs(row[RATES + 2])) > MAX_TURN_RATE
    is_unusable |= at_surface and abs(row[VELOCITY + 2]) > IMPACT_SPEED  # the surface brakes a hull
    record.tick_count, record.time = 1 if is_unusable else record.tick_count + 1, time
    index = record.tick_count % HISTORY_LENGTH
    record.velocity[index, 0], record.velocity[index, 1] = velocity[0], velocity[1]
    record.sea_variances[index] = record.sea_variance
    window = min(HISTORY_LENGTH - 1, round(IMPACT_TIME / period))
    earlier = (record.tick_count - min(window, record.tick_count - 1)) % HISTORY_LENGTH
    before = math.hypot(record.velocity[earlier, 0], record.velocity[earlier, 1]) + 1e-9
    cosine, sine = record.velocity[earlier, 0] / before, record.velocity[earlier, 1] / before
    thrust = to_world(motion.quaternion, (motion.pushed[0], motion.pushed[1], motion.pushed[2]))
    modelled = (motion.acceleration[0] - north) * cosine + (motion.acceleration[1] - east) * sine
    record.deceleration[index] = max(0.0, -modelled, -thrust[0] * cosine - thrust[1] * sine)

    sea = max(math.sqrt(record.sea_variances[earlier]), WAVE_FREQUENCY * row[SEA_SPEED])
    sea *= SEA_SIGMAS * IMPACT_TIME
    min_lost, after = max(IMPACT_SPEED, sea), velocity[0] * cosine + velocity[1] * sine
    if record.tick_count <= window or min(before, before - after) < IMPACT_SPEED:
        return 0.0, min_lost
    explained = 0.0
    for back in range(window):
        explained += period * record.deceleration[(record.tick_count - back) % HISTORY_LENGTH]
    lost = before - after
    is_stopped = lost > min_lost and after < MAX_REMAINING_FRACTION * before
    return lost if is_stopped and explained < MAX_EXPLAINED_FRACTION * lost else 0.0, min_lost


@compiled
def _detect_jolt(
    record: CollisionRecord,
    limits: Records,
    motion: Motion,
    row: Array,
    time: float,
    north: float,
    east: float,
    at_surface: bool,
) -> float:
    """Return the velocity change of a jolt on the tick on which it is confirmed, or zero."""
    if record.has_jolt:
        size = math.hypot(record.jolt[0], record.jolt[1])
        if time - record.jolt_time <= DRAG_RESPONSE_TIME and not row[JOLT]:
            change_north = row[FORCE_INNOVATION] + north - record.disturbance[0]
            change_east = row[FORCE_INNOVATION + 1] + east - record.disturbance[1]
            along = (change_north * record.jolt[0] + change_east * record.jolt[1]) / size
            record.drag_response -= along * limits.period
        has_response = record.drag_response > max(MIN_DRAG_RESPONSE, 4 * row[SEA_SPEED])
        is_sustained = record.drag_response < -size  # a gust, or a release into a current
        if (row[IMPACT] > 0 and not is_sustained) or (
            row[VELOCITY_AGE] > DVL_WAIT_TIME and has_response
        ):
            record.has_jolt = False
            return float(row[IMPACT] or size)
        is_dismissed = time - row[VELOCITY_AGE] >= record.jolt_time
        record.has_jolt = not is_dismissed and time - record.jolt_time < DVL_WAIT_TIME
    if row[JOLT] == 0 or at_surface or record.has_jolt:  # waves and handling shake a floating hull
        return 0.0

    flow = math.hypot(motion.velocity[0] - row[CURRENT], motion.velocity[1] - row[CURRENT + 1])
    gust = 0.0
    for axis in range(2):
        slope = limits.linear_drag[axis] + limits.quadratic_drag[axis] * (2 * flow + GUST)
        gust = max(gust, GUST * slope)
    speed = math.hypot(motion.velocity[0], motion.velocity[1])
    if MIN_JOLT + gust / 2 < row[JOLT] < (2 * speed + MAX_REBOUND) / limits.period:
        record.has_jolt, record.jolt_time, record.drag_response = True, time, 0.0
        record.disturbance[0], record.disturbance[1] = north, east
        scale = row[JOLT] / (math.hypot(row[FORCE_INNOVATION], row[FORCE_INNOVATION + 1]) + 1e-9)
        for axis in range(2):
            record.jolt[axis] = scale * row[FORCE_INNOVATION + axis] * limits.period + 1e-9
    return 0.0
