"""`divetree import`: turn another tool's plan into a scenario."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from mission.cli.options import JsonOption, VehicleOption
from mission.cli.output import json_output
from mission.printing import printable


def import_(
    plan: Annotated[
        Path,
        typer.Argument(
            help="A .plan, QGC WPL 110, GeoJSON, KML, KMZ, GPX or CSV file.", metavar="PLAN"
        ),
    ],
    vehicle: VehicleOption,
    out: Annotated[Path, typer.Option(help="The scenario to write.", metavar="SCENARIO")],
    depth: Annotated[
        float | None,
        typer.Option(
            help="The depth of positions whose level is airborne or missing.", metavar="M"
        ),
    ] = None,
    spacing: Annotated[
        float | None, typer.Option(help="Survey polygons with lines this far apart.", metavar="M")
    ] = None,
    columns: Annotated[
        str | None,
        typer.Option(help="A table's columns in order, as time,lat,lon,depth.", metavar="NAMES"),
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace the scenario.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Turn a plan from another tool into a scenario, and list what is dropped."""
    with json_output(as_json) as emit:
        from mission.importing.converting import import_plan
        from mission.preview.text import estimates, verdict

        imported = import_plan(
            plan, vehicle, out, depth=depth, spacing=spacing, columns=columns or (), replace=force
        )
        reviewed = imported.review
        remarks = {"readings": imported.readings, "dropped": imported.dropped}
        written = {"format": 1, "scenario": str(out), "waypoints": imported.waypoints}
        emit(written | remarks | {"check": reviewed.as_json()})
        if not as_json:
            counted = [f"{imported.waypoints:,} waypoints"] if imported.waypoints else []
            figures = counted + [f"{name} {text}" for name, text in estimates(reviewed).items()]
            lines = [f"Wrote {out}: {', '.join(figures)}", *imported.remarks()]
            lines += [*reviewed.listed(), f"Check: {verdict(reviewed)}"]
            check = shlex.join(["divetree", "check", str(out)])
            lines.append(f"Next: give it the site's `world` and `limits`, and run {check}")
            print(printable("\n".join(lines)))
