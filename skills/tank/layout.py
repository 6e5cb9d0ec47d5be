"""A tank's size, and the scene and limits that follow from it."""

from __future__ import annotations  # so that signatures can be read before the lazy imports

from typing import TYPE_CHECKING

from pydantic import Field

from physics.model import Dynamics
from physics.scene.world import Tracker, World
from vehicle.files import FileModel, Number
from vehicle.safety.limits import Limits
from vehicle.spec import VehicleSpec

if TYPE_CHECKING:
    from skills.tank.wrappers import SupervisedVectorEnv
    from skills.task.environment import Task

WALL_GAP = 0.25  # m inside the walls: training damages thrusters, unknown to the envelope
SURFACE_GAP = 0.2  # m of water kept over the hull: at the surface it is another vehicle to fly


class Tank(FileModel):
    """It is centred on the origin, and a tracker gives position fixes all over it."""

    length: Number = Field(12.0, gt=0, le=1000, description="m from south to north")
    width: Number = Field(10.0, gt=0, le=1000, description="m from west to east")
    depth: Number = Field(5.0, gt=0, le=1000, description="m")
    tracker: Tracker = Tracker()

    @property
    def world(self) -> World:
        north, east = self.length / 2, self.width / 2
        walls = {"north": (-north, north), "east": (-east, east)}
        return World.model_validate({"depth": self.depth, "tank": walls, "tracker": self.tracker})

    def limits(self, spec: VehicleSpec) -> Limits:
        """Return a fence along the walls, with the vehicle's default height over the bottom."""
        north, east = (side / 2 - min(WALL_GAP, side / 4) for side in (self.length, self.width))
        fence = ((-north, -east), (-north, east), (north, east), (north, -east))
        return Limits(fence=fence, min_depth=spec.hull.height / 2 + SURFACE_GAP, clearance=0.0)

    def make_fleet(self, spec: VehicleSpec, count: int) -> Dynamics:
        from physics.scene.fleet import Fleet

        return Fleet(spec, count, self.world)

    def make_env(self, spec: VehicleSpec, count: int, task: Task) -> SupervisedVectorEnv:
        """Return a supervised fleet in this tank, as `train` takes it."""
        from skills.tank.wrappers import SupervisedVectorEnv
        from skills.task.environment import VelocityVectorEnv

        return SupervisedVectorEnv(VelocityVectorEnv(spec, count, task, self.make_fleet), self)
