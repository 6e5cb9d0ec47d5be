"""The sensors of a vehicle file. Noise figures are standard deviations."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from vehicle.files import FileModel, NonNegative, Number, Positive

Rate = Annotated[Number, Field(ge=0.01)]  # Hz


class Dvl(FileModel):
    """A Doppler velocity log, which also measures altitude."""

    rate: Rate = 5.0
    latency: Annotated[Number, Field(ge=0, le=1)] = 0.2  # s: a sample's age when it arrives
    noise: NonNegative = 0.005  # m/s
    dropout: Annotated[Number, Field(ge=0, lt=1)] = 0.065  # the share of samples lost
    burst: Annotated[Number, Field(ge=0, le=600)] = 0.0  # mean s of a dropout; 0: independent
    resolution: NonNegative = 0.0  # m/s between the values that it can report
    scale_error: NonNegative = 0.01  # the share of the speed, constant over a dive
    min_range: NonNegative = 0.05  # m of altitude within which it keeps bottom lock
    max_range: Positive = 50.0

    @model_validator(mode="after")
    def _check_ranges(self) -> Self:
        if self.min_range >= self.max_range:
            raise ValueError("min_range must be less than max_range")
        return self


class Imu(FileModel):
    gyro_noise: NonNegative = 0.17  # degrees/s
    attitude_noise: NonNegative = 0.08  # degrees of roll and pitch
    gyro_bias: NonNegative = 0.02  # degrees/s: the limit of a constant error on each axis
    accelerometer_noise: NonNegative = 0.1  # m/s², as logged by a BlueROV2 Heavy at rest
    accelerometer_bias: NonNegative = 0.1  # m/s²: the limit of a constant error on each axis


class Compass(FileModel):
    noise: NonNegative = 0.2  # degrees
    bias: NonNegative = 0.5  # degrees, constant over a dive


class DepthSensor(FileModel):
    noise: NonNegative = 0.0024  # m
    resolution: NonNegative = 0.0  # m between the values that it can report


class RangeBeams(FileModel):
    """A level fan of sonar beams."""

    bearings: Annotated[list[Number], Field(min_length=1, max_length=64)]  # degrees to starboard
    max_range: Positive = 10.0  # m
    rate: Rate = 5.0
    noise: NonNegative = 0.02  # m


class Gps(FileModel):
    """A receiver that gives fixes at the surface."""

    rate: Rate = 1.0
    noise: Positive = 1.5  # m


class Detector(FileModel):
    """A camera or sonar that recognises pipes and targets."""

    range: Positive = 5.0  # m
    field_of_view: Annotated[Number, Field(gt=0, le=360)] = 120.0  # degrees


class Sensors(FileModel):
    dvl: Dvl = Dvl()
    imu: Imu = Imu()
    compass: Compass = Compass()
    depth: DepthSensor = DepthSensor()
    ranges: RangeBeams | None = None
    gps: Gps | None = None
    detector: Detector | None = None
