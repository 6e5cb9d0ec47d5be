"""`divetree report`: a dive as a page."""

from pathlib import Path
from typing import Annotated

import typer

from mission.cli.options import JsonOption
from mission.cli.output import json_output
from mission.printing import printable


def report(
    logs: Annotated[
        list[Path],
        typer.Argument(metavar="LOG", help="A dive.mcap or its folder. A second one is overlaid."),
    ],
    out: Annotated[
        Path | None,
        typer.Option(
            help="The page to write. By default, beside the first log.", metavar="FILE.html"
        ),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Write a dive as one HTML page that works offline."""
    with json_output(as_json) as emit:
        from mission.report.dive import page_for, write_report

        verdict, page = write_report(logs, out), page_for(logs, out)
        emit({"page": str(page), "headline": verdict.headline, "why": verdict.why})
    if not as_json:
        print(printable(f"{verdict.headline}\n{verdict.why}\nWrote {page}"))
