"""Drives ArduSub's thrusters in MANUAL mode, by sending the sticks that its mixer turns into them.

Of the ways to reach single thrusters, only this one stops them on a disarm and on our death.
"""

import contextlib
import fcntl
import logging
import os
import tempfile
import time
import zlib
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from pymavlink.dialects.v20 import ardupilotmega as mavlink

from hardware.ardusub import checks
from hardware.ardusub.autopilot import (
    ANSWER_TIMEOUT,
    MANUAL,
    NEUTRAL,
    Autopilot,
    Message,
    mode_name,
)
from hardware.ardusub.link import ArduSubLink
from hardware.ardusub.payloads import Payloads
from hardware.ardusub.pilot import Pilot, axes_of
from hardware.ardusub.telemetry import Telemetry
from hardware.driver import Dive, Driver
from hardware.findings import Finding
from hardware.sensing.waterlinked import WaterLinkedDvl
from hardware.timing import wait_until
from vehicle import InputError, VehicleError
from vehicle.state import Array

MIN_HEARTBEAT_RATE = 4.0  # Hz, to see a change of mode within half a second
NEUTRAL_TOLERANCE = 5  # µs
DISARM_TIMEOUT = 1.0  # s
OTHER_FAILSAFES = (
    "look for a leak, heat or pressure in the hull, a low battery, a failed depth sensor or, "
    "unless FS_EKF_ACTION is 0, a bad EKF"
)

logger = logging.getLogger(__name__)


