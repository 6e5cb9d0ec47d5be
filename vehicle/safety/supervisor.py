"""The one supervisor between every skill and every vehicle. It sees measured state only."""

import math

import numpy as np

from vehicle.guidance import Guidance
from vehicle.interfaces import Intent, Outcome, Skill
from vehicle.safety.buoyancy import BuoyancyMonitor
from vehicle.safety.command_watchdog import CommandWatchdog
from vehicle.safety.degraded import DegradedController
from vehicle.safety.envelope.guard import Envelope
from vehicle.safety.events import Action, OtherCause, SafetyEventQueue
from vehicle.safety.failsafes import FailsafeCause, Failsafes
from vehicle.safety.free_space import KnownWater
from vehicle.safety.geofence import Geofence
from vehicle.safety.limits import Limits
from vehicle.safety.monitors.finiteness import FinitenessMonitor
from vehicle.safety.monitors.health import (
    DVL_COAST_TIME,
    LINK_OUTAGE_TIME,
    MAX_MEASUREMENT_AGE,
    HealthMonitor,
)
from vehicle.safety.monitors.response import MotionMonitor
from vehicle.safety.recovery import RecoveryController
from vehicle.safety.return_planner import ReturnPlanner
from vehicle.safety.return_tracker import ReturnTracker
from vehicle.safety.state_machine import (
    ACQUIRING,
    ASCEND,
    ENDED,
    FLOAT_TEST,
    OVERHEAD_HOLD,
    PAUSED,
    RETURN,
    RUNNING,
    SURFACE,
    SURFACE_HOLD,
    WAITING,
    DiveStateMachine,
)
from vehicle.safety.supervised_controller import ControlOutput, SupervisedController
from vehicle.safety.turn_reversal import TurnReverser
from vehicle.spec import VehicleSpec
from vehicle.state import Array, VehicleState

# Total s that a simulation spends in each state that only the operator would end.
SIMULATION_END_DELAYS = {SURFACE_HOLD: 30.0, OVERHEAD_HOLD: 120.0, ASCEND: 30.0}
MAX_SIMULATION_RETURNS = 10  # entries into RETURN, as when it repeatedly drifts out of an opening
MIN_LEARNING_CLEARANCE = 0.5  # m from every limit, somewhere inside the fence
MIN_HEAVY_FRACTION = 0.001  # of the buoyancy: a smaller weight in water is estimation error
POSITION_RECOVERY_TIME = 2.0  # s of valid navigation that clear a loss of position
MAX_UNLOCKED_SPEED = 0.1  # m/s horizontally before the first bottom lock: station keeping only
SENSOR_CAUSES = frozenset({FailsafeCause.DEPTH_SENSOR, FailsafeCause.ATTITUDE_SENSOR})
POSITION_CAUSES = frozenset({FailsafeCause.LOST, FailsafeCause.DVL_LOSS})


