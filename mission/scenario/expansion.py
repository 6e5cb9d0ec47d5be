"""Included files and subtrees, written out as plain steps before validation.

Every value keeps the file and line where it was written, so that errors point there.
"""

from pathlib import Path
from typing import Any

from mission.steps import Step
from vehicle.errors import InputError
from vehicle.files import Document, read_document, unknown_name
from vehicle.files.document import Mark, describe
from vehicle.files.models import Blank, fold
from vehicle.files.parsing import MAX_NESTING

MAX_INCLUDES = 200
MAX_GROWTH = 500_000  # values beyond those that are written in the files
CALL_SIZE = 10  # what the sequence that stands for a call counts as
STEP_LISTS = ("mission", "do", "then", "monitors", "sequence", "fallback")

Arguments = dict[str, tuple[Any, Mark]]


def expand(document: Document) -> Document:
    if not isinstance(document.data, dict):
        return document
    expander = _Expander(document)
    data = expander.with_includes(document.data, (document.path.resolve(),))
    expander.define(data)
    return Document(document.path, expander.copy(data, None, (), 0), document.marks)


def _key(mapping: dict[str, Any], name: str) -> str | None:
    return next((key for key in mapping if fold(key) == name), None)


def _size(document: Document) -> int:
    return sum(map(len, document.marks.values()))


