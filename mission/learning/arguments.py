"""What those calls take: a file's content may be given as its path, as plain data or as a model."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import BaseModel
from pydantic_core import to_json

from vehicle.errors import InputError
from vehicle.files import read_yaml
from vehicle.files.parsing import parse
from vehicle.spec import VehicleSpec, shipped_vehicles

Written = Mapping[str, Any] | Path | str


def model_of[Model: BaseModel](
    given: Model | Written, model: type[Model], name: str = "settings"
) -> Model:
    if isinstance(given, model):
        return given
    if isinstance(given, Path | str):
        return read_yaml(given, model)
    if isinstance(given, BaseModel):
        raise InputError(f"{name} must be {model.__name__}, not {type(given).__name__}")
    try:
        # As a file, so that it is read by the same rules and refused in the same words.
        return parse(to_json(given, fallback=str), Path(name)).validate(model)
    except InputError as error:
        raise InputError(error.cause, name) from None


def check_minutes(minutes: float | None) -> None:
    if minutes is not None and not 0 < minutes < math.inf:
        raise InputError(f"--minutes must be a positive number, not {minutes:g}")


def skill_name(skill: Path | str | None, spec: VehicleSpec | None) -> Path | str:
    """Return `pid`, or what `load_skill` takes. `learned`, like no skill, is the shipped one."""
    word = skill.lower() if isinstance(skill, str) else None
    if skill is not None and word not in ("learned", "pid"):
        return skill
    if spec is None:
        raise InputError("give --vehicle, a trained skill's folder as --skill, or both")
    if word != "pid" and spec.name not in shipped_vehicles():
        raise InputError(
            f"no learned skill ships for '{spec.name}': train one with `divetree train`, and name "
            "its folder"
        )
    return "pid" if word == "pid" else spec.name
