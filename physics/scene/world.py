"""A scenario's `world`: the water, the bottom and what stands in them.

It answers geometric questions itself, so that checks and maps need no PyBullet.
"""

import math
from itertools import pairwise
from typing import Annotated, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import Field, field_validator, model_validator

from physics.scene.disturbances import MAX_HEIGHT_RATIO, TetherDrag, Turbulence, Waves
from physics.scene.obstacles import Obstacle, Pipe, Size, Upright, Wall
from vehicle.errors import InputError
from vehicle.files import FieldError, FileModel, Number
from vehicle.files.places import Located, Metres, Position
from vehicle.navigation.start import MAX_DEPTH, Depth, Start
from vehicle.spec import VehicleSpec
from vehicle.state import Array

MAX_OBSTACLES = 10_000  # counting each leg of a wall, and each straight section of a pipe
MAX_GRID_SIDE = 512
MAX_LAYERS = 100
MAX_PIPE_SECTIONS = 200  # in one leg over a gridded seabed
TANK_WALL_THICKNESS = 1.0  # m, laid outside the tank

WaterSpeed = Annotated[Number, Field(ge=-5, le=5)]
Gradient = Annotated[Number, Field(ge=-2, le=2)]
GridRow = Annotated[list[Depth], Field(min_length=2, max_length=MAX_GRID_SIDE)]
FixRate = Annotated[Number, Field(gt=0, le=100, description="Hz")]
FixNoise = Annotated[Number, Field(gt=0, le=100, description="m: the standard deviation")]
FixLatency = Annotated[Number, Field(ge=0, le=10, description="s: a fix's age when it arrives")]


class Current(FileModel):
    """The water's velocity, named by where it flows to."""

    north: WaterSpeed = Field(0.0, description="m/s")
    east: WaterSpeed = Field(0.0, description="m/s")


class Layer(Current):
    """The current at one depth."""

    depth: Depth = Field(description="m")


class Slope(FileModel):
    """A bottom that is a tilted plane."""

    north: Gradient = Field(0.0, description="m deeper for each metre north")
    east: Gradient = Field(0.0, description="m deeper for each metre east")


class Grid(Located):
    """Surveyed depths. Beyond its edges the bottom keeps the depth of the nearest edge."""

    north: Metres = Field(0.0, description="m: the first row; later rows lie further north")
    east: Metres = Field(0.0, description="m: the first column; later columns lie further east")
    spacing: Size = Field(description="m between rows, and between columns")
    depths: list[GridRow] = Field(min_length=2, max_length=MAX_GRID_SIDE, description="m, by row")

    @field_validator("depths")
    @classmethod
    def _check_rows(cls, depths: list[list[float]]) -> list[list[float]]:
        for index, row in enumerate(depths):
            if len(row) != len(depths[0]):
                raise FieldError(
                    f"this row has {len(row)} depths, the first {len(depths[0])}", index
                )
        return depths

    def depth_at(self, north: Array, east: Array) -> Array:
        """Interpolate over two flat triangles a cell, which is the surface that vehicles touch."""
        rows, columns = len(self.depths), len(self.depths[0])
        x = np.clip((north - self.north) / self.spacing, 0, rows - 1)
        y = np.clip((east - self.east) / self.spacing, 0, columns - 1)
        i, j = np.minimum(x.astype(int), rows - 2), np.minimum(y.astype(int), columns - 2)
        x, y = x - i, y - j
        # Converting the whole grid repays only a query that is large in comparison.
        table = np.array(self.depths) if rows * columns < 30 * i.size else None
        look_up = np.vectorize(lambda row, column: self.depths[row][column], otypes=[float])

        def corners(row: NDArray[np.intp], column: NDArray[np.intp]) -> Array:
            return np.asarray(look_up(row, column) if table is None else table[row, column])

        upper = x + y > 1
        apex = corners(i + upper, j + upper)
        to_north, to_east = np.where(upper, 1 - y, x), np.where(upper, 1 - x, y)
        rise = to_north * (corners(i + 1, j) - apex) + to_east * (corners(i, j + 1) - apex)
        return np.asarray(apex + rise)


