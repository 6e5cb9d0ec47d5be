"""What every link file holds, whichever driver it names. Units are metres, seconds and degrees."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from hardware.plugins import Reference
from vehicle.files import FieldError, FileModel, NonNegative, Number, Positive
from vehicle.files.places import LatLon

MAX_DEADMAN = 1.0  # s

Deadman = Annotated[Number, Field(gt=0, le=MAX_DEADMAN)]
Offset = Annotated[Number, Field(ge=-20, le=20)]
Angle = Annotated[Number, Field(ge=-360, le=360)]


class Fixes(FileModel):
    """Position fixes from a GPS receiver, a USBL or a tank's tracker."""

    noise: Positive = 1.5  # m, the least standard deviation that a fix is given
    latency: Annotated[Number, Field(ge=0, le=10)] = 0.0  # s: a fix's age when it is reported
    origin: LatLon | None = None  # where north 0, east 0 lies, if the scenario does not say


class Navigation(FileModel):
    heading: Literal["compass", "gyro"] = "compass"
    declination: Angle = 0.0  # east of true north, added to the compass
    align: bool = False  # turn the local frame so that the launch heading is the scenario's
    gyro_drift: NonNegative = 1.0  # degrees a minute, for the uncertainty of position
    fixes: Fixes | None = None

    @property
    def aligned(self) -> bool:
        """Without a compass there is no north but the one that the launch heading gives."""
        return self.align or self.heading == "gyro"


class BatteryVolts(FileModel):
    """The pack's open-circuit voltage when it is full and when it is empty."""

    full: Positive
    empty: Positive

    @model_validator(mode="after")
    def _check_order(self) -> Self:
        if self.full <= self.empty:
            raise ValueError("full must be a higher voltage than empty")
        return self


class Link(FileModel):
    format: Literal[1] = 1
    driver: str
    timeout: Annotated[Number, Field(gt=0, le=600)] = 10.0  # s to wait for the vehicle at first
    navigation: Navigation = Navigation()
    detector: Reference | None = None  # a function that returns what the camera or sonar sees now


class DeadmanLink(Link):
    """A link to a vehicle whose dead-man timer cannot be read, and so has to be declared."""

    deadman: Deadman  # s without a command after which the vehicle stops its own thrusters

    @model_validator(mode="before")
    @classmethod
    def _explain_deadman(cls, data: Any) -> Any:
        if isinstance(data, dict) and not any(str(key).lower().startswith("dead") for key in data):
            raise FieldError(
                "the file needs 'deadman': the seconds without a command after which the vehicle "
                "stops its own thrusters. Without such a timer they run on if this program dies"
            )
        return data


class CustomLink(DeadmanLink):
    """A link to the user's own subclass of `Driver`."""

    driver: Reference
    options: dict[str, Any] = Field(default_factory=dict)  # for that class to read
