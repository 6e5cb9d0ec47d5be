"""How the vehicles of a fleet differ from their file: the scored suites, and training's mix."""

import math
from typing import Annotated

from pydantic import AfterValidator, Field

from vehicle.files import FileModel, NonNegative, Number
from vehicle.spec import VehicleSpec

# Errors of buoyancy are stated for a vehicle with at least this much heave thrust (N), and shrink
# in proportion for a weaker one.
FULL_HEAVE_THRUST = 60.0


def _ordered(span: tuple[float, float]) -> tuple[float, float]:
    if span[0] > span[1]:
        raise ValueError("a span is written [lowest, highest]")
    return span


Share = Annotated[Number, Field(ge=0, le=1)]
Spread = Annotated[Number, Field(ge=0, lt=1)]
Span = Annotated[tuple[Share, Share], AfterValidator(_ordered)]


class Sensing(FileModel):
    """One kind of velocity sensing. Each vehicle draws its own figures from the spans."""

    weight: Annotated[Number, Field(gt=0)] = 1.0
    interval: Span = (0.0, 0.0)  # s between samples of u, v, w; at least one tick
    latency: Span = (0.0, 0.0)  # s
    noise: Span = (0.003, 0.003)  # m/s
    gyro_noise: Span = (0.003, 0.003)  # rad/s
    dropout: Span = (0.0, 0.0)
    late_commands: Share = 0.0  # the chance that commands arrive later than the file says


class Conditions(FileModel):
    """Uniform draws per vehicle. A spread is the largest share by which a figure may differ."""

    added_mass: Spread = 0.0
    drag: Spread = 0.0
    thruster_gain: Spread = 0.0
    thruster_lag: Spread = 0.0
    buoyancy: NonNegative = 0.0  # ± N
    trim: Spread = 0.0  # the centre of gravity moves by this share of its drop below the buoyancy
    current: NonNegative = 0.0  # ± m/s, north and east
    damaged: Share = 0.0  # the share of vehicles with one weak thruster
    damaged_gain: Span = (0.3, 0.3)
    damaged_buoyancy: NonNegative = 6.0  # a further ± N
    attitude_noise: NonNegative = 0.0  # up to this, in rad
    sensing: Annotated[tuple[Sensing, ...], Field(min_length=1)] = (Sensing(),)
    latest: Annotated[Number, Field(ge=0, le=0.3)] = 0.0  # s; late commands lose at least a tick
    own_sensors: Share = 0.0  # the share of vehicles that sense as the vehicle file says
    moving_start: Share = 0.0  # the share that do not start level and at rest


FIELD_SENSING = Sensing(
    interval=(0.2, 0.2),
    latency=(0.2, 0.2),
    noise=(0.005, 0.005),
    dropout=(0.065, 0.065),
    late_commands=1.0,
)
VARIED = Conditions(added_mass=0.25, drag=0.3, thruster_gain=0.15, buoyancy=4.0, current=0.08)
SUITES = {
    "varied": VARIED,
    "damaged": VARIED.model_copy(update={"damaged": 1.0}),
    "field": VARIED.model_copy(update={"sensing": (FIELD_SENSING,)}),
}


class TrainingConditions(Conditions):
    """Wider than every suite, with sensor delay from zero upward."""

    added_mass: Spread = 0.3
    drag: Spread = 0.35
    thruster_gain: Spread = 0.18
    thruster_lag: Spread = 0.15
    buoyancy: NonNegative = 5.0
    trim: Spread = 0.1
    current: NonNegative = 0.13
    damaged: Share = 0.35
    damaged_gain: Span = (0.2, 0.5)
    attitude_noise: NonNegative = 0.003
    sensing: Annotated[tuple[Sensing, ...], Field(min_length=1)] = (
        Sensing(weight=0.5, noise=(0.001, 0.005), gyro_noise=(0.001, 0.005), late_commands=0.15),
        FIELD_SENSING.model_copy(update={"weight": 0.25}),
        Sensing(
            weight=0.25,
            interval=(0.0, 0.3),
            latency=(0.0, 0.3),
            noise=(0.001, 0.008),
            gyro_noise=(0.001, 0.007),
            dropout=(0.0, 0.2),
            late_commands=0.5,
        ),
    )
    latest: Annotated[Number, Field(ge=0, le=0.3)] = 0.12
    own_sensors: Share = 0.1
    moving_start: Share = 0.4


def own_sensing(spec: VehicleSpec) -> Sensing:
    dvl, gyro_noise = spec.sensors.dvl, math.radians(spec.sensors.imu.gyro_noise)
    return Sensing.model_construct(
        interval=(1 / dvl.rate, 1 / dvl.rate),
        latency=(dvl.latency, dvl.latency),
        noise=(dvl.noise, dvl.noise),
        gyro_noise=(gyro_noise, gyro_noise),
        dropout=(dvl.dropout, dvl.dropout),
        late_commands=0.5,
    )


def buoyancy_scale(spec: VehicleSpec) -> float:
    return min(1.0, float(spec.authority[2]) / FULL_HEAVE_THRUST)
