"""Writing a starter folder."""

from pathlib import Path

from mission.scenario.json_schema import schema_text
from vehicle.errors import InputError
from vehicle.files import unknown_name, write_atomically
from vehicle.spec.loading import shipped_vehicles, vehicle_path

ASSETS = Path(__file__).with_name("assets")
EXAMPLES = Path(__file__).parents[2] / "scenarios"  # beside the packages, in a wheel too


def write_starter(folder: Path | str, vehicle: str = "bluerov2_heavy") -> list[Path]:
    """Write a scenario, vehicle file, link file, editor schema and examples; return their paths.

    If any of those files is there with other content, nothing is written.
    """
    name = vehicle.lower()
    if name not in shipped_vehicles():
        cause = unknown_name("vehicle", vehicle, shipped_vehicles())
        raise InputError(f"{cause} For your own, start from the nearest and edit its file.")
    sources = {
        "mission.yaml": ASSETS / "mission.yaml",
        "vehicle.yaml": vehicle_path(name),
        "link.yaml": ASSETS / ("nessie_link.yaml" if name == "nessie" else "ardusub_link.yaml"),
    }
    sources |= {str(p.relative_to(EXAMPLES.parent)): p for p in sorted(EXAMPLES.rglob("*.yaml"))}
    contents = {Path(folder, file): source.read_bytes() for file, source in sources.items()}
    contents[Path(folder, "scenario.schema.json")] = schema_text().encode()
    missing = [path for path, content in contents.items() if not _is_there(path, content)]
    for path in missing:
        write_atomically(path, contents[path])
    return list(contents)


def _is_there(path: Path, content: bytes) -> bool:
    try:
        if not path.exists():
            return False
        if path.is_file() and path.stat().st_size == len(content) and path.read_bytes() == content:
            return True
    except OSError as error:
        raise InputError(f"cannot write it: {error.strerror}", path) from None
    raise InputError("this would be overwritten, so nothing was written: name a new folder", path)
