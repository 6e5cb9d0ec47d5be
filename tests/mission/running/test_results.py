import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mission import Scenario, run_scenario
from mission.metrics import Metrics
from vehicle.progress import ProgressChecker


def run_mission(*steps, observers=(), **sections):
    defaults = {"vehicle": "bluerov2_heavy", "skill": "pid", "start": {"depth": 2}}
    scenario = Scenario.model_validate(defaults | {"mission": steps} | sections)
    return run_scenario(scenario, observers=observers)


@pytest.mark.parametrize(("expect", "unmet"), [({}, 1), ({"collisions": 1}, 0)])
def test_a_contact_fails_the_expectation_unless_it_is_allowed(expect, unmet):
    summary = run_mission(
        {"hold": 3},
        faults=[{"collision": {"at": 1}}],
        failsafes={"collision": "warn"},
        expect=expect,
    )
    assert (summary.outcome, summary.collisions, len(summary.unmet)) == ("success", 1, unmet)


@pytest.mark.parametrize(
    ("final", "as_expected"),
    [({"north": 1}, True), ({"north": 2}, False), ({"north": 1, "depth": 3}, False)],
)
def test_expect_final_bounds_the_final_position(final, as_expected):
    summary = run_mission({"goto": [1, 0]}, expect={"final": {"east": 0, "radius": 0.4, **final}})
    assert summary.as_expected == as_expected


@pytest.mark.parametrize("step", [{"hold": 8}, "surface", {"dive": 4}])
def test_a_step_does_not_succeed_while_a_current_carries_the_vehicle_away(step):
    summary = run_mission(step, limits={"max_thrust": 0.4}, world={"current": {"north": -0.7}})
    assert summary.outcome != "success"


def test_a_hold_counts_only_its_time_on_station():
    ticks = []
    summary = run_mission(
        {"hold": 10},
        observers=[ticks.append],
        faults=[{"gust": {"at": 2, "seconds": 6, "north": -1.3}}],
        failsafes={"collision": "warn", "thruster": "warn", "dvl_loss": "warn"},
    )
    on_station = np.array([np.hypot(*tick.truth.position[:2]) < 1 for tick in ticks])
    assert summary.outcome == "success" and summary.duration > 13 and on_station[-1]
    assert summary.duration * on_station.mean() == pytest.approx(10, abs=0.7)


@pytest.mark.parametrize(
    ("bias", "words"), [({"heading": 40}, "true position"), ({"depth": -1}, "true depth")]
)
def test_the_truth_contradicts_a_success_on_a_biased_sensor(bias, words):
    summary = run_mission({"goto": [5, 0]}, faults=[{"sensor_bias": bias}])
    assert (summary.outcome, summary.as_expected) == ("failure", False)
    assert words in summary.reason


@pytest.mark.parametrize(
    ("step", "current", "outcome"),
    [({"hold": 12}, 0.3, "failure"), ({"hold": 12}, 0, "success"), ({"dive": 4}, 0.3, "success")],
)
def test_without_bottom_lock_only_a_hold_that_drifts_fails(step, current, outcome):
    summary = run_mission(step, world={"depth": 90, "current": {"east": current}})
    assert summary.outcome == outcome
    assert ("true position" in summary.reason) == (outcome == "failure")


@pytest.mark.parametrize("last_steps", [[], ["surface"]])
def test_a_vehicle_without_bottom_lock_does_not_surface_under_an_overhead(last_steps):
    summary = run_mission(
        {"hold": 10},
        *last_steps,
        world={"depth": 90, "current": {"east": 0.2}},
        failsafes={"overhead": "return", "dvl_loss": {"first_lock": 25}},
    )
    assert summary.outcome != "success" and summary.final.depth > 1.5


@pytest.mark.parametrize(
    ("velocity", "limits", "outcome"),
    [
        ({"surge": 0.4}, {"fence": {"radius": 2}}, "failure"),
        ({"heave": 0.2}, {"max_depth": 2.3}, "failure"),
        ({"surge": 0.4}, {"max_speed": 0.15}, "success"),
        ({"surge": 0.5}, {"max_thrust": 0.2}, "success"),
    ],
)
def test_a_velocity_step_fails_only_if_a_limit_withholds_it(velocity, limits, outcome):
    summary = run_mission({"velocity": velocity | {"seconds": 8}}, limits=limits)
    assert summary.outcome == outcome
    assert ("a limit withheld" in summary.reason) == (outcome == "failure")


def test_a_step_that_fails_on_its_first_tick_is_the_unfinished_one():
    summary = run_mission({"goto": [2, 0]}, "surface", failsafes={"overhead": "off"})
    assert (summary.outcome, summary.unfinished) == ("failure", "2 surface")


@given(speed=st.floats(0, 0.4), distance=st.floats(6, 30))
def test_progress_expires_only_below_a_tenth_of_the_nominal_speed(speed, distance):
    checker = ProgressChecker([0.4])
    errors = np.maximum(0.0, distance - speed * np.arange(40.0))
    expired = any(checker.has_expired(1.0, error) for error in errors[errors > 0.2])
    assert expired == (speed < 0.04) or speed == pytest.approx(0.04, abs=0.002)


@pytest.mark.parametrize("speed", [0.0, 0.3])
def test_sensor_noise_and_position_fixes_add_no_distance(speed):
    rng, count = np.random.default_rng(1), 6000
    times = 0.1 * np.arange(count)
    positions = rng.normal(0, 0.5, (count, 3)) + np.outer(times, [speed, 0, 0])
    velocities = rng.normal(0, 0.0054, (count, 6)) + speed * np.eye(6)[0]
    metrics = Metrics(simulated=False)
    for rows in np.split(np.arange(count), 12):
        controllers = ["skill"] * len(rows)
        metrics.add_ticks(times[rows], positions[rows], velocities[rows], times[rows], controllers)
    assert metrics.distance == pytest.approx(600 * speed, abs=0.25)
