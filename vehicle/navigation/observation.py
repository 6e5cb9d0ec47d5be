"""The estimator's measurement models: what each channel should read, given a frame."""

import math

from vehicle.compiled import compiled
from vehicle.navigation.kalman import add_variance
from vehicle.navigation.layout import (
    ALTITUDE,
    ALTITUDE_CHANNEL,
    ANGLES,
    ANGLES_CHANNEL,
    ANGULAR_DISTURBANCE,
    BUOYANCY,
    CURRENT,
    DEPTH_CHANNEL,
    DISTURBANCE,
    FIX_CHANNEL,
    FORCE_BIAS,
    FORCE_CHANNEL,
    GYRO_BIAS,
    GYRO_CHANNEL,
    HEAVE_BIAS,
    POSITION,
    RATES,
    REJECT,
    RESET_BIAS,
    SLOPE,
    STATE_SIZE,
    SWELL,
    VELOCITY,
    VELOCITY_CHANNEL,
    ChannelParameters,
    Filter,
    Frame,
    Slot,
)
from vehicle.navigation.prediction import (
    DVL_TIMEOUT,
    compute_angle_rates,
    wrap_angle,
    write_rotation,
)
from vehicle.spec import GRAVITY

TIMING_STD = 0.015  # s: the error of a sample's time stamp
LEVER_ARM_STD = 0.05  # m: the error of a sensor's mounting position
MAX_ANGLE_STD = 0.03  # rad
MIN_FORCE_DRIFT, FORCE_DRIFT_TIME = 0.08, 2.0  # m/s², averaged over this many s
VELOCITY_DRIFT_TIME = 8.0  # s for which the DVL's drift is remembered
MIN_NOISE_VARIANCE = 1e-8
MAX_SUSTAINED_DISTURBANCE = 1.0  # m/s²: a larger lasting innovation is mostly accelerometer bias
RESET_TIME = 0.3  # s over which an unexpected change is assumed to have built up
UNKNOWN_VARIANCE = 1e4  # times a squared innovation: the prior then has no weight


@compiled
def _write_attitude(kalman: Filter, frame: Frame, lead: float) -> None:
    """Set `kalman.rotation` to the attitude `lead` seconds after the frame."""
    mean = frame.mean
    roll, pitch, yaw = mean[ANGLES], mean[ANGLES + 1], mean[ANGLES + 2]
    rates = compute_angle_rates(roll, pitch, mean[RATES], mean[RATES + 1], mean[RATES + 2])
    write_rotation(kalman, roll + lead * rates[0], pitch + lead * rates[1], yaw + lead * rates[2])


@compiled
def _observe_force(kalman: Filter, frame: Frame, slot: Slot) -> None:
    """A frame's accelerometer samples stand for the mean over its step."""
    mean, rotation = frame.mean, kalman.rotation
    _write_attitude(kalman, frame, -frame.step / 2)
    tilt_variance = frame.covariance[ANGLES, ANGLES] + frame.covariance[ANGLES + 1, ANGLES + 1]
    tilt_variance += (mean[RATES] ** 2 + mean[RATES + 1] ** 2) * (frame.step / 4) ** 2
    # Without a DVL the slope of the drag is too uncertain to infer a speed from a force.
    has_dvl = frame.time - frame.dvl_time < DVL_TIMEOUT
    turn_variance = (mean[RATES + 2] * frame.step / 4) ** 2
    for axis in range(3):
        predicted = mean[FORCE_BIAS + axis] - GRAVITY * rotation[2, axis]
        kalman.jacobian[axis, FORCE_BIAS + axis] = 1.0
        kalman.jacobian[axis, BUOYANCY] = rotation[2, axis] * frame.buoyancy_gain
        for row in range(3):
            predicted += rotation[row, axis] * frame.acceleration[row]
            kalman.jacobian[axis, DISTURBANCE + row] = rotation[row, axis]
            for column in range(2 * has_dvl) if row < 2 else range(2, 3):
                damping = rotation[row, axis] * frame.damping[row, column]
                kalman.jacobian[axis, VELOCITY + column] -= damping
                if column < 2:
                    kalman.jacobian[axis, CURRENT + column] += damping
        kalman.innovation[axis] = slot.values[axis] - predicted
        kalman.noise_variance[axis] += GRAVITY**2 * tilt_variance
        kalman.noise_variance[axis] += turn_variance * (
            frame.acceleration[0] ** 2 + frame.acceleration[1] ** 2
        )


