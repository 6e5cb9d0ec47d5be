"""Reading `dive.mcap` into arrays, whole or a part at a time, whether or not it was closed."""

import json
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import reduce
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from mcap.records import Attachment
from pydantic import ValidationError

from vehicle.errors import InputError
from vehicle.interfaces import Event
from vehicle.log import channels
from vehicle.log.channels import Columns
from vehicle.log.container import Messages
from vehicle.log.header import FORMAT, Header
from vehicle.log.samples import SAMPLE_TOPICS, decode_samples, select_rows
from vehicle.log.scanning import McapScan

LOG_NAME = "dive.mcap"
HEADER = "header.json"
SUMMARY = "summary.json"
PART_TICKS = 500


@dataclass
class Ticks:
    """Consecutive ticks. `state` also has `utc`, in seconds since 1970."""

    state: Columns
    control: Columns
    truth: Columns  # empty for a real dive
    events: list[Event]
    # The raw samples that arrived on these ticks, by the lower-case name of each `Sensor`:
    # `time`, `received`, `status` and the sensor's `VALUE_NAMES`, with one row per sample.
    samples: dict[str, Columns]

    @property
    def actual(self) -> Columns:
        """The best knowledge of the motion: the truth where there is one."""
        return self.truth or self.state

    def row_at(self, time: float) -> int:
        """The tick of an event: the last one that is not after it."""
        return max(0, int(np.searchsorted(self.state["time"], time + 1e-5)) - 1)


@dataclass
class Dive(Ticks):
    header: Header
    summary: dict[str, Any] | None  # None if the dive was cut short
    damaged: bool = False  # whether a part of the file was passed over


def log_in(path: Path | str) -> Path:
    """Return the log that a path stands for: itself, or the one in that folder."""
    return Path(path, LOG_NAME) if is_folder(path) else Path(path)


def is_folder(path: Path | str) -> bool:
    """`Path.is_dir` raises for a path that is forbidden or too long; opening it says more."""
    return os.path.isdir(path)  # noqa: PTH112