class _Expander:
    def __init__(self, document: Document) -> None:
        self.marks = document.marks
        self.subtrees: dict[str, dict[str, Any]] = {}
        # Marks go by the identity of containers, so every one must outlive the expansion.
        self.files: dict[Path, Document] = {}
        self.kept: list[Any] = []
        self.includes = 0
        self.room = MAX_GROWTH + _size(document)

    def error(self, cause: str, container: Any, key: str | int) -> InputError:
        return InputError(cause, *self.marks[id(container)][key])

    def read(self, container: Any, key: str | int, open_files: tuple[Any, ...]) -> Document:
        """Read the file that `container[key]` names, relative to the file that names it."""
        name, (parent, _) = container[key], self.marks[id(container)][key]
        if not isinstance(name, str) or "\0" in name:
            raise self.error(f"include needs a file name, not {describe(name)}", container, key)
        path = parent.parent / name
        try:
            if path not in self.files:
                self.files[path] = read_document(path)
                self.marks.update(self.files[path].marks)
                self.room += _size(self.files[path])
        except InputError as error:
            raise error if error.line else self.error(f"include: {error}", container, key) from None
        if path.resolve() in open_files:
            raise self.error(f"{name} includes itself", container, key)
        if len(self.files) > MAX_INCLUDES:
            raise self.error(f"more than {MAX_INCLUDES} files are included", container, key)
        return self.files[path]

    def with_includes(self, data: dict[str, Any], open_files: tuple[Path, ...]) -> dict[str, Any]:
        """Lay a file's own settings over those of the files that it includes, in order."""
        key = _key(data, "include")
        if key is None:
            return data
        names = data[key]
        places = (
            [(names, i) for i in range(len(names))] if isinstance(names, list) else [(data, key)]
        )
        merged: dict[str, Any] = {}
        for container, at in places:
            self.includes += 1
            if self.includes > MAX_INCLUDES:
                raise self.error(f"more than {MAX_INCLUDES} files are included", container, at)
            other = self.read(container, at, open_files)
            if not isinstance(other.data, dict):
                raise self.error(
                    "a list of steps is included as a step: `- include:`", container, at
                )
            inner = self.with_includes(other.data, (*open_files, other.path.resolve()))
            merged = self.overlay(merged, inner, levels=2)
        merged = self.overlay(merged, data, levels=2)
        del merged[key]
        return merged

    def overlay(self, under: dict[str, Any], over: dict[str, Any], levels: int) -> dict[str, Any]:
        """Merge sections key by key, so that adding one limit does not drop the others."""
        merged, marks = dict(under), dict(self.marks.get(id(under), {}))
        earlier = {fold(key): key for key in under}
        for key, value in over.items():
            below = merged.pop(earlier.pop(fold(key)), None) if fold(key) in earlier else None
            if levels > 1 and isinstance(below, dict) and isinstance(value, dict):
                value = self.overlay(below, value, levels - 1)
            merged[key], marks[key] = value, self.marks[id(over)][key]
        self.marks[id(merged)] = marks
        self.kept.append(merged)
        return merged

    def define(self, data: dict[str, Any]) -> None:
        key = _key(data, "subtrees")
        if key is None:
            return
        if not isinstance(data[key], dict):
            raise self.error("subtrees must map each name to its steps", data, key)
        subtrees = data.pop(key)
        self.kept.append(subtrees)
        for name, body in subtrees.items():
            if fold(name) in (*Step.members, "include", *self.subtrees):
                raise self.error(f"the name '{name}' is taken by another step", subtrees, name)
            if not isinstance(body, dict):
                body = self.mapping({"do": body}, self.marks[id(subtrees)][name])
            for part in body:
                if fold(part) not in ("parameters", "do"):
                    raise self.error(unknown_name("key", part, ("parameters", "do")), body, part)
            if not isinstance(body.get(_key(body, "do") or ""), list):
                raise self.error(f"the subtree '{name}' needs a list of steps", subtrees, name)
            self.subtrees[fold(name)] = body

    def mapping(self, mapping: dict[str, Any], mark: Mark) -> dict[str, Any]:
        self.marks[id(mapping)] = dict.fromkeys(mapping, mark)
        self.kept.append(mapping)
        return mapping

    def copy(
        self,
        value: Any,
        arguments: Arguments | None,
        chain: tuple[Any, ...],
        depth: int,
        steps: bool = False,
    ) -> Any:
        """Copy a value with its parameters filled in; `steps` says that it is a list of steps."""
        if type(value) not in (dict, list):
            return value
        is_list, written = isinstance(value, list), self.marks[id(value)]
        copied, marks = {}, {}
        for key, item in enumerate(value) if is_list else value.items():
            mark, scope = written[key], arguments
            self.room -= 1
            if self.room < 0 or depth > MAX_NESTING:
                limit = f"{MAX_GROWTH:,} values or {MAX_NESTING} levels"
                raise InputError(f"subtrees and includes expand to more than {limit}", *mark)
            if arguments is not None and isinstance(item, str) and item.startswith("$"):
                if fold(item[1:]) not in arguments:
                    raise InputError(unknown_name("parameter", item[1:], arguments), *mark)
                (item, mark), scope = arguments[fold(item[1:])], None
            if steps and is_list:
                copied[key] = self.step(item, mark, scope, chain, depth + 1)
            else:
                copied[key] = self.copy(item, scope, chain, depth + 1, fold(key) in STEP_LISTS)
            marks[key] = mark
        result = list(copied.values()) if is_list else copied
        self.marks[id(result)] = marks
        self.kept.append(result)
        return result

    def step(
        self, item: Any, mark: Mark, arguments: Arguments | None, chain: tuple[Any, ...], depth: int
    ) -> Any:
        """Copy one step. A call or an include becomes a labelled sequence."""
        call = self.mapping({item: Blank()}, mark) if isinstance(item, str) else item
        if not isinstance(call, dict) or len(call) != 1:
            return self.copy(item, arguments, chain, depth)
        (name,) = call
        if fold(name) in Step.members:
            return self.copy(item, arguments, chain, depth)
        self.room -= CALL_SIZE
        link: Path | str  # what would be a loop if it came round again
        call = self.copy(call, arguments, chain, depth)
        if fold(name) == "include":
            other = self.read(call, name, chain)
            if not isinstance(other.data, list):
                raise InputError(f"{call[name]} must hold just a list of steps", *mark)
            label, steps, link = other.path.stem, other.data, other.path.resolve()
        elif (label := fold(name)) in self.subtrees:
            if label in chain:
                raise InputError(f"the subtree '{name}' calls itself", *mark)
            body, link = self.subtrees[label], label
            steps, arguments = body[_key(body, "do") or ""], self.bind(body, call, name)
        else:
            valid = sorted([*Step.members, *self.subtrees, "include"])
            raise InputError(unknown_name("step", name, valid), *mark)
        steps = self.copy(steps, arguments, (*chain, link), depth + 2, steps=True)
        settings = self.mapping({"label": label[:100], "do": steps}, mark)
        return self.mapping({"sequence": settings}, mark)

    def bind(self, body: dict[str, Any], call: dict[str, Any], name: str) -> Arguments:
        """Match the values of a call to the parameters of its subtree."""
        key = _key(body, "parameters")
        declared = Blank() if key is None else body[key]
        if isinstance(declared, list) and all(isinstance(word, str) for word in declared):
            declared = self.mapping(dict.fromkeys(declared, Blank()), self.marks[id(body)][key])
        if not isinstance(declared, dict):
            raise self.error(
                "parameters must be a list of names, or names with defaults", body, key or ""
            )
        given = call[name]
        if not isinstance(given, dict):
            raise self.error(f"{name} takes its parameters by name, as {{name: value}}", call, name)
        arguments = {
            fold(at): (value, self.marks[id(declared)][at]) for at, value in declared.items()
        }
        for at, value in given.items():
            if fold(at) not in arguments:
                raise self.error(f"{name}: {unknown_name('parameter', at, arguments)}", given, at)
            arguments[fold(at)] = value, self.marks[id(given)][at]
        for at, (value, _) in arguments.items():
            if value is None or isinstance(value, Blank):
                raise self.error(f"{name} needs '{at}'", call, name)
        return arguments
