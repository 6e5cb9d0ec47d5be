import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from vehicle import VehicleState, load_vehicle
from vehicle.guidance import Guidance, along_and_across, wrap

NESSIE = load_vehicle("nessie")
angles = st.floats(-math.pi, math.pi)


def state_at(position=(0, 0, 2), attitude=(0, 0, 0)):
    return VehicleState(
        0.0, np.array(position, float), np.array(attitude, float), *np.zeros((2, 6))
    )


@pytest.mark.parametrize("vehicle", ["nessie", "bluerov2"])
def test_a_line_is_followed_across_a_current(dive, vehicle):
    flown = dive(vehicle, [(10, 0, 2)], world={"current": {"east": 0.1}}).fly()
    assert abs(flown.track[len(flown.ticks) // 2 :, 1]).max() < 0.3
    assert math.dist(flown.track[-1], (10, 0, 2)) < 0.4
    assert not flown.events


@given(heading=angles, course=angles, distance=st.floats(0.1, 1000))
def test_a_reference_is_in_range_and_keeps_its_course(heading, course, distance):
    point = distance * math.cos(course), distance * math.sin(course)
    reference = Guidance(NESSIE).hold(state_at(attitude=(0, 0, heading)), point, 2.0, 0.0)
    assert np.all(np.abs(reference) <= NESSIE.ranges + 1e-12)
    assert wrap(math.atan2(reference[1], reference[0]) + heading - course) == pytest.approx(
        0, abs=1e-6
    )


def test_a_pitched_hull_is_levelled_and_keeps_its_depth():
    reference = Guidance(NESSIE).move(state_at(attitude=(0, 0.2, 0)), 0.4, 0.0, 2.0, 0.0)
    assert reference[4] < 0
    assert -math.sin(0.2) * reference[0] + math.cos(0.2) * reference[2] == pytest.approx(0)


def test_a_turn_takes_the_short_way_round():
    state = state_at(attitude=(0, 0, math.radians(170)))
    assert Guidance(NESSIE).hold(state, None, 2.0, math.radians(-170))[5] > 0


def test_starboard_of_an_eastward_line_is_south():
    assert along_and_across(np.array([-1.0, 3.0]), (0, 0), (0, 5)) == pytest.approx((3, 1))
