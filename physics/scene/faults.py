"""A scenario's `faults`: what goes wrong in a simulated dive, and when."""

from typing import Annotated, Literal, Self, get_args

from pydantic import Field, model_validator

from physics.scene.world import WaterSpeed
from vehicle.conditions import Condition, Share
from vehicle.errors import InputError
from vehicle.files import Count, FieldError, NonNegative, Number, Positive, unknown_name
from vehicle.files.keyed import Keyed
from vehicle.spec import VehicleSpec
from vehicle.state import VehicleState

DistanceOffset = Annotated[Number, Field(ge=-1e6, le=1e6, description="m")]
AngleOffset = Annotated[Number, Field(ge=-180, le=180, description="degrees")]
RateOffset = Annotated[Number, Field(ge=-1e4, le=1e4, description="degrees/s")]
SpeedOffset = Annotated[Number, Field(ge=-1000, le=1000, description="m/s")]
ForceOffset = Annotated[Number, Field(ge=-1000, le=1000, description="m/s²")]
Delay = Annotated[Number, Field(ge=0, le=10, description="s, on top of its latency")]
OutlierSize = Annotated[Number, Field(gt=0, le=1e12, description="standard deviations")]
SensorName = Literal["attitude", "accelerometer", "depth", "velocity", "altitude", "fix", "ranges"]


class Fault(Keyed):
    """It begins once: at the first instant, from `at` onward, at which `when` holds."""

    at: NonNegative = Field(0.0, description="s after launch")
    when: Condition | None = Field(None, description="a condition on the measured state")

    def is_due(self, time: float, state: VehicleState | None) -> bool:
        """`state` is the latest that has been measured, if any has."""
        holds = self.when is None or (state is not None and self.when.holds(state))
        return holds and time >= self.at - 1e-9

    def check_fits(self, spec: VehicleSpec) -> None:
        """Raise `InputError` if this cannot happen to that vehicle."""


class TransientFault(Fault):
    """A fault that may pass."""

    seconds: Positive | None = Field(None, description="s that it lasts; for good if left out")


class Leak(Fault, name="leak"):
    """The leak sensor trips."""

    flooding: Number = Field(0.0, ge=0, le=1000, description="litres per minute taken on")


class BatteryDrop(Fault, name="battery"):
    """The charge drops at once. An empty battery stops the thrusters."""

    level: Share = Field(0.1, description="the share of charge that is left")


class DvlLoss(TransientFault, name="dvl_loss"):
    """No velocity and no altitude are measured."""


class DvlFrozen(TransientFault, name="dvl_frozen"):
    """The DVL repeats its last velocity as valid."""

    zero: bool = Field(False, description="report zeros instead")


class DvlDropouts(TransientFault, name="dvl_dropouts"):
    """The DVL loses samples in bursts. This replaces the vehicle file's `dropout` and `burst`."""

    fraction: Number = Field(0.4, ge=0, lt=1, description="of the samples that are lost")
    burst: Number = Field(1.0, ge=0, le=600, description="s that a dropout lasts on average")


class AltitudeLoss(TransientFault, name="altitude_loss"):
    """No altitude is measured. The DVL's velocity continues."""


class AltitudeFrozen(TransientFault, name="altitude_frozen"):
    """The last altitude is repeated as if it were new."""


class AccelerometerLoss(TransientFault, name="accelerometer_loss"):
    """The accelerometer stops reporting."""


class AccelerometerFrozen(TransientFault, name="accelerometer_frozen"):
    """The accelerometer repeats its last values as if they were new."""


class DepthStale(TransientFault, name="depth_stale"):
    """The depth sensor falls silent."""


class DepthFrozen(TransientFault, name="depth_frozen"):
    """The depth sensor repeats its last value as if it were new."""


class AttitudeStale(TransientFault, name="attitude_stale"):
    """The attitude sensor and the gyros fall silent."""


class AttitudeFrozen(TransientFault, name="attitude_frozen"):
    """The attitude sensor and the gyros repeat their last values as if they were new."""


class RangesLoss(TransientFault, name="ranges_loss"):
    """The range beams fall silent."""


class FixLoss(TransientFault, name="fix_loss"):
    """No GPS, USBL or tracker fix arrives."""


class LinkLoss(TransientFault, name="link_loss"):
    """No telemetry or command gets through. The last command holds for 0.5 s, then neutral."""


class LoopStall(Fault, name="loop_stall"):
    """The control loop misses its ticks. The last command holds for 0.5 s, then neutral."""

    seconds: Number = Field(2.0, gt=0, le=600, description="s that it lasts")


class ThrusterLoss(TransientFault, name="thruster_loss"):
    """A thruster gives less thrust, or none, and says nothing of it."""

    thruster: Count | str = Field(1, description="its name, or its number from 1")
    remaining: Share = Field(0.0, description="the share of its thrust that is left")

    def index(self, spec: VehicleSpec) -> int:
        names = [thruster.name for thruster in spec.thrusters]
        if isinstance(self.thruster, int) and self.thruster <= len(names):
            return self.thruster - 1
        if self.thruster in names:
            return names.index(str(self.thruster))
        if isinstance(self.thruster, int):
            raise InputError(f"{spec.name} has {len(names)} thrusters, not {self.thruster}")
        raise InputError(unknown_name("thruster", self.thruster, names))

    def check_fits(self, spec: VehicleSpec) -> None:
        self.index(spec)


