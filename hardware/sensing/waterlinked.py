"""A Water Linked DVL, over its TCP protocol of one JSON object a line."""

import contextlib
import json
import math
import re
import socket
import threading
import time
from typing import Annotated

from pydantic import AfterValidator, Field

from hardware.findings import Finding
from hardware.link import Angle, Offset
from hardware.sensing.instruments import Instruments
from hardware.timing import RemoteClock
from vehicle.files import FileModel, Positive
from vehicle.frames import quaternion_of, to_world

SILENCE = 1.5  # s after which the connection is made anew; the slowest reports come at 2 Hz
RETRY = 0.25  # s
MAX_LINE = 65_536  # bytes; a report has about 1,000
MAX_AGE = 2.0  # s
USUAL_AGE = 0.19  # s, for old firmware that stamps nothing: as in the maker's sample report
OVERHEATING = 1  # a bit of `status`


def _check_host(host: str) -> str:
    # An IPv6 address has at least two colons.
    if host.count(":") == 1 or not re.fullmatch(r"[\w.:-]{1,253}", host):
        raise ValueError("write only its name or IP address here, and any port under `port`")
    return host


class WaterLinked(FileModel):
    host: Annotated[str, AfterValidator(_check_host)]
    port: Annotated[int, Field(strict=True, ge=1, le=65535)] = 16171
    offset: tuple[Offset, Offset, Offset] = (0.0, 0.0, 0.0)  # m from the body origin
    rotation: tuple[Angle, Angle, Angle] = (0.0, 0.0, 0.0)  # its roll, pitch and yaw on the hull
    max_error: Positive = 0.1  # m/s: a report with a worse figure of merit is dropped


class WaterLinkedDvl:
    """Listens, and sends nothing: the DVL's settings and dead reckoning are left alone."""

    def __init__(self, settings: WaterLinked, instruments: Instruments) -> None:
        self._settings, self._instruments = settings, instruments
        self._mounting = quaternion_of(*map(math.radians, settings.rotation))
        # The DVL measures altitude along its own z axis.
        self._downward = to_world(self._mounting, (0.0, 0.0, 1.0))[2]
        self._clock = RemoteClock()
        self._overheating = False

    def listen(self, closing: threading.Event) -> None:
        threading.Thread(target=self._listen, args=[closing], name="dvl", daemon=True).start()

    def inspect(self) -> Finding:
        address = f"{self._settings.host}:{self._settings.port}"
        if not (rate := self._instruments.rate("dvl")):
            text = f"no report from {address}: check its address, and that it tracks the bottom"
            return Finding("failure", "DVL", text)
        if self._overheating:
            return Finding("failure", "DVL", "it is about to shut down from heat: put it in water")
        return Finding("ok", "DVL", f"Water Linked at {address}, {rate:.0f} Hz")

    def take(self, line: bytes, arrival: float) -> None:
        """Use one line, if it is a whole report of velocity over the bottom."""
        with contextlib.suppress(
            ValueError, TypeError, KeyError, AttributeError, OverflowError, RecursionError
        ):
            report = json.loads(line)
            # The first version of the protocol has no `type`.
            if report.get("type", "velocity") != "velocity":
                return
            velocity = float(report["vx"]), float(report["vy"]), float(report["vz"])
            self._instruments.count("dvl")
            self._overheating = bool(report.get("status", 0) & OVERHEATING)
            # Without lock it reports zeros, which would read as standing still.
            trusted = report["velocity_valid"] is True and report["fom"] <= self._settings.max_error
            if not trusted:
                return
            at = arrival - USUAL_AGE
            if "time_of_validity" in report:
                sent = report["time_of_transmission"] * 1e-6
                age = sent - report["time_of_validity"] * 1e-6
                if not 0 <= age <= MAX_AGE:
                    return
                at = self._clock.local(sent, arrival) - age
            offset = self._settings.offset
            self._instruments.velocity(to_world(self._mounting, velocity), at, offset)
            if report["altitude"] > 0:
                self._instruments.count("dvl altitude")
                self._instruments.altitude(report["altitude"] * self._downward + offset[2], at)

    def _listen(self, closing: threading.Event) -> None:
        address = self._settings.host, self._settings.port
        while not closing.is_set():
            with (
                contextlib.suppress(OSError, UnicodeError),
                socket.create_connection(address, timeout=SILENCE) as connection,
                connection.makefile("rb") as lines,
            ):
                while (line := lines.readline(MAX_LINE)) and not closing.is_set():
                    self.take(line, time.monotonic())
            closing.wait(RETRY)
