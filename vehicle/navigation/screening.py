"""Deciding from its innovation whether a sample is right, an outlier, or the start of a jump.

A sample inside the gate is fused. One outside it is rejected, unless an independent sensor confirms
it. If the disagreement lasts, either the sensor has jumped or the prediction is wrong. The sensor
is blamed only if it had been agreeing, and another sensor contradicts the step. The model alone
never outvotes a sensor for more than one sample.
"""

import math

from vehicle.compiled import compiled
from vehicle.navigation.kalman import project_covariance
from vehicle.navigation.layout import (
    ALTITUDE,
    ALTITUDE_CHANNEL,
    ANGLES,
    ANGLES_CHANNEL,
    DEPTH_CHANNEL,
    DEPTH_DRIFT,
    FIX_CHANNEL,
    FORCE_BIAS,
    FORCE_CHANNEL,
    FUSE,
    GYRO_CHANNEL,
    PENDING,
    POSITION,
    REJECT,
    RESET_BIAS,
    RESET_STATE,
    VELOCITY,
    VELOCITY_CHANNEL,
    Channel,
    ChannelParameters,
    Filter,
    Frame,
    Parameters,
    Slot,
)
from vehicle.navigation.prediction import wrap_angle
from vehicle.state import Array, Records

AGREEMENT_SIGMAS = 4.0
MIN_AGREEMENT_COUNT = 3  # samples, before a step counts as the sensor's fault
CONFIRMATION_COUNT = 2  # rejections before the sample that confirms a jump
STEP_RATIO = 3.0
NOISE_LEARNING_GAIN = 0.02  # per sample
INERTIAL_SIGMAS = 5.0
MAX_UNMEASURED_FRACTION = 0.35  # of an interval, for the accelerometer to vouch for all of it
UNMEASURED_ACCELERATION_STD = 0.2  # m/s²
MAX_HEAVE_ERROR = 0.4  # m/s, even in waves
MIN_LASTING_FORCE = 0.5  # m/s²
MAX_RATE_AGE = 0.8  # s, for a gyro or DVL to contradict the angles or the depth
REACQUISITION_TIME, MAX_UNCONFIRMED_SPEED = 1.5, 0.08  # s without the DVL, and m/s
MIN_IMPACT_SPEED = 0.1  # m/s
MAX_JUMP_PITCH = math.radians(60)  # beyond it, Euler angles step by themselves

# A seabed that drops away is the same to an altimeter as a false long echo, and only believing the
# echo is dangerous. The nearer seabed is kept for this long, and until the vehicle has moved.
DROP_HOLD_TIME, DROP_HOLD_DISTANCE = 4.0, 0.5  # s, m
# The same for a range of twice the altitude, which is that of an echo's second bounce.
SECOND_ECHO_HOLD_TIME, SECOND_ECHO_TOLERANCE = 20.0, 0.2
MAX_HOLD_TIME, MIN_DROP_SPEED = 120.0, 0.04  # s, if the vehicle was slower than this in m/s

FIX_CORRELATION_TIME = 10.0  # s over which the errors of successive fixes stay alike


@compiled
def _compute_norm(vector: Array) -> float:
    return math.sqrt(vector[0] ** 2 + vector[1] ** 2 + vector[2] ** 2)


@compiled
def _compute_distance(a: Array, b: Array) -> float:
    return math.sqrt((a[0] - b[0]) ** 2 + (a[1] - b[1]) ** 2 + (a[2] - b[2]) ** 2)


@compiled
def _screen_gyro(kalman: Filter, frame: Frame, channels: Records, slots: Records) -> int:
    """A lasting step of the rates is real if the angles follow it, and a gyro bias otherwise."""
    channel: Channel = channels[GYRO_CHANNEL]
    angles: Slot = slots[ANGLES_CHANNEL]
    size = _compute_norm(kalman.innovation)
    is_consistent = _compute_distance(kalman.innovation, channel.innovation) < 0.7 * size
    if channel.rejection_count < (1 if is_consistent else CONFIRMATION_COUNT):
        return REJECT
    expected_turn = size * (angles.time - channel.trusted_time) / 2
    turn_squared = 0.0
    for axis in range(3):
        measured = angles.values[axis] - channels[ANGLES_CHANNEL].offset[axis]
        turn_squared += wrap_angle(measured - frame.mean[ANGLES + axis]) ** 2
    is_constant = _compute_distance(kalman.innovation, channel.innovation) < 0.3 * size
    is_contradicted = expected_turn > 0.02 and turn_squared < (0.4 * expected_turn) ** 2
    if angles.decision == PENDING and is_constant and is_contradicted:
        return RESET_BIAS
    channels[ANGLES_CHANNEL].agreement_count = 0
    return RESET_STATE


