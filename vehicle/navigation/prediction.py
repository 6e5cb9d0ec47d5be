"""The estimator's process model: the vehicle file's dynamics, plus disturbances.

The disturbances' process noise rises with every change of the modelled forces, and with the
corrections that recent samples made. So a wrong model or a rough sea hands the estimate over to the
sensors, and calm water with a good model smooths their noise.
"""

import math

from vehicle.compiled import compiled
from vehicle.frames import cross, quaternion_of, to_body, to_world
from vehicle.model.hydrodynamics import motion_rate
from vehicle.navigation.drift import ERROR_CORRELATION_LENGTH
from vehicle.navigation.kalman import (
    add_transition_term,
    add_variance,
    copy_state,
    propagate_covariance,
)
from vehicle.navigation.layout import (
    ALTITUDE,
    ANGLES,
    ANGULAR_DISTURBANCE,
    BUOYANCY,
    CURRENT,
    DEPTH_DRIFT,
    DISTURBANCE,
    FORCE_BIAS,
    GYRO_BIAS,
    HEADING_ERROR,
    HEAVE_BIAS,
    POSITION,
    RATES,
    SCALE_ERROR,
    SLOPE,
    SWELL,
    VELOCITY,
    Filter,
    Frame,
    Parameters,
)
from vehicle.state import Records

# The layout of the hydrodynamic model's state vector.
MOTION_DEPTH, MOTION_QUATERNION, MOTION_VELOCITY, MOTION_RATES = 2, 3, 7, 10

# Correlation times, in s.
DISTURBANCE_TIME, UNOBSERVED_TIME = 4.0, 0.5
CURRENT_TIME = 5.0  # for a lasting disturbance to become current
SWELL_TIME, HEAVE_BIAS_TIME = 1.0, 15.0
MODEL_CHANGE_TIME = 0.2  # a thruster's delay may differ from the file's by about this much
JERK_TIME, NOISE_LEARNING_TIME = 0.5, 5.0
DVL_TIMEOUT = 1.0  # s without a velocity after which the disturbance is not known
GYRO_TIMEOUT = 1.0  # the same without an attitude, for the angular disturbance
DRIFT_TIME = 30.0  # s for which a sensor's drift is remembered
SLOPE_TIMEOUT = 1.0  # s without an altitude after which the seabed is taken as level

# Random walks, as standard deviations after one second.
DISTURBANCE_WALK = 0.02  # m/s²
ANGULAR_DISTURBANCE_WALK = 0.1  # rad/s²
UNMODELLED_WALK = 0.3  # m/s², at the surface or when the commands are unknown
UNMODELLED_SPEED_WALK = 0.1  # m/s, with neither commands nor a DVL
RATE_WALK = 0.03  # rad/s
ANGLE_WALK = 0.003  # rad
CURRENT_WALK = 0.005  # m/s
BUOYANCY_WALK = 0.02  # as a fraction of `Parameters.buoyancy_std`
FORCE_BIAS_WALK = 0.003  # m/s²
GYRO_BIAS_WALK = 0.0003  # rad/s
# The same after one metre.
SEABED_WALK, SLOPE_WALK = 0.04, 0.1

# The first index, the length and the largest magnitude of parts of the state vector.
STATE_LIMITS = (
    (VELOCITY, 3, 10.0),
    (DISTURBANCE, 3, 20.0),
    (CURRENT, 2, 5.0),
    (SLOPE, 2, 3.0),
    (SWELL, 1, 3.0),
    (RATES, 3, 20.0),
    (ANGULAR_DISTURBANCE, 3, 200.0),
)

MODEL_ERROR = 0.6  # the fraction of a change of modelled force that may be wrong
SPEED_ERROR = 0.15  # the same for the steady speed through the water
LEARNED_NOISE_GAIN = 0.7  # s: below 1, so that the learned noise decays when it is not needed
HOVER_SPEED = 0.1  # m/s of travel added for the seabed's walk, so that a heave error cannot persist
MAX_ACCELERATION = 30.0  # m/s², and ten times as many rad/s²
MIN_SWELL, ROUGH_SWELL = 0.005, 0.04  # m/s
MIN_DAMPING = 0.4  # 1/s: on an axis with less, a disturbance says little of the current
QUIET_DRAG, QUIET_SWELL = 0.06, 0.02  # m/s² and m/s at which buoyancy is learned half as fast
THRUST_DAMPING = 1.5  # s/m: the same, for each m/s² of thrust
MIN_FLOW = 0.05  # m/s: quadratic drag has no slope at rest, which would hide a current


