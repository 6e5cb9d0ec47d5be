"""Steps that are steered by what the detector or the range beams see."""

import math
from collections.abc import Iterable
from typing import Annotated, Literal

from pydantic import Field

from mission.piloting.echo_sounder import SingleBeamWall
from mission.piloting.features import ADJACENT_BEAMS, Feature, PipeLine, WallLine
from mission.piloting.flight import Flight, Memory, StepFailed, Ticks
from mission.piloting.following import fly_legs
from mission.piloting.tracking import Finding, clip_search, search, track
from mission.route import patterns
from mission.route.legs import bearing, offset
from mission.route.planner import Planner
from mission.steps.settings import Distance, Moving, cruise_speed
from mission.steps.step import Node, degrees_or
from vehicle.files import FieldError, Number
from vehicle.guidance import Point, wrap
from vehicle.navigation.start import Bearing
from vehicle.spec import VehicleSpec

SEARCH_OVERLAP = 0.7  # of a sensor's range, between the legs of a search
MAX_BEAM_ANGLE = math.radians(46)  # from a wall's normal, at which one beam can follow it
MAX_CORRECTIONS = 10  # of an approach, as the target is seen from nearer


class Inspection(Moving):
    search: Annotated[Number, Field(ge=0.5, le=200)] = Field(
        5.0, description="m out to which it searches when it sees nothing, before it fails"
    )

    def _plan_guess(self, node: Node, planner: Planner, points: Iterable[Point]) -> bool:
        planner.add(node, self.legs_through(planner.pose, points, planner.spec))
        planner.route.uncertain.append(node)
        return True

    def _spacing(self, flight: Flight) -> float:
        detector = flight.spec.sensors.detector
        return SEARCH_OVERLAP * detector.range if detector else self.search


class Following(Inspection):
    resumes = True
    length: Distance = Field(description="m to follow it for")

    def _track(self, flight: Flight, feature: Feature, turned: float = 0.0) -> Finding:
        """Follow a feature, facing `turned` radians from its course unless told otherwise."""

        def facing() -> float:
            if self.face is not None:
                return bearing(flight.point, self.face)
            fixed = isinstance(self.heading, float)
            return like.end.heading if fixed else feature.course + turned

        like = self.leg_to(flight.setpoint, flight.setpoint.point, flight.spec)
        return track(
            flight,
            feature,
            lambda points: self.legs_through(flight.setpoint, points, flight.spec),
            like,
            self.length,
            self.search,
            facing,
        )

    def _lost(self, flight: Flight, feature: Feature) -> StepFailed:
        where = f"after {flight.memory.distance:.1f} m" if feature.point else "at the start"
        return StepFailed(f"a search of {self.search:g} m found no {feature.name} {where}")


class FollowPipe(Following, name="follow_pipe"):
    """Follow a pipe that the detector sees. Where it is lost, zigzag ahead to find it again."""

    sensor = "detector"
    course: Bearing | None = Field(
        None, description="degrees, roughly which way to go along it; by default ahead"
    )
    stand_off: Annotated[Number, Field(ge=-100, le=100)] = Field(
        0.0, description="m to starboard of it; negative for port"
    )
    may_end: bool = Field(False, description="succeed, not fail, if it ends before `length`")

    def plan(self, node: Node, planner: Planner) -> bool:
        from mission.route.guesses import along_pipe

        world, start = planner.scenario.world, planner.pose
        course = degrees_or(self.course, start.heading)
        points, ends = along_pipe(world, start, course, self.stand_off, self.length, self.may_end)
        if ends:
            # Time for a look to each side, and for a search out to its full distance.
            looking = math.tau / (float(planner.spec.ranges[5]) or math.inf)
            planner.stay(node, looking + self.search / cruise_speed(self.speed, planner.spec))
        return self._plan_guess(node, planner, points)

    def perform(self, flight: Flight) -> Ticks:
        course = degrees_or(self.course, flight.setpoint.heading)
        pipe = PipeLine(course, self.stand_off, self._spacing(flight))
        if not (yield from self._track(flight, pipe)) and not (self.may_end and pipe.point):
            raise self._lost(flight, pipe)


