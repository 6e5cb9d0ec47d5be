"""GeoJSON (RFC 7946), whose positions are [longitude, latitude]."""

import re
from collections.abc import Iterator
from typing import Any

from mission.importing.formats.drawing import Shape, add_shapes
from mission.importing.plan import Plan, Spot
from mission.importing.syntax.numbers import decimal
from vehicle.files import Document, unknown_name
from vehicle.files.document import describe
from vehicle.files.models import Place, fold, shorten

COLLECTIONS = {"featurecollection": "features", "geometrycollection": "geometries"}
GEOMETRIES = ("point", "linestring", "polygon", "multipoint", "multilinestring", "multipolygon")
WGS_84 = re.compile(r"CRS84|4326|4979", re.IGNORECASE)


def read_geojson(plan: Plan, document: Document) -> None:
    add_shapes(plan, list(_Reader(plan, document).shapes(document.data, (), {})))


class _Reader:
    def __init__(self, plan: Plan, document: Document) -> None:
        self.plan, self.document = plan, document

    def shapes(self, value: Any, place: Place, properties: dict[str, Any]) -> Iterator[Shape]:
        error = self.document.error
        if not isinstance(value, dict) or "type" not in value:
            raise error("expected a GeoJSON object, which has a 'type'", *place)
        if value.get("crs") and not WGS_84.search(str(value["crs"])):
            raise error("export it again in WGS 84 (EPSG:4326)", *place, "crs")
        kind = fold(value["type"])
        if kind in COLLECTIONS:
            for member, at in self._list(value.get(COLLECTIONS[kind]), (*place, COLLECTIONS[kind])):
                yield from self.shapes(member, at, properties)
        elif kind == "feature" and value.get("geometry") is None:
            self.plan.drop("a feature without a geometry", self.document.mark(*place)[1])
        elif kind == "feature":
            written = value.get("properties")
            named = {fold(key): written[key] for key in written} if type(written) is dict else {}
            yield from self.shapes(value["geometry"], (*place, "geometry"), named)
        elif kind in GEOMETRIES:
            whole = value.get("coordinates"), (*place, "coordinates")
            for part, at in self._list(*whole) if kind.startswith("multi") else [whole]:
                shape = self._shape(kind.removeprefix("multi"), part, at)
                shape.name, shape.depth = str(properties.get("name") or ""), properties.get("depth")
                yield shape
        else:
            valid = [*GEOMETRIES, "feature", *COLLECTIONS]
            raise error(unknown_name("GeoJSON type", shorten(value["type"]), valid), *place, "type")

    def _shape(self, kind: str, coordinates: Any, place: Place) -> Shape:
        shape = Shape("point", self.document.mark(*place)[1], [])
        if kind == "point":
            shape.spots = [self._spot(shape, coordinates, place)]
            return shape
        shape.kind = "polygon" if kind == "polygon" else "line"
        rings = self._list(coordinates, place) if kind == "polygon" else [(coordinates, place)]
        spots = [[self._spot(shape, *position) for position in self._list(*ring)] for ring in rings]
        shape.spots, *shape.holes = spots or [[]]
        return shape

    def _spot(self, shape: Shape, position: Any, place: Place) -> Spot:
        numbers = [decimal(str(part)) for part in position] if isinstance(position, list) else []
        lon, lat, height, *_ = [*numbers, None, None, None]
        if lon is None or lat is None:
            cause = f"expected a position, as [longitude, latitude], not {shorten(position)}"
            raise self.document.error(cause, *place)
        shape.has_heights |= bool(height)
        return self.plan.spot(lat, lon, self.document.mark(*place)[1])

    def _list(self, value: Any, place: Place) -> list[tuple[Any, Place]]:
        if not isinstance(value, list):
            key = next(part for part in reversed(place) if isinstance(part, str))
            raise self.document.error(f"expected a list in '{key}', not {describe(value)}", *place)
        return [(member, (*place, index)) for index, member in enumerate(value)]
