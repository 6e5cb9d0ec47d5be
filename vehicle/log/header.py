"""What a log says of its dive before the first tick."""

from datetime import UTC, datetime
from importlib.metadata import version
from typing import Any

import numpy as np
from pydantic import BaseModel, Field

from vehicle.navigation.samples import Sensor
from vehicle.spec import VehicleSpec
from vehicle.state import Array

# In format 1, `/state` holds each sensor's last sample. From format 2 on it holds the estimate of
# the present, and the samples have topics of their own.
FORMAT = 2

Ring = list[tuple[float, float]]  # north, east


class Step(BaseModel):
    """One node of the mission tree."""

    path: str  # as in `Tick.node`; a child's is its parent's, a slash and more
    label: str
    level: int = 0


class Solid(BaseModel):
    """An obstacle, as the upright prism that holds it."""

    outline: Ring
    top: float  # m of depth
    bottom: float


class Plan(BaseModel):
    """What was meant to happen and where, in the plain form that the views draw."""

    steps: list[Step] = []  # parents before their children
    route: list[tuple[float, float, float | None]] = []  # north, east, depth where it is known
    fence: Ring = []
    keep_out: list[Ring] = []
    obstacles: list[Solid] = []
    max_depth: float | None = None
    min_altitude: float | None = None
    on_abort: str = "End the mission and surface."  # what the operator's abort does, as a sentence


class Header(BaseModel):
    format: int = FORMAT
    version: str = Field(default_factory=lambda: version("divetree"))
    started: datetime = Field(default_factory=lambda: datetime.now(UTC))
    name: str
    simulated: bool
    seed: int | None = None
    skill: str = ""
    skill_digest: str | None = None  # the hash of a learned skill's weights
    origin: tuple[float, float] | None = None  # degrees of latitude and longitude
    north_bearing: float = 0.0  # degrees clockwise from true north to the local frame's north
    vehicle: VehicleSpec
    sensors: list[str] = [sensor.name.lower() for sensor in Sensor]  # the order of `health`
    scenario: dict[str, Any] = {}
    options: dict[str, Any] = {}  # how it was flown, beyond what the scenario says
    autopilot_parameters: dict[str, float | None] = {}  # None for one that is not a number
    plan: Plan = Plan()

    def geographic(self, positions: Array) -> Array:
        """Turn rows of north, east and depth into latitude, longitude and height over water."""
        from pymap3d import ned2geodetic

        if self.origin is None:
            raise ValueError("this dive has no origin")
        turned = (positions[:, 0] + 1j * positions[:, 1]) * np.exp(
            1j * np.radians(self.north_bearing)
        )
        level = np.zeros(len(positions))
        latitude, longitude, _ = ned2geodetic(turned.real, turned.imag, level, *self.origin, 0.0)
        return np.column_stack([latitude, longitude, -positions[:, 2]])
