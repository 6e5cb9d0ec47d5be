"""Finding a vehicle file by its shipped name or its path."""

import difflib
from pathlib import Path

from vehicle.errors import InputError
from vehicle.files import read_yaml
from vehicle.spec.vehicle import VehicleSpec

SHIPPED = Path(__file__).with_name("shipped")


def shipped_vehicles() -> list[str]:
    return sorted(file.stem for file in SHIPPED.glob("*.yaml"))


def vehicle_path(name: str | Path, folder: Path = Path()) -> Path:
    """Return the file of a shipped vehicle, or the path `name` relative to `folder`."""
    shipped = shipped_vehicles()
    if isinstance(name, str) and name.lower() in shipped:
        return SHIPPED / f"{name.lower()}.yaml"
    path = folder / name
    if path.suffix or path.is_file():
        return path
    nearest = difflib.get_close_matches(str(name).lower(), shipped, n=1)
    hint = f"Did you mean '{nearest[0]}'? " if nearest else ""
    raise InputError(
        f"unknown vehicle '{name}'. {hint}Give one of {', '.join(shipped)}, or a vehicle file."
    )


def load_vehicle(name: VehicleSpec | str | Path, folder: Path = Path()) -> VehicleSpec:
    """Load a shipped vehicle by name, or a vehicle file by its path relative to `folder`.

    One that is loaded already is returned as it is, so that a call can take any of the three.
    """
    if isinstance(name, VehicleSpec):
        return name
    return read_yaml(vehicle_path(name, folder), VehicleSpec)
