"""Distances to a plane bottom and the walls of a tank, in closed form.

In a world with no grid and no obstacles these are all the scenery, so no ray has to be cast.
"""

import math

import numpy as np

from physics.scene.world import Slope, World
from vehicle.compiled import compiled
from vehicle.frames import to_body, to_world
from vehicle.state import Array

FREEBOARD = 1.0  # m above the water, for what reaches the surface

# The columns of a plane. The water is where normal · position < offset.
OFFSET_COLUMN, TOP_COLUMN = 3, 4  # the normal comes first; the plane ends above the depth `top`


def build_planes(world: World | None) -> Array:
    """Return a row for each plane, the bottom first; none if they are not all the scenery."""
    if world is None or world.grid or world.obstacles:
        return np.empty((0, 5))
    slope = world.slope or Slope()
    norm = math.hypot(slope.north, slope.east, 1.0)
    planes = [[-slope.north / norm, -slope.east / norm, 1 / norm, world.depth / norm, -math.inf]]
    if world.tank:
        (south, north), (west, east) = world.tank.north, world.tank.east
        walls = [(-1, 0, 0, -south), (1, 0, 0, north), (0, -1, 0, -west), (0, 1, 0, east)]
        planes += [[*wall, -FREEBOARD] for wall in walls]
    return np.array(planes)


@compiled
def _compute_distance(plane: Array, motion: Array) -> float:
    projection = plane[0] * motion[0] + plane[1] * motion[1] + plane[2] * motion[2]
    return float(plane[OFFSET_COLUMN] - projection)


@compiled
def compute_clearance(planes: Array, half_extents: Array, motion: Array) -> float:
    """Return the distance from the hull's bounding box to the nearest plane."""
    clearance = math.inf
    for plane in planes:
        normal = to_body((motion[3], motion[4], motion[5], motion[6]), plane)
        distance = _compute_distance(plane, motion)
        for axis in range(3):
            distance -= abs(normal[axis]) * half_extents[axis]
        clearance = min(clearance, distance)
    return clearance


@compiled
def compute_altitude(planes: Array, motion: Array) -> float:
    """Return the height above the bottom; inf from below it."""
    distance = _compute_distance(planes[0], motion)
    return distance / planes[0, 2] if distance > 0 else math.inf


@compiled
def intersect_beams(planes: Array, motion: Array, beams: Array, distances: Array) -> None:
    """Write the first `len(distances)` distances along body vectors; inf beyond their length."""
    for index in range(len(distances)):
        beam = (beams[index, 0], beams[index, 1], beams[index, 2])
        x, y, z = to_world((motion[3], motion[4], motion[5], motion[6]), beam)
        distances[index] = math.inf
        for plane in planes:
            approach = plane[0] * x + plane[1] * y + plane[2] * z
            fraction = _compute_distance(plane, motion) / approach
            is_below_top = motion[2] + fraction * z >= plane[TOP_COLUMN]
            if approach > 0 and 0 <= fraction <= 1 and is_below_top:
                distances[index] = min(distances[index], fraction * math.sqrt(x**2 + y**2 + z**2))


@compiled
def intersect_fleet_beams(planes: Array, motions: Array, beams: Array, distances: Array) -> None:
    for n in range(len(motions)):
        intersect_beams(planes, motions[n], beams, distances[n])


@compiled
def compute_fleet_altitudes(planes: Array, motions: Array) -> Array:
    altitudes = np.empty(len(motions))
    for n in range(len(motions)):
        altitudes[n] = compute_altitude(planes, motions[n])
    return altitudes
