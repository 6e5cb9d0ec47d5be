import math
import subprocess
import sys

import numpy as np
import pytest

from physics.scene.simulated import SimulatedVehicle
from physics.scene.world import World
from vehicle import VehicleError, load_vehicle
from vehicle.navigation import Start
from vehicle.navigation.samples import Sensor

AHEAD = np.array([0.5, 0.5, 0, 0, 0, 0])


def test_the_same_seed_gives_the_same_dive(launch, fly):
    def dive(seed):
        vehicle = launch(seed=seed, depth=5, tank={"north": [-3, 3], "east": [-3, 3]}, usbl={})
        states, truths = fly(vehicle, 15, AHEAD)
        assert truths[-1].collisions
        return np.array(
            [
                [*s.position, *s.velocity, *s.ranges, *t.position]
                for s, t in zip(states, truths, strict=True)
            ]
        )

    assert np.array_equal(dive(1), dive(1))
    assert not np.array_equal(dive(1), dive(2))


def test_the_dvl_is_late_noisy_and_sometimes_missing(launch, fly, get_values):
    states, truths = fly(launch(), 100, AHEAD * [1, 0.8, 0, 0, 0, 0])
    ages = np.array([round(state.velocity_age, 6) for state in states])
    assert ages.min() == 0.2
    assert np.mean(ages == 0.2) == pytest.approx(0.5 * (1 - 0.065), abs=0.02)
    fresh = np.flatnonzero(ages == 0.2)[2:-1]
    errors = [get_values(states[k], Sensor.VELOCITY)[1] - truths[k - 2].velocity[1] for k in fresh]
    assert np.std(errors) == pytest.approx(0.005, rel=0.2)
    assert all(get_values(states[k + 1], Sensor.VELOCITY) is None for k in fresh)


def test_depth_attitude_and_altitude_are_near_the_truth(launch, fly, get_values):
    states, truths = fly(launch(start={"depth": 2, "heading": 120}, depth=6), 20)
    pairs = list(zip(states, truths, strict=True))
    assert np.std(
        [get_values(s, Sensor.DEPTH)[0] - t.position[2] for s, t in pairs]
    ) == pytest.approx(0.0024, rel=0.2)
    assert np.degrees(states[-1].attitude) == pytest.approx([0, 0, 120], abs=1.5)
    assert truths[-1].altitude == pytest.approx(6 - truths[-1].position[2])
    assert states[-1].altitude == pytest.approx(truths[-1].altitude, abs=0.06)


@pytest.mark.parametrize("bottom", [3.3, 200])
def test_the_dvl_has_no_lock_too_near_the_bottom_or_too_far(launch, fly, bottom):
    states, _ = fly(launch(depth=bottom), 2)
    assert states[-1].altitude is None
    assert 100 < states[-1].velocity_age < math.inf


def test_the_battery_pays_for_thrust_and_hotel_load(launch, fly):
    vehicle = launch()
    battery, models = vehicle.spec.battery, vehicle.spec.models
    _, idle = fly(vehicle, 10)
    assert idle[-1].energy == pytest.approx(10 * battery.hotel_load)
    states, truths = fly(vehicle, 10, AHEAD)
    amps = sum(model.amps_at(command) for model, command in zip(models, AHEAD, strict=True))
    watts = amps * battery.voltage + battery.hotel_load
    assert truths[-1].energy - truths[-11].energy == pytest.approx(watts, rel=0.01)
    assert states[-1].battery == pytest.approx(1 - truths[-1].energy / 3600 / battery.capacity)


def test_thrusters_stop_when_commands_stop_coming(launch, fly):
    vehicle = launch()
    fly(vehicle, 3, AHEAD)
    for _ in range(25):
        vehicle.wait()
    assert not vehicle.truth().thrust.any()


def test_the_true_vehicle_may_differ_from_the_believed_one(fly):
    spec = load_vehicle("nessie")
    fouled = spec.model_copy(update={"quadratic_drag": tuple(4 * d for d in spec.quadratic_drag)})
    speeds = []
    for actual in (spec, fouled):
        vehicle = SimulatedVehicle(spec, actual=actual)
        vehicle.arm()
        speeds.append(np.linalg.norm(fly(vehicle, 5, AHEAD)[1][-1].velocity[:3]))
        assert vehicle.spec is spec
    assert speeds[1] < 0.7 * speeds[0]


def test_a_closed_simulation_refuses_to_fly(launch):
    vehicle = launch()
    vehicle.close()
    launch()  # takes over the closed one's connection number
    for action in (vehicle.arm, vehicle.wait):
        with pytest.raises(VehicleError, match="closed"):
            action()


def test_the_detector_sees_the_nearest_point_of_a_pipe_and_its_direction(launch):
    pipe = {"pipe": {"path": [[3, 20], [3, -20]], "radius": 0.2}}
    (seen,) = launch(start={"depth": 3, "heading": 30}, depth=5, obstacles=[pipe]).read().detections
    assert seen.kind == "pipe"
    assert seen.offset == pytest.approx((3 * math.cos(0.5236), -1.5, 1.8), abs=0.12)
    assert math.degrees(seen.direction) == pytest.approx(60, abs=4)


def test_a_pipe_abeam_is_seen_at_the_edge_of_the_view(launch):
    (seen,) = launch(depth=5, obstacles=[{"pipe": {"path": [[-20, 2], [20, 2]]}}]).read().detections
    assert math.degrees(math.atan2(seen.offset[1], seen.offset[0])) == pytest.approx(60, abs=3)


def test_targets_are_seen_only_in_range_in_view_and_in_the_open(launch):
    places = {"ahead": (3, 0), "near": (1, 0), "far": (6, 0), "astern": (-2, 0), "hidden": (3, 3)}
    targets = [{"name": name, "north": n, "east": e} for name, (n, e) in places.items()]
    pile = {"cylinder": {"north": 2, "east": 2, "radius": 0.4}}
    seen = launch(depth=5, targets=targets, obstacles=[pile]).read().detections
    assert [detection.kind for detection in seen] == ["near", "ahead"]
    assert seen[1].offset == pytest.approx((3, 0, 2), abs=0.12)
    assert seen[1].direction is None


def test_the_scene_s_data_needs_no_heavy_library():
    code = (
        "import sys, physics.scene.world, physics.scene.faults, vehicle.navigation;"
        "print(sorted({'numba', 'pybullet'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"


def test_a_contact_is_the_same_when_pybullet_starts_only_then():
    spec, truths = load_vehicle("nessie"), []
    for lazy in False, True:
        vehicle = SimulatedVehicle(spec, World(depth=3), Start(depth=2), lazy=lazy)
        assert bool(vehicle.fleet.ids) is not lazy
        vehicle.arm()
        for _ in range(100):
            vehicle.command(0.8 * np.sign(spec.allocation[2] + spec.allocation[0]))
            vehicle.wait()
        truths.append(vehicle.truth())
        vehicle.close()
    assert truths[0].collisions == truths[1].collisions > 0
    assert truths[0].position.tolist() == truths[1].position.tolist()
