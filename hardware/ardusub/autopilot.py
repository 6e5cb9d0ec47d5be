"""The conversation with an ArduSub autopilot: its heartbeat, parameters and commands."""

import contextlib
import math
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from typing import Any

from pymavlink.dialects.v20 import ardupilotmega as mavlink

from hardware.ardusub.transport import Transport, open_transport
from hardware.timing import wait_until

Message = Any  # pymavlink generates its classes

COMPONENT = mavlink.MAV_COMP_ID_PATHPLANNER
AUTOPILOT = mavlink.MAV_COMP_ID_AUTOPILOT1
MANUAL, SURFACE = 19, 9
NEUTRAL = (1500,) * 6  # µs on pitch, roll, heave, yaw, forward and lateral
IGNORE = 65535

READ_TIMEOUT = 0.02  # s
RECONNECT_DELAY = 0.25  # s
ANNOUNCE_PERIOD = 0.5  # s
ANSWER_TIMEOUT = 3.0  # s
PARAMETER_BATCH = 20  # the autopilot queues no more requests than this


class Autopilot:
    """Listens in a thread of its own, and reconnects. Any thread may send.

    If `shared`, a stopped process of ours may still be holding the endpoint.
    """

    def __init__(
        self, endpoint: str, vehicle_id: int, system_id: int, shared: bool = False
    ) -> None:
        self.endpoint, self.vehicle_id, self.system_id = endpoint, vehicle_id, system_id
        self._shared = shared
        self.listeners: list[Callable[[Message, float], None]] = []  # given each with its arrival
        self.chores: list[Callable[[float], None]] = []  # called about every 20 ms with the time
        self.parameters: dict[str, float] = {}
        self.texts: deque[str] = deque(maxlen=20)
        self.corrupt_frames = 0
        self.other_vehicles: set[int] = set()
        self.armed = False
        self.mode: int | None = None
        self._latest: dict[str, tuple[Message, float]] = {}
        self._parameter_indices: set[int] = set()
        self._parameter_count = 0
        self._transport: Transport | None = None
        self._encoders: dict[int, Any] = {}
        self._decoder = _decoder()
        self._writing = threading.Lock()
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._listen, name="mavlink", daemon=True)

    def open(self) -> None:
        """Connect and start listening, or raise `OSError`."""
        self._transport = open_transport(self.endpoint, self._shared)
        self.listen()

    def listen(self) -> None:
        """Start listening, and connect whenever that becomes possible."""
        self._thread.start()

    def close(self) -> None:
        self._closing.set()
        if self._thread.is_alive():
            self._thread.join()

    @property
    def depth_sensor_failed(self) -> bool:
        """The autopilot then goes on sending its last pressure, under fresh time stamps."""
        if (status := self.latest("SYS_STATUS")) is None:
            return False
        failed = status.onboard_control_sensors_present & ~status.onboard_control_sensors_health
        return bool(failed & mavlink.MAV_SYS_STATUS_SENSOR_ABSOLUTE_PRESSURE)

    @property
    def in_failsafe(self) -> bool:
        """Whether any failsafe is on. It does not say which, and a lack of sticks is one."""
        heartbeat = self.latest("HEARTBEAT")
        return bool(heartbeat and heartbeat.system_status == mavlink.MAV_STATE_CRITICAL)

    def latest(self, kind: str, since: float = -math.inf) -> Message | None:
        """Return the autopilot's last message of a kind, if it arrived after `since`."""
        message, arrival = self._latest.get(kind, (None, -math.inf))
        return message if arrival > since else None

    def send(self, message: Message, sender: int | None = None) -> None:
        sender = sender or self.system_id
        with self._writing, contextlib.suppress(OSError):
            if sender not in self._encoders:
                self._encoders[sender] = mavlink.MAVLink(None, sender, COMPONENT)
            encoder = self._encoders[sender]
            encoder.seq = (encoder.seq + 1) % 256
            if self._transport:
                self._transport.write(message.pack(encoder))

    def override(self, pulses: Sequence[int], sender: int | None = None) -> None:
        """Set all six axes: a channel that is ignored or released keeps its last value."""
        channels = *pulses, *[IGNORE] * 12
        message = mavlink.MAVLink_rc_channels_override_message
        self.send(message(self.vehicle_id, AUTOPILOT, *channels), sender)

    def command(self, command: int, *arguments: float) -> None:
        padded = *arguments, *[0.0] * (7 - len(arguments))
        message = mavlink.MAVLink_command_long_message
        self.send(message(self.vehicle_id, AUTOPILOT, command, 0, *padded))

    def tell_pilot(self, text: str) -> None:
        """Show up to 50 characters among the vehicle's messages in the ground station."""
        message = mavlink.MAVLink_statustext_message(mavlink.MAV_SEVERITY_INFO, text.encode())
        self.send(message, sender=self.vehicle_id)

    def request(self, kind: str, rate: float | None = None) -> None:
        """Ask for a kind of message, once or at a rate in Hz."""
        number = getattr(mavlink, f"MAVLINK_MSG_ID_{kind}")
        if rate:
            self.command(mavlink.MAV_CMD_SET_MESSAGE_INTERVAL, number, 1e6 / rate)
        else:
            self.command(mavlink.MAV_CMD_REQUEST_MESSAGE, number)

    def read_parameter(self, name: str = "", index: int = -1) -> None:
        """Ask once, by name or by index, without waiting."""
        message = mavlink.MAVLink_param_request_read_message
        self.send(message(self.vehicle_id, AUTOPILOT, name.encode(), index))

    def write_parameter(self, name: str, value: float) -> None:
        """Ask once, without waiting. ArduPilot takes every type as a plain float."""
        message, kind = mavlink.MAVLink_param_set_message, mavlink.MAV_PARAM_TYPE_REAL32
        self.send(message(self.vehicle_id, AUTOPILOT, name.encode(), value, kind))

    def set_parameter(self, name: str, value: float) -> bool:
        """Write a parameter, and return whether the autopilot echoed the new value."""
        return wait_until(
            lambda: math.isclose(self.parameters.get(name, math.nan), value, rel_tol=1e-6),
            ANSWER_TIMEOUT,
            lambda: self.write_parameter(name, value),
        )

    def download_parameters(self) -> bool:
        """Read every parameter, asking again for lost ones for as long as any arrive."""
        everything = mavlink.MAVLink_param_request_list_message(self.vehicle_id, AUTOPILOT)
        wait_until(lambda: self._parameter_count, ANSWER_TIMEOUT, lambda: self.send(everything), 1)

        def missing() -> list[int]:
            return [i for i in range(self._parameter_count) if i not in self._parameter_indices]

        def ask_again() -> None:
            if not self.latest("PARAM_VALUE", since=time.monotonic() - 0.05):
                for index in missing()[:PARAMETER_BATCH]:
                    self.read_parameter(index=index)

        def more_arrive() -> bool:
            known = len(self._parameter_indices)
            return wait_until(
                lambda: len(self._parameter_indices) > known or not missing(),
                ANSWER_TIMEOUT,
                ask_again,
                every=0.1,
            )

        while missing():
            if not more_arrive():
                return False
        return self._parameter_count > 0

    def take(self, data: bytes, arrival: float) -> None:
        """Decode bytes from the link, in pieces of any size."""
        for message in self._decoder.parse_buffer(data) or ():
            kind = message.get_type()
            if kind == "BAD_DATA":
                self.corrupt_frames += 1
            # A message of unknown kind has had no checksum verified.
            elif message.get_msgId() >= 0:
                if self.speaks(message):
                    self._note(kind, message, arrival)
                elif kind == "HEARTBEAT" and _is_ardusub(message):
                    self.other_vehicles.add(message.get_srcSystem())
                for listener in self.listeners:
                    listener(message, arrival)

    def speaks(self, message: Message) -> bool:
        """Whether the autopilot sent it. Cameras and companions share its system ID."""
        return (message.get_srcSystem(), message.get_srcComponent()) == (self.vehicle_id, AUTOPILOT)

    def _note(self, kind: str, message: Message, arrival: float) -> None:
        if kind == "HEARTBEAT":
            if not _is_ardusub(message):
                return
            self.armed = bool(message.base_mode & mavlink.MAV_MODE_FLAG_SAFETY_ARMED)
            self.mode = message.custom_mode
        elif kind == "PARAM_VALUE" and math.isfinite(message.param_value):
            self.parameters[message.param_id] = message.param_value
        elif kind == "STATUSTEXT":
            self.texts.append(message.text)
        if kind == "PARAM_VALUE":
            self._parameter_indices.add(message.param_index)
            self._parameter_count = message.param_count
        self._latest[kind] = message, arrival

    def _listen(self) -> None:
        announced = tended = -math.inf
        while not self._closing.is_set():
            data = self._read()
            now = time.monotonic()
            self.take(data, now)
            if now - announced > ANNOUNCE_PERIOD:
                announced = now
                self._announce()
            if now - tended > READ_TIMEOUT:
                tended = now
                for chore in self.chores:
                    chore(now)
        self._drop_transport()

    def _read(self) -> bytes:
        try:
            if self._transport is None:
                self._transport = open_transport(self.endpoint, self._shared)
                self._decoder = _decoder()
            return self._transport.read(READ_TIMEOUT)
        except OSError:
            self._drop_transport()
            self._closing.wait(RECONNECT_DELAY)
            return b""

    def _drop_transport(self) -> None:
        with self._writing:
            if self._transport:
                self._transport.close()
            self._transport = None

    def _announce(self) -> None:
        """Appear as a component of the vehicle: routers pass the pilot's sticks only to those."""
        kind, state = mavlink.MAV_TYPE_ONBOARD_CONTROLLER, mavlink.MAV_STATE_ACTIVE
        beat = mavlink.MAVLink_heartbeat_message(
            kind, mavlink.MAV_AUTOPILOT_INVALID, 0, 0, state, 3
        )
        self.send(beat, sender=self.vehicle_id)


def mode_name(mode: int | None) -> str:
    known = mavlink.enums["SUB_MODE"].get(mode)
    return known.name.removeprefix("SUB_MODE_") if known else f"mode {mode}"


def _is_ardusub(heartbeat: Message) -> bool:
    ardusub = mavlink.MAV_AUTOPILOT_ARDUPILOTMEGA, mavlink.MAV_TYPE_SUBMARINE
    return (heartbeat.autopilot, heartbeat.type) == ardusub


def _decoder() -> Any:
    decoder = mavlink.MAVLink(None)
    decoder.robust_parsing = True
    return decoder
