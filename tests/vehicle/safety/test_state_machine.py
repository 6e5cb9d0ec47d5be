import itertools
import math
import re
import signal
from pathlib import Path

import numpy as np
import pytest

from mission import Scenario, run_scenario
from vehicle import Intent
from vehicle.safety.events import Action
from vehicle.safety.failsafes import FailsafeCause, Failsafes
from vehicle.safety.state_machine import TRANSITIONS, Conditions, DiveState, select_ending_state

MANUAL = Path(__file__).parents[3] / "docs" / "safety.md"
ICE = {"overhead": "return"}
HEAVY = [{"payload": {"buoyancy": -8}}]


def run_mission(mission, **sections):
    """Return the summary and the ticks."""
    settings = {"vehicle": "bluerov2", "skill": "pid", "mission": mission} | sections
    ticks = []
    return run_scenario(Scenario.model_validate(settings), observers=[ticks.append]), ticks


def get_actions(summary):
    return [(event.cause, event.action) for event in summary.safety_events]


def test_the_manual_shows_the_transition_table():
    section = MANUAL.read_text(encoding="utf-8").split("| State |")[1].split("\n\n")[0]
    rows = re.findall(r"^\| `(\w+)` \|.*\|(.*)\|$", section, re.MULTILINE)
    assert {state: set(re.findall(r"\w+", targets)) for state, targets in rows} == TRANSITIONS


def test_every_failsafe_cause_has_a_setting():
    assert set(Failsafes().get_responses()) == set(FailsafeCause)


def test_no_ending_disarms_a_vehicle_that_would_be_lost_or_raises_one_under_an_overhead():
    responses = Action.WARN, Action.HOLD, Action.RETURN, Action.SURFACE, Action.ASCEND
    overheads = None, Action.RETURN, Action.HOLD
    for response, overhead, *flags in itertools.product(responses, overheads, *[(0, 1)] * 7):
        conditions = Conditions(overhead, *map(bool, flags))
        state = select_ending_state(response, conditions)
        assert state in TRANSITIONS[DiveState.RUNNING]
        if overhead or conditions.is_heavy or conditions.needs_float_test:
            assert state is not DiveState.ENDED
        if overhead and not conditions.at_home:
            assert state not in (DiveState.SURFACE, DiveState.ASCEND)


def test_a_success_under_ice_ends_in_the_opening_and_stays_there_in_a_current():
    world = {"current": {"east": 0.15}}
    summary, ticks = run_mission([{"dive": 3}, {"goto": [10, 0]}], failsafes=ICE, world=world)
    assert summary.outcome == "success" and summary.final.depth < 0.3
    shallow = [tick.truth.position for tick in ticks if tick.truth.position[2] < 1]
    assert max(math.hypot(*position[:2]) for position in shallow) < 1
    assert ticks[-2].commands.any()


def test_skipping_the_last_step_under_ice_does_not_disarm_there(dive):
    flight = dive("bluerov2", [(30, 0, 2), (30, 0, 0)], failsafes=ICE)
    flight.at(10, flight.controls.skip).at(11, flight.controls.skip).fly()
    assert flight.actions[0] == ("overhead", "return")
    assert flight.surfaced and math.hypot(*flight.track[-1, :2]) < 1


def test_under_ice_it_returns_once_the_dvl_is_back():
    mission = [{"dive": 2}, {"goto": [5, 0]}, {"hold": 60}]
    faults = [{"dvl_loss": {"at": 30, "seconds": 17}}]
    summary, _ = run_mission(mission, vehicle="nessie", failsafes=ICE, faults=faults)
    actions = [action for cause, action in get_actions(summary) if cause == "dvl_loss"]
    assert [a for a in actions if a in ("hold", "return", "surface")] == [
        "hold",
        "return",
        "surface",
    ]
    assert math.hypot(*summary.final[:2]) < 1 and summary.final.depth < 0.4


def test_under_ice_it_returns_without_a_depth_sensor(dive):
    flown = dive("bluerov2", failsafes=ICE, faults=[{"depth_stale": {"at": 15}}]).fly()
    shallow = flown.track[flown.track[:, 2] < 1]
    assert flown.surfaced and np.hypot(*shallow[:, :2].T).max() < 1


