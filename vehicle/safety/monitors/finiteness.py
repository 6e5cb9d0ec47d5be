"""The check that a state's motion and ages are numbers."""

import math

import numpy as np

from vehicle.binding import bind_arguments
from vehicle.compiled import compiled
from vehicle.safety.failsafes import FailsafeCause
from vehicle.state import MOTION_SIZE, Array, VehicleState


class FinitenessMonitor:
    def __init__(self) -> None:
        self._is_finite = bind_arguments(_is_finite, examples=(np.zeros(MOTION_SIZE),))

    def find_faulty_sensor(self, state: VehicleState) -> FailsafeCause | None:
        """Return the sensor to blame for a state that is not all numbers."""
        # An age may be infinite, but NaN would pass for fresh.
        ages = state.depth_age + state.attitude_age + state.velocity_age + state.link_age
        if self._is_finite(state.get_motion()) and not math.isnan(ages):
            return None
        has_depth = math.isfinite(state.position[2]) and not math.isnan(state.depth_age)
        return FailsafeCause.ATTITUDE_SENSOR if has_depth else FailsafeCause.DEPTH_SENSOR


@compiled
def _is_finite(motion: Array) -> bool:
    total = 0.0
    for index in range(MOTION_SIZE):
        total += motion[index]
    return math.isfinite(total)
