"""The route from above: against the fence, keep-out zones, the tether and obstacles."""

import math
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray

from mission.preview.course import Course, Indices
from mission.preview.findings import Findings, Severity, finding
from vehicle.safety.envelope.law import HORIZONTAL_STANDOFF
from vehicle.safety.limits import Circle, Zone
from vehicle.state import Array

Shapes = NDArray[Any]

# m. Only this much of the position's uncertainty makes an error; a longer forecast only warns.
MAX_CERTAIN_DRIFT = 0.5
ARRIVAL_MARGIN = 0.05  # m: a goal at the very edge of its tolerance is reached only by luck
TRACKING_ERROR = 0.1  # m from a leg, with sway
TRACKING_ERROR_WITHOUT_SWAY = 0.25  # m
TURN_DISTANCE = 1.5  # m at the start of a leg in which the hull may still be across it


def check_boundaries(course: Course, fix_error: float) -> Findings:
    """`fix_error` bounds the uncertainty of the position, in metres; infinite without fixes."""
    limits, world = course.limits, course.scenario.world
    lines = np.asarray(shapely.linestrings(np.stack([course.starts, course.ends], axis=1)))
    shapes = np.where(course.moves, lines, np.asarray(shapely.points(course.ends)))
    drift = np.minimum(course.uncertainties, fix_error)
    if limits.fence is not None:
        yield from _check_zone(course, shapes, drift, limits.fence, None)
    for index, zone in enumerate(limits.keep_out):
        yield from _check_zone(course, shapes, drift, zone, index)
    if limits.tether is not None:
        yield from _check_tether(course, drift)
    if world.obstacles or world.tank:
        yield from _check_obstacles(course, shapes, drift)


def _compute_shortfall(
    course: Course, legs: Indices, margin: Array | float, distances: Array, end_distances: Array
) -> Array:
    """Return by how much the supervisor holds each leg short, if it keeps `margin` from a limit.

    A vehicle slides along the limit on the way, unless it has no sway.
    """
    tolerances = np.where(course.stops[legs], course.tolerances[legs], np.inf)
    shortfall = margin + ARRIVAL_MARGIN - tolerances - end_distances
    if not course.spec.axes.sway:
        shortfall = np.maximum(shortfall, margin - distances)
    return np.asarray(shortfall)


class _Edge:
    """Measures room: the distance to a zone's edge, which is negative on the wrong side."""

    def __init__(self, zone: Zone, inside: bool) -> None:
        self._sign = 1.0 if inside else -1.0
        self._radius = zone.radius if isinstance(zone, Circle) else 0.0
        self._edge: shapely.Geometry
        if isinstance(zone, Circle):
            self._area, self._edge = None, shapely.Point(zone.north, zone.east)
        else:
            self._area, self._edge = shapely.Polygon(zone), shapely.LinearRing(zone)
            shapely.prepare([self._area, self._edge])

    def near(self, shapes: Shapes, within: float) -> NDArray[np.bool_]:
        if self._sign > 0:
            return np.ones(len(shapes), bool)
        box = shapely.envelope(self._edge)
        return np.asarray(shapely.dwithin(box, shapes, within + self._radius))

    def room_at(self, points: Array) -> Array:
        distances = shapely.length(shapely.shortest_line(self._edge, shapely.points(points)))
        if self._area is None:
            return np.asarray(self._sign * (self._radius - distances))
        return self._sign * np.where(shapely.contains_xy(self._area, points), 1, -1) * distances

    def nearest(self, shapes: Shapes) -> Array:
        """Return the point of each leg that is nearest to the edge, or to a circle's centre."""
        return shapely.get_coordinates(shapely.shortest_line(self._edge, shapes))[1::2]


