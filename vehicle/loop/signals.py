"""Turning the process's signals into operator requests for the length of a dive."""

import math
import os
import signal
import threading
import time
from collections.abc import Callable
from types import FrameType
from typing import Any, Self

from vehicle.controls import Controls

# Ctrl-Z is among them: a suspended process would leave its last command running.
ENDING_SIGNALS = ("SIGINT", "SIGTERM", "SIGQUIT", "SIGTSTP", "SIGBREAK")
# s in which a repeat is the same signal: `timeout` signals both the process and its group.
DEBOUNCE_TIME = 0.2

Handler = Callable[[int, FrameType | None], object]


def debounce_signal_handler(handler: Handler) -> Handler:
    """Return a handler that ignores a repeat within `DEBOUNCE_TIME`."""
    last_time = -math.inf

    def handle(number: int, frame: FrameType | None) -> None:
        nonlocal last_time
        if (now := time.monotonic()) - last_time > DEBOUNCE_TIME:
            last_time = now
            handler(number, frame)

    return handle


class SignalHandlers:
    """A context in which a signal ends the dive from the next tick, with the log intact."""

    def __init__(self, controls: Controls) -> None:
        self.signal_number: int | None = None  # the first that was received
        self._controls = controls
        self._has_terminal = os.isatty(0)
        self._is_terminating = self._is_stopping = False
        self._previous: dict[int, Any] = {}

    def __enter__(self) -> Self:
        if threading.current_thread() is threading.main_thread():
            handlers = dict.fromkeys(ENDING_SIGNALS, debounce_signal_handler(self._end_dive))
            handlers["SIGHUP"] = self._handle_hangup
            for name, handler in handlers.items():
                if number := getattr(signal, name, None):
                    self._previous[number] = signal.signal(number, handler)
        return self

    def __exit__(self, *_: object) -> None:
        for number, handler in self._previous.items():
            signal.signal(number, signal.SIG_DFL if handler is None else handler)

    def _end_dive(self, number: int, _: FrameType | None) -> None:
        if self._is_stopping or (self._is_terminating and self._controls.is_pending):
            raise KeyboardInterrupt  # the last signal has not been acted on: a tick is hanging
        self.signal_number = self.signal_number or number
        if number == signal.SIGTERM and not self._is_terminating:
            self._is_terminating = True
            self._controls.terminate("SIGTERM")  # from a program, so no emergency
        else:
            self._is_stopping = True
            self._controls.stop(signal.Signals(number).name)

    def _handle_hangup(self, *_: object) -> None:
        """Abort if the operator has lost the keyboard. A detached run goes on."""
        if self._has_terminal and self._previous[signal.SIGHUP] is not signal.SIG_IGN:
            self.signal_number = self.signal_number or signal.SIGHUP
            self._controls.abort("the terminal was lost")
