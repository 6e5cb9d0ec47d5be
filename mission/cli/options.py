"""The arguments and options that mean the same in every command."""

from pathlib import Path
from typing import Annotated

import typer

_SEED = typer.Option(help="Of every random draw: one seed gives one result.", metavar="N")
_VEHICLE = typer.Option(help="A shipped vehicle's name, or a vehicle file.", metavar="NAME")

ScenarioArgument = Annotated[Path, typer.Argument(help="The scenario file.", metavar="SCENARIO")]
LogArgument = Annotated[
    Path, typer.Argument(help="A dive.mcap, or the folder that holds it.", metavar="LOG")
]

JsonOption = Annotated[bool, typer.Option("--json", help="Print one JSON object and nothing else.")]
FolderOption = Annotated[
    Path, typer.Option(help="Where results go: DIR-2 if DIR is in use.", metavar="DIR")
]
SeedOption = Annotated[int, _SEED]
OtherSeedOption = Annotated[int | None, _SEED]  # in place of a file's own
VehicleOption = Annotated[str, _VEHICLE]
OtherVehicleOption = Annotated[str | None, _VEHICLE]  # in place of a skill's or a run's own
SkillOption = Annotated[
    str | None,
    typer.Option(help="learned, pid or a folder, in place of the scenario's.", metavar="NAME"),
]

HardwareOption = Annotated[
    Path | None,
    typer.Option(help="Use the real vehicle that this link file names.", metavar="LINK"),
]
ArmOption = Annotated[bool, typer.Option("--arm", help="Let a real vehicle's thrusters move.")]
GuiOption = Annotated[bool, typer.Option("--gui", help="Show PyBullet's window.")]
SpeedOption = Annotated[
    float | None,
    typer.Option(help="Simulate at this multiple of real time; 1 when watched.", metavar="X"),
]
ConsoleOption = Annotated[bool, typer.Option("--console", help="Serve the operator's page.")]
ConsoleHostOption = Annotated[str, typer.Option(help="Its address.", metavar="HOST")]
ConsolePortOption = Annotated[
    int, typer.Option(help="Its port; 0 for a free one.", min=0, max=65535, metavar="PORT")
]
