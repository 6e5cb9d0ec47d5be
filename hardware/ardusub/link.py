"""The link file of an ArduSub vehicle."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from hardware.ardusub.transport import parse_endpoint
from hardware.link import BatteryVolts, Link, Offset
from hardware.sensing.waterlinked import WaterLinked
from vehicle.files import FieldError, FileModel, NonNegative, Number

SystemId = Annotated[int, Field(strict=True, ge=1, le=255)]
Pulse = Annotated[int, Field(strict=True, ge=800, le=2200)]  # µs


def _check_endpoint(endpoint: str) -> str:
    parse_endpoint(endpoint)
    return endpoint


class DepthSensor(FileModel):
    barometer: Literal[1, 2, 3] = 2  # which of the autopilot's is in the water
    offset: tuple[Offset, Offset, Offset] = (0.0, 0.0, 0.0)  # m from the body origin
    surface_pressure: Annotated[Number, Field(ge=500, le=1100)] | None = None  # hPa


class Output(FileModel):
    servo: Annotated[int, Field(strict=True, ge=1, le=32)] | None = None
    relay: Annotated[int, Field(strict=True, ge=0, le=15)] | None = None
    low: Pulse = 1100  # for a value of 0
    high: Pulse = 1900

    @model_validator(mode="after")
    def _check_one(self) -> Self:
        if (self.servo is None) == (self.relay is None):
            raise ValueError("give either a servo output or a relay")
        return self


class ArduSubLink(Link):
    driver: Literal["ardusub"]
    endpoint: Annotated[str, AfterValidator(_check_endpoint)]
    vehicle_id: SystemId = 1
    pilot_id: SystemId = 255  # the ground station's
    system_id: SystemId = 245  # this program's
    write_station_id: bool = False  # consent to set the obeyed ID to `system_id` while armed
    hand_back_timeout: Annotated[Number, Field(ge=1, le=86_400)] = 600.0  # s, for the guardian
    velocity: Literal["dvl", "autopilot"] = "dvl"
    dvl: WaterLinked | None = None
    depth: DepthSensor = DepthSensor()
    sounder_offset: Offset = 0.0  # m from the body origin down to a downward range sensor
    beam_offset: NonNegative = 0.0  # m from the body origin out to the level range sensors
    battery: BatteryVolts | None = None
    payloads: dict[str, Output] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _check_consistent(self) -> Self:
        if self.system_id in (self.pilot_id, self.vehicle_id):
            raise FieldError(
                "system_id must differ from pilot_id and vehicle_id. Under the pilot's ID an idle "
                "ground station would fight every command, and hide our death from the failsafe",
                "system_id",
            )
        if (self.velocity == "dvl") != (self.dvl is not None):
            raise FieldError(
                "give either `dvl: {host: ...}` for a Water Linked DVL, or `velocity: autopilot` "
                "for the autopilot's own estimate",
                "velocity",
            )
        return self
