"""Whole dives through the emulators, with the things that end them."""

import contextlib
import json
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

from hardware import Dive, connect, load_link
from hardware.timing import wait_until
from mission import Scenario, adapt, run_scenario
from mission.deployment import deploy
from vehicle import InputError
from vehicle.files import write_yaml
from vehicle.log.reader import read_dive

SCENARIO = {
    "vehicle": "bluerov2_heavy",
    "skill": "pid",
    "start": {"depth": 2, "heading": 120},
    "limits": {"max_depth": 4, "fence": {"radius": 30}},
    "mission": [{"velocity": {"surge": 0.3, "seconds": 60}}],
}
DIVETREE = sys.executable, "-P", Path(__file__).with_name("watched_command.py")
PIPES = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}


@contextlib.contextmanager
def flying(rig, folder):
    write_yaml(folder / "dive.yaml", SCENARIO)
    arguments = ["run", "dive.yaml", "--hardware", rig.write_link(), "--arm", "--json"]
    with subprocess.Popen([*DIVETREE, *arguments], cwd=folder, text=True, **PIPES) as dive:
        try:
            assert wait_until(lambda: rig.thrusting() or dive.poll() is not None, 300)
            assert dive.poll() is None, dive.stderr.read()
            yield dive
        finally:
            dive.kill()


def test_a_frozen_dive_stops_despite_a_joystick_and_does_not_resume(real_time_rig, tmp_path):
    rig = real_time_rig
    emulator = rig.serve("ardusub", ground_station=True)
    with flying(rig, tmp_path) as dive:
        dive.send_signal(signal.SIGSTOP)
        # By the vehicle's own steps, which do not depend on when this thread gets to look.
        frozen_at, changes = emulator.now, []
        emulator.on_event = lambda event: changes.append(emulator.now)
        emulator.firmware._say = emulator.on_event
        rig.soon(lambda: changes and not rig.thrusting())
        rig.soon(lambda: not emulator.armed)
        assert changes[0] - frozen_at < 1 and changes[-1] - frozen_at < 3
        rig.soon(lambda: emulator.firmware.parameters["SYSID_MYGCS"] == 255, timeout=60)
        dive.send_signal(signal.SIGCONT)
        output, errors = dive.communicate(timeout=60)
    assert json.loads(output)["outcome"] == "aborted"
    assert errors.splitlines()[-1] == "late: [], heavy: []"
    assert not emulator.armed


def test_a_dive_without_a_terminal_outlives_a_hang_up_and_a_signal_disarms(real_time_rig, tmp_path):
    rig = real_time_rig
    emulator = rig.serve("ros", deadman=1.0)  # the longest, since either process may stall
    with flying(rig, tmp_path) as dive:
        dive.send_signal(signal.SIGHUP)
        assert not wait_until(lambda: not rig.thrusting(), 1.1)
        dive.terminate()
        output, errors = dive.communicate(timeout=60)
    assert not emulator.armed
    assert "SIGTERM" in json.loads(output)["reason"]
    assert errors.splitlines()[-1] == "late: [], heavy: []"


@pytest.mark.parametrize("kind", ["ardusub", "ros"])
def test_an_emulator_loads_no_code_when_it_first_tilts_gets_a_fix_or_touches(
    real_time_rig, tmp_path, kind
):
    # Once it has been armed it sinks to the bottom by itself, whatever this machine's timing.
    faults = [{"payload": {"buoyancy": -20}}, {"ranges_loss": {"seconds": 0.7}}]
    scene = SCENARIO | {"world": {"depth": 2.4, "tracker": {}}, "limits": {}, "faults": faults}
    write_yaml(tmp_path / "dive.yaml", scene)
    scenario, link = Scenario.model_validate(scene), real_time_rig.link_path
    resting = 2.4 - scenario.spec.hull.height / 2
    command = *DIVETREE, "emulate", "dive.yaml", "--driver", kind, "--write-link", link
    with subprocess.Popen(command, cwd=tmp_path, text=True, **PIPES) as emulator:
        try:
            assert "Serving" in emulator.stdout.readline()
            dive = Dive(scenario.spec, scenario.start)
            with contextlib.closing(connect(load_link(link), dive)) as driver:
                driver.arm()
                assert wait_until(lambda: driver.read().position[2] > resting - 0.01, 30)
                time.sleep(0.3)
        finally:
            emulator.terminate()
        errors = emulator.communicate(timeout=60)[1]
    assert errors.splitlines()[-1] == "late: [], heavy: ['pybullet']"


def test_a_signal_that_arrives_twice_does_not_break_into_the_disarm(rig, monkeypatch):
    monkeypatch.setattr(
        "vehicle.loop.signals.DEBOUNCE_TIME", 600
    )  # however long this machine stalls
    emulator = rig.serve("ros", deadman=1.0)
    with deploy(Scenario.model_validate(SCENARIO), rig.write_link(), None, arm=True) as rig.driver:
        rig.driver.arm()
        rig.push(until=rig.thrusting)
        with pytest.raises(KeyboardInterrupt):
            signal.raise_signal(signal.SIGTERM)
        signal.raise_signal(signal.SIGTERM)
    assert not emulator.armed


def test_adapting_is_refused_over_a_real_bottom_that_leaves_no_room(rig, tmp_path):
    emulator = rig.serve("ros", "nessie", world={"depth": 2.6})
    limits = SCENARIO["limits"] | {"min_depth": 1}
    scenario = Scenario.model_validate(
        SCENARIO | {"vehicle": "nessie", "skill": "learned", "limits": limits}
    )
    with pytest.raises(InputError, match=r"too small.*The bottom is 2.6 m down"):
        adapt(scenario, tmp_path / "out", hardware=rig.write_link(), arm=True)
    assert emulator.adapter.held


def test_a_silent_dvl_leads_to_its_failsafe_while_the_skill_is_shadowed(rig, tmp_path):
    emulator = rig.serve("ardusub")
    failsafes = {"dvl_loss": {"after": 1, "action": "off"}}
    scenario = Scenario.model_validate(SCENARIO | {"failsafes": failsafes, "skill": "learned"})

    def unplug(tick):
        emulator.dvl.silent = True

    options = {"hardware": rig.write_link(), "arm": True, "shadow": True, "observers": [unplug]}
    summary = run_scenario(scenario, tmp_path / "out", **options).as_json()
    assert summary["outcome"] == "aborted"
    assert ("dvl_loss", "off") in [(e["cause"], e["action"]) for e in summary["safety_events"]]
    assert not emulator.armed
    dive = read_dive(tmp_path / "out")
    assert dive.header.autopilot_parameters["FS_PILOT_TIMEOUT"] == pytest.approx(0.5)
    assert np.abs(dive.control["shadow"]).max() > 0.1
