"""Steps that stay over one place."""

import math
from collections.abc import Iterator
from typing import Annotated, Self

from pydantic import Field, model_validator

from mission.piloting.flight import Flight, Memory, StepFailed, Ticks
from mission.piloting.following import fly_legs
from mission.route.legs import LEVEL_TOLERANCE, SURFACE, Leg, Level, Pose, turn_legs
from mission.route.planner import Planner
from mission.steps.settings import (
    HEADING_TOLERANCE,
    AtLevel,
    AtPointOrHere,
    Speed,
    Tolerance,
    Travel,
)
from mission.steps.step import Manoeuvre, Node, Seconds, Task, degrees_or
from vehicle.files import FieldError, Number
from vehicle.guidance import wrap
from vehicle.navigation.start import Bearing
from vehicle.spec import VehicleSpec

FIX_FRESH = 2.0  # s for which a fix shows that the receiver is still working


def _vertical(start: Pose, level: Level, speed: float | None = None) -> Leg:
    end = start._replace(level=level)
    return Leg(start, end, vertical_speed=speed or math.inf, level_tolerance=LEVEL_TOLERANCE)


class Dive(AtLevel, Manoeuvre, name="dive"):
    """Go straight down, or up, to a depth or an altitude."""

    shorthand = "depth"
    speed: Speed | None = Field(None, description="m/s; by default the heave range")
    tolerance: Tolerance = Field(LEVEL_TOLERANCE, description="m")
    heading: Bearing | None = Field(None, description="degrees to turn to meanwhile")

    @model_validator(mode="after")
    def _check_level(self) -> Self:
        if self.depth is None and self.altitude is None:
            raise FieldError("give a depth or an altitude")
        return self

    def legs(self, start: Pose, spec: VehicleSpec) -> Iterator[Leg]:
        leg = _vertical(start, self.level_or(start.level), self.speed)
        leg.level_tolerance = self.tolerance
        if self.heading is not None:
            leg.end = leg.end._replace(heading=math.radians(self.heading))
            leg.heading_tolerance = math.radians(HEADING_TOLERANCE)
        yield leg


class Surface(Manoeuvre, name="surface"):
    """Go straight up until the hull is at the surface."""

    speed: Speed | None = Field(None, description="m/s; by default the heave range")

    def starts_anywhere(self) -> bool:
        return True

    def legs(self, start: Pose, spec: VehicleSpec) -> Iterator[Leg]:
        yield _vertical(start, SURFACE, self.speed)


class Turn(AtLevel, Manoeuvre, name="turn"):
    """Turn on the spot: the short way to a heading, or by an angle."""

    shorthand = "heading"
    heading: Bearing | None = Field(None, description="degrees clockwise from north")
    by: Annotated[Number, Field(ge=-3600, le=3600)] | None = Field(
        None, description="degrees to starboard; negative to port"
    )
    tolerance: Annotated[Number, Field(ge=0.5, le=45)] = Field(
        HEADING_TOLERANCE, description="degrees"
    )

    @model_validator(mode="after")
    def _check_angle(self) -> Self:
        if (self.heading is None) == (self.by is None):
            raise FieldError("give either heading or by")
        return self

    def legs(self, start: Pose, spec: VehicleSpec) -> Iterator[Leg]:
        to_heading = wrap(degrees_or(self.heading, 0.0) - start.heading)
        *first, last = turn_legs(start, degrees_or(self.by, to_heading))
        last.heading_tolerance = math.radians(self.tolerance)
        if self.depth is not None or self.altitude is not None:
            last.end = last.end._replace(level=self.level_or(start.level))
            last.level_tolerance = LEVEL_TOLERANCE
        yield from (*first, last)


class Hold(AtPointOrHere, Travel, name="hold"):
    """Keep station against any current. Given a place, a level or a heading, get there first."""

    shorthand = "seconds"
    seconds: Seconds = Field(description="counted from arrival")

    def legs(self, start: Pose, spec: VehicleSpec) -> Iterator[Leg]:
        leg = self.aligned(self.leg_to(start, self.point_or(start), spec))
        if self.north is None:
            leg.tolerance = math.inf
            if self.depth is None and self.altitude is None:
                leg.level_tolerance = math.inf
        leg.dwell = self.seconds
        yield leg


class GpsFix(Task, name="gps_fix"):
    """Surface, take in position fixes, and go back to the level of the step before."""

    sensor = "gps"
    shorthand = "seconds"
    seconds: Seconds = Field(10.0, description="of fixes to take in")
    timeout: Seconds = Field(60.0, description="s without a fix, after which it fails")

    def plan(self, node: Node, planner: Planner) -> bool:
        up = _vertical(planner.pose, SURFACE)
        up.dwell = self.seconds
        planner.add(node, [up, _vertical(up.end, up.start.level)])
        return True

    def perform(self, flight: Flight) -> Ticks:
        start = flight.memory.entry = flight.memory.entry or flight.setpoint
        up = _vertical(start, SURFACE)
        yield from fly_legs(flight, [up], Memory())
        fixed = waited = 0.0
        while fixed < self.seconds:
            gps = flight.spec.sensors.gps
            if gps and flight.state.fix_age < FIX_FRESH + 1 / gps.rate:
                fixed += flight.dt
            elif (waited := waited + flight.dt) > self.timeout:
                raise StepFailed(f"no position fix for {self.timeout:g} s at the surface")
            yield None
        flight.note(self.key, "fix", f"within {flight.state.position_uncertainty:.1f} m")
        yield from fly_legs(flight, [_vertical(up.end, start.level)], Memory())
