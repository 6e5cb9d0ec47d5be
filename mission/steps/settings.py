"""Settings that many steps share: the level to fly at, and how to travel."""

import math
from collections.abc import Iterable, Iterator
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from mission.route.legs import LEVEL_TOLERANCE, MIN_LENGTH, Leg, Level, Pose, bearing
from mission.steps.step import Manoeuvre, Task
from vehicle.files import FieldError, FileModel, Number
from vehicle.files.places import Located, Metres, Point
from vehicle.navigation.start import MAX_DEPTH, Bearing, Depth
from vehicle.spec import VehicleSpec

CRUISE = 0.8  # of the surge range, which leaves some in hand for steering
HEADING_TOLERANCE = 3.0  # degrees

Altitude = Annotated[Number, Field(gt=0, le=MAX_DEPTH)]
Speed = Annotated[Number, Field(ge=0.01, le=20)]
Tolerance = Annotated[Number, Field(ge=0.01, le=1000)]
Distance = Annotated[Number, Field(ge=0.05, le=100_000)]


def cruise_speed(speed: float | None, spec: VehicleSpec) -> float:
    return speed or CRUISE * (spec.axes.surge or spec.axes.sway or spec.rating.speed)


class AtLevel(FileModel):
    depth: Depth | None = Field(None, description="m below the surface")
    altitude: Altitude | None = Field(
        None, description="m above the bottom; with neither, the level of the step before is kept"
    )

    @model_validator(mode="after")
    def _check_one_level(self) -> Self:
        if self.depth is not None and self.altitude is not None:
            raise FieldError("give depth or altitude, not both", "altitude")
        return self

    def level_or(self, default: Level) -> Level:
        if self.altitude is not None:
            return Level(self.altitude, above_bottom=True)
        return default if self.depth is None else Level(self.depth)


class AtPoint(Located):
    """A position that must be given, which may also be written [north, east, depth]."""

    north: Metres = Field(description="m; or give `lat` and `lon`")
    east: Metres = Field(description="m")

    @model_validator(mode="before")
    @classmethod
    def _accept_list(cls, data: Any) -> Any:
        if not isinstance(data, list | tuple):
            return data
        if len(data) not in (2, 3):
            raise FieldError("write [north, east] or [north, east, depth]")
        return dict(zip(("north", "east", "depth"), data, strict=False))


class AtPointOrHere(Located):
    north: Metres | None = Field(None, description="m; or `lat` and `lon`; by default, here")
    east: Metres | None = Field(None, description="m")

    @model_validator(mode="after")
    def _check_both(self) -> Self:
        if (self.north is None) != (self.east is None):
            raise FieldError("give both north and east, or neither")
        return self

    def point_or(self, default: Pose) -> tuple[float, float]:
        return default.point if self.north is None or self.east is None else (self.north, self.east)


class Moving(AtLevel, Task):
    """A task that goes along lines."""

    speed: Speed | None = Field(
        None, description="m/s over the ground; by default 80 % of the surge range"
    )
    tolerance: Tolerance = Field(0.2, description="m within which a stop counts as reached")
    heading: Bearing | Literal["along"] | None = Field(
        None, description="degrees to face whatever the course; by default `along` it"
    )
    face: Point | None = Field(None, description="a position to keep facing")

    @model_validator(mode="after")
    def _check_one_heading(self) -> Self:
        if self.heading is not None and self.face is not None:
            raise FieldError("give heading or face, not both", "face")
        return self

    def leg_to(self, start: Pose, point: tuple[float, float], spec: VehicleSpec) -> Leg:
        """Return the leg from a pose to a point, flown with these settings."""
        if isinstance(self.heading, float):
            heading = math.radians(self.heading)
        elif self.face is not None:
            heading = bearing(point, self.face)
        elif math.dist(start.point, point) > MIN_LENGTH:
            heading = bearing(start.point, point)
        else:
            heading = start.heading
        return Leg(
            start,
            Pose(*point, self.level_or(start.level), heading),
            cruise_speed(self.speed, spec),
            face=self.face,
            tolerance=self.tolerance,
            level_tolerance=max(LEVEL_TOLERANCE, self.tolerance / 2),
        )

    def legs_through(
        self, start: Pose, points: Iterable[tuple[float, float]], spec: VehicleSpec
    ) -> Iterator[Leg]:
        for point in points:
            leg = self.leg_to(start, point, spec)
            yield leg
            start = leg.end

    def aligned(self, leg: Leg) -> Leg:
        """Make a leg end only once the vehicle faces as it was told to."""
        if isinstance(self.heading, float) or leg.face is not None:
            leg.heading_tolerance = math.radians(HEADING_TOLERANCE)
        return leg


class Travel(Moving, Manoeuvre):
    """A manoeuvre along lines that are known beforehand."""

    avoid: bool = Field(False, description="go around obstacles that the range beams see")

    def sensors(self) -> set[str]:
        return super().sensors() | {"ranges"} if self.avoid else super().sensors()

    def check_fits(self, spec: VehicleSpec) -> None:
        if self.avoid and spec.sensors.ranges is None:
            raise FieldError(f"avoid needs range sensors, and {spec.name} has none", "avoid")
        super().check_fits(spec)

    def leg_to(self, start: Pose, point: tuple[float, float], spec: VehicleSpec) -> Leg:
        leg = super().leg_to(start, point, spec)
        leg.avoid = self.avoid
        return leg
