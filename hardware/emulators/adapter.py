"""The served vehicle, held at its launch point until it is first armed."""

import math
from typing import Protocol, runtime_checkable

from hardware.emulators.measurements import Measurements, group_samples
from hardware.emulators.state_sampler import MAX_SAMPLE_AGE, StateSampler
from vehicle import Vehicle
from vehicle.state import Array

MAX_SETTLING_TIME = 0.5  # s that a vehicle may run before the hold, for its DVL to report


@runtime_checkable
class Holdable(Protocol):
    def wait_at_rest(self) -> None:
        """Like `Vehicle.wait`, but the hull is stopped and only the sensors advance."""


class VehicleAdapter:
    """Steps a vehicle, and returns its raw samples.

    Without the hold, a current would carry it off while the user types the next command.
    """

    def __init__(self, vehicle: Vehicle) -> None:
        self._vehicle = vehicle
        self._holdable = vehicle if isinstance(vehicle, Holdable) else None
        self._sampler = StateSampler(vehicle.spec)
        self.held = True
        # At least one step, which loads the vehicle's code before serving begins.
        for _ in range(math.ceil(MAX_SETTLING_TIME / vehicle.spec.control_period)):
            vehicle.wait()
            self.state = vehicle.read()
            if self._holdable or self.state.velocity_age < MAX_SAMPLE_AGE:
                break

    def start_motion(self) -> None:
        self.held = False
        self._vehicle.arm()

    def read_power(self) -> tuple[float, float]:
        """Return the battery's terminal voltage and the A drawn, each NaN if not simulated."""
        truth = self._vehicle.truth()
        return (truth.voltage, truth.current) if truth else (math.nan, math.nan)

    def step(self, commands: Array, now: float) -> Measurements:
        """Advance by one period, and return the new samples, timed on the caller's clock."""
        if not self.held:
            self._vehicle.command(commands)
            self._vehicle.wait()
        elif self._holdable:
            self._holdable.wait_at_rest()
        else:
            return self._sampler.sample_at_rest(self.state, now)
        state = self.state = self._vehicle.read()
        if state.samples is None:
            return self._sampler.sample_in_motion(state, now)
        return group_samples(state.samples, now - state.time)
