import math
from itertools import pairwise

import numpy as np
import pytest
import shapely
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from mission import Scenario, run_scenario
from mission.preview.review import read_fix_noise, review
from mission.preview.text import describe
from mission.running.progress import bookmark_at
from vehicle import VehicleError, load_vehicle

NESSIE = load_vehicle("nessie")
BOX = [[-5, -5], [-5, 15], [15, 15], [15, -5]]
NOTCHED = [[-5, -5], [-5, 15], [15, 15], [15, 7], [2, 7], [2, 3], [15, 3], [15, -5]]
RIDGE = {"north": 0, "east": -5, "spacing": 5, "depths": [[8] * 3, [2] * 3, [8] * 3]}
PILE = {"cylinder": {"north": 5, "east": 0, "radius": 0.5}}
ARDUSUB_LINK = "driver: ardusub\nendpoint: udpin:127.0.0.1:14550\nvelocity: autopilot"


def goto(north, east, **settings):
    return {"goto": {"north": north, "east": east, **settings}}


def scenario(*steps, vehicle=NESSIE, **sections):
    mission = [{"dive": 2}, *steps]
    return Scenario.model_validate({"vehicle": vehicle, "mission": mission, **sections})


def findings(*steps, hardware=False, **sections):
    return review(scenario(*steps, **sections), hardware).findings


def changed(**fields):
    return NESSIE.model_copy(update=fields)


SMALL_BATTERY = changed(battery=NESSIE.battery.model_copy(update={"capacity": 5.0}))
HEAVY = changed(buoyancy=580.0)
MINEFIELD = {
    "vehicle": "bluerov2_heavy",
    "world": {"targets": [{"name": "mine", "north": 3, "east": 0}]},
}

ERRORS = [
    ("goes 2.00 m outside the fence", [goto(17, 0)], {"limits": {"fence": BOX}}),
    ("the hull reaches 0.86 m", [goto(14.5, 0)], {"limits": {"fence": BOX}}),
    ("crosses the edge", [goto(10, 0), goto(10, 10)], {"limits": {"fence": NOTCHED}}),
    ("2.00 m outside", [goto(6, 8)], {"limits": {"fence": {"radius": 8}}}),
    ("start is 5.00 m outside", [], {"limits": {"fence": BOX}, "start": {"north": 20}}),
    ("inside keep-out zone 1", [goto(9, 0)], {"limits": {"keep_out": [{"north": 5, "radius": 1}]}}),
    ("outside", [{"fallback": [goto(1, 0), goto(20, 0)]}], {"limits": {"fence": BOX}}),
    ("beyond max_depth 4 m", [{"dive": 4.5}], {"limits": {"max_depth": 4}}),
    ("beyond max_depth 4 m", [{"dive": {"altitude": 2}}], {"limits": {"max_depth": 4}}),
    ("rated depth", [{"dive": 61}], {"world": {"depth": 70}}),
    ("beyond min_depth", ["surface"], {"limits": {"min_depth": 1}}),
    ("runs into the seabed", [{"dive": 7}], {"world": {"depth": 6}}),
    ("runs into the seabed", [goto(10, 0)], {"world": {"grid": RIDGE}}),
    (
        "runs into the seabed",
        [goto(10, 0, depth=4, glide=True)],
        {"world": {"grid": RIDGE}, "start": {"depth": 2}},
    ),
    ("beyond min_altitude", [goto(7, 0)], {"world": {"depth": 6, "slope": {"north": -0.5}}}),
    ("altitude of 9 m in 6.00 m", [{"dive": {"altitude": 9}}], {"world": {"depth": 6}}),
    ("bottom lock", [goto(10, 0)], {"world": {"depth": 200}}),
    ("hits a cylinder", [goto(10, 0)], {"world": {"obstacles": [PILE]}}),
    ("hits a cylinder", [goto(5, 0, avoid=True)], {"world": {"obstacles": [PILE]}}),
    ("tank's wall", [goto(9, 0)], {"world": {"tank": {"north": [-5, 5], "east": [-5, 5]}}}),
    ("tether of 10 m", [goto(12, 0)], {"limits": {"tether": {"length": 10}}}),
    ("twists the tether 4.0", [{"turn": {"by": 1440}}], {"limits": {"tether": {"length": 10}}}),
    ("surge range of 0.5", [goto(5, 0, speed=0.8)], {}),
    ("surge range of 0.5", [{"path": [{"north": 1, "east": 1, "speed": 2}]}], {}),
    ("heave range of 0.2", [{"dive": {"depth": 3, "speed": 0.4}}], {}),
    ("sway range of 0.2", [{"velocity": {"sway": -0.3, "seconds": 1}}], {}),
    ("against current", [], {"world": {"current": {"east": 1}}}),
    ("current of 0.57 m/s", [], {"world": {"current": {"east": 0.57}}}),
    ("may keep", [goto(14.1, 0)], {"limits": {"fence": BOX}}),
    ("the hull needs 0.86 m", [{"path": [[4, 0], [4, 5]]}], {"world": {"obstacles": [PILE]}}),
    ("negative buoyancy", [], {"vehicle": HEAVY}),
    ("the battery gives 4.0 Wh", [goto(100, 0)], {"vehicle": SMALL_BATTERY}),
    ("is allowed 1:00", [goto(100, 0)], {"failsafes": {"mission_time": {"after": 60}}}),
]
WARNINGS = [
    ("uncertain by", [goto(198, 0)], {"limits": {"fence": {"radius": 200}}}),
    ("hull starts across", [goto(5, 0)], {"limits": {"fence": BOX}, "start": {"north": -4.5}}),
    ("stops 0.08 m short", [{"dive": 4}], {"limits": {"max_depth": 4}}),
    ("supervisor keeps", [goto(10, 2.5)], {"world": {"obstacles": [PILE]}}),
    ("current of 0.48 m/s", [], {"world": {"current": {"north": -0.22, "east": 0.43}}}),
    ("against waves", [], {"world": {"depth": 5, "waves": {"height": 1.2, "direction": 90}}}),
    ("max_speed is 0.2", [goto(5, 0, speed=0.3)], {"limits": {"max_speed": 0.2}}),
    ("does not control roll_rate", [{"velocity": {"roll_rate": 5, "seconds": 1}}], {}),
    ("will run out", [{"timeout": {"seconds": 5, "do": [goto(10, 0)]}}], {}),
    ("will run out", [{"wait_until": {"time": {"more_than": 900}}}], {}),
    ("Did you mean 'mine'", [{"approach": "mien"}], MINEFIELD),
    ("Did you mean 'pipe'", [{"require": {"not": {"detected": "Pipe"}}}], MINEFIELD),
    ("comes after", [], {"faults": [{"leak": {"at": 500}}]}),
    ("battery swap", [goto(100, 0)], {"vehicle": SMALL_BATTERY, "expect": "aborted"}),
]


