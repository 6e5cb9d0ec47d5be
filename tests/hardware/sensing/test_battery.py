import math

import numpy as np
import pytest

from hardware.link import BatteryVolts
from hardware.sensing.battery import ChargeEstimator
from vehicle import load_vehicle

HEAVY = load_vehicle("bluerov2_heavy")
PACK = BatteryVolts(full=16.8, empty=13.2)
IDLE = np.zeros(8)


def compute_current(commands):
    return (
        sum(model.amps_at(value) for model, value in zip(HEAVY.models, commands, strict=True)) + 1
    )


@pytest.mark.parametrize("has_ammeter", [True, False])
@pytest.mark.parametrize("seed", range(4))
def test_the_charge_follows_a_whole_discharge_under_a_random_load(seed, has_ammeter):
    rng = np.random.default_rng(seed)
    resistance, model_error = rng.uniform(0.01, 0.1), rng.uniform(0.75, 1.3)
    estimator = ChargeEstimator(PACK, HEAVY)
    charge, commands, errors = rng.uniform(0.6, 1), IDLE, []
    while charge > 0.1:
        current = model_error * compute_current(commands)
        if len(errors) > 4 and rng.uniform() < 0.1:  # the current lags a new command
            commands = rng.uniform(0.3, 1) * rng.uniform(-0.8, 0.8, 8)
        voltage = 13.2 + 3.6 * charge - resistance * current + rng.normal(0, 0.03)
        reported = current if has_ammeter else math.nan
        errors.append(
            estimator.update_charge(len(errors) / 2, voltage, reported, commands) - charge
        )
        charge -= current * 0.5 / 3600 / 6  # a pack of 6 Ah

    assert np.abs(errors).max() < (0.04 if has_ammeter else 0.06)
    expected = resistance if has_ammeter else resistance * model_error
    assert estimator.resistance == pytest.approx(expected, rel=0.2)


@pytest.mark.parametrize("current", [1.0, 30.0])
def test_one_bad_voltage_is_ignored_and_a_lasting_drop_is_believed(current):
    estimator = ChargeEstimator(PACK, HEAVY)
    readings = [(16.0, 1.0)] * 4 + [(16.0, current)] * 20 + [(3.0, current), (16.0, current)]
    readings += [(13.6, current)] * 4
    charges = [
        estimator.update_charge(index / 2, voltage - 0.05 * (load - 1), load, IDLE)
        for index, (voltage, load) in enumerate(readings)
    ]
    assert charges[:26] == pytest.approx([0.78] * 26, abs=0.03)
    assert charges[-1] == pytest.approx(0.12, abs=0.04)
