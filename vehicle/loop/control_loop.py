"""Read, decide, command, report, wait."""

import logging
import signal
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from vehicle.controls import Controls
from vehicle.interfaces import Event, Intent, Outcome, ReferenceSource, Skill, Tick, Vehicle
from vehicle.loop.observers import Observer, ObserverDispatcher
from vehicle.loop.signals import SignalHandlers
from vehicle.safety.events import Action, OtherCause
from vehicle.safety.state_machine import ACQUIRING, ENDED, MISSION_STATES, RUNNING, DiveState
from vehicle.safety.supervisor import Supervisor
from vehicle.state import Array, VehicleState

OVERRUN = 1.5  # a tick this many periods after the last has missed its instant
MAX_TICK_INTERVAL = 1.0  # s: a longer stall is reported to the source as a pause

logger = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class LoopResult:
    outcome: Outcome
    reason: str
    last_state: DiveState  # the one before ENDED
    overruns: int = 0  # ticks that came late
    signal_number: int | None = None  # of the signal that ended the dive

    @property
    def interrupted(self) -> bool:
        return self.signal_number is not None

    def reraise_signal(self) -> None:
        """Give that signal, if any, its usual effect. Call it once the vehicle is closed."""
        if self.signal_number is not None:
            signal.raise_signal(self.signal_number)


def fly(
    vehicle: Vehicle,
    source: ReferenceSource,
    supervisor: Supervisor,
    observers: Iterable[Observer] = (),
    controls: Controls | None = None,
    shadow: Skill | None = None,
) -> LoopResult:
    """Arm the vehicle and run the control loop until the supervisor ends the dive.

    However this function is left, the thrusters get neutral and are disarmed, unless a pilot has
    taken over. The caller closes the vehicle. A `shadow` skill is logged, and never obeyed.
    """
    controls = controls or Controls()
    is_real = vehicle.truth() is None
    dispatcher = ObserverDispatcher(observers, threaded=is_real)
    loop = _ControlLoop(vehicle, source, supervisor, dispatcher, controls, shadow)
    try:
        with SignalHandlers(controls) as signals:
            try:
                loop.run(is_real)
            finally:
                loop.disarm()
    finally:
        controls.status = ENDED
        dispatcher.drain()
    machine = supervisor.machine
    assert machine.result is not None
    return LoopResult(*machine.result, machine.previous_state, loop.overruns, signals.signal_number)


