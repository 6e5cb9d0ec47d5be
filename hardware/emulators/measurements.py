"""The sample rows of one step, by sensor. Each `time` is when it was measured, in emulator time."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from vehicle.frames import Vector
from vehicle.navigation.samples import SAMPLE_SENSOR, SAMPLE_TIME, SAMPLE_VALUES, Sensor
from vehicle.state import Array


class AttitudeSample(NamedTuple):
    time: float
    attitude: Vector  # roll, pitch, yaw
    rates: Vector  # p q r


class VectorSample(NamedTuple):
    time: float
    vector: Vector  # forward, right, down


class DistanceSample(NamedTuple):
    time: float
    metres: float


class RangesSample(NamedTuple):
    time: float
    ranges: Array


class Fix(NamedTuple):
    time: float
    north: float
    east: float
    noise: float  # m, the standard deviation along each axis


@dataclass(slots=True)
class Measurements:
    attitude: AttitudeSample | None = None
    force: VectorSample | None = None  # the accelerometer's specific force
    depth: DistanceSample | None = None
    velocity: VectorSample | None = None
    altitude: DistanceSample | None = None
    ranges: RangesSample | None = None
    fixes: tuple[Fix, ...] = ()


def group_samples(rows: Array, time_offset: float) -> Measurements:
    """Return each sensor's last row, whatever its status, with `time_offset` added to its time."""
    measurements = Measurements()
    ranges: dict[int, float] = {}  # by beam
    for row in rows.tolist():
        time, values = row[SAMPLE_TIME] + time_offset, row[SAMPLE_VALUES:]
        vector = values[0], values[1], values[2]
        match row[SAMPLE_SENSOR]:
            case Sensor.ATTITUDE:
                rates = values[3], values[4], values[5]
                measurements.attitude = AttitudeSample(time, vector, rates)
            case Sensor.ACCELEROMETER:
                measurements.force = VectorSample(time, vector)
            case Sensor.DEPTH:
                measurements.depth = DistanceSample(time, values[0])
            case Sensor.VELOCITY:
                measurements.velocity = VectorSample(time, vector)
            case Sensor.ALTITUDE:
                measurements.altitude = DistanceSample(time, values[0])
            case Sensor.FIX:
                measurements.fixes += (Fix(time, *vector),)
            case Sensor.RANGES:
                ranges.update(enumerate(values[1:], start=int(values[0])))
                sweep = [ranges[beam] for beam in sorted(ranges) if not math.isnan(ranges[beam])]
                measurements.ranges = RangesSample(time, np.array(sweep))
    return measurements
