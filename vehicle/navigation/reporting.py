"""Writing a vehicle's newest frame as a row of `vehicle.navigation.estimate`."""

import math

from vehicle.compiled import compiled
from vehicle.frames import cross, quaternion_of, to_body
from vehicle.navigation import estimate
from vehicle.navigation.drift import BOUND_FACTOR, MIN_UNCERTAINTY
from vehicle.navigation.estimate import NEVER, RANGES
from vehicle.navigation.intake import compute_timeout
from vehicle.navigation.layout import (
    ALTITUDE,
    ALTITUDE_CHANNEL,
    ANGLES,
    ANGLES_CHANNEL,
    ANGULAR_DISTURBANCE,
    BUOYANCY,
    CHANNEL_COUNT,
    CURRENT,
    DEPTH_CHANNEL,
    DISTURBANCE,
    FIX_CHANNEL,
    FORCE_BIAS,
    GYRO_BIAS,
    POSITION,
    RATES,
    SLOPE,
    VELOCITY,
    VELOCITY_CHANNEL,
    Channel,
    ChannelParameters,
    Filter,
    Frame,
    Parameters,
)
from vehicle.navigation.prediction import wrap_angle
from vehicle.navigation.samples import Sensor, SensorHealth
from vehicle.state import Array, Records

ABSENT, HEALTHY, LATE, SILENT, STUCK, JUMPED = map(int, SensorHealth)
RANGES_SENSOR = int(Sensor.RANGES)
RANGES_TIMEOUT = 3.0  # s
BLEND_SPEED_FRACTION = 0.4  # of the cruise speed: how fast a correction may move the position
MAX_SLOPE = 1.5


@compiled
def _compute_age(now: float, time: float) -> float:
    return NEVER if time == -math.inf else max(0.0, now - time)


@compiled
def _assess_health(settings: ChannelParameters, channel: Channel, now: float) -> int:
    if channel.sample_time == -math.inf:
        return ABSENT
    if now - channel.sample_time > compute_timeout(settings, channel) + channel.latency:
        return SILENT
    if channel.is_stuck:
        return STUCK
    if channel.is_jumped:
        return JUMPED
    return LATE if channel.latency > settings.latency else HEALTHY


@compiled
def _write_position(
    parameters: Parameters, kalman: Filter, frame: Frame, elapsed: float, row: Array
) -> None:
    """Follow the estimate at a limited speed, so that a correction never jolts guidance."""
    mean = frame.mean
    north = mean[POSITION] - kalman.position[0] - mean[VELOCITY] * elapsed
    east = mean[POSITION + 1] - kalman.position[1] - mean[VELOCITY + 1] * elapsed
    correction = math.sqrt(north * north + east * east)
    allowed = BLEND_SPEED_FRACTION * parameters.cruise_speed * elapsed
    remainder = 0.0 if elapsed > 1.0 else max(0.0, correction - allowed)
    fraction = remainder / correction if remainder else 0.0
    kalman.position[0] = row[estimate.POSITION] = mean[POSITION] - fraction * north
    kalman.position[1] = row[estimate.POSITION + 1] = mean[POSITION + 1] - fraction * east
    row[estimate.POSITION + 2] = mean[POSITION + 2]
    variance = frame.covariance[POSITION, POSITION] + frame.covariance[POSITION + 1, POSITION + 1]
    row[estimate.UNCERTAINTY] = (
        math.sqrt(BOUND_FACTOR**2 * max(0.0, variance) + MIN_UNCERTAINTY**2) + remainder
    )


