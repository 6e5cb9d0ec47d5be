"""The covariance algebra of an extended Kalman filter whose Jacobians are sparse.

The covariance has two independent blocks: translation before `ANGLES`, and rotation from there on.
So no fault of a translation sensor can disturb the attitude, and each update touches one block.
"""

import math

from vehicle.compiled import compiled
from vehicle.navigation.layout import ANGLES, STATE_SIZE, Filter, Frame

MAX_INNOVATION_SIGMAS = 30.0  # a larger innovation is given less weight


@compiled
def add_transition_term(kalman: Filter, target: int, source: int, factor: float) -> None:
    """Append `x[target] += factor * x[source]` to the step's state transition."""
    if factor != 0.0:
        index = kalman.term_count
        kalman.terms[index, 0], kalman.terms[index, 1] = target, source
        kalman.terms[index, 2] = factor
        kalman.term_count = index + 1


@compiled
def copy_state(previous: Frame, frame: Frame) -> None:
    for row in range(STATE_SIZE):
        frame.mean[row] = previous.mean[row]
    for row in range(ANGLES):
        for column in range(ANGLES):
            frame.covariance[row, column] = previous.covariance[row, column]
    for row in range(ANGLES, STATE_SIZE):
        for column in range(ANGLES, STATE_SIZE):
            frame.covariance[row, column] = previous.covariance[row, column]


@compiled
def propagate_covariance(kalman: Filter, frame: Frame) -> None:
    """Replace P by F P Fᵀ, where F applies the transition terms in order, and clear the terms."""
    covariance = frame.covariance
    for index in range(kalman.term_count):
        target, source = int(kalman.terms[index, 0]), int(kalman.terms[index, 1])
        factor = kalman.terms[index, 2]
        # P stays symmetric, so one pass gives both the target's row and its column.
        variance = covariance[target, target] + factor * (
            2 * covariance[source, target] + factor * covariance[source, source]
        )
        if target < ANGLES:  # constant bounds let the compiler unroll each loop
            for column in range(ANGLES):
                value = covariance[target, column] + factor * covariance[source, column]
                covariance[target, column] = covariance[column, target] = value
        else:
            for column in range(ANGLES, STATE_SIZE):
                value = covariance[target, column] + factor * covariance[source, column]
                covariance[target, column] = covariance[column, target] = value
        covariance[target, target] = variance
    kalman.term_count = 0


@compiled
def project_covariance(kalman: Filter, frame: Frame, axis: int) -> float:
    """Write P Hᵀ into `kalman.gain` for row `axis` of the Jacobian, and return H P Hᵀ."""
    gain, covariance = kalman.gain, frame.covariance
    for column in range(STATE_SIZE):
        gain[column] = 0.0
    for row in range(STATE_SIZE):
        weight = kalman.jacobian[axis, row]
        if weight != 0.0 and row < ANGLES:
            for column in range(ANGLES):
                gain[column] += weight * covariance[row, column]
        elif weight != 0.0:
            for column in range(ANGLES, STATE_SIZE):
                gain[column] += weight * covariance[row, column]
    variance = 0.0
    for row in range(STATE_SIZE):
        variance += kalman.jacobian[axis, row] * gain[row]
    return max(0.0, variance)


@compiled
def fuse_innovations(kalman: Filter, frame: Frame, value_count: int) -> None:
    """Apply one scalar update for each of the first `value_count` innovations."""
    gain, covariance, mean = kalman.gain, frame.covariance, frame.mean
    for axis in range(value_count):
        variance = project_covariance(kalman, frame, axis) + kalman.noise_variance[axis]
        # A sample that was accepted may be far from the state that a replay has since produced.
        innovation = kalman.innovation[axis]
        scale = 1 / max(math.sqrt(variance), abs(innovation) / MAX_INNOVATION_SIGMAS)
        for row in range(STATE_SIZE):
            gain[row] *= scale
        for row in range(STATE_SIZE):
            weight = gain[row]
            if weight == 0.0:
                continue
            correction = weight * scale * innovation
            mean[row] += correction
            for later_axis in range(axis + 1, value_count):
                kalman.innovation[later_axis] -= kalman.jacobian[later_axis, row] * correction
            if row < ANGLES:
                for column in range(ANGLES):
                    covariance[row, column] -= weight * gain[column]
            else:
                for column in range(ANGLES, STATE_SIZE):
                    covariance[row, column] -= weight * gain[column]


@compiled
def add_variance(frame: Frame, index: int, variance: float) -> None:
    frame.covariance[index, index] += variance
