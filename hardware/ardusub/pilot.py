"""Sharing the vehicle with its pilot.

ArduSub obeys the sticks of one system ID, and any stick message from that ID feeds its pilot
failsafe. Under the pilot's ID an idle joystick would overwrite half of our commands, and a station
that sets other channels would keep our last thrust alive. So we have an ID of our own, and borrow
the autopilot's ear for as long as we are armed. We still hear the sticks that it ignores, and give
the ear back as soon as they move.
"""

import logging
import math
import threading
from collections.abc import Callable, Mapping

from pymavlink.dialects.v20 import ardupilotmega as mavlink

from hardware.ardusub.autopilot import (
    ANSWER_TIMEOUT,
    COMPONENT,
    IGNORE,
    NEUTRAL,
    Autopilot,
    Message,
)
from hardware.ardusub.guardian import Guardian
from hardware.ardusub.link import ArduSubLink
from hardware.timing import wait_until
from vehicle import VehicleError

STICK_THRESHOLD = 0.15  # of full travel; a real gamepad at rest was off centre by up to 0.04
JOYSTICK_LIFE = 0.3  # s; ground stations send sticks at 25 Hz
RETRY = 0.08  # s
HAND_BACK_TIMEOUT = 1.5  # s

logger = logging.getLogger(__name__)


def station_parameter(parameters: Mapping[str, float]) -> str:
    """Return the name of the parameter that holds the obeyed ID, which 4.7 changed."""
    return "MAV_GCS_SYSID" if "MAV_GCS_SYSID" in parameters else "SYSID_MYGCS"


