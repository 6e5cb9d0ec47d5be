"""Whole dives with a faulty sensor, judged by the true state."""

import math
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from mission import Scenario, load_scenario, run_scenario
from vehicle import VehicleSpec, load_vehicle
from vehicle.navigation.samples import SAMPLE_STATUS, SampleStatus

CASES = Path(__file__).parent / "cases"
HEAVY = load_vehicle("bluerov2_heavy")


def run_dive(scenario):
    ticks = []
    summary = run_scenario(scenario, observers=[ticks.append])
    events = [event for tick in ticks for event in tick.events if event.kind == "safety"]
    return SimpleNamespace(
        summary=summary,
        ticks=ticks,
        events=events,
        causes={event.cause for event in events},
        track=np.array([tick.truth.position for tick in ticks]),
        max_tilt=math.degrees(max(np.abs(tick.truth.attitude[:2]).max() for tick in ticks)),
    )


def run_case(name):
    return run_dive(load_scenario(CASES / f"{name}.yaml"))


def run_mission(mission, vehicle=HEAVY, actual=None, **sections):
    scenario = Scenario.model_validate({"vehicle": vehicle, "mission": mission, **sections})
    return run_dive(scenario.changed(actual=actual) if actual else scenario)


def find_event_time(dive, cause):
    return next(event.time for event in dive.events if event.cause == cause)


def test_a_second_echo_does_not_lead_into_the_bottom():
    dive = run_case("second_echo")
    assert dive.summary.outcome == "success" and dive.summary.collisions == 0
    assert min(tick.truth.altitude for tick in dive.ticks) > 0.85


@pytest.mark.parametrize("name", ["one_zero_velocity", "one_bad_depth"])
def test_one_bad_sample_is_rejected(name):
    dive = run_case(name)
    statuses = np.concatenate([tick.state.samples[:, SAMPLE_STATUS] for tick in dive.ticks])
    assert np.count_nonzero(statuses == SampleStatus.OUTLIER) == 1
    assert dive.summary.outcome == "success" and not dive.events


def test_a_heading_jump_is_logged_and_does_not_turn_the_route():
    dive = run_case("heading_jump")
    assert [event.detail for event in dive.events] == ["attitude jumped"]
    assert dive.summary.outcome == "success" and np.abs(dive.track[:, 1]).max() < 0.4


@pytest.mark.parametrize(("name", "start_time"), [("success_5m_away", 2), ("capsizes", 5)])
def test_an_attitude_that_freezes_early_ends_the_dive_upright(name, start_time):
    dive = run_case(f"attitude_frozen_early_{name}")
    assert find_event_time(dive, "attitude_sensor") < start_time + 3
    assert dive.summary.outcome == "aborted" and "thruster" not in dive.causes
    assert dive.max_tilt < 30


@pytest.mark.parametrize("name", ["false_dead_thruster_in_current", "false_heavy_success_3m_away"])
def test_a_strong_current_raises_no_false_alarm(name):
    dive = run_case(name)
    assert not dive.causes & {"thruster", "heavy", "collision"}
    assert dive.summary.outcome == "success"
    assert math.dist(dive.track[-1, :2], (5, 4)) < 1 or dive.ticks[-1].truth.position[2] < 0.3


@pytest.mark.parametrize(
    ("step", "fault"), [({"hold": 200}, {"zero": True}), ({"goto": [19, 0]}, {})]
)
def test_a_stuck_dvl_counts_as_lost(step, fault):
    sections = {
        "world": {"current": {"east": 0.15}},
        "faults": [{"dvl_frozen": {"at": 20, **fault}}],
    }
    dive = run_mission([{"dive": 2}, step], **sections)
    assert 20 < find_event_time(dive, "dvl_loss") < 30 and dive.summary.outcome == "aborted"
    for tick in dive.ticks:
        error = math.dist(tick.truth.position[:2], tick.state.position[:2])
        assert error < min(1.5, tick.state.position_uncertainty + 0.02)


@pytest.mark.parametrize("vehicle", ["nessie", "bluerov2_heavy"])
def test_one_dvl_sample_of_five_metres_a_second_changes_nothing(vehicle):
    faults = [{"sensor_bias": {"at": 15, "seconds": 0.2, "surge": 5}}]
    dive = run_mission([{"dive": 1}, {"goto": [6, 0]}], vehicle, faults=faults)
    assert dive.summary.outcome == "success" and not dive.events
    assert dive.summary.navigation_error < 0.1


@pytest.mark.parametrize("waves", [None, {"height": 0.5}])
def test_a_depth_sensor_with_coarse_steps_is_not_stuck(waves):
    actual = HEAVY.model_dump()
    actual["sensors"]["depth"]["resolution"] = 0.03
    dive = run_mission(
        [{"dive": 2}, {"hold": 60}], actual=VehicleSpec(**actual), world={"waves": waves}
    )
    assert dive.summary.outcome == "success" and not dive.causes & {"sensor", "depth_sensor"}


