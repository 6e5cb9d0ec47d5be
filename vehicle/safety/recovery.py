"""The reference and the progress checks of each state in which the mission is not running."""

import math

from vehicle.guidance import Guidance, Point, reaction_time
from vehicle.progress import PROGRESS_TIMEOUT, ProgressChecker
from vehicle.safety.buoyancy import DEPTH_TOLERANCE, FloatTest
from vehicle.safety.degraded import LIFT_RAMP_DELAY
from vehicle.safety.energy import CRUISE
from vehicle.safety.events import Action, OtherCause, SafetyEventQueue
from vehicle.safety.failsafes import Failsafes
from vehicle.safety.monitors.health import DVL_COAST_TIME, MAX_MEASUREMENT_AGE
from vehicle.safety.path_history import Shortcuts
from vehicle.safety.return_planner import Planning, ReturnRoute
from vehicle.safety.return_tracker import ReturnTracker, RouteFollower
from vehicle.safety.state_machine import (
    ASCEND,
    ENDED,
    FLOAT_TEST,
    HOLD,
    OVERHEAD_HOLD,
    RETURN,
    SURFACE,
    SURFACE_HOLD,
    DiveStateMachine,
)
from vehicle.spec import VehicleSpec
from vehicle.state import Array, VehicleState

PLANNING_STEPS_PER_TICK = 3
ARRIVAL_RADIUS = 0.5  # m
ASCENT_TIMEOUTS = {SURFACE: 15.0, ASCEND: 90.0}  # s
MAX_FLOAT_TESTS = 2  # at the surface
SETTLING_TIME = 2.0  # s at the surface before a float test, while the hull oscillates in heave
DRIFT_DELAY = 10.0  # s without rising, after which `ascend` stops holding its position
BLIND_ASCENT_MARGIN = 1.5  # times the nominal time to the surface, without a depth sensor
BLIND_LIFT_SLOWDOWN = 2.0  # of an ascent without attitude, whose lift is smaller


