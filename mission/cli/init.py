"""`divetree init`: write a starter folder."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from mission.printing import printable

DESCRIPTION = """\
  mission.yaml           a short dive in a pool
  vehicle.yaml           the vehicle's model: edit it to match yours
  link.yaml              how to reach the real vehicle
  scenario.schema.json   completion and checks in an editor
  scenarios/             examples of every kind of mission"""


def init(
    folder: Annotated[Path, typer.Argument(help="Where to write.", metavar="DIR")] = Path(),
    vehicle: Annotated[
        str, typer.Option(help="bluerov2_heavy, bluerov2 or nessie.", metavar="NAME")
    ] = "bluerov2_heavy",
) -> None:
    """Write a starter folder: a scenario, a vehicle, a link file and examples."""
    from mission.starter.folder import write_starter

    scenario, *_ = write_starter(folder, vehicle)
    print(printable(f"Wrote to {folder.absolute()}:\n{DESCRIPTION}"))
    print(printable(f"Next: divetree run {shlex.quote(str(scenario))}"))