class Pilot:
    def __init__(self, autopilot: Autopilot, link: ArduSubLink, took_over: Callable[[str], None]):
        self._autopilot, self._link, self._took_over = autopilot, link, took_over
        self.id = link.pilot_id
        self.stations: set[int] = set()  # the IDs of ground stations heard
        self.joysticks: dict[int, float] = {}  # by ID, when its sticks were last heard
        self.active_at = -math.inf  # when a stick was last off centre or a button down
        self.impostor = False  # whether another program uses our ID
        self.borrowed = False
        self.minding = False
        self._returning = False
        self._asked_at = self._returned_at = -math.inf
        self._turning = threading.Lock()  # so that no request to borrow follows a hand-back
        self._guardian: Guardian | None = None
        autopilot.listeners.append(self._take)
        autopilot.chores.append(self._tend)

    @property
    def obeyed(self) -> float | None:
        parameters = self._autopilot.parameters
        return parameters.get(station_parameter(parameters))

    def borrow(self, stall_timeout: float) -> None:
        """Wait until the autopilot obeys us, or a hand-back has begun.

        The guardian takes control back if this process is frozen for `stall_timeout` seconds.
        """
        autopilot, ours = self._autopilot, self._autopilot.system_id
        name = station_parameter(autopilot.parameters)
        with self._turning:
            self._guardian = self._guardian or Guardian(self._link, name, stall_timeout)
            # Only an echo from now on confirms it: that of a hand-back may have been lost.
            autopilot.parameters[name] = self.id
            self.borrowed, self._returning = True, False

        def cancelled() -> bool:
            return self._returning or not self.borrowed

        def ask() -> None:
            with self._turning:
                if not cancelled():
                    autopilot.write_parameter(name, ours)

        if not wait_until(lambda: self.obeyed == ours or cancelled(), ANSWER_TIMEOUT, ask):
            raise VehicleError(f"the autopilot did not confirm {name} = {ours}")
        # If this computer loses power, the remedy is already on the pilot's screen.
        autopilot.tell_pilot(f"If divetree dies, set {name} to {self.id}")

    def hand_back(self, mind: bool = False) -> None:
        """Start giving the sticks back, without waiting.

        If `mind`, send neutral sticks until the pilot's own are heard. Otherwise a pilot who took
        over by changing mode, with no joystick, would be disarmed by the pilot failsafe.
        """
        with self._turning:
            if self.borrowed and not self._returning:
                parameters = self._autopilot.parameters
                # Only an echo from now on confirms it: a request to borrow may be on its way.
                parameters[station_parameter(parameters)] = self._autopilot.system_id
                self._returning, self.minding = True, mind

    def settle(self) -> None:
        """Wait for the hand-back. If it is not confirmed, the guardian goes on trying."""
        self.hand_back()
        wait_until(lambda: not self.borrowed, HAND_BACK_TIMEOUT)

    def _take(self, message: Message, arrival: float) -> None:
        kind, sender = message.get_type(), message.get_srcSystem()
        if message.get_srcComponent() == COMPONENT:
            return
        if sender == self._autopilot.system_id:
            self.impostor = True
            self._took_over(f"another program is using system ID {sender}")
        elif kind == "HEARTBEAT" and message.type == mavlink.MAV_TYPE_GCS:
            self.stations.add(sender)
        elif kind in ("MANUAL_CONTROL", "RC_CHANNELS_OVERRIDE"):
            target = message.target if kind == "MANUAL_CONTROL" else message.target_system
            if target not in (0, self._autopilot.vehicle_id):
                return
            self.joysticks[sender] = arrival
            if _moved(message):
                self.active_at = arrival
                self._took_over("the pilot moved a stick or pressed a button")

    def _tend(self, now: float) -> None:
        if self._guardian:
            self._guardian.reassure(now)
        if now - self._asked_at < RETRY or not (self._returning or self.minding):
            return
        self._asked_at, autopilot = now, self._autopilot
        with self._turning:
            if self._returning and self.obeyed == self.id:
                self.borrowed = self._returning = False
                self._returned_at = now
                if self._guardian:
                    self._guardian.dismiss()
                    self._guardian = None
        if self.minding:
            self.minding = self._needs_minding(now)
        if self.minding:
            autopilot.override(NEUTRAL, autopilot.system_id if self._returning else self.id)
        if self._returning:
            autopilot.write_parameter(station_parameter(autopilot.parameters), self.id)

    def _needs_minding(self, now: float) -> bool:
        autopilot = self._autopilot
        if not autopilot.armed or not autopilot.latest("HEARTBEAT", since=now - 2.0):
            return False
        if self._returning:
            return True
        # The channels also show a joystick whose messages do not reach us. Those from around the
        # hand-back may still show our own last thrust.
        channels = autopilot.latest("RC_CHANNELS", since=self._returned_at + RETRY)
        steered = channels is not None and axes_of(channels) != NEUTRAL
        return not steered and now - self.joysticks.get(self.id, -math.inf) > JOYSTICK_LIFE

    def abandon(self) -> None:
        """Leave the rest to the guardian, once the link is closed."""
        if self._guardian:
            self._guardian.leave()
            logger.warning(
                "The joystick may be ignored until %s is %d again. A background process sets it "
                "if the vehicle answers within %g s; after that, set it in the ground station.",
                station_parameter(self._autopilot.parameters),
                self.id,
                self._link.hand_back_timeout,
            )


def axes_of(channels: Message) -> tuple[int, ...]:
    return tuple(getattr(channels, f"chan{number}_raw") for number in range(1, 7))


def _moved(message: Message) -> bool:
    if message.get_type() == "RC_CHANNELS_OVERRIDE":
        given = (pulse for pulse in axes_of(message) if pulse not in (0, IGNORE))
        return any(abs(pulse - 1500) > 400 * STICK_THRESHOLD for pulse in given)
    # Heave runs from 0 to 1000, and 32767 marks an axis that the joystick lacks.
    centred = (message.x, 0), (message.y, 0), (message.r, 0), (message.s, 0), (message.t, 0)
    travels = [abs(value - centre) / 1000 for value, centre in centred if value != 32767]
    travels += [abs(message.z - 500) / 500] if message.z != 32767 else []
    return bool(message.buttons or message.buttons2) or max(travels, default=0) > STICK_THRESHOLD
