"""YAML events to plain data, in one pass that keeps line numbers and bounds the work.

Scalars follow YAML 1.2: `045` is 45, `1e-3` is a number, and `no` and `1:30` are text.
"""

import math
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, events
from ruamel.yaml.error import MarkedYAMLError
from ruamel.yaml.reader import ReaderError

from vehicle.errors import InputError
from vehicle.files.document import Document, Mark, Marks
from vehicle.files.models import Blank, shorten

MAX_NESTING = 100
MAX_VALUES = 1_000_000
MAX_ALIASED_VALUES = 200_000
MAX_MAGNITUDE = 1e19  # above any 64-bit seed, and far from overflowing when multiplied

_INTEGER = re.compile(r"[-+]?[0-9]{1,30}")
_FLOAT = re.compile(r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?")
WORDS = {
    "true": True,
    "false": False,
    "null": None,
    "~": None,
    ".nan": math.nan,
    ".inf": math.inf,
    "+.inf": math.inf,
    "-.inf": -math.inf,
}
_MERGE = "<<"


@dataclass(slots=True)
class _Open:
    """A mapping or list whose end has not been read yet."""

    value: Any
    marks: dict[Any, Mark] = field(default_factory=dict)
    anchor: str | None = None
    values_before: int = 0
    height: int = 0  # levels of nesting below it
    key: str | None = None  # read, and waiting for its value


def parse(content: bytes, path: Path) -> Document:
    builder = _Builder(path)
    try:
        for event in YAML(typ="safe").parse(content):
            builder.take(event)
    except ReaderError as error:
        line = content.count(b"\n", 0, error.position) + 1
        raise InputError(f"not UTF-8 text ({error.reason}): save it as UTF-8", path, line) from None
    except MarkedYAMLError as error:
        raise _syntax_error(error, content, path) from None
    root = builder.stack[0].value
    if not root or isinstance(root[0], Blank):
        raise InputError("the file is empty", path, 1)
    return Document(path, root[0], builder.marks)


def _syntax_error(error: MarkedYAMLError, content: bytes, path: Path) -> InputError:
    context, problem = error.context or "", error.problem or ""
    # An unclosed bracket or quote is noticed lines later: blame the place where it opens.
    unclosed = any(word in context for word in ("flow mapping", "flow seq", "quoted", "simple key"))
    line = (error.context_mark if unclosed else error.problem_mark).line + 1
    lines = content.splitlines()
    line = min(line, len(lines))
    if b"\t" in lines[line - 1] and ("tab" in problem or "cannot start" in problem):
        hint = ". Indent with spaces, not tabs"
    elif "\N{NO-BREAK SPACE}".encode() in b"".join(lines[max(0, line - 2) : line]):
        hint = ". This line or the one above has a no-break space: type a plain one"
    elif lines[line - 1].startswith(b"```"):
        hint = ". Remove the ``` lines around it"
    elif "unexpected ':'" in problem:
        hint = ". Put a space after the colon, or quotes around text that contains one"
    elif "block" in context or "not allowed" in problem:
        hint = ". Check the indentation, and put quotes around text that contains ': '"
    else:
        hint = ""
    return InputError(f"not valid YAML: {problem} {context}".rstrip() + hint, path, line)


class _Builder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.stack = [_Open([])]
        self.marks: Marks = {}
        self.anchors: dict[str, tuple[Any, int, int]] = {}  # the value, its size and its height
        self.values = 0
        self.aliased_values = 0
        self.line = 1

    def take(self, event: Any) -> None:
        kind = type(event)
        self.line = event.start_mark.line + 1
        if kind is events.ScalarEvent:
            self._scalar(event)
        elif kind is events.MappingStartEvent:
            self._open({}, event)
        elif kind is events.SequenceStartEvent:
            self._open([], event)
        elif kind is events.MappingEndEvent or kind is events.SequenceEndEvent:
            self._close()
        elif kind is events.AliasEvent:
            self._alias(event.anchor)
        elif kind is events.DocumentStartEvent and event.version and tuple(event.version) < (1, 2):
            raise self._error("remove the %YAML 1.1 directive: under it, a heading of 045 is 37")

    def _error(self, cause: str) -> InputError:
        return InputError(cause, self.path, self.line)

    def _refuse_tag(self, event: Any) -> None:
        if event.ctag is not None:
            raise self._error(f"YAML tags such as '{shorten(event.tag)}' are not supported")

    def _scalar(self, event: Any) -> None:
        self._refuse_tag(event)
        top, text = self.stack[-1], event.value
        if top.key is None and type(top.value) is dict:
            if text in top.marks:
                _, first = top.marks[text]
                raise self._error(f"duplicate key '{shorten(text)}', first given on line {first}")
            top.key, top.marks[text] = text, (self.path, self.line)
            return
        value = text if event.style else self._resolve(text)
        if event.anchor:
            self.anchors[event.anchor] = (value, 1, 0)
        self._add(value)

    def _resolve(self, text: str) -> Any:
        if not text:
            return Blank()
        if not _FLOAT.fullmatch(text):
            return WORDS.get(text.lower(), text)
        number = int(text) if _INTEGER.fullmatch(text) else float(text)
        if abs(number) > MAX_MAGNITUDE:
            raise self._error(f"the number {shorten(text)} is too large")
        return number

    def _add(self, value: Any) -> None:
        self.values += 1
        if self.values > MAX_VALUES:
            raise self._error(f"the file holds more than {MAX_VALUES:,} values")
        top = self.stack[-1]
        if type(top.value) is list:
            if len(self.stack) == 1 and top.value and not isinstance(value, Blank):
                raise self._error("a second YAML document starts here: remove the '---' above")
            top.marks[len(top.value)] = self.path, self.line
            top.value.append(value)
        elif top.key is None:
            raise self._error("a key must be a plain name; check for doubled braces or brackets")
        else:
            top.value[top.key], top.key = value, None

    def _open(self, value: Any, event: Any) -> None:
        self._refuse_tag(event)
        self._check_nesting(1)
        opened = _Open(value, anchor=event.anchor, values_before=self.values)
        self._add(value)
        self.stack.append(opened)
        self.marks[id(value)] = opened.marks
        self.anchors.pop(event.anchor, None)

    def _close(self) -> None:
        closed = self.stack.pop()
        if _MERGE in closed.marks:
            self._merge(closed)
        self.stack[-1].height = max(self.stack[-1].height, closed.height + 1)
        if closed.anchor:
            size = self.values - closed.values_before
            self.anchors[closed.anchor] = (closed.value, size, closed.height + 1)

    def _merge(self, mapping: _Open) -> None:
        merged = mapping.value.pop(_MERGE)
        for source in merged if isinstance(merged, list) else [merged]:
            if type(source) is not dict:
                raise InputError("'<<' merges mappings only", *mapping.marks[_MERGE])
            for key in [key for key in source if key not in mapping.value]:
                mapping.value[key], mapping.marks[key] = source[key], self.marks[id(source)][key]

    def _alias(self, anchor: str) -> None:
        if anchor not in self.anchors:
            name = shorten(anchor)
            raise self._error(f"the alias *{name} needs an anchor &{name} that ends before it")
        value, size, height = self.anchors[anchor]
        self.aliased_values += size
        if self.aliased_values > MAX_ALIASED_VALUES:
            raise self._error(f"aliases expand to more than {MAX_ALIASED_VALUES:,} values")
        self._check_nesting(height)
        self.values += size - 1
        self._add(value)
        self.stack[-1].height = max(self.stack[-1].height, height)

    def _check_nesting(self, more: int) -> None:
        if len(self.stack) - 1 + more > MAX_NESTING:
            raise self._error(f"nested more than {MAX_NESTING} levels deep")
