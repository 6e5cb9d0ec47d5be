"""The table of measurement channels: each sensor's noise, gate and timing."""

import math

import numpy as np

from vehicle.navigation import layout
from vehicle.navigation.samples import Sensor
from vehicle.records import build_dtype
from vehicle.spec import VehicleSpec
from vehicle.state import Records

MISSED_SAMPLE_COUNT = 3  # in a row, after which the DVL has lost bottom lock
LATENCY_MARGIN = 0.25  # s beyond a sensor's stated latency at which it counts as late
ALTITUDE_NOISE = 0.01  # m
MAX_DISTANCE = 12_000.0  # m of depth or altitude


def compute_lock_timeout(spec: VehicleSpec) -> float:
    """Return the age in seconds beyond which a DVL sample no longer shows bottom lock."""
    dvl = spec.sensors.dvl
    return dvl.latency + MISSED_SAMPLE_COUNT / dvl.rate + spec.control_period


def build_channel_parameters(spec: VehicleSpec) -> Records:
    """Return one `layout.ChannelParameters` record for each channel."""
    sensors, dvl = spec.sensors, spec.sensors.dvl
    tilt_noise, margin = sensors.imu.attitude_noise, LATENCY_MARGIN + spec.control_period / 2
    dvl_timeout = compute_lock_timeout(spec) - dvl.latency
    defaults = {"value_count": 3, "gate_sigmas": 6.0, "latency": margin, "timeout": 0.7}
    table = {
        layout.GYRO_CHANNEL: {
            "sensor": Sensor.ATTITUDE,
            "first_value": 3,
            "noise": math.radians(sensors.imu.gyro_noise),
            "max_value": 40.0,
            "min_gate": 0.1,
        },
        layout.ANGLES_CHANNEL: {
            "sensor": Sensor.ATTITUDE,
            "noise": np.radians([tilt_noise, tilt_noise, sensors.compass.noise]),
            "max_value": 2 * math.tau,
            "min_gate": math.radians(1.0),
            "min_jump": np.radians([4.0, 4.0, 2.0]),
            "max_rate": 3.0,
            "max_rate_error": 0.1,
        },
        layout.FORCE_CHANNEL: {
            "sensor": Sensor.ACCELEROMETER,
            "noise": sensors.imu.accelerometer_noise,
            "max_value": 400.0,
            "min_gate": 0.5,
        },
        layout.DEPTH_CHANNEL: {
            "sensor": Sensor.DEPTH,
            "value_count": 1,
            "noise": sensors.depth.noise,
            "max_value": MAX_DISTANCE,
            "min_gate": 0.04,
            "min_jump": 0.15,
            "max_rate": 1.0,
            "max_rate_error": 0.15,
        },
        layout.VELOCITY_CHANNEL: {
            "sensor": Sensor.VELOCITY,
            "noise": dvl.noise,
            "max_value": 20.0,
            "min_gate": 0.04,
            "latency": dvl.latency + margin,
            "timeout": dvl_timeout,
        },
        layout.ALTITUDE_CHANNEL: {
            "sensor": Sensor.ALTITUDE,
            "value_count": 1,
            "noise": ALTITUDE_NOISE,
            "max_value": MAX_DISTANCE,
            "gate_sigmas": 4.0,
            "min_gate": 0.12,
            "min_jump": 0.2,
            "latency": dvl.latency + margin,
            "timeout": max(3.0, dvl_timeout),
        },
        layout.FIX_CHANNEL: {
            "sensor": Sensor.FIX,
            "value_count": 2,
            "max_value": 10 * MAX_DISTANCE,
            "gate_sigmas": 4.0,
            "latency": 12.0,
            "timeout": 10.0,
        },
    }
    records = np.zeros(layout.CHANNEL_COUNT, build_dtype(layout.ChannelParameters))
    for index, fields in table.items():
        for name, value in (defaults | fields).items():  # type: ignore[operator]
            records[name][index] = value
    return records