class ArduSubDriver(Driver):
    link: ArduSubLink

    def __init__(self, link: ArduSubLink, dive: Dive) -> None:
        super().__init__(link, dive)
        spec = dive.spec
        if spec.mixer is None or checks.frame_of(spec) is None:
            raise InputError(
                f"the ardusub driver cannot fly {spec.name}: its vehicle file must declare the "
                "mixer of ArduSub's frame 1 or 2, as bluerov2 and bluerov2_heavy do"
            )
        throttles = [model.max_throttle / 100 for model in spec.models]
        self._to_pulses = 400 * np.linalg.pinv(spec.mixer.matrix) * throttles
        self.autopilot = Autopilot(link.endpoint, link.vehicle_id, link.system_id)
        self._telemetry = Telemetry(link, self.autopilot, self.instruments)
        self._pilot = Pilot(self.autopilot, link, self.end_autonomy)
        self._payloads = Payloads(self.autopilot)
        self._dvl = WaterLinkedDvl(link.dvl, self.instruments) if link.dvl else None
        self.autopilot.listeners.append(self._watch)
        self._in_command = False  # from the autopilot's arming to our disarming
        self._claim = contextlib.ExitStack()
        self._version = 0, 0, 0
        self.payloads = set(link.payloads)

    def open(self) -> None:
        autopilot, endpoint = self.autopilot, self.link.endpoint
        try:
            autopilot.open()
        except OSError as error:
            raise VehicleError(f"cannot open {endpoint}: {error.strerror or error}") from error
        if self._dvl:
            self._dvl.listen(self.closing)
        ask = partial(autopilot.request, "HEARTBEAT")
        if not wait_until(lambda: autopilot.mode is not None, self.link.timeout, ask):
            others = ", ".join(map(str, autopilot.other_vehicles))
            hint = f"There is one with vehicle_id {others}" if others else "Is the vehicle on?"
            raise VehicleError(f"no ArduSub heartbeat on {endpoint}. {hint}")
        version = self._await(
            "report its version",
            lambda: autopilot.latest("AUTOPILOT_VERSION"),
            lambda: autopilot.request("AUTOPILOT_VERSION"),
        )
        major, minor, patch, _ = version.flight_sw_version.to_bytes(4)
        self._version = major, minor, patch
        if not autopilot.download_parameters():
            raise VehicleError(f"the autopilot on {endpoint} did not send all of its parameters")
        self._note_parameters()

    def inspect(self) -> list[Finding]:
        self._note_parameters()
        findings = [
            self._check_link(),
            *checks.check_parameters(self.link, self.spec, self.parameters, self._version),
            *checks.check_arming(self.autopilot),
            *checks.check_pilot(self.autopilot, self._pilot),
        ]
        if self._dvl:
            findings.append(self._dvl.inspect())
        if missing := self._telemetry.missing_bearings:
            bearings = ", ".join(f"{bearing:g}°" for bearing in missing)
            text = f"no sensor looks along {bearings}: make the vehicle file's beams match yours"
            findings.append(Finding("failure", "ranges", text))
        return findings

    def set_parameter(self, name: str, value: float) -> None:
        if self.autopilot.armed:
            raise VehicleError("parameters are not changed while the vehicle is armed")
        if not self.autopilot.set_parameter(name, value):
            raise VehicleError(f"the autopilot did not accept {name} = {value:g}")

    def enable(self) -> None:
        autopilot = self.autopilot
        self._claim_vehicle()
        self._pilot.borrow(self.watchdog.disarm_timeout)
        if self.takeover:
            self._pilot.hand_back()
        self._await(
            "enter MANUAL mode",
            lambda: autopilot.mode == MANUAL,
            lambda: autopilot.command(mavlink.MAV_CMD_DO_SET_MODE, 1, MANUAL),
        )
        # Arming does not look at the forward and lateral channels, which keep old values.
        borrowed = time.monotonic()
        self._await(
            "show neutral sticks",
            lambda: (
                (seen := autopilot.latest("RC_CHANNELS", borrowed)) and axes_of(seen) == NEUTRAL
            ),
        )
        # Our sticks have now ended the pilot's and the station's failsafes, which hid any other.
        self._await("clear its failsafes", lambda: not autopilot.in_failsafe, hint=OTHER_FAILSAFES)
        autopilot.texts.clear()
        self._await(
            "arm",
            lambda: autopilot.armed,
            lambda: autopilot.command(mavlink.MAV_CMD_COMPONENT_ARM_DISARM, 1),
        )
        self._in_command, armed = True, time.monotonic()
        outputs = self._await(
            "report its outputs", lambda: autopilot.latest("SERVO_OUTPUT_RAW", armed)
        )
        pulses = [getattr(outputs, f"servo{i + 1}_raw") for i in range(len(self.spec.thrusters))]
        if not self.takeover and any(abs(pulse - 1500) > NEUTRAL_TOLERANCE for pulse in pulses):
            raise VehicleError(f"neutral sticks gave outputs of {pulses} µs, so it was disarmed")

    def send(self, commands: Array) -> None:
        offsets = self._to_pulses.dot(commands).tolist()
        self.autopilot.override([1500 + round(offset) for offset in offsets])

    def output(self, name: str, value: float) -> None:
        self._payloads.set(self.link.payloads[name], value)

    def end_autonomy(self, reason: str, piloted: bool = True) -> None:
        super().end_autonomy(reason, piloted)
        if self.takeover:
            self._pilot.hand_back(mind=self.piloted)

    def disable(self) -> None:
        self._in_command, autopilot = False, self.autopilot

        def disarm() -> None:
            autopilot.override(NEUTRAL)
            autopilot.command(mavlink.MAV_CMD_COMPONENT_ARM_DISARM, 0)

        if self.takeover:
            self._pilot.settle()  # the link may come back meanwhile
        ours = self._left_armed() if self.takeover else self._pilot.borrowed
        if ours:
            disarm()
            if not wait_until(lambda: not autopilot.armed, DISARM_TIMEOUT, disarm, every=0.1):
                logger.warning("The autopilot did not confirm the disarm: take it to be armed.")
        if not self.takeover:
            self._pilot.settle()

    def reversal(self, thruster: int) -> str:
        name = f"MOT_{thruster + 1}_DIRECTION"
        return f"set {name} to {-self.parameters[name]:g}"

    def has_leak_sensor(self) -> bool:
        return checks.has_leak_probe(self.parameters)

    def minding(self) -> bool:
        return self._pilot.minding

    def release(self) -> None:
        wait_until(lambda: not self._payloads.pending, DISARM_TIMEOUT)
        self._pilot.settle()
        self.autopilot.close()
        self._pilot.abandon()
        self._claim.close()

    def _claim_vehicle(self) -> None:
        """Two runs that start together both find it disarmed, and never hear each other."""
        self._claim.close()
        vehicle = zlib.crc32(f"{self.link.endpoint} {self.link.vehicle_id}".lower().encode())
        path = Path(tempfile.gettempdir()) / f"divetree-{os.getuid()}-{vehicle:08x}.lock"
        try:
            fcntl.flock(self._claim.enter_context(path.open("a")), fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise VehicleError("another run on this computer is flying this vehicle") from None
        self._claim.callback(path.unlink, missing_ok=True)

    def _left_armed(self) -> bool:
        """Whether a silence or a stall too short for the autopilot's failsafe has left it armed.

        The pilot or a failsafe may have acted unseen, and must not be undone, so look afresh.
        """
        autopilot, asked = self.autopilot, time.monotonic()
        heard = wait_until(lambda: autopilot.latest("HEARTBEAT", asked), DISARM_TIMEOUT)
        return heard and autopilot.armed and autopilot.mode == MANUAL and not self.piloted

    def _watch(self, message: Message, arrival: float) -> None:
        autopilot = self.autopilot
        if not self._in_command or self.takeover or not autopilot.speaks(message):
            return
        if not autopilot.armed:
            said = f' ("{autopilot.texts[-1]}")' if autopilot.texts else ""
            self.end_autonomy(f"the pilot or the autopilot disarmed{said}")
        elif autopilot.mode != MANUAL:
            self.end_autonomy(f"the pilot or the autopilot chose {mode_name(autopilot.mode)} mode")
        elif self._pilot.obeyed != autopilot.system_id:
            self.end_autonomy("the pilot took the sticks back")

    def _await(
        self,
        action: str,
        answer: Callable[[], Message],
        ask: Callable[[], None] = lambda: None,
        hint: str = "",
    ) -> Message:
        """Ask until there is an answer, and return it. A takeover ends the asking."""
        wait_until(lambda: answer() or self.takeover, ANSWER_TIMEOUT, ask)
        if self.takeover or not (result := answer()):
            said = "; ".join(dict.fromkeys(self.autopilot.texts))
            if hint:
                said = f'{hint}. It has said "{said}"' if said else hint
            why = self.takeover or said or "no answer"
            raise VehicleError(f"the autopilot did not {action}: {why}")
        return result

    def _note_parameters(self) -> None:
        self.parameters = dict(self.autopilot.parameters)
        self.deadman = self.parameters.get("FS_PILOT_TIMEOUT", 0.0)
        self.max_armed_silence = checks.get_max_armed_silence(self.parameters)

    def _check_link(self) -> Finding:
        rate, corrupt = self.instruments.rate("HEARTBEAT"), self.autopilot.corrupt_frames
        text = f"{self.link.endpoint}, heartbeats at {rate:.0f} Hz, {corrupt} corrupt frames"
        if rate < MIN_HEARTBEAT_RATE:
            return Finding("failure", "link", f"{text}: too slow to see a takeover in time")
        return Finding("ok", "link", text)
