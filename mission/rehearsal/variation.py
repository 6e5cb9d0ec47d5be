"""A scenario's `rehearsal`: how its runs differ from the file and from each other."""

from typing import Annotated

from pydantic import Field

from physics.scene.faults import DvlLoss, Fault, LoopStall, SensorOutliers
from skills.task.conditions import VARIED, Share, Spread
from vehicle.files import FileModel, NonNegative, Number

MAX_MISHAPS = 100


class Mishap(FileModel):
    """A fault that strikes some of the runs."""

    chance: Share = Field(description="the share of runs that it strikes")
    fault: Fault = Field(description="without `at` or `when`, at any time of the planned mission")


def _everyday_mishaps() -> tuple[Mishap, ...]:
    return (
        Mishap(chance=0.5, fault=DvlLoss(seconds=2.0)),
        Mishap(chance=0.25, fault=LoopStall(seconds=0.3)),
        Mishap(chance=1.0, fault=SensorOutliers(at=0.0)),
    )


class Variation(FileModel):
    """Each figure is the largest difference from the file. Runs draw evenly within it."""

    added_mass: Spread = Field(VARIED.added_mass, description="± this share, on each axis")
    drag: Spread = Field(VARIED.drag, description="± this share, on each axis")
    thruster_gain: Spread = Field(VARIED.thruster_gain, description="± this share, for each one")
    buoyancy: NonNegative = Field(
        VARIED.buoyancy, description="± N; less for a vehicle with under 60 N of heave thrust"
    )
    current: Annotated[Number, Field(ge=0, le=5)] = Field(
        VARIED.current, description="± m/s north and east, on top of the world's"
    )
    # Never later, or a fault near the end could miss the dive that is meant to meet it.
    sooner: Share = Field(0.25, description="each of the scenario's faults, by this share of `at`")
    mishaps: tuple[Mishap, ...] = Field(
        default_factory=_everyday_mishaps,
        max_length=MAX_MISHAPS,
        description="further faults; by default a DVL loss of 2 s in half of the runs, a loop "
        "stall of 0.3 s in a quarter, and `sensor_outliers` throughout all of them",
    )
