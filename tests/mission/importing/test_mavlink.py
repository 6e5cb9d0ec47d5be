import json
import math

import numpy as np
import pytest

from vehicle import InputError

HOME = (55.9, -3.3)
NORTH, EAST = (55.9001, -3.3), (55.9, -3.2998)  # 11.13 m north of it, and 12.51 m east


def item(command, *params, at=(0, 0), altitude=0, frame=3):
    return [frame, command, *[*params, 0, 0, 0, 0][:4], *at, altitude]


def waypoint(at, altitude=-2, *params, frame=3):
    return item(16, *params, at=at, altitude=altitude, frame=frame)


def listing(*items, home=HOME):
    rows = enumerate([waypoint(home, 0, frame=0), *items])
    return "QGC WPL 110\n" + "".join("\t".join(map(str, [n, 0, *row, 1])) + "\n" for n, row in rows)


def plan(*items, fence=None, home=HOME, **mission):
    items = [
        {"frame": row[0], "command": row[1], "params": row[2:]} if isinstance(row, list) else row
        for row in items
    ]
    mission |= {"items": items, "plannedHomePosition": [*home, 0]}
    return json.dumps({"fileType": "Plan", "mission": mission, "geoFence": fence or {}}, indent=1)


def square(lat, lon, side, inclusion=True):
    corners = [(lat, lon), (lat + side, lon), (lat + side, lon + side), (lat, lon + side)]
    return {"inclusion": inclusion, "polygon": corners}


def test_home_is_the_origin_and_not_a_waypoint(convert):
    result = convert(listing(waypoint(NORTH, -2), waypoint(EAST, -3)))
    assert result.data["origin"] == {"lat": 55.9, "lon": -3.3}
    np.testing.assert_allclose(result.points, [(11.13, 0), (0, 12.51)], atol=0.01)
    assert result.depths == [2, 3]
    assert result.steps == ["dive", "path", "surface"]


@pytest.mark.parametrize("home", [(-35.36, 149.16), (55.92, -3.3), (0, 0), (-55.9, 176.7)])
def test_a_far_or_unset_home_is_not_the_origin(convert, home):
    result = convert(listing(waypoint(NORTH), waypoint(EAST), home=home))
    assert result.points[0] == pytest.approx((0, 0), abs=1e-6)
    assert "first waypoint, as home is" in result.readings


def test_rows_are_taken_in_file_order_however_they_are_typed(convert):
    clean = listing(waypoint(NORTH), waypoint(EAST), waypoint(NORTH))
    typed = clean.replace("\n3\t", "\n\n# again\n1\t").replace("\t", "  ").replace("\n", "\r\n")
    assert convert("\ufeff" + typed).points == convert(clean).points


def test_a_terrain_altitude_is_a_height_above_the_bottom(convert):
    path = convert(listing(waypoint(NORTH, 3, frame=10)), depth=1.0).scenario.mission[1]
    assert (path.altitude, path.depth) == (3, None)


@pytest.mark.parametrize(
    "text",
    [
        listing(waypoint(NORTH, 50)),
        listing(waypoint(NORTH, 0)),
        listing(waypoint(NORTH, -5, frame=0)),
        listing(waypoint(NORTH, -5, frame=10)),
        listing(waypoint(NORTH, "nan")),
        plan(waypoint(NORTH, None)),
        plan(waypoint(NORTH, 20, frame=10), vehicleType=2),
    ],
)
def test_depth_is_never_guessed(convert, text):
    with pytest.raises(InputError, match=r"plan.txt:\d+: .*--depth"):
        convert(text)
    assert convert(text, depth=1.5).depths == [1.5]


def test_zero_among_depths_is_the_surface_and_that_is_said(convert):
    result = convert(listing(waypoint(NORTH, -2), waypoint(EAST, 0), waypoint(NORTH, 9)), depth=1.0)
    assert result.depths == [2, 0, 1]
    assert "zero is the surface" in result.readings


def test_commands_become_steps(convert):
    result = convert(
        listing(
            item(178, 1, 0.3),
            item(206, 2),
            waypoint(NORTH, -2, 4, 0.5, 0, -90),
            item(115, 30, 0, -1, 1),
            item(18, 2, 0, -3, at=EAST, altitude=-2),
            item(211, 1, 1),
            item(93, 6),
            item(16, altitude=-4),
            item(206, 0),
            item(20),
            item(21, at=NORTH),
        )
    )
    north, east = ({"lat": lat, "lon": lon} for lat, lon in (NORTH, EAST))
    stop = north | {"hold": 4, "heading": 270}
    circle = {"depth": 2, "radius": 3, "turns": 2, "direction": "anticlockwise", "speed": 0.3}
    assert result.data["mission"] == [
        {"camera": "on"},
        {"dive": {"depth": 2}},
        {"path": {"depth": 2, "speed": 0.3, "tolerance": 0.5, "waypoints": [stop]}},
        {"turn": {"by": -30}},
        {"orbit": east | circle},
        {"gripper": "close"},
        {"hold": {"seconds": 6}},
        {"dive": {"depth": 4}},
        {"camera": "off"},
        {"return_home": {"speed": 0.3}},
        {"goto": north | {"speed": 0.3}},
        "surface",
    ]


