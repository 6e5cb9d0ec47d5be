"""The shortest known-free route to the launch point, for failsafes, `return_home` and `check`.

The path travelled, reversed, is always a valid route. Planning shortens it, in generators that
yield after each bounded piece of work, so that the control loop can spread them over ticks.
"""

import math
from collections.abc import Generator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import shapely

from vehicle.safety.energy import CRUISE
from vehicle.safety.free_space import VERTICAL_MARGIN, FreeSpace, KnownWater, Query
from vehicle.safety.limits import Limits
from vehicle.safety.path_history import Position, Shortcuts
from vehicle.spec import VehicleSpec
from vehicle.state import Array

type Planning[Result] = Generator[None, None, Result]

PATH_TOLERANCE = 0.1  # m by which a simplified path or depth profile may deviate
CORRIDOR_RADIUS = 0.25  # m either side of the path travelled, for the body origin
SURVEY_GAP = 0.85  # m between two corridors' swept hulls, up to which the water counts as surveyed
MAX_SURVEY_CORNERS, SURVEY_CHUNK_SIZE = 1000, 50  # older corners are only retraced
NODE_SPACING, MAX_NODE_COUNT = 1.0, 200  # m between candidate bends; beyond the path's corners
BATCH_SIZE = 16  # lines tested in one step
MAX_PASS_COUNT, MAX_PASS_STEPS = 4, 60
MAX_DETOUR_CORNERS = 32
PROFILE_SPACING, MAX_PROFILE_SAMPLES = 0.5, 2000  # m
EXTRA_ALTITUDE = 1.0  # m above `min_altitude` that a route keeps, if it starts that high
MIN_CRUISE_DEPTH = 0.5  # m: a route is shallower only where the bottom requires it
CLIMB_FRACTION = 0.6  # of the heave range, for the slope of the depth profile


@dataclass(frozen=True, slots=True)
class ReturnRoute:
    waypoints: list[Position]  # from the vehicle to home; depth changes evenly between them
    length: float  # m, horizontally
    altitude: float  # m to keep above a measured bottom
    min_depth: float  # m: the shallowest to which that may lift the vehicle


def finish_planning[Result](planning: Planning[Result]) -> Result:
    """Run all of a plan's steps at once."""
    while True:
        try:
            next(planning)
        except StopIteration as stop:
            return stop.value  # type: ignore[no-any-return]


