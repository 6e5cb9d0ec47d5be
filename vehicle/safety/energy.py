"""The charge that getting back will take."""

import numpy as np

from vehicle.spec import VehicleSpec
from vehicle.state import Array

MARGIN = 2.0  # for currents, turns and a tired battery
CRUISE = 0.8  # of the vehicle's range of speed, on the way home


class ThrustAllocator:
    """Converts between thruster commands and the steady wrench that they produce."""

    def __init__(self, spec: VehicleSpec) -> None:
        self._allocation = spec.allocation
        reachable = spec.allocation * spec.controlled[:, None] @ spec.command_projection
        self._inverse = np.linalg.pinv(reachable)
        self._grid = np.linspace(-1.0, 1.0, 201)
        self._tables = [
            thruster.gain * model.thrust_at(self._grid)
            for thruster, model in zip(spec.thrusters, spec.models, strict=True)
        ]

    def compute_wrench(self, commands: Array) -> Array:
        pairs = zip(commands, self._tables, strict=True)
        thrusts = np.array([np.interp(command, self._grid, table) for command, table in pairs])
        return np.asarray(self._allocation @ thrusts)

    def compute_thrusts(self, wrench: Array) -> Array:
        return np.asarray(self._inverse @ wrench)

    def compute_commands(self, wrench: Array) -> Array:
        """Return the commands for a wrench. Each thruster saturates independently."""
        return np.array(
            [
                np.interp(thrust, table, self._grid) if abs(thrust) > 1e-6 else 0.0
                for thrust, table in zip(self.compute_thrusts(wrench), self._tables, strict=True)
            ]
        )


def drag_at(spec: VehicleSpec, axis: int, speed: float) -> float:
    return (spec.linear_drag[axis] + spec.quadratic_drag[axis] * speed) * speed


def charge_per_metre(spec: VehicleSpec, axis: int) -> float:
    """Return the share of the battery spent on a metre ahead (axis 0) or upward (axis 2)."""
    speed = CRUISE * float(spec.ranges[axis])
    if not speed:
        return 0.0
    force = drag_at(spec, axis, speed)
    if axis == 2:
        force = -force - max(0.0, -spec.net_buoyancy)
    commands = ThrustAllocator(spec).compute_commands(force * np.eye(6)[axis])
    amps = sum(float(m.amps_at(c)) for m, c in zip(spec.models, commands, strict=True))
    watts = spec.battery.hotel_load + amps * spec.battery.voltage
    return MARGIN * watts / speed / (3600 * spec.battery.capacity)
