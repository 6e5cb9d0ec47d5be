import json
import math
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from pytest import approx

from mission import Scenario, load_scenario, run_scenario
from mission.running.displays import Displays
from vehicle import InputError
from vehicle.controls import Controls
from vehicle.log.reader import read_dive

SQUARE = Path(__file__).parents[3] / "scenarios" / "square.yaml"
SHORT = {"vehicle": "nessie", "skill": "pid", "mission": [{"dive": 1}]}


def short(**changes):
    return Scenario.model_validate(SHORT | changes)


def test_the_demo_ends_at_its_goal_on_the_learned_skill_without_torch(tmp_path):
    command = [sys.executable, "-X", "importtime", "-m", "mission.cli", "run", SQUARE, "--json"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    summary = json.loads(done.stdout)
    final = summary["final"]
    assert math.hypot(final["north"], final["east"], final["depth"]) < 0.5
    assert (summary["outcome"], summary["skill"], summary["skill_share"]) == (
        "success",
        "learned",
        1,
    )
    assert (summary["collisions"], summary["safety_events"]) == (0, [])
    assert (summary["max_depth"], summary["min_altitude"]) == approx((2, 4), abs=0.15)
    assert "torch" not in done.stderr
    (folder,) = (tmp_path / "dives").iterdir()
    assert json.loads((folder / "summary.json").read_text()) == summary
    assert {file.name for file in folder.iterdir()} == {
        "dive.mcap",
        "summary.json",
        "progress.json",
    }


def test_a_dive_that_is_not_as_expected_exits_with_1_and_says_why(divetree, write_file, tmp_path):
    path = write_file("""
        name: "[bold]Pool\\e[2J"
        vehicle: nessie
        mission: [{dive: 1}]
        expect: {events: [leak]}
    """)
    done = divetree("run", path, "--out", tmp_path, "--skill", "pid")
    assert done.returncode == 1
    assert done.stdout.startswith("[bold]Pool\\x1b[2J: success, NOT as expected")
    assert "expected a safety event with cause leak" in done.stdout
    assert (tmp_path / "report.html").stat().st_size > 10_000


def test_bad_input_exits_with_2_and_writes_nothing(divetree, write_file, tmp_path):
    path = write_file("vehicle: nessie\nmission:\n  - dive: {dpeth: 2}")
    done = divetree("run", path, "--json")
    assert done.returncode == 2
    assert done.stderr.startswith(f"error: {path}:3: ")
    assert "Did you mean 'depth'?" in json.loads(done.stdout)["error"]
    assert list(tmp_path.iterdir()) == [path]


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "mission.cli", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {row.rpartition("|")[2].strip() for row in done.stderr.splitlines()}
    assert "run" in done.stdout
    assert not imported & {"numpy", "pydantic", "rich", "vehicle"}


def test_ctrl_c_stops_the_thrusters_and_keeps_the_results(write_file, tmp_path):
    path = write_file("vehicle: nessie\nskill: pid\nmission: [{goto: [900, 0, 2]}]")
    command = [sys.executable, "-m", "mission.cli", "run", path, "--speed", "5", "--json"]
    with subprocess.Popen([*command, "--out", tmp_path], stdout=subprocess.PIPE) as process:
        while not (tmp_path / "progress.json").exists() and process.poll() is None:
            time.sleep(0.1)
        process.send_signal(signal.SIGINT)
        summary = json.loads(process.communicate(timeout=60)[0])
    assert process.returncode == 1
    assert (summary["outcome"], summary["unfinished"]) == ("aborted", "1 goto")
    commands = read_dive(tmp_path / "dive.mcap").control["commands"]
    assert commands[-2].any() and not commands[-1].any()


def test_runs_never_overwrite_one_another(tmp_path):
    first = run_scenario(short(), tmp_path / "out")
    written = (first.folder / "dive.mcap").read_bytes()
    second = run_scenario(short(seed=1), tmp_path / "out")
    assert (first.folder.name, second.folder.name) == ("out", "out-2")
    assert (first.folder / "dive.mcap").read_bytes() == written


def test_the_same_seed_gives_the_same_dive():
    finals = [run_scenario(short(seed=seed)).final for seed in (3, 3, 4)]
    assert finals[0] == finals[1] != finals[2]


def test_the_score_comes_from_the_true_state():
    summary = run_scenario(short(mission=[{"dive": 2}], faults=[{"sensor_bias": {"depth": -0.3}}]))
    assert summary.final.depth == approx(2.25, abs=0.12)


@pytest.mark.parametrize(
    ("expect", "unmet"),
    [
        ("aborted", 0),
        (
            {"outcome": "aborted", "events": [{"cause": "leak", "action": "surface", "before": 2}]},
            0,
        ),
        (
            {
                "events": [{"cause": "leak", "after": 5}, "battery"],
                "never": [{"action": "surface"}],
            },
            4,
        ),
    ],
)
def test_expect_states_the_outcome_and_the_events(expect, unmet):
    summary = run_scenario(short(faults=[{"leak": {"at": 1}}], expect=expect))
    assert len(summary.unmet) == unmet


def test_a_failing_skill_lowers_its_share():
    fault = {"skill": {"at": 2, "seconds": 1, "behaviour": "nan"}}
    summary = run_scenario(short(mission=[{"hold": 40}], faults=[fault]))
    assert summary.outcome == "success"
    assert 0.5 < summary.skill_share < 0.8


def test_a_shadow_skill_is_logged_while_the_pid_flies():
    ticks = []
    watched = run_scenario(short(skill="learned"), shadow=True, observers=[ticks.append])
    assert (watched.skill, watched.shadow) == ("pid", "learned")
    assert watched.final == run_scenario(short()).final
    assert np.abs([tick.shadow - tick.commands for tick in ticks]).max() > 0.01


def test_a_skill_that_does_not_fit_is_refused_with_its_line(write_file):
    path = write_file("vehicle: bluerov2\nskill: nessie\nmission: [surface]")
    with pytest.raises(InputError, match=r"scenario.yaml:2: .*does not fit"):
        run_scenario(load_scenario(path))


def test_a_simulation_shows_failed_checks_as_warnings_and_flies():
    said, too_fast = [], {"dive": {"depth": 1, "speed": 5}}
    summary = run_scenario(short(mission=[too_fast]), displays=Displays(say=said.append))
    (line,) = said
    assert line.startswith("warning: ") and line.endswith("(refused on a real vehicle)")
    assert summary.outcome == "success"


def test_each_dive_of_a_mission_that_is_meant_to_be_cut_short_is_as_expected(tmp_path):
    scenario, controls = short(expect="aborted"), Controls()

    def swap_battery(tick):
        if tick.state.time > 1:
            controls.abort("the battery needs changing")

    first = run_scenario(scenario, tmp_path, controls=controls, observers=[swap_battery])
    last = run_scenario(scenario, resume=first.folder)
    assert (first.outcome, first.unmet) == ("aborted", [])
    assert (last.outcome, last.unmet) == ("success", [])
    assert not run_scenario(scenario).as_expected
