"""The `QGC WPL 110` text of Mission Planner and MAVProxy."""

import re

from mission.importing.formats.mavlink import WAYPOINT, Item, add_items
from mission.importing.plan import Plan
from mission.importing.syntax.numbers import decimal
from vehicle.files.models import shorten

HEADER = re.compile(r"^[ \t\"]*QGC[ \t,;]+WPL[ \t,;]+([0-9]+)", re.IGNORECASE | re.MULTILINE)
FIELDS = ("index", "current", "frame", "command", "p1", "p2", "p3", "p4", "lat", "lon", "altitude")


def read_waypoint_list(plan: Plan, text: str) -> None:
    items: list[Item] = []
    headed = False
    for line, row in enumerate(text.split("\n"), start=1):
        if header := HEADER.match(row):
            if header[1] != "110" or headed:
                cause = "a second list starts here" if headed else f"this is version {header[1]}"
                raise plan.error(f"{cause}, and only one list of QGC WPL 110 can be read", line)
            headed = True
        elif cells := row.partition("#")[0].split():
            if not headed:
                plan.drop("text above the header", line)
                continue
            index, _, frame, command, *params = _values(plan, cells, line)
            if not items and plan.home is None and index == 0 and command in (0, WAYPOINT):
                plan.home = plan.spot(params[4] or 0.0, params[5] or 0.0, line)
            else:
                # Indices may repeat or skip: autopilots number items by their order.
                number = len(items) + 1
                items.append(Item(line, number, int(command or 0), int(frame or 0), params))
    add_items(plan, items, submarine=True, speed=None)


def _values(plan: Plan, cells: list[str], line: int) -> list[float | None]:
    if len(cells) != len(FIELDS) + 1:
        cause = f"this row has {len(cells)} fields, and needs 12, between tabs or spaces"
        raise plan.error(cause, line)
    values = [decimal(cell) for cell in cells[:-1]]
    for index, (name, cell, value) in enumerate(zip(FIELDS, cells, values, strict=False)):
        if index < 4 and (value is None or not value.is_integer()):
            raise plan.error(f"{name} must be a whole number, not '{shorten(cell)}'", line)
        if value is None and cell.lower() not in ("nan", "-nan"):
            raise plan.error(f"{name} must be a number, not '{shorten(cell)}'", line)
    return values
