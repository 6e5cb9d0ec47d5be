import numpy as np
import pytest

from physics.scene.faults import Fault
from physics.scene.simulated import SimulatedVehicle
from physics.scene.world import World
from vehicle import load_vehicle
from vehicle.navigation import Start
from vehicle.navigation.samples import SAMPLE_SENSOR, SAMPLE_VALUES

SPECS = {name: load_vehicle(name) for name in ("nessie", "bluerov2_heavy")}


@pytest.fixture
def launch():
    """Return an armed vehicle, from settings as a scenario writes them."""
    vehicles = []

    def launch(name="nessie", faults=(), start=None, seed=1, **world):
        start, faults = Start(**(start or {"depth": 3})), [Fault.parse(f) for f in faults]
        vehicles.append(SimulatedVehicle(SPECS[name], World(**world), start, seed, faults))
        vehicles[-1].arm()
        return vehicles[-1]

    yield launch
    for vehicle in vehicles:
        vehicle.close()


@pytest.fixture
def fly():
    """Hold commands for a time, and return the measured and the true state of each tick."""

    def fly(vehicle, seconds, commands=0.0):
        states, truths = [], []
        for _ in range(round(seconds / vehicle.spec.control_period)):
            vehicle.command(np.zeros(len(vehicle.spec.thrusters)) + commands)
            vehicle.wait()
            states.append(vehicle.read())
            truths.append(vehicle.truth())
        return states, truths

    return fly


@pytest.fixture
def get_values():
    """Return the values of a state's first raw sample from one sensor, or None."""

    def get_values(state, sensor):
        rows = state.samples[state.samples[:, SAMPLE_SENSOR] == sensor]
        return rows[0, SAMPLE_VALUES:] if len(rows) else None

    return get_values
