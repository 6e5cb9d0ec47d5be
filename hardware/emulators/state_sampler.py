"""Samples made from a `VehicleState`, for a served vehicle that cannot supply raw ones."""

import math

import numpy as np

from hardware.emulators.measurements import (
    AttitudeSample,
    DistanceSample,
    Measurements,
    RangesSample,
    VectorSample,
)
from hardware.emulators.schedule import Schedule
from vehicle import VehicleSpec, VehicleState
from vehicle.frames import Vector, down_in_body
from vehicle.spec import GRAVITY
from vehicle.state import Array

MAX_SAMPLE_AGE = 2.0  # s; an older reading is not a new sample
MIN_NOISE = 1e-4  # in each sensor's unit, so that no sample at rest repeats the previous one


class StateSampler:
    def __init__(self, spec: VehicleSpec) -> None:
        self._sensors = spec.sensors
        self._sample_times: dict[str, float] = {}  # by sensor, on the vehicle's clock
        self._schedule = Schedule()
        self._rng = np.random.default_rng(0)

    def sample_in_motion(self, state: VehicleState, now: float) -> Measurements:
        """Return the readings of `state` whose ages show that they are new."""

        def is_new(sensor: str, age: float) -> bool:
            sample_time, previous = state.time - age, self._sample_times.get(sensor, -math.inf)
            self._sample_times[sensor] = sample_time
            return sample_time > previous + 1e-6 and age < MAX_SAMPLE_AGE

        samples = Measurements()
        if state.specific_force:
            samples.force = VectorSample(now, state.specific_force)
        if is_new("attitude", state.attitude_age):
            angles, rates = _to_vector(state.attitude), _to_vector(state.velocity[3:])
            samples.attitude = AttitudeSample(now - state.attitude_age, angles, rates)
        if is_new("depth", state.depth_age):
            samples.depth = DistanceSample(now - state.depth_age, state.position.item(2))
        if is_new("velocity", state.velocity_age):
            velocity = _to_vector(state.velocity[:3])
            samples.velocity = VectorSample(now - state.velocity_age, velocity)
        if is_new("altitude", state.altitude_age) and state.altitude is not None:
            samples.altitude = DistanceSample(now - state.altitude_age, state.altitude)
        if is_new("ranges", state.ranges_age) and state.ranges is not None:
            samples.ranges = RangesSample(now - state.ranges_age, state.ranges)
        return samples

    def sample_at_rest(self, state: VehicleState, now: float) -> Measurements:
        """Return what the vehicle file's sensors read, with fresh noise, at rest in that pose."""

        def add_noise(values: Array, std: float | Array) -> Array:
            return np.asarray(self._rng.normal(values, np.maximum(std, MIN_NOISE)))

        sensors, samples, zeros = self._sensors, Measurements(), np.zeros(3)
        imu, dvl, fan = sensors.imu, sensors.dvl, sensors.ranges
        angle_std = np.radians([imu.attitude_noise, imu.attitude_noise, sensors.compass.noise])
        angles = _to_vector(add_noise(state.attitude, angle_std))
        rates = _to_vector(add_noise(zeros, math.radians(imu.gyro_noise)))
        samples.attitude = AttitudeSample(now, angles, rates)
        depth = add_noise(state.position[2:], sensors.depth.noise)
        samples.depth = DistanceSample(now, depth.item())
        if state.specific_force:
            force = -GRAVITY * np.array(down_in_body(*_to_vector(state.attitude)[:2]))
            samples.force = VectorSample(now, _to_vector(add_noise(force, imu.accelerometer_noise)))
        if state.altitude is not None and self._schedule.is_due("dvl", now, 1 / dvl.rate):
            ping_time = now - dvl.latency
            samples.velocity = VectorSample(ping_time, _to_vector(add_noise(zeros, dvl.noise)))
            altitude = add_noise(np.array(state.altitude), sensors.depth.noise)
            samples.altitude = DistanceSample(ping_time, altitude.item())
        if fan and state.ranges is not None and self._schedule.is_due("ranges", now, 1 / fan.rate):
            samples.ranges = RangesSample(now, np.abs(add_noise(state.ranges, fan.noise)))
        return samples


def _to_vector(values: Array) -> Vector:
    x, y, z = values.tolist()
    return x, y, z
