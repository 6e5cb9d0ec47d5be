"""Positions as people write them, in metres or in latitude and longitude.

Geographic positions become metres north and east of the origin as they are read, so nothing that
flies needs to know of them.
"""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from vehicle.files.models import FieldError, FileModel, Number, fold

MAX_RANGE = 100_000.0  # m from the origin, within which a flat earth is near enough
MAX_CORNERS = 10_000

Metres = Annotated[Number, Field(ge=-MAX_RANGE, le=MAX_RANGE)]


class LatLon(FileModel):
    """A point on the WGS 84 ellipsoid, in decimal degrees."""

    lat: Annotated[Number, Field(ge=-90, le=90, description="degrees north")]
    lon: Annotated[Number, Field(ge=-180, le=180, description="degrees east")]

    def to_local(self, lat: float, lon: float) -> tuple[float, float]:
        """Return the metres north and east from here to a point."""
        import pymap3d

        north, east, down = pymap3d.geodetic2ned(lat, lon, 0.0, self.lat, self.lon, 0.0)
        distance = math.hypot(north, east, down)
        if distance > MAX_RANGE:
            raise FieldError(
                f"lat {lat:g}, lon {lon:g} is {distance / 1000:,.0f} km from the origin, and the "
                f"limit is {MAX_RANGE / 1000:g} km: are latitude and longitude swapped?"
            )
        return float(north), float(east)


_origin: ContextVar[LatLon | None] = ContextVar("origin", default=None)


@contextmanager
def measured_from(origin: LatLon | None) -> Iterator[None]:
    """Read the geographic positions of models validated in this block from `origin`."""
    token = _origin.set(origin)
    try:
        yield
    finally:
        _origin.reset(token)


class Located(FileModel):
    """The base of models with `north` and `east` fields, for which `lat` and `lon` may stand."""

    @model_validator(mode="before")
    @classmethod
    def _to_metres(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        geographic = {key: data[key] for key in data if fold(key) in ("lat", "lon")}
        if not geographic:
            return data
        if any(fold(key) in ("north", "east") for key in data):
            raise FieldError("give either north and east, or lat and lon")
        point, origin = LatLon.model_validate(geographic), _origin.get()
        if origin is None:
            raise FieldError("lat and lon need the scenario's `origin: {lat: ..., lon: ...}`")
        north, east = origin.to_local(point.lat, point.lon)
        rest = {key: value for key, value in data.items() if key not in geographic}
        return {"north": north, "east": east, **rest}


class Position(Located):
    north: Metres = Field(description="m")
    east: Metres = Field(description="m")


def _as_pair(data: Any) -> Any:
    if not isinstance(data, dict):
        return data
    position = Position.model_validate(data)
    return position.north, position.east


# Written as [north, east], {north, east} or {lat, lon}.
Point = Annotated[
    tuple[Metres, Metres],
    BeforeValidator(_as_pair, json_schema_input_type=tuple[Metres, Metres] | Position),
]


def _check_simple(corners: tuple[tuple[float, float], ...]) -> tuple[tuple[float, float], ...]:
    import shapely

    if not shapely.Polygon(corners).is_valid:
        raise FieldError(
            "the outline crosses itself or encloses nothing: list its corners in order around it"
        )
    return corners


Polygon = Annotated[
    tuple[Point, ...], Field(min_length=3, max_length=MAX_CORNERS), AfterValidator(_check_simple)
]
