"""A scenario's `limits`: where and how the vehicle may fly."""

import math
from typing import Annotated, Any, Self

from pydantic import Discriminator, Field, Tag, model_validator

from vehicle.files import FieldError, FileModel, NonNegative, Number, Positive
from vehicle.files.places import MAX_RANGE, Located, Metres, Polygon
from vehicle.spec import VehicleSpec

MAX_KEEP_OUTS = 200
SWING = 1.5  # times the hull's radius: it also sinks as it swings, by 0.4 of that on Nessie
BOTTOM_GAP = 0.25  # m kept by default beyond the hull and the DVL's blind range


class Circle(Located):
    north: Metres = Field(0.0, description="m: the centre")
    east: Metres = Field(0.0, description="m: the centre")
    radius: Number = Field(gt=0, le=MAX_RANGE, description="m")


def _kind_of_zone(zone: Any) -> str:
    return "circle" if isinstance(zone, dict | Circle) else "polygon"


Zone = Annotated[
    Annotated[Polygon, Tag("polygon")] | Annotated[Circle, Tag("circle")],
    Discriminator(_kind_of_zone),
]


def outline(zone: Zone, sides: int = 72) -> list[tuple[float, float]]:
    """Return a zone's corners as north and east, or those of a polygon inscribed in its circle."""
    if not isinstance(zone, Circle):
        return list(zone)
    angles = (math.tau * side / sides for side in range(sides))
    return [
        (zone.north + zone.radius * math.cos(angle), zone.east + zone.radius * math.sin(angle))
        for angle in angles
    ]


class Anchor(Located):
    north: Metres = Field(0.0, description="m")
    east: Metres = Field(0.0, description="m")
    depth: NonNegative = Field(0.0, description="m")


class Tether(FileModel):
    anchor: Anchor = Field(
        Anchor(), description="where the tether is made fast; by default the launch point"
    )
    length: Positive = Field(description="m: the greatest straight distance from the anchor")
    max_turns: Positive = Field(3.0, description="net turns either way from the launch heading")


class Limits(FileModel):
    """Depth and altitude limits hold the body origin; the others hold the whole hull."""

    max_depth: Positive | None = Field(None, description="m; by default the vehicle's rating")
    min_altitude: NonNegative | None = Field(
        None,
        description="m; by default 0.25 m beyond the hull and the DVL's blind range. Learning may "
        "raise it",
    )
    min_depth: Positive | None = Field(None, description="m: for work under ice or a ship")
    fence: Zone | None = Field(None, description="the corners, or the circle, to stay inside")
    keep_out: tuple[Zone, ...] = Field(
        (), max_length=MAX_KEEP_OUTS, description="polygons and circles to stay out of"
    )
    clearance: NonNegative = Field(
        0.2, description="m between the hull and what the range beams see; 0 ignores them"
    )
    max_speed: Positive | None = Field(None, description="m/s; by default the vehicle's rating")
    max_tilt: Annotated[Number, Field(ge=5, le=80)] | None = Field(
        None, description="degrees of roll or pitch; by default the vehicle's rating"
    )
    max_thrust: Number = Field(
        1.0, ge=0.2, le=1, description="the largest command to any thruster, for first dives"
    )
    tether: Tether | None = Field(None, description="bounds range and turns; a return unwinds it")

    @model_validator(mode="after")
    def _check_depths(self) -> Self:
        if self.min_depth and self.max_depth and self.min_depth >= self.max_depth:
            raise FieldError("min_depth must be less than max_depth", "min_depth")
        return self

    def for_vehicle(self, spec: VehicleSpec) -> Self:
        """Return the limits in force: none is left out, and none exceeds the vehicle's rating."""
        rating = spec.rating
        lowest = max(spec.hull.height / 2, spec.sensors.dvl.min_range) + BOTTOM_GAP
        return self.model_copy(
            update={
                "max_depth": min(self.max_depth or math.inf, rating.depth),
                "min_altitude": lowest if self.min_altitude is None else self.min_altitude,
                "max_speed": min(self.max_speed or math.inf, rating.speed),
                "max_tilt": min(self.max_tilt or math.inf, rating.tilt),
            }
        )

    def anchor_tether(self, north: float, east: float) -> Self:
        """Return the limits with the tether's anchor at this launch point, unless it is stated."""
        tether = self.tether
        if tether is None or "anchor" in tether.model_fields_set:
            return self
        values: dict[str, Any] = dict(tether)
        values["anchor"] = Anchor.model_construct(north=north, east=east)
        anchored = Tether.model_construct(tether.model_fields_set, **values)
        return self.model_copy(update={"tether": anchored})

    def for_learning(self, spec: VehicleSpec) -> Self:
        """Keep the hull off the bottom at any tilt: a learner's swing may be slow to stop."""
        hull, given = spec.hull, self.for_vehicle(spec).min_altitude or 0.0
        clear = SWING * math.hypot(hull.reach, hull.height / 2)
        return self.model_copy(update={"min_altitude": max(given, clear)})
