"""Detecting a dead thruster from the estimated disturbance.

Few thrusters report their speed, so the evidence is a wrench that the model, in the estimated
current, fails to explain, and that equals the thrust asked of one thruster.
"""

import math
from typing import Annotated

import numpy as np

from vehicle.compiled import compiled
from vehicle.frames import to_body
from vehicle.navigation.estimate import CURRENT, CURRENT_STD, DISTURBANCE, NET_BUOYANCY, VELOCITY
from vehicle.safety.envelope.motion import Motion
from vehicle.spec import VehicleSpec
from vehicle.spec.vehicle import MAX_THRUSTERS
from vehicle.state import Array, Records

SMOOTHING_TIME = 1.0  # s
SETTLING_TIME = 10.0  # s over which a change of the estimated current counts as its error
BUOYANCY_SETTLING_TIME = 60.0
# How wrong the model may be on an axis: fractions of its authority, drag, Munk moment and thrusts.
FLOOR_ERROR, DRAG_ERROR, MUNK_ERROR, THRUST_ERROR = 0.01, 0.7, 0.4, 0.1
COMMON_THRUST_ERROR = 0.3  # of the horizontal force: a low battery weakens all thrusters alike
LEARNING_DRAG_ERROR = 3.0  # a vehicle learns because it is unlike its model: it may be fouled
WEIGHT_ERROR = 0.07  # of the authority in heave
MIN_FLOW = 0.12  # m/s: a slower flow has too little quadratic drag to be estimated
MIN_SIGNIFICANCE = 4.0  # the squared size, in those errors, of a wrench worth explaining
MAX_RESIDUAL_FRACTION = 0.2  # of that squared size, which a dead thruster may leave unexplained
WEAK_MARGIN = 0.5  # by which half a thrust must explain the wrench better than none
EVIDENCE_TIME = 2.5  # s


class PropulsionRecord:
    period: float
    drag_error: float
    mass: Annotated[Array, 6, 6]
    allocation: Annotated[Array, 6, MAX_THRUSTERS]
    authority: Annotated[Array, 6]
    linear_drag: Annotated[Array, 6]
    quadratic_drag: Annotated[Array, 6]
    settled_current: Annotated[Array, 2]
    settled_buoyancy: float
    # Smoothed over `SMOOTHING_TIME`, in N and N m.
    residual: Annotated[Array, 6]
    water_error: Annotated[Array, 6]  # a standard deviation
    thrust: Annotated[Array, MAX_THRUSTERS]
    weights: Annotated[Array, 6]
    evidence: Annotated[Array, MAX_THRUSTERS]  # s


def describe_propulsion(record: Records, spec: VehicleSpec, learning: bool) -> None:
    record["period"], record["mass"] = spec.control_period, spec.mass_matrix
    record["drag_error"] = LEARNING_DRAG_ERROR if learning else DRAG_ERROR
    record["settled_buoyancy"] = spec.net_buoyancy
    record["allocation"][:, : len(spec.thrusters)] = spec.allocation
    record["authority"] = np.where(spec.controlled, spec.authority, math.inf)
    record["linear_drag"], record["quadratic_drag"] = spec.linear_drag, spec.quadratic_drag


