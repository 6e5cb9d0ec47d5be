"""The operator's requests, on their way from any thread to the control loop."""

from collections import deque
from typing import Literal, NamedTuple

MAX_QUEUED_REQUESTS = 64
MAX_NOTE_LENGTH = 2000


class Request(NamedTuple):
    action: Literal["pause", "resume", "skip", "abort", "terminate", "stop", "note"]
    detail: str = ""


class Controls:
    """No method blocks or takes a lock, so that signal handlers can call them too.

    Requests that end a dive are kept apart from the others, so that no flood can push them out.
    """

    def __init__(self) -> None:
        self.status = "flying"  # a `DiveState`, set by the loop
        self._queued: deque[Request] = deque(maxlen=MAX_QUEUED_REQUESTS)
        self._abort: deque[Request] = deque(maxlen=1)
        self._terminate: deque[Request] = deque(maxlen=1)
        self._stop: deque[Request] = deque(maxlen=1)

    @property
    def paused(self) -> bool:
        return self.status == "paused"

    @property
    def is_pending(self) -> bool:
        return bool(self._queued or self._abort or self._terminate or self._stop)

    def pause(self) -> None:
        """Hold position, depth and heading, with the mission where it is."""
        self._queued.append(Request("pause"))

    def resume(self) -> None:
        """Go on after a pause. It does not clear a failsafe."""
        self._queued.append(Request("resume"))

    def skip(self) -> None:
        """Leave the running step for the next."""
        self._queued.append(Request("skip"))

    def note(self, text: str) -> None:
        """Write a line in the log."""
        self._queued.append(Request("note", text[:MAX_NOTE_LENGTH]))

    def abort(self, why: str = "") -> None:
        """End the mission and surface."""
        self._abort.append(Request("abort", why))

    def terminate(self, why: str = "") -> None:
        """Stop, unless that would lose a vehicle that is heavy or under an overhead: then abort."""
        self._terminate.append(Request("terminate", why))

    def stop(self, why: str = "") -> None:
        """Zero the thrusters at once and disarm, whatever else is going on."""
        self._stop.append(Request("stop", why))

    def take_requests(self) -> list[Request]:
        """Return the requests made since the last call. Only the loop calls this."""
        requests = []
        for queue in (self._queued, self._abort, self._terminate, self._stop):
            if queue:
                requests += [queue.popleft() for _ in range(len(queue))]
        return requests
