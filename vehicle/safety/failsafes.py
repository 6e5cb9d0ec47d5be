"""A scenario's `failsafes`: what the supervisor does about each kind of trouble."""

from enum import StrEnum, auto
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from vehicle.files import FieldError, FileModel, Number, Positive

DEFAULT_DISARM_TIMEOUT = 2.5  # s: ArduSub 4.5 disarms itself then, and cannot be set otherwise
OVERHEAD_DISARM_TIMEOUT = 20.0  # s: the default where a disarmed vehicle would be lost
MIN_RESPONSE_WINDOW = 0.5  # s by which the default exceeds `after` of `link_loss` and `stall`

Response = Annotated[
    Literal["warn", "hold", "return", "surface", "ascend", "off"],
    Field(description="the response; `ascend` is open-loop, and `off` stops the thrusters"),
]
Fraction = Annotated[Number, Field(ge=0, lt=1)]


class Failsafe(FileModel):
    """Written as its action alone, or as a mapping that also sets its threshold."""

    shorthand = "action"

    action: Response = "surface"


class LowBattery(Failsafe):
    action: Response = "return"
    level: Fraction = Field(
        0.2, description="the share of charge left; more if the way home needs it"
    )


class BatteryReserve(Failsafe):
    level: Fraction = Field(0.05, description="the share of charge beyond that needed to surface")


class DvlLoss(Failsafe):
    after: Positive = Field(15.0, description="s without a velocity")
    first_lock: Positive = Field(60.0, description="s allowed for finding the bottom after launch")


class SensorLoss(Failsafe):
    action: Response = "ascend"
    after: Positive = Field(1.0, description="s stale or frozen")


class RangesLoss(Failsafe):
    action: Response = "warn"
    after: Positive = Field(3.0, description="s without a reading")


class TimeoutFailsafe(Failsafe):
    after: Positive = Field(2.0, description="s of silence")


class PersistenceFailsafe(Failsafe):
    after: Positive = Field(20.0, description="s that it must last")


class Lost(Failsafe):
    uncertainty: Positive = Field(
        50.0, description="m; less if that leaves no room inside the fence"
    )


class MissionTime(Failsafe):
    after: Positive | None = Field(None, description="s from arming; no limit if left out")


class FailsafeCause(StrEnum):
    """The fields of `Failsafes` that hold a `Failsafe`."""

    LEAK = auto()
    BATTERY = auto()
    BATTERY_RESERVE = auto()
    DVL_LOSS = auto()
    DEPTH_SENSOR = auto()
    ATTITUDE_SENSOR = auto()
    RANGES_LOSS = auto()
    LINK_LOSS = auto()
    STALL = auto()
    THRUSTER = auto()
    STUCK = auto()
    COLLISION = auto()
    LOST = auto()
    BREACH = auto()
    MISSION_TIME = auto()
    MISSION_FAILURE = auto()


class Failsafes(FileModel):
    leak: Failsafe = Field(Failsafe(), description="the leak sensor trips")
    battery: LowBattery = Field(LowBattery(), description="the battery is low")
    battery_reserve: BatteryReserve = Field(
        BatteryReserve(), description="the battery has little more than surfacing needs"
    )
    dvl_loss: DvlLoss = Field(DvlLoss(), description="the DVL has no bottom lock")
    depth_sensor: SensorLoss = Field(SensorLoss(), description="depth is stale or frozen")
    attitude_sensor: SensorLoss = Field(SensorLoss(), description="attitude is stale or frozen")
    ranges_loss: RangesLoss = Field(RangesLoss(), description="the range beams fall silent")
    link_loss: TimeoutFailsafe = Field(
        TimeoutFailsafe(), description="nothing is heard from the vehicle"
    )
    stall: TimeoutFailsafe = Field(
        TimeoutFailsafe(), description="the control loop has missed its ticks"
    )
    thruster: Failsafe = Field(Failsafe(), description="a thruster does not answer")
    stuck: PersistenceFailsafe = Field(
        PersistenceFailsafe(), description="the vehicle pushes and does not move"
    )
    collision: Failsafe = Field(Failsafe(), description="the vehicle is stopped by a blow")
    lost: Lost = Field(Lost(), description="the position is too uncertain")
    breach: PersistenceFailsafe = Field(
        PersistenceFailsafe(), description="it is outside a limit, and not getting back"
    )
    mission_time: MissionTime = Field(MissionTime(), description="the dive has taken too long")
    mission_failure: Failsafe = Field(Failsafe(), description="the mission fails or raises")
    disarm_after: Annotated[Number, Field(ge=0.5, le=120)] | None = Field(
        None,
        description="s of silence or stall that end the dive, disarmed; by default 2.5, 20 with "
        "`overhead`, and at least 0.5 more than `after` of `link_loss` and `stall`",
    )
    overhead: Literal["return", "hold", "off"] | None = Field(
        None, description="what replaces surfacing, under ice or a ship"
    )
    opening: Positive = Field(
        1.0, description="m: the radius of open water around the launch point, with `overhead`"
    )
    hold_time: Positive = Field(60.0, description="s before a failsafe's hold becomes surfacing")
    healthy_spell: Positive = Field(
        10.0, description="s before a skill gets control back; doubles with each fault"
    )

    @model_validator(mode="after")
    def _check_timeouts(self) -> Self:
        for name, setting in ("link_loss", self.link_loss), ("stall", self.stall):
            if name in self.model_fields_set and setting.after >= self.disarm_timeout:
                raise FieldError(
                    f"{name}.after={setting.after:g} can never be reached: the dive ends at "
                    f"disarm_after={self.disarm_timeout:g}",
                    name,
                )
        return self

    @property
    def disarm_timeout(self) -> float:
        """`disarm_after`, or its default."""
        default = DEFAULT_DISARM_TIMEOUT if self.overhead is None else OVERHEAD_DISARM_TIMEOUT
        response_time = max(self.link_loss.after, self.stall.after)
        return self.disarm_after or max(default, response_time + MIN_RESPONSE_WINDOW)

    def get_responses(self) -> dict[FailsafeCause, str]:
        """Return the configured action of every failsafe."""
        return {
            FailsafeCause(name): setting.action
            for name, setting in self
            if isinstance(setting, Failsafe)
        }

    @property
    def abort_description(self) -> str:
        """What an abort does, for the operator."""
        return {
            None: "End the mission and surface.",
            "return": "End the mission, return to the launch point and surface there.",
            "hold": "End the mission and hold position.",
            "off": "End the mission and stop the thrusters.",
        }[self.overhead]
