"""Parallel lines that cover a polygon, joined by ways that stay inside it."""

import math
from functools import lru_cache

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry
from shapely.ops import substring

from mission.route.legs import bearing
from vehicle.guidance import Point

Area = tuple[Point, ...]
Segment = tuple[Point, Point]

SLACK = 1e-3  # m by which a joining leg may leave the polygon, for rounding
MIN_SEGMENT = 0.01  # m


def lengthwise(area: Area) -> float:
    """Return the course along the long side of the smallest rectangle around an area."""
    a, b, c = shapely.get_coordinates(shapely.oriented_envelope(shapely.Polygon(area)))[:3].tolist()
    return bearing(*max((a, b), (b, c), key=lambda side: round(math.dist(*side), 6))) % math.pi


def line_offsets(area: Area, spacing: float, course: float) -> list[float]:
    """Return how far to starboard of the origin each line lies: the fewest whose swaths cover."""
    low, high = extent_across(area, course)
    count = max(1, math.ceil((high - low) / spacing - 1e-6))
    return [(low + high) / 2 + (line - (count - 1) / 2) * spacing for line in range(count)]


def extent_across(area: Area, course: float) -> tuple[float, float]:
    across = [east * math.cos(course) - north * math.sin(course) for north, east in area]
    return min(across), max(across)


def cover(area: Area, spacing: float, course: float, arriving_from: Point) -> tuple[Point, ...]:
    """Return the corners of a survey, which begins at the nearest end of an outermost line."""
    lines = _lines(area, spacing, course)
    starts = [
        (line, end) for line in (0, len(lines) - 1) for segment in lines[line] for end in segment
    ]
    line, start = min(starts, key=lambda start: round(math.dist(start[1], arriving_from), 6))
    return _cover_from(area, spacing, course, line, start)


# Both are cached so that the work is done while planning, and not again within a tick.
@lru_cache(maxsize=256)
def _lines(area: Area, spacing: float, course: float) -> list[list[Segment]]:
    """Return, for each line that meets the area, its stretches inside."""
    ahead = np.array([math.cos(course), math.sin(course)])
    along = np.array(area) @ ahead
    ends = np.outer([along.min() - 1, along.max() + 1], ahead)
    shifts = np.outer(line_offsets(area, spacing, course), [-ahead[1], ahead[0]])
    cuts = shapely.intersection(shapely.linestrings(shifts[:, None] + ends), shapely.Polygon(area))
    lines = []
    for cut in cuts:
        parts = [part for part in shapely.get_parts(cut) if part.length > MIN_SEGMENT]
        if parts:
            lines.append([(part.coords[0], part.coords[-1]) for part in parts])
    return lines or [[(area[0], area[0])]]


@lru_cache(maxsize=256)
def _cover_from(
    area: Area, spacing: float, course: float, line: int, start: Point
) -> tuple[Point, ...]:
    left = dict(enumerate(map(list, _lines(area, spacing, course))))
    polygon = shapely.Polygon(area)
    inside = polygon.buffer(SLACK, join_style="mitre")
    shapely.prepare(inside)
    corners = [start]
    while left:
        # Going on with a neighbouring line finishes one lobe of a concave area before the next.
        neighbours = [near for near in (line - 1, line + 1) if near in left]
        candidates = [line] if len(corners) == 1 else neighbours or list(left)
        _, line, segment, (entry, leave) = min(
            (math.dist(corners[-1], ends[0]), near, segment, ends)
            for near in candidates
            for segment in left[near]
            for ends in (segment, segment[::-1])
        )
        left[line].remove(segment)
        if not left[line]:
            del left[line]
        if entry != corners[-1]:
            corners += _way_inside(polygon, inside, corners[-1], entry)
        corners.append(leave)
    return tuple(corners)


def _way_inside(
    polygon: shapely.Polygon, inside: BaseGeometry, start: Point, end: Point
) -> list[Point]:
    """Join two points of the outline directly, or else along it, cutting across where it can."""
    if inside.covers(shapely.LineString([start, end])):
        return [end]
    ring = polygon.exterior
    twice = shapely.LineString([*ring.coords, *ring.coords[1:]])
    here, there = ring.project(shapely.Point(start)), ring.project(shapely.Point(end))
    if abs(there - here) > ring.length / 2:
        here, there = (here + ring.length, there) if here < there else (here, there + ring.length)
    outline = [(north, east) for north, east in substring(twice, here, there).coords[1:-1]] + [end]
    way = [start]
    while outline:
        in_sight = shapely.covers(inside, shapely.linestrings([(way[-1], p) for p in outline]))
        farthest = int(np.flatnonzero(in_sight).max(initial=0))
        way.append(outline[farthest])
        outline = outline[farthest + 1 :]
    return way[1:]
