import itertools
import json

import numpy as np
import pytest
import shapely
from pytest import approx

from vehicle import InputError

SURVEY = "{lawnmower: {area: [[0, -0.5], [6, -0.5], [6, 2.5], [0, 2.5]], spacing: 1}}"
LOW_BATTERY = "when: {battery: {less_than: 0.5}}, then: [return_home]"


def steps_of(dive):
    return [node for node, _ in itertools.groupby(tick.node for tick in dive.ticks)]


def payloads_of(dive):
    return [(round(e.time, 1), e.cause, e.reading) for e in dive.events if e.kind == "payload"]


def uncovered(*dives):
    """Return the square metres of SURVEY that no dive passed over while surveying."""
    points = np.concatenate([dive.track("lawnmower")[::3, :2] for dive in dives])
    return shapely.box(0, -0.5, 6, 2.5).difference(shapely.multipoints(points).buffer(0.7)).area


def test_a_timeout_runs_on_the_vehicles_clock_and_a_fallback_stops_where_it_expired(fly):
    dive = fly("""
        mission:
          - fallback:
              - timeout: {seconds: 8, do: [{goto: [50, 0]}]}
              - hold: 12
    """)
    assert dive.summary.outcome == "success"
    assert dive.times("failure") == [approx(8)]
    assert dive.summary.final.north == approx(3, abs=0.6)
    assert dive.scenario.route.seconds == approx(dive.summary.duration, abs=0.2)


def test_retry_counts_attempts_and_a_sequence_stops_at_a_failure(fly):
    dive = fly("""
        mission:
          - retry: {times: 3, do: [{wait: 1}, {fail: jammed}, {light: on}]}
          - light: on
    """)
    assert len(dive.times("failure")) == 3 + 1
    assert (dive.summary.outcome, dive.summary.reason) == ("failure", "step 1 retry/2 fail: jammed")
    assert payloads_of(dive) == []


def test_retry_ends_with_the_first_success(fly):
    dive = fly(
        "mission: [{retry: {times: 9, do: [{wait: 1}, {require: {time: {more_than: 2.5}}}]}}]"
    )
    assert (dive.summary.outcome, dive.summary.duration) == ("success", approx(3, abs=0.3))


def test_repeat_runs_its_steps_afresh_each_time(fly):
    dive = fly("mission: [{repeat: {times: 3, do: [{light: on}, {wait: 1}, {light: off}]}}]")
    assert [value for _, _, value in payloads_of(dive)] == [1, 0] * 3
    assert dive.summary.duration == approx(3, abs=0.3)


def test_a_halted_pulse_still_puts_its_output_back(fly):
    dive = fly("""
        mission:
          - light: 0.2
          - timeout: {seconds: 1, do: [{payload: {output: light, seconds: 60}}]}
    """)
    assert payloads_of(dive) == [(0, "light", 0.2), (0, "light", 1), (1, "light", 0.2)]


def test_wait_until_ends_with_its_condition_or_its_timeout(fly):
    dive = fly("""
        mission:
          - wait_until: {time: {more_than: 2}}
          - wait_until: {that: leak, timeout: 3}
    """)
    assert dive.times("failure")[0] == approx(5, abs=0.2)
    assert "in vain" in dive.summary.reason


def test_a_guard_pre_empts_on_the_tick_that_its_condition_holds(fly):
    dive = fly("""
        mission:
          - guard:
              when: {not: {near: {north: 0, east: 0, radius: 3}}}
              do: [{goto: [20, 0]}]
              then: [{dive: 3}]
    """)
    assert dive.track("goto")[-1, 0] < 3 < dive.track("dive")[0, 0]
    assert dive.summary.outcome == "success"
    assert dive.summary.final[:3] == approx((3.4, 0, 3), abs=0.3)


def test_a_guard_without_a_response_fails(fly):
    summary = fly("mission: [{guard: {when: {time: {more_than: 1}}, do: [{wait: 9}]}}]").summary
    assert summary.reason == "step 1 guard: time is more than 1"


def test_an_interrupted_survey_goes_on_from_the_leg_where_it_stopped(fly):
    dive = fly(f"""
        mission:
          - guard:
              when: {{time: {{more_than: 42}}}}
              resume: true
              do: [{{camera: on}}, {SURVEY}]
              then: [{{goto: [3, 5, 3]}}]
    """)
    resumed = [t.state.position for t in dive.during("lawnmower") if t.state.time > 42.2]
    assert len(dive.times("fired")) == len(payloads_of(dive)) == 1
    assert uncovered(dive) < 0.05
    assert min(east for _, east, _ in resumed) > 0.7, "the first line was flown again"
    assert dive.summary.final.depth == approx(2, abs=0.1)


def test_a_guard_that_keeps_undoing_its_work_ends_as_a_failure(fly):
    dive = fly("""
        mission:
          - guard:
              when: {depth: {more_than: 2.3}}
              do: [{dive: 5}]
              then: [{dive: 2}]
              resume: true
              times: 2
    """)
    assert (dive.summary.outcome, len(dive.times("resumed"))) == ("failure", 2)