@compiled
def _observe_velocity(kalman: Filter, frame: Frame, slot: Slot, lead: float) -> None:
    mean, rotation = frame.mean, kalman.rotation
    _write_attitude(kalman, frame, lead)
    speed_squared = rate_squared = acceleration_squared = angle_variance = 0.0
    for axis in range(3):
        speed_squared += mean[VELOCITY + axis] ** 2
        rate_squared += mean[RATES + axis] ** 2
        acceleration_squared += frame.acceleration[axis] ** 2
        angle_variance += frame.covariance[ANGLES + axis, ANGLES + axis]
    # With the attitude unknown, the sample still gives the velocity in the body frame.
    angle_variance = min(angle_variance, MAX_ANGLE_STD**2)
    variance = (TIMING_STD**2 + (lead / 2) ** 2) * acceleration_squared
    variance += speed_squared * (angle_variance + TIMING_STD**2 * rate_squared)
    variance += (LEVER_ARM_STD / 2) ** 2 * rate_squared
    # The noise is the same on every axis, so the sample is compared in the world frame.
    for row in range(3):
        measured = 0.0
        for axis in range(3):
            measured += rotation[row, axis] * slot.values[axis]
        kalman.innovation[row] = measured - mean[VELOCITY + row] - lead * frame.acceleration[row]
        kalman.jacobian[row, VELOCITY + row] = 1.0
        kalman.noise_variance[row] += variance
    kalman.innovation[2] -= mean[HEAVE_BIAS]


@compiled
def observe_channel(
    index: int, settings: ChannelParameters, kalman: Filter, frame: Frame, slot: Slot
) -> None:
    """Write the innovation, Jacobian and noise variance of `slot` into `kalman`."""
    mean = frame.mean
    lead = min(frame.step, max(-frame.step, slot.time - frame.time))  # s after the frame
    for axis in range(3):
        kalman.innovation[axis] = 0.0
        kalman.noise_variance[axis] = settings.noise[axis] ** 2 + slot.variance + MIN_NOISE_VARIANCE
        for column in range(STATE_SIZE):
            kalman.jacobian[axis, column] = 0.0

    if index == GYRO_CHANNEL:
        for axis in range(3):
            kalman.innovation[axis] = (
                slot.values[axis] - mean[RATES + axis] - mean[GYRO_BIAS + axis]
            )
            kalman.jacobian[axis, RATES + axis] = kalman.jacobian[axis, GYRO_BIAS + axis] = 1.0
    elif index == ANGLES_CHANNEL:
        roll, pitch = mean[ANGLES], mean[ANGLES + 1]
        rates = compute_angle_rates(roll, pitch, mean[RATES], mean[RATES + 1], mean[RATES + 2])
        for axis in range(3):
            predicted = mean[ANGLES + axis] + lead * rates[axis]
            kalman.innovation[axis] = wrap_angle(slot.values[axis] - predicted)
            kalman.jacobian[axis, ANGLES + axis] = 1.0
            kalman.noise_variance[axis] += (TIMING_STD * rates[axis]) ** 2
    elif index == DEPTH_CHANNEL:
        rate = mean[VELOCITY + 2] + mean[SWELL]
        kalman.innovation[0] = slot.values[0] - mean[POSITION + 2] - lead * rate
        kalman.jacobian[0, POSITION + 2] = 1.0
        kalman.noise_variance[0] += (TIMING_STD * rate) ** 2
    elif index == ALTITUDE_CHANNEL:
        rate = mean[SLOPE] * mean[VELOCITY] + mean[SLOPE + 1] * mean[VELOCITY + 1]
        rate -= mean[VELOCITY + 2]
        kalman.innovation[0] = slot.values[0] - mean[ALTITUDE] - lead * rate
        kalman.jacobian[0, ALTITUDE] = 1.0
        kalman.noise_variance[0] += (TIMING_STD * rate) ** 2 + (0.002 * slot.values[0]) ** 2
    elif index == FIX_CHANNEL:
        for axis in range(2):
            predicted = mean[POSITION + axis] + lead * mean[VELOCITY + axis]
            kalman.innovation[axis] = slot.values[axis] - predicted
            kalman.jacobian[axis, POSITION + axis] = 1.0
    elif index == FORCE_CHANNEL:
        _observe_force(kalman, frame, slot)
    else:
        _observe_velocity(kalman, frame, slot, lead)


