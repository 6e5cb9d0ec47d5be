"""The timeout that ends a motion which has stopped, or only creeps toward its goal."""

import math
from collections.abc import Sequence

PROGRESS_TIMEOUT = 30.0  # s
MIN_SPEED_RATIO = 0.1  # of the nominal speed; a lower mean speed is no progress
MIN_ERROR_RATIO = 0.25  # of the error; it replaces the speed criterion near the goal
MIN_PROGRESS = 0.02  # m or rad; it bounds the number of restarts, so every motion ends


class ProgressChecker:
    """Expires unless one of several errors falls by a minimum amount within each `timeout`.

    `speeds` has the nominal closing speed of each error, in m/s or rad/s.
    """

    def __init__(self, speeds: Sequence[float], timeout: float = PROGRESS_TIMEOUT) -> None:
        self.timeout = timeout
        self._speeds = speeds
        self._thresholds = [math.inf] * len(speeds)
        self.elapsed = 0.0  # s since the last progress

    def has_expired(self, dt: float, *errors: float) -> bool:
        """Advance by `dt` seconds, given the current value of each error."""
        self.elapsed += dt
        thresholds = self._thresholds
        for index, error in enumerate(errors):
            if error < thresholds[index]:
                distance = MIN_SPEED_RATIO * self._speeds[index] * self.timeout
                required = max(MIN_PROGRESS, min(distance, MIN_ERROR_RATIO * error))
                thresholds[index], self.elapsed = error - required, 0.0
        return self.elapsed > self.timeout
