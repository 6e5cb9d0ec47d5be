"""What every driver does alike: timing, navigation, arming, and giving up control."""

import math
import threading
import time
from abc import ABC, abstractmethod
from dataclasses import dataclass, field

import numpy as np

from hardware.findings import Finding, refuse_failures
from hardware.link import DeadmanLink, Link
from hardware.sensing.checks import check_sensors
from hardware.sensing.detector import poll_detector
from hardware.sensing.instruments import Instruments
from hardware.timing import Metronome, wait_until
from vehicle import InputError, VehicleError, VehicleSpec, VehicleState
from vehicle.files import unknown_name
from vehicle.files.places import LatLon
from vehicle.frames import warm_up_rotations
from vehicle.mixer import mix, mixer_of
from vehicle.navigation import Start
from vehicle.navigation.predictor import ModelPredictor
from vehicle.safety.command_watchdog import CommandWatchdog
from vehicle.safety.failsafes import DEFAULT_DISARM_TIMEOUT
from vehicle.state import Array

LISTENING = 1.5  # s before a check, so that anything sent once a second has been heard
TICK_TIME = 0.002  # s from reading to commanding, for which listeners give way
TENDING_PERIOD = 0.04  # s
MIN_TICKS_PER_DEADMAN = 2.5  # so that one lost command does not stop the thrusters


@dataclass(frozen=True)
class Dive:
    """What a driver needs to know of the scenario."""

    spec: VehicleSpec
    start: Start = field(default_factory=Start)
    origin: LatLon | None = None
    predictor: ModelPredictor | None = None  # replaces the model of `spec` in the estimator
    disarm_timeout: float = DEFAULT_DISARM_TIMEOUT  # s, see `CommandWatchdog`


