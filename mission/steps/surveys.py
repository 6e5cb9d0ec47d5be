"""Steps that cover an area or circle a point. Each goes on from where it was interrupted."""

import math
from collections.abc import Iterator
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from mission.piloting.flight import Flight, StepFailed, Ticks
from mission.route import patterns
from mission.route.legs import Leg, Pose, bearing, offset
from mission.route.planner import Planner
from mission.steps.settings import AtPointOrHere, Distance, Travel
from mission.steps.step import Node, degrees_or
from vehicle.conditions import Condition
from vehicle.files import FieldError, Number
from vehicle.files.places import Polygon
from vehicle.navigation.start import Bearing
from vehicle.spec import VehicleSpec

MAX_LINES = 10_000
MAX_RINGS = 500
TURNING_SHARE = 0.7  # of the yaw range that a curve may use


def _along_curve(
    legs: Iterator[Leg], centre: tuple[float, float], spec: VehicleSpec
) -> Iterator[Leg]:
    """Join chords into a curve, flown no faster than the vehicle can turn with it."""
    yaw_range = float(spec.ranges[5]) or math.inf
    for leg in legs:
        leg.curved = True
        radius = math.dist(centre, leg.end.point)
        leg.speed = min(leg.speed, max(0.05, TURNING_SHARE * yaw_range * radius))
        yield leg


class Survey(Travel):
    resumes = True
    until: Condition | None = Field(
        None,
        description="makes it a search: succeed as soon as this holds, and fail if it never does",
    )

    def plan(self, node: Node, planner: Planner) -> bool:
        if self.until is not None:
            planner.route.uncertain.append(node)
        return super().plan(node, planner)

    def perform(self, flight: Flight) -> Ticks:
        legs = super().perform(flight)
        return legs if self.until is None else self._search(flight, legs, self.until)

    def _search(self, flight: Flight, legs: Ticks, until: Condition) -> Ticks:
        memory = flight.memory
        for reference in legs:
            if until.holds(flight.state):
                flight.stop_here()
                flight.completed_leg = None
                flight.note(self.key, "found", until.describe())
                return
            yield reference
        memory.count, memory.entry = 0, None
        raise StepFailed(f"the pattern ended without {until.describe()}")


def search_for(node: Node) -> Condition | None:
    """Return what a step leaves its pattern for, if it is a search."""
    return node.step.until if isinstance(node.step, Survey) else None


class Lawnmower(Survey, name="lawnmower"):
    """Cover a polygon of any shape with parallel lines, from the nearest corner, staying inside."""

    area: Polygon = Field(description="its corners in order")
    spacing: Distance = Field(description="m between lines; the outer two lie half as far inside")
    angle: Bearing | None = Field(
        None, description="the course of the lines in degrees; by default along the area's length"
    )

    @model_validator(mode="after")
    def _check_lines(self) -> Self:
        from mission.route import coverage

        low, high = coverage.extent_across(self.area, self._course())
        if (high - low) / self.spacing > MAX_LINES:
            raise FieldError(f"that spacing needs more than {MAX_LINES:,} lines", "spacing")
        return self

    def starts_anywhere(self) -> bool:
        return True

    def _course(self) -> float:
        from mission.route import coverage

        return degrees_or(self.angle, coverage.lengthwise(self.area))

    def legs(self, start: Pose, spec: VehicleSpec) -> Iterator[Leg]:
        from mission.route import coverage

        corners = coverage.cover(self.area, self.spacing, self._course(), start.point)
        legs = self.legs_through(start, corners, spec)
        yield self.aligned(next(legs))
        yield from legs


class Outward(AtPointOrHere, Survey):
    spacing: Distance = Field(description="m between one ring and the next")
    radius: Distance = Field(description="m from the centre to the last ring")
    angle: Bearing | None = Field(None, description="degrees, the first course; by default ahead")

    @model_validator(mode="after")
    def _check_rings(self) -> Self:
        if self.radius / self.spacing > MAX_RINGS:
            raise FieldError(f"that spacing needs more than {MAX_RINGS} rings", "spacing")
        return self


class Spiral(Outward, name="spiral"):
    """Search outward from a centre along a clockwise spiral."""

    def legs(self, start: Pose, spec: VehicleSpec) -> Iterator[Leg]:
        centre = self.point_or(start)
        yield (arrival := self.leg_to(start, centre, spec))
        course = degrees_or(self.angle, arrival.end.heading)
        points = patterns.spiral(centre, self.spacing, self.radius, course)
        yield from _along_curve(self.legs_through(arrival.end, points, spec), centre, spec)


class ExpandingSquare(Outward, name="expanding_square"):
    """Search outward from a centre along straight legs that turn to starboard."""

    def legs(self, start: Pose, spec: VehicleSpec) -> Iterator[Leg]:
        centre = self.point_or(start)
        yield (arrival := self.leg_to(start, centre, spec))
        course = degrees_or(self.angle, arrival.end.heading)
        corners = patterns.expanding_square(centre, self.spacing, self.radius, course)
        yield from self.legs_through(arrival.end, corners, spec)


class Orbit(AtPointOrHere, Survey, name="orbit"):
    """Circle a centre from the nearest point, facing it unless given a `heading`."""

    radius: Distance = Field(description="m")
    turns: Annotated[Number, Field(gt=0, le=1000)] = Field(1.0, description="full circles")
    direction: Literal["clockwise", "anticlockwise"] = Field(
        "clockwise", description="seen from above"
    )

    def legs(self, start: Pose, spec: VehicleSpec) -> Iterator[Leg]:
        centre = self.point_or(start)
        at_centre = math.dist(centre, start.point) < self.tolerance
        first = start.heading + math.pi if at_centre else bearing(centre, start.point)
        facing = self.heading is None and self.face is None and spec.axes.sway is not None
        orbit = self.model_copy(update={"face": centre}) if facing else self
        yield (
            arrival := orbit.aligned(orbit.leg_to(start, offset(centre, first, self.radius), spec))
        )
        sweep = math.tau * self.turns * (1 if self.direction == "clockwise" else -1)
        points = patterns.arc(centre, self.radius, first, sweep)
        for leg in _along_curve(orbit.legs_through(arrival.end, points, spec), centre, spec):
            if facing:
                leg.speed = min(leg.speed, 0.9 * float(spec.ranges[1]))
            yield leg
