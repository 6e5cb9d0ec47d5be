"""Time-stamped sensor samples: the estimator's only input.

A sample is one row of floats, so that compiled code, the log and the emulators share it without
conversion. This module does not import numba.
"""

from enum import IntEnum

import numpy as np

from vehicle.state import Array

# The columns of a row. `SAMPLE_TIME` is when it was measured, in s on the vehicle's clock.
SAMPLE_SENSOR, SAMPLE_TIME, SAMPLE_STATUS, SAMPLE_VALUES = range(4)
VALUE_COUNT = 6  # values that a sensor does not use are NaN
SAMPLE_WIDTH = SAMPLE_VALUES + VALUE_COUNT
BEAMS_PER_SAMPLE = VALUE_COUNT - 1


class Sensor(IntEnum):
    """The source of a sample. Logs store these numbers, so append new members at the end."""

    ATTITUDE = 0
    ACCELEROMETER = 1
    DEPTH = 2
    VELOCITY = 3
    ALTITUDE = 4
    FIX = 5
    RANGES = 6


# The meaning of each sensor's values, in SI units and radians.
VALUE_NAMES = {
    Sensor.ATTITUDE: ("roll", "pitch", "yaw", "p", "q", "r"),
    Sensor.ACCELEROMETER: ("forward", "right", "down"),  # specific force; down is -9.8 when level
    Sensor.DEPTH: ("depth",),
    Sensor.VELOCITY: ("u", "v", "w"),  # of the body origin, over ground
    Sensor.ALTITUDE: ("altitude",),
    Sensor.FIX: ("north", "east", "std"),
    # A sweep of more than `BEAMS_PER_SAMPLE` beams takes several rows. No echo is inf.
    Sensor.RANGES: ("first_beam", *(f"range_{index}" for index in range(BEAMS_PER_SAMPLE))),
}


class SampleStatus(IntEnum):
    """What the estimator did with a sample. Logs store these numbers."""

    PENDING = 0  # not processed yet
    ACCEPTED = 1
    SUPERSEDED = 2  # a later sample of the same sensor and tick was used instead
    REPEATED = 3  # identical to the previous sample, from a sensor that has noise
    OUTLIER = 4  # at least one value contradicts the other sensors
    INVALID = 5  # not finite, physically impossible, out of order or older than the history


FIRST_REJECTION = SampleStatus.REPEATED  # this status and all later ones are rejections


class SensorHealth(IntEnum):
    """The estimator's assessment of a sensor. Logs store these numbers."""

    ABSENT = 0  # it has never reported
    HEALTHY = 1
    LATE = 2  # its samples arrive later than the vehicle file says
    SILENT = 3  # it has stopped reporting
    STUCK = 4  # it repeats one value
    JUMPED = 5  # it has stepped away from the other sensors


class SampleBuffer:
    """The samples that each of `vehicle_count` vehicles has received since the last tick.

    A producer writes `rows[vehicle, lengths[vehicle]]` and increments `lengths[vehicle]`. The
    estimator fills in each status and resets `lengths`.
    """

    def __init__(self, vehicle_count: int = 1, capacity: int = 64) -> None:
        self.rows = np.zeros((vehicle_count, capacity, SAMPLE_WIDTH))
        self.lengths = np.zeros(vehicle_count, np.int64)

    def copy_rows(self, vehicle_index: int = 0) -> Array:
        return self.rows[vehicle_index, : self.lengths.item(vehicle_index)].copy()
