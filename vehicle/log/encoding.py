"""Encoding rows of floats as JSON messages, in compiled code.

A JSON library needs a dict for each message, which costs several times the rest of the log.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import orjson
from numpy.typing import NDArray

from vehicle.compiled import compiled
from vehicle.log.channels import DECIMALS, Channel, FieldKind
from vehicle.state import Array, Records

ByteArray = NDArray[np.uint8]

_NUMBER, _BOOLEAN, _STRING = range(3)
_KINDS = {"number": _NUMBER, "boolean": _BOOLEAN, "string": _STRING}
_MEMBER_DTYPE = np.dtype([(name, np.int64) for name in ("kind", "width", "decimals")])
# A template's literals are these, then the prefix of each member, then the batch's strings.
_KEYWORDS = b"null", b"false", b"true"
_NULL, _FALSE, _TRUE, _SUFFIX, _FIRST_PREFIX = range(5)
_NEWLINE, _COMMA, _MINUS, _POINT, _ZERO, _EXPONENT, _OPEN, _CLOSE = b"\n,-.0e[]"
_MAX_DIGITS = 18  # that always fit an int64
_POWERS_OF_TEN = 10 ** np.arange(_MAX_DIGITS + 1)
_MAX_VALUE_BYTES = 32  # a sign, the digits, a point, an exponent, a comma and brackets


class Member(NamedTuple):
    """One value of a message. It is omitted, with its `prefix`, if no part of it is finite."""

    prefix: bytes
    kind: FieldKind = "number"
    width: int = 0  # the length of an array; 0 for a scalar
    decimals: int = DECIMALS


class MessageTemplate:
    """A JSON message as a sequence of `members`, followed by `suffix`."""

    def __init__(self, members: Sequence[Member], suffix: bytes) -> None:
        self._literals = [*_KEYWORDS, suffix, *(member.prefix for member in members)]
        records = [(_KINDS[member.kind], member.width, member.decimals) for member in members]
        self._members = np.array(records, _MEMBER_DTYPE)
        self._column_count = sum(max(1, member.width) for member in members)
        self.encode(np.empty((0, self._column_count)))  # loads the kernel before the loop starts

    def encode(self, rows: Array, strings: Sequence[bytes] = ()) -> list[bytes]:
        """Return one message per row. A string member's column holds indices into `strings`."""
        if rows.shape[1] != self._column_count:
            raise ValueError(f"expected {self._column_count} columns, got {rows.shape[1]}")
        literals = [*self._literals, *strings]
        offsets = np.cumsum([0, *map(len, literals)])
        max_length = (
            offsets[len(self._literals)]
            + self._column_count * _MAX_VALUE_BYTES
            + np.count_nonzero(self._members["kind"] == _STRING) * max(map(len, strings), default=0)
        )
        output = np.empty(len(rows) * max_length, np.uint8)
        text = np.frombuffer(b"".join(literals), np.uint8)
        rows = np.ascontiguousarray(rows, float)
        length = _write_messages(output, rows, self._members, text, offsets)
        return output[:length].tobytes().split(b"\n")[:-1]


class ChannelEncoder:
    """Encodes the columns of a `Channel`: arrays of numbers, and sequences of strings or None."""

    def __init__(self, channel: Channel) -> None:
        self.channel = channel
        members = [
            Member(b'%b"%b":' % (b"," if index else b"{", name.encode()), kind, width or 0)
            for index, (name, _, width, kind) in enumerate(channel.fields)
        ]
        self._template = MessageTemplate(members, b"}")

    def encode(self, columns: Mapping[str, Any]) -> list[bytes]:
        strings: list[bytes] = []
        numeric_columns = []
        for field in self.channel.fields:
            column = columns[field.name]
            if field.kind == "string":
                indices: dict[str | None, float] = dict.fromkeys(column, math.nan)
                for text in filter(None, indices):
                    indices[text] = len(strings)
                    strings.append(orjson.dumps(text.encode(errors="replace").decode()))
                column = np.fromiter(map(indices.__getitem__, column), float, len(column))
            numeric_columns.append(column)
        return self._template.encode(np.column_stack(numeric_columns), strings)


@compiled
def _scale_to_integer(magnitude: float, decimals: int) -> tuple[int, int, int]:
    """Return `magnitude` as its digits, how many of them are decimals, and a power of ten."""
    scaled = magnitude * _POWERS_OF_TEN[decimals]
    if scaled < _POWERS_OF_TEN[_MAX_DIGITS]:
        return int(np.rint(scaled)), decimals, 0
    exponent, decimals = int(math.log10(magnitude)), _MAX_DIGITS - 3
    return int(magnitude / 10.0**exponent * _POWERS_OF_TEN[decimals]), decimals, exponent


@compiled
def _write_messages(
    output: ByteArray, rows: Array, members: Records, text: ByteArray, offsets: NDArray[np.int64]
) -> int:
    """Write one line per row, and return the number of bytes written.

    The helpers are closures, which numba inlines: a call would count references to each array.
    Indices are unsigned, which skips numba's test for negative ones.
    """

    def write_byte(position: int, byte: Any) -> int:
        output[np.uint64(position)] = byte
        return position + 1

    def write_literal(position: int, index: int) -> int:
        start, length = offsets[index], offsets[index + 1] - offsets[index]
        for offset in range(length):
            write_byte(position + offset, text[np.uint64(start + offset)])
        return int(position + length)

    def write_digits(position: int, number: int, decimals: int) -> int:
        """Write `number / 10**decimals`, without trailing zeros."""
        digit_count = decimals + 1
        while digit_count <= _MAX_DIGITS and number >= _POWERS_OF_TEN[digit_count]:
            digit_count += 1
        point = position + digit_count - decimals
        remainder, ten = np.uint64(number), np.uint64(10)
        for index in range(point + decimals, position - 1, -1):
            if index != point:
                write_byte(index, remainder % ten + np.uint64(_ZERO))
                remainder //= ten
        write_byte(point, _POINT)
        last = point + decimals
        while output[np.uint64(last)] == _ZERO:
            last -= 1
        return point if last == point else last + 1

    position, first_string = 0, _FIRST_PREFIX + len(members)
    for row in range(len(rows)):
        stop = 0
        for index in range(len(members)):
            member = members[index]
            start, stop = stop, stop + max(1, member.width)
            present = False
            for column in range(start, stop):
                present |= math.isfinite(rows[row, column])
            if not present:
                continue
            position = write_literal(position, _FIRST_PREFIX + index)
            for column in range(start, stop):
                if member.width:
                    position = write_byte(position, _OPEN if column == start else _COMMA)
                value = rows[row, column]
                if not math.isfinite(value):
                    position = write_literal(position, _NULL)
                elif member.kind == _STRING:
                    position = write_literal(position, first_string + int(value))
                elif member.kind == _BOOLEAN:
                    position = write_literal(position, _TRUE if value else _FALSE)
                else:
                    digits, decimals, exponent = _scale_to_integer(abs(value), member.decimals)
                    write_byte(position, _MINUS)  # overwritten unless the value is negative
                    position += (value < 0) & (digits > 0)
                    position = write_digits(position, digits, decimals)
                    if exponent:
                        position = write_digits(write_byte(position, _EXPONENT), exponent, 0)
            if member.width:
                position = write_byte(position, _CLOSE)
        position = write_byte(write_literal(position, _SUFFIX), _NEWLINE)
    return position
