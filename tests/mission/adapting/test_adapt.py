"""Whole adaptations, kept short, in PyBullet and through an emulator."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

from hardware.emulators.ros.emulator import RosEmulator
from mission import load_scenario
from mission.adapting import adapt
from mission.deployment.emulation import emulated, write_link
from physics.model import Dynamics
from physics.scene.faults import BatteryDrop, DvlLoss, FixLoss
from skills import load_skill
from skills.adaptation.experience import Experience
from skills.adaptation.records import Records, training_settings
from skills.adaptation.settings import Adaptation
from skills.adaptation.student import Student
from skills.learned.saved import SavedSkill
from skills.task.conditions import Conditions
from skills.task.scoring import evaluate
from skills.training.checkpoint import sole_run
from vehicle import InputError, load_vehicle
from vehicle.controls import Controls
from vehicle.files import read_yaml
from vehicle.log.reader import read_dive

ROOT = Path(__file__).parents[3]
TANK = ROOT / "scenarios" / "adaptation.yaml"
SHIPPED = load_skill("nessie")
BRIEF = Adaptation(minutes=5, round_seconds=26, updates_per_step=1, batch=32, model_updates=25)
SEED = 2  # BRIEF has only three trial goals, and those of some seeds saturate the thrusters
FROZEN = Adaptation(minutes=4, updates_per_step=0, model_updates=0, refit=False, noise=0)


@pytest.fixture(scope="module")
def swapped(tmp_path_factory):
    """The fouled vehicle's adaptation before and after a battery swap, and its folder between."""
    folder, tank = tmp_path_factory.mktemp("swap"), load_scenario(TANK)
    flat = tank.changed(faults=(*tank.faults, BatteryDrop(at=70, level=0.1)))
    first = adapt(flat, folder / "skill", BRIEF, seed=SEED)
    between = shutil.copytree(first.folder, folder / "between")
    return first, between, adapt(tank, first.folder, resume=True)


def test_a_failsafe_ends_the_dive_and_the_next_goes_on_from_there(swapped):
    first, between, second = swapped
    assert (first.dive.outcome, first.dive.reason[:7], first.verdict) == (
        "aborted",
        "battery",
        None,
    )
    assert first.dive.final.depth < 0.5
    assert not (between / "skill.safetensors").exists()
    nodes = [
        node for dive in (first, second) for node in read_dive(dive.dive.folder).control["node"]
    ]
    practice = sum(node.startswith("practice") for node in nodes) / 10
    assert practice == pytest.approx(BRIEF.rounds * BRIEF.round_seconds, abs=1)
    before, after = (Records.read(folder).checkpoint()[1] for folder in (between, second.folder))
    assert after.rows[: len(before.rows)] == before.rows
    assert after.rows[-1]["transitions"] > 7 * practice
    assert after.updates > before.updates > 0


def test_the_new_skill_wins_its_trial_and_is_better_on_the_true_vehicle(swapped):
    first, _, second = swapped
    assert (second.dive.outcome, first.dive.collisions, second.dive.collisions) == ("success", 0, 0)
    assert second.verdict.kept
    assert load_skill(second.folder / "old").digest == SHIPPED.digest

    stated, gains = SHIPPED.spec, (0.6, 0.6, 1, 0.5, 1, 1)
    thrusters = zip(stated.thrusters, gains, strict=True)
    true = stated.model_copy(
        update={
            "thrusters": [thruster.model_copy(update={"gain": g}) for thruster, g in thrusters],
            "quadratic_drag": tuple(3 * drag for drag in stated.quadratic_drag),
            "buoyancy": stated.buoyancy + 14,
        }
    )
    old, new = (
        evaluate(skill, Conditions(own_sensors=1), spec=true, vehicles=32, make_fleet=Dynamics)
        for skill in (SHIPPED, load_skill(second.folder, stated))
    )
    assert new.mean < 0.9 * old.mean
    assert new.steady < 0.75 * old.steady
    assert load_vehicle(second.vehicle_file).net_buoyancy == pytest.approx(15, abs=2)


def test_a_finished_adaptation_is_reported_and_not_flown_again(swapped, divetree):
    folder = swapped[2].folder
    done = divetree("adapt", TANK, "--out", folder, "--resume", "--json")
    result = json.loads(done.stdout)
    assert (done.returncode, result["kept"], result["dive"]) == (0, True, None)
    assert "The new skill is kept" in (folder / "adaptation.html").read_text()