class DiveReader:
    """Reads the header at once, and gives the ticks in parts, so that memory stays flat.

    `summary` and `damaged` are known once the parts have been gone through.
    """

    def __init__(self, path: Path | str, fields: Iterable[str] | None = None) -> None:
        """`path` is a log, or the folder that holds one. Naming the `fields` is faster.

        Among `fields`, "samples" stands for the samples of all sensors.
        """
        self._fields = None if fields is None else {"time", *fields}
        self.path = log_in(path)
        self.summary: dict[str, Any] | None = None
        self.damaged = False
        self.header = self._read_header()
        self.channels = channels.build_tick_channels(self.header)

    def __iter__(self) -> Iterator[Ticks]:
        held: defaultdict[str, list[Messages]] = defaultdict(list)
        started = False
        early_samples: dict[str, Columns] = {}
        for item in self._scan():
            if isinstance(item, Attachment):
                if item.name == SUMMARY:
                    self.summary = self._parsed(item)
                continue
            for run in item:
                held[run.topic].append(run)
            counts = {sum(len(run.bodies) for run in held[own.topic]) for own in self.channels}
            if len(counts) == 1 and counts.pop() >= PART_TICKS:
                yield _assign_samples(self._decoded(held), early_samples)
                held.clear()
                started = True
        if held["/state"]:
            yield _assign_samples(self._decoded(held), early_samples)
        elif not started:
            why = "it is damaged" if self.damaged else "the dive never started"
            raise InputError(f"the log has no ticks: {why}", self.path)

    def since_launch(self) -> Iterator[Ticks]:
        """Give the parts with times counted from the first tick, as people are shown them."""
        launch = None
        for part in self:
            launch = float(part.state["time"][0]) if launch is None else launch
            for columns in filter(None, [part.state, part.control, part.truth]):
                columns["time"] = (columns["time"] - launch).round(channels.DECIMALS)
            for columns in part.samples.values():
                for name in "time", "received":
                    columns[name] = (columns[name] - launch).round(channels.DECIMALS)
            part.events = [
                replace(event, time=round(event.time - launch, channels.DECIMALS))
                for event in part.events
            ]
            yield part

    def _scan(self) -> Iterator[Attachment | list[Messages]]:
        try:
            with self.path.open("rb") as file:
                scan = McapScan(file)
                yield from scan
                self.damaged = scan.damaged
        except OSError as error:
            raise InputError(f"cannot read it: {error.strerror}", self.path) from error
        except ValueError as error:
            raise InputError(f"{error}: give the {LOG_NAME} of a dive", self.path) from error

    def _parsed(self, attachment: Attachment) -> dict[str, Any]:
        try:
            return dict(json.loads(attachment.data))
        except (ValueError, TypeError, RecursionError) as error:
            raise InputError(f"its {attachment.name} is damaged", self.path) from error

    def _read_header(self) -> Header:
        found = (i for i in self._scan() if isinstance(i, Attachment) and i.name == HEADER)
        if (attachment := next(found, None)) is None:
            raise InputError(
                "it holds no dive: it is cut short, damaged, or from another program", self.path
            )
        fields = self._parsed(attachment)
        if "format" not in fields:
            raise InputError("it holds no dive: it is from another program", self.path)
        if fields["format"] not in range(1, FORMAT + 1):
            raise InputError(
                f"the log has format {fields['format']}, and this divetree reads formats "
                f"1 to {FORMAT}: upgrade divetree",
                self.path,
            )
        try:
            return Header.model_validate(fields)
        except ValidationError as error:
            first = error.errors()[0]
            place = ".".join(map(str, first["loc"]))
            raise InputError(f"its header's {place} is wrong: {first['msg']}", self.path) from error

    def _decoded(self, held: defaultdict[str, list[Messages]]) -> Ticks:
        def bodies(topic: str) -> list[bytes]:
            return list(chain.from_iterable(run.bodies for run in held[topic]))

        try:
            found = {
                own.topic: own.decode(bodies(own.topic), self._fields) for own in self.channels
            }
            events = list(map(channels.decode_event, bodies(channels.EVENTS)))
            samples = {
                sensor.name.lower(): decode_samples(sensor, bodies(topic))
                for sensor, topic in SAMPLE_TOPICS.items()
                if self._fields is None or "samples" in self._fields
            }
        except (ValueError, TypeError, AttributeError, OverflowError) as error:
            raise InputError(f"a message does not fit its schema: {error}", self.path) from error
        if not all(np.isfinite(columns["time"]).all() for columns in found.values()):
            raise InputError("a message does not fit its schema: it has no time", self.path)
        found["/state"]["utc"] = np.concatenate([run.stamps for run in held["/state"]]) / 1e9
        if len({len(columns["time"]) for columns in found.values()}) > 1:
            found = self._whole_ticks(found)
        state = found["/state"]
        if "ranges" in state:
            state["ranges"][state["ranges"] == channels.NO_ECHO] = np.inf
        return Ticks(state, found["/control"], found.get("/truth", {}), events, samples)

    def _whole_ticks(self, found: dict[str, Columns]) -> dict[str, Columns]:
        """Another tool's chunks may part a tick's messages, and a cut then loses only some."""
        shared = reduce(np.intersect1d, (columns["time"] for columns in found.values()))
        if not len(shared):
            raise InputError(f"{', '.join(found)} do not have a message for each tick", self.path)
        whole = {}
        for topic, columns in found.items():
            _, rows, _ = np.intersect1d(columns["time"], shared, return_indices=True)
            whole[topic] = {name: column[rows] for name, column in columns.items()}
        return whole


def _assign_samples(part: Ticks, early_samples: dict[str, Columns]) -> Ticks:
    """Give `part` the samples of its own ticks, and keep those of later ticks in `early_samples`.

    Another tool's chunks may end between the ticks that one message of samples covers.
    """
    for name, columns in part.samples.items():
        if name in early_samples:
            columns = _joined([early_samples.pop(name), columns])
        if (early := columns["received"] > part.state["time"][-1]).any():
            early_samples[name], columns = select_rows(columns, early), select_rows(columns, ~early)
        part.samples[name] = columns
    return part


def read_dive(path: Path | str) -> Dive:
    """Read a whole log. Each hour at 10 Hz takes about 45 MB."""
    reader = DiveReader(path)
    parts = list(reader)
    return Dive(
        state=_joined(part.state for part in parts),
        control=_joined(part.control for part in parts),
        truth=_joined(part.truth for part in parts),
        events=[event for part in parts for event in part.events],
        samples={name: _joined(part.samples[name] for part in parts) for name in parts[0].samples},
        header=reader.header,
        summary=reader.summary,
        damaged=reader.damaged,
    )


def _joined(parts: Iterable[Columns]) -> Columns:
    pieces = list(parts)
    return {name: np.concatenate([piece[name] for piece in pieces]) for name in pieces[0]}
