import pytest
from pytest import approx

from mission import Scenario, run_scenario
from mission.tree.mission import MissionTree
from vehicle import InputError

OUT_AND_BACK = [{"goto": [5, 0]}, {"goto": [0, 0]}]


def route_of(*mission):
    return Scenario.model_validate({"vehicle": "nessie", "mission": list(mission)}).route


def test_a_long_repeat_is_counted_and_not_written_out():
    route = route_of({"repeat": {"times": 1_000_000, "do": OUT_AND_BACK}})
    assert len(route.stages) == 4
    assert route.length == approx(10_000_000)


def test_steps_that_may_never_run_are_planned_but_take_no_time():
    route = route_of({"fallback": [{"wait": 5}, {"goto": [9, 9]}]}, {"goto": [0, 4]})
    assert [stage.passes for stage in route.stages] == [1, 0, 1]
    assert route.track() == [(0, 0, 0.5), (0, 4, 0.5)]


def test_a_timeout_that_will_expire_is_known():
    route = route_of({"timeout": {"seconds": 10, "do": [{"goto": [50, 0]}]}}, {"wait": 99})
    assert [node.path for node in route.overdue] == ["1 timeout"]
    assert route.seconds == 10


def test_a_wait_for_a_time_that_has_passed_is_known_to_expire():
    window = {"wait_until": {"that": {"time": {"more_than": 3, "less_than": 5}}, "timeout": 20}}
    early, late = route_of(window), route_of({"wait": 8}, window)
    assert (early.seconds, len(early.overdue)) == (approx(3), 0)
    assert (late.seconds, len(late.overdue)) == (approx(28), 1)


def test_a_dive_that_is_cut_short_stays_where_it_got_to():
    halted = {"timeout": {"seconds": 10, "do": [{"dive": 20}]}}
    route = route_of({"fallback": [halted, {"goto": [5, 0]}]})
    assert route.track()[-1] == approx((5, 0, 2.5), abs=0.1)


def test_a_route_that_would_never_end_is_refused(monkeypatch):
    monkeypatch.setattr("mission.route.planner.MAX_STAGES", 5000)
    step = {"velocity": {"surge": 0.1, "yaw_rate": 5, "seconds": 900}}
    for _ in range(3):
        step = {"repeat": {"times": 50, "do": [step]}}
    with pytest.raises(InputError, match="more than 5,000 legs"):
        route_of(step)


def test_time_left_counts_down_to_the_end():
    mission = [
        {"dive": 1.5},
        {"repeat": {"times": 2, "do": [{"path": [[3, 0], [3, 2]]}, {"goto": [0, 0]}]}},
    ]
    scenario = Scenario.model_validate({"vehicle": "nessie", "skill": "pid", "mission": mission})
    tree, forecasts = MissionTree(scenario), []

    def shadow(tick):
        tree.tick(tick.state)
        forecasts.append(tick.state.time + tree.progress()[1])

    duration = run_scenario(scenario, observers=[shadow]).duration
    assert forecasts == approx([duration] * len(forecasts), rel=0.15)
    assert tree.progress() == (1, 0)
