"""The solid things that a scenario can place in the water."""

import math
from itertools import pairwise
from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from vehicle.files import FieldError, FileModel, Number
from vehicle.files.keyed import Keyed
from vehicle.files.places import Point, Position
from vehicle.navigation.start import Bearing, Depth
from vehicle.state import Array

MAX_PATH_POINTS = 1000
CIRCLE_POINTS = 32

Size = Annotated[Number, Field(ge=0.01, le=10_000)]


class Obstacle(Keyed):
    """Something that vehicles collide with, and that range beams see."""

    def outlines(self) -> list[Array]:
        """Return convex outlines seen from above, as north and east corners in clockwise order."""
        raise NotImplementedError


class Upright(FileModel):
    """Something that stands on the bottom."""

    top: Depth = Field(0.0, description="m: the depth of its top; 0 reaches the surface")


class Cylinder(Position, Upright, Obstacle, name="cylinder"):
    """A round pile."""

    radius: Size = Field(description="m")

    def outlines(self) -> list[Array]:
        angles = np.linspace(0, math.tau, CIRCLE_POINTS, endpoint=False)
        rim = self.radius * np.column_stack([np.cos(angles), np.sin(angles)])
        return [rim + np.array([self.north, self.east])]


class Box(Position, Upright, Obstacle, name="box"):
    """A block, placed by its centre."""

    length: Size = Field(description="m along `heading`")
    width: Size = Field(description="m")
    heading: Bearing = Field(0.0, description="degrees clockwise from north")

    def outlines(self) -> list[Array]:
        heading = math.radians(self.heading)
        forward = np.array([math.cos(heading), math.sin(heading)]) * self.length / 2
        starboard = np.array([-math.sin(heading), math.cos(heading)]) * self.width / 2
        signs = np.array([[1, -1], [1, 1], [-1, 1], [-1, -1]])
        return [signs @ np.array([forward, starboard]) + np.array([self.north, self.east])]


class Line(FileModel):
    """Something that follows straight legs."""

    path: list[Point] = Field(
        min_length=2, max_length=MAX_PATH_POINTS, description="the points that it joins"
    )

    @model_validator(mode="after")
    def _check_legs(self) -> Self:
        for index, (before, after) in enumerate(pairwise(self.path), start=1):
            if math.dist(before, after) < 0.01:
                raise FieldError("the path gives one point twice in a row", "path", index)
        return self

    def legs(self, width: float, top: float = 0.0) -> list[Box]:
        """Return a box around each leg."""
        return [
            Box.model_construct(
                north=(a[0] + b[0]) / 2,
                east=(a[1] + b[1]) / 2,
                length=math.dist(a, b),
                width=width,
                heading=math.degrees(math.atan2(b[1] - a[1], b[0] - a[0])),
                top=top,
            )
            for a, b in pairwise(self.path)
        ]


class Wall(Line, Upright, Obstacle, name="wall"):
    """A vertical wall, centred on its path."""

    thickness: Size = Field(0.2, description="m")

    def outlines(self) -> list[Array]:
        return [leg.outlines()[0] for leg in self.legs(self.thickness)]


class Pipe(Line, Obstacle, name="pipe"):
    """A pipe that lies on the bottom. A detector reports it as `pipe`."""

    radius: Size = Field(0.15, description="m")

    def outlines(self) -> list[Array]:
        return [leg.outlines()[0] for leg in self.legs(2 * self.radius)]