class FollowWall(Following, name="follow_wall"):
    """Follow a wall that the range beams see, around its corners. One beam is enough."""

    sensor = "ranges"
    side: Literal["starboard", "port"] = Field(
        "starboard", description="the side of the course on which the wall is"
    )
    stand_off: Annotated[Number, Field(ge=0.2, le=100)] = Field(
        2.0, description="m from the vehicle's centre to the wall"
    )
    face_wall: bool = Field(False, description="go sideways, with the bow to the wall")

    @property
    def _aside(self) -> float:
        return -self.stand_off if self.side == "starboard" else self.stand_off

    def _select_beam(self, spec: VehicleSpec) -> tuple[int | None, float]:
        """Return the index of the only beam that sees the wall, and the bow's angle to the course.

        The index is None if adjacent beams see it.
        """
        assert spec.sensors.ranges is not None
        normal = -math.copysign(math.pi / 2, self._aside)  # from the course to the wall
        turned = normal if self.face_wall else 0.0
        angles = [wrap(turned + math.radians(b) - normal) for b in spec.sensors.ranges.bearings]
        index = min(range(len(angles)), key=lambda beam: abs(angles[beam]))
        if abs(angles[index]) > MAX_BEAM_ANGLE:
            turned = wrap(turned - angles[index])
        elif any(0 < abs(angle - angles[index]) < ADJACENT_BEAMS for angle in angles):
            return None, turned
        return index, turned

    def check_fits(self, spec: VehicleSpec) -> None:
        super().check_fits(spec)
        if self._select_beam(spec)[1] and not spec.axes.sway:
            raise FieldError(
                f"{spec.name} has no sway, so follow_wall needs `face_wall: false` and a range "
                f"beam within 45° of abeam to {self.side}"
            )

    def plan(self, node: Node, planner: Planner) -> bool:
        from mission.route.guesses import along_wall

        points = along_wall(planner.scenario.world, planner.pose, self._aside, self.length)
        sway = planner.spec.axes.sway if self._select_beam(planner.spec)[1] else None
        slowed = self.model_copy(update={"speed": min(sway, self.speed or sway)}) if sway else self
        return slowed._plan_guess(node, planner, points)

    def perform(self, flight: Flight) -> Ticks:
        beams = flight.spec.sensors.ranges
        assert beams is not None
        course, spacing = flight.setpoint.heading, SEARCH_OVERLAP * beams.max_range
        index, turned = self._select_beam(flight.spec)
        wall: Feature = WallLine(course, self._aside, spacing, beams.bearings)
        if index is not None:
            beam_bearing = math.radians(beams.bearings[index])
            wall = SingleBeamWall(course, self._aside, spacing, index, beam_bearing)
        if not (yield from self._track(flight, wall, turned)):
            raise self._lost(flight, wall)


class Approach(Inspection, name="approach"):
    """Go to a target that the detector sees, searching for it first if need be."""

    sensor = "detector"
    shorthand = "target"
    target: str = Field(description="its name")
    stand_off: Annotated[Number, Field(ge=0, le=100)] = Field(
        0.0, description="m short of it at which to stop; 0 is directly above or below it"
    )

    def _short_of(self, target: Point, here: Point) -> Point:
        return offset(target, bearing(target, here), self.stand_off)

    def plan(self, node: Node, planner: Planner) -> bool:
        here = planner.pose.point
        known = [
            (at.north, at.east) for at in planner.scenario.world.targets if at.name == self.target
        ]
        nearest = sorted(known, key=lambda point: math.dist(point, here))[:1]
        return self._plan_guess(node, planner, [self._short_of(point, here) for point in nearest])

    def _sighting(self, flight: Flight) -> Point | None:
        seen = (one for one in flight.state.detections if one.kind == self.target)
        return next((flight.to_world(*one.offset) for one in seen), None)

    def perform(self, flight: Flight) -> Ticks:
        start, spacing = flight.setpoint, min(self._spacing(flight), self.search)
        corners = patterns.expanding_square(start.point, spacing, self.search, start.heading)
        yield from search(
            flight,
            lambda: self._sighting(flight) is not None,
            [math.tau],
            lambda: self.legs_through(start, clip_search(flight, corners), flight.spec),
        )
        target = self._sighting(flight)
        if target is None:
            raise StepFailed(f"a search of {self.search:g} m found no {self.target}")
        for corrections_left in range(MAX_CORRECTIONS, -1, -1):
            flight.stop_here()
            here = flight.setpoint._replace(level=start.level)
            facing = self.stand_off and self.heading is None and self.face is None
            step = self.model_copy(update={"face": target}) if facing else self
            leg = step.aligned(step.leg_to(here, self._short_of(target, here.point), flight.spec))
            for reference in fly_legs(flight, [leg], Memory()):
                yield reference
                seen = self._sighting(flight)
                if corrections_left and seen and math.dist(seen, target) > self.tolerance:
                    target = seen
                    break
            else:
                break
        flight.note(
            self.target, "reached", f"it lies at north {target[0]:.1f}, east {target[1]:.1f}"
        )
