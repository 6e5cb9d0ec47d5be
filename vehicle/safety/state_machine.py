"""The state of a dive, its transitions, and the one function that selects how it ends."""

from collections import Counter
from dataclasses import dataclass
from enum import StrEnum, auto

from vehicle.interfaces import Outcome
from vehicle.safety.events import Action, Cause, OtherCause, SafetyEventQueue


class DiveState(StrEnum):
    """The values are those of `Controls.status`."""

    RUNNING = "flying"
    ACQUIRING = auto()  # before the first bottom lock, with horizontal travel withheld
    PAUSED = auto()
    WAITING = auto()  # for a sensor or the link, before its failsafe's timeout
    HOLD = auto()
    RETURN = auto()
    OVERHEAD_HOLD = auto()  # under an overhead, unable or not configured to return
    SURFACE = auto()
    ASCEND = auto()
    FLOAT_TEST = auto()  # with zero thrust, to measure whether it sinks
    SURFACE_HOLD = auto()  # at the surface under power
    ENDED = auto()


(
    RUNNING,
    ACQUIRING,
    PAUSED,
    WAITING,
    HOLD,
    RETURN,
    OVERHEAD_HOLD,
    SURFACE,
    ASCEND,
    FLOAT_TEST,
    SURFACE_HOLD,
    ENDED,
) = DiveState

MISSION_STATES = frozenset({RUNNING, ACQUIRING, PAUSED, WAITING})
# A real vehicle stays in these, under power, until the operator stops it.
RETRIEVAL_STATES = frozenset({OVERHEAD_HOLD, SURFACE_HOLD})
_ENDINGS = frozenset({HOLD, RETURN, OVERHEAD_HOLD, SURFACE, ASCEND, ENDED})

# A transition that is not listed is ignored: a resume clears no failsafe, for example.
TRANSITIONS: dict[DiveState, frozenset[DiveState]] = {
    RUNNING: _ENDINGS | {ACQUIRING, PAUSED, WAITING, FLOAT_TEST},
    ACQUIRING: _ENDINGS | {RUNNING, PAUSED, WAITING, FLOAT_TEST},
    PAUSED: _ENDINGS | {RUNNING, WAITING, FLOAT_TEST},
    WAITING: _ENDINGS | {RUNNING, PAUSED, FLOAT_TEST},
    HOLD: frozenset({RETURN, OVERHEAD_HOLD, SURFACE, ASCEND, ENDED}),
    RETURN: frozenset({OVERHEAD_HOLD, SURFACE, ASCEND, ENDED}),
    OVERHEAD_HOLD: frozenset({RETURN, ENDED}),
    SURFACE: frozenset({RETURN, OVERHEAD_HOLD, ASCEND, FLOAT_TEST, SURFACE_HOLD, ENDED}),
    ASCEND: frozenset({RETURN, OVERHEAD_HOLD, FLOAT_TEST, SURFACE_HOLD, ENDED}),
    FLOAT_TEST: frozenset({HOLD, RETURN, SURFACE, ASCEND, ENDED}),
    SURFACE_HOLD: frozenset({SURFACE, ASCEND, ENDED}),
    ENDED: frozenset(),
}

_RESPONSES = Action.WARN, Action.HOLD, Action.RETURN, Action.SURFACE, Action.ASCEND, Action.OFF
_SEVERITY = {action: index for index, action in enumerate(_RESPONSES)}
_LOGGED_ACTIONS = {
    HOLD: Action.HOLD,
    RETURN: Action.RETURN,
    OVERHEAD_HOLD: Action.HOLD,
    SURFACE: Action.SURFACE,
    ASCEND: Action.ASCEND,
    FLOAT_TEST: Action.OFF,
    ENDED: Action.OFF,
}


@dataclass(slots=True)
class Conditions:
    """All that the ending of a dive depends on, apart from the requested response."""

    overhead: Action | None = None  # `failsafes.overhead`
    has_depth: bool = True
    has_attitude: bool = True
    has_position: bool = True
    is_heavy: bool = False
    at_home: bool = False  # at the launch point, which is the opening in an overhead
    return_blocked: bool = False  # the last return made no progress
    needs_float_test: bool = False  # the mission ended with an uncertain net buoyancy


