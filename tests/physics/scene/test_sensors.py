"""The raw samples of the simulated sensors, healthy and with faults."""

import numpy as np
import pytest
from pydantic import ValidationError
from scipy.spatial.transform import Rotation

from physics.model import Dynamics
from physics.scene.faults import Fault
from physics.scene.simulated import SimulatedVehicle
from physics.scene.world import World
from physics.sensors import SimulatedSensors
from physics.sensors.fault_effects import applies_in_preflight
from vehicle import InputError, load_vehicle
from vehicle.navigation import Start
from vehicle.navigation.samples import (
    SAMPLE_SENSOR,
    SAMPLE_STATUS,
    SAMPLE_TIME,
    SAMPLE_VALUES,
    SampleBuffer,
    SampleStatus,
    Sensor,
)
from vehicle.spec import GRAVITY

HEAVY = load_vehicle("bluerov2_heavy")
TANK = World(depth=6, tank={"north": [-5, 5], "east": [-5, 5]}, tracker={})
COMMANDS = np.array([-0.2, -0.2, 0.2, 0.19, 0.1, 0.1, 0.1, 0.1])


def change_sensors(**changes):
    sensors = HEAVY.sensors.model_dump()
    for name, figures in changes.items():
        sensors[name] |= figures
    return HEAVY.model_copy(update={"sensors": type(HEAVY.sensors)(**sensors)})


def record_dive(faults=(), seconds=4, spec=HEAVY):
    """Return the rows of a dive under fixed commands, the tick time of each row, and the truths."""
    vehicle = SimulatedVehicle(spec, TANK, Start(depth=3), 5, [Fault.parse(f) for f in faults])
    vehicle.arm()
    states, truths = [], []
    while not states or states[-1].time < seconds:
        states.append(vehicle.read())
        truths.append(vehicle.truth())
        vehicle.command(COMMANDS)
        vehicle.wait()
    vehicle.close()
    arrivals = np.concatenate([[state.time] * len(state.samples) for state in states])
    return np.concatenate([state.samples for state in states]), arrivals, truths


def select_values(rows, sensor, start=-np.inf, end=np.inf):
    times = rows[:, SAMPLE_TIME] + 1e-6
    return rows[
        (rows[:, SAMPLE_SENSOR] == sensor) & (start <= times) & (times < end), SAMPLE_VALUES:
    ]


def record_fleet(sensors, tick_count):
    """Return a list of rows for each tick and vehicle."""
    buffer, ticks = SampleBuffer(len(sensors.channels)), []
    for tick in range(tick_count):
        buffer.lengths[:] = 0
        sensors.sample(tick * HEAVY.control_period, buffer)
        ticks.append([buffer.copy_rows(index) for index in range(len(buffer.lengths))])
    return ticks


@pytest.fixture(scope="module")
def healthy():
    return record_dive()


def test_samples_have_the_time_at_which_they_were_true(healthy):
    rows, arrivals, truths = healthy
    latencies = {Sensor.VELOCITY: 0.2, Sensor.ALTITUDE: 0.2, Sensor.FIX: 0.1}
    assert set(rows[:, SAMPLE_SENSOR]) == set(Sensor)
    assert arrivals - rows[:, SAMPLE_TIME] == pytest.approx(
        [latencies.get(sensor, 0) for sensor in rows[:, SAMPLE_SENSOR]]
    )
    for sensor, time, _, *values in rows[rows[:, SAMPLE_TIME] >= 0]:
        truth = truths[round(time / HEAVY.control_period)]
        expected, tolerance = {
            Sensor.ATTITUDE: ([*truth.attitude, *truth.velocity[3:]], 0.03),
            Sensor.DEPTH: (truth.position[2:], 0.01),
            Sensor.VELOCITY: (truth.velocity[:3], 0.025),
            Sensor.ALTITUDE: ([truth.altitude], 0.04),
            Sensor.FIX: ([*truth.position[:2], 0.02], 0.08),
        }.get(sensor, ([], 0))
        assert values[: len(expected)] == pytest.approx(expected, abs=tolerance)


