"""The table of a vehicle's sensors. A channel turns up to six consecutive signals into samples.

To add a sensor, give it a signal in `signals.py` and an entry in `list_channels`.
"""

import math
from typing import Any

import numpy as np

from physics.scene.world import Tracker, Usbl, World
from physics.sensors.signals import (
    ALTITUDE_SIGNAL,
    ATTITUDE_SIGNAL,
    DEPTH_SIGNAL,
    FORCE_SIGNAL,
    POSITION_SIGNAL,
    RANGES_SIGNAL,
    SUBMERGENCE_SIGNAL,
    VELOCITY_SIGNAL,
)
from vehicle.navigation.samples import BEAMS_PER_SAMPLE, VALUE_COUNT, Sensor
from vehicle.spec import VehicleSpec
from vehicle.state import Records

ALTITUDE_NOISE = 0.01  # m
ANTENNA_HEIGHT = 0.25  # m above the top of the hull
GPS_CORRELATION_TIME = 10.0  # s

# Indices into a channel's `streams`.
NOISE_STREAM, DROPOUT_STREAM, OUTLIER_STREAM = range(3)

FAULT_FIELDS = [
    ("is_silent", "?"),
    ("is_frozen", "?"),
    ("is_zeroed", "?"),
    ("delay", "f8"),  # s, added to `latency`
    ("offset", "f8", VALUE_COUNT),
    ("outlier_probability", "f8"),
    ("outlier_min_size", "f8"),  # standard deviations
    ("outlier_max_size", "f8"),
]
CHANNEL_DTYPE = np.dtype(
    [
        ("sensor", "i8"),
        ("first_signal", "i8"),
        ("first_value", "i8"),  # the index, among a sample's values, of the first measured one
        ("value_count", "i8"),  # of measured values
        ("constants", "f8", VALUE_COUNT),  # a sample's other values
        ("interval", "f8"),  # s between samples; at most one is taken on a tick
        ("latency", "f8"),  # s, rounded to whole ticks
        ("noise", "f8", VALUE_COUNT),  # standard deviations
        ("correlation_time", "f8"),  # s, of the noise; 0 for white noise
        ("max_bias", "f8", VALUE_COUNT),  # `restart` draws `bias` uniformly within ± this
        ("max_scale_error", "f8"),  # the same for `scale` − 1
        ("resolution", "f8"),  # 0 for no quantization
        ("angle_count", "i8"),  # the leading values that wrap at ±π
        ("max_range", "f8"),  # m, for beams, whose values are positive or inf; otherwise 0
        ("dropout", "f8"),  # the fraction of samples lost
        ("burst", "f8"),  # s: the mean duration of a dropout; 0 for independent losses
        ("gate_signal", "i8"),  # it reports only while this signal is within `gate_limits`
        ("gate_limits", "f8", 2),
        # Drawn by `restart`.
        ("bias", "f8", VALUE_COUNT),
        ("scale", "f8"),
        ("streams", "u8", 3),
        # Updated by sampling.
        ("due_time", "f8"),
        ("error", "f8", VALUE_COUNT),  # the latest noise, in standard deviations
        ("last_values", "f8", VALUE_COUNT),
        ("has_sampled", "?"),
        ("is_dropping", "?"),
        ("was_outlier", "?"),
        ("queue_start", "i8"),
        ("queue_length", "i8"),
        *FAULT_FIELDS,
    ],
    align=True,
)


def list_channels(spec: VehicleSpec, world: World | None, ranges: bool) -> list[dict[str, Any]]:
    """Return the fields of each channel that are not zero. `noise` has one entry for each value."""
    sensors = spec.sensors
    imu, compass, dvl = sensors.imu, sensors.compass, sensors.dvl
    channels: list[dict[str, Any]] = [
        {
            "sensor": Sensor.ATTITUDE,
            "first_signal": ATTITUDE_SIGNAL,
            "noise": np.radians([*[imu.attitude_noise] * 2, compass.noise, *[imu.gyro_noise] * 3]),
            "max_bias": np.radians([0, 0, compass.bias, *[imu.gyro_bias] * 3]),
            "angle_count": 3,
        },
        {
            "sensor": Sensor.ACCELEROMETER,
            "first_signal": FORCE_SIGNAL,
            "noise": [imu.accelerometer_noise] * 3,
            "max_bias": [imu.accelerometer_bias] * 3,
        },
        {
            "sensor": Sensor.DEPTH,
            "first_signal": DEPTH_SIGNAL,
            "noise": [sensors.depth.noise],
            "resolution": sensors.depth.resolution,
        },
    ]
    ping = {
        "interval": 1 / dvl.rate,
        "latency": dvl.latency,
        "dropout": dvl.dropout,
        "burst": dvl.burst,
    }
    bottom_lock = {"gate_signal": ALTITUDE_SIGNAL, "gate_limits": [dvl.min_range, dvl.max_range]}
    channels.append(
        {
            "sensor": Sensor.VELOCITY,
            "first_signal": VELOCITY_SIGNAL,
            "noise": [dvl.noise] * 3,
            "max_scale_error": dvl.scale_error,
            "resolution": dvl.resolution,
            **ping,
            **(bottom_lock if world else {}),
        }
    )
    if world:
        altitude = {"sensor": Sensor.ALTITUDE, "first_signal": ALTITUDE_SIGNAL}
        channels.append({**altitude, "noise": [ALTITUDE_NOISE], **ping, **bottom_lock})
        sources: tuple[Usbl | Tracker | None, ...] = (world.usbl, world.tracker)
        channels += [
            {**_describe_fix(source.rate, source.noise), "latency": source.latency}
            for source in sources
            if source
        ]
    if gps := sensors.gps:
        channels.append(
            {
                **_describe_fix(gps.rate, gps.noise),
                "correlation_time": GPS_CORRELATION_TIME,
                "gate_signal": SUBMERGENCE_SIGNAL,
                "gate_limits": [-math.inf, spec.hull.height / 2 + ANTENNA_HEIGHT],
            }
        )
    if ranges and (fan := sensors.ranges):
        channels += [
            {
                "sensor": Sensor.RANGES,
                "first_signal": RANGES_SIGNAL + first_beam,
                "first_value": 1,
                "constants": [first_beam],
                "noise": [fan.noise] * min(BEAMS_PER_SAMPLE, len(fan.bearings) - first_beam),
                "interval": 1 / fan.rate,
                "max_range": fan.max_range,
            }
            for first_beam in range(0, len(fan.bearings), BEAMS_PER_SAMPLE)
        ]
    return channels


def build_channels(table: list[dict[str, Any]], vehicle_count: int) -> Records:
    """Return `vehicle_count` × channels records from the result of `list_channels`."""
    channels = np.zeros(len(table), CHANNEL_DTYPE)
    channels["constants"], channels["gate_limits"] = math.nan, (-math.inf, math.inf)
    for channel, fields in zip(channels, table, strict=True):
        channel["value_count"] = len(fields["noise"])
        for name, value in fields.items():
            if np.ndim(value):
                channel[name][: len(value)] = value
            else:
                channel[name] = value
    return np.tile(channels, (vehicle_count, 1))


def _describe_fix(rate: float, noise: float) -> dict[str, Any]:
    return {
        "sensor": Sensor.FIX,
        "first_signal": POSITION_SIGNAL,
        "constants": [math.nan, math.nan, noise],
        "noise": [noise] * 2,
        "interval": 1 / rate,
    }
