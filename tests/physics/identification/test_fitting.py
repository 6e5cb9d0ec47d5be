from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from mission import Scenario, load_scenario, run_scenario
from physics.identification import identify, read_recording
from vehicle import InputError, load_vehicle
from vehicle.spec import GRAVITY

HEAVY, NESSIE = load_vehicle("bluerov2_heavy"), load_vehicle("nessie")
SCENARIO = Path(__file__).parents[3] / "scenarios" / "identification.yaml"


def gains(spec):
    return [thruster.gain for thruster in spec.thrusters]


def test_the_shipped_dive_recovers_a_fouled_nessie(tmp_path):
    scenario, weak = load_scenario(SCENARIO), [0.6, 0.6, 1, 0.5, 1, 1]
    nessie = scenario.spec
    fouled = nessie.model_copy(
        update={
            "quadratic_drag": tuple(3 * drag for drag in nessie.quadratic_drag),
            "buoyancy": nessie.mass * GRAVITY + 15,
            "thrusters": [
                t.model_copy(update={"gain": g})
                for t, g in zip(nessie.thrusters, weak, strict=True)
            ],
        }
    )
    dive = run_scenario(scenario.changed(actual=fouled), tmp_path)
    assert (dive.outcome, dive.collisions) == ("success", 0)
    assert dive.duration < 300

    fit = identify([read_recording(dive.folder, nessie)], nessie)
    fit.save(tmp_path / "fitted.yaml")
    fitted = load_vehicle(tmp_path / "fitted.yaml")
    assert fitted.quadratic_drag == pytest.approx(fouled.quadratic_drag, rel=0.1)
    assert fitted.added_mass[1:] == pytest.approx(nessie.added_mass[1:], rel=0.15)
    assert gains(fitted) == pytest.approx(weak, abs=0.05)
    assert fitted.net_buoyancy == pytest.approx(15, abs=1)
    assert fit.error_ratio < 0.25


def test_gaps_jumps_the_surface_and_a_tug_do_not_spoil_a_fit(record, write_csv, true_heavy):
    dive = record(70, current=(0.08, -0.05, 0))
    time = dive["time"]
    dive["north"][time > 15] += 2
    dive["surge"][(time > 15) & (time < 15.3)] += 1.5
    afloat = (time > 25) & (time < 30)
    dive["depth"][afloat], dive["heave"][afloat] = 0.1, 0.0
    dive["sway"][(time > 60) & (time < 61)] += 0.4
    dive["heave"][::37] = np.nan
    kept = (time < 40) | (time > 44)
    file = write_csv({name: values[kept] for name, values in dive.items()})

    fit = identify([read_recording(file, HEAVY)], HEAVY)
    assert fit.vehicle.quadratic_drag[:3] == pytest.approx(true_heavy.quadratic_drag[:3], rel=0.1)
    assert gains(fit.vehicle) == pytest.approx(gains(true_heavy), abs=0.05)
    assert fit.vehicle.centre_of_buoyancy == pytest.approx((0.004, 0, -0.02), abs=0.001)
    assert fit.currents[0] == pytest.approx([0.08, -0.05], abs=0.01)
    assert fit.left_out["the surface"] == pytest.approx(6, abs=0.2)
    assert fit.left_out["a jump"] > 1
    assert fit.strange_seconds >= 1
    assert fit.trustworthy


def test_what_the_dive_did_not_excite_is_reported_and_left_alone(record, write_csv):
    fit = identify([read_recording(write_csv(record(30, driven=range(4, 8))), HEAVY)], HEAVY)
    estimates = {estimate.parameter.label: estimate for estimate in fit.estimates}
    assert estimates["quadratic drag, heave"].determined
    assert not estimates["gain of motor_3"].determined
    assert estimates["gain of motor_3"].value == pytest.approx(1, abs=0.01)
    assert "gain of motor_3" in fit.caveats[0]


def test_an_axis_that_never_moved_is_not_fitted_to_noise(tmp_path):
    # Straight runs leave sway still. Fitted to its noise, a slender hull came out unstable.
    runs = [{"velocity": {"surge": surge, "depth": 2, "seconds": 8}} for surge in (0.5, -0.3) * 3]
    scenario = {"vehicle": "nessie", "skill": "pid", "mission": [{"dive": 2}, *runs]}
    dive = run_scenario(Scenario.model_validate(scenario), tmp_path)
    fit = identify([read_recording(dive.folder, NESSIE)], NESSIE)
    for field in ("added_mass", "quadratic_drag"):
        assert getattr(fit.vehicle, field)[1] == pytest.approx(getattr(NESSIE, field)[1], 1e-3)
    assert "added mass, sway" in fit.caveats[0]
    assert fit.trustworthy

    after = fit.after.copy()
    after[..., 5] += 4 * fit.errors(fit.before)[5]
    after[..., 0] = fit.held_out.measured[..., 0]
    spoilt = replace(fit, after=after)
    assert (spoilt.error_ratio < 1, spoilt.spoilt_axes) == (True, ["yaw_rate"])
    assert not spoilt.trustworthy


def test_kept_groups_stay_as_they_are(record, write_csv):
    recordings = [read_recording(write_csv(record(30)), HEAVY)]
    fitted = identify(recordings, HEAVY, keep=["thrusters", "added_mass", "trim"]).vehicle
    assert fitted.thrusters == HEAVY.thrusters
    assert (fitted.added_mass, fitted.centre_of_buoyancy) == (
        HEAVY.added_mass,
        HEAVY.centre_of_buoyancy,
    )
    assert fitted.quadratic_drag != HEAVY.quadratic_drag
    with pytest.raises(InputError, match="Did you mean 'thrusters'"):
        identify(recordings, HEAVY, keep=["thruster"])


def test_a_dive_at_the_surface_is_refused_with_the_reason(record, write_csv):
    dive = record(30)
    dive["depth"] *= 0
    with pytest.raises(InputError, match=r"only 0 s of 30 s .* near the surface"):
        identify([read_recording(write_csv(dive), HEAVY)], HEAVY)