def test_it_resumes_only_as_it_began(swapped, tmp_path):
    tank, between = load_scenario(TANK), swapped[1]
    heavier = tank.changed(spec=tank.spec.model_copy(update={"mass": 60.05}))
    for cause, scenario, folder, options in [
        ("another vehicle", heavier, between, {}),
        ("other settings", tank, between, {"settings": FROZEN}),
        (f"the seed {SEED}", tank, between, {"seed": 5}),
        ("another skill", tank, between, {"skill": swapped[2].folder}),
        ("in the simulator", tank, between, {"hardware": "never-read.yaml", "arm": True}),
        ("no adaptation", tank, tmp_path, {}),
    ]:
        with pytest.raises(InputError, match=cause):
            adapt(scenario, folder, resume=True, **options)
    with sole_run(between), pytest.raises(InputError, match="another run is training here"):
        adapt(tank, between, BRIEF, minutes=5, seed=SEED, skill="nessie", resume=True)


def test_practice_whose_log_is_lost_is_flown_again(swapped, tmp_path):
    records = Records.read(shutil.copytree(swapped[1], tmp_path / "copy"))
    assert records.checkpoint()[1].ticks > 0
    records.logs()[0].write_bytes(b"")
    Student(records).learn()
    assert records.checkpoint()[1].ticks == 0


def test_a_policy_that_has_diverged_is_never_handed_over(swapped, tmp_path):
    records = Records.read(shutil.copytree(swapped[1], tmp_path / "copy"))
    (records.folder / "checkpoint.safetensors").unlink()
    wild = {"model_rate": 1.0, "model_updates": 3, "refit": False, "updates_per_step": 0}
    records.plan.settings = BRIEF.model_copy(update=wild)
    before = load_skill(records.folder / "new").digest
    with pytest.raises(InputError, match="learning diverged"):
        Student(records).learn()
    assert load_skill(records.folder / "new").digest == before


@pytest.fixture(scope="module")
def unchanged(tmp_path_factory):
    """A learner that changes nothing, a poor DVL, a spell without fixes, and a paused trial."""
    tank, controls, trial = load_scenario(TANK), Controls(), []
    sensors = tank.spec.sensors
    dvl = sensors.dvl.model_copy(update={"noise": 0.4})  # by which navigation grows uncertain
    drifting = tank.spec.model_copy(update={"sensors": sensors.model_copy(update={"dvl": dvl})})

    def operate(tick):
        if trial or tick.node.startswith("trial"):
            trial.append(tick.state.time)
            {100: controls.pause, 150: controls.resume}.get(len(trial), lambda: None)()

    faults = FixLoss(seconds=45), DvlLoss(at=200, seconds=2.2)
    scenario = tank.changed(spec=drifting, actual=tank.spec, faults=faults)
    out = tmp_path_factory.mktemp("unchanged")
    return adapt(scenario, out, FROZEN, controls=controls, observers=[operate])


def test_the_old_skill_stays_unless_the_new_is_better(unchanged):
    assert (unchanged.dive.outcome, unchanged.verdict.kept) == ("success", False)
    assert unchanged.verdict.ratio == pytest.approx(1, abs=0.15)
    assert load_skill(unchanged.folder).digest == SHIPPED.digest


def test_the_log_shows_the_floor_that_the_learner_is_held_to(unchanged):
    assert read_dive(unchanged.dive.folder).header.plan.min_altitude == pytest.approx(
        1.31, abs=0.01
    )


def test_practice_waits_for_a_fix_and_a_paused_leg_is_flown_again(unchanged):
    dive = read_dive(unchanged.dive.folder)
    nodes, times = np.array(dive.control["node"]), dive.state["time"]
    waited = times[nodes == "waiting: lost"]
    assert waited.min() < 40
    assert waited.max() == pytest.approx(45, abs=1)
    assert unchanged.dive.collisions == 0
    assert np.count_nonzero(np.char.startswith(nodes.astype(str), "practice")) == 600
    assert np.count_nonzero(nodes == "trial/goal 1/old") >= 100 + 190


