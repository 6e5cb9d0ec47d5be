"""Random obstacle fields across a straight route, each with a way through for a given berth."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import distance_transform_edt

from physics.scene.obstacles import Box, Cylinder, Obstacle
from vehicle.compiled import compiled
from vehicle.errors import InputError
from vehicle.state import Array

ROUTE = 16.0  # m north from the origin
CELL, SOUTH_WEST, CELLS = 0.25, np.array([-5.0, -12.0]), (105, 97)  # of the grid
LONGEST = 1.8  # times the route: a field whose best way takes longer is drawn again
ELBOW_ROOM = 0.1  # m beyond the berth that a way through must have on each side
CAUTION = 0.5  # m beyond the berth within which a way counts as slower
MOST_DRAWS = 2000
WALL = 0.1  # m: half a wall's thickness


@dataclass(frozen=True)
class Field:
    # Rows of north, east, half length, half width, heading and radius: a box, or else a cylinder.
    shapes: Array
    room: Array  # on the grid: m from the berth to the nearest obstacle
    to_go: Array  # on the grid: m to the route's end by the best way, at the pace of `slowness`
    free: Array  # places with a way and room: north, east, and m of detour that the way makes

    def obstacles(self, north: float = 0.0, east: float = 0.0) -> list[Obstacle]:
        """Return the field for a `World`, with its origin at a place."""
        return [
            Cylinder(north=n + north, east=e + east, radius=radius)
            if radius
            else Box(
                north=n + north,
                east=e + east,
                length=2 * length,
                width=2 * width,
                heading=math.degrees(heading) % 360,
            )
            for n, e, length, width, heading, radius in self.shapes.tolist()
        ]


def draw_field(berth: float, rng: np.random.Generator) -> Field:
    start, end = (tuple(((np.array([n, 0]) - SOUTH_WEST) / CELL).astype(int)) for n in (0, ROUTE))
    for _ in range(MOST_DRAWS):
        shapes, room, to_go = _draw_shapes(rng), np.empty(CELLS), np.full(CELLS, np.inf)
        _measure_room(shapes, berth, room)
        if min(room[start], room[end]) < CAUTION:
            continue
        to_go[end] = 0.0
        _spread(room, to_go)
        if to_go[start] <= LONGEST * ROUTE:
            break
    else:
        raise InputError(f"a berth of {berth:.1f} m is too wide for the fields that train avoiding")
    # A vehicle can stray where no way leads. From there, it first has to get back to one.
    astray, nearest = distance_transform_edt(np.isinf(to_go), CELL, return_indices=True)
    roomy = (astray == 0) & (room > CAUTION)
    north, east = (SOUTH_WEST + CELL * np.argwhere(roomy)).T
    free = np.column_stack([north, east, to_go[roomy] - np.hypot(ROUTE - north, east)])
    return Field(shapes, room, to_go[tuple(nearest)] + 2 * astray, free)


def _draw_shapes(rng: np.random.Generator) -> Array:
    """Piles, blocks, walls and corners, the first on the route; sometimes a quay beside it."""
    shapes: list[tuple[float, ...]] = []
    for number in range(rng.integers(3, 8)):
        north, east = rng.uniform(3.5, ROUTE - 3), rng.uniform(-5, 5) if number else 0.0
        kind, heading = rng.integers(6), rng.uniform(0, math.tau)
        if kind < 2:
            radius = rng.uniform(0.3, 1.2)
            shapes.append((north, east + rng.uniform(-radius, radius), 0.0, 0.0, 0.0, radius))
        elif kind < 4:
            shapes.append((north, east, *rng.uniform(0.3, 1.5, 2), heading, 0.0))
        elif kind == 4:
            shapes.append((north, east, rng.uniform(1, 3.5), WALL, heading, 0.0))
        else:
            for arm in (heading, heading + rng.uniform(1.3, 2.4)):
                half = rng.uniform(0.75, 1.75)
                middle = north + half * math.cos(arm), east + half * math.sin(arm)
                shapes.append((*middle, half, WALL, arm, 0.0))
    if rng.random() < 0.3:
        east = rng.choice([-1, 1]) * rng.uniform(2, 6)
        shapes.append((ROUTE / 2, east, ROUTE, WALL, 0.0, 0.0))
    return np.array(shapes)


@compiled
def slowness(room: float) -> float:
    return 1.0 + (max(0.0, CAUTION - room) / CAUTION) ** 2


@compiled
def on_grid(values: Array, north: float, east: float) -> float:
    """Interpolate a field's grid. Beyond its edges, the value grows with the distance."""
    x, y = (north - SOUTH_WEST[0]) / CELL, (east - SOUTH_WEST[1]) / CELL
    inner_x, inner_y = min(CELLS[0] - 1.001, max(0.0, x)), min(CELLS[1] - 1.001, max(0.0, y))
    i, j = int(inner_x), int(inner_y)
    south = values[i, j] + (inner_y - j) * (values[i, j + 1] - values[i, j])
    ahead = values[i + 1, j] + (inner_y - j) * (values[i + 1, j + 1] - values[i + 1, j])
    beyond = CELL * math.hypot(x - inner_x, y - inner_y)
    return float(south + (inner_x - i) * (ahead - south) + beyond)


@compiled
def _measure_room(shapes: Array, berth: float, room: Array) -> None:
    for s in range(len(shapes)):
        shape = shapes[s]
        cos, sin = math.cos(shape[4]), math.sin(shape[4])
        for i in range(CELLS[0]):
            for j in range(CELLS[1]):
                north, east = (
                    SOUTH_WEST[0] + CELL * i - shape[0],
                    SOUTH_WEST[1] + CELL * j - shape[1],
                )
                x = max(0.0, abs(north * cos + east * sin) - shape[2])
                y = max(0.0, abs(east * cos - north * sin) - shape[3])
                gap = math.sqrt(x * x + y * y) - shape[5] - berth
                room[i, j] = min(room[i, j], gap) if s else gap


@compiled
def _spread(room: Array, to_go: Array) -> None:
    """Solve the eikonal equation by fast sweeping (Zhao 2005), until a sweep changes nothing."""
    sweep, change = 0, 1.0
    while change > 1e-2 or sweep < 4:
        sweep, change = sweep + 1, 0.0
        for row in range(1, CELLS[0] - 1):
            i = CELLS[0] - 1 - row if sweep // 2 % 2 == 0 else row
            for column in range(1, CELLS[1] - 1):
                j = CELLS[1] - 1 - column if sweep % 2 else column
                a, b = min(to_go[i - 1, j], to_go[i + 1, j]), min(to_go[i, j - 1], to_go[i, j + 1])
                if room[i, j] < ELBOW_ROOM or min(a, b) + 0.7 * CELL >= to_go[i, j]:
                    continue
                step = CELL * slowness(room[i, j])
                value = min(a, b) + step
                if abs(a - b) < step:
                    value = (a + b + math.sqrt(2 * step * step - (a - b) ** 2)) / 2
                if value < to_go[i, j]:
                    to_go[i, j], change = value, max(change, to_go[i, j] - value)