@compiled
def _update_water_errors(
    record: PropulsionRecord, motion: Motion, row: Array, sea_speed: float
) -> None:
    """Smooth the wrench that errors of the drag, added mass and water velocity may cause."""
    drift = 0.0
    for axis in range(2):
        change = row[CURRENT + axis] - record.settled_current[axis]
        record.settled_current[axis] += change * record.period / SETTLING_TIME
        drift += change * change
    flow_std = math.sqrt(row[CURRENT_STD] ** 2 + drift + sea_speed**2)
    current = to_body(motion.quaternion, (row[CURRENT], row[CURRENT + 1], 0.0))
    u, v = abs(row[VELOCITY] - current[0]), abs(row[VELOCITY + 1] - current[1])
    w = abs(row[VELOCITY + 2] - current[2])
    surge, sway, heave = record.mass[0, 0], record.mass[1, 1], record.mass[2, 2]
    munk = (
        abs(heave - sway) * (MUNK_ERROR * v * w + flow_std * w + sea_speed * (v + flow_std)),
        abs(heave - surge) * (MUNK_ERROR * u * w + flow_std * w + sea_speed * (u + flow_std)),
        abs(sway - surge)
        * (MUNK_ERROR * u * v + flow_std * (math.hypot(u, v) + flow_std) + MIN_FLOW**2),
    )
    for axis in range(6):
        speed = (u, v, w)[axis] if axis < 3 else abs(row[VELOCITY + axis])
        linear, quadratic = record.linear_drag[axis], record.quadratic_drag[axis]
        error = record.drag_error * (linear + quadratic * speed) * speed
        if axis < 3:
            std = flow_std if axis < 2 else sea_speed
            flow_error = std * (linear + quadratic * (2 * speed + MIN_FLOW + std))
            flow_error += sea_speed * record.mass[axis, axis]  # the inertial force, at 1 rad/s
        else:
            flow_error = munk[axis - 3]
        error = math.hypot(error, flow_error)
        record.water_error[axis] += (
            (error - record.water_error[axis]) * record.period / SMOOTHING_TIME
        )


@compiled
def detect_thruster_fault(
    record: PropulsionRecord,
    motion: Motion,
    row: Array,
    thrusters: Records,
    sea_speed: float,
    is_trusted: bool,
) -> int:
    """Return the index of a thruster that does not respond, or -1. Call once a tick.

    The motion is not trusted at the surface, or without the sensors to measure it. `sea_speed` is
    the RMS orbital velocity of the waves.
    """
    _update_water_errors(record, motion, row, sea_speed)
    count, gain = len(thrusters), record.period / SMOOTHING_TIME
    for index in range(count):
        record.thrust[index] += gain * (is_trusted * thrusters[index].thrust - record.thrust[index])
    # The estimator soon takes a lost vertical thrust for buoyancy.
    buoyancy_change = row[NET_BUOYANCY] - record.settled_buoyancy
    record.settled_buoyancy += buoyancy_change * record.period / BUOYANCY_SETTLING_TIME
    significance = 0.0
    for axis in range(6):
        wrench = -buoyancy_change if axis == 2 else 0.0
        for other in range(6):
            wrench += record.mass[axis, other] * row[DISTURBANCE + other]
        record.residual[axis] += gain * (is_trusted * wrench - record.residual[axis])
        variance = (FLOOR_ERROR * record.authority[axis]) ** 2 + record.water_error[axis] ** 2
        variance += (WEIGHT_ERROR * record.authority[2]) ** 2 if axis == 2 else 0.0
        total_thrust = 0.0
        for index in range(count):
            thrust = record.allocation[axis, index] * record.thrust[index]
            variance += (THRUST_ERROR * thrust) ** 2
            total_thrust += thrust
        variance += (COMMON_THRUST_ERROR * total_thrust) ** 2 if axis < 2 else 0.0
        record.weights[axis] = 1 / variance
        # A vertical force may as well be a payload.
        significance += record.residual[axis] ** 2 / variance if axis != 2 else 0.0

    faulty_index, max_evidence = -1, EVIDENCE_TIME
    for index in range(count):
        remainder = weak_remainder = 0.0
        for axis in range(6):
            lost = record.allocation[axis, index] * record.thrust[index]
            remainder += (record.residual[axis] + lost) ** 2 * record.weights[axis]
            weak_remainder += (record.residual[axis] + lost / 2) ** 2 * record.weights[axis]
        if remainder > weak_remainder + WEAK_MARGIN:
            record.evidence[index] = 0.0  # it has been seen to give at least half its thrust
        elif significance > MIN_SIGNIFICANCE and remainder < MAX_RESIDUAL_FRACTION * significance:
            record.evidence[index] += record.period
        if record.evidence[index] > max_evidence:
            faulty_index, max_evidence = index, record.evidence[index]
    return faulty_index