@pytest.mark.parametrize(
    ("delay", "outcome"),
    [
        ({"depth": 0.3}, "success"),
        ({"depth": 0.6}, "success"),
        ({"attitude": 0.3}, "success"),
        ({"velocity": 0.6}, "success"),
        ({"depth": 0.85}, "aborted"),
    ],
)
def test_a_late_sensor_is_stable_or_ends_the_dive(delay, outcome):
    sections = {"world": {"depth": 3}, "limits": {"max_depth": 1.5}, "skill": "pid"}
    mission = [{"dive": 1.2}, {"goto": [3, 0]}, {"hold": 5}]
    dive = run_mission(mission, faults=[{"sensor_delay": delay}], **sections)
    assert dive.summary.outcome == outcome and "sensor" in dive.causes
    assert not {event.action for event in dive.events} & {"override", "fallback"}
    assert dive.track[:, 2].max() < 1.5 and dive.max_tilt < 20


@pytest.mark.parametrize("rise", [0.6, -0.6])
def test_a_real_ledge_is_believed(rise):
    box = {"north": 8 if rise > 0 else -2, "east": 0, "length": 10, "width": 8, "top": 4.4}
    world = {"depth": 5, "obstacles": [{"box": box}]}
    dive = run_mission([{"dive": 2}, {"goto": [7, 0]}], world=world)
    late_ticks = [t for t in dive.ticks if abs((t.state.altitude or 0) - t.truth.altitude) > 0.2]
    assert 0 < len(late_ticks) * HEAVY.control_period < (1 if rise > 0 else 5.5)


@pytest.mark.parametrize("vehicle", ["nessie", "bluerov2_heavy"])
def test_the_current_buoyancy_and_biases_are_estimated(vehicle):
    faults = [{"payload": {"buoyancy": -6}}, {"sensor_bias": {"force_down": 0.5, "yaw_rate": 0.3}}]
    world = {"current": {"north": -0.15, "east": 0.2}}
    dive = run_mission([{"dive": 2}, {"hold": 50}], vehicle, world=world, faults=faults)
    estimate = next(tick for tick in dive.ticks if tick.state.time > 50).state.estimate
    assert estimate.current == pytest.approx((-0.15, 0.2), abs=0.06)
    assert estimate.net_buoyancy == pytest.approx(load_vehicle(vehicle).net_buoyancy - 6, abs=1.5)
    assert estimate.accelerometer_bias[2] == pytest.approx(0.5, abs=0.12)
    assert math.degrees(estimate.gyro_bias[2]) == pytest.approx(0.3, abs=0.1)


@pytest.mark.parametrize("has_accelerometer", [True, False])
@pytest.mark.parametrize(("field", "factor"), [("quadratic_drag", 1 / 8), ("added_mass", 4)])
def test_a_wrong_model_does_not_outvote_the_dvl(field, factor, has_accelerometer):
    actual = HEAVY.model_copy(update={field: tuple(factor * x for x in getattr(HEAVY, field))})
    faults = [] if has_accelerometer else ["accelerometer_loss"]
    dive = run_mission([{"dive": 1.5}, {"goto": [4, 0]}], actual=actual, faults=faults, skill="pid")
    assert dive.summary.outcome == "success" and "sensor" not in dive.causes
    assert dive.summary.navigation_error < 0.1


@pytest.mark.parametrize("ramp", [0.2, 0.5])
def test_a_heading_jump_over_several_ticks_does_not_turn_the_route(ramp):
    faults = [{"sensor_bias": {"at": 8, "heading": 25, "ramp": ramp}}]
    dive = run_mission([{"dive": 1}, {"goto": [8, 0]}], faults=faults)
    assert dive.summary.outcome == "success" and dive.summary.navigation_error < 0.25


@pytest.mark.parametrize("offset", [{"depth": 1.2}, {"heading": 12}])
def test_a_sensor_that_drifts_and_steps_back_is_believed_again(offset):
    faults = [{"sensor_bias": {"at": 8, "seconds": 3, "ramp": 2, **offset}}]
    last = run_mission([{"dive": 2}, {"hold": 15}], faults=faults).ticks[-1]
    assert last.state.position[2] == pytest.approx(last.truth.position[2], abs=0.05)
    assert last.state.attitude == pytest.approx(last.truth.attitude, abs=0.04)


def test_a_bad_first_dvl_sample_is_not_believed():
    bad_sample = {"sensor_bias": {"at": 3.9, "seconds": 0.2, "surge": 5}}
    faults = [{"dvl_loss": {"seconds": 3.9}}, bad_sample]
    dive = run_mission([{"dive": 2}, {"goto": [3, 0]}], "nessie", faults=faults)
    assert dive.summary.outcome == "success" and dive.summary.navigation_error < 0.3


def test_a_coarse_dvl_that_holds_steady_is_not_stuck():
    actual = HEAVY.model_dump()
    actual["sensors"]["dvl"] |= {"resolution": 0.02, "noise": 0.003}
    dive = run_mission([{"dive": 1}, {"hold": 30}], actual=VehicleSpec(**actual))
    assert dive.summary.outcome == "success" and not dive.events
