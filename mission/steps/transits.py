"""Steps that go somewhere."""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Self

from pydantic import Field, model_validator

from mission.piloting.flight import Flight, Memory, Ticks
from mission.piloting.following import fly_legs
from mission.route.legs import LEVEL_TOLERANCE, Leg, Level, Pose, bearing, offset
from mission.route.planner import Planner
from mission.steps.settings import (
    HEADING_TOLERANCE,
    AtLevel,
    AtPoint,
    Distance,
    Speed,
    Tolerance,
    Travel,
)
from mission.steps.step import MAX_SECONDS, Node
from vehicle.files import FieldError, Number
from vehicle.navigation.start import Bearing, Depth
from vehicle.safety.path_history import Position, Shortcuts
from vehicle.spec import VehicleSpec

if TYPE_CHECKING:
    from vehicle.safety.return_planner import Planning, ReturnPlanner

MAX_WAYPOINTS = 100_000
GLIDE = "change level evenly along the way, not as soon as possible"


class Goto(AtPoint, Travel, name="goto"):
    """Follow the straight line to a position, and slow to a stop there."""

    glide: bool = Field(False, description=GLIDE)

    def legs(self, start: Pose, spec: VehicleSpec) -> Iterator[Leg]:
        leg = self.aligned(self.leg_to(start, (self.north, self.east), spec))
        leg.glide = self.glide
        yield leg


class Waypoint(AtPoint, AtLevel):
    """A corner of a path. What it leaves out comes from the path."""

    speed: Speed | None = Field(None, description="m/s on the way to it")
    tolerance: Tolerance | None = Field(None, description="m")
    heading: Bearing | None = Field(None, description="degrees to face on the way to it")
    hold: Annotated[Number, Field(ge=0, le=MAX_SECONDS)] = Field(0.0, description="s to stay there")


class Path(Travel, name="path"):
    """Follow lines through waypoints, stopping at corners sharper than 20° and changes of level."""

    shorthand = "waypoints"
    resumes = True
    waypoints: Annotated[tuple[Waypoint, ...], Field(min_length=1, max_length=MAX_WAYPOINTS)] = (
        Field(description="each `[north, east]`, `[north, east, depth]` or a mapping")
    )
    glide: bool = Field(False, description=GLIDE)

    def starts_anywhere(self) -> bool:
        return True

    def describe(self) -> str:
        return f"path of {len(self.waypoints):,} waypoints"

    def legs(self, start: Pose, spec: VehicleSpec) -> Iterator[Leg]:
        for number, waypoint in enumerate(self.waypoints, start=1):
            leg = self.leg_to(start, (waypoint.north, waypoint.east), spec)
            leg.end = leg.end._replace(level=waypoint.level_or(leg.end.level))
            leg.speed = waypoint.speed or leg.speed
            leg.tolerance = waypoint.tolerance or leg.tolerance
            leg.dwell, leg.glide = waypoint.hold, self.glide
            stays = waypoint.hold or number == len(self.waypoints)
            if waypoint.heading is not None:
                leg.end, leg.face = leg.end._replace(heading=math.radians(waypoint.heading)), None
                leg.heading_tolerance = math.radians(HEADING_TOLERANCE) if stays else math.inf
            yield self.aligned(leg) if stays else leg
            start = leg.end


class Yoyo(AtPoint, Travel, name="yoyo"):
    """Go to a position, gliding down to the `depth` or `altitude` and up to `top` over and over."""

    resumes = True
    top: Depth = Field(description="m, the depth of the upper turns, where it begins and ends")
    wavelength: Distance = Field(description="m from one upper turn to the next, at most")

    @model_validator(mode="after")
    def _check_band(self) -> Self:
        if self.depth is None and self.altitude is None:
            raise FieldError("give the depth or the altitude of the lower turns")
        if self.depth is not None and self.depth <= self.top:
            raise FieldError("depth must be below top", "depth")
        return self

    def legs(self, start: Pose, spec: VehicleSpec) -> Iterator[Leg]:
        origin, goal = start.point, (self.north, self.east)
        course, length = bearing(origin, goal), math.dist(origin, goal)
        slopes = 2 * max(1, math.ceil(length / self.wavelength - 1e-9))
        for slope in range(slopes + 1):
            leg = self.leg_to(start, offset(origin, course, length * slope / slopes), spec)
            if slope % 2 == 0:
                leg.end = leg.end._replace(level=Level(self.top))
            leg.glide = slope > 0
            yield leg
            start = leg.end


class ReturnHome(Travel, name="return_home"):
    """Go back to the launch point, round stated obstacles and zones. It does not surface."""

    counts_legs = False
    retrace: bool | None = Field(
        None,
        description="`true` follows the way out, and `false` ignores a tether; by default it takes "
        "the shortest way that does not wrap a tether round anything",
    )

    def starts_anywhere(self) -> bool:
        return True

    def plan(self, node: Node, planner: Planner) -> bool:
        from mission.route.homing import build_path_history  # shapely is slow to import
        from vehicle.safety.return_planner import finish_planning

        stages = planner.route.stages
        # What came before an earlier return has no bearing on this one.
        first = len(stages)
        while first and not (
            stages[first - 1].passes and isinstance(stages[first - 1].node.step, ReturnHome)
        ):
            first -= 1
        path = build_path_history(planner.scenario, stages[first:]).points
        start = planner.pose
        depth = planner.depth_of(start._replace(level=self.level_or(start.level)))
        planning = self._plan_legs(planner.return_planner, path, start, depth, 0.0, planner.spec)
        planner.add(node, finish_planning(planning))
        return True

    def perform(self, flight: Flight) -> Ticks:
        assert flight.return_planner is not None and flight.path_history is not None
        first, *later = flight.path_history.points
        path, start = [(*flight.home, first[2]), *later], flight.setpoint
        depth = flight.depth_of(self.level_or(start.level)) or flight.depth
        uncertainty = flight.state.position_uncertainty
        legs = yield from self._plan_legs(
            flight.return_planner, path, start, depth, uncertainty, flight.spec
        )
        yield from fly_legs(flight, legs, Memory())

    def _plan_legs(
        self,
        planner: ReturnPlanner,
        path: list[Position],
        start: Pose,
        depth: float,
        uncertainty: float,
        spec: VehicleSpec,
    ) -> Planning[list[Leg]]:
        """Like any step, it crosses water that is not stated, unless a tether could wrap."""
        unwinds_tether = planner.is_tethered and self.retrace is None
        shortcuts = Shortcuts.KNOWN if unwinds_tether else Shortcuts.OPEN
        shortcuts = Shortcuts.NONE if self.retrace else shortcuts
        path = [*path, (*start.point, depth)]
        route = yield from planner.plan_route(path, uncertainty, shortcuts, unwinds_tether)
        keeps_level = self.depth is not None or self.level_or(start.level).above_bottom
        if keeps_level or self.retrace or (unwinds_tether and not planner.is_stated):
            points = (waypoint[:2] for waypoint in route.waypoints[1:])
            return list(self.legs_through(start, points, spec))
        legs = []
        for index, (north, east, waypoint_depth) in enumerate(route.waypoints):
            leg = self.leg_to(start, (north, east), spec)
            if waypoint_depth < depth - LEVEL_TOLERANCE:
                leg.end, leg.glide = leg.end._replace(level=Level(waypoint_depth)), index > 0
            if index or leg.end.level != start.level:
                legs.append(leg)
                start = leg.end
        return legs
