"""The causes and actions of safety events, and the queue that debounces them."""

import math
from enum import StrEnum, auto

from vehicle.interfaces import Event
from vehicle.safety.failsafes import FailsafeCause

EVENT_DEBOUNCE_TIME = 10.0  # s that a condition must be absent before it is logged again


class LimitCause(StrEnum):
    """In the order of the envelope's integer codes."""

    MAX_DEPTH = auto()
    MIN_ALTITUDE = auto()
    MIN_DEPTH = auto()
    FENCE = auto()
    KEEP_OUT = auto()
    TETHER = auto()
    OBSTACLE = auto()
    MAX_SPEED = auto()
    MAX_TILT = auto()
    TETHER_TURNS = auto()


class SkillCause(StrEnum):
    OUTPUT = "skill_output"
    ERROR = "skill_error"
    DEADLINE = "skill_deadline"
    UNTRAINED = "skill_untrained"
    OSCILLATION = "skill_oscillation"
    TRACKING = "skill_tracking"


class OtherCause(StrEnum):
    ABORT = auto()
    STOP = auto()
    TAKEOVER = auto()
    HEAVY = auto()
    OVERHEAD = auto()
    OBSERVER = auto()
    SENSOR = auto()


type Cause = LimitCause | SkillCause | FailsafeCause | OtherCause


class Action(StrEnum):
    REFUSE = auto()
    BOUND = auto()
    OVERRIDE = auto()
    FALLBACK = auto()
    RESTORE = auto()
    WAIT = auto()
    RELEASE = auto()
    # Failsafe responses, in order of increasing severity.
    WARN = auto()
    HOLD = auto()
    RETURN = auto()
    SURFACE = auto()
    ASCEND = auto()
    OFF = auto()


LIMIT_CAUSES = tuple(LimitCause)
CAUSES = tuple(map(str, (*LimitCause, *SkillCause, *FailsafeCause, *OtherCause)))
ACTIONS = tuple(map(str, Action))


class SafetyEventQueue:
    """Collects the safety events of one tick."""

    def __init__(self) -> None:
        self.time = 0.0
        self.pending: list[Event] = []
        self._last_seen: dict[tuple[str, str], float] = {}

    def add(
        self,
        cause: str,
        action: str,
        reading: float | None = None,
        limit: float | None = None,
        detail: str = "",
    ) -> None:
        """Queue an event, unless the same one occurred within `EVENT_DEBOUNCE_TIME`."""
        last_time = self._last_seen.get((cause, action), -math.inf)
        self._last_seen[cause, action] = self.time
        is_handover = action in (Action.FALLBACK, Action.RESTORE)
        if is_handover or self.time - last_time > EVENT_DEBOUNCE_TIME:
            if reading is not None and not math.isfinite(reading):
                reading = None  # JSON has no NaN or infinity
            self.pending.append(
                Event(self.time, "safety", str(cause), str(action), reading, limit, detail)
            )

    def take_events(self) -> tuple[Event, ...]:
        events = tuple(self.pending)
        self.pending.clear()
        return events
