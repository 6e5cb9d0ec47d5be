"""Monitoring how the vehicle responds to its commands."""

import math

import numpy as np

from vehicle.binding import bind_arguments
from vehicle.compiled import compiled
from vehicle.navigation.estimate import (
    ATTITUDE_AGE,
    NET_BUOYANCY,
    NET_BUOYANCY_STD,
    SEA_SPEED,
    VELOCITY,
    VELOCITY_AGE,
    VELOCITY_STD,
)
from vehicle.records import build_dtype
from vehicle.safety.envelope.guard import Envelope
from vehicle.safety.failsafes import Failsafes
from vehicle.safety.monitors.health import (
    DVL_COAST_TIME,
    MAX_MEASUREMENT_AGE,
    Alarm,
    PersistenceTimer,
)
from vehicle.safety.monitors.impacts import CollisionRecord, detect_collision
from vehicle.safety.monitors.propulsion import (
    THRUST_ERROR,
    PropulsionRecord,
    describe_propulsion,
    detect_thruster_fault,
)
from vehicle.spec import VehicleSpec
from vehicle.state import Array, Records, VehicleState

STILL_SPEED = 0.02  # m/s, beyond the velocity's standard deviation
MIN_REFERENCE_SPEED, MIN_STRAINING_COMMAND = 0.05, 0.2
BREACH_DISTANCE = 0.1  # m past a limit
INITIAL_SEA_VARIANCE = 0.3**2  # (m/s²)²: the sea state is not known at launch
INITIAL_AVERAGING_TIME = 1.0  # s


class MotionMonitor:
    """Raises `stuck`, `collision`, `thruster` and `breach`."""

    def __init__(
        self,
        spec: VehicleSpec,
        failsafes: Failsafes,
        envelope: Envelope,
        alarm: Alarm,
        learning: bool,
    ) -> None:
        self._spec, self._failsafes, self._alarm = spec, failsafes, alarm
        collision = np.zeros(1, build_dtype(CollisionRecord))
        collision["sea_variance"] = INITIAL_SEA_VARIANCE
        collision["averaging_time"] = INITIAL_AVERAGING_TIME
        propulsion = np.zeros(1, build_dtype(PropulsionRecord))
        describe_propulsion(propulsion[0], spec, learning)
        self._vertical_allocation = spec.allocation[2]
        self._thrusts = propulsion["thrust"][0, : len(spec.thrusters)]
        self._row = envelope.sensed[0]
        inputs = envelope.law, envelope.motions, self._row, envelope.thrusters[0]
        self._detect_faults = bind_arguments(
            _detect_faults, collision, propulsion, *inputs, examples=(0.0, True)
        )
        self._stuck_timer = PersistenceTimer(max_lapse=1.0)
        self._min_clearance, self._progress_time = -math.inf, 0.0

    @property
    def weight(self) -> float:
        """N in water. An estimate departs from the file's only as far as it is significant."""
        stated, thrusts = self._spec.net_buoyancy, self._vertical_allocation * self._thrusts
        variance = 2 * self._row.item(NET_BUOYANCY_STD) ** 2
        variance += 2 * THRUST_ERROR**2 * float(thrusts @ thrusts)
        change = self._row.item(NET_BUOYANCY) - stated
        return -stated - (change**3 / (change**2 + variance) if change else 0.0)

    def check(
        self, state: VehicleState, reference: Array, clearance: float, at_surface: bool
    ) -> None:
        """Call after the envelope has read this state. `clearance` is the distance to a limit."""
        time = state.time
        is_still, lost_speed, min_lost_speed, thruster_index = self._detect_faults(
            float(time), at_surface
        )
        if is_still:
            duration = self._stuck_timer.update(_is_straining(state, reference, at_surface), time)
            if duration > self._failsafes.stuck.after:
                self._alarm("stuck", duration, self._failsafes.stuck.after, "")
        if lost_speed:
            self._alarm("collision", lost_speed, min_lost_speed, "")
        if thruster_index >= 0:
            name = self._spec.thrusters[thruster_index].name
            self._alarm("thruster", None, None, f"{name} seems dead")
        if clearance < -BREACH_DISTANCE:
            self._check_breach(time, clearance)
        else:
            self._min_clearance = -math.inf

    def _check_breach(self, time: float, clearance: float) -> None:
        """A vehicle outside its limits has as long as it needs, provided that it makes progress."""
        if clearance > self._min_clearance + BREACH_DISTANCE:
            self._min_clearance, self._progress_time = clearance, time
        self._min_clearance = min(self._min_clearance, clearance)
        if time - self._progress_time > self._failsafes.breach.after:
            self._alarm("breach", -clearance, BREACH_DISTANCE, "")


def _is_straining(state: VehicleState, reference: Array, at_surface: bool) -> bool:
    speed, applied = (
        math.hypot(*reference.tolist()[: 2 if at_surface else 3]),
        state.applied_commands,
    )
    if speed <= MIN_REFERENCE_SPEED or applied is None:
        return False
    return float(abs(applied).max()) > MIN_STRAINING_COMMAND


@compiled
def _detect_faults(
    collision: Records,
    propulsion: Records,
    limits: Records,
    motions: Records,
    row: Array,
    thrusters: Records,
    time: float,
    at_surface: bool,
) -> tuple[bool, float, float, int]:
    """Return whether the vehicle is still, then the results of the two detectors."""
    motion, age = motions[0], row[VELOCITY_AGE]
    lost, min_lost = detect_collision(collision[0], limits[0], motion, row, time, at_surface)
    is_trusted = max(age, 4 * row[ATTITUDE_AGE]) < MAX_MEASUREMENT_AGE and not at_surface
    index = detect_thruster_fault(propulsion[0], motion, row, thrusters, row[SEA_SPEED], is_trusted)
    speed = math.sqrt(row[VELOCITY] ** 2 + row[VELOCITY + 1] ** 2 + row[VELOCITY + 2] ** 2)
    is_still = speed < STILL_SPEED + min(STILL_SPEED, row[VELOCITY_STD]) and age < DVL_COAST_TIME
    return is_still, lost, min_lost, index
