"""Writing `dive.mcap`, as an observer of the control loop."""

import contextlib
import json
import os
import queue
import threading
import time
from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np

from vehicle.errors import InputError
from vehicle.interfaces import Tick
from vehicle.log import channels
from vehicle.log.buffer import TickBuffer
from vehicle.log.container import McapFile, Messages, Stamps
from vehicle.log.encoding import ChannelEncoder
from vehicle.log.foxglove import FoxgloveTopics
from vehicle.log.header import Header
from vehicle.log.reader import HEADER, SUMMARY
from vehicle.log.samples import SAMPLE_TOPICS, build_sample_schema, encode_samples

FLUSH_PERIOD = 0.4  # s of host time, so that a power cut costs under a second
CHUNK_TICKS = 500
BACKLOG = 300  # chunks that may wait for a slow disk: two minutes of a real dive
SIMULATED_BACKLOG = 8
CLOSING_TIME = 10.0  # s that a stalled disk is given at the end of a real dive


class DiveLog:
    """Logs every tick that it is called with. Use it as a context manager.

    The loop's thread only copies and encodes; another one compresses and writes. A real dive never
    waits for the disk, and no failure of the disk raises: `problem` then says what was lost.
    """

    def __init__(self, path: Path, header: Header) -> None:
        self.problem: str | None = None
        self._path, self._simulated = path, header.simulated
        tick_channels = channels.build_tick_channels(header)
        self._encoders = list(map(ChannelEncoder, tick_channels))
        self._buffer = TickBuffer(tick_channels, CHUNK_TICKS)
        self._foxglove = FoxgloveTopics(header)
        self._events: list[tuple[int, bytes]] = []  # each with the index of its row
        self._detections: list[tuple[int, bytes]] = []
        self._epoch: int | None = None  # ns of UTC at which the vehicle's clock read zero
        self._due = 0.0
        try:
            self._file = path.open("xb", buffering=0)
        except OSError as error:
            raise InputError(f"cannot create the log: {error.strerror}", path) from error
        topics = {channel.topic: channel.schema for channel in tick_channels}
        topics |= {topic: build_sample_schema(sensor) for sensor, topic in SAMPLE_TOPICS.items()}
        topics[channels.EVENTS] = channels.EVENT_SCHEMA
        topics[channels.DETECTIONS] = channels.DETECTION_SCHEMA
        topics |= self._foxglove.schemas
        self._mcap = McapFile(
            self._file, f"divetree {header.version}", topics, sync_each_write=not header.simulated
        )
        self._mcap.attach(HEADER, time.time_ns(), header.model_dump_json().encode())
        self._mcap.describe("dive", _facts(header))
        self._summary: Mapping[str, Any] | None = None
        self._free_slots = threading.Semaphore(SIMULATED_BACKLOG if header.simulated else BACKLOG)
        self._jobs: queue.SimpleQueue[Callable[[], None] | None] = queue.SimpleQueue()
        self._jobs.put(partial(self._mcap.write, []))
        self._jobs.put(partial(_sync_name, path))
        self._disk = threading.Thread(target=self._serve_disk, name="dive log", daemon=True)
        self._disk.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __call__(self, tick: Tick) -> None:
        state = tick.state
        if self._epoch is None:
            self._epoch = time.time_ns() - round(state.time * 1e9)
        index = self._buffer.tick_count
        self._buffer.append(tick)
        for event in tick.events:
            self._events.append((index, channels.encode_event(event)))
        for detection in state.detections:
            self._detections.append((index, channels.encode_detection(state.time, detection)))
        if index + 1 >= CHUNK_TICKS or time.monotonic() >= self._due:
            self._submit_chunk()

    def flush(self) -> None:
        """Return once every tick so far is in the file. A real dive's loop must not wait so."""
        self._submit_chunk()
        written = threading.Event()
        self._jobs.put(written.set)
        written.wait()

    def conclude(self, summary: Mapping[str, Any]) -> None:
        """Record how the dive ended. Views show its `outcome` and `reason` as the verdict."""
        self._summary = summary

    def close(self) -> None:
        if not self._disk.is_alive():
            return
        self._submit_chunk()
        self._jobs.put(self._finish)
        self._jobs.put(None)
        self._disk.join(None if self._simulated else CLOSING_TIME)
        if self._disk.is_alive():
            self.problem = f"{self._path} is incomplete: the disk has stopped answering"

    def _submit_chunk(self) -> None:
        self._due = time.monotonic() + FLUSH_PERIOD
        if not self._buffer.tick_count:
            return
        try:
            runs = self._encode()
        finally:
            self._buffer.clear()
            self._events, self._detections = [], []
        if self._free_slots.acquire(blocking=self._simulated):
            self._jobs.put(partial(self._write, runs))
        else:
            self.problem = f"{self._path} has a gap: the disk is too slow"

    @np.errstate(all="ignore")  # what is not finite is left out
    def _encode(self) -> list[Messages]:
        columns = self._buffer.build_columns()
        state = columns["/state"]
        stamps: Stamps = (state["time"] * 1e6).round().astype(np.int64) * 1000 + (self._epoch or 0)
        # Samples precede their ticks in the file, so a reader that has a tick has its samples.
        runs = [
            Messages(topic, stamps[:1], [body])
            for topic, body in encode_samples(*self._buffer.build_samples(state["time"]))
        ]
        for encoder in self._encoders:
            topic = encoder.channel.topic
            runs.append(Messages(topic, stamps, encoder.encode(columns[topic])))
        for topic, entries in (
            (channels.EVENTS, self._events),
            (channels.DETECTIONS, self._detections),
        ):
            if entries:
                indices, bodies = zip(*entries, strict=True)
                runs.append(Messages(topic, stamps[list(indices)], bodies))
        return runs + self._foxglove.encode(stamps, state, columns.get("/truth"))

    def _write(self, runs: list[Messages]) -> None:
        try:
            self._mcap.write(runs)
        finally:
            self._free_slots.release()

    def _finish(self) -> None:
        if self._summary is not None:
            summary = {**self._summary, "ended": datetime.now(UTC).isoformat()}
            self._mcap.attach(SUMMARY, time.time_ns(), json.dumps(summary, default=str).encode())
        self._mcap.write([])
        self._mcap.finish()

    def _serve_disk(self) -> None:
        with contextlib.suppress(OSError), self._file:
            for job in iter(self._jobs.get, None):
                try:
                    job()
                except OSError as error:
                    self.problem = f"{self._path} is incomplete: {error.strerror}"


def _sync_name(path: Path) -> None:
    """Syncing a new file need not save its name, nor its new folder's, from a power cut."""
    for folder in path.resolve().parents[:2]:
        with contextlib.suppress(OSError):  # not every system can
            descriptor = os.open(folder, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)


def _facts(header: Header) -> dict[str, str]:
    """The short facts of the header, for tools that list a file's metadata."""
    names = {"format", "version", "started", "name", "seed", "skill", "skill_digest"}
    facts = header.model_dump(mode="json", include=names, exclude_none=True)
    return {name: str(fact) for name, fact in facts.items()} | {"vehicle": header.vehicle.name}
