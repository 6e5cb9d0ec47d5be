"""The corners of curved and expanding patterns."""

import itertools
import math
from collections.abc import Iterator

from mission.route.legs import offset
from vehicle.guidance import Point

MAX_SAG = 0.01  # m between a curve and its chords


def _chord_angle(radius: float) -> float:
    return min(math.radians(10), math.sqrt(8 * MAX_SAG / radius))


def arc(centre: Point, radius: float, start: float, sweep: float) -> Iterator[Point]:
    """Yield points of a circle after the bearing `start`; a positive sweep is clockwise."""
    chords = math.ceil(abs(sweep) / _chord_angle(radius))
    for chord in range(1, chords + 1):
        yield offset(centre, start + sweep * chord / chords, radius)


def spiral(centre: Point, spacing: float, radius: float, start: float) -> Iterator[Point]:
    """Yield points of a clockwise spiral whose turns lie `spacing` apart, out to `radius`."""
    angle, last = math.pi / 2, math.tau * radius / spacing
    while angle < last:
        distance = spacing * angle / math.tau
        yield offset(centre, start + angle - math.pi / 2, distance)
        angle += _chord_angle(distance)
    yield offset(centre, start + last - math.pi / 2, radius)


def expanding_square(centre: Point, spacing: float, radius: float, start: float) -> Iterator[Point]:
    """Yield the corners of a clockwise square spiral, until it encloses `radius` on every side."""
    rings = math.ceil(radius / spacing - 1e-9)
    point = centre
    for side in itertools.islice(itertools.count(), 4 * rings + 1):
        length = min(side // 2 + 1, 2 * rings) * spacing
        point = offset(point, start + side * math.pi / 2, length)
        yield point