@compiled
def _screen_force(kalman: Filter, channel: Channel, is_inside: bool) -> int:
    """A force that lasts for two samples is real, and so was the first of them."""
    size = _compute_norm(kalman.innovation)
    alignment = 0.0
    for axis in range(3):
        alignment += kalman.innovation[axis] * channel.innovation[axis]
    previous_size = _compute_norm(channel.innovation)
    is_similar = max(size, previous_size) < 3 * min(size, previous_size)
    is_consistent = (
        is_similar and size > MIN_LASTING_FORCE and alignment > 0.7 * size * previous_size
    )
    if channel.rejection_count > 0 and is_consistent:
        return RESET_STATE
    if is_inside:
        return FUSE
    kalman.jolt = math.hypot(kalman.force_innovation[0], kalman.force_innovation[1])
    return REJECT


@compiled
def _has_recovered(
    settings: ChannelParameters, kalman: Filter, frame: Frame, channel: Channel, is_inside: bool
) -> bool:
    """Return whether a step or an offset undoes what the sensor has recently drifted."""
    error_squared = remainder_squared = 0.0
    for axis in range(settings.value_count):
        error = channel.offset[axis] + kalman.innovation[axis]
        drift = frame.drift[axis if settings.value_count == 3 else DEPTH_DRIFT]
        if abs(error) > settings.min_jump[axis] / 2:
            error_squared += error**2
            remainder_squared += (error + drift) ** 2
    fraction = 0.25 if is_inside else 0.6
    return remainder_squared < fraction**2 * error_squared


@compiled
def _screen_integral(
    settings: ChannelParameters,
    kalman: Filter,
    frame: Frame,
    channel: Channel,
    slot: Slot,
    is_inside: bool,
    can_jump: bool,
    has_rate: bool,
) -> int:
    """Screen angles or depth, whose rates other sensors measure. A jump becomes an offset."""
    innovation = kalman.innovation
    if channel.rejection_count == 0 and not is_inside:
        return REJECT
    size, change_squared, is_large = _compute_norm(innovation), 0.0, False
    for axis in range(settings.value_count):
        change = innovation[axis] - channel.innovation[axis]
        change_squared += (wrap_angle(change) if settings.value_count == 3 else change) ** 2
        is_large |= abs(innovation[axis]) > settings.min_jump[axis]
    is_constant = change_squared < (0.25 * size) ** 2
    if (channel.is_jumped if is_inside else is_constant) and _has_recovered(
        settings, kalman, frame, channel, is_inside
    ):
        channel.is_jumped = False
        for axis in range(3):
            channel.offset[axis] = 0.0
        return RESET_STATE
    if is_inside:
        return FUSE

    # A jump may take several samples, but is faster than a healthy rate sensor can be wrong.
    elapsed = slot.time - channel.trusted_time
    max_error = settings.max_rate_error
    max_error += 4 * math.sqrt(frame.swell_variance) * (settings.value_count == 1)
    is_fast = has_rate and size > max_error * elapsed
    if can_jump and ((is_constant and is_large) or is_fast):
        if channel.rejection_count < CONFIRMATION_COUNT or (not is_large and not is_constant):
            return REJECT
        if is_large:
            return _absorb_offset(settings, kalman, channel)
    if is_constant and is_large:
        return RESET_STATE
    return RESET_BIAS if size < settings.max_rate * elapsed + settings.min_jump[0] else REJECT


@compiled
def _absorb_offset(settings: ChannelParameters, kalman: Filter, channel: Channel) -> int:
    channel.is_jumped = False
    for axis in range(settings.value_count):
        offset = channel.offset[axis]
        if abs(kalman.innovation[axis]) > settings.min_jump[axis] / 2:
            offset += kalman.innovation[axis]
        offset = wrap_angle(offset) if settings.value_count == 3 else offset
        channel.offset[axis] = offset if abs(offset) > settings.min_jump[axis] / 2 else 0.0
        channel.is_jumped |= channel.offset[axis] != 0.0
    return RESET_STATE