@pytest.mark.parametrize(("words", "steps", "sections"), ERRORS, ids=[case[0] for case in ERRORS])
def test_errors_are_found_and_refused(words, steps, sections):
    checked = review(scenario(*steps, **sections))
    assert any(words in error.text for error in checked.errors), checked.findings
    with pytest.raises(VehicleError, match=words):
        checked.refuse_errors()


@pytest.mark.parametrize(("words", "steps", "sections"), WARNINGS, ids=[c[0] for c in WARNINGS])
def test_warnings_are_found_and_pass(words, steps, sections):
    (found,) = findings(*steps, **sections)
    assert (found.severity, words in found.text) == ("warning", True), found


SLOPED_PIPE = {
    "depth": 6,
    "slope": {"north": 0.2},
    "obstacles": [{"pipe": {"path": [[0, 0], [20, 0]]}}],
}


@pytest.mark.parametrize(
    ("steps", "sections"),
    [
        ([goto(10, 0, avoid=True)], {"world": {"obstacles": [PILE]}}),
        ([goto(10, 0)], {"world": {"obstacles": [{"cylinder": PILE["cylinder"] | {"top": 3}}]}}),
        ([goto(20, 0, altitude=1.5)], {"world": SLOPED_PIPE}),
        ([{"dive": {"altitude": 2}}, goto(2, 0)], {"world": {"grid": RIDGE}}),
        ([goto(10, 0)], {"limits": {"min_depth": 1}}),
        ([{"approach": "mine"}, {"require": "detected"}], MINEFIELD),
        ([goto(198, 0)], {"limits": {"fence": {"radius": 200}}, "world": {"usbl": {}}}),
    ],
)
def test_sound_missions_have_no_findings(steps, sections):
    assert findings(*steps, **sections) == []


