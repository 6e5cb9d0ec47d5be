"""A ROS vehicle's nodes around any vehicle: navigation, sensors, and thrusters with a dead-man."""

import logging
import math
from contextlib import AsyncExitStack
from functools import partial
from typing import Any, Literal

import numpy as np
from websockets.asyncio.server import serve

from hardware.emulators.emulator import LOOPBACK, Emulator
from hardware.emulators.measurements import Measurements
from hardware.emulators.ros import messages
from hardware.emulators.ros.rosbridge import Message, Rosbridge
from hardware.emulators.schedule import Schedule
from hardware.emulators.tether import Tether
from vehicle import InputError, Vehicle
from vehicle.files.places import LatLon
from vehicle.safety.command_watchdog import DEFAULT_COMMAND_TIMEOUT, CommandWatchdog
from vehicle.state import Array

Profile = Literal["nessie", "ros1", "ros2"]

COMMANDS, SWITCH = "/thrusters/commands", "/thrusters/switch"
VELOCITY_LIFE = 1.0  # s after which the navigation node has no velocity or altitude to give
STATUS_RATE = 2.0  # Hz of battery and leak
DETECTION_RATE = 10.0  # Hz
NESSIE_RATE = 10.0  # Hz of its navigation


class RosEmulator(Emulator):
    """`nessie` speaks the Ocean Systems Laboratory's types, and the others only standard ones."""

    def __init__(
        self,
        vehicle: Vehicle,
        tether: Tether | None = None,
        fixes: bool = False,
        origin: LatLon | None = None,
        profile: Profile = "ros2",
        deadman: float = DEFAULT_COMMAND_TIMEOUT,
    ) -> None:
        self._nessie = profile == "nessie"
        if self._nessie and len(vehicle.spec.thrusters) != 6:
            raise InputError(f"Nessie's topics carry six thrusters, unlike {vehicle.spec.name}")
        super().__init__(vehicle, tether, fixes, origin)
        self.profile, self.port, self._watchdog = profile, 0, CommandWatchdog(deadman)
        self.bridge = bridge = Rosbridge(self.tether, ros2=profile == "ros2")
        kind = "vehicle_interface/ThrusterCommand" if self._nessie else "std_msgs/Float64MultiArray"
        bridge.nodes[COMMANDS] = kind, self._take_throttles
        bridge.services[SWITCH] = self._switch
        for name in self.spec.payloads:
            bridge.nodes[self._payload_topic(name)] = "std_msgs/Float32", partial(self._set, name)
        self._limits = np.array([model.max_throttle for model in self.spec.models])
        self._enabled = False
        self._commands, self._commanded_at = np.zeros(len(self._limits)), -math.inf
        self._latest = Measurements()
        self._schedule = Schedule()

    @property
    def armed(self) -> bool:
        return self._enabled

    def link(self) -> dict[str, Any]:
        sensors = self.spec.sensors
        link: dict[str, Any] = {"format": 1, "driver": "ros", "url": f"ws://{LOOPBACK}:{self.port}"}
        link |= {"deadman": self._watchdog.command_timeout}
        link |= {"odometry": {"dvl_latency": sensors.dvl.latency}}
        if self._nessie:
            link["profile"] = "nessie"
        else:
            link["odometry"]["topic"] = "/odom"
            link["thrusters"] = {"topic": COMMANDS, "unit": "fraction"}
            link |= {"switch": {"service": SWITCH}, "altitude": {"topic": "/altitude"}}
        link |= {"battery": "/battery", "leak": "/leak", "imu": "/imu"}
        link |= {"ranges": "/scan"} if sensors.ranges else {}
        link |= {"detections": "/detections"} if sensors.detector else {}
        link |= {"fixes": {"topic": "/fix"}} if self.gives_fixes else {}
        link["payloads"] = {name: self._payload_topic(name) for name in self.spec.payloads}
        return link | self._navigation()

    async def _listen(self, servers: AsyncExitStack) -> None:
        quiet = logging.Logger("rosbridge", logging.CRITICAL)
        listening = serve(self.bridge.serve, LOOPBACK, 0, compression=None, logger=quiet)
        server = await servers.enter_async_context(listening)
        self.port = next(iter(server.sockets)).getsockname()[1]

    def _control(self) -> Array:
        live = self._enabled and self._watchdog.allows_thrust(self.now - self._commanded_at)
        return self._commands if live else np.zeros(len(self._limits))

    def _publish(self, samples: Measurements) -> None:
        state, sensors = self.adapter.state, self.spec.sensors
        self._publish_navigation(samples)
        if samples.force:
            self._stamped("/imu", samples.force.time, messages.imu(samples.force.vector))
        if samples.altitude:
            sounding = {"min_range": 0.0, "max_range": 1000.0, "range": samples.altitude.metres}
            self._stamped("/altitude", samples.altitude.time, sounding)
        if samples.ranges and sensors.ranges:
            scan = messages.laser_scan(sensors.ranges, samples.ranges.ranges)
            self._stamped("/scan", samples.ranges.time, scan)
        for fix in samples.fixes:
            self._stamped(
                "/fix", fix.time, messages.satellite_fix(*self._geographic(fix), fix.noise)
            )
        if self._is_due("detections", DETECTION_RATE):
            self._stamped("/detections", self.now, messages.detection_array(state.detections))
        if self._is_due("status", STATUS_RATE):
            voltage, current = self.adapter.read_power()
            battery = {"percentage": state.battery, "voltage": voltage, "current": -current}
            self._stamped("/battery", self.now, battery)
            self.bridge.publish("/leak", {"data": state.leak})

    def _publish_navigation(self, samples: Measurements) -> None:
        """Like a simple navigation node, it holds the DVL's last sample until that is too old."""
        latest = self._latest
        latest.velocity = samples.velocity or latest.velocity
        latest.altitude = samples.altitude or latest.altitude
        latest.depth = samples.depth or latest.depth
        if not samples.attitude or (self._nessie and not self._is_due("nav", NESSIE_RATE)):
            return
        oldest, velocity, altitude = self.now - VELOCITY_LIFE, (math.nan,) * 3, -1.0
        if latest.velocity and latest.velocity.time > oldest:
            velocity = latest.velocity.vector
        if latest.altitude and latest.altitude.time > oldest:
            altitude = latest.altitude.metres
        north, east, _ = self.adapter.state.position.tolist()
        position = north, east, latest.depth.metres if latest.depth else math.nan
        latest.depth = None
        if self._nessie:
            status = messages.navigation_status(samples.attitude, position, velocity, altitude)
            self._stamped("/nav/nav_sts", samples.attitude.time, status)
        else:
            self._stamped(
                "/odom",
                samples.attitude.time,
                messages.odometry(samples.attitude, position, velocity),
            )

    def _drop_connections(self) -> None:
        for client in self.bridge.clients:
            client.transport.abort()

    def _take_throttles(self, message: Message) -> None:
        field = "throttle" if self._nessie else "data"
        if message.keys() - {field, "header" if self._nessie else "layout"}:
            raise KeyError("a field that the type lacks")
        percents = np.array(message[field], dtype=float) * (1 if self._nessie else 100)
        if percents.shape != self._limits.shape or not np.isfinite(percents).all():
            raise ValueError("not one number per thruster")
        self._commands, self._commanded_at = np.clip(percents / self._limits, -1, 1), self.now

    def _switch(self, request: Message) -> Message:
        self._enabled = bool(request["request" if self._nessie else "data"])
        return {"response": True} if self._nessie else {"success": True, "message": ""}

    def _set(self, payload: str, message: Message) -> None:
        self.vehicle.set_payload(payload, float(message["data"]))

    def _payload_topic(self, name: str) -> str:
        return f"/payloads/output{self.spec.payloads.index(name) + 1}"

    def _stamped(self, topic: str, time: float, message: Message) -> None:
        self.bridge.publish(
            topic, {"header": messages.header(time, self.profile == "ros2")} | message
        )

    def _is_due(self, stream: str, rate: float) -> bool:
        return self._schedule.is_due(stream, self.now, 1 / rate)