@compiled
def _screen_jumped(kalman: Filter, channel: Channel, is_inside: bool) -> int:
    """Take a jumped DVL or fix source back when it agrees again, or steps back."""
    jump, innovation = _compute_norm(channel.jump), kalman.innovation
    remainder_squared = 0.0
    for axis in range(3):
        remainder_squared += (innovation[axis] - channel.innovation[axis] + channel.jump[axis]) ** 2
    size = _compute_norm(innovation)
    has_stepped_back = remainder_squared < (0.3 * jump) ** 2 and size < 0.7 * jump
    if (is_inside and size < 0.4 * jump) or has_stepped_back:
        channel.is_jumped = False
        return FUSE if is_inside else RESET_STATE
    return REJECT


@compiled
def _declare_jump(kalman: Filter, channel: Channel) -> int:
    channel.is_jumped = True
    for axis in range(3):
        channel.jump[axis] = kalman.innovation[axis]
    return REJECT


@compiled
def _screen_velocity(
    kalman: Filter, frame: Frame, channel: Channel, is_inside: bool, can_jump: bool
) -> int:
    """Let the accelerometer and the model vote on a DVL sample that the filter did not expect."""
    innovation, elapsed = kalman.innovation, frame.time - frame.dvl_time
    size = _compute_norm(innovation)
    is_consistent = (
        channel.rejection_count > 0
        and _compute_distance(innovation, channel.innovation) < 0.6 * size
    )
    if elapsed > REACQUISITION_TIME and (is_inside or elapsed == math.inf):
        # The first sample after a gap also corrects the distance covered, so it must be right.
        is_confirmed = is_consistent or (is_inside and channel.rejection_count > CONFIRMATION_COUNT)
        if size > MAX_UNCONFIRMED_SPEED and not is_confirmed:
            return REJECT
        return FUSE if is_inside else RESET_STATE
    if is_inside and not is_consistent:
        return FUSE
    remainder = inertial = held = modelled = bias_variance = 0.0
    for axis in range(3):
        measured = frame.mean[VELOCITY + axis] + innovation[axis]
        inertial = max(inertial, abs(measured - frame.inertial_velocity[axis]))
        remainder += (innovation[axis] + frame.velocity_drift[axis]) ** 2
        held += (measured - frame.held_velocity[axis]) ** 2
        modelled += (measured - frame.modelled_velocity[axis]) ** 2
        bias_variance = max(bias_variance, frame.covariance[FORCE_BIAS + axis, FORCE_BIAS + axis])
    jolt = _compute_norm(frame.jolt)
    has_accelerometer = frame.unmeasured_time <= MAX_UNMEASURED_FRACTION * elapsed + frame.step * (
        jolt > 0
    )
    variance = frame.inertial_variance + kalman.noise_variance[0] + bias_variance * elapsed**2
    variance += (UNMEASURED_ACCELERATION_STD * frame.unmeasured_time) ** 2
    limit = INERTIAL_SIGMAS * math.sqrt(variance)
    if has_accelerometer and inertial < (min(limit, size / 2) if is_consistent else limit):
        return FUSE if is_inside else RESET_STATE
    if min(held, modelled) < (size / 2) ** 2:  # the filter moved, and the sensor did not
        return RESET_BIAS if has_accelerometer else RESET_STATE
    can_jump &= remainder > (0.75 * size) ** 2  # otherwise the step ends a drift
    if is_consistent and not (can_jump and has_accelerometer and jolt == 0.0):
        return FUSE if is_inside else RESET_STATE
    if channel.rejection_count >= CONFIRMATION_COUNT * (1 if is_consistent else 3):
        return _declare_jump(kalman, channel)
    return REJECT


@compiled
def _is_heave_contradicted(kalman: Filter, frame: Frame, channels: Records) -> bool:
    """A DVL's first sample has only the depth sensor to be checked against."""
    limit = MAX_HEAVE_ERROR + AGREEMENT_SIGMAS * math.sqrt(kalman.innovation_variance[2])
    has_depth = frame.time - channels[DEPTH_CHANNEL].trusted_time < 1.0
    return bool(has_depth and abs(kalman.innovation[2]) > limit)


