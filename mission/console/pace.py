"""Holding a simulation to the clock on the wall."""

import math
import time

from vehicle.errors import InputError
from vehicle.interfaces import Tick

SLOWEST = 0.1  # any slower, and the views could not tell a dive from a stalled one
MAX_LAG = 0.25  # s


class Pace:
    """An observer that waits until the dive is running at `speed` times real time."""

    def __init__(self, speed: float) -> None:
        if not SLOWEST <= speed < math.inf:
            raise InputError(
                f"the speed is a multiple of real time, from {SLOWEST} up, not {speed}"
            )
        self._speed = speed
        self._zero = -math.inf  # the host's time at which the vehicle's clock read zero

    def __call__(self, tick: Tick) -> None:
        elapsed = tick.state.time / self._speed
        ahead = self._zero + elapsed - time.monotonic()
        if ahead > 0:
            time.sleep(ahead)
        elif ahead < -MAX_LAG:  # after a stall, go on from here: do not race to catch up
            self._zero = time.monotonic() - elapsed
