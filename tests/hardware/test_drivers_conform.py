import pytest

from hardware.emulators.tether import Tether
from vehicle.conformance import check_vehicle


@pytest.mark.parametrize(
    ("driver", "vehicle", "options"),
    [
        ("ardusub", "bluerov2_heavy", {"ground_station": True}),
        ("ros", "bluerov2", {"profile": "ros2"}),
    ],
)
def test_a_driver_conforms_through_its_emulator_despite_corrupt_frames(
    rig, driver, vehicle, options
):
    rig.serve(driver, vehicle, tether=Tether(delay=0.005, corruption=0.03), **options)
    check_vehicle(rig.connect())
    assert rig.driver.takeover is None
    assert not rig.emulator.armed


@pytest.mark.parametrize("driver", ["ardusub", "ros"])
def test_the_accelerometer_feels_gravity_and_a_push_ahead(rig, driver):
    rig.serve(driver)
    rig.connect().arm()
    rig.push(0.1, level=0)
    rig.push(level=0.6, until=lambda: (rig.state.specific_force or [0])[0] > 1)
    assert rig.state.specific_force[1:] == pytest.approx((0, -9.8), abs=0.6)
