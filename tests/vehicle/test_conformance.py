import numpy as np
import pytest

from physics.scene.simulated import SimulatedVehicle
from physics.scene.world import World
from vehicle import load_vehicle
from vehicle.conformance import ConformanceError, check_vehicle
from vehicle.navigation import Start
from vehicle.spec import shipped_vehicles


@pytest.mark.parametrize("name", shipped_vehicles())
@pytest.mark.parametrize(
    "start", [Start(), Start(depth=0.1, heading=179), Start(depth=2, heading=-70)]
)
def test_the_simulator_conforms_within_a_short_time(name, start):
    vehicle = SimulatedVehicle(load_vehicle(name), World(depth=5), start)
    check_vehicle(vehicle)
    assert vehicle.read().time < 11
    assert np.linalg.norm(vehicle.truth().position[:2]) < 2


class ReusesArrays(SimulatedVehicle):
    kept = None

    def read(self):
        self.kept = self.kept or super().read()
        return self.kept


class AlwaysArmed(SimulatedVehicle):
    def command(self, commands):
        self.arm()
        return super().command(commands)


class IgnoresDisarm(SimulatedVehicle):
    def disarm(self):
        pass


class EchoesCommands(SimulatedVehicle):
    def command(self, commands):
        return (
            commands
            if super().command(commands).any() or np.isnan(commands).any()
            else commands * 0
        )


class LeftHanded(SimulatedVehicle):
    def read(self):
        state = super().read()
        state.velocity[1] *= -1
        return state


class HeightForDepth(SimulatedVehicle):
    def read(self):
        state = super().read()
        state.position[2] *= -1
        return state


class Degrees(SimulatedVehicle):
    def read(self):
        state = super().read()
        state.attitude = np.degrees(state.attitude)
        return state


class Slow(SimulatedVehicle):
    def wait(self):
        super().wait()
        super().wait()


class Lists(SimulatedVehicle):
    def read(self):
        state = super().read()
        state.position = state.position.tolist()
        return state


@pytest.mark.parametrize(
    ("driver", "complaint"),
    [
        (ReusesArrays, "fresh arrays"),
        (AlwaysArmed, "zeros before arm"),
        (IgnoresDisarm, "still after disarm"),
        (EchoesCommands, "not finite"),
        (LeftHanded, "push in sway"),
        (HeightForDepth, "depth changed by -"),
        (Degrees, "radians"),
        (Slow, "control period"),
        (Lists, "position must be an array"),
    ],
)
def test_a_faulty_driver_is_told_what_is_wrong(driver, complaint):
    with pytest.raises(ConformanceError, match=complaint):
        check_vehicle(driver(load_vehicle("bluerov2_heavy")))