class RecoveryController:
    """Flies the state machine's state, and reports arrivals and timeouts to it."""

    def __init__(
        self,
        spec: VehicleSpec,
        failsafes: Failsafes,
        machine: DiveStateMachine,
        events: SafetyEventQueue,
        tracker: ReturnTracker,
    ) -> None:
        self._spec, self._failsafes, self._machine, self._events = spec, failsafes, machine, events
        self._conditions, self._tracker = machine.conditions, tracker
        self._guidance, self._reaction_time = Guidance(spec), reaction_time(spec)
        self._arrival_radius = ARRIVAL_RADIUS
        if failsafes.overhead is not None:
            self._arrival_radius = min(ARRIVAL_RADIUS, failsafes.opening / 2)
        self.home: Point = (0.0, 0.0)
        self.station: tuple[Point, float, float] | None = None  # position, depth and heading held
        self._active_state = machine.state  # for which `_reset_on_entry` last ran
        self._time = self._interval = 0.0  # s: of this tick, and since the previous one
        self._reset_progress()
        self._planning: Planning[ReturnRoute] | None = None
        self._follower: RouteFollower | None = None
        self._shortcuts = Shortcuts.KNOWN
        self._float_test: FloatTest | None = None
        self._float_test_count = 0
        self.is_drifting = False  # no horizontal force, since drag in a current tilts the hull
        self._has_failed_float_test = False  # under water, after a stalled ascent
        self.is_ascent_stalled = False  # it has timed out, but the vehicle sinks without thrust
        self._at_surface, self._submerged_time = False, -math.inf
        self._blind_ascent_deadline = math.inf

    def is_at_home(self, state: VehicleState) -> bool:
        """Return whether the vehicle can surface where it is, and be at the launch point."""
        north, east, depth = state.position.tolist()
        distance = math.dist((north, east), self.home)
        is_unmeasured = min(state.velocity_age, state.fix_age) > DVL_COAST_TIME
        is_covered = self._conditions.overhead is not None
        if not self._conditions.has_position or (is_covered and is_unmeasured):
            distance += state.position_uncertainty
        if is_covered and depth < self._guidance.surface_depth:
            return distance <= self._failsafes.opening
        return distance <= self._arrival_radius

    def get_stalled_time(self, state: VehicleState) -> float:
        """Return the seconds for which an ascent has been measured not to rise."""
        is_measured = self._machine.state is ASCEND and self._has_depth(state)
        return self._lift_progress.elapsed if is_measured else 0.0

    def compute_hold_reference(self, state: VehicleState, depth: float | None = None) -> Array:
        """Return the reference that holds the position at which the vehicle comes to rest."""
        if self.station is None:
            north, east, start_depth = state.position.tolist()
            u, v, w = (state.velocity[:3] * self._reaction_time / 2).tolist()
            heading = float(state.attitude[2])
            cos, sin = math.cos(heading), math.sin(heading)
            point = north + u * cos - v * sin, east + u * sin + v * cos
            self.station = point, start_depth + min(w, 0.0), heading
        point, station_depth, heading = self.station
        if self._conditions.at_home and self._conditions.overhead is not None:
            point = self.home
        depth = self._select_depth(state, station_depth if depth is None else depth)
        has_position = self._conditions.has_position and self._conditions.has_attitude
        return self._guidance.hold(state, point if has_position else None, depth, heading)

    def update_progress(self, state: VehicleState) -> None:
        """Make the transitions that arrivals and timeouts call for. `state` may hold NaN."""
        machine = self._machine
        self._interval, self._time = state.time - self._time, state.time
        self._reset_on_entry(state)
        elapsed = state.time - machine.entry_time
        if machine.state is HOLD and elapsed > self._failsafes.hold_time:
            machine.escalate_response(Action.SURFACE, "hold_time has elapsed")
        elif machine.state is OVERHEAD_HOLD and elapsed > self._failsafes.hold_time:
            self._conditions.return_blocked = False
            machine.update_state("retrying the return")
        elif machine.state in (SURFACE, ASCEND):
            self._check_ascent(state)
        elif machine.state is FLOAT_TEST and self._has_depth(state):
            self._check_float_test(state)
        elif machine.state is FLOAT_TEST and not self._conditions.has_depth:
            machine.enter_state(ASCEND)
        elif machine.state is SURFACE_HOLD and self._has_depth(state) and self._has_sunk(state):
            machine.enter_state(machine.ending_state or SURFACE)
        self._reset_on_entry(state)

    def compute_reference(self, state: VehicleState, is_waiting: bool) -> Array:
        """Return the reference for the current state. A return holds while `is_waiting`."""
        if self._machine.state is RETURN and is_waiting:
            self._reset_progress()
        elif self._machine.state is RETURN:
            return self._follow_return_route(state)
        if self._machine.state is SURFACE_HOLD:
            return self.compute_hold_reference(state, self._spec.hull.height / 2)
        is_rising = self._machine.state in (SURFACE, ASCEND)
        return self.compute_hold_reference(state, 0.0 if is_rising else None)

    def _reset_on_entry(self, state: VehicleState) -> None:
        if self._active_state is not self._machine.state:
            self._active_state = self._machine.state
            self._reset_progress()
            self.station = self._planning = self._follower = self._float_test = None
            self._shortcuts = Shortcuts.KNOWN

    def _select_depth(self, state: VehicleState, depth: float) -> float:
        """Without a depth sensor, return the current estimate, which gives zero heave."""
        return depth if self._conditions.has_depth else state.position.item(2)

    def _has_depth(self, state: VehicleState) -> bool:
        return self._conditions.has_depth and state.depth_age < MAX_MEASUREMENT_AGE

    def _has_sunk(self, state: VehicleState) -> bool:
        return state.position.item(2) > self._guidance.surface_depth + DEPTH_TOLERANCE

    def _reset_progress(self) -> None:
        surge, _, heave = self._spec.ranges[:3].tolist()
        dive_state = self._machine.state
        speed = CRUISE * surge if dive_state is RETURN else heave
        self._progress = ProgressChecker([speed], ASCENT_TIMEOUTS.get(dive_state, PROGRESS_TIMEOUT))
        self._lift_progress = ProgressChecker([heave], LIFT_RAMP_DELAY)

    def _follow_return_route(self, state: VehicleState) -> Array:
        if self._follower is None:
            self._planning = self._planning or self._tracker.plan_route(state, self._shortcuts)
            try:
                for _ in range(PLANNING_STEPS_PER_TICK):
                    next(self._planning)
                return self.compute_hold_reference(state)
            except StopIteration as stop:
                self._follower, self._planning = RouteFollower(self._guidance, stop.value), None
                self._reset_progress()
        self.station, follower = None, self._follower
        reference = follower.compute_reference(state, self._conditions.has_depth)
        if follower.is_on_last_leg and self.is_at_home(state):
            self._conditions.at_home = True
            self._machine.update_state("back at the launch point")
        elif self._progress.has_expired(self._interval, follower.remaining):
            if self._shortcuts is Shortcuts.KNOWN:  # the stated world may be wrong
                is_stated = self._tracker.planner.is_stated
                self._shortcuts = Shortcuts.SURVEYED if is_stated else Shortcuts.NONE
                self._follower = None
            else:
                self._conditions.return_blocked = True
                self._machine.update_state("no progress on the way home", is_fault=True)
        return reference

    def _check_ascent(self, state: VehicleState) -> None:
        machine, conditions = self._machine, self._conditions
        north, east, depth = state.position.tolist()
        # With hysteresis, so that a ripple over the hull does not restart the settling time.
        self._at_surface = depth < self._guidance.surface_depth + DEPTH_TOLERANCE * self._at_surface
        if not self._at_surface:
            self._submerged_time = state.time
        is_covered = conditions.overhead is not None
        is_off_centre = math.dist((north, east), self.home) > self._failsafes.opening
        if is_covered and is_off_centre and conditions.has_position and not self._at_surface:
            conditions.at_home, self._blind_ascent_deadline = False, math.inf
            machine.update_state("it has drifted out of the opening")
        elif not conditions.has_depth:
            self._check_blind_ascent(state.time, depth)
        elif not self._has_depth(state):
            pass
        elif self._at_surface:
            self._reset_progress()
            if state.time - self._submerged_time >= SETTLING_TIME + self._reaction_time:
                self._finish_ascent()
        else:
            self._check_ascent_progress(depth)

    def _check_ascent_progress(self, depth: float) -> None:
        machine, conditions = self._machine, self._conditions
        is_covered = conditions.overhead is not None
        if self._lift_progress.has_expired(self._interval, depth) and machine.state is ASCEND:
            self.is_drifting |= not is_covered and self._lift_progress.elapsed > DRIFT_DELAY
        self.is_ascent_stalled = False
        if not self._progress.has_expired(self._interval, depth):
            return
        if machine.state is SURFACE:
            machine.escalate_response(Action.ASCEND, "it is not rising")
        elif is_covered:
            conditions.at_home, conditions.return_blocked = False, True
            machine.update_state("it is not rising", is_fault=True)
        elif self._has_failed_float_test:
            self.is_ascent_stalled = True
        else:
            machine.enter_state(FLOAT_TEST)

    def _check_blind_ascent(self, time: float, last_depth: float) -> None:
        if self._blind_ascent_deadline == math.inf:
            max_depth = self._spec.rating.depth
            distance = last_depth if 0 <= last_depth < max_depth else max_depth
            ascent_time = distance / (float(self._spec.ranges[2]) or 0.1)
            ascent_time *= 1 if self._conditions.has_attitude else BLIND_LIFT_SLOWDOWN
            self._blind_ascent_deadline = time + BLIND_ASCENT_MARGIN * ascent_time
        if time >= self._blind_ascent_deadline:
            self._machine.enter_state(SURFACE_HOLD)

    def _finish_ascent(self) -> None:
        if self._conditions.overhead in (Action.RETURN, Action.HOLD):
            cause, risk = OtherCause.OVERHEAD, "it could drift under the overhead"
        elif self._float_test_count == MAX_FLOAT_TESTS:
            cause, risk = OtherCause.HEAVY, "it sinks"
        else:
            self._float_test_count += 1
            self._machine.enter_state(FLOAT_TEST)
            return
        self._machine.enter_state(SURFACE_HOLD)
        self._events.add(cause, Action.HOLD, detail=f"{risk} without thrust: fetch it, then stop")

    def _check_float_test(self, state: VehicleState) -> None:
        """A float test follows the mission's end, a finished ascent, or a stalled ascent."""
        machine = self._machine
        self._float_test = self._float_test or FloatTest(state, self._guidance.surface_depth)
        is_buoyant = self._float_test.classify_state(state)
        if is_buoyant is None:
            return
        is_after_stall = machine.ending_state is ASCEND and not self._at_surface
        if is_buoyant and is_after_stall:
            machine.escalate_response(Action.OFF, "it is not rising")
        elif is_buoyant:
            machine.enter_state(ENDED)
        elif machine.ending_state is FLOAT_TEST:
            self._conditions.is_heavy = True
            machine.update_state("it sinks without thrust")
        else:
            machine.enter_state(machine.ending_state or SURFACE)
            if is_after_stall:
                self._has_failed_float_test = True
                self._events.add(OtherCause.HEAVY, Action.ASCEND, detail="it sinks without thrust")