def test_the_accelerometer_integrates_to_the_change_of_velocity():
    spec = change_sensors(imu={"accelerometer_noise": 0, "accelerometer_bias": 0})
    rows, _, truths = record_dive(spec=spec)
    forces = select_values(rows, Sensor.ACCELEROMETER)[:, :3]
    rotations = Rotation.from_euler("xyz", [truth.attitude for truth in truths])
    accelerations = rotations[:-1].apply(forces[1:]) + rotations[1:].apply(forces[1:])
    velocity = HEAVY.control_period * (accelerations / 2 + [0, 0, GRAVITY]).sum(axis=0)
    assert forces[0] == pytest.approx([0, 0, -GRAVITY])
    assert np.linalg.norm(velocity) > 0.2
    assert velocity == pytest.approx(rotations[-1].apply(truths[-1].velocity[:3]), abs=2e-3)


def test_each_vehicle_of_a_fleet_has_its_own_bias_until_it_restarts():
    sensors = SimulatedSensors(Dynamics(HEAVY, 60), None, np.random.default_rng(0))

    def record_forces():
        sensors.restart(np.array([0]))
        ticks = record_fleet(sensors, 100)
        return np.array([[rows[1, SAMPLE_VALUES] for rows in tick] for tick in ticks])

    forces = record_forces()
    assert forces.std(axis=0).mean() == pytest.approx(0.1, rel=0.05)
    assert forces.mean(axis=0).std() == pytest.approx(0.1 / 3**0.5, rel=0.2)
    biases = sensors.channels["bias"].copy()
    sensors.restart(np.array([0]))
    assert (sensors.channels["bias"] != biases).any(axis=(1, 2)).tolist() == [True] + [False] * 59


def test_dvl_figures_are_set_for_each_vehicle():
    sensors = SimulatedSensors(Dynamics(HEAVY, 3), None, np.random.default_rng(0))
    rates, latencies = np.array([2.0, 10, 10]), np.array([0.5, 0.05, 0])
    sensors.configure_dvl(slice(None), rate=rates, latency=latencies, dropout=np.array([0, 0, 1.0]))
    ticks = record_fleet(sensors, 200)
    velocities = [
        rows[rows[:, SAMPLE_SENSOR] == Sensor.VELOCITY]
        for rows in map(np.vstack, zip(*ticks, strict=True))
    ]
    assert [len(rows) for rows in velocities] == [20, 100, 0]
    assert [rows[0, SAMPLE_TIME] for rows in velocities[:2]] == pytest.approx([-0.5, -0.05])
    assert (velocities[0][:, SAMPLE_STATUS] == SampleStatus.PENDING).all()
    with pytest.raises(ValueError, match="max_latency"):
        sensors.configure_dvl(slice(None), latency=3.0)


@pytest.mark.parametrize(("burst", "expected_duration"), [(1.0, 1.0), (0.0, 0.2 / 0.6)])
def test_dvl_dropouts_have_their_fraction_and_mean_duration(burst, expected_duration):
    spec = change_sensors(dvl={"dropout": 0.4, "burst": burst})
    ticks = record_fleet(SimulatedSensors(Dynamics(spec, 10), None, np.random.default_rng(1)), 4000)
    is_lost = np.array(
        [[Sensor.VELOCITY not in r[:, SAMPLE_SENSOR] for r in t] for t in ticks[::4]]
    )
    burst_count = np.sum(is_lost[1:] & ~is_lost[:-1])
    assert is_lost.mean() == pytest.approx(0.4, abs=0.03)
    assert 0.2 * is_lost.sum() / burst_count == pytest.approx(expected_duration, rel=0.1)


def test_a_dropout_fault_loses_velocity_and_altitude_together():
    rows, _, _ = record_dive([{"dvl_dropouts": {"fraction": 0.6, "burst": 0.6}}], 30)
    velocity, altitude = (
        rows[rows[:, SAMPLE_SENSOR] == sensor, SAMPLE_TIME]
        for sensor in (Sensor.VELOCITY, Sensor.ALTITUDE)
    )
    assert velocity.tolist() == altitude.tolist()
    assert 35 < len(velocity) < 85


