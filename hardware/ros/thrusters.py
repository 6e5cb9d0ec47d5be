"""The thruster topic: our commands in the vehicle's unit, and anyone else's."""

import math
import time
from collections import deque
from collections.abc import Callable

import numpy as np

from hardware.ros.bridge import Bridge, Message
from hardware.ros.link import Thrusters
from vehicle import InputError, VehicleSpec
from vehicle.files import unknown_name
from vehicle.state import Array


class ThrusterTopic:
    """Subscribes to what it publishes.

    The echo shows that commands arrive, since the bridge drops a malformed one without a word.
    Any other message is from a second publisher, such as the stock pilot.
    """

    def __init__(
        self, settings: Thrusters, spec: VehicleSpec, bridge: Bridge, rival: Callable[[str], None]
    ) -> None:
        self._settings, self._bridge, self._rival = settings, bridge, rival
        names = [thruster.name for thruster in spec.thrusters]
        order = list(settings.order or names)
        for name in (*order, *settings.reversed):
            if name not in names:
                raise InputError(f"the link file has an {unknown_name('thruster', name, names)}")
        if sorted(order) != sorted(names):
            raise InputError(f"thrusters.order must name each of {', '.join(names)} once")
        # Per place in the array: the command's index, its sign, and its thruster's table.
        self._places = [
            (names.index(name), -1 if name in settings.reversed else 1) for name in order
        ]
        self._throttles = [model.max_throttle for model in spec.models]
        self._tables = [np.array(model.table).T.copy() for model in spec.models]
        self._unechoed: deque[list[float]] = deque(maxlen=100)
        self.advertised_at: float | None = None
        self.echoed_at = self.rival_at = -math.inf
        bridge.subscribe(settings.topic, settings.type, self._take)

    def send(self, commands: Array) -> None:
        given = commands.tolist()
        values = [self._in_unit(index, given[index], sign) for index, sign in self._places]
        if self._bridge.connected:
            # Not before arming: the bridge's publisher would outlive a check, into the next run.
            if self.advertised_at is None:
                self.advertised_at = time.monotonic()
                self._bridge.advertise(self._settings.topic, self._settings.type)
            self._unechoed.append(values)
            # The bridge stamps a header that is left out.
            self._bridge.publish(self._settings.topic, {self._settings.field: values})

    def _in_unit(self, index: int, command: float, sign: int) -> float:
        percent, unit = command * self._throttles[index], self._settings.unit
        if unit == "newtons":
            throttles, thrusts, _ = self._tables[index]
            return sign * float(np.interp(percent, throttles, thrusts))
        if unit == "pwm":
            return 1500 + round(4 * sign * percent)
        return sign * percent / (1 if unit == "percent" else 100)

    def _take(self, message: Message) -> None:
        values = message[self._settings.field]
        for count, sent in enumerate(tuple(self._unechoed), start=1):
            if _is_echo(sent, values):
                for _ in range(count):
                    self._unechoed.popleft()
                self.echoed_at = time.monotonic()
                return
        self.rival_at = time.monotonic()
        self._rival(f"another node published on {self._settings.topic}")


def _is_echo(sent: list[float], heard: list[float | None]) -> bool:
    """The message may hold single precision, and a rival's may hold nulls."""
    return len(sent) == len(heard) and all(
        theirs is not None and math.isclose(ours, theirs, rel_tol=1e-6, abs_tol=1e-6)
        for ours, theirs in zip(sent, heard, strict=True)
    )
