"""A `World` as static PyBullet bodies."""

import math
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from physics.scene.boundaries import FREEBOARD
from physics.scene.bullet import FLIP, pybullet
from physics.scene.obstacles import Box, Cylinder, Obstacle, Pipe, Wall
from physics.scene.world import Grid, Slope, World
from vehicle.files.places import MAX_RANGE
from vehicle.state import Array

FRICTION = 0.5
FOOTING = 1.0  # m into the bottom
TILE = 128  # cells along one mesh of a gridded seabed: PyBullet limits the vertices of each
MAX_VEHICLES_PER_TANK = 16  # vehicles to a tank
MAX_COPIED_BODIES = 2000  # bodies, over all tanks
UPRIGHT = (0.0, 0.0, 0.0, 1.0)

SAND, STONE, RUST = (0.76, 0.7, 0.5, 1.0), (0.55, 0.57, 0.6, 1.0), (0.7, 0.3, 0.15, 1.0)
GLASS = (0.7, 0.85, 0.95, 0.25)


class Solid(NamedTuple):
    shape: int
    position: Array
    turn: tuple[float, ...]
    colour: tuple[float, ...]


class Scenery:
    """Builds the bodies for so many vehicles, and lists them in `bodies`.

    A crowd slows PyBullet even when it passes through itself, so a large fleet gets a row of
    identical tanks. `offsets` holds, for each vehicle, where its own lies.
    """

    def __init__(self, world: World, client: int, vehicles: int, visible: bool) -> None:
        self._world, self._client = world, client
        self._solids: list[Solid] = []
        self._deepest = float(np.max(world.grid.depths)) if world.grid else 0.0
        self._offset = np.zeros(3)
        if world.grid:
            self._add_grid(world.grid)
        else:
            self._add_plane(world.slope or Slope())
        tanks = _tank_offsets(world, vehicles)
        self.offsets = tanks[np.arange(vehicles) % len(tanks)]
        for offset in tanks:
            self._offset = offset
            for wall in world.tank.walls() if world.tank else []:
                self._add_box(wall.legs(wall.thickness)[0], GLASS)
            for obstacle in world.obstacles:
                self._add_obstacle(obstacle)
        # Built in order along a line, they would turn PyBullet's search tree into a list.
        order = np.random.default_rng(0).permutation(len(self._solids))
        self.bodies = [self._build(self._solids[index], visible) for index in order]

    def _add_obstacle(self, shape: Obstacle) -> None:
        if isinstance(shape, Box):
            self._add_box(shape, STONE)
        elif isinstance(shape, Wall):
            for leg in shape.legs(shape.thickness, shape.top):
                self._add_box(leg, STONE)
        elif isinstance(shape, Pipe):
            for start, end in pairwise(self._world.pipe_axis(shape)):
                self._add_rod(start, end, shape.radius, RUST)
        elif isinstance(shape, Cylinder):
            top, foot = ([shape.north, shape.east, depth] for depth in self._span(shape))
            self._add_rod(np.array(top), np.array(foot), shape.radius, STONE)

    def _span(self, shape: Cylinder | Box) -> tuple[float, float]:
        """Return the depths of the top and the foot."""
        bottom = float(self._world.bottom_depth(*shape.outlines()[0].T).max())
        return shape.top or -FREEBOARD, max(bottom, self._deepest, shape.top) + FOOTING

    def _add_box(self, box: Box, colour: tuple[float, ...]) -> None:
        top, foot = self._span(box)
        centre = np.array([box.north, box.east, (top + foot) / 2])
        turn = pybullet.getQuaternionFromEuler((0, 0, -math.radians(box.heading)))
        halves = (box.length / 2, box.width / 2, (foot - top) / 2)
        self._add(pybullet.GEOM_BOX, centre, turn, colour, halfExtents=halves)

    def _add_rod(self, start: Array, end: Array, radius: float, colour: tuple[float, ...]) -> None:
        centre, length = (start + end) / 2, math.dist(start, end)
        turn = _turning_z_to(FLIP * (start - end))
        self._add(pybullet.GEOM_CYLINDER, centre, turn, colour, radius=radius, height=length)

    def _add_plane(self, slope: Slope) -> None:
        turn = _turning_z_to(FLIP * np.array([slope.north, slope.east, -1.0]))
        self._add(pybullet.GEOM_PLANE, np.array([0.0, 0.0, self._world.depth]), turn, SAND)

    def _add_grid(self, grid: Grid) -> None:
        depths = np.pad(np.array(grid.depths), 1, mode="edge")
        norths = _with_skirt(grid.north + grid.spacing * np.arange(len(grid.depths)))
        easts = _with_skirt(grid.east + grid.spacing * np.arange(len(grid.depths[0])))
        points = np.stack([*np.meshgrid(norths, easts, indexing="ij"), depths], axis=-1)
        for rows in _tiles(len(norths)):
            for columns in _tiles(len(easts)):
                self._add_mesh(points[rows, columns])

    def _add_mesh(self, points: Array) -> None:
        """Add the surface through rows × columns points, cut as `Grid.depth_at` cuts it."""
        index = np.arange(points[..., 0].size).reshape(points.shape[:2])
        first, north, east, last = index[:-1, :-1], index[1:, :-1], index[:-1, 1:], index[1:, 1:]
        triangles = np.stack([first, east, north, last, north, east], axis=-1).ravel().tolist()
        vertices = (FLIP * points).reshape(-1, 3).tolist()
        self._add(
            pybullet.GEOM_MESH, np.zeros(3), UPRIGHT, SAND, vertices=vertices, indices=triangles
        )

    def _add(
        self,
        kind: int,
        centre: Array,
        turn: tuple[float, ...],
        colour: tuple[float, ...],
        **size: Any,
    ) -> None:
        shape = pybullet.createCollisionShape(kind, physicsClientId=self._client, **size)
        self._solids.append(Solid(shape, FLIP * (centre + self._offset), turn, colour))

    def _build(self, solid: Solid, visible: bool) -> int:
        client = self._client
        body = pybullet.createMultiBody(
            baseCollisionShapeIndex=solid.shape,
            basePosition=solid.position,
            baseOrientation=solid.turn,
            useMaximalCoordinates=True,  # a plain rigid body costs next to nothing per step
            physicsClientId=client,
        )
        pybullet.changeDynamics(body, -1, lateralFriction=FRICTION, physicsClientId=client)
        if visible:
            pybullet.changeVisualShape(body, -1, rgbaColor=solid.colour, physicsClientId=client)
        return int(body)


