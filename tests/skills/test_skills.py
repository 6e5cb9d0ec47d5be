import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numba.core import event

from physics.model import Dynamics
from skills import load_skill
from skills.learned.saved import SKILL_FILE, SavedSkill
from skills.loading import skill_folder
from skills.pid import PidSkill
from skills.task.comparison import compare, respond
from skills.task.conditions import SUITES, Conditions
from skills.task.scoring import evaluate, settling_times
from vehicle import InputError, VehicleState, load_vehicle
from vehicle.frames import attitude_of
from vehicle.spec import shipped_vehicles

NESSIE = load_vehicle("nessie")
# The largest ratios to the PID.
TARGETS = {
    "varied": {"mean": 0.85, "steady": 1.0, "settle90": 0.67, "change": 1.3, "amps": 1.25},
    "damaged": {"mean": 0.8, "steady": 0.5, "settle90": 0.5, "change": 1.3, "amps": 1.25},
    "field": {"mean": 0.85, "steady": 1.0, "settle90": 0.67, "change": 1.3, "amps": 1.25},
    "smooth": {"mean": 1.0},
    "still": {"change": 1.0},
}


def state_of(model, **more):
    motion = model.motion[0]
    attitude = np.array(attitude_of(motion[3:7]))
    return VehicleState(0.0, motion[:3].copy(), attitude, motion[7:].copy(), np.zeros(6), **more)


def submerged(spec=NESSIE):
    model = Dynamics(spec)
    model.motion[0, 2] = 100
    return model


def test_the_shipped_nessie_skill_meets_every_target():
    table = compare(load_skill("nessie"), vehicles=48, seed=5)
    for test, targets in TARGETS.items():
        for figure, most in targets.items():
            assert table[test].ratios[figure] <= most, (test, figure)
    assert table["varied"].pid.mean < 1.1 * 0.043


@pytest.mark.parametrize("name", ["bluerov2", "bluerov2_heavy"])
@pytest.mark.parametrize("suite", SUITES)
def test_each_bluerov2_skill_beats_its_tuned_pid(name, suite):
    learned, pid = (
        evaluate(skill, SUITES[suite], vehicles=12, make_fleet=Dynamics).mean
        for skill in (load_skill(name), PidSkill(load_vehicle(name)))
    )
    assert learned < 0.8 * pid


@pytest.mark.parametrize("name", shipped_vehicles())
def test_shipped_skills_end_with_ddpg_and_keep_their_critic(name):
    saved = SavedSkill.read(skill_folder(name))
    assert saved.record.stage == "ddpg"
    assert saved.critic["layers.0.weight"].any()
    assert load_skill(name, load_vehicle(name)).digest == saved.digest


def test_the_derived_pid_holds_a_two_kilogram_vehicle_still():
    kelpie, s = load_vehicle(Path(__file__).parents[2] / "scenarios/vehicles/kelpie.yaml"), 0.415
    small = kelpie.model_dump()
    powers = {"added_mass": (3, 5), "linear_drag": (2, 4), "quadratic_drag": (2, 5)}
    small |= {name: small[name] * s ** np.repeat(power, 3) for name, power in powers.items()}
    powers = {"mass": 3, "buoyancy": 3, "inertia": 5, "centre_of_gravity": 1}
    small |= {name: np.multiply(small[name], s**power) for name, power in powers.items()}
    for thruster in small["thrusters"]:
        thruster |= {"position": [s * x for x in thruster["position"]], "gain": s**2}
    spec = type(kelpie).model_validate({k: np.asarray(v).tolist() for k, v in small.items()})
    own = SUITES["varied"].model_copy(update={"own_sensors": 1.0})
    held = evaluate(PidSkill(spec), own, style="holding", vehicles=12, make_fleet=Dynamics)
    assert held.steady < 0.015


def test_the_papers_five_set_points_are_reached_within_four_seconds():
    goals = np.zeros((5, 6))
    goals[:, :3] = [0.4, 0, 0], [-0.4, 0, 0], [0, 0, 0.18], [0, -0.1, 0], [-0.2, -0.1, 0]
    traces = respond(load_skill("nessie"), NESSIE, Conditions(own_sensors=1.0), [(30, goals)])
    assert settling_times(traces.errors, NESSIE.control_period).max() <= 4