def test_values_are_multiples_of_the_resolution():
    rows, _, _ = record_dive(
        spec=change_sensors(depth={"resolution": 0.03}, dvl={"resolution": 0.01})
    )
    for sensor, resolution in ((Sensor.DEPTH, 0.03), (Sensor.VELOCITY, 0.01)):
        steps = select_values(rows, sensor)[:, 0] / resolution
        assert np.ptp(steps) >= 1
        assert steps == pytest.approx(steps.round())


@pytest.mark.parametrize(
    ("name", "sensors"),
    [
        ("accelerometer_loss", {Sensor.ACCELEROMETER}),
        ("altitude_loss", {Sensor.ALTITUDE}),
        ("attitude_stale", {Sensor.ATTITUDE, Sensor.ACCELEROMETER}),
        ("depth_stale", {Sensor.DEPTH}),
        ("dvl_loss", {Sensor.VELOCITY, Sensor.ALTITUDE}),
        ("fix_loss", {Sensor.FIX}),
        ("ranges_loss", {Sensor.RANGES}),
    ],
)
def test_a_loss_removes_only_its_own_samples(healthy, name, sensors):
    rows, times = healthy[0], healthy[0][:, SAMPLE_TIME] + 1e-6
    is_lost = np.isin(rows[:, SAMPLE_SENSOR], list(sensors)) & (times >= 1) & (times < 3)
    actual = record_dive([{name: {"at": 1, "seconds": 2}}])[0]
    np.testing.assert_array_equal(actual[:, SAMPLE_VALUES:], rows[~is_lost, SAMPLE_VALUES:])


@pytest.mark.parametrize(
    ("name", "sensor"),
    [
        ("accelerometer_frozen", Sensor.ACCELEROMETER),
        ("altitude_frozen", Sensor.ALTITUDE),
        ("attitude_frozen", Sensor.ATTITUDE),
        ("depth_frozen", Sensor.DEPTH),
        ("dvl_frozen", Sensor.VELOCITY),
    ],
)
def test_a_frozen_sensor_repeats_its_last_value_with_new_times(healthy, name, sensor):
    rows = record_dive([{name: {"at": 1, "seconds": 2}}])[0]
    frozen = select_values(rows, sensor, 1, 3)[:, 0]
    assert len(frozen) >= 10
    assert set(frozen) == {select_values(rows, sensor, end=1)[-1, 0]}
    np.testing.assert_array_equal(
        select_values(rows, sensor, 3), select_values(healthy[0], sensor, 3)
    )


def test_a_zeroed_dvl_reports_zeros():
    rows = record_dive([{"dvl_frozen": {"at": 1, "zero": True}}])[0]
    assert select_values(rows, Sensor.VELOCITY, 1)[:, :3].tolist() == [[0, 0, 0]] * 15


@pytest.mark.parametrize("name", ["depth", "attitude", "velocity", "altitude"])
def test_a_delay_changes_arrival_times_and_no_sample(healthy, name):
    sensor = Sensor[name.upper()]
    rows, arrivals, _ = record_dive([{"sensor_delay": {name: 0.5, "seconds": 3}}])
    is_sensor = rows[:, SAMPLE_SENSOR] == sensor
    ages = (arrivals - rows[:, SAMPLE_TIME])[is_sensor]
    assert ages[arrivals[is_sensor] < 3] == pytest.approx(ages[-1] + 0.5)
    assert (np.diff(rows[is_sensor, SAMPLE_TIME]) > 0).all()
    expected = select_values(healthy[0], sensor, 0, 2)
    np.testing.assert_array_equal(select_values(rows, sensor, 0, 2), expected)


def test_offsets_reach_their_own_values_and_grow_over_the_ramp(healthy):
    expected = {
        Sensor.ATTITUDE: {
            "roll": 1,
            "pitch": 2,
            "heading": 3,
            "roll_rate": 4,
            "pitch_rate": 5,
            "yaw_rate": 6,
        },
        Sensor.ACCELEROMETER: {"force_forward": 7, "force_right": 8, "force_down": 9},
        Sensor.DEPTH: {"depth": 500},
        Sensor.VELOCITY: {"surge": 10, "sway": 11, "heave": 12},
        Sensor.ALTITUDE: {"altitude": 13},
        Sensor.FIX: {"north": 14, "east": 15},
    }
    offsets = {name: value for fields in expected.values() for name, value in fields.items()}
    rows = record_dive([{"sensor_bias": {"at": 1, "ramp": 2, **offsets}}])[0]
    for sensor, fields in expected.items():
        errors = (select_values(rows, sensor) - select_values(healthy[0], sensor))[:, : len(fields)]
        errors = np.degrees(errors) if sensor == Sensor.ATTITUDE else errors
        times = rows[rows[:, SAMPLE_SENSOR] == sensor, SAMPLE_TIME]
        fractions = np.clip((times - 1) / 2, 0, 1)
        assert errors == pytest.approx(np.outer(fractions, list(fields.values())), abs=1e-6)


