"""The base of every model that is read from a file, and its strict numbers."""

import difflib
import re
from collections.abc import Iterable
from functools import cache, lru_cache
from typing import Annotated, Any, ClassVar, Literal, get_args, get_origin

from pydantic import BaseModel, ConfigDict, Field, model_validator

from vehicle.errors import InputError

SEEDS = 2**63

Number = Annotated[float, Field(strict=True, allow_inf_nan=False)]
Positive = Annotated[Number, Field(gt=0)]
NonNegative = Annotated[Number, Field(ge=0)]
Count = Annotated[int, Field(strict=True, ge=1)]
Seed = Annotated[int, Field(strict=True, ge=0, lt=SEEDS)]

# The keys and indices that lead to a value.
Place = tuple[str | int, ...]


def check_seed(seed: int | None) -> None:
    if seed is not None and not 0 <= seed < SEEDS:
        raise InputError(f"a seed is from 0 to 2**63 - 1, not {seed}")


class Blank(dict[str, Any]):
    """What follows a key with nothing after it: an empty section, but never a number or null."""


class FieldError(ValueError):
    """Raised by a validator to blame one place below the value that it checks."""

    def __init__(self, cause: str, *place: str | int) -> None:
        super().__init__(cause)
        self.place = place


def fold(name: object) -> str:
    """Return a name as models spell it: `Max-Depth` and `max depth` are both `max_depth`."""
    return str(name).strip().lower().replace("-", "_").replace(" ", "_")


def shorten(value: object) -> str:
    text = str(value)
    return text if len(text) <= 60 else f"{text[:57]}..."


# One misspelling may be repeated in thousands of waypoints.
_close_matches = lru_cache(maxsize=256)(difflib.get_close_matches)


def unknown_name(kind: str, name: object, valid: Iterable[str]) -> str:
    """Say that `name` is no known `kind`, with the nearest valid name and all the others."""
    text, valid = shorten(name), tuple(valid)
    if re.search(r":\S", text):
        return f"unknown {kind} '{text}': put a space after the colon"
    if kind == "key" and text.isdigit():
        return f"unknown key '{text}': write decimals with a point, since a comma separates entries"
    nearest = _close_matches(fold(text), valid, n=1, cutoff=0.55)
    hint = f" Did you mean '{nearest[0]}'?" if nearest else ""
    choices = f"Choose from: {', '.join(valid[:40])}." if valid else "There are none here."
    return f"unknown {kind} '{text}'.{hint} {choices}"


class FileModel(BaseModel):
    """Immutable, and refuses unknown keys. Letter case in keys and choices does not matter."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        defer_build=True,
    )

    # The field that a bare value goes to, so that `dive: 2` can stand for `dive: {depth: 2}`.
    shorthand: ClassVar[str | None] = None

    @model_validator(mode="before")
    @classmethod
    def _match_names(cls, data: Any) -> Any:
        if cls.shorthand and not isinstance(data, dict | cls):
            data = {cls.shorthand: data}
        if not isinstance(data, dict):
            return data
        keys, matched = _keys_of(cls), {}
        for written, value in data.items():
            key = written if written in keys else fold(written)
            if key not in keys:
                raise FieldError(unknown_name("key", written, keys), written)
            if key in matched:
                raise FieldError(f"duplicate key '{key}'", written)
            choices, is_list = keys[key]
            if choices and isinstance(value, str) and fold(value) in choices:
                value = fold(value)
            matched[key] = [] if is_list and isinstance(value, Blank) else value
        return matched


@cache
def _keys_of(model: type[BaseModel]) -> dict[str, tuple[frozenset[str], bool]]:
    """Return, by key, the words that it accepts and whether it holds a list."""
    return {
        field.alias or name: (
            _choices(field.annotation),
            get_origin(field.annotation) in (list, tuple),
        )
        for name, field in model.model_fields.items()
    }


def _choices(annotation: Any) -> frozenset[str]:
    if get_origin(annotation) is Literal:
        return frozenset(word for word in get_args(annotation) if isinstance(word, str))
    return frozenset().union(*map(_choices, get_args(annotation)))
