"""Parsed data that knows its lines, and turns a failed validation into a plain message."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from vehicle.errors import InputError
from vehicle.files.models import Blank, FieldError, Place, fold, shorten, unknown_name

Mark = tuple[Path, int]  # a file and a line in it
# By the id of each mapping and list: where each of its keys or items was written.
Marks = dict[int, dict[Any, Mark]]

_EXPECTED = {
    "float": "a number",
    "int": "a whole number",
    "bool": "true or false",
    "string": "text",
    "path": "a path",
    "list": "a list",
    "tuple": "a list",
    "dict": "keys with values, as in {key: value}",
    "model": "keys with values, as in {key: value}",
}
_BOUNDS = {
    "greater_than": "more than",
    "greater_than_equal": "at least",
    "less_than": "less than",
    "less_than_equal": "at most",
}
MAX_REPORTED = 10


@dataclass(frozen=True)
class Document:
    path: Path
    data: Any
    marks: Marks

    def __reduce__(self) -> tuple[Any, ...]:
        """Keep only the path in a copy, since marks go by the identity of the data."""
        return Document, (self.path, None, {})

    def mark(self, *place: str | int) -> Mark:
        """Return the file and line of a value, or of its nearest parent that was written."""
        return self._follow(place)[0]

    def error(self, cause: str, *place: str | int) -> InputError:
        return InputError(cause, *self.mark(*place))

    def validate[Model: BaseModel](self, model: type[Model]) -> Model:
        """Return the data as `model`, or raise one `InputError` that lists what is wrong."""
        self._check_format(model)
        try:
            return model.model_validate(self.data)
        except ValidationError as failure:
            errors = failure.errors(include_url=False)[: 10 * MAX_REPORTED]
        found: dict[Place, tuple[Mark, str]] = {}
        for error in errors:
            place, mark, cause = self._explain(error)
            found.setdefault(place, (mark, cause))
        # A union fails once per member, and a list whose item fails is also called too short:
        # the deepest complaint is the one that matters.
        parents = {place[:length] for place in found for length in range(len(place))}
        (mark, cause), *others = sorted(found[place] for place in found if place not in parents)
        more = [str(InputError(other, *at)) for at, other in others[: MAX_REPORTED - 1]]
        raise InputError("\n".join([cause, *more]), *mark)

    def _check_format(self, model: type[BaseModel]) -> None:
        """Refuse a newer format before its new keys are mistaken for misspellings."""
        field = model.model_fields.get("format")
        if field is None or not isinstance(self.data, dict):
            return
        written = self.data.get("format")
        if isinstance(written, int) and written > field.default:
            raise self.error(
                f"format {written} is newer than this divetree reads ({field.default}): upgrade it",
                "format",
            )

    def _follow(self, place: Place) -> tuple[Mark, Place, Any]:
        """Walk down `place`, skipping parts that were not written, such as the tags of unions."""
        value, written = self.data, []
        mark = next(iter(self.marks.get(id(value), {}).values()), (self.path, 1))
        for part in place:
            marks = self.marks.get(id(value), {}) if type(value) in (dict, list) else {}
            if part not in marks and isinstance(value, dict):
                part = next((key for key in value if fold(key) == part), part)
            if part in marks:
                mark, value = marks[part], value[part]
                written.append(part)
        return mark, tuple(written), value

    def _explain(self, error: ErrorDetails) -> tuple[Place, Mark, str]:
        raised = error.get("ctx", {}).get("error")
        mark, place, value = self._follow(error["loc"])
        name = _name(place)
        if error["type"] == "missing":
            missing = error["loc"][-1]
            lack = f"needs '{missing}'" if isinstance(missing, str) else "has too few items"
            # Counting as a child keeps one complaint per missing key, and one per short list.
            return (*place, lack), mark, f"{name or 'the file'} {lack}"
        if raised is None:
            field = error["loc"][-1] if error["loc"] else ""
            if isinstance(value, list) and error["input"] is not value and isinstance(field, str):
                name = f"{name}.{field}"  # one of several that a list stands for
            return place, mark, f"{name or 'the file'} {_complaint(error)}"
        below = raised.place if isinstance(raised, FieldError) else _mentioned(str(raised), value)
        mark, place, _ = self._follow((*error["loc"], *below))
        return place, mark, f"{name}: {raised}" if name else str(raised)


def _name(place: Place) -> str:
    """Name a value by the last two keys that lead to it, as in `goto.speed`."""
    keys = [index for index, part in enumerate(place) if isinstance(part, str)]
    if len(keys) >= 2:
        place = place[keys[-2] if keys[-2] + 1 == keys[-1] else keys[-1] :]
    parts = (f" item {part + 1}" if isinstance(part, int) else f".{part}" for part in place)
    return shorten("".join(parts).lstrip(". "))


def _mentioned(message: str, value: Any) -> Place:
    """Return the first key of `value` that a validator's message names."""
    if not isinstance(value, dict):
        return ()
    return next(((word,) for word in re.findall(r"\w+", message) if word in value), ())


def _complaint(error: ErrorDetails) -> str:
    kind, given, context = error["type"], error["input"], error.get("ctx", {})
    if kind == "finite_number":
        return f"must be a finite number, not {'NaN' if given != given else 'infinity'}"
    if kind in _BOUNDS:
        (bound,) = context.values()
        if kind == "greater_than_equal" and bound == 0:
            return f"cannot be negative, and is {given:g}"
        return f"must be {_BOUNDS[kind]} {bound:g}, not {given:g}"
    if kind == "literal_error" and isinstance(given, str) and "'" in context["expected"]:
        choices = re.findall(r"'([^']*)'", context["expected"])
        return f"has the {unknown_name('value', given, choices)}"
    if kind == "literal_error":
        return f"must be {context['expected']}, not {describe(given)}"
    if kind in ("too_short", "too_long"):
        bound = "least {min_length}" if kind == "too_short" else "most {max_length}"
        return f"must have at {bound.format(**context)} item(s), not {len(given)}"
    expected = _EXPECTED.get(kind.partition("_")[0])
    if expected and kind.endswith(("_type", "_parsing", "_from_float")):
        return f"must be {expected}, not {describe(given)}{_number_hint(expected, given)}"
    return f"is not valid: {error['msg'][0].lower()}{error['msg'][1:]}"


def _number_hint(expected: str, given: Any) -> str:
    if "number" not in expected or not isinstance(given, str):
        return ""
    if re.fullmatch(r"[-+]?\d+,\d+", given):
        return ": write decimals with a point"
    if re.match(r"[-+−]?\.?\d", given):
        return ": write a plain number, without quotes or a unit (metres, seconds or degrees)"
    return ""


def describe(value: Any) -> str:
    """Name a value in the words of someone who wrote it."""
    if value is None or isinstance(value, Blank):
        return "empty"
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, dict):
        return f"a mapping of {shorten(', '.join(map(str, value))) or 'nothing'}"
    if isinstance(value, list):
        return "a list"
    return f"the text '{shorten(value)}'" if isinstance(value, str) else shorten(value)
