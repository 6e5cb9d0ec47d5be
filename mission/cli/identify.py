"""`divetree identify`: fit a vehicle file to dives."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from mission.cli.options import JsonOption, VehicleOption
from mission.cli.output import NOT_AS_EXPECTED, json_output
from mission.cli.progress import print_table
from mission.printing import printable


def identify(
    logs: Annotated[
        list[Path],
        typer.Argument(help="Dive logs, the folders that hold them, or CSV files.", metavar="LOG"),
    ],
    vehicle: VehicleOption,
    out: Annotated[
        Path,
        typer.Option(help="The vehicle file to write. Its page goes beside it.", metavar="FILE"),
    ],
    columns: Annotated[
        Path | None,
        typer.Option(
            help="A YAML file that maps a CSV's columns. By default, those of `export`.",
            metavar="FILE",
        ),
    ] = None,
    keep: Annotated[
        list[str] | None,
        typer.Option(
            help="Leave these as the vehicle file has them: drag, added_mass, buoyancy, trim or "
            "thrusters. Repeat it, or use commas.",
            metavar="PARTS",
        ),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Fit drag, added mass, buoyancy, trim and thruster gains to dives."""
    with json_output(as_json) as emit:
        from mission.learning import identification
        from mission.report import identification as report

        fit = identification.identify(logs, vehicle, out, columns=columns, keep=keep or ())
        page = identification.page_beside(out)
        emit(fit.summary() | {"vehicle_file": str(out), "page": str(page)})
        if not as_json:
            for table in (report.parameters_table(fit), report.errors_table(fit)):
                print_table(table, texts=1)
                print()
            verdict = report.verdict_of(fit)
            closing = [f"{verdict.headline}. {verdict.why}", f"Wrote {out} and {page}"]
            if fit.trustworthy:
                closing.append(f"Next: divetree train --vehicle {shlex.quote(str(out))} --out DIR")
            print(printable("\n".join([*report.notes_of(fit), "", *closing])))
    if not fit.trustworthy:
        raise typer.Exit(NOT_AS_EXPECTED)
