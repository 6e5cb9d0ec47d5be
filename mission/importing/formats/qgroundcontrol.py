"""QGroundControl's `.plan`."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal

import shapely
from pydantic import Field

from mission.importing.formats.mavlink import ABOVE_HOME, WAYPOINT, Item, add_items
from mission.importing.frame import Frame
from mission.importing.plan import Plan, Spot, Zone
from mission.importing.syntax.json_document import ForeignModel
from vehicle.files import Document
from vehicle.files.models import Place, shorten

SUBMARINE = 12  # MAV_TYPE
HOVERING = (2, 3, 4, 13, 14, 15)  # types for which QGroundControl goes by `hoverSpeed`

Pair = Annotated[list[float], Field(min_length=2)]


class SimpleItem(ForeignModel):
    command: int
    frame: int
    params: Annotated[list[float | None], Field(min_length=7, max_length=7)]
    do_jump_id: int = 0


class Transects(ForeignModel):
    items: list[SimpleItem] = Field(alias="Items")


class Camera(ForeignModel):
    distance: float = Field(alias="DistanceToSurface", ge=0, le=10_000)


class AnyItem(ForeignModel):
    """A simple item, or a complex one, which QGroundControl expands into simple ones."""

    command: int | None = None
    frame: int | None = None
    params: Annotated[list[float | None], Field(min_length=7, max_length=7)] | None = None
    do_jump_id: int = 0
    complex_item_type: str | None = None
    transects: Transects | None = Field(None, alias="TransectStyleComplexItem")
    polygon: Sequence[Pair] = ()
    camera: Camera | None = Field(None, alias="CameraCalc")


class Mission(ForeignModel):
    items: Sequence[AnyItem] = ()
    planned_home_position: Sequence[float | None] = ()
    vehicle_type: int = SUBMARINE
    cruise_speed: float | None = None
    hover_speed: float | None = None


class FencePolygon(ForeignModel):
    inclusion: bool = True
    polygon: list[Pair]


class Disc(ForeignModel):
    center: Pair | None = None
    radius: float


class FenceCircle(ForeignModel):
    inclusion: bool = True
    home_centered: bool = False
    circle: Disc


class Fence(ForeignModel):
    polygons: Sequence[FencePolygon] = ()
    circles: Sequence[FenceCircle] = ()
    polygon: Sequence[Pair] = ()  # version 1 had just the one
    breach_return: Any = None


class Rally(ForeignModel):
    points: Sequence[Any] = ()


class PlanFile(ForeignModel):
    version: Literal[1] = 1
    mission: Mission
    geo_fence: Fence = Fence()
    rally_points: Rally = Rally()


def read_qgroundcontrol(plan: Plan, document: Document) -> None:
    file = document.validate(PlanFile)
    mission, reader = file.mission, _Reader(plan, document)
    lat, lon, *_ = [*mission.planned_home_position, None, None]
    if lat is not None and lon is not None:
        plan.home = plan.spot(lat, lon, reader.line("mission", "plannedHomePosition"))
    items = [
        item
        for index, written in enumerate(mission.items)
        for item in reader.expand(written, ("mission", "items", index))
    ]
    hovers = mission.vehicle_type in HOVERING
    speed = mission.hover_speed if hovers else mission.cruise_speed
    if speed and items:
        speed = plan.speed(speed, reader.line("mission", "hoverSpeed" if hovers else "cruiseSpeed"))
    add_items(plan, items, mission.vehicle_type == SUBMARINE, speed or None)
    reader.add_fence(file.geo_fence)
    for index, _ in enumerate(file.rally_points.points):
        plan.drop("a rally point", reader.line("rallyPoints", "points", index))


class _Reader:
    def __init__(self, plan: Plan, document: Document) -> None:
        self.plan, self.document = plan, document

    def line(self, *place: str | int) -> int:
        return self.document.mark(*place)[1]

    def expand(self, item: AnyItem, place: Place) -> list[Item]:
        plan, line, kind = self.plan, self.line(*place), item.complex_item_type
        if kind is None:
            if item.command is None or item.frame is None or item.params is None:
                raise plan.error("an item needs a command, a frame and seven params", line)
            return [Item(line, item.do_jump_id, item.command, item.frame, item.params)]
        if item.transects is not None and item.transects.items:
            lines = (*place, "TransectStyleComplexItem", "Items")
            return [
                Item(
                    self.line(*lines, index), part.do_jump_id, part.command, part.frame, part.params
                )
                for index, part in enumerate(item.transects.items)
            ]
        if kind == "StructureScan" and item.camera is not None and len(item.polygon) >= 3:
            return self._circuit(self._spots(item.polygon, line), item.camera.distance, line)
        if kind in ("survey", "CorridorScan", "StructureScan"):
            cause = f"this {kind} stores no waypoints: open it in QGroundControl and save it again"
            raise plan.error(cause, line)
        plan.drop(f"the complex item {shorten(kind)}", line)
        return []

    def _circuit(self, structure: list[Spot], distance: float, line: int) -> list[Item]:
        """Go once around a structure, clockwise, since its scan stores no waypoints."""
        plan, frame = self.plan, Frame(structure[0])
        plan.chosen_depth("a StructureScan stores no waypoints", line)
        plan.read_as(f"a StructureScan is one circuit, {distance:g} m from the structure")
        plan.drop("the layers and camera of a StructureScan", line)
        outline = shapely.Polygon(frame.to_metres(structure))
        if not outline.is_valid:
            raise plan.error("the structure's outline crosses itself or encloses nothing", line)
        ring = shapely.get_rings(outline.buffer(distance, join_style="mitre"))[0]
        # With north as x and east as y, shapely's anticlockwise is clockwise on the map.
        corners = shapely.get_coordinates(ring if ring.is_ccw else ring.reverse())
        return [
            Item(line, 0, WAYPOINT, ABOVE_HOME[0], [0, 0, 0, 0, *spot, None])
            for spot in frame.to_spots(corners)
        ]

    def add_fence(self, fence: Fence) -> None:
        plan = self.plan
        if fence.polygon:
            line = self.line("geoFence", "polygon")
            plan.fences.append(Zone(line, self._spots(fence.polygon, line)))
        for index, shape in enumerate(fence.polygons):
            line = self.line("geoFence", "polygons", index)
            zones = plan.fences if shape.inclusion else plan.keep_out
            zones.append(Zone(line, self._spots(shape.polygon, line)))
        for index, disc in enumerate(fence.circles):
            line = self.line("geoFence", "circles", index)
            centre = plan.home if disc.home_centered else disc.circle.center
            if centre is None:
                raise plan.error("this circle has no centre", line)
            zones = plan.fences if disc.inclusion else plan.keep_out
            zones.append(Zone(line, [plan.spot(centre[0], centre[1], line)], disc.circle.radius))
        if fence.breach_return:
            plan.drop("the fence's breach return point", self.line("geoFence", "breachReturn"))

    def _spots(self, pairs: Sequence[list[float]], line: int) -> list[Spot]:
        return [self.plan.spot(pair[0], pair[1], line) for pair in pairs]
