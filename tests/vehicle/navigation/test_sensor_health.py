"""Sensor health on made-up samples of a vehicle that cruises north."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from vehicle import load_vehicle
from vehicle.navigation import Start
from vehicle.navigation.estimate import POSITION
from vehicle.navigation.estimator import Estimator
from vehicle.navigation.navigator import Navigator
from vehicle.navigation.samples import SAMPLE_STATUS, SampleBuffer, Sensor, SensorHealth

SPEC = load_vehicle("nessie")
SPEED = 0.4
# Each signal's true value and noise.
SIGNALS = {
    "roll": (0, 0.0014),
    "yaw": (0, 0.003),
    "yaw_rate": (0, 0.003),
    "force": (0, 0.1),
    "depth": (2, 0.0024),
    "surge": (SPEED, 0.005),
    "altitude": (3, 0.01),
    "east": (0, 0.05),
}


def run_cruise(seconds, alter=lambda time, values: None, has_fixes=False):
    """Return each tick's state. `alter` may edit the tick's dictionary of values."""
    navigator, rng, states = Navigator(SPEC, Start()), np.random.default_rng(3), []
    for tick in range(round(10 * seconds)):
        time = tick / 10
        values = {name: rng.normal(*signal) for name, signal in SIGNALS.items()}
        alter(time, values)
        navigator.measure_attitude(
            time, (values["roll"], 0, values["yaw"]), (0, 0, values["yaw_rate"])
        )
        navigator.measure_force((values["force"], 0, -9.81), time)
        navigator.measure_depth(time, values["depth"])
        if tick % 2 == 0:
            navigator.measure_velocity(time - 0.2, (values["surge"], 0, 0))
            navigator.measure_altitude(time - 0.2, values["altitude"])
        if has_fixes and tick % 10 == 0:
            navigator.measure_fix(time, SPEED * time, values["east"], 0.05)
        states.append(navigator.state(time))
    return states


def add_offset(name, size, start_time, end_time):
    def alter(time, values):
        values[name] += size * (start_time <= time < end_time)

    return alter


def get_health(state, sensor):
    return state.estimate.health[sensor]


def assert_near_truth(state, tolerance):
    assert state.position == pytest.approx((SPEED * state.time, 0, 2), abs=tolerance)
    assert state.altitude == pytest.approx(3, abs=tolerance)
    assert state.attitude == pytest.approx((0, 0, 0), abs=tolerance)


@settings(max_examples=60)
@given(
    st.sampled_from(list(SIGNALS)), st.floats(-3, 7), st.sampled_from([-1, 1]), st.integers(1, 4)
)
def test_one_bad_sample_of_any_size_hardly_moves_the_estimate(name, exponent, sign, time):
    alter = add_offset(name, sign * 10**exponent, time - 0.01, time + 0.01)
    states = run_cruise(6, alter, has_fixes=True)
    for state in states[5:]:
        assert_near_truth(state, 0.13)
        assert max(state.estimate.health) == SensorHealth.HEALTHY


@pytest.mark.parametrize(
    ("name", "size", "sensor"),
    [
        ("yaw", math.radians(20), Sensor.ATTITUDE),
        ("yaw", math.pi, Sensor.ATTITUDE),
        ("roll", -0.2, Sensor.ATTITUDE),
        ("depth", 0.5, Sensor.DEPTH),
        ("depth", -200, Sensor.DEPTH),
        ("altitude", 3, Sensor.ALTITUDE),
        ("surge", 0.3, Sensor.VELOCITY),
        ("surge", -3, Sensor.VELOCITY),
        ("east", 4, Sensor.FIX),
    ],
)
def test_a_jump_is_detected_and_the_sensor_is_taken_back(name, size, sensor):
    states = run_cruise(14, add_offset(name, size, 6, 9.5), has_fixes=name == "east")
    assert get_health(states[90], sensor) == SensorHealth.JUMPED
    assert get_health(states[-1], sensor) == SensorHealth.HEALTHY
    assert_near_truth(states[90], 0.25)
    assert_near_truth(states[-1], 0.3)


@pytest.mark.parametrize(("name", "size"), [("yaw_rate", 0.5), ("force", 0.6), ("force", -8)])
def test_a_step_of_an_inertial_sensor_becomes_its_bias(name, size):
    state = run_cruise(12, add_offset(name, size, 5, 99))[-1]
    assert max(state.estimate.health) == SensorHealth.HEALTHY
    assert state.velocity == pytest.approx((SPEED, 0, 0, 0, 0, 0), abs=0.06)
    assert_near_truth(state, 0.2)


@pytest.mark.parametrize(("name", "sensor"), [("surge", Sensor.VELOCITY), ("depth", Sensor.DEPTH)])
def test_a_stuck_sensor_ages_and_is_taken_back(name, sensor):
    def freeze(time, values):
        values[name] = SIGNALS[name][0] if 8 <= time < 10 else values[name]

    states = run_cruise(11, freeze)
    assert get_health(states[99], sensor) == SensorHealth.STUCK
    assert max(states[99].velocity_age, states[99].depth_age) > 1.8
    assert get_health(states[-1], sensor) == SensorHealth.HEALTHY


@pytest.mark.parametrize("resolution", [0.01, 0.03, 0.1])
def test_a_coarse_depth_that_holds_steady_is_healthy(resolution):
    def quantize(time, values):
        values["depth"] = resolution * round(values["depth"] / resolution)

    states = run_cruise(60, quantize)
    assert all(get_health(state, Sensor.DEPTH) == SensorHealth.HEALTHY for state in states)
    assert max(state.depth_age for state in states) < 0.2


def test_an_absent_sensor_says_so():
    assert get_health(run_cruise(1)[-1], Sensor.FIX) == SensorHealth.ABSENT


def test_a_fleet_gives_each_vehicle_the_estimate_that_it_has_alone():
    dives = [run_cruise(5), run_cruise(5, add_offset("surge", 0.3, 2, 4))]
    fleet, buffer = Estimator(SPEC, 2), SampleBuffer(2)
    fleet.restart(slice(None), np.array([0, 0, Start().depth]), np.zeros(3))
    for states in zip(*dives, strict=True):
        for index, state in enumerate(states):
            buffer.lengths[index] = count = len(state.samples)
            buffer.rows[index, :count] = state.samples
            buffer.rows[index, :count, SAMPLE_STATUS] = 0
        fleet.update(states[0].time, buffer.rows, buffer.lengths, None)
    assert fleet.rows[:, POSITION].tolist() == [states[-1].position[0] for states in dives]


VALUES = st.one_of(st.floats(-20, 20), st.floats(allow_nan=True, allow_infinity=True))


@settings(max_examples=40)
@given(st.lists(st.tuples(st.sampled_from(list(SIGNALS)), VALUES), min_size=1, max_size=12))
def test_lasting_garbage_from_several_sensors_leaves_the_state_finite(garbage):
    navigator, commands = Navigator(SPEC, Start()), np.array([1.0, -1, 1, 0.5, -1, 1])
    values = {name: signal[0] for name, signal in SIGNALS.items()}
    for tick in range(10 * len(garbage)):
        name, value = garbage[tick // 10]
        time, values[name] = tick / 10, value * (1 + tick / 1000)
        navigator.measure_attitude(
            time, (values["roll"],) * 2 + (values["yaw"],), (values["yaw_rate"],) * 3
        )
        navigator.measure_force((values["force"],) * 3)
        navigator.measure_depth(time, values["depth"])
        navigator.measure_velocity(time - 0.3, (values["surge"],) * 3)
        navigator.measure_altitude(time - 0.3, values["altitude"])
        navigator.measure_fix(time - 1, 0, values["east"], 0.3)
        state = navigator.state(time, commands)
        assert np.isfinite([*state.position, *state.velocity, state.position_uncertainty]).all()
    assert np.isfinite(navigator.covariance).all()