def test_all_that_is_dropped_is_listed_with_its_line(convert):
    items = [item(22, altitude=50), item(178, 1, 15), item(211, 1, 1), item(61234), waypoint(NORTH)]
    result = convert(listing(*items), vehicle="nessie")
    assert result.dropped.splitlines() == [
        "line 3: command 22 (NAV_TAKEOFF)",
        "line 4: the speed of 15 m/s, as nessie does up to 0.5",
        "line 5: command 211 (DO_GRIPPER)",
        "line 6: command 61234",
    ]
    assert result.scenario.mission[1].speed is None


@pytest.mark.parametrize(
    ("target", "times", "depths"),
    [(1, 2, [1, 2, 1, 2, 1, 2, 3, 4]), (2, 0, [1, 2, 3, 4]), (1, -1, [1, 2]), (5, 1, [1, 2, 4])],
)
def test_jumps_are_followed(convert, target, times, depths):
    one, two, three, four = (waypoint(NORTH, -depth) for depth in (1, 2, 3, 4))
    result = convert(listing(one, two, item(177, target, times), three, four))
    assert result.depths == depths
    assert ("keeps from being reached" in result.dropped) == (3 not in depths)


def test_a_plan_brings_its_survey_fence_and_keep_out(convert, plans):
    result = convert(plans / "harbour.plan")
    assert result.depths == [1.5, 2.5, 2.5]
    limits = result.scenario.limits
    assert len(limits.fence) == 4
    assert limits.keep_out[0].radius == 2
    for dropped in ("15 m/s", "NAV_TAKEOFF", "rally point"):
        assert dropped in result.dropped
    assert result.review.passed


def test_a_fence_is_never_widened_for_its_waypoints(convert):
    fence = {"polygons": [square(55.8998, -3.3002, 0.000298)]}
    (error,) = convert(plan(waypoint(NORTH), fence=fence)).review.errors
    assert "0.22 m outside the fence" in error.text


def test_several_fences_become_what_all_enclose(convert):
    circle = {"homeCentered": True, "circle": {"center": [1, 1], "radius": 20}}
    fence = {"polygons": [square(55.8999, -3.31, 0.02)], "circles": [circle]}
    corners = np.array(convert(plan(waypoint(NORTH), fence=fence)).scenario.limits.fence)
    assert corners[:, 0].min() == pytest.approx(-11.13, abs=0.1)
    assert np.hypot(*corners.T).max() == pytest.approx(20, abs=0.01)


def test_a_fence_alone_is_kept_and_can_be_surveyed(convert):
    text = plan(fence={"polygons": [square(55.9001, -3.3, 0.0003)]})
    bare, survey = convert(text), convert(text, spacing=3.0, depth=2.0)
    assert bare.steps == ["surface"]
    assert "home is outside the fence" in bare.readings
    assert survey.steps == ["dive", "lawnmower", "surface"]
    assert bare.review.passed
    assert survey.review.passed


def test_a_structure_scan_becomes_a_circuit_at_its_distance(convert):
    scan = {"complexItemType": "StructureScan", "CameraCalc": {"DistanceToSurface": 5}}
    text = plan(scan | square(*HOME, 0.0001))
    with pytest.raises(InputError, match=r"StructureScan.*--depth"):
        convert(text)
    points = np.array(convert(text, depth=3.0).points)
    np.testing.assert_allclose(points.min(axis=0), (-5, -5), atol=0.01)
    np.testing.assert_allclose(points.max(axis=0), (16.13, 11.25), atol=0.01)
    assert math.dist(points[0], points[-1]) < 0.01


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (listing(waypoint(NORTH)).replace("110", "120"), ":1: this is version 120"),
        (listing(waypoint(NORTH)[:-1]), ":3: this row has 11 fields"),
        (listing(waypoint(("55.9x", 1))), ":3: lat must be a number, not '55.9x'"),
        (listing(waypoint((-122.3, 47.6))), ":3: a latitude cannot be -122.3"),
        (listing(waypoint(NORTH), waypoint((-3.3, 55.9))), ":4: .*km from the origin"),
        (listing(waypoint(NORTH, frame=1)), ":3: frame 1 has no latitude"),
        (listing(waypoint(NORTH), item(177, 9, 1)), ":4: a jump leads to item 9"),
        (listing(waypoint(NORTH), item(177, 2, 1e9)), ":4: its jumps repeat more than"),
        (listing(item(22)), "no waypoints and no fence\n.*NAV_TAKEOFF"),
        (plan({"complexItemType": "survey"}), ":5: this survey stores no waypoints"),
        (plan({"command": 16, "frame": 3, "params": [0]}), ":8: .*params must have at least 7"),
        (plan(fence={"polygons": [square(1, 1, 0)]}), "encloses nothing"),
    ],
)
def test_bad_plans_name_the_line_and_the_cause(convert, text, message):
    with pytest.raises(InputError, match=message):
        convert(text)
