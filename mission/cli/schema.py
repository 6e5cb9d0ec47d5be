"""`divetree schema`: describe the scenario format."""

from pathlib import Path
from typing import Annotated

import typer

from mission.printing import printable


def schema(
    markdown: Annotated[
        bool, typer.Option("--markdown", help="Give the reference for people instead.")
    ] = False,
    out: Annotated[Path | None, typer.Option(help="Write it to this file.", metavar="FILE")] = None,
) -> None:
    """Print the JSON Schema of scenarios, for editors."""
    from mission.scenario.json_schema import schema_text
    from mission.scenario.reference import scenario_reference
    from vehicle.files import check_output, write_atomically

    text = scenario_reference() if markdown else schema_text()
    if out is None:
        print(text, end="")
    else:
        check_output(out, b"# Scenario reference" if markdown else b'"$schema": "https://json-s')
        write_atomically(out, text.encode())
        print(printable(f"Wrote {out}"))
