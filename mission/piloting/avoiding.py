"""The avoidance skill at the helm of one vehicle."""

import math

import numpy as np

from mission.piloting.flight import Flight
from skills.avoidance.detours import DECISION_SECONDS, Detours
from skills.avoidance.saved import AvoidanceSkill
from vehicle.guidance import Point
from vehicle.navigation.estimate import RANGES
from vehicle.safety.envelope.motion import write_state_row
from vehicle.safety.limits import Limits
from vehicle.state import Array

ONLY = np.zeros(1, np.intp)


class Avoider:
    """Implements `Avoidance`."""

    def __init__(self, flight: Flight, limits: Limits, skill: AvoidanceSkill) -> None:
        fan = flight.spec.sensors.ranges
        assert fan is not None
        self._flight, self._skill = flight, skill
        self._detours = Detours(flight.spec, limits, 1)
        self._sensed = np.zeros((1, RANGES + len(fan.bearings)))
        self._route: tuple[Point, Point] | None = None
        self._engaged, self._due = False, 0.0
        # Compiled code loads now: in flight, the wait could outlast an autopilot's dead-man timer.
        self._detours.watch(0.0, self._sensed)
        self._detours.observe(0.0, self._sensed, ONLY)
        self._detours.restart(ONLY)

    def steer(self, start: Point, end: Point, depth: float, speed: float) -> Array | None:
        flight, detours, state = self._flight, self._detours, self._flight.state
        if self._route != (start, end):
            self._route, self._due = (start, end), 0.0
            detours.follow(ONLY, start, end)
        write_state_row(state, self._sensed[0])
        detours.watch(state.time, self._sensed)
        if self._engaged != detours.engaged[0]:
            self._engaged, self._due = not self._engaged, 0.0
            flight.note("obstacle", "avoiding" if self._engaged else "rejoining")
        if not self._engaged:
            return None
        if state.time >= self._due - 1e-6:
            self._due, detours.speeds[0] = state.time + DECISION_SECONDS, speed
            detours.turn(ONLY, self._skill(detours.observe(state.time, self._sensed, ONLY)))
        course = detours.courses.item()
        north, east = speed * math.cos(course), speed * math.sin(course)
        return flight.guidance.move(state, north, east, depth, course)
