"""Waves against linear wave theory, turbulence, and the drag of a tether."""

import numpy as np
import pytest
from pydantic import ValidationError
from scipy.optimize import brentq
from scipy.signal import welch

from physics.model.dynamics import motion_of
from physics.scene.disturbances import Turbulence, Waves
from physics.scene.fleet import Fleet
from physics.scene.turbulence import build_turbulence, evaluate_turbulence
from physics.scene.waves import build_waves, evaluate_waves
from physics.scene.world import World
from physics.sensors import SimulatedSensors
from vehicle import load_vehicle
from vehicle.navigation.samples import SAMPLE_SENSOR, SAMPLE_VALUES, SampleBuffer, Sensor
from vehicle.spec import GRAVITY

HEAVY = load_vehicle("bluerov2_heavy")
NEUTRAL = HEAVY.model_copy(update={"buoyancy": HEAVY.mass * GRAVITY})


def make_fleet(spec, position, count=1, seed=0, **world):
    fleet = Fleet(spec, count, World(**world), rng=np.random.default_rng(seed))
    fleet.place(slice(None), motion_of(np.array(position, float), np.zeros(3)))
    return fleet


def record_motion(fleet, seconds):
    rows = []
    for _ in range(round(seconds / fleet.period)):
        fleet.advance()
        rows.append(fleet.motion[0].copy())
    return np.array(rows)


def record_waves(waves, position, times):
    """Return columns of elevation, pressure, velocity (3) and acceleration (3)."""
    results = (evaluate_waves(waves, *map(float, position), time) for time in times)
    return np.array([(eta, head, *v, *a) for eta, head, v, a in results])


def compute_wavenumber(frequency, water_depth):
    return brentq(lambda k: GRAVITY * k * np.tanh(k * water_depth) - frequency**2, 1e-6, 100)


@pytest.mark.parametrize("seed", [0, 1])
def test_the_surface_has_the_significant_height_and_peak_period(seed):
    waves = build_waves(Waves(height=0.8, period=6), 30, np.random.default_rng(seed))[()]
    elevation = record_waves(waves, (3, 4, 0), np.arange(0, 6000, 0.5))[:, 0]
    frequencies, density = welch(elevation, 2.0, nperseg=256)
    assert 4 * elevation.std() == pytest.approx(0.8, rel=0.05)
    assert 1 / frequencies[density.argmax()] == pytest.approx(6, rel=0.07)
    upcrossing_count = np.sum((elevation[:-1] < 0) & (elevation[1:] >= 0))
    assert 6000 / upcrossing_count == pytest.approx(0.8 * 6, rel=0.06)  # JONSWAP's mean period


@pytest.mark.parametrize(("water_depth", "depth"), [(3, 1), (3, 3), (10, 4), (5000, 6)])
def test_velocity_acceleration_and_pressure_follow_linear_theory(water_depth, depth):
    sea = Waves(height=0.002, period=5, direction=90)  # low enough that stretching is negligible
    waves = build_waves(sea, water_depth, np.random.default_rng(2))[()]
    omega, times, h = waves["frequency"], np.linspace(0, 40, 50), min(water_depth, 150)
    k = np.array([compute_wavenumber(value, h) for value in omega])
    phase = 7 * k - omega * times[:, None] + waves["phase"]
    cosine, sine = waves["amplitude"] * np.cos(phase), waves["amplitude"] * np.sin(phase)
    horizontal = omega * np.cosh(k * (h - depth)) / np.sinh(k * h)
    vertical = omega * np.sinh(k * (h - depth)) / np.sinh(k * h)
    expected = [
        *(cosine.sum(axis=1), cosine @ (np.cosh(k * (h - depth)) / np.cosh(k * h))),
        *(0 * times, cosine @ horizontal, -sine @ vertical),
        *(0 * times, sine @ (omega * horizontal), cosine @ (omega * vertical)),
    ]
    actual = record_waves(waves, (-2, 7, depth), times)
    assert actual == pytest.approx(np.column_stack(expected), abs=2e-6)


def test_a_neutral_hull_without_drag_accelerates_as_the_water_does():
    fleet = make_fleet(NEUTRAL, (0, 0, 3), depth=8, waves={"height": 0.1, "direction": 30})
    fleet.hulls["linear_drag"] = fleet.hulls["quadratic_drag"] = 0
    fleet.hulls["centre_of_buoyancy"] = 0
    waves = fleet.environment["waves"][0]
    fleet.motion[0, 7:10] = evaluate_waves(waves, 0.0, 0.0, 3.0, 0.0)[2]
    velocity = record_motion(fleet, 20)[:, 7:10]
    expected = record_waves(waves, (0, 0, 3), fleet.period * np.arange(1, 401))[:, 2:5]
    assert np.std(velocity - expected) < 0.03 * expected.std()


def test_a_dense_hull_responds_by_the_ratio_of_displaced_to_total_mass():
    fleet = make_fleet(NEUTRAL, (0, 0, 3), depth=8, waves={"height": 0.05})
    fleet.hulls["linear_drag"] = fleet.hulls["quadratic_drag"] = 0
    fleet.hulls["centre_of_buoyancy"] = 0
    fleet.hulls["buoyancy"] /= 2
    fleet.hulls["thrust"][0, 2] = -fleet.hulls["buoyancy"][0]
    fleet.hulls["inverse_mass"][0, 3:] = 0  # no rotation
    surge = record_motion(fleet, 15)[:, 7]
    flow = record_waves(fleet.environment["waves"][0], (0, 0, 3), 0.05 * np.arange(1, 301))[:, 2]
    mass, added_mass = HEAVY.mass, HEAVY.added_mass[0]
    expected = (mass / 2 + added_mass) / (mass + added_mass)
    assert np.polyfit(flow, surge, 1)[0] == pytest.approx(expected, rel=0.03)


