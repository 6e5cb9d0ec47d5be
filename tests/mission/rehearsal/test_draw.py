import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mission import Scenario
from mission.rehearsal.draw import draw
from mission.rehearsal.results import Tally


def scenario(**sections):
    written = {"vehicle": "nessie", "mission": [{"hold": 100}], "faults": [{"leak": {"at": 80}}]}
    return Scenario.model_validate(written | {"world": {"current": {"north": 0.2}}} | sections)


def test_draws_fill_their_spreads_and_follow_from_the_seed():
    usual = scenario()
    draws = [draw(usual.changed(seed=seed)) for seed in range(60)]
    assert draws[7] == draw(scenario(seed=7))
    spec = usual.spec
    spreads = [
        (0.3, [one.actual.quadratic_drag[0] / spec.quadratic_drag[0] - 1 for one in draws]),
        (0.25, [one.actual.added_mass[1] / spec.added_mass[1] - 1 for one in draws]),
        (0.15, [one.actual.thrusters[2].gain - 1 for one in draws]),
        (4.0, [one.actual.buoyancy - spec.buoyancy for one in draws]),
        (0.08, [one.world.current.north - 0.2 for one in draws]),
        (10.0, [one.faults[0].at - 70 for one in draws]),
    ]
    for bound, values in spreads:
        assert -bound <= min(values) < -0.7 * bound
        assert 0.7 * bound < max(values) <= bound
    losses = [fault.at for one in draws for fault in one.faults if fault.key == "dvl_loss"]
    assert 20 <= len(losses) <= 40
    assert np.ptp(losses) > 70
    outliers = [fault for one in draws for fault in one.faults if fault.key == "sensor_outliers"]
    assert [(fault.at, fault.probability) for fault in outliers] == [(0, 0.001)] * 60


def test_a_scenario_sets_its_own_variation():
    none = dict.fromkeys(
        ["added_mass", "drag", "thruster_gain", "buoyancy", "current", "sooner"], 0
    )
    mishaps = [{"chance": 1, "fault": {"stuck": {"at": 5}}}, {"chance": 0, "fault": "leak"}]
    steady = scenario(rehearsal=none | {"mishaps": mishaps}, simulated_vehicle="nessie")
    actual, world, faults = draw(steady)
    assert (actual, world.current) == (steady.spec, steady.world.current)
    assert [(fault.key, fault.at) for fault in faults] == [("leak", 80), ("stuck", 5)]


@settings(max_examples=40)
@given(st.integers(0, 500), st.integers(0, 500))
def test_the_interval_is_wilsons(passed, failed):
    from scipy.stats import binomtest

    runs = passed + failed
    expected = binomtest(passed, runs).proportion_ci(method="wilson") if runs else (0, 1)
    assert Tally(passed, runs).interval == pytest.approx(tuple(expected), abs=1e-9)