class Supervisor:
    """Supervises one dive. Each tick the loop calls `check_state`, then `compute_output`.

    `fallback` is the classical controller, and another object than `skill`.
    `learning` relaxes the monitors of the skill's quality.
    """

    def __init__(
        self,
        spec: VehicleSpec,
        limits: Limits,
        failsafes: Failsafes,
        skill: Skill,
        fallback: Skill,
        learning: bool = False,
        water: KnownWater | None = None,
    ) -> None:
        limits = limits.for_learning(spec) if learning else limits
        self.spec, self.limits, self.failsafes = spec, limits.for_vehicle(spec), failsafes
        self.events = events = SafetyEventQueue()
        overhead = None if failsafes.overhead is None else Action(failsafes.overhead)
        self.machine = machine = DiveStateMachine(overhead, events)
        self.envelope = Envelope(spec, limits)
        self.geofence = Geofence(spec, limits)
        planner = ReturnPlanner(spec, limits, water or KnownWater(), overhead is not None)
        self._tracker = ReturnTracker(spec, planner, failsafes.battery_reserve.level)
        self._controller = SupervisedController(
            spec, self.envelope, skill, fallback, events, failsafes.healthy_spell, learning
        )
        self._buoyancy = BuoyancyMonitor(spec)
        self._finiteness = FinitenessMonitor()
        self._health = HealthMonitor(spec, failsafes, events, self.raise_alarm)
        self._response = MotionMonitor(spec, failsafes, self.envelope, self.raise_alarm, learning)
        self._recovery = RecoveryController(spec, failsafes, machine, events, self._tracker)
        self._watchdog = CommandWatchdog(disarm_timeout=failsafes.disarm_timeout)
        self._degraded = DegradedController(spec, fallback)
        self._turn_reverser = TurnReverser(spec, limits)
        self._conditions = machine.conditions
        self._responses = {cause: Action(name) for cause, name in failsafes.get_responses().items()}
        self._surface_depth = Guidance(spec).surface_depth
        self._alarms: set[FailsafeCause] = set()  # those raised, which are not raised again
        self._wait_cause: FailsafeCause | None = None
        self._wait_start_time = self._position_invalid_time = 0.0
        self._end_delays = dict(SIMULATION_END_DELAYS)
        self._is_real = self._is_paused = self._at_surface = False
        self._is_finite = True  # the state holds no NaN
        self._state: VehicleState  # of this tick

    @property
    def fallback_active(self) -> bool:
        return self._controller.monitor.fallback_active

    @property
    def activity(self) -> str:
        """What to show in place of the running step."""
        if self.machine.state is WAITING:
            return f"waiting: {self._wait_cause}"
        if (ending_state := self.machine.ending_state) in (None, FLOAT_TEST):
            return str(ending_state or self.machine.state)
        return f"failsafe: {Action.OFF if ending_state is ENDED else ending_state}"

    def prepare(self, state: VehicleState, is_real: bool) -> None:
        """Call before arming. A real vehicle is held to deadlines, and waits for retrieval."""
        self._is_real = is_real
        self._controller.monitor.deadline = self.spec.control_period if is_real else math.inf
        self.events.time, self._state = state.time, state
        refusal = self.geofence.find_refusal(state)
        if cause := self._finiteness.find_faulty_sensor(state):
            refusal = cause, "the state is not a number"
        elif state.leak and state.position[2] < self._surface_depth:
            refusal = FailsafeCause.LEAK, "the vehicle reports a leak"
        if refusal:
            self.machine.release_control(refusal[0], Action.REFUSE, "not armed", refusal[1])
            return
        self._controller.warm_up(state)
        self._tracker.warm_up(state)
        self._recovery.compute_hold_reference(state)

    def limit_disarm_timeout(self, max_timeout: float) -> None:
        """Match a vehicle that disarms itself after `max_timeout` s, so that it is no takeover."""
        timeout = min(self.failsafes.disarm_timeout, max_timeout)
        self._watchdog = CommandWatchdog(disarm_timeout=timeout)

    def start_clock(self, state: VehicleState) -> None:
        """Count time and the launch point from this state: preparing and arming are no stall."""
        self.events.time = state.time
        self._health.start(state.time)
        self._recovery.home = state.position.item(0), state.position.item(1)
        self._recovery.station = None
        self._tracker.history.points.clear()

    def set_paused(self, is_paused: bool) -> None:
        self._is_paused = is_paused
        self._update_mission_state()

    def abort(self, reason: str = "") -> None:
        """End the mission and surface, whatever else is going on."""
        self._update_conditions()
        self.machine.request_response(Action.SURFACE, OtherCause.ABORT, detail=reason)

    def stop(self, reason: str = "") -> None:
        """Zero the thrusters on this tick, and end the dive."""
        self.machine.request_response(Action.OFF, OtherCause.STOP, detail=reason)

    def terminate(self, reason: str = "") -> None:
        """Stop, unless that would lose the vehicle. In that case, abort."""
        self._update_conditions()
        may_sink = self._conditions.is_heavy or self.machine.ending_state is FLOAT_TEST
        if may_sink or self._conditions.overhead in (Action.RETURN, Action.HOLD):
            self.abort(reason)
        else:
            self.stop(reason)

    def fail(self, reason: str) -> None:
        """End a mission that cannot go on."""
        self._end_mission("failure", reason, is_fault=True)

    def raise_alarm(
        self, name: str, reading: float | None, limit: float | None, detail: str
    ) -> None:
        """Apply the configured response to a `FailsafeCause`. Monitors may repeat an alarm."""
        cause = FailsafeCause(name)
        response = self._responses[cause]
        if cause in POSITION_CAUSES:
            self._position_invalid_time = self.events.time
        if (
            response is Action.WARN
            and cause in SENSOR_CAUSES
            and self.machine.ending_state in (SURFACE, ASCEND, FLOAT_TEST)
        ):
            response = Action.ASCEND  # a mission may do without the sensor, but surfacing cannot
        elif cause in self._alarms:
            return
        self._alarms.add(cause)
        if response is Action.WARN:
            self.events.add(cause, response, reading, limit, detail)
        else:
            self._request_response(response, cause, reading, limit, detail)

    def check_state(self, state: VehicleState) -> None:
        """Raise whatever failsafes this tick's state calls for."""
        interval = state.time - self.events.time
        self.events.time, self._state = state.time, state
        if timeout := self._watchdog.find_timeout(interval, state.link_age):
            gap, limit = max(interval, state.link_age), self._watchdog.disarm_timeout
            self._request_response(Action.OFF, timeout[0], gap, limit, timeout[1])
        elif state.takeover is not None:
            cause = OtherCause.TAKEOVER
            self.machine.release_control(cause, Action.RELEASE, cause, state.takeover)
        if self.machine.state is ENDED:
            return
        sensor = self._finiteness.find_faulty_sensor(state)
        self._is_finite = sensor is None
        if sensor is not None:
            self._request_response(Action.ASCEND, sensor, None, None, "the state is not a number")
            return
        self._at_surface = state.position.item(2) < self._surface_depth
        self._tracker.record_state(state)
        self._buoyancy.record_state(state)
        self._health.check(state, self._tracker.distance)
        clearance = self.geofence.max_clearance - state.position_uncertainty
        if (
            self._health.blind
            or state.velocity_age > DVL_COAST_TIME
            or clearance < MIN_LEARNING_CLEARANCE
            or self._wait_cause is not None
        ):
            self._check_navigation(state, clearance)
        if not self._conditions.has_position:
            self._check_position_recovery(state)

    def compute_output(self, state: VehicleState, intent: Intent | None) -> ControlOutput:
        """Return this tick's commands. There is an `intent` only while running or acquiring."""
        requested = None if intent is None else self._accept_intent(state, intent)
        machine, conditions = self.machine, self._conditions
        if machine.ending_state is not None and machine.state is not ENDED:
            self._update_recovery(state)
            if machine.state in (FLOAT_TEST, ENDED):
                return self._build_neutral_output()
            requested = None
            if self._is_finite:
                requested = self._recovery.compute_reference(state, self._wait_cause is not None)
            is_degraded = not (conditions.has_depth and conditions.has_attitude)
            if is_degraded or machine.ending_state is ASCEND:
                return self._compute_degraded_output(state, requested)
            if machine.state is RETURN and requested is not None:
                net_angle = self.envelope.motions["turned"].item(0)
                requested = self._turn_reverser.adjust_reference(requested, net_angle)
        elif requested is not None:
            self._recovery.station = None
        elif machine.state is not ENDED:
            requested = self._recovery.compute_hold_reference(state)
        # There is no feedback from measurements that have gone stale.
        if requested is None or (self._wait_cause is not None and self._health.blind):
            return self._build_neutral_output()

        if not self._health.locked and self._is_withheld(requested):
            requested = requested * (0, 0, 1, 1, 1, 1)  # depth and heading need no DVL
        controller, at_surface = self._controller, self._at_surface
        has_position = (
            conditions.has_position and state.position_uncertainty < self.geofence.max_clearance
        )
        output = controller.compute_output(
            state, requested, at_surface, has_position, intent is not None
        )
        self._response.check(state, output.reference, controller.clearance, at_surface)
        return output

    def _build_neutral_output(self) -> ControlOutput:
        return ControlOutput(np.zeros(6), np.zeros(6), np.zeros(len(self.spec.thrusters)), "off")

    def _compute_degraded_output(
        self, state: VehicleState, requested: Array | None
    ) -> ControlOutput:
        weight, lift = self._response.weight, None
        if self.machine.ending_state is ASCEND:
            stalled_time = self._recovery.get_stalled_time(state)
            lift = self._degraded.compute_ascent_lift(
                weight, stalled_time, self._conditions.has_attitude
            )
        elif (
            not (self._conditions.has_depth or state.velocity_age < MAX_MEASUREMENT_AGE)
            or requested is None
        ):
            lift = weight
        commands = self._degraded.compute_commands(
            state, requested, self._conditions, lift, self._recovery.is_drifting
        )
        reference = np.zeros(6) if requested is None else requested
        commands = self._controller.arbiter.cap_commands(commands)[0]
        return ControlOutput(reference, reference, commands, "open_loop")

    def _update_recovery(self, state: VehicleState) -> None:
        machine = self.machine
        self._recovery.update_progress(state)
        is_surfacing = machine.ending_state in (SURFACE, ASCEND)
        self.envelope.set_min_depth(None if is_surfacing else self.limits.min_depth)
        if not self._is_real:
            self._check_simulation_end()

    def _check_simulation_end(self) -> None:
        """End a simulation in a state that only the operator or the battery would end."""
        machine = self.machine
        if machine.state is RETURN and machine.entry_counts[RETURN] > MAX_SIMULATION_RETURNS:
            machine.enter_state(ENDED)
        elif machine.state is ASCEND and not self._recovery.is_ascent_stalled:
            return
        elif machine.state in self._end_delays:
            self._end_delays[machine.state] -= self.spec.control_period
            if self._end_delays[machine.state] < 0:
                machine.enter_state(ENDED)

    def _check_navigation(self, state: VehicleState, clearance: float) -> None:
        wait_cause = self._find_wait_cause(state, clearance)
        if wait_cause is not self._wait_cause:
            self._wait_cause, self._wait_start_time = wait_cause, state.time
            if wait_cause is not None and self.machine.ending_state is None:
                self.events.add(wait_cause, Action.WAIT)
            self._update_mission_state()
        if wait_cause is FailsafeCause.LOST:
            is_lost = state.time - self._wait_start_time > self.failsafes.hold_time
        else:
            is_lost = clearance < 0
        if is_lost:
            detail = "the uncertainty leaves no room inside the fence"
            reading, limit = state.position_uncertainty, self.geofence.max_clearance
            self.raise_alarm(FailsafeCause.LOST, reading, limit, detail)

    def _find_wait_cause(self, state: VehicleState, clearance: float) -> FailsafeCause | None:
        """Return the fault that suspends the mission, but has not reached its timeout."""
        if self._health.blind and not self._alarms & SENSOR_CAUSES:
            if state.link_age > LINK_OUTAGE_TIME:
                return FailsafeCause.LINK_LOSS
            if state.depth_age > state.attitude_age:
                return FailsafeCause.DEPTH_SENSOR
            return FailsafeCause.ATTITUDE_SENSOR
        has_lost_lock = state.velocity_age > DVL_COAST_TIME and self._health.locked
        if has_lost_lock and FailsafeCause.DVL_LOSS not in self._alarms:
            return FailsafeCause.DVL_LOSS
        is_confined = clearance < MIN_LEARNING_CLEARANCE and self._controller.monitor.learning
        if is_confined and FailsafeCause.LOST not in self._alarms:
            return FailsafeCause.LOST
        return None

    def _update_mission_state(self) -> None:
        is_waiting = self._wait_cause is not None
        self.machine.enter_state(PAUSED if self._is_paused else WAITING if is_waiting else RUNNING)

    def _check_position_recovery(self, state: VehicleState) -> None:
        max_uncertainty = min(self.failsafes.lost.uncertainty, self.geofence.max_clearance)
        if (
            state.velocity_age > MAX_MEASUREMENT_AGE
            or not state.position_uncertainty <= max_uncertainty
        ):
            self._position_invalid_time = state.time
        elif state.time - self._position_invalid_time > POSITION_RECOVERY_TIME:
            self._conditions.has_position = True
            self._alarms -= POSITION_CAUSES
            self._recovery.station = None
            self.machine.update_state("navigation has recovered")

    def _accept_intent(self, state: VehicleState, intent: Intent) -> Array | None:
        """Return the mission's reference if it is valid, and act on the mission's outcome."""
        try:
            requested = np.array(intent.reference, dtype=float)
        except TypeError, ValueError:
            requested = np.empty(0)
        if requested.shape != (6,) or not math.isfinite(sum(requested.tolist())):
            self.fail(f"the mission asked for the reference {intent.reference}")
            return None
        if intent.outcome == "success" and self.machine.state is ACQUIRING:
            self.fail("the mission ended while its travel was withheld for lack of bottom lock")
        elif intent.outcome == "success":
            self._end_mission("success", "the mission is complete", is_fault=False)
        elif intent.outcome is not None:
            details = ["the mission failed", *(e.detail for e in intent.events if e.detail)]
            self._update_conditions()
            is_safe = self._at_surface and not self._conditions.is_heavy
            self._end_mission(intent.outcome, details[-1], is_fault=not is_safe)
        elif not self._health.locked and self._is_withheld(requested):
            if self.machine.state is RUNNING:
                self.events.add(FailsafeCause.DVL_LOSS, Action.WAIT, detail="no bottom lock yet")
            self.machine.enter_state(ACQUIRING)
        elif self.machine.state is ACQUIRING:
            self.machine.enter_state(RUNNING)
        return requested

    def _is_withheld(self, reference: Array) -> bool:
        """Before bottom lock, travel waits for it, unless `dvl_loss` has only warned."""
        is_travel = math.hypot(reference.item(0), reference.item(1)) > MAX_UNLOCKED_SPEED
        return is_travel and FailsafeCause.DVL_LOSS not in self._alarms

    def _end_mission(self, outcome: Outcome, reason: str, is_fault: bool) -> None:
        self.machine.result = self.machine.result or (outcome, reason)
        if is_fault:
            self.raise_alarm(FailsafeCause.MISSION_FAILURE, None, None, reason)
        self._update_conditions()
        has_depth = self._state.depth_age < MAX_MEASUREMENT_AGE
        self._conditions.needs_float_test = has_depth and self._buoyancy.is_uncertain(self._state)
        self.machine.end_mission(self._response.weight)

    def _request_response(
        self,
        response: Action,
        cause: FailsafeCause,
        reading: float | None,
        limit: float | None,
        detail: str,
    ) -> None:
        conditions = self._conditions
        conditions.has_depth &= cause is not FailsafeCause.DEPTH_SENSOR
        conditions.has_attitude &= cause is not FailsafeCause.ATTITUDE_SENSOR
        conditions.has_position &= cause not in POSITION_CAUSES
        self._update_conditions()
        self.machine.request_response(response, cause, reading, limit, detail)

    def _update_conditions(self) -> None:
        """Measure what the ending depends on. Once the dive is ending, the recovery does that."""
        conditions = self._conditions
        conditions.is_heavy = not self._response.weight < MIN_HEAVY_FRACTION * self.spec.buoyancy
        if self.machine.ending_state is None and conditions.overhead is not None:
            may_surface = conditions.overhead is Action.RETURN or self._at_surface
            conditions.at_home = may_surface and self._recovery.is_at_home(self._state)
