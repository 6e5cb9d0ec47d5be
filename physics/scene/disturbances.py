"""The parts of a scenario's `world` that disturb a vehicle: waves, turbulence and a tether."""

import math
from typing import Self

from pydantic import Field, model_validator

from vehicle.files import FieldError, FileModel, Number
from vehicle.files.places import Located, Metres
from vehicle.navigation.start import Bearing, Depth
from vehicle.spec import GRAVITY

MAX_STEEPNESS = 0.1  # significant height over the deep-water wavelength at the peak period
MAX_HEIGHT_RATIO = 0.6  # significant height over water depth


class Waves(FileModel):
    """An irregular sea with a JONSWAP spectrum, by linear wave theory."""

    height: Number = Field(ge=0, le=10, description="m: the significant wave height")
    period: Number = Field(5.0, ge=1, le=30, description="s: the peak period")
    direction: Bearing = Field(0.0, description="degrees from north, to which they travel")
    spread: Number = Field(
        0.0, ge=0, le=90, description="degrees: the standard deviation of the directions"
    )

    @model_validator(mode="after")
    def _check_steepness(self) -> Self:
        max_height = MAX_STEEPNESS * GRAVITY * self.period**2 / math.tau
        if self.height > max_height:
            raise FieldError(
                f"waves with a period of {self.period:g} s break above a height of "
                f"{max_height:.2g} m: lower `height` or lengthen `period`",
                "height",
            )
        return self


class Turbulence(FileModel):
    """Random eddies, which the current carries along."""

    intensity: Number = Field(
        0.05, ge=0, le=1, description="m/s: the root mean square of the velocity on each axis"
    )
    scale: Number = Field(5.0, ge=1, le=1000, description="m: the size of the largest eddies")


class TetherAnchor(Located):
    """Where the tether enters the water."""

    north: Metres = Field(0.0, description="m")
    east: Metres = Field(0.0, description="m")
    depth: Depth = Field(0.0, description="m")


class TetherDrag(FileModel):
    """The drag of a straight, neutrally buoyant tether. `limits.tether` bounds its length."""

    anchor: TetherAnchor | None = Field(None, description="by default the surface above the start")
    diameter: Number = Field(0.0076, gt=0, le=0.1, description="m")
    drag_coefficient: Number = Field(1.2, gt=0, le=5, description="for flow across the tether")