def select_ending_state(response: Action, conditions: Conditions) -> DiveState:
    """Return the state in which a dive whose mission is over should be.

    `response` is the most severe one requested; `Action.WARN` if the mission simply ended.
    """
    overhead = conditions.overhead
    if response is Action.OFF:
        return ENDED
    if response is Action.WARN:
        if overhead in (None, Action.OFF) and not conditions.is_heavy:
            return FLOAT_TEST if conditions.needs_float_test and overhead is None else ENDED
        response = Action.SURFACE

    is_degraded = not (conditions.has_depth and conditions.has_attitude)
    if response is Action.HOLD and not is_degraded:
        return HOLD
    can_return = (
        conditions.has_position and conditions.has_attitude and not conditions.return_blocked
    )
    if overhead is not None and not conditions.at_home:
        if can_return and Action.RETURN in (overhead, response):
            return RETURN
        return ENDED if overhead is Action.OFF else OVERHEAD_HOLD
    if is_degraded or response is Action.ASCEND:
        return ASCEND
    if response is Action.RETURN and can_return and not conditions.at_home:
        return RETURN
    return SURFACE


class DiveStateMachine:
    """Owns the dive's state and result. After changing `conditions`, call `update_state`."""

    def __init__(self, overhead: Action | None, events: SafetyEventQueue) -> None:
        self.state = self.previous_state = RUNNING
        self.entry_time = 0.0  # when `state` was entered
        self.conditions = Conditions(overhead)
        # From `select_ending_state`. It stays SURFACE or ASCEND in the phases that follow them.
        self.ending_state: DiveState | None = None
        self.result: tuple[Outcome, str] | None = None  # set when the mission is over
        self.entry_counts = Counter[DiveState]()
        self._events = events
        self._response = Action.WARN
        self._cause: Cause = OtherCause.ABORT  # of `_response`

    def enter_state(self, state: DiveState) -> None:
        """Make a transition, if `TRANSITIONS` lists it."""
        if state in TRANSITIONS[self.state]:
            self.previous_state, self.state, self.entry_time = self.state, state, self._events.time
            self.entry_counts[state] += 1

    def end_mission(self, weight: float) -> None:
        """End a mission that has its `result`. `weight`, in N, is logged for a heavy vehicle."""
        if self.ending_state is not None:
            return
        is_covered = self.conditions.overhead is not None
        self._cause = OtherCause.OVERHEAD if is_covered else OtherCause.HEAVY
        action = self._select_state()
        if self.state in (FLOAT_TEST, ENDED):
            return
        if is_covered:
            self._events.add(self._cause, action, detail="the mission ended under an overhead")
        else:
            self._events.add(self._cause, action, weight, 0.0, "it would sink without thrust")

    def request_response(
        self,
        response: Action,
        cause: Cause,
        reading: float | None = None,
        limit: float | None = None,
        detail: str = "",
    ) -> None:
        """End the mission with a failsafe response, or escalate the one in force, and log it."""
        if (previous_state := self.state) is ENDED:
            return
        if _SEVERITY[response] > _SEVERITY[self._response]:
            self._response, self._cause = response, cause
        self._events.add(cause, self._select_state(), reading, limit, detail)
        is_stop = cause is OtherCause.STOP
        is_retrieval = is_stop and previous_state in RETRIEVAL_STATES
        if self.state is not previous_state and not is_retrieval:
            self._set_aborted(cause, detail, overwrite=is_stop)

    def escalate_response(self, response: Action, detail: str) -> None:
        """Replace a response that has timed out, under its original cause."""
        self.request_response(response, self._cause, detail=detail)

    def update_state(self, detail: str, is_fault: bool = False) -> None:
        """Apply changed `conditions`. If they change the state, `is_fault` revokes a success."""
        previous_state = self.ending_state
        if previous_state is None or self.state is ENDED:
            return
        action = self._select_state()
        if self.ending_state is not previous_state:
            self._events.add(self._cause, action, detail=detail)
            if is_fault:
                self._set_aborted(self._cause, detail)

    def release_control(self, cause: Cause, action: Action, reason: str, detail: str) -> None:
        """End a dive over which there is no control: before arming, or after a takeover."""
        self._events.add(cause, action, detail=detail)
        self.result, self.ending_state = ("aborted", f"{reason}: {detail}"), ENDED
        self.enter_state(ENDED)

    def _select_state(self) -> Action:
        state = select_ending_state(self._response, self.conditions)
        if state is not self.ending_state:
            self.ending_state = state
            self.enter_state(state)
        if state in (SURFACE, ASCEND) and self.conditions.overhead is None:
            # In open water, a position that is regained does not turn an ascent into a return.
            self._response = max(self._response, Action.SURFACE, key=_SEVERITY.__getitem__)
        return _LOGGED_ACTIONS[state]

    def _set_aborted(self, cause: Cause, detail: str, overwrite: bool = False) -> None:
        if overwrite or self.result is None or self.result[0] == "success":
            self.result = "aborted", cause.replace("_", " ") + (f": {detail}" if detail else "")
