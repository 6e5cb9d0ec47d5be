"""Heading in the local frame, from a compass or from gyros alone."""

import math
from collections.abc import Sequence

from hardware.link import Navigation

MAX_RATE_STEP = 0.3  # rad/s
MAX_GYRO_GAP = 0.5  # s; over a longer gap the compass knows the turn better than the last rates do


class Heading:
    def __init__(self, settings: Navigation, launch_heading: float) -> None:
        self._settings = settings
        self._launch_heading = launch_heading
        self._declination = math.radians(settings.declination)
        self._last: tuple[float, float, float] | None = None  # time, compass, rate of turn
        self._last_reading: tuple[float, ...] = ()
        self._heading = 0.0
        self.rotation = 0.0  # rad clockwise from true north to the local frame's north

    def update(self, time: float, attitude: Sequence[float], rates: Sequence[float]) -> float:
        roll, pitch, compass = attitude
        _, q, r = rates
        reading = *attitude, *rates
        turning = (q * math.sin(roll) + r * math.cos(roll)) / max(0.1, math.cos(pitch))
        if self._last is None and self._settings.aligned:
            self.rotation = compass + self._declination - self._launch_heading
        if self._last is None or self._settings.heading == "compass":
            self._heading = compass + self._declination - self.rotation
        elif reading != self._last_reading:  # a stuck sensor must not seem to turn
            then, compass_then, turning_then = self._last
            if time - then > MAX_GYRO_GAP:
                self._heading += compass - compass_then
            else:
                # A rate that differs from both the last one and the compass's is an outlier.
                compass_rate = math.remainder(compass - compass_then, math.tau) / (time - then)
                if min(abs(turning - turning_then), abs(turning - compass_rate)) > MAX_RATE_STEP:
                    turning = turning_then
                self._heading += (turning + turning_then) / 2 * (time - then)
        self._last, self._last_reading = (time, compass, turning), reading
        return math.remainder(self._heading, math.tau)
