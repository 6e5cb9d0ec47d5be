"""The path that a vehicle has travelled since launch."""

import math
from enum import Enum, auto

type Position = tuple[float, float, float]  # north, east, depth

INITIAL_SPACING = 0.5  # m
MAX_POINT_COUNT = 10_000  # beyond it, every other point is dropped and the spacing doubles


class Shortcuts(Enum):
    """The water through which a return may leave the path travelled."""

    NONE = auto()
    SURVEYED = auto()  # between passes that are close together
    KNOWN = auto()  # also all that is above a stated seabed
    OPEN = auto()  # all that is not stated to be blocked


class PathHistory:
    def __init__(self) -> None:
        self.points: list[Position] = []
        self.length = 0.0  # m, horizontally
        self._spacing = INITIAL_SPACING

    def record(self, north: float, east: float, depth: float) -> bool:
        """Call once a tick from launch. Return whether a point was added."""
        points = self.points
        if points:
            last_north, last_east, _ = points[-1]
            distance = math.hypot(north - last_north, east - last_east)
            if distance < self._spacing:
                if len(points) == 1:  # a return ends at the depth at which the travel began
                    points[0] = last_north, last_east, depth
                return False
            self.length += distance
        if len(points) == MAX_POINT_COUNT:
            del points[1::2]
            self._spacing *= 2
        points.append((north, east, depth))
        return True
