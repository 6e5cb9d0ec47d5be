import json
import re
import subprocess
import sys
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest

from mission import Scenario, load_scenario, run_scenario
from mission.deployment import bench, check_hardware
from skills.pid import PidSkill
from vehicle import InputError, VehicleState, load_vehicle

GUIDE = (Path(__file__).parents[3] / "docs" / "first-dive.md").read_text(encoding="utf-8")
POOL = re.search(r"```yaml\n(.*?)```", GUIDE, re.DOTALL)[1]


@pytest.mark.parametrize(
    ("limits", "arm", "cause"),
    [
        ({"max_depth": 2, "fence": {"radius": 5}}, False, "without --arm"),
        ({"fence": {"radius": 5}}, True, "limits.max_depth"),
        ({"max_depth": 2}, True, "limits.fence"),
    ],
)
def test_nothing_is_contacted_without_arm_and_stated_limits(limits, arm, cause):
    plan = {"vehicle": "nessie", "skill": "pid", "limits": limits, "mission": [{"dive": 1}]}
    with pytest.raises(InputError, match=cause):
        run_scenario(Scenario.model_validate(plan), hardware="never-read.yaml", arm=arm)


def test_the_guides_dive_succeeds_in_simulation(write_file):
    assert run_scenario(load_scenario(write_file(POOL))).as_expected


def test_check_says_what_to_change_and_changes_it_only_when_asked(
    write_file, tmp_path, monkeypatch
):
    monkeypatch.setattr("hardware.driver.LISTENING", 1.0)
    path, link = write_file(POOL), tmp_path / "link.yaml"
    scenario = load_scenario(path)
    command = ["emulate", path, "--driver", "ardusub", "--factory", "--write-link", link]
    with subprocess.Popen(
        [sys.executable, "-m", "mission.cli", *command], stdout=subprocess.PIPE, text=True
    ) as emulator:
        try:
            assert "Serving" in emulator.stdout.readline()
            before = check_hardware(scenario, link, PidSkill(scenario.spec))
            needy = load_scenario(write_file(POOL + "  - light: on\n", "lit.yaml"))
            link.write_text(link.read_text().replace("light:", "# light:"))
            after = check_hardware(needy, link, PidSkill(scenario.spec), fix=True)
        finally:
            emulator.terminate()
        assert "armed" not in emulator.stdout.read()
    assert emulator.returncode == 0
    assert [found.fix for found in before.findings if found.status == "failure"] == [
        ("FS_PILOT_TIMEOUT", 0.5)
    ]
    assert [found.text for found in after.findings[:2]] == [
        "FS_PILOT_INPUT from 2 to 1",
        "FS_PILOT_TIMEOUT from 3 to 0.5",
    ]
    (failure,) = [found.text for found in after.findings if found.status == "failure"]
    assert "it sets light" in failure
    assert json.loads(json.dumps(after.as_json()))["launch"]["depth"] == pytest.approx(
        0.2, abs=0.05
    )


def test_emulate_does_not_replace_a_real_link_file(write_file, divetree):
    link = write_file("driver: ros", "link.yaml")
    result = divetree("emulate", write_file(POOL), "--driver", "ros", "--write-link", link)
    assert (result.returncode, link.read_text()) == (2, "driver: ros")


@pytest.mark.parametrize("name", ["nessie", "bluerov2", "bluerov2_heavy"])
def test_a_pulse_turns_one_thruster_weakly_even_through_a_mixer(name):
    spec = load_vehicle(name)
    for index in range(len(spec.thrusters)):
        commands = bench.pulse(spec, index)
        applied = spec.command_projection @ commands
        thrusts = [
            model.thrust_at(level) for model, level in zip(spec.models, applied, strict=True)
        ]
        assert np.flatnonzero(np.abs(thrusts) > 1e-9).tolist() == [index]
        assert 0 < thrusts[index] < 2


def test_a_takeovers_neutral_does_not_pass_for_the_dead_man_timer():
    spec = load_vehicle("nessie")
    driver = Mock(spec=["arm", "command", "wait", "disarm"], deadman=0.5, takeover="a stick")
    driver.spec = spec
    operator = Mock(ready=lambda instruction: "died" in instruction)
    *_, found = bench.check_thrusters(driver, operator)
    assert (found.status, found.text) == ("failure", "the test ended: a stick")


class Handled:
    """A driver whose vehicle is being pitched up by hand, seen through sensors of some signs."""

    def __init__(self, angle_sign, rate_sign):
        self.signs, self.time = (angle_sign, rate_sign), 0.0

    def wait(self):
        self.time += 0.05

    def read(self):
        attitude, velocity = np.zeros(3), np.zeros(6)
        attitude[1], velocity[4] = 0.3 * self.time * self.signs[0], 0.3 * self.signs[1]
        return VehicleState(self.time, np.zeros(3), attitude, velocity, np.zeros(6))

    def ready(self, instruction):
        return "bow" in instruction


@pytest.mark.parametrize(
    ("signs", "verdict"),
    [
        ((1, 1), "right sign"),
        ((-1, -1), "backwards"),
        ((1, -1), "adds up to -1.0"),
        ((0, 0), "did not"),
    ],
)
def test_a_sensor_with_the_wrong_sign_is_found(signs, verdict):
    handled = Handled(*signs)
    assert verdict in next(bench.check_signs(handled, handled)).text
