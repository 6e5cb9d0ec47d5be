"""The compiled pipeline of every channel: schedule, dropout, errors, faults, then latency."""

import math

import numpy as np
from numpy.typing import NDArray

from physics.scene.boundaries import compute_altitude, intersect_beams
from physics.sensors.channels import DROPOUT_STREAM, NOISE_STREAM, OUTLIER_STREAM
from physics.sensors.random_streams import draw_normal, draw_uniform
from physics.sensors.signals import ALTITUDE_SIGNAL, RANGES_SIGNAL, update_signals
from vehicle.compiled import compiled
from vehicle.navigation.samples import (
    SAMPLE_SENSOR,
    SAMPLE_STATUS,
    SAMPLE_TIME,
    SAMPLE_VALUES,
    VALUE_COUNT,
    SampleStatus,
)
from vehicle.state import Array, Records

TIME_TOLERANCE = 1e-9  # s
MIN_OUTLIER_UNIT = 1e-3  # replaces a smaller standard deviation as the unit of an outlier's size
PENDING = int(SampleStatus.PENDING)
QUEUE_WIDTH = 1 + VALUE_COUNT  # a sample in transit: its time, then its measured values

SENSOR_STATE_DTYPE = np.dtype(
    [
        ("is_restarted", "?"),
        ("previous_quaternion", "f8", 4),
        ("previous_velocity", "f8", 3),  # world frame
    ],
    align=True,
)


@compiled
def sample_fleet(
    states: Records,
    channels: Records,
    queues: Array,
    signals: Array,
    environments: Records,
    planes: Array,
    beams: Array,
    motions: Array,
    period: float,
    time: float,
    rows: Array,
    lengths: NDArray[np.int64],
) -> tuple[float, float]:
    """Append the samples that arrive at `time` to each vehicle's `rows`.

    Return the earliest times at which the altitude signal and the range signals are next read.
    The caller writes those signals, unless the scenery consists of `planes`.
    """
    altitude_time = ranges_time = math.inf
    for vehicle in range(len(states)):
        state, true_values = states[vehicle], signals[vehicle]
        update_signals(state, environments[0], motions[vehicle], period, true_values)
        if len(planes):
            true_values[ALTITUDE_SIGNAL] = compute_altitude(planes, motions[vehicle])
            intersect_beams(planes, motions[vehicle], beams, true_values[RANGES_SIGNAL:])
        for index in range(channels.shape[1]):
            channel, queue = channels[vehicle, index], queues[vehicle, index]
            interval = max(channel.interval, period)
            if state.is_restarted:
                # Fill the queue as if the signals had been constant, so that a sample arrives now.
                channel.due_time = time - period * round(channel.latency / period)
            while channel.due_time <= time + TIME_TOLERANCE:
                tick_count = math.floor((time - channel.due_time + TIME_TOLERANCE) / period)
                channel.due_time += interval
                if _measure_values(channel, true_values, interval):
                    _enqueue_sample(channel, queue, time - tick_count * period)
            lengths[vehicle] = _deliver_samples(
                channel, queue, time + period / 2, rows[vehicle], lengths[vehicle]
            )
            if channel.gate_signal == ALTITUDE_SIGNAL or channel.first_signal == ALTITUDE_SIGNAL:
                altitude_time = min(altitude_time, channel.due_time)
            if channel.first_signal >= RANGES_SIGNAL:
                ranges_time = min(ranges_time, channel.due_time)
        state.is_restarted = False
    return altitude_time - TIME_TOLERANCE, ranges_time - TIME_TOLERANCE


@compiled
def _measure_values(channel: Records, signals: Array, interval: float) -> bool:
    """Update `channel.last_values`, and return whether the channel reports them."""
    # Draw before any early return, so that a fault does not shift the noise that follows it.
    _update_errors(channel, interval)
    _update_dropout(channel, interval)
    if channel.is_silent:
        return False
    if channel.is_zeroed:
        channel.last_values[:] = 0.0
        return True
    if channel.is_frozen and channel.has_sampled:
        return True
    gate = signals[channel.gate_signal]
    if channel.is_dropping or not channel.gate_limits[0] <= gate <= channel.gate_limits[1]:
        return False

    values = channel.last_values
    for index in range(channel.value_count):
        values[index] = channel.scale * signals[channel.first_signal + index]
        values[index] += channel.bias[index] + channel.offset[index]
        values[index] += channel.noise[index] * channel.error[index]
    if channel.outlier_probability > 0:
        _inject_outlier(channel)
    for index in range(channel.value_count):
        if channel.resolution > 0:
            values[index] = channel.resolution * np.rint(values[index] / channel.resolution)
        if index < channel.angle_count and abs(values[index]) > math.pi:
            values[index] = (values[index] + math.pi) % (2 * math.pi) - math.pi
        if channel.max_range > 0:
            values[index] = abs(values[index])
    channel.has_sampled = True
    return True