def test_a_mission_that_goes_nowhere_is_checked_too():
    still = {"vehicle": "nessie", "mission": [{"light": "on"}], "limits": {"fence": BOX}}
    checked = review(Scenario.model_validate(still | {"world": {"obstacles": [PILE]}}))
    assert (checked.findings, checked.energy) == ([], 0)


def test_on_hardware_only_a_stated_seabed_counts():
    assert findings({"dive": 40}, hardware=True) == []
    assert findings({"dive": {"altitude": 2}}, limits={"max_depth": 9}, hardware=True) == []
    assert findings({"dive": 40}, world={"depth": 35}, hardware=True)
    assert findings({"dive": 40}, limits={"max_depth": 9}, hardware=True)


@pytest.mark.parametrize(("link", "warns"), [("", True), ("{fixes: {noise: 0.3}}", False)])
def test_on_hardware_only_the_fixes_of_the_link_count(write_file, link, warns):
    noise = read_fix_noise(write_file(f"{ARDUSUB_LINK}\nnavigation: {link or {}}"))
    world = {"usbl": {}} if warns else {}
    planned = scenario(goto(198, 0), limits={"fence": {"radius": 200}}, world=world)
    found = review(planned, hardware=True, fix_noise=noise).findings
    assert ["uncertain by" in one.text for one in found] == [True] * warns


METRES = st.floats(-8, 18).map(lambda metres: round(metres, 2))


@settings(max_examples=60)
@given(st.lists(st.tuples(METRES, METRES), min_size=1, max_size=3))
def test_a_route_fails_just_when_the_hull_would_leave_the_fence(points):
    track, fence = shapely.LineString([(0, 0), *points]), shapely.Polygon(NOTCHED)
    assume(track.length > 0.1)
    room = track.distance(fence.exterior) if fence.contains(track) else 0.0
    # A little farther in, it depends on the drift whether the supervisor holds it short.
    assume(not -0.01 < room - NESSIE.hull.reach < 0.6)
    found = findings({"path": [list(point) for point in points]}, limits={"fence": NOTCHED})
    assert any(one.severity == "error" for one in found) == (room < NESSIE.hull.reach)


STRIDES = st.sampled_from([0, 0.0005, -0.03, 0.15, -1, 6])


@settings(max_examples=60)
@given(st.lists(st.tuples(STRIDES, STRIDES, STRIDES), min_size=1, max_size=6), st.booleans())
def test_power_stays_between_the_hotel_load_and_full_thrust(strides, glide):
    corners = np.abs(np.cumsum(strides, axis=0)).tolist()
    planned = scenario({"path": {"waypoints": corners, "glide": glide}}, world={"depth": 50})
    watts = 3600 * review(planned).energy / planned.route.seconds
    assert 80 <= watts <= 80 + 6 * 8 * 24


def test_dense_waypoints_cost_what_their_line_does():
    wobble = np.random.default_rng(0).normal(0, 0.001, 2000)
    dense = np.column_stack([np.linspace(0.05, 100, 2000), wobble]).tolist()
    line = review(scenario(goto(100, 0))).energy
    assert review(scenario({"path": dense})).energy == pytest.approx(line, rel=0.1)


def test_a_repeat_costs_each_of_its_passes():
    def energy(times):
        return review(scenario({"repeat": {"times": times, "do": [goto(9, 0), goto(0, 0)]}})).energy

    assert math.isclose(energy(1002) - energy(2), 1000 * (energy(3) - energy(2)), rel_tol=1e-6)


@pytest.mark.parametrize("until", [None, {"battery": {"less_than": 0.5}}, "detected"])
def test_a_search_whose_end_is_unknown_gives_upper_bounds(until):
    checked = review(scenario({"spiral": {"spacing": 2, "radius": 4, "until": until}}))
    text, searches = describe(checked), until is not None
    assert checked.as_json()["upper_bound"] == searches
    assert (text.count("up to"), text.count("≤")) == (3 * searches, searches)


BOX_AHEAD = {"depth": 5, "targets": [{"name": "box", "north": 20, "east": 0}]}
PIPE_ACROSS = {"depth": 5.15, "obstacles": [{"pipe": {"path": [[20, -50], [20, 50]]}}]}


def search(until, **sections):
    """Go 100 m north, 3 m above the bottom, with a detector that sees 5 m."""
    line = {"area": [[0, -1], [100, -1], [100, 1], [0, 1]], "spacing": 2, "until": until}
    return scenario({"lawnmower": line}, **sections)


