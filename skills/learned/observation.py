"""What the actor sees, built the same way in training and in flight.

The actor has no memory, so the observation carries it: filters of velocity, error and nominal
thrust at two time scales, from which a network can tell a current, a weak thruster or a late
sample. Filters are set in ticks, since a vehicle's control period already reflects its quickness.
"""

import math
from collections.abc import Callable
from typing import Any, Literal, Protocol

import numpy as np
from numpy.typing import NDArray

from physics.model.dynamics import Indices
from skills.batch import ACCELERATION, AGE, DOWN, VELOCITY
from vehicle.binding import bind_arguments
from vehicle.compiled import compiled
from vehicle.model.thrusters import THRUSTER, curves_of, respond, thrusters_of
from vehicle.spec.vehicle import MAX_THRUSTERS, VehicleSpec
from vehicle.state import Array, Records

Floats = NDArray[np.float32]
ObservationKind = Literal["filtered", "paper"]

BOUND = 10.0  # no input is larger
ANGULAR_WEIGHT = 0.5  # an error of 1 rad/s counts as this many m/s
REFERENCE_REACH = 1.2  # references are cut to this multiple of the vehicle's ranges

# Rows of six, one value an axis; then the tilt and the age; then rows of one value a thruster.
SPEED, GOAL, COARSE, FINE, SMOOTH_FINE, INTEGRAL, QUICK_TREND, SLOW_TREND, GOAL_TREND = range(
    0, 54, 6
)
TILT, STALENESS, THRUSTER_ROWS = 54, 56, 57
THROTTLE, LEAD, CHANGE, THRUST, QUICK_THRUST, SLOW_THRUST = range(6)

COARSE_SCALE, FINE_SCALE, QUICK_SCALE, SLOW_SCALE = 0.15, 0.02, 0.02, 0.1  # m/s
QUICK, SLOW = 0.35, 0.08  # the share of its gap that each filter closes in a tick
INTEGRAL_KEEP, INTEGRAL_GAIN = 0.99, 0.03
TILT_GAIN, THROTTLE_GAIN, COMMAND_GAIN, THRUST_GAIN = 3.0, 2.0, 3.0, 4.0
OLDEST = 0.7  # s: older samples look this old

SCALES = np.dtype(
    [
        ("speed", "f8", 6),
        ("reach", "f8", 6),
        ("weight", "f8", 6),
        ("controlled", "f8", 6),
        ("thrust", "f8", MAX_THRUSTERS),  # the observed value of one newton
    ]
)
FILTERS = np.dtype(
    [
        ("started", "i8"),
        ("quick", "f8", 6),
        ("slow", "f8", 6),
        ("goal", "f8", 6),
        ("integral", "f8", 6),
        ("quick_thrust", "f8", MAX_THRUSTERS),
        ("slow_thrust", "f8", MAX_THRUSTERS),
    ]
)


class Observation(Protocol):
    size: int

    def restart(self, indices: Indices) -> None: ...

    def __call__(self, readings: Array, references: Array, applied: Array) -> Floats:
        """Return one row for each vehicle. Call once a tick."""


def error_weights(spec: VehicleSpec) -> Array:
    return np.asarray(np.repeat([1.0, ANGULAR_WEIGHT], 3) * spec.controlled)


def make_observation(kind: ObservationKind, spec: VehicleSpec, count: int) -> Observation:
    return PaperObservation(spec) if kind == "paper" else FilteredObservation(spec, count)


class PaperObservation:
    """Carlucho et al.'s state: velocities, their rates, the last commands and the errors."""

    def __init__(self, spec: VehicleSpec) -> None:
        self._axes = np.flatnonzero(spec.controlled)
        self.size = 3 * len(self._axes) + len(spec.thrusters)

    def restart(self, indices: Indices) -> None:
        """It has no memory."""

    def __call__(self, readings: Array, references: Array, applied: Array) -> Floats:
        velocity, rate = readings[:, VELOCITY + self._axes], readings[:, ACCELERATION + self._axes]
        parts = velocity, rate, applied, references[:, self._axes] - velocity
        return np.concatenate(parts, axis=1, dtype=np.float32).clip(-BOUND, BOUND)


