import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError
from pytest import approx

from mission.route.free_water import FreeWater
from mission.route.patterns import expanding_square
from physics.scene.world import World
from vehicle import load_vehicle
from vehicle.safety.limits import Limits

NOTCHED_FENCE = [[-5, -5], [-5, 15], [15, 15], [15, 7], [2, 7], [2, 3], [15, 3], [15, -5]]


def test_an_approach_searches_inside_the_fence(build_scenario, run_dive):
    scenario = build_scenario(
        "bluerov2_heavy",
        [{"approach": {"target": "buoy", "search": 7}}],
        world={"depth": 6, "targets": [{"name": "buoy", "north": -1, "east": 7, "depth": 2}]},
        limits={"fence": [[-4, -3], [-4, 10], [1.5, 10], [1.5, -3]]},
    )
    summary, _ = run_dive(scenario)
    assert (summary.outcome, summary.safety_events) == ("success", [])
    assert summary.final[:2] == approx((-1, 7), abs=0.5)


@settings(max_examples=40)
@given(north=st.floats(-3, 0), east=st.floats(-3, 13), heading=st.floats(0, 6))
def test_a_clipped_search_keeps_the_hull_clear_of_zones_and_obstacles(north, east, heading):
    spec = load_vehicle("nessie")
    limits = Limits(fence=NOTCHED_FENCE, keep_out=[{"north": 6, "east": -1, "radius": 1}])
    world = World(obstacles=[{"cylinder": {"north": 5, "east": 11, "radius": 0.5}}])
    corners = expanding_square((north, east), 3, 12, heading)
    path = FreeWater(spec, limits, world).clip_path((north, east), corners, 2, 0.1)
    line = shapely.LineString([(north, east), *path])
    assert line.length > 5 and shapely.Polygon(NOTCHED_FENCE).contains(line)
    assert line.distance(shapely.LinearRing(NOTCHED_FENCE)) > spec.hull.reach
    assert line.distance(shapely.Point(6, -1)) > spec.hull.reach + 1
    assert line.distance(shapely.Point(5, 11)) > spec.hull.reach + 0.5


@pytest.mark.parametrize(
    ("vehicle", "bearing", "heading", "wall", "final"),
    [
        ("bluerov2_heavy", 0, 90, [[-10, 3], [30, 3]], (8.6, 1.55)),
        ("bluerov2_heavy", 0, 0, [[-10, 3], [3, 3], [3, 20]], (4.45, 6.3)),
        ("bluerov2_heavy", 90, 20, [[-10, 3], [5, 3], [5, -15]], (3.55, -3.7)),
        ("dart", 90, 0, [[-10, 3], [30, 3]], (8.6, 1.55)),
    ],
)
def test_one_echo_sounder_follows_a_wall(
    build_scenario, run_dive, vehicle, bearing, heading, wall, final
):
    step = {"stand_off": 1.2, "length": 8, "speed": 0.25, "face_wall": heading == 90}
    scenario = build_scenario(
        vehicle,
        [{"follow_wall": step}],
        (bearing,),
        world={"depth": 8, "obstacles": [{"wall": {"path": wall, "thickness": 0.5}}]},
        start={"depth": 1, "heading": heading},
    )
    summary, track = run_dive(scenario)
    distances = shapely.distance(shapely.points(track[:, :2]), shapely.LineString(wall)) - 0.25
    assert (summary.outcome, summary.collisions) == ("success", 0)
    assert distances[len(track) // 2 :] == approx(1.2, abs=0.4)
    assert np.hypot(*(track[-1, :2] - final)) < 1.5


def test_a_beam_that_cannot_point_at_the_wall_is_refused(build_scenario):
    with pytest.raises(ValidationError, match="within 45° of abeam to starboard"):
        build_scenario("dart", [{"follow_wall": {"length": 5}}], (0,))