@pytest.mark.parametrize(
    ("until", "world", "metres"),
    [
        ("detected", BOX_AHEAD, 16),
        ({"detected": "pipe"}, PIPE_ACROSS, 16),
        ({"detected": {"within": 3.25}}, BOX_AHEAD, 18.75),
        ({"any": ["leak", {"detected": "box"}]}, BOX_AHEAD, 16),
        ({"detected": "pipe"}, BOX_AHEAD, 100),
        ("detected", BOX_AHEAD | {"depth": 9}, 100),
        ("detected", {"depth": 5, "targets": [{"name": "astern", "north": -1, "east": 0}]}, 100),
    ],
)
def test_a_search_ends_where_the_world_shows_what_it_seeks(until, world, metres):
    result = review(search(until, world=world)).as_json()
    assert result["distance"] == pytest.approx(metres, abs=0.15)
    assert (result["longest"]["distance"], result["upper_bound"]) == (100, metres == 100)


def test_the_battery_must_last_a_whole_search_and_hardware_foresees_no_find():
    planned = search("detected", world=BOX_AHEAD, vehicle=SMALL_BATTERY)
    assert review(planned).energy < 3
    assert [error.subject for error in review(planned).errors] == ["battery"]
    assert review(planned, hardware=True).upper_bound


def test_a_detour_takes_the_side_that_the_fence_allows_and_spares_low_obstacles():
    def eastings(pile, **limits):
        world = {"obstacles": [{"cylinder": {"north": 10, "east": 0.5, "radius": 1, **pile}}]}
        planned = scenario(goto(20, 0, avoid=True), world=world, limits=limits)
        return [east for _, east, _ in review(planned).likely.route.track() if abs(east) > 0.01]

    assert eastings({}) == pytest.approx([-2.73] * 2, abs=0.05)
    assert min(eastings({}, fence=[[-5, -2], [-5, 9], [25, 9], [25, -2]])) > 3
    assert eastings({"top": 4}) == []


@settings(max_examples=40)
@given(st.lists(st.tuples(METRES, METRES), min_size=2, max_size=5))
def test_detours_and_finds_keep_the_route_whole(points):
    (north, east), *others = points
    world = {
        "depth": 5,
        "obstacles": [{"cylinder": {"north": n, "east": e + 9, "radius": 0.5}} for n, e in others],
        "targets": [{"name": "box", "north": north, "east": east}],
    }
    square = {"spacing": 6, "radius": 6, "until": "detected", "avoid": True}
    steps = {"expanding_square": square}, goto(north, east + 9, avoid=True)
    checked = review(scenario(*steps, world=world))
    legs = [stage.leg for stage in checked.longest.route.stages]
    assert all(before.end.point == after.start.point for before, after in pairwise(legs))
    assert checked.longest.route.length >= checked.course.route.length - 1e-6
    assert checked.likely.route.track()[-1][:2] == (north, east + 9)
    assert 0 < checked.energy < 1000


AROUND_THE_NOTCH = [goto(10, 0), goto(0, 0), goto(0, 10), goto(10, 10)]


@pytest.mark.parametrize(
    ("later", "fails"),
    [([{"hold": 5}], True), ([goto(12, 10)], True), (["surface", goto(12, 10)], True), ([], False)],
)
def test_a_later_start_is_checked_from_the_launch_point(later, fails):
    planned = scenario(*AROUND_THE_NOTCH, *later, limits={"fence": NOTCHED})
    assert review(planned).passed
    errors = review(planned, start=bookmark_at(planned, "6" if later else "4")).errors
    assert [error.text[:31] for error in errors] == ["going on from the launch point,"] * fails


def test_a_real_vehicle_is_not_sent_across_the_fence_to_go_on(tmp_path):
    planned = scenario(*AROUND_THE_NOTCH, {"hold": 5}, limits={"fence": NOTCHED})
    with pytest.raises(VehicleError, match="launch point, goto crosses the edge"):
        run_scenario(planned, hardware=tmp_path / "link.yaml", arm=True, start="6")


@pytest.mark.parametrize(("depth", "expected"), [(None, []), (5, []), (6, ["target"])])
def test_a_target_below_the_seabed_is_a_warning(depth, expected):
    world = {"depth": 5, "targets": [{"name": "buoy", "north": 3, "east": 0, "depth": depth}]}
    assert [finding.subject for finding in findings(world=world)] == expected
