"""A ground station with a joystick, as a safety pilot would have it open."""

import math
from collections import deque

from pymavlink.dialects.v20 import ardupilotmega as mavlink

from hardware.emulators.ardusub.firmware import Message
from hardware.emulators.ardusub.router import Router

SYSTEM, COMPONENT = 255, 190
AT_REST = (33, -14, 501, -38)  # x, y, z and r of a real gamepad that nobody touches


class GroundStation:
    """Sits beside the vehicle, so that it stays connected when the tether is cut."""

    def __init__(self, router: Router) -> None:
        self._router, self._endpoint = router, router.attach(self._take)
        self.texts: deque[str] = deque(maxlen=20)  # the last that its pilot was shown
        self.sticks: tuple[int, int, int, int] | None = AT_REST  # None with no joystick
        self.outbox: deque[Message] = deque()  # sent on the next step, from any thread
        self._beat_at = -math.inf

    def command(self, command: int, first: float, second: float = 0) -> None:
        arguments = first, second, 0, 0, 0, 0, 0
        self.outbox.append(mavlink.MAVLink_command_long_message(1, 1, command, 0, *arguments))

    def _take(self, message: Message) -> None:
        if message.get_type() == "STATUSTEXT":
            self.texts.append(message.text)

    def step(self, now: float) -> None:
        if now - self._beat_at >= 1.0:
            self._beat_at = now
            self.outbox.append(mavlink.MAVLink_heartbeat_message(6, 8, 192, 0, 4, 3))
        if self.sticks:
            self.outbox.append(mavlink.MAVLink_manual_control_message(1, *self.sticks, 0))
        while self.outbox:
            self._router.originate(self._endpoint, SYSTEM, COMPONENT, self.outbox.popleft())