@compiled
def _update_errors(channel: Records, interval: float) -> None:
    """Advance a first-order Gauss-Markov process of unit variance for each value."""
    correlation = 0.0
    if channel.correlation_time > 0 and channel.has_sampled:
        correlation = math.exp(-interval / channel.correlation_time)
    gain = math.sqrt(1 - correlation**2)
    for index in range(channel.value_count):
        innovation = gain * draw_normal(channel.streams, NOISE_STREAM)
        channel.error[index] = correlation * channel.error[index] + innovation


@compiled
def _update_dropout(channel: Records, interval: float) -> None:
    """Advance a two-state Markov chain that is dropping for the fraction `dropout` of the time."""
    draw, dropout = draw_uniform(channel.streams, DROPOUT_STREAM), channel.dropout
    recovery = 1 - dropout
    if channel.burst * recovery <= interval:  # independent losses already last this long
        channel.is_dropping = draw < dropout
    elif channel.is_dropping:
        channel.is_dropping = draw >= interval / channel.burst
    else:
        channel.is_dropping = draw < interval / channel.burst * dropout / recovery


@compiled
def _inject_outlier(channel: Records) -> None:
    """Corrupt one value with the channel's probability, but never in two consecutive samples."""
    streams, probability = channel.streams, channel.outlier_probability
    is_drawn = draw_uniform(streams, OUTLIER_STREAM) * (1 - probability) < probability
    channel.was_outlier = is_drawn and not channel.was_outlier
    if not channel.was_outlier:
        return
    index = int(draw_uniform(streams, OUTLIER_STREAM) * channel.value_count)
    fraction = draw_uniform(streams, OUTLIER_STREAM)
    if math.isinf(channel.last_values[index]):  # a false echo
        channel.last_values[index] = fraction * channel.max_range
        return
    size = channel.outlier_min_size ** (1 - fraction) * channel.outlier_max_size**fraction
    size *= max(channel.noise[index], MIN_OUTLIER_UNIT)
    channel.last_values[index] += math.copysign(size, draw_uniform(streams, OUTLIER_STREAM) - 0.5)


@compiled
def _enqueue_sample(channel: Records, queue: Array, time: float) -> None:
    """Append `channel.last_values` to the ring buffer `queue`. A full queue loses the sample."""
    if channel.queue_length < len(queue):
        slot = (channel.queue_start + channel.queue_length) % len(queue)
        channel.queue_length += 1
        queue[slot, 0] = time
        for index in range(channel.value_count):
            queue[slot, 1 + index] = channel.last_values[index]


@compiled
def _deliver_samples(
    channel: Records, queue: Array, deadline: float, rows: Array, length: int
) -> int:
    """Move the samples that arrive before `deadline` to `rows`, and return their new `length`.

    Of a backlog, as when a delay ends, only the newest sample is delivered.
    """
    slot = -1
    age = channel.latency + channel.delay
    while channel.queue_length > 0 and queue[channel.queue_start, 0] + age < deadline:
        slot = channel.queue_start
        channel.queue_length -= 1
        channel.queue_start = (slot + 1) % len(queue) if channel.queue_length else 0
    if slot < 0 or length == len(rows):
        return length
    rows[length, SAMPLE_SENSOR], rows[length, SAMPLE_STATUS] = channel.sensor, PENDING
    rows[length, SAMPLE_TIME] = queue[slot, 0]
    for index in range(VALUE_COUNT):
        rows[length, SAMPLE_VALUES + index] = channel.constants[index]
    for index in range(channel.value_count):
        rows[length, SAMPLE_VALUES + channel.first_value + index] = queue[slot, 1 + index]
    return length + 1