def test_a_range_offset_can_affect_one_beam(healthy):
    rows = record_dive([{"sensor_bias": {"ranges": -1, "beam": 7}}])[0]
    errors = select_values(rows, Sensor.RANGES)[:2] - select_values(healthy[0], Sensor.RANGES)[:2]
    assert errors[:, 1:].ravel() == pytest.approx(-np.eye(10)[6])
    with pytest.raises(InputError, match="10 range beams"):
        record_dive([{"sensor_bias": {"ranges": -1, "beam": 11}}])


def test_outliers_are_isolated_and_log_uniform():
    fault = {"sensor_outliers": {"probability": 0.25, "sensors": ["depth"]}}
    rows, expected = record_dive([fault], 40)[0], record_dive([], 40)[0]
    errors = (select_values(rows, Sensor.DEPTH) - select_values(expected, Sensor.DEPTH))[:, 0]
    is_outlier = errors != 0
    exponents = np.log10(np.abs(errors[is_outlier]) / HEAVY.sensors.depth.noise)
    assert is_outlier.mean() == pytest.approx(0.25, abs=0.04)
    assert not (is_outlier[1:] & is_outlier[:-1]).any()
    assert np.quantile(exponents, [0, 0.5, 1]) == pytest.approx([0.6, 2.8, 5], abs=0.4)
    is_other = rows[:, SAMPLE_SENSOR] != Sensor.DEPTH
    np.testing.assert_array_equal(
        rows[is_other, SAMPLE_VALUES:], expected[is_other, SAMPLE_VALUES:]
    )


@pytest.mark.parametrize(
    ("fault", "expected"),
    [
        ({"dvl_loss": {"seconds": 2}}, True),
        ({"sensor_delay": {"depth": 0.5, "seconds": 2}}, True),
        ({"sensor_bias": {"depth": 1}}, True),
        ({"depth_frozen": {}}, True),
        ({"sensor_bias": {"depth": 1, "seconds": 2}}, False),
        ({"dvl_loss": {"at": 0.1}}, False),
        ({"dvl_loss": {"when": {"depth": {"more_than": 1}}}}, False),
        ({"sensor_outliers": {}}, False),
        ({"collision": {}}, False),
    ],
)
def test_only_lasting_or_silencing_faults_apply_in_the_preflight(fault, expected):
    assert applies_in_preflight(Fault.parse(fault)) is expected


def test_the_first_state_follows_a_preflight_at_rest():
    rows, arrivals, truths = record_dive([{"sensor_delay": {"depth": 0.9}}], 0)
    assert set(arrivals) == {0}
    assert rows[rows[:, SAMPLE_SENSOR] == Sensor.DEPTH, SAMPLE_TIME] == pytest.approx([-0.9])
    assert (truths[0].position.tolist(), truths[0].energy) == ([0, 0, 3], 0)


def test_no_sample_is_lost_in_a_loop_stall(healthy):
    rows = record_dive([{"loop_stall": {"at": 1, "seconds": 0.3}}])[0]
    np.testing.assert_array_equal(rows[:, :SAMPLE_STATUS], healthy[0][:, :SAMPLE_STATUS])


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ({"sensor_bias": {"ramp": 3}}, "give an offset"),
        ({"sensor_bias": {"depth": 1, "beam": 1}}, "needs an offset in `ranges`"),
        ({"sensor_delay": {}}, "give a delay"),
        ({"sensor_outliers": {"max_size": 2}}, "must not exceed max_size"),
    ],
)
def test_a_fault_without_effect_is_rejected(fault, message):
    with pytest.raises(ValidationError, match=message):
        Fault.parse(fault)