class ReturnPlanner:
    def __init__(
        self, spec: VehicleSpec, limits: Limits, water: KnownWater, has_overhead: bool
    ) -> None:
        limits = limits.for_vehicle(spec)
        self._space, self._tether = FreeSpace(spec, limits, water), limits.tether
        self._reach, self._min_altitude = spec.hull.reach, limits.min_altitude or 0.0
        self._has_overhead, self.is_tethered = has_overhead, limits.tether is not None
        # Only `min_depth` states where an overhead is.
        has_ceiling = not has_overhead or limits.min_depth is not None
        self.is_stated = water.get_bottom_depth is not None and has_ceiling
        self._ceiling = max(spec.hull.height / 2, (limits.min_depth or 0.0) + PATH_TOLERANCE)
        surge, heave = float(spec.ranges[0]) or 1.0, float(spec.ranges[2]) or 0.1
        self._max_slope = CLIMB_FRACTION * heave / (CRUISE * surge)

    def plan_route(
        self,
        path: Sequence[Position],
        uncertainty: float = 0.0,
        shortcuts: Shortcuts = Shortcuts.KNOWN,
        unwinds_tether: bool = True,
    ) -> Planning[ReturnRoute]:
        """Plan from the last point of `path`, at its depth if that is safe, to the first."""
        if shortcuts is Shortcuts.KNOWN:
            shortcuts = Shortcuts.OPEN if self.is_stated else Shortcuts.SURVEYED
        history = np.array([path[0], *path])[::-1]
        depth, is_tethered = float(history[0, 2]), unwinds_tether and self.is_tethered
        altitude = self._compute_safe_altitude(history[0])
        query = Query(depth, uncertainty, self._ceiling + self._min_altitude + VERTICAL_MARGIN)
        if is_tethered:  # a tether catches on whatever reaches above any part of it
            max_depth = float(history[:, 2].max())
            query = Query(max_depth, uncertainty, max(query.min_bottom_depth, depth))
        points = history[[0, -1], :2]
        is_free_to_cross = shortcuts is Shortcuts.OPEN and not is_tethered
        if not (is_free_to_cross and self._space.check_lines(points[0], points[1:], query)[0]):
            yield
            points = _simplify(history[:, :2])
            if shortcuts is Shortcuts.SURVEYED:
                query = replace(query, surveyed=(yield from self._build_surveyed_region(points)))
            if shortcuts is not Shortcuts.NONE:
                points = yield from self._shorten_path(points, query, is_tethered)
            if is_free_to_cross and len(points) > 2:
                points = yield from self._search_detours(points, query)
                points = yield from self._shorten_path(points, query, is_tethered)
            yield
        is_surveyed = shortcuts is not Shortcuts.OPEN
        min_depth = min(depth, max(MIN_CRUISE_DEPTH, self._ceiling))
        if is_surveyed and self._has_overhead:
            altitude = 0.0  # only the depths travelled are known to be free
        waypoints = self._add_depths(points, history, is_surveyed, altitude, min_depth)
        return ReturnRoute(waypoints, float(_accumulate_lengths(points)[-1]), altitude, min_depth)

    def _compute_safe_altitude(self, start: Array) -> float:
        altitude = self._space.compute_bottom_depths(start[:2], np.zeros(2)) - start[2]
        extra = np.clip(altitude - self._min_altitude, VERTICAL_MARGIN, EXTRA_ALTITUDE)
        return self._min_altitude + float(extra)

    def _build_surveyed_region(self, points: Array) -> Planning[shapely.Geometry]:
        """Return where the body origin may be: the morphological closing of the corridor."""
        erosion, region = self._reach + SURVEY_GAP / 2, shapely.Polygon()
        for first in range(0, min(len(points) - 1, MAX_SURVEY_CORNERS), SURVEY_CHUNK_SIZE):
            yield
            chunk = shapely.LineString(points[first : first + SURVEY_CHUNK_SIZE + 1])
            region |= chunk.buffer(CORRIDOR_RADIUS + erosion, quad_segs=3)  # type: ignore[assignment]
        yield
        surveyed = region.buffer(-erosion, quad_segs=3)
        shapely.prepare(surveyed)
        return surveyed

    def _shorten_path(self, points: Array, query: Query, is_tethered: bool) -> Planning[Array]:
        """Replace runs of points by straight lines, from each end in turn, until it converges."""
        for pass_index in range(MAX_PASS_COUNT):
            length = _accumulate_lengths(points)[-1]
            direction = -1 if pass_index % 2 else 1
            nodes = _subdivide(points, max(NODE_SPACING, length / MAX_NODE_COUNT))[::direction]
            kept, reached = [0], 1
            for _ in range(MAX_PASS_STEPS):
                if reached >= len(nodes) - 1:
                    break
                yield
                reached, is_blocked = self._extend_line(
                    nodes, kept[-1], reached, query, is_tethered
                )
                if is_blocked:
                    kept.append(reached)
                    reached += 1
            points = _simplify(nodes[[*kept, *range(reached, len(nodes))]], 1e-6)[::direction]
            has_converged = pass_index and _accumulate_lengths(points)[-1] > 0.99 * length
            if len(points) == 2 or has_converged:
                break
        return points

    def _extend_line(
        self, nodes: Array, start: int, reached: int, query: Query, is_tethered: bool
    ) -> tuple[int, bool]:
        """Return the farthest node found in line with `start`, and whether none lies beyond it."""
        space, last = self._space, len(nodes) - 1
        if is_tethered:
            indices = np.arange(reached + 1, min(last, reached + BATCH_SIZE) + 1)
            is_free = space.check_lines(nodes[start], nodes[indices], query)
            is_free &= space.check_sweeps(nodes[start], nodes[indices - 1], nodes[indices], query)
            if is_free.all():
                return int(indices[-1]), False
            return int(indices[is_free.argmin()]) - 1, True
        near = reached + np.geomspace(1, last - reached, BATCH_SIZE // 2)
        far = np.linspace(reached + 1, last, BATCH_SIZE)
        indices = np.unique(np.concatenate([near, far]).round().astype(int))
        is_free = space.check_lines(nodes[start], nodes[indices], query)
        return int(indices[is_free].max(initial=reached)), True

    def _search_detours(self, points: Array, query: Query) -> Planning[Array]:
        """Run A* over the route's bends and the obstacles' corners, to try their other sides."""
        if len(points) > MAX_DETOUR_CORNERS:
            return points
        yield
        corners = self._space.find_corners(points[0], points[-1], query, MAX_DETOUR_CORNERS)
        if (tether := self._tether) is not None:
            ranges = np.linalg.norm(corners - (tether.anchor.north, tether.anchor.east), axis=1)
            corners = corners[np.hypot(ranges, query.depth) < tether.length - query.uncertainty]
        nodes, goal = np.concatenate([points, corners]), len(points) - 1
        costs, parents = np.full(len(nodes), np.inf), np.zeros(len(nodes), int)
        costs[0], is_open = 0.0, np.ones(len(nodes), bool)
        heuristics = np.linalg.norm(nodes - nodes[goal], axis=1)
        while (index := int(np.where(is_open, costs + heuristics, np.inf).argmin())) != goal:
            yield
            is_open[index] = False
            new_costs = costs[index] + np.linalg.norm(nodes - nodes[index], axis=1)
            candidates = np.flatnonzero(is_open & (new_costs < costs))
            if len(candidates):
                is_free = self._space.check_lines(nodes[index], nodes[candidates], query)
                improved = candidates[is_free | ((candidates == index + 1) & (index < goal))]
                costs[improved], parents[improved] = new_costs[improved], index
        route = [goal]
        while route[-1]:
            route.append(int(parents[route[-1]]))
        return nodes[route[::-1]]

    def _add_depths(
        self, points: Array, history: Array, is_surveyed: bool, altitude: float, min_depth: float
    ) -> list[Position]:
        """Return waypoints that keep the starting depth, and climb early wherever they must."""
        corner_distances = _accumulate_lengths(points)
        spacing = max(PROFILE_SPACING, corner_distances[-1] / MAX_PROFILE_SAMPLES)
        samples = _subdivide(points, spacing)
        distances = _accumulate_lengths(samples)
        bottoms = self._space.compute_bottom_depths(samples, np.gradient(samples, axis=0))
        depths = np.minimum(np.maximum(bottoms - altitude, min_depth), bottoms - self._min_altitude)
        depths = np.minimum(depths, self._space.compute_obstacle_depths(samples, spacing))
        if is_surveyed:
            tree = shapely.STRtree(np.asarray(shapely.points(history[:, :2])))
            travelled_depths = history[tree.nearest(shapely.points(samples)), 2]
            depths = np.minimum(depths, travelled_depths)
        if is_surveyed and self._has_overhead:
            depths = travelled_depths
        else:
            rises = self._max_slope * distances
            depths = np.minimum.accumulate((depths + rises)[::-1])[::-1] - rises
            depths = np.maximum(depths, min(self._ceiling, history[0, 2]))
            depths = np.minimum.accumulate(np.minimum(depths, history[0, 2]))
        profile = _simplify(np.column_stack([distances, depths]))
        stations = np.unique(np.concatenate([corner_distances, profile[:, 0]]).round(6))
        stations = stations if len(stations) > 1 else np.zeros(2)
        columns = [np.interp(stations, corner_distances, column) for column in points.T]
        return list(
            zip(*np.array([*columns, np.interp(stations, *profile.T)]).tolist(), strict=True)
        )


def _accumulate_lengths(points: Array) -> Array:
    return np.concatenate([[0.0], np.cumsum(np.linalg.norm(np.diff(points, axis=0), axis=1))])


def _simplify(points: Array, tolerance: float = PATH_TOLERANCE) -> Array:
    if len(points) <= 2:
        return points
    # GEOS treats a closed line as a ring, whose ends it may move.
    middle = len(points) // 2 if math.dist(points[0], points[-1]) < 1e-9 else 0
    if middle:
        parts = _simplify(points[: middle + 1], tolerance), _simplify(points[middle:], tolerance)
        return np.concatenate([parts[0], parts[1][1:]])
    line = shapely.simplify(shapely.LineString(points), tolerance, preserve_topology=False)
    return shapely.get_coordinates(line)


def _subdivide(points: Array, spacing: float) -> Array:
    """Return the points, and others between them at most `spacing` apart."""
    steps = np.diff(points, axis=0)
    counts = np.maximum(1, np.ceil(np.linalg.norm(steps, axis=1) / spacing)).astype(int)
    indices = np.concatenate([[0], np.cumsum(counts)])
    every_index = np.arange(indices[-1] + 1)
    return np.column_stack([np.interp(every_index, indices, column) for column in points.T])
