"""What the points, lines and polygons drawn on a map mean for a dive."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

import shapely

from mission.importing.frame import Frame
from mission.importing.plan import Plan, Settings, Spot, Zone
from mission.importing.syntax.numbers import decimal
from vehicle.files.models import fold, shorten

HOME = re.compile(r"home|launch")
FENCE = re.compile(r"fence|boundary")
KEEP_OUT = re.compile(r"keep_?out|no_?go|exclusion")
NO_DEPTH = "the map gives no depth"


@dataclass
class Shape:
    kind: Literal["point", "line", "polygon"]
    line: int
    spots: list[Spot]
    name: str = ""
    holes: list[list[Spot]] = field(default_factory=list)
    depth: object = None  # the property of that name, as written
    has_heights: bool = False

    def __str__(self) -> str:
        return f"the {self.kind} '{shorten(self.name)}'" if self.name else f"a {self.kind}"


def add_shapes(plan: Plan, shapes: Sequence[Shape]) -> None:
    """Fly the lines, or else the points. Polygons are limits, or with a spacing are surveyed."""
    shapes = [shape for shape in shapes if shape.spots]
    home = next((s for s in shapes if s.kind == "point" and HOME.fullmatch(fold(s.name))), None)
    lines = sum(shape.kind == "line" for shape in shapes)
    flown = "line" if lines else "point"
    route = [spot for s in shapes if s.kind == flown and s is not home for spot in s.spots]
    if lines > 1:
        plan.read_as(f"the {lines} lines are flown one after another, in the file's order")
    for shape in shapes:
        if shape is home:
            plan.home = shape.spots[0]
        elif shape.kind == "polygon":
            _add_polygon(plan, shape, route)
        elif shape.kind == flown:
            level = _level(plan, shape)
            for spot in shape.spots:
                plan.add("waypoint", shape.line, spot, **level)
        else:
            plan.drop("a point beside the route", shape.line)


def _add_polygon(plan: Plan, shape: Shape, route: list[Spot]) -> None:
    name, outline = fold(shape.name), Zone(shape.line, _opened(shape.spots))
    holes = [Zone(shape.line, _opened(hole)) for hole in shape.holes]
    if KEEP_OUT.search(name):
        plan.keep_out.append(outline)
        if holes:
            plan.drop(f"the holes in {shape}", shape.line)
        return
    if plan.choices.spacing and not FENCE.search(name):
        settings = {"area": outline, "spacing": plan.choices.spacing, **_level(plan, shape)}
        plan.add("lawnmower", shape.line, **settings)
    elif FENCE.search(name) or (not plan.fences and _encloses(outline.corners, route)):
        plan.read_as(f"{shape} is the fence" + (", and its holes are kept out of" * bool(holes)))
        plan.fences.append(outline)
    else:
        advice = "name it 'fence' or 'keep out', or survey it with --spacing"
        plan.drop(f"{shape}: {advice}", shape.line)
        return
    plan.keep_out += holes


def _opened(ring: list[Spot]) -> list[Spot]:
    return ring[:-1] if len(ring) > 1 and ring[0] == ring[-1] else ring


def _encloses(corners: list[Spot], route: list[Spot]) -> bool:
    if len(corners) < 3 or not route:
        return len(corners) >= 3
    frame = Frame(corners[0])
    polygon = shapely.Polygon(frame.to_metres(corners))
    return bool(shapely.intersects_xy(polygon, frame.to_metres(route)).all())


def _level(plan: Plan, shape: Shape) -> Settings:
    if shape.has_heights:
        plan.drop("heights, which maps measure from the sea or the ellipsoid", shape.line)
    if shape.depth in (None, ""):
        return plan.chosen_depth(NO_DEPTH, shape.line)
    depth = decimal(str(shape.depth))
    if depth is None or depth < 0 or "," in str(shape.depth):
        plan.drop(f"the depth '{shorten(shape.depth)}'", shape.line)
        return plan.chosen_depth("a `depth` is not a number of metres down", shape.line)
    plan.read_as("the `depth` property is in metres below the surface")
    return {"depth": depth}