def test_a_floating_hull_follows_the_surface_and_its_depth_sensor_does_not():
    fleet = make_fleet(HEAVY, (0, 0, 0.13), waves={"height": 1, "period": 7})
    sensors, buffer = SimulatedSensors(fleet, fleet.world, np.random.default_rng(0)), SampleBuffer()
    depths, readings, elevations = [], [], []
    for tick in range(1, 1500):
        fleet.advance()
        buffer.lengths[0] = 0
        sensors.sample(tick * fleet.period, buffer)
        rows = buffer.copy_rows()
        readings.append(rows[rows[:, SAMPLE_SENSOR] == Sensor.DEPTH, SAMPLE_VALUES].item())
        depths.append(fleet.motion[0, 2])
        elevations.append(fleet.hulls["surface_elevation"][0])
    depths, readings, elevations = np.array([depths, readings, elevations])[:, 500:]
    assert depths.std() > 0.15
    assert np.std(depths + elevations) < 0.03
    assert readings.std() < 0.03


def test_a_fixed_depth_sensor_reads_the_dynamic_pressure(launch, fly):
    vehicle = launch(depth=6, waves={"height": 0.5}, faults=[{"stuck": {}}])
    states, _ = fly(vehicle, 20)
    rows = np.concatenate([state.samples for state in states])
    readings = rows[rows[:, SAMPLE_SENSOR] == Sensor.DEPTH, SAMPLE_VALUES]
    waves = vehicle.fleet.environment["waves"][0]
    pressure = record_waves(waves, (0, 0, 3), [state.time for state in states])[:, 1]
    assert pressure.std() > 0.03
    assert readings == pytest.approx(3 + pressure, abs=0.01)


def test_wave_motion_decays_with_depth_and_follows_the_seed():
    def record_heave(depth, seed=0, count=1):
        fleet = make_fleet(NEUTRAL, (0, 0, depth), count, seed, depth=100, waves={"height": 0.5})
        return record_motion(fleet, 20)[:, 9]

    assert record_heave(2).std() > 3 * record_heave(12).std() > 30 * record_heave(50).std()
    assert record_heave(2, count=2) == pytest.approx(record_heave(2), abs=1e-6)
    assert not np.allclose(record_heave(2), record_heave(2, seed=1), atol=0.01)


@pytest.mark.parametrize(
    "world", [{"waves": {"height": 2, "period": 2}}, {"depth": 2, "waves": {"height": 1.5}}]
)
def test_breaking_waves_are_rejected(world):
    with pytest.raises(ValidationError, match="break"):
        World(**world)


def test_turbulence_has_its_intensity_on_each_axis_and_no_divergence():
    rng = np.random.default_rng(4)
    field = build_turbulence(Turbulence(intensity=0.1), rng)[()]
    points = rng.uniform(0, 200, (3000, 4))
    velocities = np.array([evaluate_turbulence(field, *point)[0] for point in points])
    assert velocities.std(axis=0) == pytest.approx([0.1] * 3, rel=0.06)
    shifted = [evaluate_turbulence(field, *(points[0] + 1e-6 * axis))[0] for axis in np.eye(4)]
    gradient = (shifted - velocities[0]) / 1e-6
    assert np.trace(gradient[:3]) == pytest.approx(0, abs=1e-4)
    assert gradient[3] == pytest.approx(evaluate_turbulence(field, *points[0])[1], abs=1e-5)


def test_turbulence_carries_a_drifting_hull():
    motion = record_motion(make_fleet(NEUTRAL, (0, 0, 50), depth=100, turbulence={}), 200)
    assert np.sqrt(np.mean(motion[:, 7:10] ** 2)) == pytest.approx(0.05, rel=0.4)


@pytest.mark.parametrize(
    ("current", "velocity", "expected_fraction"),
    [({"east": 0.5}, 0.0, 1 / 2), ({}, -0.5, 1 / 4), ({"north": 0.5}, 0.0, 0.0)],
    ids=["cross current", "towed", "current along the tether"],
)
def test_the_vehicle_bears_its_fraction_of_the_tether_drag(current, velocity, expected_fraction):
    tether = {"anchor": {"north": -40, "depth": 5}}
    fleet = make_fleet(NEUTRAL, (0, 0, 5), current=current, tether=tether)
    fleet.motion[0, 8] = velocity
    fleet.advance()
    full_drag = 0.5 * 1000 * 1.2 * 0.0076 * 40 * 0.5**2
    expected = [0, expected_fraction * full_drag, 0]
    assert fleet.hulls["external_force"][0] == pytest.approx(expected, abs=0.2)


def test_a_tether_is_anchored_above_the_start_and_slows_a_transit():
    speeds = []
    for world in ({}, {"tether": {"diameter": 0.02}}):
        fleet = make_fleet(NEUTRAL, (100, 0, 60), depth=100, **world)
        fleet.hulls["thrust"][0, 0] = 20
        speeds.append(record_motion(fleet, 5)[-1, 7])
    tether_drag = 0.5 * 1000 * 1.2 * 0.02 * 60 / 4
    expected = np.roots([HEAVY.quadratic_drag[0] + tether_drag, HEAVY.linear_drag[0], -20]).max()
    assert speeds[1] == pytest.approx(expected, rel=0.03)
    assert speeds[1] < 0.75 * speeds[0]


def test_a_very_long_tether_is_stable():
    tether = {"anchor": {"north": -5000}, "diameter": 0.1}
    fleet = make_fleet(NEUTRAL, (0, 0, 5), current={"east": 0.5}, tether=tether)
    assert np.abs(record_motion(fleet, 20)[:, 7:10]).max() < 1
