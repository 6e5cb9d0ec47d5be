"""The `divetree` command, which also reports on stderr what it loads that it should not.

Loading code can outlast a dead-man timer, so none may be loaded while a driver is armed, or by a
serving emulator. And flying a real vehicle needs neither the simulator nor the learner.
"""

import atexit
import sys
import threading
import traceback
from pathlib import Path

from numba.core import event

import hardware.driver
from mission.cli.app import main

ROOT = Path(hardware.__file__).parents[1]
SOURCE = tuple(str(ROOT / name) for name in ("vehicle", "physics", "hardware", "skills", "mission"))
armed, late = threading.Event(), []


def note(what):
    if armed.is_set() or threading.current_thread().name == "emulator":
        late.append(what)


class Loading(event.Listener):
    def on_start(self, _):
        ours = (at for at in traceback.extract_stack()[::-1] if at.filename.startswith(SOURCE))
        note(f"code called by {next(ours).name}")

    def on_end(self, _):
        pass


def arm(driver, arm=hardware.driver.Driver.arm):
    arm(driver)
    armed.set()


def disarm(driver, disarm=hardware.driver.Driver.disarm):
    disarm(driver)
    armed.clear()


def audit(kind, arguments):
    if kind == "import" and arguments[0].partition(".")[0] not in sys.stdlib_module_names:
        note(arguments[0])


def report():
    heavy = sorted({"pybullet", "torch"} & set(sys.modules))
    print(f"late: {sorted(set(late))}, heavy: {heavy}", file=sys.stderr)


if __name__ == "__main__":
    hardware.driver.LISTENING = 0.6
    hardware.driver.Driver.arm, hardware.driver.Driver.disarm = arm, disarm
    event.register("numba:compiler_lock", Loading())  # taken for a load from the cache too
    sys.addaudithook(audit)
    atexit.register(report)
    main()