def _check_zone(
    course: Course, shapes: Shapes, drift: Array, zone: Zone, keep_out: int | None
) -> Findings:
    scenario, reach = course.scenario, course.spec.hull.reach
    is_fence, edge = keep_out is None, _Edge(zone, keep_out is None)
    subject = "fence" if is_fence else "keep_out"
    name = "the fence" if keep_out is None else f"keep-out zone {keep_out + 1}"
    wrong_side = f"outside {name}" if is_fence else f"inside {name}"

    launch = scenario.launch.point
    at_launch = float(edge.room_at(np.array([launch]))[0])
    if at_launch < reach:
        severity: Severity = "error" if at_launch < 0 else "warning"
        text = f"the start is {-at_launch:.2f} m {wrong_side}"
        if at_launch >= 0:
            text = f"the hull starts across {name}, and the supervisor will move it clear"
        yield finding(scenario, severity, subject, text, ("start",), launch)

    keep = reach + HORIZONTAL_STANDOFF
    legs = np.flatnonzero(course.moves & edge.near(shapes, keep + drift.max(initial=0.0)))
    if not len(legs):
        return
    places = np.stack([course.ends[legs], edge.nearest(shapes[legs])])
    rooms = np.stack([edge.room_at(points) for points in places])
    # A leg answers for where it goes, not for where it begins.
    at_start = edge.room_at(course.starts[legs])
    rooms[1] = np.where((at_start < reach) & (rooms[1] >= at_start - 1e-6), np.inf, rooms[1])
    rows, least = np.arange(len(legs)), rooms.argmin(axis=0)
    room, points = rooms[least, rows], places[least, rows]

    def crossing(row: int) -> str:
        if room[row] < -0.005:
            return f"goes {-room[row]:.2f} m {wrong_side}"
        if room[row] < 0.005:
            return f"crosses the edge of {name}"
        return f"comes {room[row]:.2f} m from {name}, and the hull reaches {reach:.2f} m"

    errors = list(course.worst("error", subject, legs, reach - room, points, crossing))
    if errors:
        yield from errors
        return
    slack = np.where(np.isfinite(course.tolerances), course.tolerances, 0.0)[legs]
    needed = keep + drift[legs]
    certain = keep + np.minimum(drift[legs], MAX_CERTAIN_DRIFT)
    shortfall = _compute_shortfall(course, legs, certain, room, rooms[0])
    is_held_short = bool((shortfall > 1e-6).any())
    warnings = course.worst(
        "error" if is_held_short else "warning",
        subject,
        legs,
        shortfall if is_held_short else needed - slack - room,
        points,
        lambda row: (
            f"comes {room[row]:.2f} m from {name}, and the supervisor may keep {needed[row]:.2f} m "
            f"off, as the position will by then be uncertain by {drift[legs[row]]:.2f} m"
        ),
    )
    cure = "A step that is held short fails: leave more room, or take position fixes"
    yield from (found._replace(text=f"{found.text}. {cure}") for found in warnings)


def _check_tether(course: Course, drift: Array) -> Findings:
    tether, samples = course.limits.tether, course.samples
    assert tether is not None
    anchor = tether.anchor.north, tether.anchor.east, tether.anchor.depth
    out = np.linalg.norm(np.column_stack([samples.points, samples.depths]) - anchor, axis=1)
    out *= samples.shares > 0

    def words(row: int) -> str:
        return f"goes {out[row]:.1f} m from the anchor of a tether of {tether.length:g} m"

    short = (HORIZONTAL_STANDOFF + drift)[samples.legs]
    severity: Severity = "error" if out.max(initial=0.0) > tether.length else "warning"
    excess = out - tether.length + (short if severity == "warning" else 0.0)
    yield from course.worst(severity, "tether", samples.legs, excess, samples.points, words)

    turns = np.abs(np.cumsum(course.turns * course.passes)) / math.tau
    yield from course.worst(
        "error",
        "tether",
        np.arange(len(turns)),
        np.where(course.turns * course.passes != 0, turns - tether.max_turns, 0.0),
        course.ends,
        lambda row: (
            f"twists the tether {turns[row]:.1f} turns, beyond max_turns {tether.max_turns:g}"
        ),
    )


