"""JSON as a `Document`, so that errors in it name their line as those in YAML do."""

import bisect
import json
import re
from collections.abc import Callable
from json import decoder, scanner
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict
from pydantic.alias_generators import to_camel

from vehicle.errors import InputError
from vehicle.files import Document
from vehicle.files.document import Marks

MAX_VALUES = 2_000_000

Scan = Callable[[str, int], tuple[Any, int]]


class ForeignModel(BaseModel):
    """Part of another tool's JSON: keys are in camel case, and unknown ones are its own affair."""

    model_config = ConfigDict(alias_generator=to_camel, allow_inf_nan=False, defer_build=True)


def parse_json(text: str, path: Path) -> Document:
    if text.count(",") > MAX_VALUES:
        raise InputError(f"the file holds more than {MAX_VALUES:,} values", path)
    marker = _Marker(text, path)
    try:
        return Document(path, marker.decode(text), marker.marks)
    except json.JSONDecodeError as error:
        cause = f"not valid JSON at column {error.colno}: {error.msg.lower().removesuffix(' at')}"
        if not text[error.pos :].strip() or error.msg.startswith("Unterminated"):
            cause += ". The file seems to be cut short"
        elif text[error.pos] in ("/", "#", "`", "]", "}"):
            cause += ". JSON has no comments, no ``` lines, and no comma before a closing bracket"
        raise InputError(cause, path, error.lineno) from None
    except RecursionError:
        raise InputError("the JSON is nested too deeply", path) from None


class _Marker(json.JSONDecoder):
    """The standard parser, noting where each value of an object or array begins."""

    def __init__(self, text: str, path: Path) -> None:
        # No plan needs an integer beyond a float's precision, and a huge one is slow to read.
        super().__init__(
            parse_int=lambda digits: int(digits) if len(digits) < 16 else float(digits)
        )
        self.marks: Marks = {}
        self._path = path
        self._line_ends = [match.start() for match in re.finditer("\n", text)]
        self.parse_object, self.parse_array = self._object, self._array
        self.scan_once = scanner.py_make_scanner(self)  # type: ignore[attr-defined]

    def _noting(self, scan: Scan, marks: list[tuple[Path, int]]) -> Scan:
        def scan_and_note(text: str, index: int) -> tuple[Any, int]:
            marks.append((self._path, bisect.bisect(self._line_ends, index) + 1))
            return scan(text, index)

        return scan_and_note

    def _array(self, place: tuple[str, int], scan: Scan) -> tuple[Any, int]:
        marks: list[tuple[Path, int]] = []
        values, end = decoder.JSONArray(place, self._noting(scan, marks))  # type: ignore[attr-defined]
        self.marks[id(values)] = dict(enumerate(marks))
        return values, end

    def _object(self, place: tuple[str, int], strict: bool, scan: Scan, *_: Any) -> tuple[Any, int]:
        marks: list[tuple[Path, int]] = []
        noting = self._noting(scan, marks)
        pairs, end = decoder.JSONObject(place, strict, noting, None, list)  # type: ignore[attr-defined]
        values: dict[str, Any] = {}
        self.marks[id(values)] = marked = {}
        for (key, value), mark in zip(pairs, marks, strict=True):
            if key in values and values[key] != value:
                raise InputError(f"duplicate key {key[:60]!r}", *mark)
            values[key], marked[key] = values.get(key, value), mark
        return values, end