@compiled
def _write_motion(frame: Frame, elapsed: float, row: Array) -> None:
    mean = frame.mean
    quaternion = quaternion_of(mean[ANGLES], mean[ANGLES + 1], mean[ANGLES + 2])
    velocity = to_body(quaternion, (mean[VELOCITY], mean[VELOCITY + 1], mean[VELOCITY + 2]))
    disturbance = to_body(
        quaternion, (mean[DISTURBANCE], mean[DISTURBANCE + 1], mean[DISTURBANCE + 2])
    )
    acceleration = to_body(quaternion, frame.acceleration)
    transport = cross(velocity, (mean[RATES], mean[RATES + 1], mean[RATES + 2]))
    for axis in range(3):
        if elapsed > 0.0:
            change = mean[RATES + axis] - row[estimate.RATES + axis]
            row[estimate.ACCELERATION + 3 + axis] = change / elapsed
        row[estimate.ATTITUDE + axis] = wrap_angle(mean[ANGLES + axis])
        row[estimate.VELOCITY + axis] = velocity[axis]
        row[estimate.RATES + axis] = mean[RATES + axis]
        row[estimate.ACCELERATION + axis] = acceleration[axis] + transport[axis]
        row[estimate.DISTURBANCE + axis] = disturbance[axis]
        row[estimate.DISTURBANCE + 3 + axis] = mean[ANGULAR_DISTURBANCE + axis]
        row[estimate.ACCELEROMETER_BIAS + axis] = mean[FORCE_BIAS + axis]
        row[estimate.GYRO_BIAS + axis] = mean[GYRO_BIAS + axis]
        variance = frame.covariance[VELOCITY + axis, VELOCITY + axis]
        row[estimate.VELOCITY_STD + axis] = math.sqrt(max(0.0, variance))


@compiled
def write_estimate(
    parameters: Parameters,
    settings: Records,
    kalman: Filter,
    channels: Records,
    frame: Frame,
    now: float,
    elapsed: float,
    row: Array,
) -> None:
    """Update `row`, which was last written `elapsed` seconds of frames ago."""
    mean, covariance = frame.mean, frame.covariance
    _write_position(parameters, kalman, frame, elapsed, row)
    _write_motion(frame, elapsed, row)
    row[estimate.ATTITUDE_AGE] = _compute_age(now, channels[ANGLES_CHANNEL].trusted_time)
    row[estimate.DEPTH_AGE] = _compute_age(now, channels[DEPTH_CHANNEL].trusted_time)
    row[estimate.VELOCITY_AGE] = _compute_age(now, channels[VELOCITY_CHANNEL].trusted_time)
    row[estimate.ALTITUDE_AGE] = _compute_age(now, channels[ALTITUDE_CHANNEL].trusted_time)
    row[estimate.FIX_AGE] = _compute_age(now, channels[FIX_CHANNEL].trusted_time)

    altimeter: Channel = channels[ALTITUDE_CHANNEL]
    has_lock = now - altimeter.trusted_time <= parameters.lock_timeout
    is_in_range = has_lock or mean[ALTITUDE] < parameters.max_altitude
    has_seabed = altimeter.trusted_time > -math.inf and is_in_range
    row[estimate.ALTITUDE] = mean[ALTITUDE] if has_lock else math.nan
    row[estimate.SEABED_DEPTH] = mean[POSITION + 2] + mean[ALTITUDE] if has_seabed else math.nan
    for axis in range(2):
        row[estimate.SEABED_SLOPE + axis] = min(MAX_SLOPE, max(-MAX_SLOPE, mean[SLOPE + axis]))
        row[estimate.CURRENT + axis] = mean[CURRENT + axis]
        row[estimate.FORCE_INNOVATION + axis] = kalman.force_innovation[axis]
    variance = max(0.0, covariance[CURRENT, CURRENT], covariance[CURRENT + 1, CURRENT + 1])
    row[estimate.CURRENT_STD] = math.sqrt(variance)
    row[estimate.NET_BUOYANCY] = parameters.net_buoyancy + mean[BUOYANCY]
    row[estimate.NET_BUOYANCY_STD] = math.sqrt(max(0.0, covariance[BUOYANCY, BUOYANCY]))
    row[estimate.SEA_SPEED] = math.sqrt(frame.swell_variance)
    row[estimate.JOLT], row[estimate.IMPACT] = kalman.jolt, kalman.impact

    for index in range(CHANNEL_COUNT):
        row[estimate.HEALTH + settings[index].sensor] = ABSENT
    for index in range(CHANNEL_COUNT):
        column = estimate.HEALTH + settings[index].sensor
        row[column] = max(row[column], _assess_health(settings[index], channels[index], now))
    ranges_age = now - kalman.ranges_time
    row[estimate.RANGES_AGE] = max(0.0, ranges_age) if ranges_age < math.inf else math.nan
    health = HEALTHY if ranges_age < RANGES_TIMEOUT else SILENT
    row[estimate.HEALTH + RANGES_SENSOR] = health if ranges_age < math.inf else ABSENT
    for beam in range(parameters.beam_count):
        row[RANGES + beam] = kalman.ranges[beam]
