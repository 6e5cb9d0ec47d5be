"""Poses, and the straight legs between them. Metres, seconds and radians."""

import math
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from vehicle.guidance import Point, wrap
from vehicle.spec import VehicleSpec

LEVEL_TOLERANCE = 0.1  # m
GENTLE_CORNER = math.radians(20)  # the sharpest that is taken without stopping
LOOK_AHEAD = 4.0  # m of route within which a coming stop slows the vehicle
MIN_LENGTH = 1e-3  # m: a shorter leg has no course


class Level(NamedTuple):
    """A depth below the surface, or an altitude above the bottom."""

    metres: float
    above_bottom: bool = False


SURFACE = Level(0.0)


class Pose(NamedTuple):
    north: float
    east: float
    level: Level
    heading: float

    @property
    def point(self) -> Point:
        return self.north, self.east


def compute_station_radius(spec: VehicleSpec) -> float:
    """Return the distance in metres from its setpoint within which a vehicle is on station."""
    return max(1.0, spec.hull.reach + 0.5)


def bearing(start: Sequence[float], end: Sequence[float]) -> float:
    return math.atan2(end[1] - start[1], end[0] - start[0])


def offset(point: Point, course: float, distance: float) -> Point:
    return point[0] + distance * math.cos(course), point[1] + distance * math.sin(course)


@dataclass(slots=True)
class Leg:
    """Go from one pose to another, arrive within the tolerances, then stay for a while."""

    start: Pose
    end: Pose  # its heading is held all along the leg, unless there is a point to face
    speed: float = math.inf  # m/s over the ground; the vehicle's ranges cap it
    vertical_speed: float = math.inf
    face: Point | None = None
    tolerance: float = math.inf  # m, horizontally
    level_tolerance: float = math.inf
    heading_tolerance: float = math.inf
    dwell: float = 0.0  # s
    glide: bool = False  # change level evenly along the leg, not as soon as possible
    curved: bool = False  # a chord of a curve, which runs on into the next at any angle
    avoid: bool = False

    @property
    def length(self) -> float:
        return math.hypot(self.end.north - self.start.north, self.end.east - self.start.east)

    @property
    def course(self) -> float:
        return math.atan2(self.end.east - self.start.east, self.end.north - self.start.north)

    def runs_into(self, after: Leg) -> bool:
        """Say whether the vehicle passes on to the next leg without stopping."""
        return (
            not self.dwell
            and self.heading_tolerance == math.inf
            and (self.glide or self.start.level == self.end.level)
            and min(self.length, after.length) > MIN_LENGTH
            and (self.curved or abs(wrap(after.course - self.course)) <= GENTLE_CORNER)
        )


def turn_legs(start: Pose, angle: float) -> list[Leg]:
    """Return legs that turn on the spot by any angle: quarters, as each goes the short way."""
    parts = max(1, math.ceil(abs(angle) / (math.pi / 2)))
    poses = [
        start._replace(heading=start.heading + angle * part / parts) for part in range(parts + 1)
    ]
    return [Leg(before, after, heading_tolerance=math.pi / 4) for before, after in pairwise(poses)]


def with_run_out(legs: Iterable[Leg]) -> Iterator[tuple[Leg, float]]:
    """Pair each leg with the distance from its end to the next stop, as far as `LOOK_AHEAD`.

    Legs are taken as they are needed, so a long route costs no more per tick than a short one.
    """
    run: deque[Leg] = deque()
    beyond = 0.0  # the length of `run` after its first leg
    remaining = iter(legs)
    while True:
        coming = next(remaining, None)
        stops = coming is None or (bool(run) and not run[-1].runs_into(coming))
        while run and (stops or beyond >= LOOK_AHEAD):
            leg = run.popleft()
            yield leg, beyond if run else 0.0
            beyond = beyond - run[0].length if run else 0.0
        if coming is None:
            return
        beyond += coming.length if run else 0.0
        run.append(coming)
