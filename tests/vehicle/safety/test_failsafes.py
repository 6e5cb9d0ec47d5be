import math

import numpy as np
import pytest

from vehicle import InputError
from vehicle.files import read_yaml
from vehicle.safety.failsafes import Failsafes


def lift(flown):
    return -np.mean([flown.spec.allocation[2] @ tick.truth.thrust for tick in flown.ticks[-30:]])


def altering(flight, change):
    read = flight.vehicle.read

    def altered():
        state = read()
        change(state)
        return state

    flight.vehicle.read = altered
    return flight


@pytest.mark.parametrize(
    ("fault", "cause", "action"),
    [
        ({"leak": {"at": 8}}, "leak", "surface"),
        ({"battery": {"at": 8, "level": 0.04}}, "battery_reserve", "surface"),
        ({"dvl_loss": {"at": 8}}, "dvl_loss", "surface"),
        ({"attitude_stale": {"at": 8}}, "attitude_sensor", "ascend"),
        ({"attitude_frozen": {"at": 8}}, "attitude_sensor", "ascend"),
        ({"link_loss": {"at": 8, "seconds": 2.3}}, "link_loss", "surface"),
        ({"loop_stall": {"at": 8, "seconds": 2.3}}, "stall", "surface"),
        ({"thruster_loss": {"at": 1, "thruster": "vertical_front"}}, "thruster", "surface"),
        ({"stuck": {"at": 0, "seconds": 25}}, "stuck", "surface"),
        ({"collision": {"at": 8}}, "collision", "surface"),
    ],
)
def test_a_fault_ends_afloat_with_the_thrusters_off(dive, fault, cause, action):
    flown = dive(route=[(30, 0, 4)], faults=[fault]).fly()
    assert (cause, action) in flown.actions
    assert flown.ending.outcome == "aborted" and flown.surfaced
    assert np.abs(flown.ticks[-1].truth.thrust).max() < 1e-3


@pytest.mark.parametrize("fault", ["depth_stale", "depth_frozen"])
def test_without_depth_even_a_heavy_vehicle_gets_up_and_stays_up(dive, fault):
    flown = dive(faults=[{"payload": {"buoyancy": -15}}, {fault: {"at": 25}}]).fly()
    assert flown.actions[-1] == ("depth_sensor", "ascend")
    assert flown.surfaced and lift(flown) > 15


def test_a_state_that_is_not_a_number_ends_in_an_ascent(dive):
    def corrupt(state):
        state.position[2] += math.nan if state.time > 2 else 0
        state.attitude[0] += math.inf if state.time > 2 else 0

    flown = altering(dive(), corrupt)
    flown.at(30, flown.controls.stop)
    assert flown.fly().actions[0] == ("depth_sensor", "ascend") and flown.surfaced


@pytest.mark.parametrize(
    ("faults", "outcome"), [([{"leak": {"at": 15}}], "aborted"), ([], "success")]
)
def test_a_heavy_vehicle_is_not_left_to_sink(dive, faults, outcome):
    flown = dive(seconds=20, faults=[{"payload": {"buoyancy": -8}}, *faults]).fly()
    assert flown.ending.outcome == outcome and flown.actions[-1] == ("heavy", "hold")
    assert flown.surfaced and lift(flown) > 5


def test_a_heavy_vehicle_that_breaks_free_of_a_snag_does_not_capsize(dive):
    faults = [{"stuck": {"at": 6, "seconds": 30}}, {"payload": {"at": 10, "buoyancy": -10}}]
    flown = dive("bluerov2_heavy", faults=faults).fly()
    assert flown.surfaced and flown.track[:, 2].max() < 2.2 and lift(flown) > 4


def test_a_cut_link_is_given_up_on(dive):
    flown = dive(faults=[{"link_loss": {"at": 3}}]).fly()
    assert flown.actions[-1] == ("link_loss", "off")
    assert not any(tick.commands.any() for tick in flown.between(3.6))


def test_a_vehicle_that_cannot_rise_tries_harder_and_then_stops(dive):
    flown = dive(faults=[{"stuck": {}}, {"leak": {"at": 1}}]).fly()
    assert [action for cause, action in flown.actions if cause == "leak"] == [
        "surface",
        "ascend",
        "off",
    ]


def test_a_brief_dvl_loss_is_ridden_out_and_the_mission_goes_on(dive):
    flown = dive(
        route=[(12, 0, 2)], seconds=90, faults=[{"dvl_loss": {"at": 8, "seconds": 10}}]
    ).fly()
    assert [action for _, action in flown.actions] == ["fallback", "wait", "restore"]
    assert math.dist(flown.track[-1], (12, 0, 2)) < 1
    assert np.abs(flown.track[:, 2] - 2).max() < 0.1


