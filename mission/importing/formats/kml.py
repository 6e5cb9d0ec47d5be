"""Google Earth's KML, whose tuples are `longitude,latitude[,altitude]`, and its zipped KMZ."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator

from mission.importing.formats.drawing import Shape, add_shapes
from mission.importing.plan import Plan, Spot
from mission.importing.syntax.numbers import decimal
from mission.importing.syntax.xml_tree import Element
from vehicle.files.models import fold, shorten

UNREAD = ("networklink", "groundoverlay", "model")


def unzip_kml(plan: Plan, content: bytes, limit: int) -> bytes:
    """Return the first KML file of a KMZ, which is its main one."""
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            name = next((n for n in archive.namelist() if n.lower().endswith(".kml")), None)
            if name is None:
                raise plan.error("this archive holds no KML file. Save a spreadsheet as CSV")
            with archive.open(name) as file:
                kml = file.read(limit + 1)
    except (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError) as error:
        raise plan.error(f"cannot unzip it: {error}") from None
    if len(kml) > limit:
        raise plan.error(f"unzipped, it is larger than the limit of {limit / 1e6:g} MB")
    return kml


def read_kml(plan: Plan, root: Element) -> None:
    for element in root.find(*UNREAD):
        plan.drop(f"a <{element.tag}>", element.line)
    add_shapes(plan, [shape for mark in root.find("placemark") for shape in _shapes(plan, mark)])


def _shapes(plan: Plan, placemark: Element) -> Iterator[Shape]:
    properties = {
        fold(entry.attributes.get("name")): entry.child_text("value") or entry.text.strip()
        for entry in placemark.find("data", "simpledata")
    }
    for geometry in placemark.find("point", "linestring", "track", "polygon", "linearring"):
        name, depth = placemark.child_text("name"), properties.get("depth")
        shape = Shape("polygon", geometry.line, [], name, depth=depth)
        if geometry.tag == "polygon":
            for outer in geometry.find("outerboundaryis"):
                shape.spots = _spots(plan, outer, shape)
            inner = geometry.find("innerboundaryis")
            shape.holes = [_spots(plan, r, shape) for i in inner for r in i.find("linearring")]
        else:
            shape.spots = _spots(plan, geometry, shape)
        if geometry.tag in ("point", "linestring", "track"):
            shape.kind = "point" if geometry.tag == "point" else "line"
        if not shape.spots:
            plan.drop(f"{shape}, which has no coordinates", shape.line)
        yield shape


def _spots(plan: Plan, geometry: Element, shape: Shape) -> list[Spot]:
    spots = []
    for element in geometry.find("coordinates", "coord"):
        # A track has one position an element, with spaces where the others have commas.
        text = ",".join(element.text.split()) if element.tag == "coord" else element.text
        for line, row in enumerate(text.split("\n"), start=element.line):
            for written in re.sub(r" ?, ?", ",", " ".join(row.split())).split():
                numbers = [decimal(part) for part in written.split(",")]
                lon, lat, height, *_ = [*numbers, None, None]
                if lon is None or lat is None or len(numbers) > 3:
                    cause = f"expected longitude,latitude,altitude, not '{shorten(written)}'"
                    raise plan.error(cause, line)
                shape.has_heights |= bool(height)
                spots.append(plan.spot(lat, lon, line))
    return spots