@compiled
def wrap_angle(angle: float) -> float:
    return angle - math.tau * math.floor(angle / math.tau + 0.5)


@compiled
def write_rotation(kalman: Filter, roll: float, pitch: float, yaw: float) -> None:
    """Set `kalman.rotation` to the matrix that takes body vectors to the world frame."""
    quaternion = quaternion_of(roll, pitch, yaw)
    for axis in range(3):
        column = to_world(quaternion, (1.0 * (axis == 0), 1.0 * (axis == 1), 1.0 * (axis == 2)))
        for row in range(3):
            kalman.rotation[row, axis] = column[row]


@compiled
def compute_angle_rates(
    roll: float, pitch: float, p: float, q: float, r: float
) -> tuple[float, float, float]:
    """Return the derivatives of roll, pitch and yaw, bounded near a pitch of ±90°."""
    sine, cosine = math.sin(roll), math.cos(roll)
    yaw_rate = (q * sine + r * cosine) / max(0.1, abs(math.cos(pitch)))
    return p + yaw_rate * math.sin(pitch), q * cosine - r * sine, yaw_rate


@compiled
def _copy_frame(previous: Frame, frame: Frame) -> None:
    """Copy all that a step carries over, and keep the inputs of `frame`."""
    copy_state(previous, frame)
    for axis in range(6):
        frame.jerk[axis] = previous.jerk[axis]
        frame.jerk_variance[axis] = previous.jerk_variance[axis]
    for axis in range(3):
        frame.inertial_error[axis] = previous.inertial_error[axis]
        frame.velocity_drift[axis] = previous.velocity_drift[axis]
        frame.steady_gyro_bias[axis] = previous.steady_gyro_bias[axis]
        frame.held_velocity[axis] = previous.held_velocity[axis]
        frame.held_disturbance[axis] = previous.held_disturbance[axis]
        frame.jolt[axis], frame.gyro_drift[axis] = previous.jolt[axis], previous.gyro_drift[axis]
    frame.swell_variance, frame.inertial_variance = (
        previous.swell_variance,
        previous.inertial_variance,
    )
    for axis in range(2):
        frame.steady_disturbance[axis] = previous.steady_disturbance[axis]
    frame.dvl_time, frame.altitude_time = previous.dvl_time, previous.altitude_time
    frame.gyro_time = previous.gyro_time
    for axis in range(4):
        frame.drift[axis] = previous.drift[axis]
    frame.unmeasured_time = previous.unmeasured_time + frame.step


@compiled
def _compute_mean_fraction(damping: float, seconds: float) -> float:
    """Return the fraction of an initial acceleration that remains on average, under `damping`."""
    exponent = damping * seconds
    return -math.expm1(-exponent) / exponent if exponent > 1e-6 else 1.0


@compiled
def _write_model_state(kalman: Filter, roll: float, pitch: float, yaw: float, depth: float) -> None:
    quaternion = quaternion_of(roll, pitch, yaw)
    kalman.motion[MOTION_DEPTH] = max(0.0, depth)
    for axis in range(4):
        kalman.motion[MOTION_QUATERNION + axis] = quaternion[axis]