@compiled
def _measure_impact(kalman: Filter, frame: Frame) -> None:
    """Report the velocity change that an accepted DVL sample shows along a rejected jolt."""
    jolt = math.sqrt(frame.jolt[0] ** 2 + frame.jolt[1] ** 2)
    if jolt > 0.0:
        along = (kalman.innovation[0] * frame.jolt[0] + kalman.innovation[1] * frame.jolt[1]) / jolt
        std = math.sqrt(max(kalman.innovation_variance[0], kalman.innovation_variance[1]))
        if along > max(MIN_IMPACT_SPEED, AGREEMENT_SIGMAS * std, 0.2 * jolt):
            kalman.impact = along


@compiled
def _screen_altitude(
    settings: ChannelParameters,
    kalman: Filter,
    frame: Frame,
    channel: Channel,
    slot: Slot,
    is_inside: bool,
    can_jump: bool,
) -> int:
    """Believe a nearer seabed at its second sample, and hold a farther one as an offset."""
    mean, innovation, min_jump = frame.mean, kalman.innovation[0], settings.min_jump[0]
    excess = innovation + channel.offset[0]  # of the raw sample over the estimate
    is_consistent = channel.rejection_count > 0 and innovation / channel.innovation[0] > 0.5
    decision = FUSE
    if is_consistent or (not is_inside and channel.rejection_count >= CONFIRMATION_COUNT):
        seabed_depth = mean[POSITION + 2] + mean[ALTITUDE]
        is_known = abs(seabed_depth + excess - channel.previous_seabed_depth) < min_jump
        if excess < -min_jump:
            channel.previous_seabed_depth = seabed_depth
        if excess > min_jump and not is_known and (can_jump or channel.is_jumped):
            if not channel.is_jumped:
                channel.is_jumped, channel.jump_time = True, slot.time
                channel.jump_position[0], channel.jump_position[1] = (
                    mean[POSITION],
                    mean[POSITION + 1],
                )
                channel.jump_speed = math.hypot(mean[VELOCITY], mean[VELOCITY + 1])
            channel.offset[0] = excess
        else:
            channel.is_jumped, channel.offset[0] = False, 0.0
        decision = RESET_STATE
    elif not is_inside:
        return REJECT
    if channel.is_jumped:
        elapsed = slot.time - channel.jump_time
        north, east = channel.jump_position[0], channel.jump_position[1]
        distance = math.hypot(mean[POSITION] - north, mean[POSITION + 1] - east)
        is_double = abs(excess - mean[ALTITUDE]) < SECOND_ECHO_TOLERANCE * mean[ALTITUDE]
        hold_time = SECOND_ECHO_HOLD_TIME if is_double else DROP_HOLD_TIME
        may_be_drop = distance > DROP_HOLD_DISTANCE and channel.jump_speed > MIN_DROP_SPEED
        if elapsed > (hold_time if may_be_drop else MAX_HOLD_TIME):
            channel.is_jumped, channel.offset[0] = False, 0.0
            return RESET_STATE
    return decision


@compiled
def _screen_fix(kalman: Filter, channel: Channel, is_inside: bool, can_jump: bool) -> int:
    """Fixes that keep disagreeing are believed, unless they stepped away from a healthy DVL."""
    size = _compute_norm(kalman.innovation)
    is_consistent = _compute_distance(kalman.innovation, channel.innovation) < 0.6 * size
    if is_inside and not (is_consistent and can_jump and channel.rejection_count > 0):
        return FUSE
    if channel.rejection_count < CONFIRMATION_COUNT or not is_consistent:
        return REJECT
    return _declare_jump(kalman, channel) if can_jump else RESET_STATE


