"""Servo and relay outputs, repeated until the autopilot acknowledges them."""

import math
from collections import deque

from pymavlink.dialects.v20 import ardupilotmega as mavlink

from hardware.ardusub.autopilot import Autopilot, Message
from hardware.ardusub.link import Output

RETRY = 0.25  # s
ATTEMPTS = 8


class Payloads:
    """Sends one at a time, since an acknowledgement does not say which output it is for."""

    def __init__(self, autopilot: Autopilot) -> None:
        self._autopilot = autopilot
        self.pending: deque[tuple[int, int, int]] = deque(maxlen=64)  # command, output, value
        self._attempts, self._sent_at = 0, -math.inf
        autopilot.listeners.append(self._take)
        autopilot.chores.append(self._tend)

    def set(self, output: Output, value: float) -> None:
        if output.relay is not None:
            self.pending.append((mavlink.MAV_CMD_DO_SET_RELAY, output.relay, int(value >= 0.5)))
        elif output.servo is not None:
            pulse = round(output.low + value * (output.high - output.low))
            self.pending.append((mavlink.MAV_CMD_DO_SET_SERVO, output.servo, pulse))

    def _take(self, message: Message, arrival: float) -> None:
        answer = message.get_type() == "COMMAND_ACK" and self._autopilot.speaks(message)
        if answer and self._attempts and message.command == self.pending[0][0]:
            self._next()

    def _tend(self, now: float) -> None:
        if not self.pending or now - self._sent_at < RETRY:
            return
        if self._attempts == ATTEMPTS:
            self._next()
        else:
            self._attempts, self._sent_at = self._attempts + 1, now
            self._autopilot.command(*self.pending[0])

    def _next(self) -> None:
        self.pending.popleft()
        self._attempts, self._sent_at = 0, -math.inf
