"""Finding a skill by a shipped vehicle's name or by its folder."""

from __future__ import annotations  # so that signatures can be read before the lazy imports

from pathlib import Path
from typing import TYPE_CHECKING

from vehicle.errors import InputError
from vehicle.files import unknown_name
from vehicle.spec import VehicleSpec, load_vehicle

if TYPE_CHECKING:
    from skills.learned.policy import LearnedSkill

SHIPPED = Path(__file__).with_name("shipped")
SKILL_FILE = "skill.safetensors"
AVOIDANCE_FILE = "avoidance.safetensors"


def skill_folder(name: str | Path) -> Path:
    """Return the folder of a shipped skill, named after its vehicle, or else the folder `name`."""
    shipped = sorted(folder.name for folder in SHIPPED.iterdir() if folder.is_dir())
    if isinstance(name, str) and name.lower() in shipped:
        return SHIPPED / name.lower()
    path = Path(name)
    try:
        if path.is_dir():
            return path
        if path.exists():
            # Any other file would stand for the skill beside it, which is not the one asked for.
            if path.name not in (SKILL_FILE, AVOIDANCE_FILE):
                raise InputError(f"a skill is a folder that holds a {SKILL_FILE}", path)
            return path.parent
    except OSError as error:
        raise InputError(f"cannot read this skill: {error.strerror}", path) from None
    if isinstance(name, str) and len(path.parts) == 1:
        raise InputError(
            f"{unknown_name('skill', name, shipped)} Or give a trained skill's folder."
        )
    raise InputError("there is no such skill folder", path)


def load_skill(name: str | Path, spec: VehicleSpec | Path | str | None = None) -> LearnedSkill:
    """Load a shipped vehicle's skill, or the folder that `divetree train --out` wrote.

    With `spec`, refuse a skill that does not fit that vehicle.
    """
    # Imported here so that the light parts of this package load without numba.
    from skills.learned.saved import SavedSkill, misfit

    saved = SavedSkill.read(skill_folder(name))
    trained, spec = saved.record.vehicle, None if spec is None else load_vehicle(spec)
    if spec is not None and (reason := misfit(trained, spec)):
        raise InputError(
            f"this skill was trained on '{trained.name}' and does not fit '{spec.name}': {reason}. "
            "Train one for this vehicle with `divetree train`.",
            name,
        )
    return saved.skill()
