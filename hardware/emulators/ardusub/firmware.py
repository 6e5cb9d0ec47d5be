"""How ArduSub answers messages: arming, modes, overrides, parameters and failsafes."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from pymavlink.dialects.v20 import ardupilotmega as mavlink

from hardware.emulators.ardusub import motors
from hardware.emulators.ardusub.parameters import Release, holds_fractions
from vehicle.safety.command_watchdog import CommandWatchdog

Message = Any

STABILIZE, ALT_HOLD, SURFACE, MANUAL = 0, 2, 9, 19
SURFACING_THRUST, SURFACE_DEPTH = 0.4, 0.3  # its share of full thrust, and m
LEAK_REPEAT = 20.0  # s between warnings
UPTIME = 60.0  # s since boot when serving begins, which is past the time that hides a leak


class Firmware:
    """Modes other than MANUAL and SURFACE only pass the sticks on: they stabilise nothing."""

    def __init__(
        self, release: Release, parameters: dict[str, float], send: Callable[[Message], None]
    ) -> None:
        self.release, self.parameters, self._send = release, parameters, send
        self.armed, self.mode = False, MANUAL
        # Without a receiver, a channel keeps its last override for ever.
        self.channels = [1500] * 8 + [1100] * 8
        self.pulses = [1500] * 8 + [0] * 8
        self.servos: dict[int, int] = {}
        self.relays: dict[int, int] = {}
        self.intervals: dict[int, float] = {}  # s, by message number, where one was asked for
        self.failsafes: set[str] = set()
        self.now = 0.0
        self._pilot_at, self._station_at = -math.inf, math.inf
        self._leak_told_at = -math.inf

    def handle(self, message: Message) -> None:
        kind = message.get_type()
        if handler := getattr(self, f"_on_{kind.lower()}", None):
            handler(message)

    def step(self, now: float, depth: float, leak: bool) -> None:
        self.now = now
        self._check_pilot()
        self._check_station()
        self._check_leak(leak)
        demand = motors.manual_demand(self.parameters, self.channels, self.release == "4.7")
        if self.mode == SURFACE:
            demand[2] = SURFACING_THRUST
            if self.armed and depth < SURFACE_DEPTH:
                self.mode = ALT_HOLD
        thrusts = motors.motor_thrusts(self.parameters, demand) if self.armed else np.zeros(8)
        self.pulses = motors.output_pulses(self.parameters, thrusts, self.channels, self.servos)

    def heartbeat(self) -> Message:
        status = 5 if self.failsafes else 4 if self.armed else 3
        return mavlink.MAVLink_heartbeat_message(12, 3, 81 + 128 * self.armed, self.mode, status, 3)

    def _obeys(self, message: Message) -> bool:
        low = self.parameters.get("SYSID_MYGCS", self.parameters.get("MAV_GCS_SYSID", 255))
        high = max(low, self.parameters.get("MAV_GCS_SYSID_HI", 0))
        return bool(low <= message.get_srcSystem() <= high)

    def _on_heartbeat(self, message: Message) -> None:
        if self._obeys(message):
            self._station_at = self.now

    def _on_rc_channels_override(self, message: Message) -> None:
        if not self._obeys(message):
            return
        # Even a message that sets no channel feeds both failsafes.
        self._pilot_at = self._station_at = self.now
        for index in range(16):
            pulse = getattr(message, f"chan{index + 1}_raw")
            if pulse not in (0, 65535) and not (index >= 8 and pulse == 65534):
                self.channels[index] = pulse

    def _on_manual_control(self, message: Message) -> None:
        if not self._obeys(message):
            return
        self._pilot_at = self._station_at = self.now
        travels = message.s, message.t, 2 * (message.z - 500), message.r, message.x, message.y
        scale = 0.4 * self.parameters["JS_GAIN_DEFAULT"]
        self.channels[:6] = [min(1900, max(1100, int(1500 + scale * each))) for each in travels]

    def _on_set_mode(self, message: Message) -> None:
        self._set_mode(message.custom_mode)

    def _on_request_data_stream(self, message: Message) -> None:
        """The heartbeat belongs to no stream, so it keeps its rate."""
        for number in self.intervals.keys() - {mavlink.MAVLINK_MSG_ID_HEARTBEAT}:
            del self.intervals[number]

    def _on_param_request_list(self, message: Message) -> None:
        for index, name in enumerate(self.parameters):
            self._tell_parameter(name, index)

    def _on_param_request_read(self, message: Message) -> None:
        if 0 <= message.param_index < len(self.parameters):
            self._tell_parameter(list(self.parameters)[message.param_index], message.param_index)
        elif message.param_id in self.parameters:
            self._tell_parameter(message.param_id)

    def _on_param_set(self, message: Message) -> None:
        name, value = message.param_id, message.param_value
        if name in self.parameters and math.isfinite(value):
            self.parameters[name] = value if holds_fractions(name) else int(value)
            self._tell_parameter(name)

    def _on_command_long(self, message: Message) -> None:
        usable = math.isfinite(message.param1 + message.param2)
        result = mavlink.MAV_RESULT_FAILED
        if usable:
            result = self._execute(message.command, int(message.param1), int(message.param2))
        sender = message.get_srcSystem(), message.get_srcComponent()
        self._send(mavlink.MAVLink_command_ack_message(message.command, result, 0, 0, *sender))

    def _execute(self, command: int, first: int, second: int) -> int:
        """Any system ID may give commands, though only one may steer."""
        done = True
        if command == mavlink.MAV_CMD_COMPONENT_ARM_DISARM:
            self.armed = first == 1
        elif command == mavlink.MAV_CMD_DO_SET_MODE:
            done = self._set_mode(second)
        elif command == mavlink.MAV_CMD_SET_MESSAGE_INTERVAL:
            self.intervals[first] = second / 1e6 if second > 0 else math.inf
        elif command == mavlink.MAV_CMD_DO_SET_SERVO:
            function = self.parameters.get(f"SERVO{first}_FUNCTION", 33)
            if done := not 33 <= function <= 40:
                self.servos[first] = min(65535, max(0, second))
        elif command == mavlink.MAV_CMD_DO_SET_RELAY:
            self.relays[first] = second
        elif (command, first) == (mavlink.MAV_CMD_REQUEST_MESSAGE, 0):
            self._send(self.heartbeat())
        elif (command, first) == (mavlink.MAV_CMD_REQUEST_MESSAGE, 148):
            major, minor = map(int, self.release.split("."))
            number, blank = major << 24 | minor << 16 | 255, [0] * 8
            message = mavlink.MAVLink_autopilot_version_message
            self._send(message(0, number, 0, 0, 0, blank, blank, blank, 0, 0, 0))
        else:
            return int(mavlink.MAV_RESULT_UNSUPPORTED)
        return int(mavlink.MAV_RESULT_ACCEPTED if done else mavlink.MAV_RESULT_FAILED)

    def _set_mode(self, mode: int) -> bool:
        if known := mode in (STABILIZE, ALT_HOLD, SURFACE, MANUAL):
            self.mode = mode
        return known

    def _begins(self, failsafe: str, condition: bool) -> bool:
        """Return whether a failsafe's condition has just come true: each acts only once."""
        began = condition and failsafe not in self.failsafes
        (self.failsafes.add if condition else self.failsafes.discard)(failsafe)
        return began

    def _check_pilot(self) -> None:
        action = self.parameters["FS_PILOT_INPUT"]
        watchdog = CommandWatchdog(self.parameters["FS_PILOT_TIMEOUT"])
        has_expired = not watchdog.allows_thrust(self.now - self._pilot_at)
        if self._begins("pilot", action != 0 and has_expired):
            self._say("Lost manual control")
            self.channels[:6] = [1500] * 6
            self.armed = self.armed and action != 2

    def _check_station(self) -> None:
        action, timeout = (
            self.parameters["FS_GCS_ENABLE"],
            self.parameters.get("FS_GCS_TIMEOUT", 2.5),
        )
        lost = action != 0 and self.now - self._station_at >= timeout
        if self._begins("station", lost and (self.armed or "station" in self.failsafes)):
            self._say("MYGCS: heartbeat lost")
            self.armed = action != 2
            self.mode = {3: ALT_HOLD, 4: SURFACE}.get(int(action), self.mode)

    def _check_leak(self, leak: bool) -> None:
        action = self.parameters["FS_LEAK_ENABLE"]
        if leak and action and self.now - self._leak_told_at > LEAK_REPEAT:
            self._leak_told_at = self.now
            self._say("Leak Detected")
        if self._begins("leak", leak and action != 0) and action == 2 and self.armed:
            self.mode = SURFACE

    def _say(self, text: str) -> None:
        self._send(mavlink.MAVLink_statustext_message(mavlink.MAV_SEVERITY_CRITICAL, text.encode()))

    def _tell_parameter(self, name: str, index: int = 65535) -> None:
        value, kind = self.parameters[name], mavlink.MAV_PARAM_TYPE_REAL32
        count = len(self.parameters)
        self._send(mavlink.MAVLink_param_value_message(name.encode(), value, kind, count, index))
