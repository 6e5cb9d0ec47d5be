"""Whether each link and stall fault ends the same way in the simulator and through each emulator.

    python benchmarks/command_watchdog.py

The emulated dives run in real time, about 8 minutes in all. It exits with 1 if any ending differs.
"""

import contextlib
import sys
import tempfile
import time
from functools import partial
from pathlib import Path
from unittest.mock import patch

from hardware.driver import Driver
from hardware.emulators.ardusub.emulator import ArduSubEmulator
from hardware.emulators.ros.emulator import RosEmulator
from mission import Scenario, run_scenario
from mission.deployment.emulation import emulated, write_link

FAULT_TIME = 1.5  # s after arming
SETTINGS = {
    "vehicle": "bluerov2_heavy",
    "skill": "pid",
    "start": {"depth": 1.2},
    "world": {"depth": 6},
    "limits": {"max_depth": 4, "fence": {"radius": 30}},
    "mission": [{"velocity": {"surge": 0.3, "seconds": 5}}],
}
EMULATORS = {
    "ArduSub 4.5": partial(ArduSubEmulator, release="4.5"),
    "ArduSub 4.7": partial(ArduSubEmulator, release="4.7"),
    "ROS 2": RosEmulator,
}
# The fault, its seconds, and `failsafes.disarm_after`, which ArduSub 4.5 cannot raise.
CASES = [
    *(("link_loss", seconds, None) for seconds in (0.3, 1.0, 1.5, 4.0, 600.0)),
    ("link_loss", 3.0, 5.0),
    *(("loop_stall", seconds, None) for seconds in (0.3, 1.0, 1.5, 2.2, 4.0)),
    ("loop_stall", 3.0, 5.0),
]


def describe_ending(summary):
    failsafes = (event for event in summary.safety_events if event.cause in ("link_loss", "stall"))
    actions = [event.action for event in failsafes if event.action in ("surface", "off")]
    return " ".join([summary.outcome, *actions[-1:]])


def run_emulated(scenario, emulator_class, stall_time):
    """The emulator injects a link fault. A stall is a fault of this program."""
    pending_stalls, wait = [stall_time] * bool(stall_time), Driver.wait
    with contextlib.ExitStack() as stack:
        link_path = Path(stack.enter_context(tempfile.TemporaryDirectory())) / "link.yaml"
        emulator = stack.enter_context(emulated(scenario, emulator_class))
        write_link(emulator, link_path)

        def wait_with_stall(driver):
            if pending_stalls and emulator.now > emulator.launched_at + FAULT_TIME:
                time.sleep(pending_stalls.pop())
            wait(driver)

        stack.enter_context(patch.object(Driver, "wait", wait_with_stall))
        ending = describe_ending(run_scenario(scenario, hardware=link_path, arm=True))
        time.sleep(0.2)
        return ending + " WITH THRUST" * bool(emulator.outputs.any())


def main():
    print(f"{'fault':24}{'simulator':18}" + "".join(f"{name:18}" for name in EMULATORS))
    difference_count = 0
    for fault, seconds, disarm_after in CASES:
        faults = [{fault: {"at": FAULT_TIME, "seconds": seconds}}]
        failsafes = {"disarm_after": disarm_after} if disarm_after else {}
        scenario = Scenario.model_validate(SETTINGS | {"faults": faults, "failsafes": failsafes})
        endings = [describe_ending(run_scenario(scenario))]
        for name, emulator_class in EMULATORS.items():
            if disarm_after and name == "ArduSub 4.5":
                endings.append("-")
                continue
            endings.append(
                run_emulated(scenario, emulator_class, seconds * (fault == "loop_stall"))
            )
            difference_count += endings[-1] != endings[0]
        label = f"{fault} {seconds:g} s" + (f", {disarm_after:g} s" if disarm_after else "")
        print(f"{label:24}" + "".join(f"{ending:18}" for ending in endings), flush=True)
    sys.exit(bool(difference_count))


if __name__ == "__main__":
    main()
