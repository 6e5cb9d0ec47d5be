"""Any number of vehicles in open water: mixer, thrusters and hull together."""

import numpy as np
from numpy.typing import NDArray

from vehicle.compiled import compiled
from vehicle.frames import quaternion_of
from vehicle.mixer import mixer_of
from vehicle.model.hydrodynamics import MOTION_SIZE, hulls_of, integrate
from vehicle.model.thrusters import curves_of, drive_one, thrusters_of
from vehicle.spec import VehicleSpec
from vehicle.state import Array, Records

Indices = NDArray[np.intp] | slice


class Dynamics:
    """Each tick, `drive` sets the thrusters and `advance` moves the vehicles.

    `hulls` and `thrusters` start as the vehicle file says, and may be edited per vehicle.
    """

    def __init__(self, spec: VehicleSpec, count: int = 1) -> None:
        self.spec, self.count, self.period = spec, count, spec.control_period
        self.hulls = hulls_of(spec, count)
        self.thrusters = thrusters_of(spec, count)
        self.curves = curves_of(spec)
        self.motion = np.zeros((count, MOTION_SIZE))
        self.motion[:, 6] = 1.0
        self.amps = np.zeros(count)  # drawn by all of a vehicle's thrusters on this tick
        # What compiled code needs to turn commands into thrust.
        self.parts = mixer_of(spec), self.curves, self.thrusters, self.hulls
        self._applied = np.zeros(self.thrusters.shape)

    def place(self, indices: Indices, motion: Array) -> None:
        """Move vehicles to new rows of `motion`, with their thrusters at rest."""
        self.motion[indices] = motion
        self.hulls["thrust"][indices] = 0.0
        self.amps[indices] = 0.0
        for name in ("queue", "filtered", "throttle", "thrust", "amps"):
            self.thrusters[name][indices] = 0.0

    def drive(self, commands: Array) -> Array:
        """Take vehicles × thrusters commands, and return them as the mixer applies them."""
        if commands.shape != self.thrusters.shape:
            raise ValueError(f"expected commands of {self.thrusters.shape}, not {commands.shape}")
        applied = np.empty(commands.shape)
        _drive(*self.parts, commands, applied, self.amps)
        return applied

    def advance(self) -> None:
        """Move every vehicle on by one control period."""
        integrate(self.hulls, self.motion, self.period)

    def predict(self, commands: Array) -> None:
        """Drive and advance by the equations alone, in one call, as an observer does each tick."""
        if commands.shape != self._applied.shape:
            raise ValueError(f"expected commands of {self._applied.shape}, not {commands.shape}")
        _predict(*self.parts, commands, self._applied, self.amps, self.motion, self.period)

    def close(self) -> None:
        """Release whatever carries the vehicles."""


def motion_of(position: Array, attitude: Array, velocity: Array | None = None) -> Array:
    """Return one row of `Dynamics.motion`, at rest unless a body velocity is given."""
    quaternion = quaternion_of(*map(float, attitude))
    return np.concatenate([position, quaternion, np.zeros(6) if velocity is None else velocity])


@compiled
def _drive(
    mixer: Records,
    curves: Records,
    thrusters: Records,
    hulls: Records,
    commands: Array,
    applied: Array,
    amps: Array,
) -> None:
    for n in range(len(hulls)):
        amps[n] = drive_one(mixer, curves, thrusters[n], hulls[n], commands[n], applied[n])


@compiled
def _predict(
    mixer: Records,
    curves: Records,
    thrusters: Records,
    hulls: Records,
    commands: Array,
    applied: Array,
    amps: Array,
    motion: Array,
    period: float,
) -> None:
    _drive(mixer, curves, thrusters, hulls, commands, applied, amps)
    integrate(hulls, motion, period)
