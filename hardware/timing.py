"""Keeping time against the host's monotonic clock."""

import gc
import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

POLL_INTERVAL = 0.005  # s


class Metronome:
    """Wakes at whole multiples of a period, so that lateness never adds up."""

    def __init__(self, period: float) -> None:
        self.period = period
        self.restart()

    def restart(self) -> None:
        self._origin, self._beats = time.monotonic(), 0

    def time_to_next(self) -> float:
        """Return the seconds until the next instant. Missed ones are skipped, not caught up."""
        elapsed = time.monotonic() - self._origin
        self._beats = max(self._beats + 1, math.ceil(elapsed / self.period))
        return max(0.0, self._beats * self.period - elapsed)


class RemoteClock:
    """Turns a device's time stamps into host time, free of the link's jitter.

    The quickest message seen sets the offset, so one that was held up is known to be old.
    """

    CREEP = 0.01  # s per s that the offset may grow, to follow a slower clock
    RESTART = 1.0  # s: a stamp this far back means that the device's clock was set or restarted

    def __init__(self) -> None:
        self._offset, self._arrival = math.inf, 0.0
        self._previous: dict[str, tuple[float, float]] = {}  # by stream: stamp and host time

    def local(self, stamp: float, arrival: float, stream: str = "") -> float:
        """Streams share the offset, so one whose stamps lag the others' is known to be late."""
        previous_stamp, previous_local = self._previous.get(stream, (-math.inf, -math.inf))
        if stamp < previous_stamp - self.RESTART:
            self._offset = math.inf
        self._offset = min(self._offset + self.CREEP * (arrival - self._arrival), arrival - stamp)
        local = stamp + self._offset
        if stamp > previous_stamp:
            # Messages that arrive together must still follow one another.
            local = max(local, previous_local + 1e-6)
        self._previous[stream], self._arrival = (stamp, local), arrival
        return local


@contextmanager
def short_collections() -> Iterator[None]:
    """Keep the garbage collector off older objects: searching them can outlast a dead-man timer."""
    gc.freeze()
    try:
        yield
    finally:
        gc.unfreeze()


def wait_until(
    done: Callable[[], object],
    timeout: float,
    repeat: Callable[[], object] = lambda: None,
    every: float = 0.25,
) -> bool:
    """Wait for `done`, calling `repeat` at intervals, since a request or its answer may be lost."""
    started = due = time.monotonic()
    while not done():
        now = time.monotonic()
        if now - started > timeout:
            return False
        if now >= due:
            repeat()
            due = now + every
        time.sleep(POLL_INTERVAL)
    return True
