"""One vehicle's path from a requested reference to commands: envelope, skill, arbiter and log."""

import contextlib
import math
from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np

from vehicle.interfaces import Skill
from vehicle.navigation.estimate import UNCERTAINTY
from vehicle.safety.arbiter import ControlArbiter
from vehicle.safety.controller_monitor import ControllerMonitor
from vehicle.safety.envelope.guard import Envelope
from vehicle.safety.envelope.law import BOUND, LEAST_ROOM, MAX_TILT, NONE, OVERRIDE
from vehicle.safety.envelope.motion import write_state_row
from vehicle.safety.events import LIMIT_CAUSES, Action, SafetyEventQueue
from vehicle.spec import VehicleSpec
from vehicle.state import Array, VehicleState


@dataclass(slots=True)
class ControlOutput:
    requested: Array
    reference: Array
    commands: Array
    controller: Literal["skill", "fallback", "open_loop", "off"]
    is_leveling: bool = False  # a `max_tilt` override has replaced the reference


class SupervisedController:
    def __init__(
        self,
        spec: VehicleSpec,
        envelope: Envelope,
        skill: Skill,
        fallback: Skill,
        events: SafetyEventQueue,
        healthy_time: float,
        learning: bool,
    ) -> None:
        self._envelope, self._skill, self._fallback, self._events = (
            envelope,
            skill,
            fallback,
            events,
        )
        self.arbiter = ControlArbiter(spec, envelope, lambda _: fallback.reset())
        self.monitor = ControllerMonitor(
            spec, skill, envelope, self.arbiter, events, healthy_time, learning
        )
        # A memoryview is quicker to index than an array.
        self._row, self._result = envelope.sensed[0], envelope.verdicts[0].data
        self._uses_fallback = self.arbiter.uses_fallback.data
        self._retreat = self.arbiter.retreats[0]
        self.clearance = math.inf  # m to the nearest limit, negative beyond it

    def warm_up(self, state: VehicleState) -> None:
        """Run both controllers once: a first call can outlast the command timeout."""
        self._fallback.act(state, np.zeros(6))
        self._fallback.reset()
        with contextlib.suppress(Exception):  # the monitor handles a failure during the dive
            self._skill.act(state, np.zeros(6))
        with contextlib.suppress(Exception):
            self._skill.reset()

    def compute_output(
        self,
        state: VehicleState,
        requested: Array,
        at_surface: bool,
        has_position: bool,
        is_mission: bool,
    ) -> ControlOutput:
        """Without `has_position`, no zone applies. A learning skill controls only the mission."""
        write_state_row(state, self._row)
        if not has_position:
            self._row[UNCERTAINTY] = math.nan
        applied = 0.0 if state.applied_commands is None else state.applied_commands
        reference = self._envelope.bound_references(applied, requested)[0]
        self.monitor.run_skill(state, reference, at_surface, is_mission)
        commands = self.arbiter.select_commands(partial(self._run_fallback, state))[0]

        result = self._result
        self.clearance = result[LEAST_ROOM]
        if result[BOUND] != NONE:
            code, reading, limit = result[BOUND : BOUND + 3]
            self._events.add(LIMIT_CAUSES[int(code)], Action.BOUND, reading, limit)
        if result[OVERRIDE] != NONE:
            code, reading, limit = result[OVERRIDE : OVERRIDE + 3]
            cause = LIMIT_CAUSES[int(code)]
            self._events.add(cause, Action.OVERRIDE, reading, limit)
            if not self.monitor.learning:
                # A start outside the limits, or a limit that has moved, is no fault of the skill.
                self.monitor.activate_fallback(cause, reading, limit, is_fault=self.clearance > 0)
        if self._uses_fallback[0]:
            is_leveling = bool(result[OVERRIDE] == MAX_TILT)
            return ControlOutput(requested, self._retreat.copy(), commands, "fallback", is_leveling)
        return ControlOutput(requested, reference, commands, "skill")

    def _run_fallback(self, state: VehicleState, _: Array) -> Array:
        return self._fallback.act(state, self._retreat)
