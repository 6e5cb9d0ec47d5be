"""What users stored must open in every later release.

Each numbered folder holds one small file of every format that has that version. Never edit or
regenerate one: a new version of a format gets a new folder.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from pytest import approx

from hardware import load_link
from mission import load_scenario, replay_log, run_scenario, write_report
from mission.adapting import adapt
from physics.identification import Columns
from skills import load_skill
from skills.adaptation.settings import Adaptation
from skills.avoidance.saved import load_avoidance
from skills.avoidance.training import AvoidanceSettings, AvoidanceTraining
from skills.training.run import resume
from skills.training.settings import Settings
from vehicle import VehicleState, load_vehicle
from vehicle.controls import Controls
from vehicle.files import read_yaml
from vehicle.log.measured import SampleHold
from vehicle.log.reader import read_dive
from vehicle.navigation.samples import SampleStatus, SensorHealth


@pytest.fixture(autouse=True)
def in_a_copy(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(Path(__file__).with_name("1"), tmp_path / "stored"))


def test_the_files_that_people_write():
    scenario = load_scenario("scenario.yaml")
    assert (scenario.limits.max_depth, len(scenario.mission)) == (4, 3)
    spec = load_vehicle("vehicle.yaml")
    assert (spec.name, spec.mass, len(spec.thrusters)) == ("kelpie", 28, 5)
    assert load_link("link.yaml").dvl.offset == (-0.15, 0.1, 0.2)
    assert read_yaml("columns.yaml", Columns).depth.scale == -1
    assert read_yaml("training/settings.yaml", Settings).networks.actor == (12,)
    assert read_yaml("adaptation.yaml", Adaptation).round_seconds == 2
    assert read_yaml("avoidance/settings.yaml", AvoidanceSettings).learning.hidden == (4,)


def test_a_log_opens_whole_and_agrees_with_its_summary():
    dive, summary = read_dive("dive"), json.loads(Path("dive/summary.json").read_text())
    assert (dive.header.vehicle.name, dive.summary["outcome"]) == ("kelpie", "aborted")
    assert len(dive.control["commands"]) == round(10 * summary["duration"]) + 1
    assert dive.truth["position"][-1][0] == approx(summary["final"]["north"], abs=1e-3)
    assert dive.events[-1].cause == "stop"


def test_a_format_1_log_has_no_samples_and_its_replay_explains_the_difference():
    dive = read_dive("dive")
    assert not any(len(columns["time"]) for columns in dive.samples.values())
    assert np.isnan(dive.state["health"]).all()
    assert np.array_equal(SampleHold().compute_columns(dive)["velocity"], dive.state["velocity"])

    write_report("dive", "report.html")
    assert "Sensor health" not in Path("report.html").read_text()

    replay = replay_log("dive")
    assert replay.differs_at is not None
    assert "format 1, from before the state estimator" in replay.explain_difference()


def test_a_format_2_log_has_its_samples_rejections_and_estimates():
    dive = read_dive(Path(__file__).with_name("2") / "dive")
    depth = dive.samples["depth"]
    rejected = depth["status"] == SampleStatus.OUTLIER

    assert (dive.header.format, len(dive.state["time"]), dive.damaged) == (2, 32, False)
    assert all(len(dive.samples[name]["time"]) in (16, 32) for name in dive.header.sensors)
    assert rejected.sum() == 3 and (np.abs(depth["depth"] - 1) > 0.5).tolist() == rejected.tolist()
    assert dive.samples["accelerometer"]["down"].mean() == approx(-9.8, abs=0.3)
    assert dive.state["health"][-1].tolist() == [SensorHealth.HEALTHY] * 7
    assert dive.state["current"][-1].tolist() == [-0.002163, 0.014748]
    write_report(Path(__file__).with_name("2") / "dive", "report.html")
    assert "Estimated current" in Path("report.html").read_text()


def test_a_mission_goes_on_from_its_progress():
    ticks = []
    summary = run_scenario("scenario.yaml", resume="dive", observers=[ticks.append])
    assert (ticks[0].node, summary.outcome) == ("2 goto", "success")
    assert summary.final.north == approx(2, abs=0.3)


def test_a_skill_gives_the_commands_that_it_always_gave():
    skill = load_skill("training", load_vehicle("vehicle.yaml"))
    velocity = np.array([0.1, 0, -0.05, 0, 0, 0.02])
    state = VehicleState(0.0, np.zeros(3), np.array([0.05, -0.1, 1.0]), velocity, np.zeros(6))
    for _ in range(5):
        commands = skill.act(state, np.array([0.3, 0.1, 0, 0, 0, 0]))
    assert commands == approx([0.1035, -0.009, 0.0563, 0.0716, 0.0761], abs=1e-4)


def test_training_goes_on_from_its_checkpoint():
    rows = resume("training").state.rows
    assert [row["stage"] for row in rows] == ["warm start", "warm start", "critic", "ddpg"]
    assert (rows[0]["score"], rows[-1]["transitions"]) == (12.3262, 46120)


def test_an_avoidance_skill_and_its_checkpoint():
    skill = load_avoidance("avoidance", load_vehicle("bluerov2"))
    assert len(skill.policy.biases[0]) == 4
    assert AvoidanceTraining.resumed(Path("avoidance")).state.progress == 1


def test_an_adaptation_goes_on_with_a_new_dive():
    controls = Controls()
    stop = [lambda tick: tick.state.time > 1 and controls.stop("enough")]
    adapted = adapt("scenario.yaml", "adaptation", resume=True, controls=controls, observers=stop)
    assert [log.parent.name for log in adapted.records.logs()] == ["dive", "dive-2"]
    assert adapted.records.checkpoint()[1].ticks >= 20