@compiled
def _evaluate_model(hull: Records, kalman: Filter, frame: Frame) -> None:
    """Set the model's mean acceleration over the step, by the exponential midpoint rule.

    That rule is stable at any step on a stiff axis. The model runs in the frame of the water, where
    a steady current has no effect. `kalman.rotation` is left at the middle of the step.
    """
    mean, motion, half_step = frame.mean, kalman.motion, frame.step / 2
    roll, pitch, yaw = mean[ANGLES], mean[ANGLES + 1], mean[ANGLES + 2]
    _write_model_state(kalman, roll, pitch, yaw, mean[POSITION + 2])
    quaternion = quaternion_of(roll, pitch, yaw)
    north, east = mean[VELOCITY] - mean[CURRENT], mean[VELOCITY + 1] - mean[CURRENT + 1]
    relative = to_body(quaternion, (north, east, mean[VELOCITY + 2]))
    disturbance = to_body(
        quaternion, (mean[DISTURBANCE], mean[DISTURBANCE + 1], mean[DISTURBANCE + 2])
    )
    for axis in range(6):
        motion[MOTION_VELOCITY + axis] = relative[axis] if axis < 3 else mean[RATES + axis - 3]
        hull.thrust[axis] = frame.thrust[axis]
    motion_rate(hull, motion, kalman.motion_rate)
    for axis in range(6):
        quadratic, speed = hull.quadratic_drag[axis], abs(motion[MOTION_VELOCITY + axis]) + MIN_FLOW
        slope = max(2 * quadratic * speed, math.sqrt(quadratic * abs(frame.thrust[axis])))
        damping = hull.inverse_mass[axis, axis] * (hull.linear_drag[axis] + slope) * frame.has_model
        kalman.fraction[axis] = _compute_mean_fraction(damping, frame.step)
        kalman.damping[axis] = damping * kalman.fraction[axis]
        acceleration = kalman.motion_rate[MOTION_VELOCITY + axis] * frame.has_model
        acceleration += disturbance[axis] if axis < 3 else mean[ANGULAR_DISTURBANCE + axis - 3]
        change = acceleration * half_step * _compute_mean_fraction(damping, half_step)
        motion[MOTION_VELOCITY + axis] += change
        kalman.acceleration[axis] = damping * change

    p, q, r = motion[MOTION_RATES], motion[MOTION_RATES + 1], motion[MOTION_RATES + 2]
    turn = compute_angle_rates(
        roll, pitch, (p + mean[RATES]) / 2, (q + mean[RATES + 1]) / 2, (r + mean[RATES + 2]) / 2
    )
    roll, pitch = roll + half_step * turn[0], pitch + half_step * turn[1]
    yaw += half_step * turn[2]
    write_rotation(kalman, roll, pitch, yaw)
    _write_model_state(
        kalman, roll, pitch, yaw, mean[POSITION + 2] + half_step * mean[VELOCITY + 2]
    )
    motion_rate(hull, motion, kalman.motion_rate)
    velocity = motion[MOTION_VELOCITY], motion[MOTION_VELOCITY + 1], motion[MOTION_VELOCITY + 2]
    transport = cross((p, q, r), velocity)
    for axis in range(6):
        fraction, rate = kalman.fraction[axis], kalman.motion_rate[MOTION_VELOCITY + axis]
        acceleration = (kalman.acceleration[axis] + rate) * fraction
        if axis < 3:
            acceleration += transport[axis] - (1 - fraction) * disturbance[axis]
        limit = MAX_ACCELERATION if axis < 3 else 10 * MAX_ACCELERATION
        kalman.acceleration[axis] = min(limit, max(-limit, acceleration)) * frame.has_model


@compiled
def _measure_model_change(
    parameters: Parameters, hull: Records, kalman: Filter, previous: Frame, frame: Frame
) -> None:
    decay = math.exp(-frame.step / MODEL_CHANGE_TIME)
    for axis in range(6):
        thrust = 0.0
        for other in range(6):
            thrust += hull.inverse_mass[axis, other] * frame.thrust[other]
        water = (kalman.motion_rate[MOTION_VELOCITY + axis] - thrust) * frame.has_model
        change = (thrust - previous.thrust_acceleration[axis]) ** 2
        change += (water - previous.water_acceleration[axis]) ** 2
        change = min(change, MAX_ACCELERATION**2)
        change *= change / (change + parameters.small_change[axis] ** 2 + 1e-12)
        frame.thrust_acceleration[axis], frame.water_acceleration[axis] = thrust, water
        frame.model_change[axis] = max(change, decay * previous.model_change[axis])


