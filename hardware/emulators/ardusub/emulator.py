"""A BlueROV2's electronics around any vehicle with ArduSub's motors."""

import asyncio
import math
from collections.abc import Mapping
from contextlib import AsyncExitStack
from typing import Any

import numpy as np

from hardware.emulators.ardusub.firmware import Firmware, Message
from hardware.emulators.ardusub.parameters import PREPARED, WIRING, Release, factory_parameters
from hardware.emulators.ardusub.router import Router, TcpServer, UdpServer
from hardware.emulators.ardusub.station import GroundStation
from hardware.emulators.ardusub.streams import AUTOPILOT, Streams
from hardware.emulators.ardusub.waterlinked import DvlServer
from hardware.emulators.emulator import LOOPBACK, Emulator
from hardware.emulators.measurements import Measurements
from hardware.emulators.tether import Tether
from vehicle import InputError, Vehicle
from vehicle.files import unknown_name
from vehicle.files.places import LatLon
from vehicle.state import Array

FIRST_PAYLOAD_OUTPUT = 9
TAKEOVER_STICKS = (0, 0, 800, 0)  # the pilot brings it up


class ArduSubEmulator(Emulator):
    """`parameters` are changes from the factory's; the default ones make it fit to fly.

    The ground station's pilot moves a stick `takeover_at` seconds after the first arming.
    """

    def __init__(
        self,
        vehicle: Vehicle,
        tether: Tether | None = None,
        fixes: bool = False,
        origin: LatLon | None = None,
        release: Release = "4.5",
        parameters: Mapping[str, float] = PREPARED,
        ground_station: bool = False,
        takeover_at: float = math.inf,
    ) -> None:
        spec = vehicle.spec
        if spec.mixer is None or len(spec.thrusters) not in (6, 8):
            raise InputError(f"{spec.name} is not an ArduSub vehicle: use the ros driver")
        values = factory_parameters(release, len(spec.thrusters), spec.water_density)
        if unknown := parameters.keys() - values.keys():
            raise InputError(unknown_name("parameter", min(unknown), values))
        super().__init__(vehicle, tether, fixes, origin)
        self._router = Router(self.tether)
        self.firmware = Firmware(release, values | dict(parameters), self._send)
        self._board = self._router.attach(self.firmware.handle)
        self._streams = Streams(spec, self.firmware, self._geographic, self.adapter.read_power)
        self.dvl = DvlServer(spec.sensors.dvl, self.tether)
        self.station = GroundStation(self._router) if ground_station else None
        self._takeover_at = takeover_at
        self.ports: dict[str, int] = {}  # udp, tcp and dvl
        self._outputs = dict(zip(spec.payloads, range(FIRST_PAYLOAD_OUTPUT, 17), strict=False))
        self._throttles = np.array([model.max_throttle / 100 for model in spec.models])

    @property
    def armed(self) -> bool:
        return self.firmware.armed

    def link(self) -> dict[str, Any]:
        return {
            "format": 1,
            "driver": "ardusub",
            "endpoint": f"udpout:{LOOPBACK}:{self.ports['udp']}",
            "write_station_id": True,
            "hand_back_timeout": 5,  # an emulator that has gone does not come back
            "dvl": {"host": LOOPBACK, "port": self.ports["dvl"]},
            "payloads": {name: {"servo": output} for name, output in self._outputs.items()},
            **self._navigation(),
        }

    async def _listen(self, servers: AsyncExitStack) -> None:
        loop = asyncio.get_running_loop()
        udp, _ = await loop.create_datagram_endpoint(lambda: UdpServer(self._router), (LOOPBACK, 0))
        servers.callback(udp.close)
        self.ports["udp"] = udp.get_extra_info("sockname")[1]
        for name, protocol in ("tcp", lambda: TcpServer(self._router)), ("dvl", self.dvl.protocol):
            server = await loop.create_server(protocol, LOOPBACK, 0)
            servers.callback(server.close)
            self.ports[name] = server.sockets[0].getsockname()[1]

    def _control(self) -> Array:
        firmware, state = self.firmware, self.adapter.state
        if self.station:
            if self.now - self.launched_at > self._takeover_at:
                self._takeover_at, self.station.sticks = math.inf, TAKEOVER_STICKS
                self.on_event("the pilot moves a stick")
            self.station.step(self.now)
        firmware.step(self.now, state.position.item(2), state.leak)
        for name, output in self._outputs.items():
            if output in firmware.servos:
                self.vehicle.set_payload(name, (firmware.servos[output] - 1100) / 800)
        count = len(self._throttles)
        # An output that sends no pulses leaves its thruster still.
        pulses = np.array([pulse or 1500 for pulse in firmware.pulses[:count]])
        return np.asarray(np.clip((pulses - 1500) / 400 * WIRING[:count] / self._throttles, -1, 1))

    def _publish(self, samples: Measurements) -> None:
        for component, message in self._streams.due(samples, self.adapter.state):
            self._send(message, component)
        self.dvl.publish(self.now, samples)

    def _drop_connections(self) -> None:
        for stream in (*self._router.connections, *self.dvl.connections):
            stream.abort()

    def _send(self, message: Message, component: int = AUTOPILOT) -> None:
        self._router.originate(self._board, 1, component, message)
