"""Running the skill, and deciding when it is faulty and when it may have control again."""

import math
import time
from typing import Annotated

import numpy as np

from vehicle.binding import bind_arguments
from vehicle.compiled import compiled
from vehicle.guidance import reaction_time
from vehicle.interfaces import Skill
from vehicle.navigation.estimate import ACCELERATION, VELOCITY
from vehicle.records import build_dtype
from vehicle.safety.arbiter import ControlArbiter
from vehicle.safety.envelope.guard import Envelope
from vehicle.safety.events import Action, Cause, SafetyEventQueue, SkillCause
from vehicle.safety.failsafes import FailsafeCause
from vehicle.spec import VehicleSpec
from vehicle.spec.vehicle import MAX_THRUSTERS
from vehicle.state import Array, Records, VehicleState

MAX_FAULT_COUNT = 4  # after which the fallback keeps control for the rest of the dive
FAULT_DECAY_TIME = 600.0  # s without a fault that cancel one
MAX_COMMAND = 1 + 1e-6  # with an allowance for rounding
MAX_VELOCITY_AGE = 1.5  # s: skills are trained on dropouts shorter than this
# Multiples of the vehicle's ranges that count as trained: at least, and if the skill does not say.
MIN_TRAINED_FACTOR, DEFAULT_TRAINED_FACTOR = 1.6, 2.0
UNTRAINED_TIMEOUT = 0.25  # s: a fast start rocks a small hull for a moment
MAX_CHATTER, CHATTER_TIME = 0.3, 3.0  # mean change of a command per tick; s of averaging
MAX_COMMAND_DIFFERENCE = 0.5  # from the fallback's commands, for the skill to be restored
# Errors beyond these fractions of the range may reverse `MAX_REVERSALS` times in `REVERSAL_TIME`.
# Rates have the wider band, because a thruster's deadband keeps them from settling.
VELOCITY_BAND, RATE_BAND = 0.3, 0.6
MAX_REVERSALS, REVERSAL_TIME = 5.0, 20.0
MAX_TRACKING_ERROR = 0.5  # of an axis's range

HEALTHY, UNTRAINED, OSCILLATING, NOT_TRACKING, INVALID_OUTPUT = range(5)
CAUSES = {
    UNTRAINED: SkillCause.UNTRAINED,
    OSCILLATING: SkillCause.OSCILLATION,
    NOT_TRACKING: SkillCause.TRACKING,
}


class SkillRecord:
    period: float
    reaction_time: float
    max_thrust: float
    ranges: Annotated[Array, 6]
    trained_ranges: Annotated[Array, 6]
    allocation: Annotated[Array, 6, MAX_THRUSTERS]
    lagged_reference: Annotated[Array, 6]  # as a slow but correct controller would follow it
    last_commands: Annotated[Array, MAX_THRUSTERS]
    chatter: float
    command_difference: float
    untrained_time: Annotated[Array, 6]
    last_error: Annotated[Array, 6]  # at the last reversal
    reversal_count: Annotated[Array, 6]
    error_time: Annotated[Array, 6]


class ControllerMonitor:
    """Writes the skill's commands and eligibility to a one-vehicle `ControlArbiter`.

    After a fault, the skill is restored after `healthy_time * 2 ** (fault_count - 1)` seconds
    without another. While `learning`, only output that cannot be used is a fault.
    """

    def __init__(
        self,
        spec: VehicleSpec,
        skill: Skill,
        envelope: Envelope,
        arbiter: ControlArbiter,
        events: SafetyEventQueue,
        healthy_time: float,
        learning: bool,
    ) -> None:
        self.learning, self.fallback_active = learning, False
        self.deadline = math.inf  # s for one call of the skill
        self._skill, self._events, self._healthy_time = skill, events, healthy_time
        self._commands, self._is_eligible = arbiter.commands[0], arbiter.is_eligible
        self._period, self._fault_count = spec.control_period, 0.0
        self._cause: Cause = SkillCause.OUTPUT
        self._restore_time = self._next_call_time = -math.inf
        records = np.zeros(1, build_dtype(SkillRecord))
        self._record = record = records[0]
        record["period"], record["reaction_time"] = spec.control_period, reaction_time(spec)
        record["ranges"], record["max_thrust"] = spec.ranges, envelope.law["max_thrust"][0]
        stated = getattr(skill, "trained_envelope", DEFAULT_TRAINED_FACTOR * spec.ranges)
        trained = np.maximum(stated, MIN_TRAINED_FACTOR * spec.ranges)
        # Currents and manoeuvres turn a hull faster than any reference asks.
        trained[3:] = np.maximum(trained[3:], 2 * spec.ranges[3:].max())
        record["trained_ranges"] = np.where(spec.controlled, trained, np.inf)
        record["allocation"][:, : len(spec.thrusters)] = spec.allocation
        self._assess_skill = bind_arguments(
            _assess_skill,
            records,
            envelope.sensed[0, VELOCITY:ACCELERATION],
            envelope.references[0],
            self._commands,
            envelope.applied[0],
            examples=(False, False),
        )

    def run_skill(
        self, state: VehicleState, reference: Array, at_surface: bool, is_mission: bool
    ) -> None:
        """Call after the envelope has bounded `reference`."""
        if state.time < self._next_call_time or not self._call_skill(state, reference):
            self._commands[:] = 0.0
        code, reading, limit = self._assess_skill(not self.fallback_active, at_surface)
        if code == INVALID_OUTPUT:
            self.activate_fallback(SkillCause.OUTPUT, reading, limit, f"a command of {reading:g}")
        elif state.velocity_age > MAX_VELOCITY_AGE:
            cause, age = FailsafeCause.DVL_LOSS, state.velocity_age
            self.activate_fallback(cause, age, MAX_VELOCITY_AGE, is_fault=False)
        elif code and not self.learning:
            self.activate_fallback(CAUSES[code], reading, limit)
        elif not self.fallback_active:
            if self._fault_count:
                self._fault_count = max(0.0, self._fault_count - self._period / FAULT_DECAY_TIME)
        elif state.time >= self._restore_time and (
            self.learning or self._record["command_difference"] < MAX_COMMAND_DIFFERENCE
        ):
            self.fallback_active = False
            self._events.add(self._cause, Action.RESTORE)
        self._is_eligible[0] = not self.fallback_active and (is_mission or not self.learning)

    def activate_fallback(
        self,
        cause: Cause,
        reading: float | None = None,
        limit: float | None = None,
        detail: str = "",
        is_fault: bool = True,
    ) -> None:
        """Give control to the fallback, or restart the time until the skill is restored."""
        if not self.fallback_active:
            self.fallback_active, self._cause = True, cause
            self._fault_count += is_fault and not self.learning
            if math.ceil(self._fault_count) >= MAX_FAULT_COUNT:
                self._restore_time = math.inf
                detail = f"{detail} (for the rest of the dive)".strip()
            self._events.add(cause, Action.FALLBACK, reading, limit, detail)
        duration = self._healthy_time * 2 ** max(0, math.ceil(self._fault_count) - 1)
        self._restore_time = max(self._restore_time, self._events.time + duration)

    def _call_skill(self, state: VehicleState, reference: Array) -> bool:
        """Write the skill's commands, and return whether it gave any."""
        start_time = time.perf_counter()
        try:
            commands = np.asarray(self._skill.act(state, reference.copy()), float)
        except (Exception, SystemExit) as error:
            self.activate_fallback(SkillCause.ERROR, detail=repr(error))
            return False
        if (duration := time.perf_counter() - start_time) > self.deadline:
            self.activate_fallback(SkillCause.DEADLINE, duration, self.deadline)
            # Calling it would make the fallback late too.
            self._next_call_time = self._restore_time - self._healthy_time / 2
        if commands.shape != self._commands.shape:
            self.activate_fallback(SkillCause.OUTPUT, detail=f"commands of shape {commands.shape}")
            return False
        self._commands[...] = commands
        return True


