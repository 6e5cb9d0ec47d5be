"""Telling a stuck sensor, which repeats one value as if it were new, from a coarse or steady one.

A sensor that resolves its own noise never repeats for long. Any other is stuck once the remaining
sensors, or the thrust, say that its value should have changed.
"""

import math

from vehicle.compiled import compiled
from vehicle.navigation.layout import (
    ALTITUDE_CHANNEL,
    ANGLES_CHANNEL,
    CHANNEL_COUNT,
    DEPTH_CHANNEL,
    FIX_CHANNEL,
    GYRO_CHANNEL,
    RATES,
    VELOCITY,
    VELOCITY_CHANNEL,
    Channel,
    ChannelParameters,
    Frame,
    Parameters,
)
from vehicle.state import Array, Records

MIN_REVERSAL_COUNT = 2  # changes of direction that show a sensor's noise
FINE_RESOLUTION = 0.1  # of the noise: a single value then repeats on 3 % of samples
STUCK_TIME, STUCK_REPEAT_COUNT = 0.5, 3
MAX_EXPECTED_CHANGE = 0.2  # m, m/s or rad/s: no sensor is too coarse to show it
MAX_RESOLUTION = 0.1  # m
SURFACE_CREEP = 0.02  # m/s of apparent descent that a floating vehicle may show indefinitely
HEAVE_RESPONSE = 1 / 3  # the fraction of the model's terminal speed that even a fouled hull makes
MAX_VELOCITY_AGE = 1.2  # s


@compiled
def check_repeat(
    index: int,
    parameters: Parameters,
    settings: ChannelParameters,
    channel: Channel,
    frame: Frame,
    time: float,
    values: Array,
) -> bool:
    """Record a raw sample, and return whether it is a repeat that must not be fused."""
    change_squared, has_reversed = 0.0, False
    for axis in range(settings.value_count):
        change = values[axis] - channel.values[axis]
        change_squared += change * change
        has_reversed |= change * channel.change[axis] < 0
    if change_squared > 0.0 or channel.sample_time == -math.inf:
        if channel.sample_time > -math.inf:
            channel.reversal_count += has_reversed
            for axis in range(settings.value_count):
                channel.change[axis] = values[axis] - channel.values[axis]
                if channel.change[axis] != 0.0:
                    channel.resolution = min(channel.resolution, abs(channel.change[axis]))
            # Clipped, so that an outlier does not pass for vibration.
            limit = 9 * max(channel.change_variance, settings.noise[0] ** 2, 1e-6)
            variance = min(limit, change_squared / (2 * settings.value_count))
            channel.change_variance += 0.03 * (variance - channel.change_variance)
        for axis in range(settings.value_count):
            channel.values[axis] = values[axis]
        if channel.is_stuck:
            channel.agreement_count = 0
        channel.min_value = min(channel.min_value, values[0])
        channel.change_time, channel.reference_thrust = time, frame.thrust[2]
        channel.repeat_count, channel.expected_change, channel.is_stuck = 0, 0.0, False
        return False

    channel.repeat_count += 1
    channel.has_repeated = True
    is_noisy, limit = channel.reversal_count >= MIN_REVERSAL_COUNT, MAX_EXPECTED_CHANGE
    if settings.value_count == 3:  # all three values must repeat
        is_noisy &= channel.resolution < settings.noise[0]
    elif settings.value_count == 1:
        is_noisy &= channel.resolution < FINE_RESOLUTION * settings.noise[0]
        limit += min(channel.resolution, MAX_RESOLUTION) / 2 + 4 * math.sqrt(frame.swell_variance)
    if index == DEPTH_CHANNEL and values[0] <= min(channel.min_value, parameters.surface_depth):
        is_noisy = False  # a driver may clamp the depth at the surface
    if index == FIX_CHANNEL:
        limit += 3 * values[2]
    is_contradicted = abs(channel.expected_change) > limit
    is_lasting = (
        time - channel.change_time >= STUCK_TIME and channel.repeat_count >= STUCK_REPEAT_COUNT
    )
    channel.is_stuck |= is_lasting and (is_noisy or is_contradicted)
    if channel.is_stuck:
        channel.trusted_time = min(channel.trusted_time, channel.change_time)
    return is_noisy or is_contradicted or channel.is_stuck


@compiled
def compute_quantization_variance(channel: Channel) -> float:
    """Return the variance that a coarse depth sensor or altimeter adds to a sample."""
    if not channel.has_repeated:
        return 0.0
    # Repeats of one value share one rounding error.
    return min(channel.resolution, MAX_RESOLUTION) ** 2 / 12 * min(20, 1 + channel.repeat_count)


@compiled
def accumulate_expected_changes(
    parameters: Parameters, settings: Records, hull: Records, channels: Records, frame: Frame
) -> None:
    """Add the step that ends at `frame` to what each channel should have shown."""
    mean, thrust = frame.mean, frame.thrust_acceleration
    has_dvl = frame.time - channels[VELOCITY_CHANNEL].trusted_time < MAX_VELOCITY_AGE
    for index in range(CHANNEL_COUNT):
        channel: Channel = channels[index]
        if index in (DEPTH_CHANNEL, ALTITUDE_CHANNEL):
            rate = mean[VELOCITY + 2]
            if index == DEPTH_CHANNEL and not has_dvl:
                # The estimated heave then follows the depth, and would confirm a stuck one.
                force = frame.thrust[2] - channel.reference_thrust
                linear, quadratic = hull.linear_drag[2], hull.quadratic_drag[2]
                root = math.sqrt(linear * linear + 4 * quadratic * abs(force))
                rate = HEAVE_RESPONSE * 2 * force / (linear + root + 1e-9)
            if index == DEPTH_CHANNEL and channel.values[0] < parameters.surface_depth:
                rate = max(rate - SURFACE_CREEP, -channel.expected_change / (frame.step + 1e-9))
        elif index == FIX_CHANNEL:
            rate = math.hypot(mean[VELOCITY], mean[VELOCITY + 1])
        elif settings[index].noise[0] == 0.0:
            rate = 0.0
        elif index == VELOCITY_CHANNEL and channel.resolution < math.inf:
            rate = frame.acceleration[0] + frame.acceleration[1] + frame.acceleration[2]
        elif index == ANGLES_CHANNEL and channels[GYRO_CHANNEL].repeat_count == 0:
            rate = mean[RATES] + mean[RATES + 1] + mean[RATES + 2]
        elif index in (GYRO_CHANNEL, ANGLES_CHANNEL):
            rate = abs(thrust[3]) + abs(thrust[4]) + abs(thrust[5])
        else:
            rate = abs(thrust[0]) + abs(thrust[1]) + abs(thrust[2])
        channel.expected_change += rate * frame.step
