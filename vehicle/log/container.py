"""Writing MCAP (mcap.dev/spec) so that a crash or a full disk leaves a valid file.

The `mcap` library encodes the records. Its writer is not used, since that leaves the file without
an end until it is closed and cannot go on after a failed write, and it frames each
message by itself, at several times the cost of a batch.
"""

import contextlib
import os
import struct
import zlib
from collections import Counter
from collections.abc import Mapping, Sequence
from io import FileIO
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import zstandard
from mcap import records
from mcap.data_stream import RecordBuilder
from mcap.opcode import Opcode
from mcap.writer import MCAP0_MAGIC
from numpy.typing import NDArray

RECORD_HEAD = struct.Struct("<BQ")  # opcode, length
_MESSAGE_HEAD = np.dtype(
    [
        ("opcode", "u1"),
        ("length", "<u8"),
        ("channel", "<u2"),
        ("sequence", "<u4"),
        ("log_time", "<u8"),
        ("publish_time", "<u8"),
    ]
)

Stamps = NDArray[np.int64]  # ns since 1970, UTC


class Messages(NamedTuple):
    """A run of messages on one topic."""

    topic: str
    stamps: Stamps
    bodies: Sequence[bytes]


class Schema(NamedTuple):
    name: str
    text: bytes  # JSON Schema


def _encoded(*parts: records.McapRecord) -> bytes:
    builder = RecordBuilder()
    for part in parts:
        part.write(builder)
    return bytes(builder.end())


DATA_END = _encoded(records.DataEnd(0))
_UNINDEXED_END = DATA_END + _encoded(records.Footer(0, 0, 0)) + MCAP0_MAGIC


