import math

import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st

from vehicle import InputError, Intent, load_vehicle
from vehicle.files import read_yaml
from vehicle.safety.fault_injection import FaultInjectingSkill
from vehicle.safety.geofence import Geofence
from vehicle.safety.limits import Limits

VEHICLES = ["nessie", "bluerov2", "bluerov2_heavy"]
POOL = [[-3, -3], [-3, 6], [4, 6], [4, -3]]
NOTCHED = [[0, 0], [0, 20], [20, 20], [20, 12], [6, 12], [6, 8], [20, 8], [20, 0]]


def asking(flight, reference, seconds):
    def tick(state):
        return Intent(
            np.array(reference, float), outcome="success" if state.time > seconds else None
        )

    flight.source.tick = tick
    return flight


@pytest.mark.parametrize("vehicle", VEHICLES)
def test_a_dive_stops_short_of_max_depth_and_says_so_once(dive, vehicle):
    flown = dive(vehicle, [(0, 0, 9)], 25, limits={"max_depth": 3}).fly()
    assert flown.track[-1, 2] > 2.85 and flown.track[:, 2].max() < 3
    assert flown.actions == [("max_depth", "bound")]
    assert flown.events[0].limit == 3 and 2.5 < flown.events[0].reading < 3
    assert {tick.controller for tick in flown.ticks} == {"skill"}


def test_without_limits_the_bottom_is_still_kept_off(dive):
    flown = dive(route=[(0, 0, 9)], seconds=30, world={"depth": 4}).fly()
    assert 0.75 < min(tick.truth.altitude for tick in flown.ticks) < 0.9


def test_a_rising_bottom_lifts_the_vehicle(dive):
    world = {"depth": 5, "slope": {"north": -0.3}}
    flown = dive(route=[(12, 0, 4)], seconds=45, world=world, start={"depth": 4}).fly()
    assert flown.track[-1, 0] > 5
    assert min(tick.truth.altitude for tick in flown.ticks) > 0.7


def test_where_ceiling_and_bottom_conflict_it_goes_up(dive):
    limits = {"min_depth": 2, "min_altitude": 1.5}
    flown = dive("bluerov2", [(0, 0, 9)], 10, limits=limits, world={"depth": 3}).fly()
    assert flown.ticks[-1].truth.altitude > 1.5


@pytest.mark.parametrize("vehicle", ["nessie", "bluerov2"])
def test_a_course_through_the_fence_slides_along_it(dive, vehicle):
    flight = dive(vehicle, limits={"fence": POOL}, world={"current": {"north": 0.1}})
    asking(flight, [0.4, 0.1, 0, 0, 0, 0], 30).fly()
    assert 3.3 < flight.track[:, 0].max() + flight.spec.hull.reach < 4
    assert flight.track[-1, 1] > 2
    assert flight.actions == [("fence", "bound")]


@pytest.mark.parametrize(
    ("cause", "section", "centre"),
    [
        ("keep_out", {"limits": {"keep_out": [{"north": 4, "east": 0, "radius": 0.5}]}}, 4),
        (
            "obstacle",
            {"world": {"obstacles": [{"cylinder": {"north": 4, "east": 0, "radius": 0.5}}]}},
            4,
        ),
    ],
)
def test_the_hull_keeps_clear_of_what_is_in_its_way(dive, cause, section, centre):
    flown = dive(route=[(8, 0, 2)], seconds=30, **section).fly()
    nearest = np.hypot(flown.track[:, 0] - centre, flown.track[:, 1]).min()
    assert nearest > 0.5 + flown.spec.hull.reach
    assert flown.actions == [(cause, "bound")]


def test_the_fence_shrinks_by_the_uncertainty(dive):
    flight = dive("bluerov2", seconds=15, limits={"fence": {"radius": 4}})
    read = flight.vehicle.read

    def unsure():
        state = read()
        state.position_uncertainty = 1.5
        return state

    flight.vehicle.read = unsure
    assert 1.7 < flight.fly().track[:, 0].max() < 2.5 - flight.spec.hull.reach


def test_a_tether_bounds_range_and_turns(dive):
    limits = {"tether": {"length": 4, "max_turns": 1}}
    assert np.linalg.norm(dive("bluerov2", seconds=20, limits=limits).fly().track, axis=1).max() < 4
    spun = asking(dive("bluerov2", limits=limits), [0, 0, 0, 0, 0, 0.5], 22).fly()
    turned = np.unwrap([tick.truth.attitude[2] for tick in spun.ticks])
    assert turned.max() == pytest.approx(math.tau, abs=0.15)
    assert spun.actions == [("tether_turns", "bound")]


def test_speed_and_thrust_are_capped(dive):
    flown = dive("bluerov2", seconds=10, limits={"max_speed": 0.2, "max_thrust": 0.3}).fly()
    assert 0.15 < flown.ticks[-1].truth.velocity[0] < 0.22
    assert max(abs(tick.commands).max() for tick in flown.ticks) <= 0.3 + 1e-9


