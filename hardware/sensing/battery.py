"""State of charge from a pack's voltage, corrected for the sag under load."""

import math

import numpy as np

from hardware.link import BatteryVolts
from vehicle import VehicleSpec
from vehicle.state import Array

# Voltages are fractions of the range from `empty` to `full`, so these hold for any pack.
VOLTAGE_STD = 0.015
CHARGE_DRIFT = 0.003  # per √s
RESISTANCE_PRIOR = 0.03  # per A, a standard deviation: 0.1 Ω for four lithium cells
RESISTANCE_DRIFT = 1e-5  # per A and √s
# The error of the predicted sag, as a fraction of it.
MEASURED_SAG_ERROR, MODELLED_SAG_ERROR = 0.1, 0.3
OUTLIER_SIGMAS = 4.0


class ChargeEstimator:
    """A Kalman filter for voltage = open-circuit voltage − internal resistance × current.

    The charge is linear in the open-circuit voltage, and is predicted from the energy drawn. The
    resistance starts at zero, so until the load has changed once the charge errs low.
    """

    def __init__(self, pack: BatteryVolts, spec: VehicleSpec) -> None:
        self._pack, self._spec = pack, spec
        self._mean = np.zeros(2)  # charge, and its apparent loss per A
        self._covariance = np.diag([VOLTAGE_STD**2, RESISTANCE_PRIOR**2])
        self._previous: tuple[float, float] | None = None  # time and current
        self._was_outlier = False

    @property
    def resistance(self) -> float:
        """Ω."""
        return self._mean.item(1) * (self._pack.full - self._pack.empty)

    def update_charge(self, time: float, voltage: float, current: float, commands: Array) -> float:
        """Take a reading in V and A, and return the charge from 0 to 1.

        Unless `current` is positive and finite, it is modelled from the thruster `commands`.
        """
        sag_error = MEASURED_SAG_ERROR
        if not 0 < current < math.inf:
            current, sag_error = self._compute_current(commands), MODELLED_SAG_ERROR
        reading = (voltage - self._pack.empty) / (self._pack.full - self._pack.empty)
        if self._previous is None:
            # The open-circuit voltage is this reading plus a sag that is still unknown.
            transition = np.array([[1.0, current], [0.0, 1.0]])
            self._mean[0], self._covariance = reading, transition @ self._covariance @ transition.T
        else:
            previous_time, previous_current = self._previous
            interval, battery = max(0.0, time - previous_time), self._spec.battery
            self._mean[0] -= previous_current * battery.voltage * interval / 3600 / battery.capacity
            self._covariance += np.diag([CHARGE_DRIFT**2, RESISTANCE_DRIFT**2]) * interval
            # Voltage and current are not simultaneous, so a change of load is an error too.
            resistance = math.sqrt(self._mean[1] ** 2 + self._covariance[1, 1])
            noise = math.hypot(
                VOLTAGE_STD,
                sag_error * self._mean[1] * current,
                resistance * (current - previous_current),
            )
            self._correct_estimate(reading, current, noise)
        self._previous = time, current
        return min(1.0, max(0.0, self._mean.item(0)))

    def _correct_estimate(self, reading: float, current: float, noise: float) -> None:
        jacobian = np.array([1.0, -current])
        innovation = reading - jacobian @ self._mean
        variance = jacobian @ self._covariance @ jacobian + noise**2
        is_outlier = innovation**2 > OUTLIER_SIGMAS**2 * variance
        was_outlier, self._was_outlier = self._was_outlier, is_outlier
        if is_outlier and not was_outlier:
            return
        if is_outlier:
            # A lasting step, as from a failed cell, is a change of charge and not of resistance.
            self._covariance[0, 0] += innovation**2
            variance += innovation**2
        gain = self._covariance @ jacobian / variance
        self._mean += gain * innovation
        self._mean[1] = max(0.0, self._mean[1])
        self._covariance -= np.outer(gain, gain) * variance

    def _compute_current(self, commands: Array) -> float:
        spec = self._spec
        thrusters = zip(spec.models, commands, strict=True)
        thruster_current = sum(float(model.amps_at(command)) for model, command in thrusters)
        return thruster_current + spec.battery.hotel_load / spec.battery.voltage