class McapFile:
    """Appends to an MCAP file of JSON messages. A method that raises OSError has added nothing."""

    def __init__(
        self, file: FileIO, library: str, topics: Mapping[str, Schema], sync_each_write: bool
    ) -> None:
        """Without `sync_each_write`, only `finish` waits for the data to reach the disk."""
        self._file, self._sync_each_write = file, sync_each_write
        self._channels = {topic: number for number, topic in enumerate(topics, start=1)}
        schemas = {schema: n for n, schema in enumerate(dict.fromkeys(topics.values()), start=1)}
        self._schema_count = len(schemas)
        self._definitions = _encoded(
            *(records.Schema(n, s.text, "jsonschema", s.name) for s, n in schemas.items()),
            *(
                records.Channel(self._channels[topic], topic, "json", {}, schemas[schema])
                for topic, schema in topics.items()
            ),
        )
        # Small records wait here until a write succeeds, so that a full disk cannot lose them.
        self._waiting = MCAP0_MAGIC + _encoded(records.Header("", library)) + self._definitions
        self._end = 0
        self._indexes = {kind: bytearray() for kind in ("chunk", "attachment", "metadata")}
        self._totals: Counter[str] = Counter()
        self._counts: Counter[int] = Counter()
        self._span: tuple[int, int] | None = None
        self._compressor = zstandard.ZstdCompressor(level=1)

    def attach(self, name: str, stamp: int, text: bytes) -> None:
        """Add a JSON attachment, which goes out with the next write."""
        kind = "application/json"
        record = _encoded(records.Attachment(stamp, stamp, name, kind, text))
        place = self._place()
        self._index(
            "attachment",
            records.AttachmentIndex(place, len(record), stamp, stamp, len(text), name, kind),
        )
        self._waiting += record

    def describe(self, name: str, facts: dict[str, str]) -> None:
        """Add a metadata record, which goes out with the next write."""
        record = _encoded(records.Metadata(name, facts))
        self._index("metadata", records.MetadataIndex(self._place(), len(record), name))
        self._waiting += record

    def write(self, runs: Sequence[Messages]) -> None:
        """Write what is waiting, and these messages as one chunk in time order."""
        runs = [run for run in runs if run.bodies]
        if not runs:
            self._append(b"")
            return
        content, heads, offsets = self._framed(runs)
        first, last = int(heads["log_time"][0]), int(heads["log_time"][-1])
        packed = self._compressor.compress(content)
        data = _encoded(
            records.Chunk("zstd", packed, last, first, zlib.crc32(content), len(content))
        )
        start, length, index_offsets, indexes = self._place(), len(data), {}, bytearray()
        for channel in (self._channels[run.topic] for run in runs):
            own = heads["channel"] == channel
            entries = np.column_stack([heads["log_time"][own], offsets[own]]).astype("<u8")
            index_offsets[channel] = start + length + len(indexes)
            indexes += RECORD_HEAD.pack(Opcode.MESSAGE_INDEX, 6 + entries.nbytes)
            indexes += struct.pack("<HI", channel, entries.nbytes) + entries.tobytes()
        self._append(data + indexes)
        index = records.ChunkIndex(
            chunk_length=length,
            chunk_start_offset=start,
            compression="zstd",
            compressed_size=len(packed),
            message_end_time=last,
            message_index_length=len(indexes),
            message_index_offsets=index_offsets,
            message_start_time=first,
            uncompressed_size=len(content),
        )
        self._index("chunk", index)
        self._counts.update({self._channels[run.topic]: len(run.bodies) for run in runs})
        earliest, latest = self._span or (first, last)
        self._span = min(earliest, first), max(latest, last)

    def finish(self) -> None:
        """Replace the plain end of the file by one with an index."""
        first, last = self._span or (0, 0)
        statistics = records.Statistics(
            attachment_count=self._totals["attachment"],
            channel_count=len(self._channels),
            channel_message_counts=self._counts,
            chunk_count=self._totals["chunk"],
            message_count=self._counts.total(),
            message_end_time=last,
            message_start_time=first,
            metadata_count=self._totals["metadata"],
            schema_count=self._schema_count,
        )
        footer = records.Footer(self._place() + len(DATA_END), 0, 0)
        summary: list[bytes | bytearray] = [
            self._definitions,
            _encoded(statistics),
            *self._indexes.values(),
        ]
        self._sync_each_write = True
        self._append(b"", b"".join([DATA_END, *summary, _encoded(footer), MCAP0_MAGIC]))

    def _place(self) -> int:
        return self._end + len(self._waiting)

    def _index(self, kind: str, index: records.McapRecord) -> None:
        self._indexes[kind] += _encoded(index)
        self._totals[kind] += 1

    def _framed(self, runs: Sequence[Messages]) -> tuple[bytes, NDArray[Any], NDArray[np.uint64]]:
        """Return the message records joined in time order, with their heads and offsets."""
        bodies = list(chain.from_iterable(run.bodies for run in runs))
        sizes = np.fromiter(map(len, bodies), np.uint64, len(bodies))
        heads = np.zeros(len(bodies), _MESSAGE_HEAD)
        heads["opcode"] = Opcode.MESSAGE
        heads["length"] = sizes + (_MESSAGE_HEAD.itemsize - RECORD_HEAD.size)
        heads["channel"] = np.repeat(
            [self._channels[run.topic] for run in runs], [len(run.bodies) for run in runs]
        )
        heads["log_time"] = heads["publish_time"] = np.concatenate([run.stamps for run in runs])
        order = np.argsort(heads["log_time"], kind="stable")
        heads, sizes = heads[order], sizes[order] + _MESSAGE_HEAD.itemsize
        pieces = [b""] * (2 * len(bodies))
        pieces[0::2] = heads.view(f"V{_MESSAGE_HEAD.itemsize}").tolist()
        pieces[1::2] = map(bodies.__getitem__, order.tolist())
        return b"".join(pieces), heads, (np.cumsum(sizes) - sizes).astype(np.uint64)

    def _append(self, data: bytes, ending: bytes = _UNINDEXED_END) -> None:
        """Write over the end of the file, and end it again."""
        try:
            self._write_at_end(self._waiting + data + ending)
        except OSError:
            with contextlib.suppress(OSError):
                self._write_at_end(_UNINDEXED_END if self._end else b"")
                self._file.truncate()
            raise
        self._end += len(self._waiting) + len(data)
        self._waiting = b""
        if self._sync_each_write:
            with contextlib.suppress(OSError):  # some network and container file systems cannot
                os.fsync(self._file.fileno())

    def _write_at_end(self, data: bytes) -> None:
        self._file.seek(self._end)
        rest = memoryview(data)
        while rest:
            rest = rest[self._file.write(rest) :]
