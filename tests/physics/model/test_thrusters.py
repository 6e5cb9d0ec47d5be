import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from physics.model import Dynamics, Velocimeters
from vehicle import load_vehicle
from vehicle.model.thrusters import curves_of, look_up, throttle_for

NESSIE, HEAVY = load_vehicle("nessie"), load_vehicle("bluerov2_heavy")


def test_a_step_to_sixty_percent_follows_nessies_own_simulator():
    model, throttles = Dynamics(NESSIE), []
    for _ in range(14):
        model.drive(np.full((1, 6), 60 / 85))
        throttles.append(85 * model.thrusters["throttle"][0, 0])
    assert throttles[:13] == pytest.approx([0, 0, *range(5, 60, 5)])
    assert throttles[13] == pytest.approx(59, abs=0.3)


@pytest.mark.parametrize(("command", "newtons"), [(0.07, 0), (-0.07, 0), (1, 51.44), (-1, -39.91)])
def test_a_t200_has_its_deadband_and_its_weaker_reverse(command, newtons):
    model = Dynamics(HEAVY)
    for _ in range(30):
        model.drive(np.array([[0, 0, 0, 0, command, command, command, command]], float))
    assert model.thrusters["thrust"][0, 4:] == pytest.approx([newtons] * 4, abs=1e-6)


@given(st.floats(-39, 51), st.sampled_from([NESSIE, HEAVY]))
def test_an_inverted_table_gives_the_thrust_asked_for_or_the_most_there_is(newtons, spec):
    table = curves_of(spec)["thrust"][0]
    reached = look_up(table, throttle_for(table, newtons))
    assert reached == pytest.approx(np.clip(newtons, table[0], table[-1]), abs=1e-6)


@given(arrays(float, (1, 8), elements=st.floats(-3, 3)))
def test_the_mixer_lets_through_only_what_the_autopilot_can_make(commands):
    model = Dynamics(HEAVY)
    applied = model.drive(commands)
    assert np.abs(applied).max() <= 1
    assert applied[0, :4].sum() == pytest.approx(0, abs=1e-9)
    assert applied[0, 4:] @ [1, -1, -1, 1] == pytest.approx(0, abs=1e-9)
    assert model.drive(applied) == pytest.approx(applied, abs=1e-9)


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_one_command_that_is_not_finite_stills_every_thruster(bad):
    assert not Dynamics(NESSIE).drive(np.array([[1, 1, 1, bad, 1, 1]])).any()


def test_dvl_samples_are_late_and_held_while_gyros_are_prompt():
    meter = Velocimeters(NESSIE, 1, np.random.default_rng(0))
    for name in ("noise", "gyro_noise", "dropout"):
        meter.sensors[name] = 0
    readings = [meter.measure(np.full((1, 13), float(tick))) for tick in range(8)]
    assert [velocity[0, 0] for velocity, _ in readings[2:]] == [0, 0, 2, 2, 4, 4]
    assert [ages[0] for _, ages in readings[2:]] == [2, 3, 2, 3, 2, 3]
    assert [velocity[0, 5] for velocity, _ in readings] == list(range(8))
