"""A Water Linked DVL's TCP server."""

import asyncio
import json
from functools import partial
from typing import Any, cast

from hardware.emulators.ardusub.router import write
from hardware.emulators.measurements import Measurements
from hardware.emulators.tether import Tether
from vehicle.spec.sensors import Dvl

CLOCK = 1_700_000_000.0  # Unix s when serving begins: the DVL's clock is not the host's
FORMAT = "json_v3.1"
NO_ALTITUDE = -1.0


class DvlServer:
    """Mounted level at the body origin. It answers no commands."""

    def __init__(self, dvl: Dvl, tether: Tether) -> None:
        self._dvl, self._tether = dvl, tether
        self.connections: set[asyncio.Transport] = set()
        self.silent = False
        self._reported_at = self._reckoned_at = 0.0
        self._unsent_altitude = NO_ALTITUDE

    def protocol(self) -> asyncio.Protocol:
        connections = self.connections

        class Client(asyncio.Protocol):
            def connection_made(self, transport: asyncio.BaseTransport) -> None:
                self.stream = cast(asyncio.Transport, transport)
                connections.add(self.stream)

            def connection_lost(self, error: Exception | None) -> None:
                connections.discard(self.stream)

        return Client()

    def publish(self, now: float, new: Measurements) -> None:
        if new.altitude:
            self._unsent_altitude = new.altitude.metres
        if new.velocity:
            altitude, self._unsent_altitude = self._unsent_altitude, NO_ALTITUDE
            self._report(now, new.velocity.time, new.velocity.vector, altitude, True)
        elif now - self._reported_at > 1.5 / self._dvl.rate:
            self._report(now, now - self._dvl.latency, (0.0, 0.0, 0.0), NO_ALTITUDE, False)
        if now - self._reckoned_at >= 0.2:
            self._reckoned_at = now
            pose = dict.fromkeys(("x", "y", "z", "std", "roll", "pitch", "yaw"), 0.0)
            self._send(pose | {"ts": CLOCK + now, "type": "position_local", "status": 1})

    def _report(
        self, now: float, pinged: float, velocity: tuple[float, ...], altitude: float, valid: bool
    ) -> None:
        error = self._dvl.noise if valid else 2.7
        beam = {"velocity": 0.0, "distance": altitude, "rssi": -30.0, "nsd": -90.0}
        report = {
            "time": 1000 * (now - self._reported_at),
            **dict(zip(("vx", "vy", "vz"), velocity, strict=True)),
            "fom": error,
            "covariance": [[error**2 * (i == j) for i in range(3)] for j in range(3)],
            "altitude": altitude,
            "transducers": [beam | {"id": i, "beam_valid": valid} for i in range(4)],
            "velocity_valid": valid,
            "status": 0,
            "type": "velocity",
            "time_of_validity": round(1e6 * (CLOCK + pinged)),
            "time_of_transmission": round(1e6 * (CLOCK + now)),
        }
        self._reported_at = now
        self._send(report)

    def _send(self, report: dict[str, Any]) -> None:
        line = json.dumps(report | {"format": FORMAT}).encode() + b"\r\n"
        for stream in () if self.silent else self.connections:
            self._tether.up(line, partial(write, stream))
