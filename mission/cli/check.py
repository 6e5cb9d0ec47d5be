"""`divetree check`: validate and preview a scenario, flying nothing."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from mission.cli.options import JsonOption, ScenarioArgument
from mission.cli.output import NOT_AS_EXPECTED, json_output
from mission.printing import printable


def check(
    scenario: ScenarioArgument,
    as_json: JsonOption = False,
    out: Annotated[
        Path | None,
        typer.Option("--out", "--map", help="Write the map as a page.", metavar="FILE.html"),
    ] = None,
    start: Annotated[
        str | None,
        typer.Option("--from", help="Check the way to this step too.", metavar="STEP"),
    ] = None,
    resume: Annotated[
        Path | None,
        typer.Option(help="Check the way to where this folder's dive stopped too.", metavar="DIR"),
    ] = None,
    hardware: Annotated[
        Path | None,
        typer.Option(help="Check the vehicle of this link file too, unarmed.", metavar="LINK"),
    ] = None,
    fix: Annotated[
        bool,
        typer.Option("--fix", help="Write the autopilot parameters that the check says to change."),
    ] = False,
) -> None:
    """Check a scenario's route, time and energy without flying it, and draw its map."""
    with json_output(as_json) as emit:
        from mission.preview.review import check_scenario, read_fix_noise
        from mission.preview.text import describe
        from vehicle.errors import InputError

        if fix and hardware is None:
            raise InputError("--fix is for a real vehicle: name its link file with --hardware")
        reviewed = check_scenario(
            scenario,
            out,
            start=start,
            resume=resume,
            real=bool(hardware),
            fix_noise=read_fix_noise(hardware),
        )
        result = reviewed.as_json()
        if not as_json:
            print(printable(describe(reviewed)), flush=True)
        if out is not None:
            print(printable(f"The map is in {out}"))
        if hardware is not None:
            from rich.console import Console

            from mission.deployment import check_hardware
            from mission.running.controllers import chosen_skill

            loaded = reviewed.course.scenario
            preflight = check_hardware(loaded, hardware, chosen_skill(loaded), fix=fix)
            result |= {
                "hardware": preflight.as_json(),
                "passed": reviewed.passed and preflight.passed,
            }
            if not as_json:
                Console().print("", preflight, sep="\n")
        emit(result)
        if result["passed"] and not (hardware or start or resume or as_json):
            print(printable(f"Next: {shlex.join(['divetree', 'rehearse', str(scenario)])}"))
    if not result["passed"]:
        raise typer.Exit(NOT_AS_EXPECTED)
