"""What the skill is shown, and when it is given the helm."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

from skills.avoidance import detours, fields
from skills.avoidance.task import AvoidanceTask
from vehicle import load_vehicle
from vehicle.navigation.estimate import ATTITUDE, POSITION, RANGES
from vehicle.safety.limits import Limits

SPEC = load_vehicle("nessie")
BEARINGS = SPEC.sensors.ranges.bearings
BERTH = detours.berth_of(SPEC, Limits())
ONLY = np.zeros(1, np.intp)


class Helm:
    def __init__(self, end=(20, 0), heading=0.0, **limits):
        self.detours, self.time = detours.Detours(SPEC, Limits.model_validate(limits), 1), 0.0
        self.detours.follow(ONLY, (0, 0), end)
        self.sensed = np.zeros((1, RANGES + len(BEARINGS)))
        self.sensed[0, ATTITUDE + 2] = heading

    def scan(self, echoes=None, after=1.0):
        self.time += after
        self.sensed[0, RANGES:] = [(echoes or {}).get(bearing, math.inf) for bearing in BEARINGS]
        self.detours.watch(self.time, self.sensed)
        return self.detours.engaged.item()

    def observe(self):
        return self.detours.observe(self.time, self.sensed, ONLY)[0]


@pytest.mark.parametrize(
    ("echoes", "engaged"),
    [({0: 4}, True), ({20: 3}, True), ({0: 8}, False), ({90: 2}, False), ({180: 2}, False)],
)
def test_only_an_echo_near_the_coming_route_engages_the_skill(echoes, engaged):
    assert Helm().scan(echoes) is engaged


def test_a_wall_behind_the_goal_is_not_in_the_way():
    assert not Helm(end=(3, 0)).scan({0: 3 + BERTH})


def test_an_echo_is_remembered_between_the_beams_and_then_forgotten():
    helm = Helm()
    assert helm.scan({0: 4}) and helm.scan()
    assert not helm.scan(after=detours.ECHO_MEMORY)


def test_what_a_tilted_beam_or_another_depth_saw_is_not_in_the_way():
    helm = Helm()
    helm.sensed[0, ATTITUDE + 1] = -0.3
    assert not helm.scan({0: 4})
    helm.sensed[0, ATTITUDE + 1] = 0.0
    assert helm.scan({0: 4})
    helm.sensed[0, POSITION + 2] = 2.0
    assert not helm.scan()


@pytest.mark.parametrize("reading", [math.nan, 0.0, -1.0])
def test_a_reading_that_is_no_range_is_ignored(reading):
    helm = Helm()
    assert not helm.scan({0: reading})
    assert not helm.observe()[: detours.SINGLES].any()


def test_a_fence_is_shown_as_an_obstacle_but_does_not_engage_the_skill():
    helm = Helm(fence=[[-50, -50], [-50, 3], [50, 3], [50, -50]])
    assert not helm.scan()
    starboard, port = helm.observe()[[6, 18]]
    assert (starboard, port) == approx((1 - (3 - BERTH) / detours.HORIZON, 0), abs=0.01)


@settings(max_examples=30)
@given(st.floats(-3, 3), st.dictionaries(st.sampled_from(BEARINGS[:-1]), st.floats(2, 7)))
def test_the_view_turns_with_the_route_and_mirrors_with_the_world(course, echoes):
    turned, mirrored = (
        Helm((20 * math.cos(course), 20 * math.sin(course)), course + 0.1),
        Helm(heading=-0.1),
    )
    turned.detours.courses[:] = course
    assert turned.scan(echoes) == mirrored.scan({-bearing: far for bearing, far in echoes.items()})
    columns, signs, _ = AvoidanceTask.mirror
    assert mirrored.observe()[columns] * signs == approx(turned.observe(), abs=1e-3)


def test_every_field_blocks_its_route_or_nearly_and_has_a_way_through():
    rng = np.random.default_rng(0)
    for field in (fields.draw_field(BERTH, rng) for _ in range(20)):
        assert min(fields.on_grid(field.room, north, 0.0) for north in np.arange(0, 16, 0.25)) < 0
        assert fields.ROUTE < fields.on_grid(field.to_go, 0.0, 0.0) <= fields.LONGEST * fields.ROUTE
        assert fields.on_grid(field.to_go, fields.ROUTE, 0.0) == 0
