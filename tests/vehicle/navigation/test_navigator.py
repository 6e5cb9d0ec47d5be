import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from vehicle import load_vehicle
from vehicle.navigation import Start
from vehicle.navigation.estimate import NEVER
from vehicle.navigation.navigator import Navigator

SPEC = load_vehicle("nessie")


def cruise(navigator, begin, end, heading=0.0, yaw_rate=0.0, speed=0.5, fix=None):
    """Feed exact samples, the DVL's 0.2 s late, and return each tick's state."""
    states = []
    for tick in range(round(begin * 10), round(end * 10) + 1):
        time = tick / 10
        yaw = math.remainder(heading + yaw_rate * time, math.tau)
        navigator.measure_attitude(time, (0, 0, yaw), (0, 0, yaw_rate))
        navigator.measure_depth(time, 2.0)
        if tick % 2 == 0:
            navigator.measure_velocity(time - 0.2, (speed, 0, 0))
        if fix and tick % 10 == 0:
            navigator.measure_fix(time, *fix(time))
        states.append(navigator.state(time))
    return states


def test_before_any_sample_the_state_is_the_start_and_says_so():
    state = Navigator(SPEC, Start(north=1, east=2, depth=3, heading=90)).state(5000.0)
    assert state.position.tolist() == [1, 2, 3]
    assert state.attitude[2] == pytest.approx(math.pi / 2)
    assert state.velocity_age == state.depth_age == state.attitude_age == state.fix_age == NEVER
    assert state.altitude is state.ranges is None


def test_late_samples_are_turned_by_the_heading_that_they_had():
    end = cruise(Navigator(SPEC, Start()), 0, 20, yaw_rate=math.pi / 20)[-1]
    assert end.position[:2] == pytest.approx([0, 2 * 0.5 * 20 / math.pi], abs=0.02)


def test_uncertainty_is_under_three_percent_of_the_way_out_and_shrinks_on_the_way_back():
    navigator = Navigator(SPEC, Start())
    out = cruise(navigator, 0, 20)[-1]
    circle = cruise(Navigator(SPEC, Start()), 0, 160, yaw_rate=math.pi / 80)
    assert 0.2 < out.position_uncertainty < 0.3
    assert circle[-1].position_uncertainty < 0.9 * circle[1000].position_uncertainty


def test_a_drifting_heading_widens_the_uncertainty():
    gyro = cruise(Navigator(SPEC, Start(), heading_drift=0.002), 0, 60)[-1]
    assert gyro.position_uncertainty > 0.5 * 0.002 * 60**2 / 2


def test_one_wild_fix_is_ignored():
    def fix(time):
        return 0.5 * time, 50.0 if time == 10 else 0.0, 0.3

    assert max(abs(s.position[1]) for s in cruise(Navigator(SPEC, Start()), 0, 20, fix=fix)) < 0.01


def test_fixes_that_keep_disagreeing_are_believed_by_degrees_and_counted_meanwhile():
    states = cruise(Navigator(SPEC, Start()), 0, 40, fix=lambda time: (0.5 * time, 5.0, 0.1))
    east = np.array([state.position[1] for state in states])
    assert east[-1] == pytest.approx(5, abs=0.1)
    assert np.diff(east).max() < 0.025
    assert all(state.position_uncertainty >= 5 - state.position[1] for state in states[20:])


def test_fixes_teach_it_the_compass_s_bias():
    navigator, bias = Navigator(SPEC, Start()), math.radians(1)
    learned = cruise(navigator, 0, 200, heading=bias, fix=lambda time: (0.5 * time, 0, 0.05))[-1]
    later = cruise(navigator, 200.1, 240, heading=bias)[-1]
    assert abs(later.position[1] - learned.position[1]) < 0.4 * 20 * bias


def test_relocating_jumps_at_once():
    navigator = Navigator(SPEC, Start())
    cruise(navigator, 0, 1, speed=0)
    navigator.relocate(30, -40, noise=1.5)
    state = navigator.state(1.0)
    assert (*state.position[:2], state.position_uncertainty) == pytest.approx(
        (30, -40, 5.2), abs=0.01
    )


def test_reading_twice_in_a_tick_changes_nothing():
    navigator = Navigator(SPEC, Start())
    first, again = cruise(navigator, 0, 3)[-1], navigator.state(3.001)
    assert (first.position == again.position).all()
    assert (first.acceleration == again.acceleration).all()


ANY = st.one_of(st.floats(-100, 100), st.sampled_from([math.nan, math.inf, -math.inf]))
KINDS = st.sampled_from(["attitude", "depth", "velocity", "altitude", "fix"])


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.tuples(KINDS, ANY, ANY, ANY, st.floats(0, 3)), max_size=25))
def test_no_samples_however_broken_make_the_state_unusable(samples):
    navigator, now = Navigator(SPEC, Start()), 0.0
    for kind, age, a, b, pause in samples:
        values = {"attitude": ((a, b, a), (b, a, b)), "velocity": ((a, b, a),), "fix": (a, b, a)}
        getattr(navigator, f"measure_{kind}")(now - age, *values.get(kind, (a,)))
        now += pause
        state = navigator.state(now)
        assert np.isfinite([*state.position, *state.velocity, *state.acceleration]).all()
        assert 0 <= state.position_uncertainty < math.inf
        assert 0 <= state.velocity_age < math.inf


def test_a_sample_from_the_future_does_not_block_later_ones():
    navigator = Navigator(SPEC, Start())
    navigator.state(0.0)
    navigator.measure_depth(1e6, 2.01)
    navigator.state(0.1)
    navigator.measure_depth(0.2, 2.0)
    state = navigator.state(0.5)
    assert (state.position[2], state.depth_age) == pytest.approx((2.0, 0.3), abs=0.05)


def test_ranges_from_the_future_do_not_block_later_ones():
    navigator = Navigator(SPEC, Start())
    navigator.measure_ranges(1e6, np.full(10, 2.1))
    navigator.state(0.1)
    navigator.measure_ranges(0.2, np.full(10, 2.0))
    state = navigator.state(0.5)
    assert (state.ranges[0], state.ranges_age) == (2.0, pytest.approx(0.3))


def test_the_sharpest_force_of_a_tick_reaches_the_state_once():
    navigator = Navigator(load_vehicle("nessie"), Start())
    navigator.measure_force((0, 0, -9.8))
    assert navigator.state(0.0).specific_force == (0, 0, -9.8)
    for forward in (0.1, -6.0, math.nan, 0.2):
        navigator.measure_force((forward, 0, -9.8))
    assert (
        navigator.state(0.1).specific_force == navigator.state(0.1).specific_force == (-6, 0, -9.8)
    )
    assert navigator.state(0.2).specific_force is None