class Tank(FileModel):
    """Four walls, given by the extent of the water between them."""

    north: tuple[Metres, Metres] = Field(description="m: the south wall, then the north wall")
    east: tuple[Metres, Metres] = Field(description="m: the west wall, then the east wall")

    @field_validator("north", "east")
    @classmethod
    def _check_order(cls, extent: tuple[float, float]) -> tuple[float, float]:
        if extent[0] >= extent[1]:
            raise ValueError("give the smaller coordinate first, then the larger")
        return extent

    def walls(self) -> list[Wall]:
        half = TANK_WALL_THICKNESS / 2
        south, north = self.north[0] - half, self.north[1] + half
        west, east = self.east[0] - half, self.east[1] + half
        paths = [[(side, west - half), (side, east + half)] for side in (south, north)]
        paths += [[(south - half, side), (north + half, side)] for side in (west, east)]
        return [Wall.model_construct(path=path, thickness=TANK_WALL_THICKNESS) for path in paths]

    def holds(self, north: float, east: float) -> bool:
        return self.north[0] < north < self.north[1] and self.east[0] < east < self.east[1]


class Target(Position):
    """Something for the detector to find. Nothing collides with it."""

    name: str = Field(min_length=1, max_length=100, description="what the detector calls it")
    depth: Depth | None = Field(None, description="m; on the bottom if left out")


class Usbl(FileModel):
    """Acoustic position fixes."""

    rate: FixRate = 0.5
    noise: FixNoise = 0.3
    latency: FixLatency = 1.0


class Tracker(FileModel):
    """Position fixes from the cameras of a tank."""

    rate: FixRate = 5.0
    noise: FixNoise = 0.02
    latency: FixLatency = 0.1


class Footprint(NamedTuple):
    """An obstacle, or one of its legs, seen from above."""

    kind: str  # cylinder, box, wall, pipe or tank
    outline: Array  # the north and east of each corner; convex, clockwise and not closed
    top: float  # the depth of its shallowest point

    def covers(self, north: float, east: float) -> bool:
        edges = np.roll(self.outline, -1, axis=0) - self.outline
        offsets = np.array([north, east]) - self.outline
        return bool(np.all(edges[:, 0] * offsets[:, 1] >= edges[:, 1] * offsets[:, 0]))