@compiled
def inflate_covariance(index: int, frame: Frame, slot: Slot) -> None:
    """Make room for a sample that screening believes although it is outside the gate."""
    size_squared = slot.innovation[0] ** 2 + slot.innovation[1] ** 2 + slot.innovation[2] ** 2
    is_biased = slot.decision == RESET_BIAS
    for axis in range(3):
        variance = slot.innovation[axis] ** 2
        if index == GYRO_CHANNEL and is_biased:
            add_variance(frame, GYRO_BIAS + axis, UNKNOWN_VARIANCE * variance)
        elif index == GYRO_CHANNEL:
            add_variance(frame, RATES + axis, UNKNOWN_VARIANCE * variance)
            add_variance(frame, ANGLES + axis, variance * RESET_TIME**2)
            add_variance(frame, ANGULAR_DISTURBANCE + axis, min(1.0, variance) / RESET_TIME**2)
        elif index == ANGLES_CHANNEL:
            add_variance(frame, ANGLES + axis, UNKNOWN_VARIANCE * variance)
            if is_biased:
                add_variance(frame, GYRO_BIAS + axis, min(0.01, variance) / RESET_TIME**2)
        elif index == FORCE_CHANNEL:
            excess = max(0.0, math.sqrt(size_squared) - 2 * MAX_SUSTAINED_DISTURBANCE)
            add_variance(frame, DISTURBANCE + axis, min(size_squared, MAX_SUSTAINED_DISTURBANCE**2))
            add_variance(frame, FORCE_BIAS + axis, 0.1 * variance + 100 * excess**2)
            if excess == 0.0:  # this sample confirms the one that was rejected
                frame.mean[VELOCITY + axis] += frame.jolt[axis]
                add_variance(frame, VELOCITY + axis, frame.jolt[axis] ** 2)
                frame.jolt[axis] = 0.0
        elif index == VELOCITY_CHANNEL:
            rate_variance = min(variance / RESET_TIME**2, MAX_SUSTAINED_DISTURBANCE**2)
            add_variance(frame, VELOCITY + axis, UNKNOWN_VARIANCE * variance)
            add_variance(frame, DISTURBANCE + axis, rate_variance)
            if axis < 2:
                add_variance(frame, POSITION + axis, min(1.0, variance) * (RESET_TIME / 2) ** 2)
            if is_biased:
                add_variance(frame, FORCE_BIAS + axis, min(1.0, size_squared / RESET_TIME**2))
        elif index == FIX_CHANNEL and axis < 2:
            add_variance(frame, POSITION + axis, UNKNOWN_VARIANCE * size_squared)
    if index == DEPTH_CHANNEL:
        add_variance(frame, POSITION + 2, UNKNOWN_VARIANCE * size_squared)
        add_variance(frame, SWELL, min(0.01, size_squared / RESET_TIME**2) * is_biased)
    elif index == ALTITUDE_CHANNEL:
        add_variance(frame, ALTITUDE, UNKNOWN_VARIANCE * size_squared)


@compiled
def integrate_force(kalman: Filter, frame: Frame, slot: Slot) -> None:
    """Add the accelerometer's innovation, accepted or not, to the frame's inertial velocity."""
    for row in range(3):
        change = 0.0
        for axis in range(3):
            change += kalman.rotation[row, axis] * kalman.innovation[axis] * frame.step
        frame.inertial_velocity[row] += change
        frame.jolt[row] += change * (slot.decision == REJECT)
    frame.inertial_variance += kalman.noise_variance[0] * frame.step**2
    frame.unmeasured_time -= frame.step * (slot.decision != REJECT)


@compiled
def _learn_force_drift(frame: Frame) -> None:
    """Inflate the accelerometer's bias while its integral keeps missing the DVL."""
    elapsed = frame.time - frame.dvl_time
    if not 0 < elapsed < DVL_TIMEOUT or frame.unmeasured_time > elapsed / 2:
        return
    for axis in range(3):
        frame.velocity_drift[axis] *= 1 - elapsed / VELOCITY_DRIFT_TIME
        frame.velocity_drift[axis] += frame.mean[VELOCITY + axis] - frame.inertial_velocity[axis]
    gain, excess = elapsed / FORCE_DRIFT_TIME, -(MIN_FORCE_DRIFT**2)
    for axis in range(3):
        error = (frame.mean[VELOCITY + axis] - frame.inertial_velocity[axis]) / elapsed
        frame.inertial_error[axis] += gain * (
            min(0.5, max(-0.5, error)) - frame.inertial_error[axis]
        )
        excess += frame.inertial_error[axis] ** 2
    for axis in range(3):
        add_variance(frame, FORCE_BIAS + axis, max(0.0, excess) * elapsed / RESET_TIME)


@compiled
def restart_velocity_predictions(frame: Frame) -> None:
    """Start the three predictions that screen the DVL again, from the frame's posterior."""
    _learn_force_drift(frame)
    frame.dvl_time, frame.unmeasured_time, frame.inertial_variance = frame.time, 0.0, 0.0
    for axis in range(3):
        velocity = frame.mean[VELOCITY + axis]
        frame.held_velocity[axis] = frame.modelled_velocity[axis] = velocity
        frame.inertial_velocity[axis], frame.jolt[axis] = velocity, 0.0
        frame.held_disturbance[axis] = frame.mean[DISTURBANCE + axis]
        frame.inertial_variance += frame.covariance[VELOCITY + axis, VELOCITY + axis] / 3
