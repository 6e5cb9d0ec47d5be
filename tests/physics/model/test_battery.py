import numpy as np
import pytest
from pydantic import ValidationError

from physics.model import Dynamics
from physics.model.battery import SimulatedBattery
from vehicle import load_vehicle
from vehicle.spec.vehicle import Battery

HEAVY = load_vehicle("bluerov2_heavy")
HEAVE = np.array([0.0, 0, 0, 0, 1, 1, 1, 1])


def drive_to_steady_state(commands, charge=1.0, **figures):
    pack = Battery(**{"capacity": 1e6, "voltage": 16, **figures})
    dynamics = Dynamics(HEAVY.model_copy(update={"battery": pack}))
    battery = SimulatedBattery(dynamics)
    battery.charge = charge
    for _ in range(20):
        battery.drive_thrusters(commands)
    return dynamics, battery


# Blue Robotics' T200 performance data, September 2019: volts, command, newtons and amperes.
@pytest.mark.parametrize(
    ("voltage", "command", "thrust", "current"),
    [(12, 1, 36.4, 16.9), (14, 1, 44.4, 20.4), (18, 1, 59, 27.6), (14, -0.75, -23, 10.6)],
)
def test_thrust_and_current_follow_the_measured_t200(voltage, command, thrust, current):
    dynamics, battery = drive_to_steady_state(
        command * HEAVE, full_voltage=voltage, empty_voltage=voltage
    )
    assert dynamics.thrusters["thrust"][0, 4] == pytest.approx(thrust, rel=0.02)
    assert dynamics.hulls["thrust"][0, 2] == pytest.approx(4 * thrust, rel=0.02)
    assert battery.current == pytest.approx(4 * current, rel=0.06)


def test_the_voltage_falls_with_charge_and_under_load():
    figures = {"full_voltage": 16.8, "empty_voltage": 13.2, "resistance": 0.05, "hotel_load": 30}
    _, idle = drive_to_steady_state(0 * HEAVE, 0.5, **figures)
    _, loaded = drive_to_steady_state(0.6 * HEAVE, 0.5, **figures)
    assert (idle.current, idle.voltage) == pytest.approx((2, 14.9))
    assert loaded.current > 20
    assert loaded.voltage == pytest.approx(15 - 0.05 * loaded.current, abs=1e-4)


def test_without_the_optional_keys_the_tables_hold_at_any_charge():
    dynamics, battery = drive_to_steady_state(HEAVE, 0.1)
    assert battery.voltage == 16
    assert dynamics.thrusters["thrust"][0, 4] == pytest.approx(51.44)


@pytest.mark.parametrize("figures", [{}, {"empty_voltage": 17}, {"empty_voltage": 3.3}])
def test_inconsistent_voltages_are_rejected(figures):
    with pytest.raises(ValidationError, match="empty_voltage"):
        Battery(capacity=100, voltage=16, full_voltage=16.8, **figures)
