import numpy as np
import pytest

from vehicle import InputError
from vehicle.navigation.samples import Sensor

AHEAD = np.array([0.5, 0.5, 0, 0, 0, 0])
DOWN = np.array([0, 0, 0, 0, 0.4, 0.5])


def test_a_leak_shows_at_its_time_and_stays(launch, fly):
    states, _ = fly(launch(faults=[{"leak": {"at": 1.5}}]), 3)
    assert [state.leak for state in states] == [state.time >= 1.5 for state in states]


def test_a_fault_waits_for_its_condition_and_happens_once(launch, fly):
    fault = {"dvl_loss": {"when": {"depth": {"more_than": 3.3}}, "seconds": 2}}
    states, _ = fly(launch(faults=[fault]), 15, DOWN)
    lost = [state for state in states if state.velocity_age > 1]
    crossed = next(state.time for state in states if state.position[2] > 3.3)
    assert crossed < lost[0].time < lost[-1].time < crossed + 2.7


def test_flooding_sinks_a_buoyant_vehicle(launch, fly):
    _, truths = fly(launch(faults=[{"leak": {"flooding": 6}}]), 20)
    assert truths[-1].position[2] > 4


def test_an_empty_battery_stops_the_thrusters(launch, fly):
    drops = [{"battery": {"at": 1, "level": 0.2}}, {"battery": {"at": 3, "level": 0}}]
    states, truths = fly(launch(faults=drops), 6, AHEAD)
    assert states[15].battery == pytest.approx(0.2, abs=1e-3)
    assert truths[25].thrust[0] > 5
    assert states[-1].battery == 0
    assert not truths[-1].thrust.any()


@pytest.mark.parametrize("sensor", ["depth", "attitude"])
@pytest.mark.parametrize("failure", ["stale", "frozen"])
def test_a_stale_sensor_is_silent_and_a_frozen_one_repeats(
    launch, fly, get_values, sensor, failure
):
    states, _ = fly(launch(faults=[{f"{sensor}_{failure}": {"at": 1, "seconds": 3}}]), 5, DOWN)
    values = [str(get_values(state, Sensor[sensor.upper()])) for state in states]
    assert set(values[9:39]) == {"None" if failure == "stale" else values[8]}
    assert values[39] != values[38]


def test_a_lost_link_carries_nothing_either_way(launch, fly):
    faults = [{"link_loss": {"at": 3, "seconds": 4}}, {"leak": {"at": 4}}]
    states, truths = fly(launch(faults=faults), 10, AHEAD)
    silent = states[68]
    assert (silent.link_age, silent.depth_age, silent.leak) == (
        pytest.approx(4),
        pytest.approx(4),
        False,
    )
    assert truths[32].thrust[0] > 5
    assert not truths[68].thrust.any()
    assert (states[-1].link_age, states[-1].leak) == (0, True)
    assert truths[-1].thrust[0] > 5


def test_a_stalled_loop_skips_time_while_the_thrusters_time_out(launch, fly):
    states, truths = fly(launch(faults=[{"loop_stall": {"at": 3, "seconds": 4}}]), 3.1, AHEAD)
    assert [state.time for state in states[-3:]] == [2.9, 7.0, 7.1]
    assert not truths[-2].thrust.any()


@pytest.mark.parametrize("thruster", [2, "forward_starboard"])
def test_a_lost_thruster_turns_the_vehicle_until_it_recovers(launch, fly, thruster):
    vehicle = launch(faults=[{"thruster_loss": {"thruster": thruster, "seconds": 5}}])
    _, truths = fly(vehicle, 6, AHEAD)
    assert truths[45].thrust[1] == 0
    assert truths[45].attitude[2] > 0.05
    assert truths[-1].thrust[1] > 5


@pytest.mark.parametrize(
    ("thruster", "message"), [(7, "has 6"), ("lateral_frnt", "'lateral_front'")]
)
def test_an_unknown_thruster_is_refused(launch, thruster, message):
    with pytest.raises(InputError, match=message):
        launch(faults=[{"thruster_loss": {"thruster": thruster}}])


def test_a_stuck_vehicle_thrusts_without_moving_until_it_is_freed(launch, fly):
    states, truths = fly(launch(faults=[{"stuck": {"at": 3, "seconds": 4}}]), 10, AHEAD)
    assert (truths[30].position == truths[68].position).all()
    assert abs(states[68].velocity[0]) < 0.02
    assert truths[68].thrust[0] > 5
    assert truths[-1].position[0] > truths[68].position[0] + 0.3


def test_a_collision_throws_the_vehicle_astern_and_counts(launch, fly):
    _, truths = fly(launch(faults=[{"collision": {"at": 4}}]), 4.1, AHEAD)
    assert truths[-3].velocity[0] > 0.2 > -0.2 > truths[-1].velocity[0]
    assert truths[-1].collisions == 1


def test_a_payload_sinks_the_vehicle_while_it_is_carried(launch, fly):
    _, truths = fly(launch(faults=[{"payload": {"buoyancy": -11.5, "seconds": 20}}]), 70)
    assert truths[195].velocity[2] == pytest.approx((10.5 / 263.4) ** 0.5, rel=0.05)
    assert truths[-1].velocity[2] < 0


def test_fouling_halves_the_speed_at_four_times_the_drag(launch, fly):
    faults = [{"payload": {"buoyancy": -30}}, {"fouling": {"drag": 4, "at": 15, "seconds": 10}}]
    speeds = [truth.velocity[2] for truth in fly(launch(faults=faults), 40)[1]]
    assert speeds[245] == pytest.approx(speeds[145] / 2, rel=0.02)
    assert speeds[-1] == pytest.approx(speeds[145], rel=0.02)


def test_a_gust_adds_to_the_current(launch, fly):
    gust = {"gust": {"east": 0.3, "at": 1}}
    _, truths = fly(launch("bluerov2_heavy", [gust], {"depth": 9}, current={"north": 0.1}), 15)
    assert (truths[-1].position - truths[-21].position)[:2] == pytest.approx([0.1, 0.3], abs=0.02)


def test_biases_move_the_samples_and_not_the_vehicle(launch, fly, get_values):
    bias = {"at": 1, "depth": 0.5, "heading": 10, "surge": 0.1, "altitude": -1}
    states, truths = fly(launch(faults=[{"sensor_bias": bias}]), 3)
    index = max(i for i, s in enumerate(states) if get_values(s, Sensor.VELOCITY) is not None)
    state, truth = states[index], truths[index]
    heading = get_values(state, Sensor.ATTITUDE)[2]
    assert get_values(state, Sensor.DEPTH)[0] - truth.position[2] == pytest.approx(0.5, abs=0.02)
    assert np.degrees(heading - truth.attitude[2]) == pytest.approx(10, abs=1.2)
    assert get_values(state, Sensor.VELOCITY)[0] == pytest.approx(0.1, abs=0.02)
    assert get_values(state, Sensor.ALTITUDE)[0] - truth.altitude == pytest.approx(-1, abs=0.05)


def test_ranges_and_fixes_can_be_lost(launch, fly):
    vehicle = launch(faults=[{"ranges_loss": {"at": 1}}, {"fix_loss": {"at": 1}}], tracker={})
    states, _ = fly(vehicle, 5)
    assert max(states[9].ranges_age, states[9].fix_age) < 0.5
    assert min(states[-1].ranges_age, states[-1].fix_age) > 4
