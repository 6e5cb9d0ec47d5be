"""`divetree evaluate` and `divetree tune`: a skill beside the PID, and the PID at its best."""

from pathlib import Path
from typing import Annotated

import typer

from mission.cli.options import JsonOption, OtherVehicleOption, SeedOption, VehicleOption
from mission.cli.output import json_output
from mission.cli.progress import counting, print_table
from mission.printing import printable


def evaluate(
    skill: Annotated[
        str | None,
        typer.Option(help="A skill's folder, or pid; by default the shipped one.", metavar="DIR"),
    ] = None,
    vehicle: OtherVehicleOption = None,
    vehicles: Annotated[
        int, typer.Option(help="How many fly each test.", min=1, max=4096, metavar="N")
    ] = 128,
    seed: SeedOption = 0,
    out: Annotated[
        Path | None,
        typer.Option(help="The page; evaluation.html unless --json is given.", metavar="FILE"),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Score a skill beside the PID, and plot its step responses. By default, on its own vehicle."""
    with json_output(as_json) as emit:
        from mission.learning import evaluation
        from mission.report.learning.evaluation import LEGEND, table_of
        from skills.task.comparison import TESTS

        page = out or (None if as_json else Path("evaluation.html"))
        with counting("flying", len(TESTS)) as done:
            scored = evaluation.evaluate(
                skill, vehicle, page, vehicles=vehicles, seed=seed, done=done
            )
        emit(scored.as_json())
        if not as_json:
            print_table(table_of(scored.suites))
            print(printable(f"\n{LEGEND}\nStep responses: {page}"))


def tune(
    vehicle: VehicleOption,
    tries: Annotated[int, typer.Option(help="Sets of gains to fly.", min=1, metavar="N")] = 200,
    as_json: JsonOption = False,
) -> None:
    """Search for the PID's gains, and print them for the vehicle file."""
    with json_output(as_json) as emit:
        from skills.task.tuning import tune_pid

        with counting("searching", tries) as tried:
            gains = tune_pid(vehicle, tries=tries, tried=tried).model_dump(mode="json")
        emit({"pid": gains})
        if not as_json:
            print("pid:", *(f"  {name}: {value}" for name, value in gains.items()), sep="\n")
