"""Filing each raw sample in the frame nearest to the time at which it was measured."""

import math

from vehicle.compiled import compiled
from vehicle.navigation.layout import (
    CHANNEL_COUNT,
    EMPTY,
    FIX_CHANNEL,
    FORCE_CHANNEL,
    PENDING,
    RESET_STATE,
    VELOCITY,
    Channel,
    ChannelParameters,
    Filter,
    Frame,
    Parameters,
    Slot,
)
from vehicle.navigation.samples import (
    BEAMS_PER_SAMPLE,
    SAMPLE_STATUS,
    SAMPLE_TIME,
    SAMPLE_VALUES,
    SampleStatus,
)
from vehicle.navigation.stuck_values import check_repeat, compute_quantization_variance
from vehicle.state import Array, Records

ACCEPTED, SUPERSEDED = int(SampleStatus.ACCEPTED), int(SampleStatus.SUPERSEDED)
REPEATED, OUTLIER = int(SampleStatus.REPEATED), int(SampleStatus.OUTLIER)
INVALID = int(SampleStatus.INVALID)

MAX_SAMPLE_AGE = 12.0  # s
LATENCY_GAIN = 0.3  # per sample
MAX_INTERVAL = 2.0  # s between samples; a longer one is a dropout
RANGE_TOLERANCE = 0.12  # m by which a beam may change between sweeps, beyond the distance moved


@compiled
def raise_status(rows: Array, row_index: int, status: int) -> None:
    """A sample of two channels gets the worse of their statuses."""
    rows[row_index, SAMPLE_STATUS] = max(rows[row_index, SAMPLE_STATUS], status)


@compiled
def compute_timeout(settings: ChannelParameters, channel: Channel) -> float:
    """Return the seconds without a sample after which a sensor is silent."""
    return max(settings.timeout, 2.5 * channel.interval)


@compiled
def _find_frame(kalman: Filter, frames: Records, time: float) -> int:
    """Return the number of the frame nearest to `time`, or -1 if that has left the history."""
    number, oldest = kalman.frame_count - 1, max(1, kalman.frame_count - len(frames) + 1)
    while True:
        frame: Frame = frames[number % len(frames)]
        if time >= (frame.time + frames[(number - 1) % len(frames)].time) / 2 or number == 1:
            return number
        if number == oldest:
            return -1
        number -= 1


@compiled
def file_sample(
    index: int,
    parameters: Parameters,
    settings: ChannelParameters,
    kalman: Filter,
    frames: Records,
    slots: Records,
    channel: Channel,
    rows: Array,
    row_index: int,
    now: float,
) -> int:
    """Put one channel of a sample in its slot. Return the number of its frame, or -1 if unused."""
    # A sample from the future would pass for fresh, and shut out all that follow it.
    time = min(now, rows[row_index, SAMPLE_TIME])
    values = rows[row_index, SAMPLE_VALUES + settings.first_value :]
    is_valid = math.isfinite(rows[row_index, SAMPLE_TIME]) and now - time <= MAX_SAMPLE_AGE
    for axis in range(settings.value_count):
        is_valid &= abs(values[axis]) <= settings.max_value
    if index == FIX_CHANNEL:  # several sources may report, each with its own latency
        is_valid &= 0 < values[2] <= settings.max_value
    else:
        is_valid &= time > channel.sample_time or (
            index == FORCE_CHANNEL and time == channel.sample_time
        )
    # An accelerometer sample belongs to the step that contains it.
    lead = 0.499 * parameters.period * (index == FORCE_CHANNEL)
    number = _find_frame(kalman, frames, time + lead) if is_valid else -1
    if number < 0:
        raise_status(rows, row_index, INVALID)
        return -1

    newest: Frame = frames[(kalman.frame_count - 2) % len(frames)]
    is_repeat = check_repeat(index, parameters, settings, channel, newest, time, values)
    interval = max(0.0, time - channel.sample_time)
    if interval > compute_timeout(settings, channel):
        channel.agreement_count = 0
    if interval < math.inf:
        channel.interval += LATENCY_GAIN * (min(interval, MAX_INTERVAL) - channel.interval)
    channel.latency += LATENCY_GAIN * (min(now - time, 2 * settings.latency) - channel.latency)
    channel.sample_time = max(channel.sample_time, time)
    if is_repeat:
        raise_status(rows, row_index, REPEATED)
        return -1

    slot: Slot = slots[number % len(frames), index]
    variance = compute_quantization_variance(channel) if settings.value_count == 1 else 0.0
    if index == FORCE_CHANNEL:
        variance = max(0.0, channel.change_variance - settings.noise[0] ** 2)  # vibration
    elif index == FIX_CHANNEL:
        variance = values[2] ** 2
    # Accelerometer samples are averaged. Of any others, the last in a frame is used.
    is_averaged = index == FORCE_CHANNEL and slot.decision == PENDING
    if slot.decision == PENDING:
        if index == FIX_CHANNEL and variance > slot.variance:
            raise_status(rows, row_index, SUPERSEDED)
            return -1
        raise_status(rows, slot.row_index, SUPERSEDED)
    if slot.decision != PENDING:
        slot.replaces_reset = slot.decision == RESET_STATE
    slot.sample_count = slot.sample_count + 1 if is_averaged else 1
    for axis in range(settings.value_count):
        if is_averaged:
            slot.values[axis] += (values[axis] - slot.values[axis]) / slot.sample_count
        else:
            slot.values[axis] = values[axis]
    slot.decision, slot.row_index, slot.time, slot.variance = PENDING, row_index, time, variance
    return number


@compiled
def clear_slots(slots: Records, frame_index: int) -> None:
    for index in range(CHANNEL_COUNT):
        slots[frame_index, index].decision = EMPTY


@compiled
def file_ranges(
    parameters: Parameters, kalman: Filter, frame: Frame, rows: Array, row_index: int, now: float
) -> None:
    """Take part of a sweep. A beam that steps keeps its last range until the next sweep."""
    time, first_beam = min(now, rows[row_index, SAMPLE_TIME]), rows[row_index, SAMPLE_VALUES]
    is_valid = math.isfinite(rows[row_index, SAMPLE_TIME]) and time >= kalman.ranges_time
    if not (is_valid and 0 <= first_beam < parameters.beam_count):
        raise_status(rows, row_index, INVALID)
        return
    if time > kalman.ranges_time:
        kalman.ranges_interval, kalman.ranges_time = time - kalman.ranges_time, time
    speed = math.hypot(frame.mean[VELOCITY], frame.mean[VELOCITY + 1])
    tolerance = RANGE_TOLERANCE + speed * kalman.ranges_interval
    raise_status(rows, row_index, ACCEPTED)
    for offset in range(min(BEAMS_PER_SAMPLE, parameters.beam_count - int(first_beam))):
        beam, distance = int(first_beam) + offset, rows[row_index, SAMPLE_VALUES + 1 + offset]
        distance = distance if distance >= 0 else math.inf
        has_stepped = abs(distance - kalman.ranges[beam]) > tolerance
        if has_stepped and not kalman.is_range_changing[beam] and kalman.ranges_interval < 1.0:
            raise_status(rows, row_index, OUTLIER)
        else:
            kalman.ranges[beam] = distance
        kalman.is_range_changing[beam] = has_stepped