@pytest.mark.parametrize("make", [lambda: load_skill("nessie"), lambda: PidSkill(NESSIE)])
class TestThroughTheSkillInterface:
    def test_it_tracks_and_ignores_an_axis_that_it_cannot_control(self, make):
        skill, model, reference = make(), submerged(), np.array([0.3, -0.1, 0.1, 0.5, 0, 0.1])
        skill.reset()
        for _ in range(150):
            model.drive(skill.act(state_of(model), reference)[None])
            model.advance()
        assert model.motion[0, 7:] == pytest.approx(reference * NESSIE.controlled, abs=0.02)

    def test_a_state_that_is_not_finite_gives_neutral_and_leaves_no_trace(self, make):
        skill, fresh, good, ahead = make(), make(), state_of(submerged()), [0.3, 0, 0, 0, 0, 0]
        bad = state_of(submerged())
        bad.velocity[1] = np.nan
        assert not skill.act(bad, ahead).any()
        assert skill.act(good, ahead) == pytest.approx(fresh.act(good, ahead))

    def test_an_idle_skill_takes_over_without_a_jolt(self, make):
        idle, model, reference = make(), submerged(), np.array([0.4, 0.1, 0, 0, 0, 0])
        flying = load_skill("nessie") if isinstance(idle, PidSkill) else PidSkill(NESSIE)
        applied, errors = np.zeros(6), []
        for tick in range(300):
            state = state_of(model, applied_commands=applied)
            commands = [skill.act(state, reference) for skill in (flying, idle)][tick >= 200]
            if tick == 200:
                newtons = NESSIE.models[0].thrust_at
                assert np.abs(newtons(commands) - newtons(applied)).max() < 3
            applied = model.drive(commands[None])[0]
            model.advance()
            errors.append(np.abs(model.motion[0, 7:] - reference).max())
        assert max(errors[200:]) < 0.02


def test_flying_a_skill_imports_neither_torch_nor_pybullet():
    program = (
        "import sys, numpy as np\n"
        "from skills import load_skill\n"
        "from vehicle import VehicleState\n"
        "state = VehicleState(0.0, np.zeros(3), np.zeros(3), np.zeros(6), np.zeros(6))\n"
        "assert load_skill('nessie').act(state, [0.4, 0, 0, 0, 0, 0])[:2].min() > 0.2\n"
        "assert not {'torch', 'pybullet'} & set(sys.modules)\n"
    )
    subprocess.run([sys.executable, "-c", program], check=True)


def reversed_first_thruster(spec):
    first = spec.thrusters[0].model_copy(update={"direction": (-1, 0, 0)})
    return {"thrusters": [first, *spec.thrusters[1:]]}


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        (dict(load_vehicle("bluerov2_heavy")), "6 thrusters, not 8"),
        ({"control_period": 0.05}, "control period"),
        (reversed_first_thruster(NESSIE), "points another way"),
        ({"mass": 600.0}, "times as hard in surge"),
        ({"axes": NESSIE.axes.model_copy(update={"surge": 1.0})}, "surge up to 0.5, not 1"),
    ],
)
def test_a_skill_is_refused_on_a_vehicle_that_it_does_not_fit(changes, reason):
    with pytest.raises(InputError, match=reason):
        load_skill("nessie", NESSIE.model_copy(update=changes))


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda whole: b"", "cut short"),
        (lambda whole: whole[: len(whole) // 2], "cut short"),
        (lambda whole: whole[:-1], "cut short"),
        (lambda whole: whole.replace(b'{\\"format\\":1', b'{\\"format\\":2', 1), "upgrade"),
        (lambda whole: whole.replace(b"actor.layers.1.bias", b"actor.layers.7.bias"), "damaged"),
    ],
)
def test_a_damaged_skill_is_refused(tmp_path, damage, cause):
    path = shutil.copytree(skill_folder("nessie"), tmp_path / "skill") / SKILL_FILE
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(InputError, match=cause):
        load_skill(path.parent)


def test_a_copy_that_ends_in_zeros_is_refused(tmp_path):
    SavedSkill.read(skill_folder("nessie")).write(tmp_path)
    assert load_skill(tmp_path, "nessie").spec.name == "nessie"
    whole = (tmp_path / SKILL_FILE).read_bytes()
    (tmp_path / SKILL_FILE).write_bytes(whole[:-4096] + bytes(4096))
    with pytest.raises(InputError, match="damaged"):
        load_skill(tmp_path)


def test_a_file_stands_for_its_folder_only_if_it_is_the_skill(tmp_path):
    path = shutil.copytree(skill_folder("nessie"), tmp_path / "skill") / SKILL_FILE
    assert load_skill(path).digest == load_skill("nessie").digest
    with pytest.raises(InputError, match="a skill is a folder"):
        load_skill(shutil.copy(path, path.with_name("older.safetensors")))


@pytest.mark.parametrize("name", ["pid", "nessie"])
def test_any_kind_of_array_gives_the_same_commands_and_compiles_nothing(name):
    skill = PidSkill(NESSIE) if name == "pid" else load_skill(name)

    def act(kind):
        skill.reset()
        rows = [0, 0, 2], [0, 0, 1], [0, 1, 0, 0, 0, 0], [0] * 6
        state = VehicleState(0, *map(kind, rows), 0, applied_commands=kind([1, 0, 0, 0, 0, 0]))
        return skill.act(state, kind([1, 0, 0, 0, 0, 0])).tolist()

    expected = act(lambda row: np.array(row, float))
    kinds = [list, np.array, np.float32, lambda row: np.array(row, ">f8")]
    kinds += [lambda row: np.repeat(np.float64(row), 2)[::2]]
    kinds += [lambda row: np.broadcast_to(np.float64(row), len(row))]  # read-only
    with event.install_recorder("numba:compiler_lock") as loads:
        assert [act(kind) for kind in kinds] == [expected] * len(kinds)
    assert loads.buffer == []
