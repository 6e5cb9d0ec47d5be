"""`divetree export`: a dive for other programs."""

from pathlib import Path
from typing import Annotated

import typer

from mission.cli.options import JsonOption, LogArgument
from mission.cli.output import json_output, say
from mission.printing import printable


def export(
    log: LogArgument,
    out: Annotated[
        Path | None,
        typer.Option(help="The file to write. By default, beside the log.", metavar="FILE"),
    ] = None,
    form: Annotated[
        str | None,
        typer.Option(
            "--format",
            help="csv (a row a tick), events (a row an event), samples (a row a raw sample), "
            "geojson or kml. By default, the suffix of --out, or csv.",
            metavar="NAME",
        ),
    ] = None,
    origin: Annotated[
        str | None,
        typer.Option(metavar="LAT,LON", help="Where north 0, east 0 lies, in degrees."),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Write a dive as CSV, or its track and payload events as GeoJSON or KML."""
    place = None if origin is None else _degrees(origin)
    with json_output(as_json) as emit:
        from mission.report.export import export_log
        from vehicle.log.reader import DiveReader

        reader = DiveReader(log)
        written = export_log(reader, out, form, place)
        emit({"file": str(written), "whole": reader.summary is not None and not reader.damaged})
    if reader.damaged:
        say("warning: part of the log is damaged, and its ticks are missing")
    if reader.summary is None:
        say("warning: the log ends early: the dive is still going, or was cut short")
    if not as_json:
        print(printable(f"Wrote {written}"))


def _degrees(text: str) -> tuple[float, float]:
    try:
        latitude, longitude = map(float, text.split(","))
    except ValueError:
        raise typer.BadParameter("write it like 55.9097,-3.3203", param_hint="--origin") from None
    return latitude, longitude
