"""A dive's track and payload events as GeoJSON or KML: true in simulation, navigated otherwise."""

import json
from collections.abc import Iterator
from typing import Any
from xml.etree.ElementTree import Element, SubElement, indent, tostring

import numpy as np

from mission.printing import printable
from mission.report.spreadsheet import utc_texts
from mission.report.thinning import path_rows
from mission.report.wording import title_of
from vehicle.errors import InputError
from vehicle.log.channels import event_fields
from vehicle.log.header import Header
from vehicle.log.reader import DiveReader
from vehicle.state import Array

TRACK_POINTS = 50_000

Feature = dict[str, Any]


def geojson(reader: DiveReader) -> Iterator[bytes]:
    yield json.dumps({"type": "FeatureCollection", "features": _features(reader)}).encode()


def kml(reader: DiveReader) -> Iterator[bytes]:
    root = Element("kml", xmlns="http://www.opengis.net/kml/2.2")
    document = _child(root, "Document")
    _child(document, "name", reader.header.name)
    for feature in _features(reader):
        properties, geometry = feature["properties"], feature["geometry"]
        mark = _child(document, "Placemark")
        _child(mark, "name", properties.pop("name"))
        if "utc" in properties:
            _child(_child(mark, "TimeStamp"), "when", properties["utc"])
        # A description would be shown as HTML.
        data = _child(mark, "ExtendedData")
        for name, value in properties.items():
            _child(SubElement(data, "Data", name=name), "value", value)
        points = np.reshape(geometry["coordinates"], (-1, 3))
        coordinates = " ".join("{:.8f},{:.8f},{:.3f}".format(*point) for point in points.tolist())
        _child(_child(mark, geometry["type"]), "coordinates").text = coordinates
    indent(root)
    yield tostring(root, encoding="utf-8", xml_declaration=True)


def _child(parent: Element, tag: str, text: object = None) -> Element:
    element = SubElement(parent, tag)
    element.text = None if text is None else printable(text)  # XML has no control characters
    return element


def _features(reader: DiveReader) -> list[Feature]:
    header = reader.header
    if header.origin is None:
        raise InputError(
            "the dive has no latitude and longitude, as its scenario has no origin: "
            "say where north 0, east 0 lies with --origin LAT,LON",
            reader.path,
        )
    paths, marks = [], []
    for part in reader.since_launch():
        positions = part.actual["position"]
        paths.append(positions[np.isfinite(positions).all(axis=1)])
        events = [event for event in part.events if event.kind == "payload"]
        rows = [part.row_at(event.time) for event in events]
        places = _coordinates(header, positions[rows]).tolist() if rows else []
        for event, place, utc in zip(
            events, places, utc_texts(part.state["utc"][rows]), strict=True
        ):
            facts = {"name": title_of(event), **event_fields(event), "utc": str(utc)}
            if np.isfinite(place).all():
                marks.append(_feature("Point", place, facts | {"depth": 0.0 - place[2]}))
    path = np.concatenate(paths)
    if len(path) < 2:
        raise InputError("the log has no track: the dive ended as it started", reader.path)
    facts = {
        "name": header.name,
        "vehicle": header.vehicle.name,
        "started": header.started.isoformat(),
        "positions": "true" if header.simulated else "navigated",
    }
    line = _coordinates(header, path[path_rows(path, TRACK_POINTS)]).tolist()
    return [_feature("LineString", line, facts), *marks]


def _coordinates(header: Header, positions: Array) -> Array:
    """Longitude, latitude and metres above the water."""
    latitude, longitude, height = header.geographic(positions).T
    return np.column_stack([longitude.round(8), latitude.round(8), height.round(3)])


def _feature(kind: str, coordinates: list[Any], properties: dict[str, Any]) -> Feature:
    geometry = {"type": kind, "coordinates": coordinates}
    return {"type": "Feature", "geometry": geometry, "properties": properties}
