"""Endings that depend on whether the vehicle floats, or on a current that it cannot overcome."""

import pytest

from mission import Scenario, run_scenario

VEHICLES = "nessie", "bluerov2", "bluerov2_heavy"


def get_nodes(flight):
    return {tick.node for tick in flight.ticks}


@pytest.mark.parametrize(("at", "buoyancy"), [(0, -2.8), (17, -6)])
def test_a_small_or_late_load_is_found_by_a_float_test(dive, at, buoyancy):
    faults = [{"payload": {"at": at, "buoyancy": buoyancy}}]
    flight = dive("bluerov2_heavy", seconds=20, faults=faults).fly()
    assert "float_test" in get_nodes(flight) and flight.track[:, 2].max() < 2.5
    assert flight.actions[-1] == ("heavy", "hold") and flight.surfaced
    assert flight.ending.outcome == "success"


def test_a_buoyant_vehicle_passes_the_float_test_at_depth_without_an_event(dive):
    faults = [{"payload": {"at": 16, "buoyancy": -5}}, {"payload": {"at": 19.8, "buoyancy": 5}}]
    flight = dive("bluerov2", seconds=20, faults=faults).fly()
    assert "float_test" in get_nodes(flight) and not flight.actions
    assert flight.ticks[-1].state.time < 26 and flight.track[-1, 2] == pytest.approx(2, abs=0.3)


@pytest.mark.parametrize("vehicle", VEHICLES)
@pytest.mark.parametrize("mission", [[{"dive": 2}], [{"dive": 1}, "surface"]])
def test_a_healthy_vehicle_needs_no_float_test(vehicle, mission):
    ticks = []
    scenario = Scenario.model_validate({"vehicle": vehicle, "mission": mission})
    summary = run_scenario(scenario, observers=[ticks.append])
    assert summary.outcome == "success" and not summary.safety_events
    assert all(tick.node != "float_test" for tick in ticks)


def test_a_depth_failure_during_the_float_test_gives_an_ascent(dive):
    faults = [{"payload": {"buoyancy": -2.8}}, {"depth_stale": {"at": 20.5}}]
    flight = dive("bluerov2_heavy", seconds=20, faults=faults).fly()
    assert ("depth_sensor", "ascend") in flight.actions and flight.surfaced


def test_a_vehicle_too_heavy_to_rise_keeps_its_lift(dive):
    faults = [{"payload": {"at": 1, "buoyancy": -45}}, {"leak": {"at": 2}}]
    sections = {"world": {"depth": 90}, "limits": {"max_thrust": 0.5}, "faults": faults}
    flight = dive("bluerov2", **sections).fly()
    assert ("heavy", "ascend") in flight.actions and ("leak", "off") not in flight.actions
    assert flight.ending.last_state == "ascend" and flight.ticks[-2].commands.any()


def test_a_simulation_ends_under_ice_in_a_current_stronger_than_the_thrusters(dive):
    sections = {"world": {"current": {"north": 0.6}}, "limits": {"max_thrust": 0.3}}
    flight = dive("bluerov2", seconds=10, failsafes={"overhead": "return"}, **sections).fly()
    assert flight.ending.last_state == "overhead_hold" and flight.ticks[-1].state.time < 400
