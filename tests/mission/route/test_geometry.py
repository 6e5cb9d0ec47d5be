import math
from itertools import pairwise

import numpy as np
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

from mission.route import coverage, patterns
from mission.route.legs import LOOK_AHEAD, SURFACE, Leg, Pose, with_run_out


@st.composite
def areas(draw):
    """Star-shaped polygons, mostly concave."""
    radii = draw(st.lists(st.floats(3, 20), min_size=4, max_size=12))
    angles = np.linspace(0, math.tau, len(radii), endpoint=False)
    return tuple((r * math.cos(a), r * math.sin(a)) for r, a in zip(radii, angles, strict=True))


@settings(max_examples=40)
@given(areas(), st.floats(0.8, 4), st.floats(0, math.tau))
def test_a_survey_stays_inside_its_area_and_flies_every_stretch_of_every_line(
    area, spacing, course
):
    track = shapely.LineString(coverage.cover(area, spacing, course, (30, 0)))
    polygon, flown = shapely.Polygon(area), track.buffer(0.02)
    assert polygon.buffer(0.01).covers(track)
    assert flown.union(track.buffer(spacing / 2 * 1.01)).covers(polygon.buffer(-spacing / 2))


def test_a_u_shaped_area_is_flown_one_arm_at_a_time():
    area = ((0, 0), (0, 30), (20, 30), (20, 20), (4, 20), (4, 10), (20, 10), (20, 0))
    corners = coverage.cover(area, 2, math.pi / 2, (0, 0))
    assert shapely.LineString(corners).length < 1.4 * shapely.Polygon(area).area / 2


def test_lines_run_lengthwise_from_the_nearest_corner():
    area = ((0, 0), (0, 8), (2, 8), (2, 0))
    corners = coverage.cover(area, 1, coverage.lengthwise(area), (3, 9))
    assert np.array(corners) == approx(np.array([(1.5, 8), (1.5, 0), (0.5, 0), (0.5, 8)]))


@settings(max_examples=20)
@given(
    st.sampled_from([patterns.spiral, patterns.expanding_square]), st.floats(1, 4), st.floats(6, 15)
)
def test_a_search_passes_within_half_its_spacing_of_all_that_it_encloses(pattern, spacing, radius):
    track = shapely.LineString([(0, 0), *pattern((0, 0), spacing, radius, 1.0)])
    assert track.buffer(0.72 * spacing).covers(shapely.Point(0, 0).buffer(radius - spacing))


@given(st.lists(st.tuples(st.floats(0.1, 3), st.sampled_from([0, 0, 0.1, 1.5])), max_size=30))
def test_each_leg_knows_the_distance_to_the_next_stop(moves):
    poses, course = [Pose(0, 0, SURFACE, 0)], 0.0
    for length, turn in moves:
        course += turn
        north, east = poses[-1].point
        poses.append(
            Pose(north + length * math.cos(course), east + length * math.sin(course), SURFACE, 0)
        )
    legs = [Leg(start, end) for start, end in pairwise(poses)]
    paired = list(with_run_out(legs))
    assert [leg for leg, _ in paired] == legs
    for index, (_, run_out) in enumerate(paired):
        ahead = 0.0
        for length, turn in moves[index + 1 :]:
            if turn > 1:
                break
            ahead += length
        assert min(run_out, LOOK_AHEAD) == approx(min(ahead, LOOK_AHEAD))