class Driver(ABC):
    """A `Vehicle` on the host's clock. A subclass supplies the protocol, and no policy.

    It reports what it hears to `self.instruments`, from any thread.
    """

    def __init__(self, link: Link, dive: Dive) -> None:
        self.link, self.dive = link, dive
        self.instruments = Instruments(
            dive.spec, dive.start, link.navigation, dive.origin, dive.predictor
        )
        self.deadman = link.deadman if isinstance(link, DeadmanLink) else 0.0
        self.max_armed_silence = math.inf  # s after which the vehicle itself ends autonomy
        self.watchdog = CommandWatchdog()  # set from those two on arming
        self.parameters: dict[str, float] = {}  # the autopilot's, for the log
        self.payloads: set[str] = set()  # those of the vehicle file that `output` can set
        self.takeover: str | None = None
        self.piloted = False  # whether the takeover left someone else in control
        self.closing = threading.Event()  # set when a subclass's threads should end
        self._metronome = Metronome(dive.spec.control_period)
        self._mixer = mixer_of(dive.spec)
        self._neutral = np.zeros(len(dive.spec.thrusters))
        self._applied = self._neutral
        self._armed = False
        self._idling = False  # armed or arming, and not yet commanded
        self._sent_at = self._opened_at = 0.0
        # Held while sending, so that no command can follow a takeover's neutral.
        self._sending = threading.RLock()

    @abstractmethod
    def open(self) -> None:
        """Connect and start listening, or raise `VehicleError`. Move nothing."""

    @abstractmethod
    def send(self, commands: Array) -> None:
        """Send one command in [-1, 1] per thruster, without blocking. Drop it, never queue it."""

    @abstractmethod
    def enable(self) -> None:
        """Let commands reach the thrusters, or raise `VehicleError`. Neutral is being sent."""

    @abstractmethod
    def disable(self) -> None:
        """Cut the thrusters off from commands. Neutral has just been sent."""

    @abstractmethod
    def release(self) -> None:
        """Close the connection. Called once, also after `open` has failed."""

    def output(self, name: str, value: float) -> None:
        """Set one of `self.payloads` to a value from 0 to 1, without blocking."""
        raise NotImplementedError

    def inspect(self) -> list[Finding]:
        """Check what is particular to this kind of vehicle, changing nothing."""
        return []

    def set_parameter(self, name: str, value: float) -> None:
        """Apply the `fix` of one of this driver's findings."""
        raise VehicleError(f"this driver cannot set the parameter {name}")

    def reversal(self, thruster: int) -> str:
        """Say how to reverse a thruster that pushes the wrong way."""
        return "swap its wires, or turn its direction in the vehicle file"

    def has_leak_sensor(self) -> bool:
        """Return False if this vehicle is known to have no leak sensor."""
        return True

    def minding(self) -> bool:
        """Whether, after a takeover, closing now would take the vehicle from its pilot."""
        return False

    @property
    def spec(self) -> VehicleSpec:
        return self.dive.spec

    @property
    def north_bearing(self) -> float:
        """Degrees clockwise from true north to the local frame's north, by the compass."""
        return math.degrees(self.instruments.heading.rotation) % 360

    def start(self) -> None:
        """Open the link, and wait for the first attitude and depth."""
        self._warm_up()
        if self.link.detector:
            poll_detector(self.link.detector, self.instruments, self.closing)
        self.open()
        threading.Thread(target=self._tend, name="idling", daemon=True).start()
        wait_until(self.instruments.located, self.link.timeout)
        self.read()
        self._opened_at = time.monotonic()
        self._metronome.restart()

    def preflight(self) -> list[Finding]:
        """Check the link, the vehicle and its sensors, changing nothing."""
        time.sleep(max(0.0, self._opened_at + LISTENING - time.monotonic()))
        return [
            *self.inspect(),
            *self._check_deadman(),
            *check_sensors(self.instruments),
            *self._check_payloads(),
        ]

    def read(self) -> VehicleState:
        self.instruments.busy_until = time.monotonic() + TICK_TIME
        state = self.instruments.state(self._applied.copy())
        self._check_timeouts(state.link_age)
        state.takeover = self.takeover
        return state

    def truth(self) -> None:
        return None

    def arm(self) -> None:
        if self.takeover:
            raise VehicleError(f"autonomy has ended and will not arm again: {self.takeover}")
        if self._armed:
            return
        refuse_failures(self.preflight())
        disarm_timeout = min(self.dive.disarm_timeout, self.max_armed_silence)
        self.watchdog = CommandWatchdog(self.deadman, disarm_timeout)
        self._idling = True
        try:
            self._send(self._neutral)
            self.enable()
            self._armed = True
            if self.takeover:
                raise VehicleError(f"arming was interrupted: {self.takeover}")
        except BaseException:
            self._stop()
            raise
        self.instruments.launch()
        self._metronome.restart()

    def command(self, commands: Array) -> Array:
        if np.shape(commands) != self._neutral.shape:
            raise InputError(f"{self.spec.name} takes {len(self._neutral)} thruster commands")
        applied = np.empty_like(self._neutral)
        mix(self._mixer, np.array(commands, dtype=float), applied)
        with self._sending:
            self._check_timeouts(link_age=0.0)  # a silence is judged in `read`, with the state
            if self._armed and not self.takeover:
                self._idling = False
                # Commands may still get through, or be delivered late, while nothing is heard.
                if not self.watchdog.allows_thrust(self.instruments.link_age()):
                    applied[:] = 0.0
                self._send(applied)
            else:
                applied[:] = 0.0
            self._applied = applied
        self.instruments.busy_until = 0.0
        return applied.copy()

    def set_payload(self, name: str, value: float) -> None:
        if name not in self.spec.payloads:
            raise InputError(unknown_name("payload", name, self.spec.payloads))
        if name in self.payloads and not self.takeover:
            self.output(name, min(1.0, max(0.0, value)))

    def wait(self) -> None:
        time.sleep(self._metronome.time_to_next())

    def disarm(self) -> None:
        if self._armed:
            self._stop()

    def close(self) -> None:
        if self.closing.is_set():
            return
        try:
            self.disarm()
        finally:
            self.closing.set()
            self.release()

    def end_autonomy(self, reason: str, piloted: bool = True) -> None:
        """Send neutral once, and no command ever again. Call it from any thread.

        If `piloted`, someone else is in control, and the vehicle is left armed for them.
        """
        with self._sending:
            if self.takeover:
                self.piloted |= piloted
            if self.takeover or not (self._armed or self._idling):
                return
            self.send(self._neutral)
            self.piloted, self.takeover, self._applied = piloted, reason, self._neutral

    def _warm_up(self) -> None:
        """Load now what a first reading needs: mid-dive, that could outlast the dead-man timer."""
        self.command(self._neutral)
        self.read()
        warm_up_rotations()
        if self.link.navigation.fixes and (origin := self.instruments.origin):
            origin.to_local(origin.lat, origin.lon)

    def _send(self, commands: Array) -> None:
        self.send(commands)
        self._sent_at = time.monotonic()

    def _stop(self) -> None:
        with self._sending:
            self._armed = self._idling = False
            self._applied = self._neutral
            if self.piloted:
                return
        try:
            self._send(self._neutral)
        finally:
            self.disable()

    def _check_timeouts(self, link_age: float) -> None:
        if self._armed and not self.takeover:
            command_age = time.monotonic() - self._sent_at
            if timeout := self.watchdog.find_timeout(command_age, link_age):
                self.end_autonomy(timeout[1], piloted=False)

    def _tend(self) -> None:
        """Send neutral from arming until the first command. No thrust is ever repeated."""
        while not self.closing.wait(TENDING_PERIOD):
            with self._sending:
                if self._idling and not self.takeover:
                    self._send(self._neutral)

    def _check_deadman(self) -> list[Finding]:
        least = MIN_TICKS_PER_DEADMAN * self.spec.control_period
        if self.deadman < least:
            text = f"{self.deadman:g} s is too short for this control period: make it {least:g} s"
            return [Finding("failure", "dead-man timer", text)]
        if isinstance(self.link, DeadmanLink):
            text = f"declared as {self.deadman:g} s; `divetree thruster-test` verifies it"
            return [Finding("ok", "dead-man timer", text)]
        return []

    def _check_payloads(self) -> list[Finding]:
        findings = [
            Finding("failure", "payloads", unknown_name("payload", name, self.spec.payloads))
            for name in sorted(self.payloads - set(self.spec.payloads))
        ]
        if unwired := [name for name in self.spec.payloads if name not in self.payloads]:
            text = f"the link file gives no output for {', '.join(unwired)}"
            findings.append(Finding("warning", "payloads", text))
        return findings
