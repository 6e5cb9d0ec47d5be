"""Failing a velocity step whose reference the supervisor's limits have withheld."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from mission.piloting.flight import Flight, StepFailed
from vehicle.progress import PROGRESS_TIMEOUT

MAX_WITHHELD_RATIO = 0.5  # of a step's travel or rotation, however short the step is
MAX_WITHHELD_ANGLE = math.radians(30)


@dataclass(slots=True)
class _Motion:
    """The translation or the rotation of a velocity reference."""

    axes: slice
    direction: list[float]  # a unit vector
    speed: float  # m/s or rad/s
    tolerance: float  # m or rad
    unit: str  # of messages
    unit_scale: float
    withheld: float = 0.0  # m or rad


class ReferenceChecker:
    """Compares a constant `velocity`, of six axes, with the reference that the skill was given.

    The vehicle's own velocity is not judged, so a slow hull passes, as does a cut to `max_speed`
    or an interruption to level the hull.
    """

    def __init__(self, flight: Flight, velocity: Sequence[float]) -> None:
        self._flight, self._elapsed = flight, 0.0
        self._motions: list[_Motion] = []
        for axes, max_speed, tolerance, unit, unit_scale in (
            (slice(0, 3), flight.max_speed, flight.station_radius, " m", 1.0),
            (slice(3, 6), math.inf, MAX_WITHHELD_ANGLE, "°", math.degrees(1.0)),
        ):
            if norm := math.hypot(*velocity[axes]):
                direction, speed = [value / norm for value in velocity[axes]], min(norm, max_speed)
                self._motions.append(_Motion(axes, direction, speed, tolerance, unit, unit_scale))

    def record_tick(self) -> None:
        """Add the last tick. Raise `StepFailed` once `PROGRESS_TIMEOUT` of motion is withheld."""
        reference, dt = self._flight.state.applied_reference, self._flight.dt
        if reference is None:
            return
        self._elapsed += dt
        values = reference.tolist()
        for motion in self._motions:
            allowed_speed = math.sumprod(values[motion.axes], motion.direction)
            motion.withheld += (motion.speed - min(motion.speed, max(0.0, allowed_speed))) * dt
            if motion.withheld > motion.speed * PROGRESS_TIMEOUT:
                self.check_shortfall()

    def check_shortfall(self) -> None:
        """Raise `StepFailed` if the withheld travel or rotation exceeds its tolerance."""
        for motion in self._motions:
            requested = motion.speed * self._elapsed
            if motion.withheld > min(motion.tolerance, MAX_WITHHELD_RATIO * requested):
                scale, unit = motion.unit_scale, motion.unit
                raise StepFailed(
                    f"no headway: a limit withheld {scale * motion.withheld:.1f}{unit} "
                    f"of {scale * requested:.1f}{unit}"
                )