@compiled
def _predict_rotation(kalman: Filter, frame: Frame, is_modelled: bool) -> None:
    mean, step = frame.mean, frame.step
    roll, pitch = mean[ANGLES], mean[ANGLES + 1]
    before = compute_angle_rates(roll, pitch, mean[RATES], mean[RATES + 1], mean[RATES + 2])
    for axis in range(3):
        rate, disturbance = RATES + axis, ANGULAR_DISTURBANCE + axis
        walk = ANGULAR_DISTURBANCE_WALK**2 + LEARNED_NOISE_GAIN * frame.jerk_variance[3 + axis]
        walk += 0.0 if is_modelled else UNMODELLED_WALK**2
        add_variance(
            frame, disturbance, walk * step + MODEL_ERROR**2 * frame.model_change[3 + axis]
        )
        add_variance(frame, rate, RATE_WALK**2 * step)
        walk = GYRO_BIAS_WALK**2 + LEARNED_NOISE_GAIN * frame.gyro_drift[axis] ** 2
        add_variance(frame, GYRO_BIAS + axis, walk * step)
        damping, fraction = kalman.damping[3 + axis], kalman.fraction[3 + axis]
        mean[rate] += (kalman.acceleration[3 + axis] + mean[disturbance] * fraction) * step
        # The Jacobian of the angles is that of a level hull; the variance below covers the rest.
        add_transition_term(kalman, ANGLES + axis, rate, step / 2)
        add_transition_term(kalman, rate, rate, -damping * step)
        add_transition_term(kalman, rate, disturbance, fraction * step)
        add_transition_term(kalman, ANGLES + axis, rate, step / 2)
        if not frame.has_model or frame.time - frame.gyro_time > GYRO_TIMEOUT:
            mean[disturbance] *= math.exp(-step / JERK_TIME)
            add_transition_term(kalman, disturbance, disturbance, math.expm1(-step / JERK_TIME))
    roll, pitch = roll + step * before[0], pitch + step * before[1]
    after = compute_angle_rates(roll, pitch, mean[RATES], mean[RATES + 1], mean[RATES + 2])
    curvature = math.sqrt(
        (after[0] - before[0]) ** 2 + (after[1] - before[1]) ** 2 + (after[2] - before[2]) ** 2
    )
    for axis in range(3):
        change = step * (before[axis] + after[axis]) / 2
        mean[ANGLES + axis] = wrap_angle(mean[ANGLES + axis] + change)
        variance = ANGLE_WALK**2 * step + (0.1 * change) ** 2 + (0.1 * curvature * step) ** 2
        add_variance(frame, ANGLES + axis, variance)


@compiled
def _compute_acceleration(hull: Records, kalman: Filter, frame: Frame, is_modelled: bool) -> None:
    """Set the step's world-frame acceleration and its derivatives, and add its process noise."""
    mean, step, rotation = frame.mean, frame.step, kalman.rotation
    has_dvl = frame.time - frame.dvl_time < DVL_TIMEOUT
    for row in range(3):
        # With no measured velocity, a lasting horizontal force looks like accelerometer bias.
        is_observed = has_dvl or row == 2
        decay = math.expm1(-step / (DISTURBANCE_TIME if is_observed else UNOBSERVED_TIME))
        mean[DISTURBANCE + row] *= 1 + decay
        add_transition_term(kalman, DISTURBANCE + row, DISTURBANCE + row, decay)
        frame.acceleration[row] = mean[DISTURBANCE + row]
        walk = DISTURBANCE_WALK**2 + LEARNED_NOISE_GAIN * frame.jerk_variance[row]
        if is_observed and not (is_modelled if row == 2 else frame.has_model):
            walk += UNMODELLED_WALK**2
        elif not frame.has_model:
            add_variance(frame, VELOCITY + row, UNMODELLED_SPEED_WALK**2 * step)
        add_variance(frame, DISTURBANCE + row, walk * step)
        add_variance(frame, FORCE_BIAS + row, FORCE_BIAS_WALK**2 * step)
        for column in range(3):
            frame.damping[row, column] = 0.0
    for axis in range(3):
        damping, modelled = kalman.damping[axis], kalman.acceleration[axis]
        variance = MODEL_ERROR**2 * frame.model_change[axis]
        if axis == 2:
            # An error of drag must not be taken for buoyancy.
            drag = damping * kalman.motion[MOTION_VELOCITY + 2]
            variance += (MODEL_ERROR * drag) ** 2 * step / DISTURBANCE_TIME
        for row in range(3):
            frame.acceleration[row] += rotation[row, axis] * modelled
            for column in range(3):
                weight = rotation[row, axis] * rotation[column, axis]
                frame.damping[row, column] += weight * damping
                frame.covariance[DISTURBANCE + row, DISTURBANCE + column] += weight * variance
    frame.buoyancy_gain = -hull.inverse_mass[2, 2] * is_modelled
    frame.acceleration[2] += frame.buoyancy_gain * mean[BUOYANCY]


@compiled
def _compute_calm_weight(frame: Frame) -> float:
    """Return 1 in calm water and less in waves, whose orbital velocity is no current."""
    return 0.2 + 0.8 / (1 + frame.swell_variance / ROUGH_SWELL**2)


