"""Which straight lines pass only through water that is known to be free."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray

from vehicle.safety.limits import Limits, outline
from vehicle.spec import VehicleSpec
from vehicle.state import Array

type Mask = NDArray[np.bool_]
type Geometries = NDArray[Any]

TRACKING_MARGIN = 0.45  # m beyond the hull: the envelope's standoff, and tracking error
VERTICAL_MARGIN = 0.3  # m between the keel and an obstacle, or beyond `min_altitude`
DISTANCE_TOLERANCE = 0.01  # m
BOTTOM_SAMPLE_SPACING, MAX_BOTTOM_SAMPLES = 0.5, 128  # m; along one line


@dataclass(frozen=True)
class KnownWater:
    """What a scenario states about the site. Without a seabed, unvisited water is unknown."""

    get_bottom_depth: Callable[[Array, Array], Array] | None = None  # from north and east
    obstacle_outlines: Sequence[Array] = ()  # the north and east of each one's corners
    obstacle_tops: Sequence[float] = ()  # the depth of each one's shallowest point


@dataclass(frozen=True, slots=True)
class Query:
    """The conditions under which lines are tested."""

    depth: float  # m: what reaches above a keel at this depth is an obstacle
    uncertainty: float  # m, of the position
    min_bottom_depth: float  # m: shallower water is an obstacle
    surveyed: shapely.Geometry | None = None  # prepared; if given, lines must stay inside it


class FreeSpace:
    """The fence, keep-out zones, obstacles and seabed, indexed for tests of many lines at once."""

    def __init__(self, spec: VehicleSpec, limits: Limits, water: KnownWater) -> None:
        self._get_bottom_depth = water.get_bottom_depth
        self._reach, self._keel_margin = spec.hull.reach, spec.hull.height / 2 + VERTICAL_MARGIN
        self._margin = spec.hull.reach + limits.clearance + TRACKING_MARGIN
        zones = [np.array(outline(zone)) for zone in limits.keep_out]
        shapes = [shapely.Polygon(corners) for corners in (*water.obstacle_outlines, *zones)]
        self._obstacle_count = len(water.obstacle_tops)
        self._fence = shapely.Polygon(outline(limits.fence)) if limits.fence else None
        if self._fence is not None:
            shapes.append(self._fence.exterior)  # type: ignore[arg-type]
        self._tree = shapely.STRtree(shapes)
        self._tops = np.full(len(shapes), -np.inf)
        self._tops[: self._obstacle_count] = water.obstacle_tops

    def check_lines(self, start: Array, ends: Array, query: Query) -> Mask:
        """Return which of the lines from `start` to each of `ends` are free.

        A line may pass an obstacle as closely as one of its own ends does.
        """
        lines = np.asarray(shapely.linestrings(np.stack(np.broadcast_arrays(start, ends), axis=1)))
        is_free = np.ones(len(ends), bool)
        if query.surveyed is not None:
            is_free &= shapely.covers(query.surveyed, lines)
        margin = self._margin + query.uncertainty
        line_indices, shapes = self._find_obstacles(lines, query.depth, margin)
        if len(shapes):
            end_distances = np.minimum(
                shapely.distance(shapes, shapely.Point(start)),
                shapely.distance(shapes, shapely.points(ends[line_indices])),
            )
            required = np.clip(end_distances - DISTANCE_TOLERANCE, DISTANCE_TOLERANCE, margin)
            is_free[line_indices[shapely.distance(shapes, lines[line_indices]) < required]] = False
        if self._get_bottom_depth is not None and is_free.any():
            length = np.linalg.norm(ends[is_free] - start, axis=1).max()
            count = min(MAX_BOTTOM_SAMPLES, 2 + int(length / BOTTOM_SAMPLE_SPACING))
            points = np.linspace(start, ends[is_free], count)
            bottoms = self.compute_bottom_depths(points, ends[is_free] - start)
            required = np.minimum(bottoms[[0, -1]].min(axis=0), query.min_bottom_depth)
            is_free[is_free] = bottoms.min(axis=0) >= required - DISTANCE_TOLERANCE
        return is_free

    def check_sweeps(self, pivot: Array, starts: Array, ends: Array, query: Query) -> Mask:
        """Return whether a tether from `pivot` meets no obstacle between each start and end."""
        corners = np.stack(np.broadcast_arrays(pivot, starts, ends), axis=1)
        triangles = np.asarray(shapely.convex_hull(shapely.multipoints(corners)))
        is_free = np.ones(len(ends), bool)
        if query.surveyed is not None:
            is_free &= shapely.covers(query.surveyed, triangles)
        is_free[self._find_obstacles(triangles, query.depth, 0.0)[0]] = False
        return is_free

    def find_corners(self, start: Array, end: Array, query: Query, max_count: int) -> Array:
        """Return points round the obstacles that are nearest to the line from `start` to `end`."""
        line, margin = shapely.LineString([start, end]), self._margin + query.uncertainty
        shapes = self._find_obstacles(np.array([line]), query.depth, line.length + margin)[1]
        shapes = shapes[np.argsort(shapely.distance(shapes, line))[: max_count // 4]]
        tolerance = 0.2 * margin
        outlines = shapely.buffer(shapes, margin + 2 * tolerance, join_style="mitre", mitre_limit=2)
        corners = np.unique(shapely.get_coordinates(shapely.simplify(outlines, tolerance)), axis=0)
        is_free = np.ones(len(corners), bool)
        is_free[self._find_obstacles(shapely.points(corners), query.depth, margin)[0]] = False
        if self._fence is not None:
            is_free &= shapely.contains_xy(self._fence, *corners.T)
        if self._get_bottom_depth is not None:
            is_free &= self._get_bottom_depth(*corners.T) >= query.min_bottom_depth
        corners = corners[is_free]
        detours = np.linalg.norm(corners - start, axis=1) + np.linalg.norm(corners - end, axis=1)
        return corners[np.argsort(detours)[:max_count]]

    def compute_bottom_depths(self, points: Array, directions: Array) -> Array:
        """Return the shallowest stated seabed under a hull that moves along `directions`."""
        if self._get_bottom_depth is None:
            return np.full(points.shape[:-1], np.inf)
        lengths = np.linalg.norm(directions, axis=-1, keepdims=True) + 1e-9
        sideways = directions[..., ::-1] * (1, -1) / lengths * (self._reach + TRACKING_MARGIN)
        swath = np.stack([points - sideways, points, points + sideways])
        return np.asarray(self._get_bottom_depth(swath[..., 0], swath[..., 1]).min(axis=0))

    def compute_obstacle_depths(self, points: Array, spacing: float) -> Array:
        """Return the greatest depth at each point that clears the obstacles under the hull."""
        depths = np.full(len(points), np.inf)
        indices, shape_indices = self._tree.query(
            shapely.points(points), "dwithin", self._reach + spacing
        )
        # The route passes beside those that reach the surface, however closely.
        is_submerged = self._tops[shape_indices] > 2 * self._keel_margin
        clear_depths = self._tops[shape_indices[is_submerged]] - self._keel_margin
        np.minimum.at(depths, indices[is_submerged], clear_depths)
        return depths

    def _find_obstacles(
        self, geometries: Any, depth: float, distance: float
    ) -> tuple[NDArray[np.intp], Geometries]:
        """Return pairs of an index into `geometries` and an obstacle within `distance` of it."""
        indices, shape_indices = self._tree.query(geometries, "dwithin", distance)
        is_high = self._tops[shape_indices] < depth + self._keel_margin
        return indices[is_high], self._tree.geometries[shape_indices[is_high]]