@compiled
def screen_slot(
    index: int,
    parameters: Parameters,
    settings: ChannelParameters,
    kalman: Filter,
    frame: Frame,
    channels: Records,
    slots: Records,
) -> None:
    """Set the decision of a pending slot, whose innovation is in `kalman`."""
    channel: Channel = channels[index]
    slot: Slot = slots[index]
    is_inside = is_agreeing = True
    for axis in range(settings.value_count):
        variance = project_covariance(kalman, frame, axis) + kalman.noise_variance[axis]
        kalman.innovation_variance[axis] = variance
        std = math.sqrt(max(variance, channel.innovation_variance[axis]))
        size = abs(kalman.innovation[axis])
        is_inside &= size <= max(settings.gate_sigmas * std, settings.min_gate)
        is_agreeing &= size <= max(
            min(AGREEMENT_SIGMAS, 0.7 * settings.gate_sigmas) * std, settings.min_gate / 2
        )
    can_jump = parameters.is_launched and channel.agreement_count >= MIN_AGREEMENT_COUNT
    for row in range(2 * (index == FORCE_CHANNEL)):
        kalman.force_innovation[row] = 0.0
        for axis in range(3):
            kalman.force_innovation[row] += kalman.rotation[row, axis] * kalman.innovation[axis]

    is_first = slot.replaces_reset or (channel.trusted_time == -math.inf and index != FIX_CHANNEL)
    if index == VELOCITY_CHANNEL and parameters.is_launched:
        is_first &= slot.time - kalman.start_time < REACQUISITION_TIME
    is_unlocked = index == VELOCITY_CHANNEL and channel.trusted_time == -math.inf
    if is_unlocked and _is_heave_contradicted(kalman, frame, channels):
        decision = REJECT
    elif is_first:
        decision = FUSE if index == FORCE_CHANNEL and is_inside else RESET_STATE
    elif index in (VELOCITY_CHANNEL, FIX_CHANNEL) and channel.is_jumped:
        decision = _screen_jumped(kalman, channel, is_inside)
    elif index == VELOCITY_CHANNEL:
        # After a dropout the DVL has agreed with nothing, but a step may be too large to undo an
        # error of the last samples.
        is_large = _compute_norm(kalman.innovation) > STEP_RATIO * channel.recent_innovation
        can_jump = parameters.is_launched and is_large
        decision = _screen_velocity(kalman, frame, channel, is_inside, can_jump)
    elif index == ALTITUDE_CHANNEL:
        decision = _screen_altitude(settings, kalman, frame, channel, slot, is_inside, can_jump)
    elif index == FIX_CHANNEL:
        can_jump &= channels[VELOCITY_CHANNEL].trusted_time > slot.time - 1.0
        decision = _screen_fix(kalman, channel, is_inside, can_jump)
    elif index == FORCE_CHANNEL:
        decision = _screen_force(kalman, channel, is_inside)
    elif index == GYRO_CHANNEL:
        decision = FUSE if is_inside else _screen_gyro(kalman, frame, channels, slots)
    else:
        rate_index = GYRO_CHANNEL if index == ANGLES_CHANNEL else VELOCITY_CHANNEL
        rate_sensor: Channel = channels[rate_index]
        has_rate = rate_sensor.agreement_count >= MIN_AGREEMENT_COUNT
        has_rate &= slot.time - rate_sensor.trusted_time < MAX_RATE_AGE
        can_jump |= parameters.is_launched and channel.is_jumped and has_rate
        can_jump &= index != ANGLES_CHANNEL or abs(frame.mean[ANGLES + 1]) < MAX_JUMP_PITCH
        decision = _screen_integral(
            settings, kalman, frame, channel, slot, is_inside, can_jump, has_rate
        )

    slot.decision = decision
    for axis in range(3):
        channel.innovation[axis] = kalman.innovation[axis]
    if decision == REJECT:
        channel.rejection_count += 1
        return
    if index == VELOCITY_CHANNEL:
        _measure_impact(kalman, frame)
    if index == FIX_CHANNEL:
        # Fixes in quick succession repeat one error, so each tells less than its noise suggests.
        interval = max(0.02, slot.time - channel.trusted_time)
        slot.variance *= max(1.0, 2 * FIX_CORRELATION_TIME / interval) if decision == FUSE else 1.0
    elif not is_first:
        for axis in range(settings.value_count):
            variance = max(kalman.innovation_variance[axis], channel.innovation_variance[axis])
            square = min(kalman.innovation[axis] ** 2, AGREEMENT_SIGMAS**2 * variance)
            channel.innovation_variance[axis] += NOISE_LEARNING_GAIN * (
                square - channel.innovation_variance[axis]
            )
    channel.recent_innovation = max(_compute_norm(kalman.innovation), channel.recent_innovation / 2)
    channel.rejection_count, channel.trusted_time = 0, max(channel.trusted_time, slot.time)
    channel.agreement_count = channel.agreement_count + 1 if is_agreeing else 0
