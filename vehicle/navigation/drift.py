"""How the error of dead reckoning grows. The estimator and `check` share these figures.

This module does not import numba.
"""

import math

from vehicle.spec import VehicleSpec

# A circular normal error is within this multiple of its RMS 99.7 % of the time.
BOUND_FACTOR = 2.45
MIN_UNCERTAINTY = 0.02  # m, for the errors of time stamps and mounting positions
# The vehicle file gives the limit of an even distribution, whose standard deviation is 0.58 of it.
STD_PER_LIMIT = 0.6
ERROR_CORRELATION_LENGTH = 300.0  # m: a compass's error varies with heading and location


def compute_scale_variance(spec: VehicleSpec) -> float:
    return (STD_PER_LIMIT * spec.sensors.dvl.scale_error) ** 2


def compute_heading_variance(spec: VehicleSpec) -> float:
    return (STD_PER_LIMIT * math.radians(spec.sensors.compass.bias)) ** 2


class DriftForecast:
    """The uncertainty that the estimator will state along a route, with a DVL and no fixes."""

    def __init__(self, spec: VehicleSpec) -> None:
        dvl = spec.sensors.dvl
        self._gain_variance = compute_scale_variance(spec) + compute_heading_variance(spec)
        # m² per s, over both axes: each sample's noise is integrated until the next sample.
        self._diffusion = 2 * dvl.noise**2 / dvl.rate * (1 + dvl.dropout) / (1 - dvl.dropout)
        self._variance = 0.0  # the mean square horizontal error
        self._lever = 0j  # m north + i·east: the displacement whose errors are still correlated

    @property
    def uncertainty(self) -> float:
        return math.sqrt(BOUND_FACTOR**2 * max(0.0, self._variance) + MIN_UNCERTAINTY**2)

    def advance(self, displacement: complex, seconds: float) -> None:
        """Travel a `displacement` of north + i·east that is short beside the correlation length."""
        lever = self._lever + displacement
        self._variance += self._gain_variance * (abs(lever) ** 2 - abs(self._lever) ** 2)
        self._variance += self._diffusion * seconds
        self._lever = lever * math.exp(-abs(displacement) / ERROR_CORRELATION_LENGTH)

    def apply_fix(self, std: float) -> None:
        """Take a fix of standard deviation `std` on each axis, if that is an improvement."""
        if 2 * std**2 < self._variance:
            self._variance, self._lever = 2 * std**2, 0j
