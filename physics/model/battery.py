"""A battery whose voltage falls with its charge and under load, which lowers the thrust."""

import numpy as np

from physics.model.dynamics import Dynamics
from vehicle.binding import bind_arguments
from vehicle.compiled import compiled
from vehicle.model.thrusters import drive_one
from vehicle.state import Array, Records

# A T200's thrust at one throttle goes as its voltage to this power, and its current about linearly:
# Blue Robotics' public performance data (September 2019), from 12 to 16 V.
THRUST_EXPONENT = 1.2
MIN_VOLTAGE_RATIO = 0.01  # of the open-circuit voltage, for a resistance that cannot feed the load


class SimulatedBattery:
    """Powers the first vehicle of `dynamics`."""

    def __init__(self, dynamics: Dynamics) -> None:
        spec = dynamics.spec.battery
        self._period, self._capacity = dynamics.period, 3600 * spec.capacity  # s and J
        self._empty_voltage = spec.empty_voltage or spec.voltage
        self._voltage_span = (spec.full_voltage or spec.voltage) - self._empty_voltage
        self.charge = 1.0  # the fraction that is left
        self.energy = 0.0  # J drawn since launch
        open_voltage = self._empty_voltage + self._voltage_span
        self.current = spec.hotel_load / open_voltage  # A in the last period
        self.voltage = open_voltage - spec.resistance * self.current  # V at the terminals
        applied = np.zeros(dynamics.thrusters.shape[1])
        figures = map(float, (spec.voltage, spec.resistance, spec.hotel_load))
        self._drive = bind_arguments(
            _drive_at_voltage, *dynamics.parts, applied, *figures, examples=(applied, 0.0)
        )

    def drive_thrusters(self, commands: Array) -> None:
        """Replace `Dynamics.drive` for one period, and draw that period's energy.

        `commands` must be a contiguous float64 array with one value for each thruster.
        """
        open_voltage = self._empty_voltage + self._voltage_span * self.charge
        self.voltage, self.current = self._drive(commands, open_voltage)
        energy = open_voltage * self.current * self._period
        self.energy += energy
        self.charge = max(0.0, self.charge - energy / self._capacity)


@compiled
def _drive_at_voltage(
    mixer: Records,
    curves: Records,
    thrusters: Records,
    hulls: Records,
    applied: Array,
    table_voltage: float,
    resistance: float,
    hotel_load: float,
    commands: Array,
    open_voltage: float,
) -> tuple[float, float]:
    """Set the first vehicle's thrust, and return the terminal voltage and the total current."""
    hull = hulls[0]
    conductance = drive_one(mixer, curves, thrusters[0], hull, commands, applied) / table_voltage
    hotel_current = hotel_load / open_voltage
    voltage = (open_voltage - resistance * hotel_current) / (1 + resistance * conductance)
    voltage = max(voltage, MIN_VOLTAGE_RATIO * open_voltage)
    ratio = voltage / table_voltage
    thrust_ratio = ratio**THRUST_EXPONENT
    for axis in range(6):
        hull.thrust[axis] *= thrust_ratio
    for thruster in thrusters[0]:
        thruster.thrust *= thrust_ratio
        thruster.amps *= ratio
    return voltage, conductance * voltage + hotel_current
