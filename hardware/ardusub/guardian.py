"""A second process that gives the sticks back to the pilot if the first dies or freezes.

The autopilot's own failsafe stops the thrusters; without this it would then go on listening for a
program that is gone. Until needed it only waits on a pipe, and imports nothing heavy.
"""

import contextlib
import os
import select
import subprocess
import sys
import threading
from functools import partial
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from hardware.ardusub.link import ArduSubLink

REASSURE_PERIOD = 0.25  # s


class Guardian:
    def __init__(self, link: ArduSubLink, parameter: str, stall_timeout: float) -> None:
        timeouts = stall_timeout + REASSURE_PERIOD, link.hand_back_timeout
        numbers = *timeouts, link.vehicle_id, link.system_id, link.pilot_id
        arguments = link.endpoint, parameter, *map(str, numbers)
        watched, self._pipe = os.pipe()
        os.set_blocking(self._pipe, False)
        # A session of its own keeps Ctrl-C and a hang-up from it. -P keeps this folder's modules
        # from hiding others.
        self._process = subprocess.Popen(
            [sys.executable, "-P", __file__, *arguments],
            stdin=watched,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
        )
        os.close(watched)
        self._reassured_at = 0.0

    def reassure(self, now: float) -> None:
        if now - self._reassured_at > REASSURE_PERIOD:
            self._reassured_at = now
            with contextlib.suppress(OSError):
                os.write(self._pipe, b".")

    def dismiss(self) -> None:
        self._process.kill()
        # The caller also keeps the autopilot's pilot failsafe fed, and must not wait.
        threading.Thread(target=self._process.wait, daemon=True).start()
        self.leave()

    def leave(self) -> None:
        os.close(self._pipe)


def give_back(
    endpoint: str, parameter: str, vehicle_id: int, system_id: int, pilot_id: int, timeout: float
) -> None:
    """Wait for the vehicle, and if it still obeys `system_id`, disarm it and restore `pilot_id`."""
    from pymavlink.dialects.v20.ardupilotmega import MAV_CMD_COMPONENT_ARM_DISARM

    from hardware.ardusub.autopilot import MANUAL, NEUTRAL, Autopilot
    from hardware.timing import wait_until

    autopilot = Autopilot(endpoint, vehicle_id, system_id, shared=True)
    try:
        autopilot.open()
    except OSError:
        autopilot.listen()
    parameters = autopilot.parameters

    def hand_back() -> None:
        autopilot.override(NEUTRAL)
        if autopilot.mode is None or (autopilot.armed and autopilot.mode == MANUAL):
            # Nobody chose to take over, so the sticks must not become live while it is armed.
            if autopilot.mode is not None:
                autopilot.command(MAV_CMD_COMPONENT_ARM_DISARM, 0)
            autopilot.request("HEARTBEAT")
        else:
            autopilot.write_parameter(parameter, pilot_id)

    # By now someone may have chosen another ID, or plugged in another vehicle.
    ask = partial(autopilot.read_parameter, parameter)
    if wait_until(lambda: parameter in parameters, timeout, ask, every=0.1):
        wait_until(lambda: parameters[parameter] != system_id, timeout, hand_back, every=0.1)
    autopilot.close()


def _guard(endpoint: str, parameter: str, stall_timeout: str, timeout: str, *ids: str) -> None:
    while select.select([0], [], [], float(stall_timeout))[0] and os.read(0, 1024):
        pass
    vehicle_id, system_id, pilot_id = map(int, ids)
    give_back(endpoint, parameter, vehicle_id, system_id, pilot_id, float(timeout))


if __name__ == "__main__":
    _guard(*sys.argv[1:])