@compiled
def _compute_equivalent_current(frame: Frame, north: float, east: float) -> tuple[float, float]:
    """Return the change of current whose drag gives this horizontal acceleration."""
    # A regularised inverse of the symmetric 2 × 2 damping matrix: Λ (Λ² + λ² I)⁻¹.
    a, b, c = frame.damping[0, 0], frame.damping[0, 1], frame.damping[1, 1]
    # The thrusters' errors would pass for a cross current, whose drag is small.
    thrust = math.hypot(frame.thrust_acceleration[0], frame.thrust_acceleration[1])
    floor = MIN_DAMPING**2 + (THRUST_DAMPING * thrust) ** 2
    p, q, r = a * a + b * b + floor, b * (a + c), c * c + b * b + floor
    x, y = (r * north - q * east) / (p * r - q * q), (p * east - q * north) / (p * r - q * q)
    return a * x + b * y, b * x + c * y


@compiled
def _move_disturbance_to_current(frame: Frame) -> None:
    """Replace part of the horizontal disturbance by the current that has the same drag.

    The filter's own corrections leave the current biased, because the slope of quadratic drag
    depends on the very velocity error that they correct. The total acceleration does not change.
    """
    mean, steady, gain = frame.mean, frame.steady_disturbance, frame.step / CURRENT_TIME
    for axis in range(2):
        steady[axis] += gain * (mean[DISTURBANCE + axis] - steady[axis])
    error = _compute_equivalent_current(frame, steady[0], steady[1])
    north, east = _compute_equivalent_current(frame, mean[DISTURBANCE], mean[DISTURBANCE + 1])
    scale = gain * _compute_calm_weight(frame)
    for axis in range(2):
        mean[CURRENT + axis] += scale * (north, east)[axis]
        drag = frame.damping[axis, 0] * north + frame.damping[axis, 1] * east
        mean[DISTURBANCE + axis] -= scale * drag
        add_variance(frame, CURRENT + axis, gain * (error[0] ** 2 + error[1] ** 2))


@compiled
def _move_disturbance_to_buoyancy(frame: Frame) -> None:
    """The same for the vertical disturbance, as far as neither drag nor waves can explain it."""
    mean, drag = frame.mean, frame.damping[2, 2] * frame.mean[VELOCITY + 2]
    for axis in range(2):
        drag += frame.damping[2, axis] * (mean[VELOCITY + axis] - mean[CURRENT + axis])
    weight = 1 / (1 + (drag**2) / QUIET_DRAG**2 + frame.swell_variance / QUIET_SWELL**2)
    change = weight * mean[DISTURBANCE + 2] * frame.step / CURRENT_TIME
    mean[BUOYANCY] += change / frame.buoyancy_gain
    mean[DISTURBANCE + 2] -= change


@compiled
def _move_swell_to_heave_bias(frame: Frame) -> None:
    """Waves average out, so a lasting difference between depth and heave is the DVL's error."""
    change = frame.mean[SWELL] * frame.step / HEAVE_BIAS_TIME
    frame.mean[SWELL] -= change
    frame.mean[VELOCITY + 2] += change
    frame.mean[HEAVE_BIAS] -= change
    frame.held_velocity[2] += change
    frame.modelled_velocity[2] += change
    frame.inertial_velocity[2] += change


@compiled
def _bound_state(frame: Frame) -> None:
    """Keep the state where the model can be integrated, whatever samples were believed."""
    for first_index, count, limit in STATE_LIMITS:
        for index in range(first_index, first_index + count):
            frame.mean[index] = min(limit, max(-limit, frame.mean[index]))


@compiled
def _add_position_terms(kalman: Filter, frame: Frame, seconds: float) -> None:
    """Integrate position and altitude over `seconds` at the present velocity."""
    mean = frame.mean
    north, east = mean[VELOCITY] * seconds, mean[VELOCITY + 1] * seconds
    # The velocity is that which the DVL and compass indicate, so only fixes reveal their errors.
    mean[POSITION] += north * (1 + mean[SCALE_ERROR]) - east * mean[HEADING_ERROR]
    mean[POSITION + 1] += east * (1 + mean[SCALE_ERROR]) + north * mean[HEADING_ERROR]
    mean[POSITION + 2] += (mean[VELOCITY + 2] + mean[SWELL]) * seconds
    mean[ALTITUDE] -= mean[VELOCITY + 2] * seconds
    for axis in range(3):
        add_transition_term(kalman, POSITION + axis, VELOCITY + axis, seconds)
    add_transition_term(kalman, ALTITUDE, VELOCITY + 2, -seconds)


