"""The scenario reference as Markdown, generated from the models."""

import inspect
import json
from collections.abc import Iterator
from typing import Any, Literal, get_args, get_origin

from pydantic import BaseModel
from pydantic.fields import FieldInfo
from pydantic_core import to_jsonable_python

from mission.scenario.json_schema import FAMILIES
from mission.scenario.schema import Scenario
from mission.steps import Step
from mission.steps.settings import Moving
from vehicle.conditions import Bounded
from vehicle.files.keyed import Keyed
from vehicle.spec import VehicleSpec

PREAMBLE = """\
# Scenario reference

Generated from the models by `divetree schema --markdown`. [Writing missions](missions.md) explains
how the parts fit together, and covers `include` and `subtrees`.

Units are metres, seconds and degrees. Depth is positive down, and headings run clockwise from
north. Wherever `north` and `east` appear, `lat` and `lon` may stand for them if the scenario has an
`origin`. A key in *italics* may be given as a bare value: `dive: 2` is `dive: {depth: 2}`.
"""
# Settings that many members of a family share, and so are listed once.
SHARED: dict[type[BaseModel], str] = {
    Step: "Every step",
    Moving: "Travel settings",
    Bounded: "Bounds",
}

Sections = dict[type[BaseModel], str]  # the heading under which each model is described


def scenario_reference() -> str:
    seen: Sections = {}
    parts = [PREAMBLE, "## The file\n", *_section(Scenario, "", seen)]
    for family in FAMILIES:
        parts.append(f"## {family.__name__}s\n")
        for base, title in SHARED.items():
            if issubclass(base, family):
                parts += [f"### {title}\n", _table(base, _own_fields(base), seen)]
        for name, member in sorted(family.members.items()):
            parts += _section(member, name, seen)
    return "\n".join(parts)


def _section(model: type[BaseModel], name: str, seen: Sections) -> Iterator[str]:
    """Describe a model, and then each model within it that has not been described yet."""
    fields = _own_fields(model)
    if name:
        yield f"### `{name}`\n"
    summary = " ".join(inspect.cleandoc(model.__doc__ or "").split())
    for base, title in list(SHARED.items())[1:]:
        if issubclass(model, base):
            summary += f" Takes the [{title.lower()}](#{title.lower().replace(' ', '-')})."
    if sensor := getattr(model, "sensor", None):
        summary += f" Needs `sensors.{sensor}`."
    if summary:
        yield f"{summary.strip()}\n"
    new: Sections = {}
    for key, field in fields.items():
        for inner in filter(_is_section, _within(field.annotation)):
            if inner not in seen:
                seen[inner] = new[inner] = f"{name}.{key}".lstrip(".")
    if fields:
        yield _table(model, fields, seen)
    for inner, heading in new.items():
        yield from _section(inner, heading, seen)


def _own_fields(model: type[BaseModel]) -> dict[str, FieldInfo]:
    """Return the fields that are not shared, by key, with the required ones first."""
    shared = [base for base in SHARED if issubclass(model, base) and model is not base]
    listed = {name for base in shared for name in base.model_fields}
    fields = [(f.alias or name, f) for name, f in model.model_fields.items() if name not in listed]
    return dict(sorted(fields, key=lambda item: not item[1].is_required()))


def _table(model: type[BaseModel], fields: dict[str, FieldInfo], seen: Sections) -> str:
    rows = ["| Key | Default | Meaning |", "|---|---|---|"]
    for key, field in fields.items():
        name = f"*`{key}`*" if key == getattr(model, "shorthand", None) else f"`{key}`"
        literals = (part for part in _within(field.annotation) if get_origin(part) is Literal)
        choices = [f"`{word}`" for literal in literals for word in get_args(literal)]
        meaning = field.description or ""
        if len(choices) > 1:
            meaning = f"{meaning}: {', '.join(choices)}".lstrip(": ")
        for inner in filter(_is_section, _within(field.annotation)):
            link = f"see [`{seen[inner]}`](#{seen[inner].replace('.', '')})"
            meaning = f"{meaning}; {link}".lstrip("; ")
        rows.append(f"| {name} | {_default(field)} | {meaning} |")
    return "\n".join(rows) + "\n"


def _default(field: FieldInfo) -> str:
    if field.is_required():
        return "required"
    if field.default_factory or field.default in (None, (), []):
        return ""
    if isinstance(field.default, BaseModel):
        return ""
    text = json.dumps(to_jsonable_python(field.default)).strip('"').removesuffix(".0")
    return f"`{text}`"


def _within(annotation: Any) -> Iterator[Any]:
    yield annotation
    for argument in get_args(annotation):
        yield from _within(argument)


def _is_section(annotation: Any) -> bool:
    is_model = inspect.isclass(annotation) and issubclass(annotation, BaseModel)
    return is_model and not issubclass(annotation, Keyed | VehicleSpec)