class FilteredObservation:
    def __init__(self, spec: VehicleSpec, count: int) -> None:
        thrusters, ranges = len(spec.thrusters), spec.ranges
        self.size = THRUSTER_ROWS + 6 * thrusters
        self.scales = np.zeros(1, SCALES)
        self.scales["speed"] = np.maximum(ranges, 0.4 * ranges.max())
        self.scales["reach"] = REFERENCE_REACH * ranges
        self.scales["weight"] = np.repeat([1.0, ANGULAR_WEIGHT], 3)
        self.scales["controlled"] = spec.controlled
        self.scales["thrust"][0, :thrusters] = THRUST_GAIN / np.abs(spec.thrust_limits).max(axis=1)
        self.curves = curves_of(spec)
        # Without its delay, the nominal thruster shows what the commands already sent will do.
        self._at_rest = thrusters_of(spec, 1)
        self._at_rest["delay"] = 0
        self.thrusters = np.zeros((count, thrusters), THRUSTER)
        self._filters = np.zeros(count, FILTERS)
        self.restart(slice(None))

    def restart(self, indices: Indices) -> None:
        self._filters[indices] = np.zeros(1, FILTERS)
        self.thrusters[indices] = self._at_rest

    def __call__(self, readings: Array, references: Array, applied: Array) -> Floats:
        rows = np.empty((len(readings), self.size), np.float32)
        memory = self._filters, self.thrusters
        _observe(self.scales, self.curves, *memory, readings, references, applied, rows)
        return rows

    def bind_arrays(self, *arrays: Array | Floats) -> Callable[[], None]:
        """Return a call that reads the first three `arrays`, and writes rows into the fourth."""
        memory = self._filters, self.thrusters
        return bind_arguments(_observe, self.scales, self.curves, *memory, *arrays)


def measured_error(rows: Floats) -> Floats:
    """Read the size of the weighted velocity error back out of filtered observations."""
    squares = rows[:, COARSE : COARSE + 6] ** 2
    return np.asarray(COARSE_SCALE * np.sqrt((squares / (1 + 1e-6 - squares)).sum(axis=1)))


def filtered_commands(rows: Any, thrusters: int) -> Any:
    """Read out where each thruster's lag has got to, from an array or a tensor of observations."""
    throttle, lead = (THRUSTER_ROWS + row * thrusters for row in (THROTTLE, LEAD))
    throttles, leads = rows[:, throttle : throttle + thrusters], rows[:, lead : lead + thrusters]
    return throttles / THROTTLE_GAIN + leads / COMMAND_GAIN


@compiled
def _soft(value: float) -> float:
    """Linear near zero, and never beyond ±1."""
    return value / math.sqrt(1.0 + value * value)


@compiled
def _observe(
    all_scales: Records,
    curves: Records,
    all_filters: Records,
    thrusters: Records,
    readings: Array,
    references: Array,
    applied: Array,
    rows: Floats,
) -> None:
    scales, count = all_scales[0], len(curves)
    for n in range(len(rows)):
        filters, row = all_filters[n], rows[n]
        for axis in range(6):
            speed, reach = readings[n, VELOCITY + axis], scales.reach[axis]
            goal = min(reach, max(-reach, references[n, axis]))
            if not filters.started:
                filters.quick[axis], filters.slow[axis], filters.goal[axis] = speed, speed, goal
            filters.quick[axis] += QUICK * (speed - filters.quick[axis])
            filters.slow[axis] += SLOW * (speed - filters.slow[axis])
            filters.goal[axis] += QUICK * (goal - filters.goal[axis])
            weight = scales.weight[axis]
            scored = weight * scales.controlled[axis]
            fine = _soft(scored * (goal - speed) / FINE_SCALE)
            filters.integral[axis] = INTEGRAL_KEEP * filters.integral[axis] + INTEGRAL_GAIN * fine

            row[SPEED + axis] = min(BOUND, max(-BOUND, speed / scales.speed[axis]))
            row[GOAL + axis] = goal / scales.speed[axis]
            row[COARSE + axis] = _soft(scored * (goal - speed) / COARSE_SCALE)
            row[FINE + axis] = fine
            row[SMOOTH_FINE + axis] = _soft(scored * (goal - filters.quick[axis]) / FINE_SCALE)
            row[INTEGRAL + axis] = filters.integral[axis]
            row[QUICK_TREND + axis] = _soft(weight * (speed - filters.quick[axis]) / QUICK_SCALE)
            row[SLOW_TREND + axis] = _soft(weight * (speed - filters.slow[axis]) / SLOW_SCALE)
            row[GOAL_TREND + axis] = _soft(scored * (goal - filters.goal[axis]) / QUICK_SCALE)
        filters.started = 1

        row[TILT], row[TILT + 1] = TILT_GAIN * readings[n, DOWN], TILT_GAIN * readings[n, DOWN + 1]
        row[STALENESS] = 2 * min(readings[n, AGE], OLDEST) / OLDEST

        for t in range(count):
            thruster, command, at = thrusters[n, t], applied[n, t], THRUSTER_ROWS + t
            respond(thruster, curves[t], command)
            thrust = thruster.thrust * scales.thrust[t]
            filters.quick_thrust[t] += QUICK * (thrust - filters.quick_thrust[t])
            filters.slow_thrust[t] += SLOW * (thrust - filters.slow_thrust[t])
            row[at + THROTTLE * count] = THROTTLE_GAIN * thruster.throttle
            row[at + LEAD * count] = COMMAND_GAIN * (thruster.filtered - thruster.throttle)
            row[at + CHANGE * count] = COMMAND_GAIN * (command - thruster.filtered)
            row[at + THRUST * count] = filters.slow_thrust[t]
            row[at + QUICK_THRUST * count] = thrust - filters.quick_thrust[t]
            row[at + SLOW_THRUST * count] = filters.quick_thrust[t] - filters.slow_thrust[t]