@compiled
def _predict_translation(
    parameters: Parameters, kalman: Filter, previous: Frame, frame: Frame
) -> None:
    mean, step = frame.mean, frame.step
    north = (mean[VELOCITY] + frame.acceleration[0] * step / 2) * step
    east = (mean[VELOCITY + 1] + frame.acceleration[1] * step / 2) * step
    _add_position_terms(kalman, frame, step / 2)
    for row in range(3):
        mean[VELOCITY + row] += frame.acceleration[row] * step
        modelled = frame.acceleration[row] - mean[DISTURBANCE + row] + frame.held_disturbance[row]
        frame.modelled_velocity[row] = previous.modelled_velocity[row] + modelled * step
        frame.inertial_velocity[row] = (
            previous.inertial_velocity[row] + frame.acceleration[row] * step
        )
        for column in range(2) if row < 2 else range(2, 3):
            damping = frame.damping[row, column] * step
            add_transition_term(kalman, VELOCITY + row, VELOCITY + column, -damping)
        for column in range(2 if row < 2 else 0):
            damping = frame.damping[row, column] * step
            add_transition_term(kalman, VELOCITY + row, CURRENT + column, damping)
        add_transition_term(kalman, VELOCITY + row, DISTURBANCE + row, step)
    add_transition_term(kalman, VELOCITY + 2, BUOYANCY, frame.buoyancy_gain * step)
    _add_position_terms(kalman, frame, step / 2)
    add_transition_term(kalman, POSITION, SCALE_ERROR, north)
    add_transition_term(kalman, POSITION + 1, SCALE_ERROR, east)
    add_transition_term(kalman, POSITION, HEADING_ERROR, -east)
    add_transition_term(kalman, POSITION + 1, HEADING_ERROR, north)
    add_transition_term(kalman, POSITION + 2, SWELL, step)

    distance = math.sqrt(north * north + east * east)
    if frame.time - frame.dvl_time > DVL_TIMEOUT:  # the accelerometer follows waves only in part
        for axis in range(2):
            add_variance(frame, POSITION + axis, frame.swell_variance * SWELL_TIME * step)
    # Without an attitude the heading's error lasts, so it adds up along the way.
    blind_time = frame.time - max(frame.gyro_time, kalman.start_time) - GYRO_TIMEOUT
    if blind_time > 0:
        heading_variance = min(1.0, frame.covariance[ANGLES + 2, ANGLES + 2])
        for axis in range(2):
            add_variance(
                frame, POSITION + axis, heading_variance * distance**2 * blind_time / (step + 1e-9)
            )
    if frame.time - frame.altitude_time < SLOPE_TIMEOUT:
        mean[ALTITUDE] += mean[SLOPE] * north + mean[SLOPE + 1] * east
        add_transition_term(kalman, ALTITUDE, SLOPE, north)
        add_transition_term(kalman, ALTITUDE, SLOPE + 1, east)
    else:
        mean[ALTITUDE] -= mean[SWELL] * step
        add_variance(frame, ALTITUDE, 0.1 * distance * min(10.0, frame.time - frame.altitude_time))
    add_variance(frame, ALTITUDE, SEABED_WALK**2 * (distance + HOVER_SPEED * step))

    speed_change = 0.0
    for axis in range(2):
        change = (mean[VELOCITY + axis] - previous.smooth_velocity[axis]) * min(1.0, step / 2)
        frame.smooth_velocity[axis] = previous.smooth_velocity[axis] + change
        speed_change += change * change
    current_variance = SPEED_ERROR**2 * math.sqrt(speed_change) * parameters.cruise_speed
    current_variance *= _compute_calm_weight(frame)
    for axis in range(2):
        add_variance(frame, CURRENT + axis, CURRENT_WALK**2 * step + current_variance)
        _decay_state(kalman, frame, SLOPE + axis, SLOPE_WALK**2 * distance, 0.25)
    add_variance(frame, BUOYANCY, (BUOYANCY_WALK * parameters.buoyancy_std) ** 2 * step)

    swell_variance = frame.swell_variance + MIN_SWELL**2
    _decay_state(kalman, frame, SWELL, 2 * swell_variance * step / SWELL_TIME, swell_variance)
    fraction = 2 * distance / ERROR_CORRELATION_LENGTH
    scale, heading = parameters.scale_variance, parameters.heading_variance
    _decay_state(kalman, frame, SCALE_ERROR, fraction * scale, scale)
    _decay_state(kalman, frame, HEADING_ERROR, fraction * heading, heading)
    elapsed = frame.time - kalman.start_time
    add_variance(frame, HEADING_ERROR, 2 * parameters.heading_drift**2 * elapsed * step)