def test_before_bottom_lock_it_keeps_depth_and_heading_and_cannot_succeed(dive):
    flown = dive(route=[(0, 9, 3)], seconds=25, faults=[{"dvl_loss": {}}]).fly()
    truth = flown.between(24)[0].truth
    assert truth.position[2] == pytest.approx(3, abs=0.1)
    assert math.hypot(*truth.position[:2]) < 1  # it drifts on the model, of the 9 m asked for
    assert math.degrees(truth.attitude[2]) == pytest.approx(90, abs=5)
    assert ("dvl_loss", "wait") in flown.actions and flown.ending.outcome == "failure"


def test_a_low_battery_goes_home_round_a_keep_out_zone(dive):
    zone = {"keep_out": [[[-9, 2], [2, 2], [2, 3], [-9, 3]]]}
    route = [(4, 0, 2), (4, 5, 2), (0, 5, 2), (-30, 5, 2)]
    faults = [{"battery": {"at": 42, "level": 0.15}}]
    flown = dive("bluerov2", route, limits=zone, faults=faults).fly()
    assert [a for cause, a in flown.actions if cause == "battery"] == ["return", "surface"]
    assert flown.between(42)[0].truth.position[1] > 4
    assert math.hypot(*flown.track[-1, :2]) < 0.8 and flown.surfaced


def test_with_a_tether_the_way_home_is_the_way_out(dive):
    limits, faults = {"tether": {"length": 30}}, [{"battery": {"at": 25, "level": 0.15}}]
    flown = dive("bluerov2", [(5, 0, 2), (5, 9, 2)], limits=limits, faults=faults).fly()
    assert min(math.dist(tick.truth.position[:2], (5, 0)) for tick in flown.between(30)) < 1
    assert math.hypot(*flown.track[-1, :2]) < 0.8


def test_the_battery_reserve_grows_with_depth(dive):
    def level_at(depth):
        sections = {"world": {"depth": 60}, "start": {"depth": depth}}
        flight = dive("bluerov2", faults=[{"battery": {"level": 0.04}}], **sections)
        flight.at(3, flight.controls.stop).fly()
        return next(event.limit for event in flight.events if event.cause == "battery_reserve")

    assert level_at(50) > level_at(2) + 0.01


def test_a_lost_vehicle_surfaces_where_it_is(dive):
    def adrift(state):
        state.position_uncertainty += 20 * (state.time > 15)

    flight = dive(limits={"fence": {"radius": 15}}, failsafes={"lost": "return"})
    assert altering(flight, adrift).fly().actions == [("lost", "surface")]
    assert flight.surfaced and flight.track[-1, 0] > 4


def test_learning_waits_for_a_fix_when_drift_leaves_no_room(dive):
    def adrift(state):
        state.position_uncertainty += 4 * (2 < state.time < 8)

    flight = altering(dive(seconds=10, limits={"fence": {"radius": 5}}), adrift).fly(learning=True)
    assert {tick.node for tick in flight.between(2.1, 7.9)} == {"waiting: lost"}
    assert flight.ending.outcome == "success"


def test_responses_latch_and_only_escalate(dive):
    failsafes = {"leak": "hold", "hold_time": 10, "mission_time": {"after": 20, "action": "hold"}}
    flown = dive(failsafes=failsafes, faults=[{"leak": {"at": 5}}]).fly()
    assert flown.actions == [("leak", "hold"), ("leak", "surface"), ("mission_time", "surface")]
    assert all(abs(tick.truth.position[2] - 2) < 0.1 for tick in flown.between(0, 15))
    assert flown.surfaced


def test_an_abort_overtakes_a_return(dive):
    flight = dive(faults=[{"battery": {"at": 20, "level": 0.15}}])
    flight.at(24, flight.controls.abort).fly()
    assert flight.actions == [("battery", "return"), ("abort", "surface")]
    assert flight.surfaced and flight.track[-1, 0] > 5


def test_a_warning_lets_the_mission_finish(dive):
    faults = [{"leak": {"at": 1}}, {"ranges_loss": {"at": 1}}]
    flown = dive(seconds=8, failsafes={"leak": "warn"}, faults=faults).fly()
    assert flown.actions == [("leak", "warn"), ("ranges_loss", "warn")]
    assert flown.ending.outcome == "success"


def test_under_ice_it_surfaces_only_where_it_went_in(dive):
    sections = {"limits": {"min_depth": 1}, "failsafes": {"overhead": "return"}}
    flown = dive("bluerov2", faults=[{"leak": {"at": 12}}], **sections).fly()
    shallow = flown.track[flown.track[:, 2] < 1]
    assert flown.surfaced and np.hypot(*shallow[:, :2].T).max() < 0.8


def test_under_ice_a_lost_vehicle_stays_down(dive):
    flown = dive(failsafes={"overhead": "return"}, faults=[{"dvl_loss": {"at": 3}}]).fly()
    assert ("dvl_loss", "hold") in flown.actions
    assert flown.track[:, 2].min() > 1.7


def test_a_current_that_carries_it_over_the_fence_brings_it_up(dive):
    sections = {"limits": {"fence": {"radius": 3}, "max_thrust": 0.2}}
    flown = dive("bluerov2", [(0, 0, 9)], 90, world={"current": {"east": 0.6}}, **sections).fly()
    assert ("breach", "surface") in flown.actions and flown.surfaced


