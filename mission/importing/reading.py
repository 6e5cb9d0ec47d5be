"""Telling a plan's format, and reading it."""

import io
from pathlib import Path

from mission.importing.formats.geojson import read_geojson
from mission.importing.formats.gpx import read_gpx
from mission.importing.formats.kml import read_kml, unzip_kml
from mission.importing.formats.qgroundcontrol import read_qgroundcontrol
from mission.importing.formats.table import read_table
from mission.importing.formats.waypoint_list import HEADER, read_waypoint_list
from mission.importing.plan import Choices, Plan
from mission.importing.syntax.json_document import parse_json
from mission.importing.syntax.xml_tree import parse_xml
from vehicle.files import read_bytes
from vehicle.files.models import shorten
from vehicle.spec import VehicleSpec

MAX_PLAN_BYTES = 32_000_000
ZIP = b"PK\x03\x04"
FORMATS = "a QGroundControl .plan, QGC WPL 110, GeoJSON, KML, KMZ, GPX or CSV"


def read_plan(path: Path, spec: VehicleSpec, choices: Choices) -> Plan:
    plan, content = Plan(path, spec, choices), read_bytes(path, MAX_PLAN_BYTES)
    # Only a plan's numbers matter, so a name in another encoding does no harm.
    text = io.TextIOWrapper(io.BytesIO(content), "utf-8-sig", errors="replace").read()
    first, suffix = text.lstrip()[:1], path.suffix.lower()
    if not first:
        raise plan.error("the file is empty", 1)
    if content.startswith(ZIP):
        _read_xml(plan, unzip_kml(plan, content, MAX_PLAN_BYTES))
    elif first == "<" or suffix in (".kml", ".gpx", ".xml"):
        _read_xml(plan, content.lstrip())
    elif "\0" in text:
        raise plan.error(f"not UTF-8 text: save it as UTF-8, in one of these: {FORMATS}", 1)
    elif first == "{" or suffix in (".plan", ".geojson", ".json"):
        _read_json(plan, text)
    elif HEADER.search(text):
        read_waypoint_list(plan, text)
    else:
        read_table(plan, content)
    return plan


def _read_xml(plan: Plan, content: bytes) -> None:
    root = parse_xml(content, plan.path)
    if root.tag == "gpx":
        read_gpx(plan, root)
    elif root.tag in ("kml", "document", "folder"):
        read_kml(plan, root)
    else:
        raise plan.error(f"expected <kml> or <gpx>, not <{shorten(root.tag)}>", root.line)


def _read_json(plan: Plan, text: str) -> None:
    document = parse_json(text, plan.path)
    keys = document.data if isinstance(document.data, dict) else {}
    if "fileType" in keys or "mission" in keys:
        read_qgroundcontrol(plan, document)
    elif "type" in keys:
        read_geojson(plan, document)
    else:
        raise plan.error("this JSON is neither a QGroundControl .plan nor GeoJSON", 1)