@compiled
def _assess_commands(record: SkillRecord, commands: Array, applied: Array) -> float:
    """Update the averages of the commands, and return the largest magnitude."""
    count, change, peak = len(commands), 0.0, 0.0
    gain = record.period / CHATTER_TIME
    for index in range(count):
        change += abs(commands[index] - record.last_commands[index]) / count
        peak = max(peak, abs(commands[index]))
        record.last_commands[index] = commands[index]
        difference = abs(commands[index] - applied[index])
        record.command_difference += (difference - record.command_difference) * gain / count
    record.chatter += (change - record.chatter) * gain
    return peak


@compiled
def _assess_skill(
    records: Records,
    velocity: Array,
    reference: Array,
    commands: Array,
    applied: Array,
    has_control: bool,
    at_surface: bool,
) -> tuple[int, float, float]:
    """Return a code, its reading and its limit. Motion counts only if the skill `has_control`."""
    record: SkillRecord = records[0]
    for command in commands:
        if not abs(command) <= MAX_COMMAND:
            return INVALID_OUTPUT, command, 1.0
    peak, period = _assess_commands(record, commands, applied), record.period
    result = (OSCILLATING if record.chatter > MAX_CHATTER else HEALTHY, record.chatter, MAX_CHATTER)

    tracking_timeout = 3.0 + 2 * record.reaction_time
    lagged = record.lagged_reference
    for axis in range(6):
        speed, goal, span = velocity[axis], reference[axis], record.ranges[axis]
        lagged[axis] += (goal - lagged[axis]) * period / (2 * record.reaction_time)
        # The surface resists heave, and waves tilt the hull.
        if span == 0 or not has_control or (at_surface and 2 <= axis <= 4):
            record.error_time[axis] = record.reversal_count[axis] = 0.0
            lagged[axis] = speed
            continue
        is_untrained = abs(speed) > record.trained_ranges[axis]
        record.untrained_time[axis] = (record.untrained_time[axis] + period) * is_untrained
        if record.untrained_time[axis] > UNTRAINED_TIMEOUT:
            return UNTRAINED, abs(speed), record.trained_ranges[axis]
        if axis >= 3:
            span = max(record.ranges[3], record.ranges[4], record.ranges[5])
        low, high = min(goal, lagged[axis]), max(goal, lagged[axis])
        error = (min(high, max(low, speed)) - speed) / span
        force = 0.0
        for index in range(len(commands)):
            force += record.allocation[axis, index] * commands[index]
        # Saturated in the right direction, it has a reference that is out of reach.
        is_saturated = force * error > 0 and peak >= 0.9 * record.max_thrust
        step = period if abs(error) > MAX_TRACKING_ERROR and not is_saturated else -period
        record.error_time[axis] = max(0.0, record.error_time[axis] + step)
        record.reversal_count[axis] *= 1 - period / REVERSAL_TIME
        # Overshooting a reference that has just been reversed is no oscillation.
        is_steady = high - low < VELOCITY_BAND * span / 2
        is_outside = abs(error) > (VELOCITY_BAND if axis < 3 else RATE_BAND)
        if is_steady and is_outside and error * record.last_error[axis] <= 0:
            record.last_error[axis] = error
            record.reversal_count[axis] += 1
        if record.error_time[axis] > tracking_timeout:
            result = (NOT_TRACKING, abs(error) * span, MAX_TRACKING_ERROR * span)
        elif record.reversal_count[axis] > MAX_REVERSALS:
            result = (OSCILLATING, record.reversal_count[axis], MAX_REVERSALS)
    return result