def test_a_retried_survey_does_not_start_again(fly):
    dive = fly(
        f"mission: [{{retry: {{times: 9, do: [{{timeout: {{seconds: 30, do: [{SURVEY}]}}}}]}}}}]"
    )
    assert dive.summary.outcome == "success"
    assert dive.summary.duration < 120
    assert uncovered(dive) < 0.05


def test_monitors_run_beside_the_work_and_end_with_it(fly):
    dive = fly("""
        mission:
          - parallel:
              do: [{goto: [3, 0]}]
              monitors:
                - light: on
                - repeat: {times: 1000, do: [{camera: {seconds: 0.9}}, {wait: 1}]}
          - wait: 5
    """)
    shots = [time for time, name, value in payloads_of(dive) if (name, value) == ("camera", 1)]
    assert np.diff(shots) == approx(2)
    assert 0 <= dive.seconds("goto") - shots[-1] <= 2
    assert [name for _, name, _ in payloads_of(dive)].count("light") == 1
    assert dive.summary.final.north == approx(3, abs=0.2)


def test_a_monitor_that_fails_halts_the_work(fly):
    dive = fly("""
        mission:
          - parallel: {do: [{dive: 8}], monitors: [{monitor: {depth: {less_than: 3}}}]}
    """)
    assert dive.summary.outcome == "failure"
    assert dive.summary.max_depth < 3.5


def test_a_pause_holds_position_and_stops_the_missions_timers(fly):
    text = "mission: [{timeout: {seconds: 30, do: [{goto: [6, 0]}]}}]"
    dive = fly(text, operator={6: "pause", 46: "resume"})
    assert np.ptp(dive.track()[200:460, :3], axis=0).max() < 0.15
    assert dive.summary.outcome == "success"


def test_skip_leaves_a_step_where_it_is(fly):
    dive = fly("mission: [{goto: [50, 0]}, {hold: 10}]", operator={5: "skip"})
    assert steps_of(dive) == ["1 goto", "2 hold"]
    assert dive.summary.final.north < 2.5


@pytest.mark.parametrize("start", ["last", "4.2", "4 sequence/2 goto"])
def test_a_later_start_keeps_the_level_and_payloads_of_the_steps_before(fly, start):
    text = """
        mission:
          - dive: 3
          - light: on
          - goto: [50, 0]
          - sequence: [{wait: 100}, {goto: {north: 0, east: 1, label: last}}]
    """
    dive = fly(text, start=start)
    assert steps_of(dive) == ["4 sequence/2 goto"]
    assert payloads_of(dive) == [(0, "light", 1)]
    assert dive.summary.final[:3] == approx((0, 1, 3), abs=0.25)


def test_a_step_without_a_position_is_done_where_the_mission_means_it(fly, tmp_path):
    text = "mission: [{goto: [3, 0]}, {camera: {seconds: 20}}]"
    fly(text, operator={20: "abort"}, out=tmp_path / "first")
    for dive in (fly(text, start="2"), fly(text, resume=tmp_path / "first")):
        assert dive.summary.final[:2] == approx((3, 0), abs=0.25)
        assert payloads_of(dive)[-1][1:] == ("camera", 0)
        assert next(time for time, _, value in payloads_of(dive) if value) > 5


def test_an_unknown_start_is_refused(fly):
    with pytest.raises(InputError, match="Did you mean 'survey'"):
        fly("mission: [{wait: {seconds: 1, label: survey}}]", start="servey")


@pytest.mark.parametrize(
    ("mission", "operator"),
    [
        (f"[{SURVEY}]", {42: "abort"}),
        (f"[{{guard: {{{LOW_BATTERY}, do: [{SURVEY}]}}}}, surface]", {}),
    ],
    ids=["abort", "guard"],
)
def test_a_survey_goes_on_in_another_dive(fly, tmp_path, mission, operator):
    first = fly(
        f"{{mission: {mission}, faults: [{{battery: {{at: 42, level: 0.4}}}}]}}",
        operator,
        out=tmp_path / "first",
    )
    assert first.summary.unfinished.endswith("lawnmower")
    assert uncovered(first) > 4

    second = fly(f"mission: {mission}", resume=tmp_path / "first", out=tmp_path / "second")
    assert (second.summary.outcome, second.summary.unfinished) == ("success", None)
    assert uncovered(first, second) < 0.05
    assert second.track("lawnmower")[100:, 1].min() > 0.6, "the first line was flown again"

    with pytest.raises(InputError, match="nothing to resume"):
        fly(f"mission: {mission}", resume=tmp_path / "second")
    with pytest.raises(InputError, match="other steps"):
        fly("mission: [surface]", resume=tmp_path / "first")


def test_progress_of_a_newer_format_is_refused(fly, tmp_path):
    (tmp_path / "progress.json").write_text(json.dumps({"format": 2}))
    with pytest.raises(InputError, match="newer format"):
        fly("mission: [surface]", resume=tmp_path)
