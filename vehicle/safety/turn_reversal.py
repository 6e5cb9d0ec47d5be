"""Reaching a heading from the other side when `tether.max_turns` blocks the shorter turn."""

import math

from vehicle.safety.limits import Limits
from vehicle.spec import VehicleSpec
from vehicle.state import Array

TURN_LIMIT_MARGIN = 0.3  # rad short of `max_turns`, within which the envelope stops a turn
MIN_YAW_RATE_FRACTION = 0.5  # of the yaw range; a smaller reference is a course correction


class TurnReverser:
    """Reverses a blocked yaw rate until the guidance itself requests the opposite direction."""

    def __init__(self, spec: VehicleSpec, limits: Limits) -> None:
        self._max_angle = limits.tether.max_turns * math.tau if limits.tether else math.inf
        self._max_yaw_rate = float(spec.ranges[5])
        self._blocked_sign = 0.0  # of the yaw rate that is being reversed; 0 if none is

    def adjust_reference(self, reference: Array, net_angle: float) -> Array:
        """`net_angle` is the unwrapped heading change since launch, in rad."""
        yaw_rate, min_yaw_rate = reference.item(5), MIN_YAW_RATE_FRACTION * self._max_yaw_rate
        sign = math.copysign(1.0, net_angle)
        if abs(net_angle) > self._max_angle - TURN_LIMIT_MARGIN and sign * yaw_rate > min_yaw_rate:
            self._blocked_sign = sign
        elif self._blocked_sign * yaw_rate < 0:
            self._blocked_sign = 0.0
        if self._blocked_sign:
            reference = reference.copy()
            reference[5] = -self._blocked_sign * self._max_yaw_rate
        return reference