class Stuck(TransientFault, name="stuck"):
    """The vehicle is held fast, as by a net."""


class Collision(Fault, name="collision"):
    """A blow on the bow, from something that is not in the scene. It counts as a contact."""

    speed: Number = Field(0.3, gt=0, le=3, description="m/s at which it throws the vehicle astern")


class PayloadChange(TransientFault, name="payload"):
    """The vehicle drops something, or picks it up."""

    buoyancy: Number = Field(description="N gained; negative makes the vehicle heavier")

    def check_fits(self, spec: VehicleSpec) -> None:
        if abs(self.buoyancy) >= spec.buoyancy:
            raise InputError(f"a payload must change less than the {spec.buoyancy:g} N of buoyancy")


class Fouling(TransientFault, name="fouling"):
    """Growth, weed or a snagged line adds drag on every axis."""

    drag: Number = Field(2.0, ge=0.1, le=100, description="times the drag that it had")


class Gust(TransientFault, name="gust"):
    """A current on top of the world's."""

    north: WaterSpeed = Field(0.0, description="m/s")
    east: WaterSpeed = Field(0.0, description="m/s")
    down: WaterSpeed = Field(0.0, description="m/s")


class SensorBias(TransientFault, name="sensor_bias"):
    """Offsets are added to what the sensors report."""

    depth: DistanceOffset = 0.0
    altitude: DistanceOffset = 0.0
    roll: AngleOffset = 0.0
    pitch: AngleOffset = 0.0
    heading: AngleOffset = 0.0
    roll_rate: RateOffset = 0.0
    pitch_rate: RateOffset = 0.0
    yaw_rate: RateOffset = 0.0
    surge: SpeedOffset = 0.0
    sway: SpeedOffset = 0.0
    heave: SpeedOffset = 0.0
    force_forward: ForceOffset = 0.0
    force_right: ForceOffset = 0.0
    force_down: ForceOffset = 0.0
    north: DistanceOffset = Field(0.0, description="m, on every position fix")
    east: DistanceOffset = Field(0.0, description="m, on every position fix")
    ranges: DistanceOffset = Field(0.0, description="m, on every echo")
    beam: Count | None = Field(None, description="limits `ranges` to one beam, numbered from 1")
    ramp: NonNegative = Field(0.0, description="s over which the offsets grow from zero")

    @model_validator(mode="after")
    def _check_offsets(self) -> Self:
        _require_nonzero(self, "an offset", exclude=("beam", "ramp"))
        if self.beam is not None and not self.ranges:
            raise FieldError("`beam` needs an offset in `ranges`", "beam")
        return self

    def check_fits(self, spec: VehicleSpec) -> None:
        beam_count = len(spec.sensors.ranges.bearings) if spec.sensors.ranges else 0
        if self.beam is not None and self.beam > beam_count:
            raise InputError(f"beam is {self.beam}, but {spec.name} has {beam_count} range beams")


class SensorDelay(TransientFault, name="sensor_delay"):
    """Samples arrive late, with the true time of their measurement."""

    depth: Delay = 0.0
    attitude: Delay = Field(0.0, description="s, also for the gyros and the accelerometer")
    velocity: Delay = 0.0
    altitude: Delay = 0.0

    @model_validator(mode="after")
    def _check_delays(self) -> Self:
        _require_nonzero(self, "a delay")
        return self


class SensorOutliers(TransientFault, name="sensor_outliers"):
    """Isolated samples have one wrong value. The size of the error is log-uniform."""

    probability: Number = Field(0.001, gt=0, le=0.5, description="for each sample of each sensor")
    sensors: tuple[SensorName, ...] = Field(
        get_args(SensorName), min_length=1, description="the sensors that are affected"
    )
    min_size: OutlierSize = 4.0
    max_size: OutlierSize = 100_000.0

    @model_validator(mode="after")
    def _check_sizes(self) -> Self:
        if self.min_size > self.max_size:
            cause = f"min_size ({self.min_size:g}) must not exceed max_size ({self.max_size:g})"
            raise FieldError(cause, "min_size")
        return self


class SkillFault(TransientFault, name="skill"):
    """The skill goes wrong. This one acts on the controller, so the scene ignores it."""

    behaviour: Literal["random", "full", "inverted", "nan", "crash"] = Field(
        "nan", description="what it does instead"
    )


def _require_nonzero(fault: TransientFault, quantity: str, exclude: tuple[str, ...] = ()) -> None:
    names = [
        name
        for name in type(fault).model_fields
        if name not in (*TransientFault.model_fields, *exclude)
    ]
    if not any(getattr(fault, name) for name in names):
        raise FieldError(f"give {quantity} to {', '.join(names[:-1])} or {names[-1]}")
