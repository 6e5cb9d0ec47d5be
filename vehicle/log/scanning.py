"""Reading MCAP, whether it is whole, cut short or damaged.

The `mcap` library decodes the records. Its reader is not used, since that spends several
microseconds on each message and stops at the first damaged chunk.
"""

import re
import struct
import zlib
from collections.abc import Iterator
from contextlib import suppress
from io import SEEK_CUR, BytesIO
from typing import IO

import numpy as np
import zstandard
from mcap import records
from mcap.data_stream import ReadDataStream
from mcap.opcode import Opcode
from mcap.stream_reader import get_chunk_data_stream
from mcap.writer import MCAP0_MAGIC

from vehicle.log.container import DATA_END, RECORD_HEAD, Messages

MAX_RECORD = 256 * 2**20  # bytes, also after decompression

_MESSAGE_START = struct.Struct("<BQH4xQ8x")  # opcode, length, channel and log time
# How the two records that have checksums begin: a chunk up to the name of its compression, and an
# attachment up to its own name.
_RECORD_START = re.compile(
    rb"\x06.{36}(?:\x04\0\0\0zstd|\x03\0\0\0lz4)|\x09.{25}\0\0\0\w{1,20}\.json", re.DOTALL
)
_SEARCH_BLOCK = 2**16  # bytes


class McapScan:
    """Goes once through an MCAP file, giving its attachments and the messages of each chunk."""

    def __init__(self, file: IO[bytes]) -> None:
        if file.read(len(MCAP0_MAGIC)) != MCAP0_MAGIC:
            raise ValueError("not an MCAP file")
        self._file = file
        self._topics: dict[int, str] = {}
        self.damaged = False  # whether a part was passed over

    def __iter__(self) -> Iterator[records.Attachment | list[Messages]]:
        # Damage to a length misleads all that follows, so the search for the next one starts
        # within the last record that passed its checksum.
        unread, lost = self._file.tell(), False
        while True:
            place = self._file.tell()
            try:
                opcode, length = RECORD_HEAD.unpack(head := self._file.read(RECORD_HEAD.size))
                if head == DATA_END[: RECORD_HEAD.size]:
                    self.damaged |= lost or not self._topics_agree()
                    return
                found = self._record(opcode, length)
            except OSError:
                raise
            except Exception:  # each decoder and decompressor has errors of its own
                if (start := self._next_record(unread)) is None:
                    return  # the file was cut short, or is still being written
                unread, lost = self._file.seek(start) + 1, True
                continue
            if found is not None:
                self.damaged |= lost
                unread = place + 1
                yield found

    def _record(self, opcode: int, length: int) -> records.Attachment | list[Messages] | None:
        # A power cut can leave zeros, which are no opcode, where the last write should be.
        if not opcode or length > MAX_RECORD or len(content := self._file.read(length)) < length:
            raise ValueError("no whole record starts here")
        if opcode == Opcode.ATTACHMENT:
            return _attachment(content)
        if opcode == Opcode.CHUNK:
            return self._messages(_unpacked(content))
        if opcode == Opcode.CHANNEL:
            self._messages(RECORD_HEAD.pack(opcode, length) + content)
        return None

    def _topics_agree(self) -> bool:
        """Channels have no checksum, but the index that ends a whole file repeats them."""
        used = dict(self._topics)
        self._file.seek(len(DATA_END) - RECORD_HEAD.size, SEEK_CUR)
        with suppress(Exception):  # the ticks need no index
            opcode, length = RECORD_HEAD.unpack(self._file.read(RECORD_HEAD.size))
            while opcode in (Opcode.SCHEMA, Opcode.CHANNEL):
                self._record(opcode, length)
                opcode, length = RECORD_HEAD.unpack(self._file.read(RECORD_HEAD.size))
        return all(self._topics[number] == topic for number, topic in used.items())

    def _next_record(self, start: int) -> int | None:
        """Return the first place from `start` on that looks like the start of a record."""
        while True:
            self._file.seek(start)
            block = self._file.read(_SEARCH_BLOCK)
            if match := _RECORD_START.search(block):
                return start + match.start()
            if len(block) < _SEARCH_BLOCK:
                return None
            start += _SEARCH_BLOCK - 64  # more than the pattern's length

    def _messages(self, content: bytes) -> list[Messages]:
        found: dict[int, tuple[list[int], list[bytes]]] = {n: ([], []) for n in self._topics}
        # This loop runs five times a tick, so every record is first read as if it were a message.
        unpack, head, message = _MESSAGE_START.unpack_from, _MESSAGE_START.size, int(Opcode.MESSAGE)
        end, size, content = 0, len(content), content + bytes(head)
        while end < size:
            opcode, length, number, stamp = unpack(content, start := end)
            end += 9 + length
            if opcode == message:
                stamps, bodies = found[number]
                stamps.append(stamp)
                bodies.append(content[start + head : end])
            elif opcode == Opcode.CHANNEL:
                channel = records.Channel.read(ReadDataStream(BytesIO(content[start + 9 : end])))
                self._topics[channel.id] = channel.topic
                found.setdefault(channel.id, ([], []))
        return [
            Messages(self._topics[number], np.array(stamps, np.int64), bodies)
            for number, (stamps, bodies) in found.items()
            if bodies
        ]


def _attachment(record: bytes) -> records.Attachment:
    if int.from_bytes(record[-4:], "little") not in (0, zlib.crc32(record[:-4])):
        raise ValueError("the attachment fails its checksum")
    attachment: records.Attachment = records.Attachment.read(ReadDataStream(BytesIO(record)))
    return attachment


def _unpacked(record: bytes) -> bytes:
    chunk = records.Chunk.read(ReadDataStream(BytesIO(record)))
    declared = zstandard.frame_content_size(chunk.data) if chunk.compression == "zstd" else 0
    if max(chunk.uncompressed_size, declared) > MAX_RECORD:
        raise ValueError("the chunk is too large")
    stream, length = get_chunk_data_stream(chunk, validate_crc=True)
    return stream.read(length)
