import numpy as np
import pytest
import shapely
from pytest import approx


def distances(dive, step, corners):
    return shapely.distance(shapely.points(dive.track(step)[:, :2]), shapely.LineString(corners))


@pytest.mark.parametrize("last", [[14, 6], [6, 9], [6, -9]])
def test_a_pipe_is_followed_round_a_bend(fly, last):
    pipe = [[-2, 0], [6, 0], last]
    dive = fly(f"""
        world: {{depth: 4, obstacles: [{{pipe: {{path: {pipe}}}}}]}}
        mission: [{{follow_pipe: {{length: 12, altitude: 1.7}}}}]
    """)
    away = distances(dive, "follow_pipe", pipe)
    assert dive.summary.outcome == "success"
    assert np.median(away) < 0.3 and away[-1] < 0.4
    assert np.hypot(*(dive.track()[-1, :2] - (6, 0))) > 4


def test_a_pipe_astern_is_searched_for_and_followed_at_a_stand_off(fly):
    pipe = [[-3, -20], [-3, 20]]
    dive = fly(f"""
        world: {{depth: 4, obstacles: [{{pipe: {{path: {pipe}}}}}]}}
        mission: [{{follow_pipe: {{length: 8, course: 270, stand_off: 1}}}}]
    """)
    assert dive.times("begun") and dive.times("found")
    assert dive.track()[-1, 0] == approx(-2, abs=0.2)
    assert dive.track()[-1, 1] < -7


@pytest.mark.parametrize(("may_end", "outcome"), [("true", "success"), ("false", "failure")])
def test_the_end_of_a_pipe_is_searched_beyond_and_never_followed_back(fly, may_end, outcome):
    dive = fly(f"""
        world: {{depth: 4, obstacles: [{{pipe: {{path: [[-5, 0], [3, 0]]}}}}]}}
        mission: [{{follow_pipe: {{length: 50, search: 2, may_end: {may_end}}}}}]
    """)
    assert dive.summary.outcome == outcome
    assert dive.track()[-1, 0] > 3


@pytest.mark.parametrize(("side", "sign"), [("starboard", 1), ("port", -1)])
def test_a_wall_is_followed_round_inner_and_outer_corners(fly, side, sign):
    wall = [[north, sign * east] for north, east in [[-4, 2], [6, 2], [6, -4], [20, -4]]]
    dive = fly(f"""
        world: {{depth: 6, obstacles: [{{wall: {{path: {wall}}}}}]}}
        mission: [{{follow_wall: {{side: {side}, length: 20, speed: 0.25}}}}]
    """)
    assert (dive.summary.outcome, dive.summary.collisions) == ("success", 0)
    assert distances(dive, "follow_wall", wall) == approx(2.1, abs=0.5)
    assert dive.track()[-1, :2] == approx(dive.scenario.route.track()[-1][:2], abs=1.5)
    assert dive.track()[-1, 0] > 9


def test_a_wall_is_never_searched_for_with_silent_beams(fly):
    dive = fly("""
        world: {depth: 6, obstacles: [{wall: {path: [[-4, 2], [20, 2]]}}]}
        mission: [{follow_wall: {length: 15}}]
        faults: [{ranges_loss: {at: 5}}]
    """)
    assert ("silent" in dive.summary.reason, dive.summary.collisions) == (True, 0)


def test_no_wall_is_a_failure(fly):
    summary = fly("mission: [{follow_wall: {length: 5, search: 0.5}}]").summary
    assert (summary.outcome, "found no wall" in summary.reason) == ("failure", True)


def test_a_search_stops_at_its_find_and_the_approach_keeps_its_distance(fly):
    dive = fly("""
        world: {depth: 10, targets: [{name: buoy, north: 2, east: 7, depth: 2}]}
        mission:
          - expanding_square: {spacing: 3, radius: 9, until: {detected: buoy}}
          - approach: {target: buoy, stand_off: 2}
    """)
    north, east, _, heading = dive.track()[-1]
    assert dive.seconds("expanding_square") < 30
    assert np.hypot(2 - north, 7 - east) == approx(2, abs=0.4)
    assert heading == approx(np.degrees(np.arctan2(7 - east, 2 - north)), abs=10)


def test_a_search_that_finds_nothing_fails(fly):
    dive = fly("mission: [{spiral: {spacing: 1.5, radius: 1.5, until: detected}}]")
    assert dive.summary.outcome == "failure"
    assert np.hypot(*dive.track("spiral")[-1, :2]) == approx(1.5, abs=0.21)