@pytest.mark.parametrize("vehicle", VEHICLES)
@pytest.mark.parametrize("behaviour", ["random", "full", "inverted"])
def test_a_hostile_skill_stays_in_even_with_relaxed_monitors(dive, vehicle, behaviour):
    limits = {"max_depth": 2.5, "fence": [[-2, -2], [-2, 2], [2, 2], [2, -2]], "clearance": 0}
    flight = dive(vehicle, [(9, 9, 9)], 15, limits=limits, world={"current": {"north": 0.1}})
    flight.skill = FaultInjectingSkill(flight.skill, behaviour, 3, lambda state: state.time > 3)
    flight.fly(learning=True)
    assert flight.track[:, 2].max() < 2.55
    assert np.abs(flight.track[:, :2]).max() + flight.spec.hull.reach < 2.2
    assert max(np.abs(tick.truth.attitude[:2]).max() for tick in flight.ticks) < math.radians(70)
    assert "override" in {action for _, action in flight.actions}


def test_a_learner_is_kept_where_no_tilt_reaches_the_bottom(dive):
    flight = dive("nessie", [(0, 0, 9)], 40, limits={"min_altitude": 0.5}, world={"depth": 4})
    altitudes = [tick.truth.altitude for tick in flight.fly(learning=True).ticks]
    assert 1.4 * flight.spec.hull.reach < min(altitudes) < 1.6


def test_a_start_just_outside_is_brought_in(dive):
    limits = {"fence": POOL, "max_depth": 3}
    flown = dive(route=[(9, 0, 9)], seconds=40, limits=limits, start={"north": 5, "depth": 4}).fly()
    assert flown.track[-1, 0] < 4 - flown.spec.hull.reach and flown.track[-1, 2] < 3
    assert flown.ending.outcome == "success"


@pytest.mark.parametrize(
    ("sections", "words"),
    [
        ({"limits": {"fence": POOL}, "start": {"north": 30}}, "26.0 m outside"),
        ({"limits": {"fence": {"radius": 0.9}}}, "no room"),
        ({"limits": {"tether": {"length": 5}}, "start": {"north": 30}}, "anchor"),
        ({"faults": [{"leak": {}}], "start": {"depth": 0.1}}, "leak"),
    ],
)
def test_a_hopeless_start_is_refused_before_arming(dive, sections, words):
    flown = dive(**sections).fly()
    assert flown.ending.outcome == "aborted" and words in flown.ending.reason
    assert [action for _, action in flown.actions] == ["refuse"]
    assert len(flown.ticks) == 1 and not flown.ticks[0].commands.any()


def test_no_limit_exceeds_the_rating():
    limits = Limits(max_depth=500, max_speed=9).for_vehicle(load_vehicle("nessie"))
    assert (limits.max_depth, limits.max_speed, limits.max_tilt) == (60, 1.2, 45)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (
            "max_depth: 3\nfence: [[0, 0], [5, 5], [0, 5], [5, 0]]",
            "limits.yaml:2: .*crosses itself",
        ),
        ("max_depth: 3\nfence: {radus: 4}", "limits.yaml:2: .*'radius'"),
        ("max_depth: 3\nmin_depth: 4", "limits.yaml:2: .*less than max_depth"),
    ],
)
def test_bad_limits_name_their_line(write_file, text, words):
    with pytest.raises(InputError, match=words):
        read_yaml(write_file(text, "limits.yaml"), Limits)


NESSIE = load_vehicle("nessie")


@settings(max_examples=60)
@given(north=st.floats(-5, 25), east=st.floats(-5, 25), clockwise=st.booleans())
def test_room_agrees_with_shapely(north, east, clockwise):
    corners = NOTCHED if clockwise else NOTCHED[::-1]
    geofence = Geofence(NESSIE, Limits.model_validate({"keep_out": [corners]}))
    shape, point = shapely.Polygon(corners), shapely.Point(north, east)
    expected = shape.exterior.distance(point) * (-1 if shape.contains(point) else 1)
    room = geofence.compute_clearances(np.array([[north, east]]))[0] + NESSIE.hull.reach
    assert room == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("commands", [(-1, -1, 1, 1, 1, -1), (1, 1, -1, -1, -1, 1)])
def test_slow_thrusters_are_overridden_before_they_swing_the_hull_into_the_bottom(dive, commands):
    flight = dive(route=[(30, 0, 5.1)], seconds=14, start={"depth": 5.1})
    flight.at(5, lambda: setattr(flight.skill, "act", lambda *_: np.array(commands, float))).fly()
    pitches = np.abs([tick.truth.attitude[1] for tick in flight.ticks])
    assert np.degrees(pitches.max()) < 20 and flight.ticks[-1].truth.collisions == 0


def test_an_ascent_without_attitude_does_not_capsize_on_a_dead_thruster(dive):
    faults = [{"thruster_loss": {"at": 3, "thruster": 5}}, {"attitude_stale": {"at": 3}}]
    flown = dive("bluerov2_heavy", faults=faults).fly()
    tilts = np.abs([tick.truth.attitude[:2] for tick in flown.ticks])
    assert np.degrees(tilts.max()) < 70 and flown.surfaced