class _ControlLoop:
    def __init__(
        self,
        vehicle: Vehicle,
        source: ReferenceSource,
        supervisor: Supervisor,
        dispatcher: ObserverDispatcher,
        controls: Controls,
        shadow: Skill | None,
    ) -> None:
        self.overruns = 0
        self._vehicle, self._source, self._supervisor = vehicle, source, supervisor
        self._dispatcher, self._controls, self._shadow = dispatcher, controls, shadow
        self._machine = supervisor.machine
        self._is_armed = self._is_taken_over = self._is_source_paused = False
        self._applied = np.zeros(len(vehicle.spec.thrusters))
        self._reference: Array | None = None

    def run(self, is_real: bool) -> None:
        vehicle, supervisor, machine = self._vehicle, self._supervisor, self._machine
        supervisor.prepare(vehicle.read(), is_real)
        if self._shadow is not None:
            self._run_shadow(self._shadow, vehicle.read(), np.zeros(6))  # compiles before arming
        if self._shadow is not None:
            self._shadow.reset()

        supervisor.start_clock(vehicle.read())
        start_time, state, events = self._read_inputs()
        if machine.state is not ENDED:
            vehicle.arm()
            self._is_armed = True
            # Arming can take seconds, in which a stop may have been requested.
            supervisor.start_clock(vehicle.read())
            start_time, state, later_events = self._read_inputs()
            events += later_events
        self._run_tick(start_time, state, events)

        max_interval = OVERRUN * vehicle.spec.control_period
        while machine.state is not ENDED:
            previous_time = state.time
            vehicle.wait()
            start_time, state, events = self._read_inputs()
            if (interval := state.time - previous_time) > max_interval:
                self.overruns += 1
                if interval > MAX_TICK_INTERVAL:
                    self._set_source_paused(True)
            self._run_tick(start_time, state, events)

    def disarm(self) -> None:
        if self._is_taken_over:
            return
        try:
            if self._is_armed:
                self._vehicle.command(np.zeros_like(self._applied))
        finally:
            self._vehicle.disarm()

    def _read_inputs(self) -> tuple[float, VehicleState, tuple[Event, ...]]:
        """Pass the state and the operator's requests to the supervisor."""
        start_time = time.perf_counter()
        state = self._vehicle.read()
        state.applied_commands, state.applied_reference = self._applied, self._reference
        self._is_taken_over = state.takeover is not None
        self._supervisor.check_state(state)
        return start_time, state, self._apply_requests(state) if self._controls.is_pending else ()

    def _run_tick(self, start_time: float, state: VehicleState, events: tuple[Event, ...]) -> None:
        vehicle, supervisor, machine = self._vehicle, self._supervisor, self._machine
        if self._is_source_paused is (machine.state is RUNNING):
            self._set_source_paused(not self._is_source_paused)
        intent = None
        if machine.state is RUNNING or machine.state is ACQUIRING:
            intent = self._call_mission(self._source.tick, state)
        if intent is not None:
            events += intent.events
            if intent.payloads:
                intent = self._call_mission(self._set_payloads, intent)
        output = supervisor.compute_output(state, intent)
        self._reference = None if output.is_leveling else output.reference
        if self._is_armed and not self._is_taken_over:
            self._applied = vehicle.command(output.commands)
        else:
            self._applied = output.commands
        computation_time = time.perf_counter() - start_time

        shadow = self._shadow
        shadow_commands = (
            None if shadow is None else self._run_shadow(shadow, state, output.reference)
        )
        while self._dispatcher.failures:
            failure = self._dispatcher.failures.popleft()
            supervisor.events.add(OtherCause.OBSERVER, Action.WARN, detail=failure)
        if supervisor.events.pending:
            events += supervisor.events.take_events()
        self._controls.status = machine.state
        self._dispatcher.publish_tick(
            Tick(
                state,
                vehicle.truth(),
                output.requested,
                output.reference,
                self._applied,
                output.controller,
                supervisor.activity if intent is None else intent.node,
                events,
                shadow_commands,
                computation_time,
            )
        )

    def _set_source_paused(self, is_paused: bool) -> None:
        if is_paused is not self._is_source_paused and self._machine.state in MISSION_STATES:
            self._call_mission(self._source.pause if is_paused else self._source.resume)
        self._is_source_paused = is_paused

    def _set_payloads(self, intent: Intent) -> Intent:
        for name, value in intent.payloads.items():
            self._vehicle.set_payload(name, value)
        return intent

    def _apply_requests(self, state: VehicleState) -> tuple[Event, ...]:
        supervisor, events = self._supervisor, []
        for action, detail in self._controls.take_requests():
            events.append(Event(state.time, "operator", "operator", action, detail=detail))
            match action:
                case "pause" | "resume":
                    supervisor.set_paused(action == "pause")
                case "skip" if self._machine.state in MISSION_STATES:
                    self._call_mission(self._source.skip)
                case "abort":
                    supervisor.abort(detail)
                case "terminate":
                    supervisor.terminate(detail)
                case "stop":
                    supervisor.stop(detail)
        return tuple(events)

    def _call_mission[Result](
        self, function: Callable[..., Result], *arguments: object
    ) -> Result | None:
        """If `function` raises, the mission fails, and the supervisor ends the dive without it."""
        try:
            return function(*arguments)
        except (Exception, SystemExit) as error:
            self._supervisor.fail(f"the mission raised {error!r}")
            logger.debug("The mission failed", exc_info=True)
            return None

    def _run_shadow(self, shadow: Skill, state: VehicleState, reference: Array) -> Array | None:
        try:
            return np.array(shadow.act(state, reference.copy()), dtype=float)
        except Exception as error:
            self._shadow = None
            self._dispatcher.failures.append(f"the shadow skill stopped: {error!r}")
            return None