class World(FileModel):
    """The simulated scene. On hardware, the seabed and obstacles that it states are the chart."""

    depth: Number = Field(30.0, gt=0, le=MAX_DEPTH, description="m to the bottom at the origin")
    slope: Slope | None = None
    grid: Grid | None = None
    tank: Tank | None = None
    current: Current = Current()
    current_profile: list[Layer] = Field(
        [], max_length=MAX_LAYERS, description="added to `current`; linear between its depths"
    )
    waves: Waves | None = None
    turbulence: Turbulence | None = None
    tether: TetherDrag | None = None
    obstacles: list[Obstacle] = Field([], max_length=MAX_OBSTACLES)
    targets: list[Target] = Field([], max_length=MAX_OBSTACLES)
    usbl: Usbl | None = None
    tracker: Tracker | None = None

    @model_validator(mode="after")
    def _check_consistent(self) -> Self:
        for other in sorted({"depth", "slope"} & self.model_fields_set):
            if self.grid is not None and getattr(self, other) is not None:
                raise FieldError(f"the grid gives the bottom: leave out `{other}`", other)
        pieces = sum(map(self._pieces_of, self.obstacles))
        if pieces > MAX_OBSTACLES:
            cause = f"these make {pieces:,} straight pieces, and the limit is {MAX_OBSTACLES:,}"
            raise FieldError(cause, "obstacles")
        for index, (upper, lower) in enumerate(pairwise(self.current_profile), start=1):
            if lower.depth <= upper.depth:
                raise FieldError(
                    f"list the layers downward: {lower.depth:g} m follows {upper.depth:g} m",
                    "current_profile",
                    index,
                )
        if self.waves and self.waves.height > MAX_HEIGHT_RATIO * (depth := self.get_wave_depth()):
            raise FieldError(
                f"waves with a height of {self.waves.height:g} m break in {depth:.3g} m of water: "
                f"the limit is {MAX_HEIGHT_RATIO:g} times the depth",
                "waves",
            )
        return self

    def get_wave_depth(self) -> float:
        """Return the water depth that shapes the waves: `depth`, or the mean of the grid."""
        return float(np.mean(self.grid.depths)) if self.grid else self.depth

    def _pieces_of(self, obstacle: Obstacle) -> int:
        if isinstance(obstacle, Pipe):
            return sum(self._sections(*leg) for leg in pairwise(obstacle.path))
        return len(obstacle.path) - 1 if isinstance(obstacle, Wall) else 1

    def _sections(self, start: tuple[float, float], end: tuple[float, float]) -> int:
        """Return the straight sections with which a leg of a pipe follows the bottom."""
        if self.grid is None:
            return 1
        return min(MAX_PIPE_SECTIONS, math.ceil(math.dist(start, end) / self.grid.spacing))

    def bottom_depth(self, north: ArrayLike, east: ArrayLike) -> Array:
        """Return the depth of the seabed under any number of points; negative on dry land."""
        north, east = np.broadcast_arrays(np.asarray(north, float), np.asarray(east, float))
        if self.grid is not None:
            return self.grid.depth_at(north, east)
        slope = self.slope or Slope()
        return np.asarray(self.depth + slope.north * north + slope.east * east)

    def current_at(self, depth: ArrayLike) -> Array:
        """Return the water's north and east velocity at any number of depths, on a last axis."""
        layers = self.current_profile or [Layer(depth=0.0)]
        depths = [layer.depth for layer in layers]
        flows = [complex(layer.north, layer.east) for layer in layers]
        flow = np.interp(np.asarray(depth, float), depths, flows)
        return np.asarray(flow + complex(self.current.north, self.current.east))[..., None].view(
            float
        )

    def footprints(self) -> list[Footprint]:
        """Return the outlines of the obstacles and of the tank's walls."""
        shapes = [(obstacle.key, obstacle) for obstacle in self.obstacles]
        shapes += [("tank", wall) for wall in (self.tank.walls() if self.tank else [])]
        footprints = []
        for kind, shape in shapes:
            for outline in shape.outlines():
                top = shape.top if isinstance(shape, Upright) else 0.0
                if isinstance(shape, Pipe):
                    top = float(self.bottom_depth(*outline.T).min()) - 2 * shape.radius
                footprints.append(Footprint(kind, outline, top))
        return footprints

    def pipe_axis(self, pipe: Pipe) -> Array:
        """Return points (north, east, depth) along the centre of a pipe that follows the bottom."""
        points = [np.array(pipe.path[:1])]
        for start, end in pairwise(pipe.path):
            points.append(np.linspace(start, end, self._sections(start, end) + 1)[1:])
        path = np.concatenate(points)
        return np.column_stack([path, self.bottom_depth(*path.T) - pipe.radius])

    def place_of(self, target: Target) -> tuple[float, float, float]:
        bottom = float(self.bottom_depth(target.north, target.east))
        return target.north, target.east, bottom if target.depth is None else target.depth

    def check_start(self, start: Start, spec: VehicleSpec) -> None:
        """Raise `InputError` unless the vehicle starts in the water."""
        place = f"the start (north {start.north:g}, east {start.east:g}, depth {start.depth:g})"
        keel, bottom = (
            start.depth + spec.hull.height / 2,
            self.bottom_depth(start.north, start.east),
        )
        if keel > bottom + 1e-6:
            raise InputError(
                f"{place} puts the hull in the bottom, which is {bottom:g} m deep there"
            )
        if self.tank and not self.tank.holds(start.north, start.east):
            raise InputError(f"{place} is outside the tank")
        for footprint in self.footprints():
            if keel > footprint.top and footprint.covers(start.north, start.east):
                raise InputError(f"{place} is inside a {footprint.kind}")
