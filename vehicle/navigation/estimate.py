"""The estimator's output for one vehicle and tick: one row of floats, and a view that names them.

This module does not import numba.
"""

import math

from vehicle.navigation.samples import Sensor, SensorHealth
from vehicle.state import Array

# The columns of a row. Those up to `RANGES_AGE` are the fields of `VehicleState`.
POSITION = 0  # north, east, depth
ATTITUDE = POSITION + 3  # roll, pitch, yaw
VELOCITY = ATTITUDE + 3  # u v w
RATES = VELOCITY + 3  # p q r
ACCELERATION = RATES + 3  # the derivative of u v w p q r
(
    UNCERTAINTY,  # m; the envelope reads NaN as an unknown position
    ALTITUDE,  # NaN without bottom lock
    ATTITUDE_AGE,
    DEPTH_AGE,
    VELOCITY_AGE,
    ALTITUDE_AGE,
    FIX_AGE,
    RANGES_AGE,  # NaN before the first sweep
    SPECIFIC_FORCE,  # three columns, NaN on a tick without a sample
) = range(ACCELERATION + 6, ACCELERATION + 15)
SEABED_DEPTH = SPECIFIC_FORCE + 3  # m; NaN if unknown. It outlasts a loss of bottom lock
SEABED_SLOPE = SEABED_DEPTH + 1  # m deeper per m north and east
CURRENT = SEABED_SLOPE + 2  # m/s north and east
DISTURBANCE = CURRENT + 2  # the six body accelerations that the model does not explain
ACCELEROMETER_BIAS = DISTURBANCE + 6  # m/s², body frame
GYRO_BIAS = ACCELEROMETER_BIAS + 3  # rad/s
FORCE_INNOVATION = GYRO_BIAS + 3  # m/s² north and east: the accelerometer's, on this tick
VELOCITY_STD = FORCE_INNOVATION + 2  # m/s north, east and down
(
    CURRENT_STD,
    NET_BUOYANCY,  # N upward
    NET_BUOYANCY_STD,
    SEA_SPEED,  # m/s: the RMS orbital velocity of the waves, from their pressure
    JOLT,  # m/s² of horizontal specific force that was rejected on this tick
    IMPACT,  # m/s of velocity change along the last jolt that the DVL confirmed on this tick
    HEALTH,  # one `SensorHealth` for each `Sensor`
) = range(VELOCITY_STD + 3, VELOCITY_STD + 10)
RANGES = HEALTH + len(Sensor)  # one column for each range beam, to the end of the row

NEVER = 1000.0  # s: the age of a sample that has not been measured yet


class Estimate:
    """What the estimator knows beyond the fields of `VehicleState`."""

    __slots__ = ("row", "views")

    def __init__(self, row: Array, views: tuple[Array | None, ...] = (None,) * 4) -> None:
        """`views` are the slices of `row` that a `VehicleState` has as its first four arrays."""
        self.row, self.views = row, views

    @property
    def health(self) -> tuple[SensorHealth, ...]:
        """The health of each sensor, indexed by `Sensor`."""
        return tuple(SensorHealth(int(code)) for code in self.row[HEALTH:RANGES].tolist())

    @property
    def current(self) -> tuple[float, float]:
        """m/s north and east. It includes any steady horizontal force that the model omits."""
        return self.row.item(CURRENT), self.row.item(CURRENT + 1)

    @property
    def current_std(self) -> float:
        return self.row.item(CURRENT_STD)

    @property
    def net_buoyancy(self) -> float:
        """N upward when submerged."""
        return self.row.item(NET_BUOYANCY)

    @property
    def net_buoyancy_std(self) -> float:
        return self.row.item(NET_BUOYANCY_STD)

    @property
    def velocity_std(self) -> Array:
        """m/s north, east and down."""
        return self.row[VELOCITY_STD : VELOCITY_STD + 3]

    @property
    def accelerometer_bias(self) -> Array:
        return self.row[ACCELEROMETER_BIAS : ACCELEROMETER_BIAS + 3]

    @property
    def gyro_bias(self) -> Array:
        return self.row[GYRO_BIAS : GYRO_BIAS + 3]

    @property
    def seabed_depth(self) -> float | None:
        """The depth of the bottom under the vehicle, or None if it is unknown."""
        depth = self.row.item(SEABED_DEPTH)
        return None if math.isnan(depth) else depth

    @property
    def seabed_slope(self) -> tuple[float, float]:
        """m deeper for each metre north and east."""
        return self.row.item(SEABED_SLOPE), self.row.item(SEABED_SLOPE + 1)
