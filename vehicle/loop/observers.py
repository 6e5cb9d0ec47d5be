"""Handing each tick to the log and the displays, which must never delay or end a dive."""

import logging
import queue
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable

from vehicle.interfaces import Tick

Observer = Callable[[Tick], None]

MAX_BACKLOG = 20_000  # ticks kept for an observer that has stopped taking them
DRAIN_TIME = 5.0  # s allowed for the backlogs once the dive has ended

logger = logging.getLogger(__name__)


class ObserverDispatcher:
    """Calls observers in line, or each on a thread of its own when the vehicle cannot wait."""

    def __init__(self, observers: Iterable[Observer], threaded: bool) -> None:
        self.failures: deque[str] = deque()  # for the loop to log
        guarded = [self._wrap_observer(observer) for observer in observers]
        self._workers = [_Worker(observer) for observer in guarded] if threaded else []
        self._observers = [worker.enqueue for worker in self._workers] if threaded else guarded

    def publish_tick(self, tick: Tick) -> None:
        for observer in self._observers:
            observer(tick)

    def drain(self) -> None:
        deadline = time.monotonic() + DRAIN_TIME
        for worker in self._workers:
            worker.backlog.put(None)
        for worker in self._workers:
            worker.join(max(0.0, deadline - time.monotonic()))

    def _wrap_observer(self, observer: Observer) -> Observer:
        """Return the observer, dropped for good if it ever raises."""
        failed = False

        def call_observer(tick: Tick) -> None:
            nonlocal failed
            if failed:
                return
            try:
                observer(tick)
            except Exception as error:
                failed = True
                name = getattr(observer, "__qualname__", type(observer).__name__)
                self.failures.append(f"{name} stopped: {error!r}")
                logger.debug("An observer failed", exc_info=True)

        return call_observer


class _Worker(threading.Thread):
    def __init__(self, observer: Observer) -> None:
        super().__init__(name="observer", daemon=True)
        self.backlog: queue.SimpleQueue[Tick | None] = queue.SimpleQueue()
        self._observer = observer
        self.start()

    def enqueue(self, tick: Tick) -> None:
        if tick.events or self.backlog.qsize() < MAX_BACKLOG:
            self.backlog.put(tick)

    def run(self) -> None:
        while (tick := self.backlog.get()) is not None:
            self._observer(tick)
