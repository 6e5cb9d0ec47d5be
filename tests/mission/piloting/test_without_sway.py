import numpy as np
import pytest

from mission.preview.review import review


@pytest.mark.parametrize(("north", "east"), [(0, 0.1), (0.2, 0.15), (-0.3, -0.1)])
def test_a_hold_heads_into_the_current_and_stays(build_scenario, run_dive, north, east):
    world, limits = {"current": {"north": north, "east": east}}, {"fence": {"radius": 4}}
    summary, track = run_dive(build_scenario("dart", [{"hold": 40}], world=world, limits=limits))
    distances = np.hypot(track[:, 0], track[:, 1])
    assert summary.outcome == "success"
    assert distances.max() < 1 and distances[-50:].max() < 0.25
    assert np.cos(np.radians(summary.final.heading) - np.arctan2(-east, -north)) > 0.9


def test_a_line_is_kept_across_a_current(build_scenario, run_dive):
    world = {"current": {"east": 0.2}}
    summary, track = run_dive(build_scenario("dart", [{"goto": [8, 0]}], world=world))
    assert summary.outcome == "success"
    assert np.abs(track[len(track) // 2 :, 1]).max() < 0.25


def test_an_obstacle_abeam_does_not_stop_it_in_a_current(build_scenario, run_dive):
    pile = {"cylinder": {"north": 4, "east": 1.3, "radius": 0.4}}
    world = {"current": {"north": -0.14, "east": 0.1}, "obstacles": [pile]}
    summary, _ = run_dive(build_scenario("dart", [{"goto": [8, 0]}], (90,), world=world))
    assert (summary.outcome, summary.collisions) == ("success", 0)


def test_a_goal_that_is_close_abeam_is_reached_and_not_circled(build_scenario, run_dive):
    summary, _ = run_dive(build_scenario("dart", [{"goto": [3, 0]}, {"goto": [2.9, 0.5]}]))
    assert summary.outcome == "success" and summary.duration < 20


@pytest.mark.parametrize(("speed", "passes"), [(0.3, True), (0.8, False)])
def test_check_refuses_a_current_in_which_the_hull_pitches_over(build_scenario, speed, passes):
    checked = review(build_scenario("dart", [{"hold": 10}], world={"current": {"east": speed}}))
    assert checked.passed == passes
    assert passes or f"current of {speed:.2f} m/s" in checked.errors[0].text