def _tank_offsets(world: World, vehicles: int) -> Array:
    """Return places along a plane bottom, each far enough from the last to hold all the scenery."""
    if world.tank is None or world.grid is not None or vehicles <= MAX_VEHICLES_PER_TANK:
        return np.zeros((1, 3))
    footprints = world.footprints()
    tanks = max(
        1, min(math.ceil(vehicles / MAX_VEHICLES_PER_TANK), MAX_COPIED_BODIES // len(footprints))
    )
    spacing = 2 * np.ptp(np.concatenate([footprint.outline[:, 0] for footprint in footprints]))
    return np.outer(spacing * np.arange(tanks), [1.0, 0.0, (world.slope or Slope()).north])


def _turning_z_to(direction: Array) -> tuple[float, ...]:
    x, y, z = direction
    return tuple(
        pybullet.getQuaternionFromEuler((0, math.atan2(math.hypot(x, y), z), math.atan2(y, x)))
    )


def _with_skirt(lines: Array) -> Array:
    return np.concatenate([[lines[0] - MAX_RANGE], lines, [lines[-1] + MAX_RANGE]])


def _tiles(lines: int) -> list[slice]:
    """Split grid lines into meshes. Skirts stand alone, or their size would blunt the others."""
    edges = sorted({0, *range(1, lines - 2, TILE), lines - 2, lines - 1})
    return [slice(first, last + 1) for first, last in pairwise(edges)]