def _check_obstacles(course: Course, shapes: Shapes, drift: Array) -> Findings:
    world, hull = course.scenario.world, course.spec.hull
    footprints = world.footprints()
    solids = np.array([shapely.Polygon(footprint.outline) for footprint in footprints])
    heeded = course.spec.sensors.ranges is not None and course.limits.clearance > 0
    keep = hull.reach + (course.limits.clearance if heeded else 0.0)
    margin = keep + HORIZONTAL_STANDOFF + MAX_CERTAIN_DRIFT / 2
    which, legs = shapely.STRtree(shapes).query(solids, "dwithin", margin)
    if not len(legs):
        return

    # A leg passes over an obstacle if it is above it where it comes near, and where it leaves.
    nearby, inverse = np.unique(which, return_inverse=True)
    surroundings = shapely.buffer(solids[nearby], margin + 0.01, join_style="mitre")[inverse]
    near = shapely.intersection(shapes[legs], surroundings)
    points, pairs = shapely.get_coordinates(near, return_index=True)
    along = np.linalg.norm(points - course.starts[legs[pairs]], axis=1)
    moves = course.moves[legs[pairs]]
    passing = course.at(
        legs[pairs], np.where(moves, along / (course.lengths[legs[pairs]] + 1e-12), 1)
    )
    tops = np.array([footprint.top for footprint in footprints])[which[pairs]]
    for index in nearby.tolist():
        if footprints[index].kind == "pipe":  # it follows the bottom
            shallowest = world.bottom_depth(*footprints[index].outline.T).min()
            tops += (which[pairs] == index) * (passing.bottoms - shallowest)
    low = np.unique(pairs[passing.depths + hull.height / 2 > tops])
    which, legs = which[low], legs[low]

    # A leg that avoids obstacles need only end clear of them.
    judged = np.where(course.avoids[legs], shapely.points(course.ends[legs]), shapes[legs])
    gaps = shapely.distance(solids[which], judged)
    points = shapely.get_coordinates(shapely.shortest_line(judged, solids[which]))[::2]

    def name(row: int) -> str:
        kind = footprints[which[row]].kind
        return "the tank's wall" if kind == "tank" else f"a {kind}"

    hits = hull.width / 2 - gaps
    yield from course.worst("error", "obstacle", legs, hits, points, lambda r: f"hits {name(r)}")

    # The hull sweeps its whole reach where it turns, and wherever it does not point along the leg.
    has_sway = bool(course.spec.axes.sway)
    steps = course.ends[legs] - course.starts[legs]
    sideslip = np.abs(np.sin(np.arctan2(steps[:, 1], steps[:, 0]) - course.headings[legs]))
    is_turning = np.linalg.norm(points - course.starts[legs], axis=1) < TURN_DISTANCE
    is_aligned = has_sway & (sideslip < 0.1) & course.moves[legs] & ~is_turning
    swept = np.where(is_aligned, hull.width / 2, hull.reach)
    error = np.minimum(drift[legs], MAX_CERTAIN_DRIFT) / 2
    error += TRACKING_ERROR if has_sway else TRACKING_ERROR_WITHOUT_SWAY
    is_unreported = ~np.isin(legs, legs[hits > 0])
    touches = (swept + error - gaps) * (is_unreported & course.moves[legs])
    yield from course.worst(
        "error",
        "obstacle",
        legs,
        touches,
        points,
        lambda row: (
            f"comes {gaps[row]:.2f} m from {name(row)}, and the hull needs {swept[row]:.2f} m "
            f"plus {error[row]:.2f} m for errors of position"
        ),
    )

    is_unreported &= ~np.isin(legs, legs[touches > 0])
    end_gaps = shapely.distance(solids[which], shapely.points(course.ends[legs]))
    stop = keep + HORIZONTAL_STANDOFF + error - TRACKING_ERROR
    shortfall = _compute_shortfall(course, legs, stop, gaps, end_gaps)
    shortfall = np.where(is_unreported & course.moves[legs] & heeded, shortfall, 0.0)
    yield from course.worst(
        "error",
        "obstacle",
        legs,
        shortfall,
        points,
        lambda row: (
            f"comes {gaps[row]:.2f} m from {name(row)}, and the supervisor stops it "
            f"{keep + HORIZONTAL_STANDOFF:.2f} m from what the range beams see"
        ),
    )
    why = "the supervisor keeps" if heeded else "the hull reaches"
    yield from course.worst(
        "warning",
        "obstacle",
        legs,
        (keep - gaps) * (is_unreported & ~np.isin(legs, legs[shortfall > 0])),
        points,
        lambda row: f"comes {gaps[row]:.2f} m from {name(row)}, and {why} {keep:.2f} m",
    )