@compiled
def _decay_state(
    kalman: Filter, frame: Frame, index: int, added_variance: float, steady_variance: float
) -> None:
    """Step a first-order Gauss-Markov state."""
    if steady_variance > 0.0:
        decay = -min(1.0, added_variance / (2 * steady_variance))
        frame.mean[index] *= 1 + decay
        add_transition_term(kalman, index, index, decay)
        add_variance(frame, index, added_variance)


@compiled
def predict_frame(
    parameters: Parameters, hull: Records, kalman: Filter, previous: Frame, frame: Frame
) -> None:
    """Compute the prior of `frame` from its inputs and the posterior of `previous`."""
    _copy_frame(previous, frame)
    _bound_state(frame)
    _evaluate_model(hull, kalman, frame)
    _measure_model_change(parameters, hull, kalman, previous, frame)
    is_modelled = frame.has_model and frame.mean[POSITION + 2] > parameters.surface_depth
    _compute_acceleration(hull, kalman, frame, is_modelled)
    _predict_rotation(kalman, frame, is_modelled)
    _predict_translation(parameters, kalman, previous, frame)
    propagate_covariance(kalman, frame)


@compiled
def _accumulate_drift(previous: Frame, frame: Frame) -> None:
    before, after, gain = previous.mean, frame.mean, frame.step / DRIFT_TIME
    p, q, r = (
        (before[RATES] + after[RATES]) / 2,
        (before[RATES + 1] + after[RATES + 1]) / 2,
        (before[RATES + 2] + after[RATES + 2]) / 2,
    )
    rates = compute_angle_rates(after[ANGLES], after[ANGLES + 1], p, q, r)
    for axis in range(3):
        new_bias = after[GYRO_BIAS + axis] - frame.steady_gyro_bias[axis]
        frame.steady_gyro_bias[axis] += gain * new_bias
        change = wrap_angle(after[ANGLES + axis] - before[ANGLES + axis])
        frame.drift[axis] += change - (rates[axis] + new_bias) * frame.step
    heave = (before[VELOCITY + 2] + after[VELOCITY + 2]) / 2 + after[HEAVE_BIAS]
    frame.drift[DEPTH_DRIFT] += after[POSITION + 2] - before[POSITION + 2] - heave * frame.step
    for axis in range(4):
        frame.drift[axis] *= 1 - gain


@compiled
def learn_process_noise(previous: Frame, frame: Frame) -> None:
    """Update the learned process noise from the corrections in the posterior of `frame`."""
    if frame.step == 0.0:
        return
    _accumulate_drift(previous, frame)
    fast, slow = min(1.0, frame.step / JERK_TIME), frame.step / NOISE_LEARNING_TIME
    for axis in range(6):
        index = DISTURBANCE + axis if axis < 3 else ANGULAR_DISTURBANCE + axis - 3
        correction = frame.mean[index] - previous.mean[index]
        # The part that a change of the modelled forces accounts for says nothing of the sea.
        allowed = MODEL_ERROR * math.sqrt(frame.model_change[axis]) / 2
        correction -= min(allowed, max(-allowed, correction)) if axis >= 3 else 0.0
        frame.jerk[axis] += fast * (correction / frame.step - frame.jerk[axis])
        limit = 1.0 if axis < 3 else 25.0
        frame.jerk_variance[axis] += slow * (
            min(limit, frame.jerk[axis] ** 2) - frame.jerk_variance[axis]
        )
    for axis in range(3):
        drift = (frame.mean[GYRO_BIAS + axis] - previous.mean[GYRO_BIAS + axis]) / frame.step
        frame.gyro_drift[axis] += fast / 2 * (min(3.0, max(-3.0, drift)) - frame.gyro_drift[axis])
    if frame.time - frame.dvl_time < DVL_TIMEOUT:
        _move_disturbance_to_current(frame)
        _move_swell_to_heave_bias(frame)
    if frame.buoyancy_gain:
        _move_disturbance_to_buoyancy(frame)
    frame.swell_variance += slow * (min(0.25, frame.mean[SWELL] ** 2) - frame.swell_variance)
