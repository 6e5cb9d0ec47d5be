"""The MAVLink router of the vehicle's companion computer, with its UDP and TCP endpoints."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, cast

from pymavlink.dialects.v20 import ardupilotmega as mavlink

from hardware.emulators.ardusub.firmware import Message
from hardware.emulators.tether import Tether

PEER_LIFE = 5.0  # s after which a silent UDP peer is forgotten
MAX_BACKLOG = 65_536  # bytes that may wait for a slow TCP peer


@dataclass(eq=False)
class Endpoint:
    deliver: Callable[[Message], None]
    senders: set[tuple[int, int]] = field(default_factory=set)  # system and component IDs heard
    expires: float = float("inf")

    def wants(self, message: Message) -> bool:
        """A message with a target goes only to where that target has been heard."""
        target_field = "target" if message.get_type() == "MANUAL_CONTROL" else "target_system"
        system, component = (
            getattr(message, target_field, 0),
            getattr(message, "target_component", 0),
        )
        return system == 0 or any(
            system == known and component in (0, part) for known, part in self.senders
        )


class Router:
    def __init__(self, tether: Tether) -> None:
        self._tether = tether
        self._endpoints: list[Endpoint] = []
        self._encoders: dict[tuple[int, int], Any] = {}
        self.connections: set[asyncio.Transport] = set()

    def attach(self, deliver: Callable[[Message], None]) -> Endpoint:
        self._endpoints.append(endpoint := Endpoint(deliver))
        return endpoint

    def originate(self, source: Endpoint, system: int, component: int, message: Message) -> None:
        """Route a message that was made in this process."""
        if (system, component) not in self._encoders:
            self._encoders[system, component] = mavlink.MAVLink(None, system, component)
        encoder = self._encoders[system, component]
        encoder.seq = (encoder.seq + 1) % 256
        message.pack(encoder)
        self.route(source, message)

    def route(self, source: Endpoint, message: Message) -> None:
        source.senders.add((message.get_srcSystem(), message.get_srcComponent()))
        now = time.monotonic()
        self._endpoints = [endpoint for endpoint in self._endpoints if endpoint.expires > now]
        for endpoint in self._endpoints:
            if endpoint is not source and endpoint.wants(message):
                endpoint.deliver(message)

    def attach_remote(
        self, write: Callable[[bytes], None]
    ) -> tuple[Endpoint, Callable[[bytes], None]]:
        """Return the endpoint of a peer beyond the tether, and a function that takes its bytes."""
        endpoint = self.attach(lambda message: self._tether.up(bytes(message.get_msgbuf()), write))
        decoder = mavlink.MAVLink(None)
        decoder.robust_parsing = True

        def take(data: bytes) -> None:
            for message in decoder.parse_buffer(data) or ():
                if message.get_msgId() >= 0:
                    self._tether.down(partial(self.route, endpoint, message))

        return endpoint, take


class UdpServer(asyncio.DatagramProtocol):
    def __init__(self, router: Router) -> None:
        self._router = router
        self._peers: dict[Any, tuple[Endpoint, Callable[[bytes], None]]] = {}

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.DatagramTransport, transport)

    def datagram_received(self, data: bytes, address: Any) -> None:
        now = time.monotonic()
        if address not in self._peers or self._peers[address][0].expires <= now:
            self._peers = {at: peer for at, peer in self._peers.items() if peer[0].expires > now}
            self._peers[address] = self._router.attach_remote(lambda out: self._write(out, address))
        endpoint, take = self._peers[address]
        endpoint.expires = now + PEER_LIFE
        take(data)

    def _write(self, data: bytes, address: Any) -> None:
        if not self._transport.is_closing():
            self._transport.sendto(data, address)


class TcpServer(asyncio.Protocol):
    def __init__(self, router: Router) -> None:
        self._router = router

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = stream = cast(asyncio.Transport, transport)
        self._router.connections.add(stream)
        self._endpoint, self._take = self._router.attach_remote(lambda out: write(stream, out))

    def data_received(self, data: bytes) -> None:
        self._take(data)

    def connection_lost(self, error: Exception | None) -> None:
        self._router.connections.discard(self._transport)
        self._endpoint.expires = 0.0


def write(stream: asyncio.Transport, data: bytes) -> None:
    if not stream.is_closing() and stream.get_write_buffer_size() < MAX_BACKLOG:
        stream.write(data)
