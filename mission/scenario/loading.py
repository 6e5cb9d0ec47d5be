"""From a file to a `Scenario`."""

from pathlib import Path

from mission.scenario.expansion import expand
from mission.scenario.schema import Scenario
from vehicle.errors import InputError
from vehicle.files import Document, read_document, unknown_name
from vehicle.files.models import fold
from vehicle.spec import load_vehicle, shipped_vehicles

BUILT_IN_SKILLS = ("learned", "pid")


def load_scenario(path: Path | str) -> Scenario:
    """Read and validate a scenario, with the files that it names. Raises `InputError`."""
    document = expand(read_document(path))
    if isinstance(document.data, dict):
        _resolve_paths(document)
        if not any(fold(key) == "name" for key in document.data):
            document.data["name"] = Path(path).stem[:200]
    return Scenario.from_document(document)


def _resolve_paths(document: Document) -> None:
    """Load or locate what the scenario names, relative to the file that names it."""
    for key, value in document.data.items():
        if not isinstance(value, str):
            continue
        folder = document.mark(key)[0].parent
        try:
            if fold(key) in ("vehicle", "simulated_vehicle"):
                document.data[key] = load_vehicle(value, folder)
            elif fold(key) in ("skill", "avoidance"):
                document.data[key] = locate_skill(value, folder)
        except InputError as error:
            if error.line is not None:
                raise
            raise document.error(f"{fold(key)}: {error}", key) from None


def locate_skill(name: Path | str, folder: Path = Path()) -> str:
    """Return a built-in skill's name, or the absolute path of a trained skill's folder."""
    if isinstance(name, str) and name.lower() in (*BUILT_IN_SKILLS, *shipped_vehicles()):
        return name.lower()
    try:
        if (folder / name).exists():
            return str((folder / name).resolve())
    except OSError as error:
        raise InputError(f"cannot read that folder: {error.strerror}") from None
    raise InputError(
        f"{unknown_name('skill', name, BUILT_IN_SKILLS)} No such folder exists either."
    )
