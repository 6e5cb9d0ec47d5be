import numpy as np
import pytest

from physics.scene.faults import DvlLoss
from physics.scene.simulated import SimulatedVehicle
from physics.scene.world import World
from vehicle import load_vehicle
from vehicle.navigation import Start

AHEAD = np.array([0.5, 0.5, 0, 0, 0.15, 0.15])
HEAVY_AHEAD = np.array([-0.3, -0.3, 0.3, 0.3, 0.1, 0.1, 0.1, 0.1])


def errors_and_bounds(states, truths):
    errors = [np.hypot(*(s.position - t.position)[:2]) for s, t in zip(states, truths, strict=True)]
    return np.array(errors), np.array([state.position_uncertainty for state in states])


def test_dead_reckoning_drifts_within_its_bound(launch, fly):
    drifts = []
    for seed in range(6):
        states, truths = fly(launch(seed=seed, start={"depth": 9}, current={"east": 0.4}), 50)
        errors, bounds = errors_and_bounds(states, truths)
        distance = np.hypot(*truths[-1].position[:2])
        assert (errors <= bounds)[10:].all()
        assert bounds[-1] < 0.035 * distance
        drifts.append(errors[-1] / distance)
    assert 0.003 < np.mean(drifts) < 0.015


def test_position_makes_up_for_the_dvl_s_latency(launch, fly):
    states, truths = fly(launch("bluerov2_heavy"), 1, HEAVY_AHEAD * 3)
    assert np.linalg.norm(truths[-1].velocity[:3]) > 0.5
    assert errors_and_bounds(states, truths)[0].max() < 0.03


def test_a_dropout_is_ridden_out_on_the_model_and_its_age_says_so(launch, fly):
    fault = {"dvl_loss": {"at": 10, "seconds": 10}}
    vehicle = launch("bluerov2_heavy", [fault], {"depth": 9}, current={"east": 0.1})
    fly(vehicle, 12, HEAVY_AHEAD)
    states, truths = fly(vehicle, 7.9, -HEAVY_AHEAD)
    assert truths[-1].velocity[0] < -0.2
    assert states[-1].velocity[:3] == pytest.approx(truths[-1].velocity[:3], abs=0.03)
    assert states[-1].velocity_age > 10
    assert states[-1].altitude is None
    assert errors_and_bounds(states, truths)[0][-1] < 0.2
    assert fly(vehicle, 1)[0][-1].velocity_age < 0.7


@pytest.mark.parametrize("lost_at", [0, 10])
def test_the_bound_holds_in_an_outage_when_the_model_is_wrong(fly, lost_at):
    spec = load_vehicle("nessie")
    actual = spec.model_copy(update={"quadratic_drag": tuple(1.3 * d for d in spec.quadratic_drag)})
    world = World(current={"north": -0.1, "east": 0.1})
    vehicle = SimulatedVehicle(spec, world, Start(depth=9), 1, [DvlLoss(at=lost_at)], actual=actual)
    vehicle.arm()
    fly(vehicle, 10)
    errors, bounds = errors_and_bounds(*fly(vehicle, 40, AHEAD))
    assert errors[-1] > 0.5
    assert (errors < bounds).all()


def test_heave_follows_depth_without_a_dvl(launch, fly):
    states, truths = fly(launch(faults=["dvl_loss", {"payload": {"buoyancy": -20}}]), 15)
    errors = [s.velocity[2] - t.velocity[2] for s, t in zip(states, truths, strict=True)]
    assert truths[-1].velocity[2] > 0.25
    assert np.abs(errors[80:]).max() < 0.02


@pytest.mark.parametrize(("source", "bound"), [("tracker", 0.15), ("usbl", 0.8)])
def test_fixes_keep_the_error_bounded(launch, fly, source, bound):
    vehicle = launch(start={"depth": 15}, **{source: {}})
    states, truths = fly(vehicle, 120, AHEAD)
    errors, bounds = errors_and_bounds(states, truths)
    assert bounds.max() < bound
    assert np.mean(errors <= bounds) > 0.99


def test_a_tracker_alone_finds_the_current(launch, fly):
    vehicle = launch(faults=["dvl_loss"], current={"east": 0.15}, tracker={})
    states, truths = fly(vehicle, 60)
    assert states[-1].velocity[1] == pytest.approx(truths[-1].velocity[1], abs=0.02)
    assert errors_and_bounds(states, truths)[0][-1] < 0.1


def test_gps_corrects_a_lost_vehicle_at_the_surface_without_a_jolt(launch, fly):
    vehicle = launch(start={"depth": 4}, depth=500, current={"east": 0.15})
    under, truths = fly(vehicle, 50)
    assert under[-1].fix_age > 100
    assert errors_and_bounds(under, truths)[0][-1] > 5
    states, truths = fly(vehicle, 120)
    errors, bounds = errors_and_bounds(states, truths)
    assert errors[-1] < 3
    assert (errors < bounds).all()
    assert np.abs(np.diff([state.position[:2] for state in states], axis=0)).max() < 0.06