def test_a_success_is_revoked_if_the_vehicle_cannot_get_back_to_the_opening(dive):
    flown = dive(seconds=10, failsafes=ICE, faults=[{"dvl_loss": {"at": 11}}]).fly()
    assert (flown.ending.outcome, flown.ending.last_state) == ("aborted", "overhead_hold")


def test_an_ascent_without_depth_holds_its_position():
    faults = [{"payload": {"at": 5, "buoyancy": -10}}, {"depth_stale": {"at": 40}}]
    sections = {"world": {"depth": 20, "current": {"north": 0.1}}, "faults": faults}
    summary, ticks = run_mission([{"dive": 10}, {"hold": 99}], vehicle="bluerov2_heavy", **sections)
    assert summary.final.depth < 0.3
    assert max(math.hypot(*tick.truth.position[:2]) for tick in ticks) < 1.5


@pytest.mark.parametrize(("fault", "outcome"), [({}, "aborted"), ({"seconds": 15}, "success")])
def test_a_timed_step_waits_for_bottom_lock(fault, outcome):
    mission = [{"dive": 1.2}, {"velocity": {"surge": 0.4, "depth": 1.2, "seconds": 10}}, "surface"]
    summary, _ = run_mission(mission, world={"depth": 3}, faults=[{"dvl_loss": fault}])
    assert ("dvl_loss", "wait") in get_actions(summary) and summary.outcome == outcome
    assert summary.final.north == pytest.approx(4 * (outcome == "success"), abs=0.7)


def test_the_fence_does_not_push_a_vehicle_that_has_no_bottom_lock():
    limits = {"max_depth": 3, "fence": [[-3, -11], [-3, 11], [40, 11], [40, -11]]}
    sections = {"world": {"depth": 5}, "limits": limits, "faults": [{"dvl_loss": {}}]}
    _, ticks = run_mission([{"dive": 1}, {"hold": 30}], vehicle="bluerov2_heavy", **sections)
    assert max(tick.state.position_uncertainty for tick in ticks) > 3
    assert max(math.hypot(*tick.truth.position[:2]) for tick in ticks) < 1.5


def test_an_unknown_payload_fails_the_mission_and_the_vehicle_surfaces(dive):
    flight, intent = dive(), Intent(np.zeros(6), payloads={"lihgt": 1})
    flight.at(1, lambda: setattr(flight.source, "tick", lambda _: intent)).fly()
    assert flight.ending.outcome == "failure" and "lihgt" in flight.ending.reason
    assert flight.actions == [("mission_failure", "surface")] and flight.surfaced


@pytest.mark.parametrize("ending", ["failure", "exit", "sigterm"])
def test_a_heavy_vehicle_is_brought_up_however_its_dive_ends(dive, ending):
    def raise_error(_):
        raise SystemExit if ending == "exit" else KeyError

    flight = dive(faults=HEAVY, failsafes={"mission_failure": "warn"})
    if ending == "sigterm":
        flight.at(20, lambda: signal.raise_signal(signal.SIGTERM))
    else:
        flight.at(20, lambda: setattr(flight.source, "tick", raise_error))
    assert flight.fly().surfaced and flight.ending.last_state == "surface_hold"
    assert flight.ending.outcome == ("aborted" if ending == "sigterm" else "failure")


def test_a_signal_has_its_usual_effect_once_the_dive_is_saved(tmp_path):
    scenario = Scenario.model_validate({"vehicle": "bluerov2", "mission": [{"hold": 9}]})
    is_saved = []

    def send_signal(tick):
        if tick.state.time == 1:
            signal.raise_signal(signal.SIGTERM)

    previous = signal.signal(
        signal.SIGTERM, lambda *_: is_saved.append((tmp_path / "dive" / "summary.json").exists())
    )
    try:
        summary = run_scenario(scenario, tmp_path / "dive", observers=[send_signal])
    finally:
        signal.signal(signal.SIGTERM, previous)
    assert is_saved == [True] and summary.reason == "stop: SIGTERM"
