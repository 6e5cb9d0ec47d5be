"""Bytes to and from an autopilot over UDP, TCP or a serial port.

pymavlink's own connections block while they reconnect, print, and run a file whose name looks like
a program's. Here a write never waits, and what cannot go now is dropped: sent late, it is stale.
"""

import contextlib
import re
import select
import socket
import struct
import time
from typing import Protocol

CONNECT_TIMEOUT = 1.0  # s
MAX_READ = 65_536  # bytes


class Transport(Protocol):
    """Each method raises `OSError` when the transport has to be opened anew."""

    def read(self, timeout: float) -> bytes: ...

    def write(self, data: bytes) -> None: ...

    def close(self) -> None: ...


def parse_endpoint(endpoint: str) -> tuple[str, str, int]:
    """Return the kind, the host or device, and the port or baud rate."""
    if found := re.fullmatch(r"(udpin|udpout|tcp):([\w.-]{1,253}):(\d{1,5})", endpoint, re.I):
        if not 0 < int(found[3]) < 65_536:
            raise ValueError("a port is a number from 1 to 65535")
    elif not (found := re.fullmatch(r"(serial):([^\0]+):([1-9]\d{2,6})", endpoint, re.I)):
        raise ValueError(
            "write udpin:HOST:PORT to listen, udpout:HOST:PORT, tcp:HOST:PORT or serial:DEVICE:BAUD"
        )
    return found[1].lower(), found[2], int(found[3])


def open_transport(endpoint: str, shared: bool = False) -> Transport:
    """Open an endpoint. If `shared`, a stopped process of ours may still be holding it."""
    kind, place, number = parse_endpoint(endpoint)
    if kind == "serial":
        return SerialTransport(place, number)
    try:
        address = socket.gethostbyname(place), number
    except UnicodeError as error:
        raise OSError(f"'{place}' is not a host name") from error
    if kind == "tcp":
        return TcpTransport(address)
    return UdpTransport(address, listening=kind == "udpin", shared=shared)


class UdpTransport:
    PEER_LIFE = 1.0  # s of silence after which another sender may become the peer

    def __init__(self, address: tuple[str, int], listening: bool, shared: bool) -> None:
        self._socket = socket.socket(type=socket.SOCK_DGRAM)
        self._peer: tuple[str, int] | None = None if listening else address
        self._listening, self._heard_at = listening, -self.PEER_LIFE
        try:
            # Allowing reuse only after binding keeps a port that is in use an error.
            self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, shared)
            (self._socket.bind if listening else self._socket.connect)(address)
            self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, True)
        except OSError:
            self._socket.close()
            raise
        self._socket.setblocking(False)

    def read(self, timeout: float) -> bytes:
        if select.select([self._socket], [], [], timeout)[0]:
            # Nobody listening at the other end is only silence.
            with contextlib.suppress(BlockingIOError, ConnectionError):
                data, sender = self._socket.recvfrom(MAX_READ)
                now = time.monotonic()
                if sender == self._peer or now - self._heard_at > self.PEER_LIFE:
                    self._peer, self._heard_at = sender, now
                    return data
        return b""

    def write(self, data: bytes) -> None:
        with contextlib.suppress(BlockingIOError, ConnectionError):
            if not self._listening:
                self._socket.send(data)
            elif self._peer:
                self._socket.sendto(data, self._peer)

    def close(self) -> None:
        self._socket.close()


class TcpTransport:
    SILENCE = 3.0  # s: a cut cable closes nothing

    def __init__(self, address: tuple[str, int]) -> None:
        self._socket = socket.create_connection(address, CONNECT_TIMEOUT)
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        # Closing must discard what a cut cable has held up, or it would arrive when that is mended.
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        self._socket.setblocking(False)
        self._heard_at = time.monotonic()

    def read(self, timeout: float) -> bytes:
        if select.select([self._socket], [], [], timeout)[0]:
            if not (data := self._socket.recv(MAX_READ)):
                raise ConnectionError("the other end closed the connection")
            self._heard_at = time.monotonic()
            return data
        if time.monotonic() - self._heard_at > self.SILENCE:
            raise TimeoutError("the connection is silent")
        return b""

    def write(self, data: bytes) -> None:
        self._socket.send(data)

    def close(self) -> None:
        self._socket.close()


class SerialTransport:
    def __init__(self, device: str, baud: int) -> None:
        import serial

        try:
            self._port = serial.Serial(device, baud, timeout=0, write_timeout=0)
        except ValueError as error:
            raise OSError(str(error)) from error

    def read(self, timeout: float) -> bytes:
        if self._port.timeout != timeout:
            self._port.timeout = timeout
        return bytes(self._port.read(self._port.in_waiting or 1))

    def write(self, data: bytes) -> None:
        # pyserial spins on a full buffer, even when told not to wait.
        if self._port.out_waiting < 1024:
            self._port.write(data)

    def close(self) -> None:
        self._port.close()