def test_a_fouled_hull_is_not_mistaken_for_a_dead_thruster(dive):
    flight = dive(route=[(6, 0, 3), (6, 5, 1), (0, 0, 3)], seconds=100)
    fleet = flight.vehicle.fleet
    fleet.hulls["quadratic_drag"] *= 3
    fleet.hulls["buoyancy"] += 15
    fleet.thrusters["gain"] = 0.6, 0.6, 1, 0.5, 1, 1
    assert not flight.fly(learning=True).actions


@pytest.mark.parametrize("vehicle", ["nessie", "bluerov2"])
@pytest.mark.parametrize(("depth", "at"), [(0.15, 0), (0.15, 0.5), (0.5, 0)])
def test_a_depth_that_freezes_at_launch_is_noticed_without_the_dvl(dive, vehicle, depth, at):
    sections = {
        "start": {"depth": depth},
        "faults": [{"dvl_loss": {}}, {"depth_frozen": {"at": at}}],
    }
    flight = dive(vehicle, [(0, 0, 4)], **sections)
    flight.at(8, flight.controls.stop).fly()
    assert ("depth_sensor", "ascend") in flight.actions
    assert flight.track[:, 2].max() < depth + 1.6


@pytest.mark.parametrize("vehicle", ["nessie", "bluerov2"])
def test_a_depth_that_is_clamped_at_the_surface_lets_the_dive_begin(dive, vehicle):
    def clamp(state):
        state.position[2] = max(state.position[2], 0.2)

    flight = dive(vehicle, [(0, 0, 4)], 8, start={"depth": 0.1}, faults=[{"dvl_loss": {}}])
    assert altering(flight, clamp).fly().ending.outcome == "success"


def test_a_failsafe_is_an_action_or_a_mapping(write_file):
    failsafes = read_yaml(write_file("leak: Off\nbattery: {level: 0.4}"), Failsafes)
    assert (failsafes.leak.action, failsafes.battery.action) == ("off", "return")
    with pytest.raises(InputError, match=r":1: .*'surface'"):
        read_yaml(write_file("leak: surfce"), Failsafes)


def test_sensors_that_come_back_just_after_the_link_have_not_failed(dive):
    faults = [
        {"link_loss": {"at": 3, "seconds": 1.5}},
        {"depth_stale": {"at": 3, "seconds": 1.7}},
    ]
    flown = dive(seconds=8, faults=faults).fly()
    assert flown.ending.outcome == "success"


def test_a_sensor_that_does_not_come_back_with_the_link_has_failed(dive):
    flight = dive(faults=[{"link_loss": {"at": 3, "seconds": 1.5}}, {"depth_stale": {"at": 3}}])
    assert ("depth_sensor", "ascend") in flight.at(6, flight.controls.stop).fly().actions


@pytest.mark.parametrize("fault", ["link_loss", "loop_stall"])
def test_speed_lost_in_a_dropout_is_no_collision(dive, fault):
    faults = [{fault: {"at": 5, "seconds": 1.8}}]
    flown = dive("bluerov2", seconds=9, world={"current": {"north": -0.2}}, faults=faults).fly()
    assert flown.ending.outcome == "success", flown.actions


def test_surfacing_ends_without_a_depth_sensor_that_was_only_warned_of(dive):
    faults = [{"depth_stale": {"at": 1}}, {"leak": {"at": 3}}]
    flight = dive(failsafes={"depth_sensor": "warn"}, faults=faults)
    flight.at(120, flight.controls.stop).fly()
    assert flight.actions[-1] == ("depth_sensor", "ascend") and flight.surfaced


def test_ripples_at_the_surface_do_not_keep_the_thrusters_running(dive):
    def ripple(state):
        state.position[2] = max(state.position[2], surface - 0.03 + 0.05 * math.sin(3 * state.time))

    flight = dive(faults=[{"leak": {"at": 1}}])
    surface = flight.source.guidance.surface_depth
    altering(flight, ripple).at(90, flight.controls.stop).fly()
    assert flight.actions == [("leak", "surface")] and flight.surfaced


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("depth_age", "depth_sensor"),
        ("attitude_age", "attitude_sensor"),
        ("acceleration", "attitude_sensor"),
        ("battery", "battery_reserve"),
    ],
)
def test_no_reading_passes_for_healthy_by_not_being_a_number(dive, name, cause):
    def corrupt(state):
        if state.time > 1:
            setattr(state, name, getattr(state, name) * math.nan)

    flight = altering(dive(), corrupt)
    flight.at(4, flight.controls.stop).fly()
    assert [event.reading for event in flight.events if event.cause == cause] == [None]


def test_beams_that_a_dive_relies_on_must_speak_from_the_start(dive):
    flown = dive(seconds=5, failsafes={"ranges_loss": "surface"}, faults=[{"ranges_loss": {}}])
    assert flown.fly().actions == [("ranges_loss", "surface")]
