"""Starting the console's server, and the pipe that joins it to the dive.

The server is another process, so whatever browsers do, they never hold this one's interpreter lock.
Lines of JSON go down its standard input: its settings, then views. Requests come back up.
"""

import contextlib
import ipaddress
import secrets
import socket
import subprocess
import sys
import threading
from pathlib import Path
from typing import IO, Any, Self

import orjson

from mission.console.board import Board
from vehicle.errors import InputError

PUBLISH_PERIOD = 0.1  # s
CLOSING_TIME = 3.0  # s

SERVER = Path(__file__).with_name("server.py")


class Console:
    """Serves the board to browsers, as a context manager. `address` holds the token."""

    def __init__(self, board: Board, host: str = "127.0.0.1", port: int = 0) -> None:
        self.address = ""
        self._board, self._host, self._port = board, host, port
        self._done = threading.Event()

    def __enter__(self) -> Self:
        """Return once the page answers, so that abort is there before anything moves."""
        # In a process group of its own, the server outlives a Ctrl-C for long enough to report it.
        self._server = subprocess.Popen(
            [sys.executable, "-P", SERVER],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            process_group=0,
        )
        assert self._server.stdin and self._server.stdout
        views, requests, token = self._server.stdin, self._server.stdout, secrets.token_urlsafe(16)
        try:
            settings = {"host": self._host, "port": self._port, "token": token}
            with contextlib.suppress(OSError):
                _send(views, settings | {"briefing": self._briefing()})
            answer = orjson.loads(requests.readline() or b'{"error": "its server did not start"}')
            if "error" in answer:
                place = f"{self._host}:{self._port}"
                raise InputError(f"cannot serve the console at {place}: {answer['error']}")
        except BaseException:
            with contextlib.suppress(OSError), self._server:
                self._server.kill()
            raise
        self.address = f"http://{_reachable(answer['host'])}:{answer['port']}/?token={token}"
        for job, pipe in (self._publish, views), (self._obey, requests):
            threading.Thread(target=job, args=[pipe], name="console", daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._done.set()
        try:
            self._server.wait(CLOSING_TIME)
        except subprocess.TimeoutExpired:
            self._server.kill()
            self._server.wait()

    def _briefing(self) -> dict[str, Any]:
        header = self._board.header
        return {
            "name": header.name,
            "vehicle": header.vehicle.name,
            "simulated": header.simulated,
            "plan": header.plan.model_dump(exclude={"steps"}),
            "controls": self._board.controls,
        }

    def _publish(self, views: IO[bytes]) -> None:
        with contextlib.suppress(OSError), views:
            while not self._done.wait(PUBLISH_PERIOD):
                self._board.await_tick(PUBLISH_PERIOD)
                _send(views, self._board.view())
            _send(views, self._board.view())

    def _obey(self, requests: IO[bytes]) -> None:
        with requests:
            for line in requests:
                self._board.request(source="console", **orjson.loads(line))


def _send(pipe: IO[bytes], message: object) -> None:
    options = orjson.OPT_APPEND_NEWLINE | orjson.OPT_SERIALIZE_NUMPY
    pipe.write(orjson.dumps(message, default=lambda row: row._asdict(), option=options))
    pipe.flush()


def _reachable(bound: str) -> str:
    """The name by which a browser finds a server that listens at this address."""
    address = ipaddress.ip_address(bound)
    if address.is_unspecified:
        return socket.gethostname()
    return f"[{address}]" if address.version == 6 else str(address)
