"""How soon the emulated thrusters stop when `divetree run --hardware` or its link fails.

    python benchmarks/emulated_failures.py [--repeats N] [FAILURE...]

The ArduSub emulator has a ground station with an idle joystick connected throughout. A cut link
is restored 3 s after the thrusters have stopped, which is too late for the dive to go on.
"""

import argparse
import contextlib
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from pymavlink.dialects.v20 import ardupilotmega as mavlink

from hardware.emulators.ardusub.emulator import TAKEOVER_STICKS, ArduSubEmulator
from hardware.emulators.ardusub.firmware import ALT_HOLD
from hardware.emulators.emulator import STEP
from hardware.emulators.ros.emulator import RosEmulator
from hardware.timing import wait_until
from physics.scene.simulated import SimulatedVehicle
from vehicle import load_vehicle
from vehicle.files import write_yaml

SIGNALS = ("SIGKILL", "SIGSTOP", "SIGTERM", "SIGINT")
FAILURES = {"ardusub": (*SIGNALS, "cut link", "stick", "mode"), "ros": (*SIGNALS, "cut link")}
SCENARIO = {
    "vehicle": "bluerov2_heavy",
    "skill": "pid",
    "limits": {"max_depth": 5, "fence": {"radius": 50}},
    "mission": [{"velocity": {"surge": 0.4, "seconds": 30}}],
}


def trial(driver: str, failure: str, folder: Path) -> tuple[float, float | None, bool]:
    """Return the seconds until our thrust ends and the pilot is obeyed, and whether it is armed."""
    spec = load_vehicle(SCENARIO["vehicle"]).model_copy(update={"control_period": STEP})
    with contextlib.ExitStack() as stack:
        scene = stack.enter_context(contextlib.closing(SimulatedVehicle(spec)))
        ardusub = driver == "ardusub"
        emulator = ArduSubEmulator(scene, ground_station=True) if ardusub else RosEmulator(scene)
        stack.enter_context(emulator)
        write_yaml(folder / "scenario.yaml", SCENARIO)
        write_yaml(folder / "link.yaml", emulator.link())
        command = ["run", "scenario.yaml", "--hardware", "link.yaml", "--arm", "--json"]
        quiet = {
            "stdin": subprocess.DEVNULL,
            "stdout": subprocess.PIPE,
            "stderr": subprocess.STDOUT,
        }
        dive = subprocess.Popen(
            [sys.executable, "-m", "mission.cli", *command], cwd=folder, **quiet
        )
        stack.enter_context(dive)
        stack.callback(dive.kill)
        assert wait_until(lambda: emulator.outputs[2] > 0.2 or dive.poll() is not None, 300)
        assert dive.poll() is None, dive.stdout.read().decode()
        time.sleep(0.5)
        failed = time.monotonic()
        if failure == "cut link":
            emulator.tether.cut = True
        elif failure == "stick":
            emulator.station.sticks = TAKEOVER_STICKS
        elif failure == "mode":
            emulator.station.command(mavlink.MAV_CMD_DO_SET_MODE, 1, ALT_HOLD)
        else:
            dive.send_signal(getattr(signal, failure))
        # The idle joystick is itself a little off centre.
        allowed = 0.05 if failure in ("stick", "mode") else 0.0
        assert wait_until(lambda: abs(emulator.outputs[:4]).max() <= allowed, 10), "it runs on"
        stopped, handed_back = time.monotonic() - failed, None
        time.sleep(3.0 * (failure == "cut link"))
        emulator.tether.cut = False
        if ardusub and wait_until(lambda: emulator.firmware.parameters["SYSID_MYGCS"] == 255, 4):
            handed_back = time.monotonic() - failed
        time.sleep(1.0)
        return stopped, handed_back, emulator.armed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("failures", nargs="*", default=FAILURES["ardusub"])
    options = parser.parse_args()
    print("driver   failure   worst s to neutral  worst s to the pilot's sticks  armed after")
    for driver, failures in FAILURES.items():
        for failure in (each for each in failures if each in options.failures):
            with tempfile.TemporaryDirectory() as folder:
                trials = [trial(driver, failure, Path(folder)) for _ in range(options.repeats)]
            stopped, handed_back, armed = zip(*trials, strict=True)
            back = "-" if None in handed_back else f"{max(handed_back):.2f}"
            print(f"{driver:9}{failure:10}{max(stopped):<20.2f}{back:31}{set(armed)}", flush=True)


if __name__ == "__main__":
    main()
