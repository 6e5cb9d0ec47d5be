"""`divetree rehearse`: fly scenarios over many seeds."""

import signal
import sys
from pathlib import Path
from typing import Annotated

import typer

from mission.cli.options import JsonOption, OtherSeedOption, SkillOption
from mission.cli.output import NOT_AS_EXPECTED, json_output
from mission.printing import printable


def rehearse(
    context: typer.Context,
    scenarios: Annotated[list[Path], typer.Argument(help="Scenario files.", metavar="SCENARIO")],
    runs: Annotated[int, typer.Option(help="Of each scenario.", min=1, metavar="N")] = 20,
    as_json: JsonOption = False,
    seed: OtherSeedOption = None,
    skill: SkillOption = None,
    min_pass_rate: Annotated[
        float,
        typer.Option(help="That each scenario needs for exit status 0.", min=0, max=1, metavar="X"),
    ] = 1.0,
    junit: Annotated[Path | None, typer.Option(help="Write JUnit XML.", metavar="FILE.xml")] = None,
    report: Annotated[
        Path | None, typer.Option(help="Write a page with every track.", metavar="FILE.html")
    ] = None,
    jobs: Annotated[
        int | None,
        typer.Option(
            help="Runs at once; by default one for each core.", min=1, max=1024, metavar="N"
        ),
    ] = None,
    cluster: Annotated[
        str | None, typer.Option(help="Fly on this Dask scheduler's workers.", metavar="ADDRESS")
    ] = None,
) -> None:
    """Fly scenarios many times with varied vehicle, current and faults, and give the pass rate."""
    with json_output(as_json) as emit:
        from rich.console import Console
        from rich.progress import MofNCompleteColumn, Progress

        from mission.rehearsal import rehearsing
        from mission.rehearsal.text import describe

        rehearsing.check_outputs(junit, report)
        plugins = context.find_root().params.get("plugin") or ()
        command = ["divetree", *(word for path in plugins for word in ("--plugin", str(path)))]
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        with Progress(
            *Progress.get_default_columns(),
            MofNCompleteColumn(),
            console=Console(stderr=True),
            transient=True,
            disable=not sys.stderr.isatty(),
        ) as bar:
            task = bar.add_task("Rehearsing", total=runs * len(scenarios))
            rehearsal = rehearsing.rehearse(
                scenarios,
                runs,
                seed=seed,
                skill=skill,
                jobs=jobs,
                cluster=cluster,
                command=command,
                progress=lambda: bar.advance(task),
            )
        emit(rehearsal.as_json())
        if not as_json:
            print(printable(describe(rehearsal)), flush=True)
    # After the result, so that a full disk costs only the file.
    rehearsing.write_outputs(rehearsal, junit, report)
    for path in filter(None, (junit, report)):
        print(printable(f"Wrote {path}"))
    if not rehearsal.meets(min_pass_rate):
        raise typer.Exit(NOT_AS_EXPECTED)
