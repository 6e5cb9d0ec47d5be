"""Where the hull may be, seen from above: the zones, the tether's range and stated obstacles."""

import math
from collections.abc import Iterable, Iterator

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from mission.route.legs import offset
from physics.scene.world import World
from vehicle.guidance import Point
from vehicle.safety.limits import Limits, outline
from vehicle.spec import VehicleSpec

# m beyond the hull's reach: the supervisor's standoff, and an allowance for tracking error.
BOUNDARY_MARGIN = 0.45
EDGE_TOLERANCE = 0.01  # m


class FreeWater:
    def __init__(self, spec: VehicleSpec, limits: Limits, world: World) -> None:
        self._radius, self._clearance = spec.hull.reach + BOUNDARY_MARGIN, limits.clearance
        self._half_height = spec.hull.height / 2
        self._fence = shapely.Polygon(outline(limits.fence)) if limits.fence else None
        self._keep_outs = shapely.STRtree([shapely.Polygon(outline(z)) for z in limits.keep_out])
        self._tether = limits.tether
        footprints = [shape for shape in world.footprints() if shape.kind != "pipe"]
        self._obstacles = shapely.STRtree([shapely.Polygon(shape.outline) for shape in footprints])
        self._tops = np.array([shape.top for shape in footprints])

    def compute_region(
        self, centre: Point, radius: float, depth: float, uncertainty: float
    ) -> BaseGeometry:
        """Return the points within `radius` of `centre` at which the vehicle can stay."""
        margin = self._radius + uncertainty
        region: BaseGeometry = shapely.Point(centre).buffer(radius)
        surroundings = region.buffer(margin + self._clearance).envelope
        if self._fence is not None:
            region &= (self._fence & surroundings).buffer(-margin)
        if (tether := self._tether) is not None:
            anchor = tether.anchor
            length = max(0.0, tether.length - BOUNDARY_MARGIN - uncertainty)
            horizontal = math.sqrt(max(0.0, length**2 - (depth - anchor.depth) ** 2))
            region &= shapely.Point(anchor.north, anchor.east).buffer(horizontal)
        zones = self._keep_outs.geometries[self._keep_outs.query(surroundings)]
        obstacles = self._find_obstacles(surroundings, depth)
        blocked = [
            *shapely.buffer(zones, margin),
            *shapely.buffer(obstacles, margin + self._clearance),
        ]
        return region - shapely.union_all(blocked) if blocked else region

    def compute_displacement(self, point: Point, depth: float, max_distance: float) -> float:
        """Return how far the supervisor may move a vehicle that starts at `point`."""
        region = self.compute_region(point, max_distance, depth, 0.0)
        return 0.0 if region.is_empty else float(region.distance(shapely.Point(point)))

    def clip_path(
        self, start: Point, corners: Iterable[Point], depth: float, uncertainty: float
    ) -> Iterator[Point]:
        """Move each corner to the nearest free point, and end each leg at its first obstruction."""
        corners = list(corners)
        radius = max((math.dist(start, corner) for corner in corners), default=0.0) + self._radius
        parts = shapely.get_parts(self.compute_region(start, 1.01 * radius, depth, uncertainty))
        region = min(parts, key=shapely.Point(start).distance, default=None)
        if region is None or region.is_empty:
            return
        outer, position = region.buffer(EDGE_TOLERANCE), _find_nearest_point(region, start)
        if math.dist(position, start) > EDGE_TOLERANCE:
            yield position
        for corner in corners:
            end = _find_nearest_point(region, corner)
            outside = shapely.LineString([position, end]) - outer
            if not outside.is_empty:
                end = _find_nearest_point(region, _find_nearest_point(outside, position))
            if math.dist(position, end) > 2 * EDGE_TOLERANCE:
                yield (position := end)

    def is_near_obstacle(self, point: Point, distance: float) -> bool:
        """Return whether a stated obstacle is within `distance` of `point`."""
        return bool(len(self._obstacles.query(shapely.Point(point), "dwithin", distance)))

    def find_obstacle_ahead(
        self, point: Point, course: float, distance: float, depth: float
    ) -> Point | None:
        """Return the nearest point of the first obstacle that a ray meets within `distance`."""
        ray = shapely.LineString([point, offset(point, course, distance)])
        obstacles = self._find_obstacles(ray, depth)
        nearest = (_find_nearest_point(obstacle, point) for obstacle in obstacles)
        return min(nearest, key=lambda hit: math.dist(hit, point), default=None)

    def _find_obstacles(self, shape: BaseGeometry, depth: float) -> list[BaseGeometry]:
        indices = self._obstacles.query(shape, "intersects")
        in_the_way = self._tops[indices] < depth + self._half_height + BOUNDARY_MARGIN
        return list(self._obstacles.geometries[indices[in_the_way]])


def _find_nearest_point(shape: BaseGeometry, point: Point) -> Point:
    north, east = shapely.shortest_line(shape, shapely.Point(point)).coords[0]
    return north, east
