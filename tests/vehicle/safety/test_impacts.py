import numpy as np
import pytest

from vehicle.navigation.samples import Sensor


def get_collision_times(flight):
    return [event.time for event in flight.events if event.cause == "collision"]


def add_vibration(flight, std):
    """Make the accelerometer noisier than the vehicle file says."""
    sensors = flight.vehicle._sensors
    sensors.channels["noise"][0, sensors.find_channels(Sensor.ACCELEROMETER)] = std


@pytest.mark.parametrize("vehicle", ["nessie", "bluerov2_heavy"])
@pytest.mark.parametrize("vibration", [0.1, 0.6])
def test_a_collision_is_detected_through_bias_and_vibration(dive, vehicle, vibration):
    bias = {"sensor_bias": {"force_forward": 0.4, "force_right": -0.3}}
    flight = dive(vehicle, faults=[bias, {"collision": {"at": 8}}])
    add_vibration(flight, vibration)
    flight.at(9, flight.controls.stop).fly()
    assert get_collision_times(flight) == [pytest.approx(8.4, abs=0.4)]


def test_a_minute_of_heavy_vibration_is_no_collision(dive):
    flight = dive("bluerov2_heavy")
    add_vibration(flight, 2.0)
    assert flight.fly().actions == []


@pytest.mark.parametrize("force", [-3, -7, 12, -300])
@pytest.mark.parametrize("has_dvl", [True, False])
def test_one_bad_accelerometer_sample_is_no_collision(dive, force, has_dvl):
    faults = [{"sensor_bias": {"at": 8, "seconds": 0.1, "force_forward": force}}]
    flight = dive(faults=faults + [{"dvl_loss": {"at": 3}}] * (not has_dvl))
    assert not get_collision_times(flight.at(12, flight.controls.stop).fly())


def test_a_sharp_change_of_course_is_no_collision(dive):
    flight = dive("bluerov2_heavy", [(2, 0, 2), (0, 0, 2), (2, 0.5, 2), (0, 0, 0.1)]).fly()
    assert np.linalg.norm(flight.track[-1, :2]) < 0.3 and flight.actions == []


@pytest.mark.parametrize(
    ("vehicle", "trouble"),
    [("nessie", {"dvl_loss": {"at": 1, "seconds": 6}}), ("bluerov2", {"dvl_loss": {}})],
)
def test_a_collision_is_detected_without_the_dvl(dive, vehicle, trouble):
    flight = dive(vehicle, faults=[trouble, {"collision": {"at": 5}}])
    flight.at(7, flight.controls.stop).fly()
    assert get_collision_times(flight) == [pytest.approx(5.75, abs=0.75)]


def test_without_an_accelerometer_the_dvl_sees_a_collision(dive):
    flight = dive(faults=["accelerometer_loss", {"collision": {"at": 8}}])
    assert ("collision", "surface") in flight.at(9, flight.controls.stop).fly().actions


@pytest.mark.parametrize("payload", [0, -10])
def test_a_gust_is_neither_a_collision_nor_a_dead_thruster(dive, payload):
    faults = [{"payload": {"buoyancy": payload}}, {"gust": {"at": 2, "east": 0.25, "seconds": 6}}]
    flight = dive("bluerov2", [(0, 30, 5)], world={"current": {"east": 0.08}}, faults=faults)
    assert flight.at(12, flight.controls.stop).fly().actions == [("stop", "off")]