def test_a_leg_that_the_pid_took_over_is_flown_again(unchanged):
    dive = read_dive(unchanged.dive.folder)
    nodes, controllers = np.array(dive.control["node"]), np.array(dive.control["controller"])
    leg = nodes[(dive.state["time"] > 202) & (controllers == "fallback")][0]
    assert leg.startswith("trial")
    assert set(controllers[nodes == leg][-160:]) == {"skill"}


def test_the_learner_sees_what_the_skill_saw(unchanged):
    settings = training_settings(SavedSkill.read(unchanged.folder))
    experience = Experience(SHIPPED.spec, settings, 5000)
    experience.read(unchanged.records.logs())
    batch = experience.replay.sample(256, np.random.default_rng(0))
    again = SHIPPED.policy.layers(batch.observations.numpy())[-1]
    gaps = np.abs(again - batch.actions.numpy()).max(axis=1)
    # The same until the envelope first overrides: the log then has the fallback's reference.
    assert np.quantile(gaps, 0.2) < 1e-3
    assert np.median(gaps) < 0.03


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (("vehicle: nessie", "vehicle: nessie\nskill: pid"), r"yaml:\d+: the PID does not learn"),
        (("vehicle: nessie", "vehicle: nessie\nskill: bluerov2_heavy"), "does not fit"),
        (("  fence:", "  # fence:"), r"yaml:\d+: .*limits.fence"),
        (("max_depth: 4.2", "max_depth: 0.6"), r"yaml:\d+: the tank is too small"),
    ],
)
def test_an_unusable_scenario_is_refused_and_leaves_nothing(write_file, tmp_path, change, cause):
    with pytest.raises(InputError, match=cause):
        adapt(write_file(TANK.read_text().replace(*change)), tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("options", "cause"), [(("--minutes", "nan"), "from 4"), (("--hardware", "x.yaml"), "--arm")]
)
def test_unusable_options_are_refused(divetree, options, cause):
    done = divetree("adapt", TANK, "--out", "out", *options)
    assert (done.returncode, cause in done.stderr) == (2, True)


def test_the_documented_settings_are_the_defaults(write_file):
    text = re.search(r"```yaml\n(.*?)```", (ROOT / "docs" / "adapting.md").read_text(), re.S)[1]
    settings = read_yaml(write_file(text), Adaptation)
    assert settings.model_dump() == Adaptation().model_dump()
    assert settings.model_fields_set == set(Adaptation.model_fields) - {"format"}


DIVETREE = sys.executable, "-P", ROOT / "tests" / "hardware" / "watched_command.py"


@pytest.mark.skipif(sys.platform != "linux", reason="it finds the learner through /proc")
def test_a_frozen_learner_delays_no_command_and_a_dead_one_ends_the_dive(write_file, tmp_path):
    # A loaded machine must not end this dive.
    patient = dict.fromkeys(("stall", "link_loss", "depth_sensor", "attitude_sensor"), "warn")
    patient["mission_failure"] = "off"  # surfacing would take 20 s of real time
    scenario = write_file(f"{TANK.read_text()}failsafes: {json.dumps(patient)}\n")
    settings = write_file("{round_seconds: 1, updates_per_step: 1, refit: false}", "quick.yaml")
    link, out = tmp_path / "link.yaml", tmp_path / "out"
    arguments = ["adapt", scenario, "--out", out, "--settings", settings, "--json"]
    command = [*DIVETREE, *arguments, "--hardware", link, "--arm"]
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with emulated(load_scenario(scenario), RosEmulator) as emulator:
        write_link(emulator, link)
        with subprocess.Popen(command, text=True, **pipes) as dive:
            try:
                assert any("transitions" in line for line in dive.stderr)
                learner = int(Path(f"/proc/{dive.pid}/task/{dive.pid}/children").read_text())
                os.kill(learner, signal.SIGSTOP)
                try:
                    logged = len(read_dive(out / "dive").state["time"])
                    time.sleep(3)
                    nodes = read_dive(out / "dive").control["node"][logged:]
                finally:
                    os.kill(learner, signal.SIGKILL)
                printed, errors = dive.communicate(timeout=120)
            finally:
                dive.kill()
    assert sum(node.startswith("practice") for node in nodes) > 15
    result = json.loads(printed)
    assert (dive.returncode, result["finished"]) == (1, False)
    assert "the learner stopped" in result["dive"]["reason"]
    assert errors.splitlines()[-1] == "late: [], heavy: []"
    assert not emulator.armed
