"""`divetree adapt`: go on learning on the vehicle."""

import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mission.cli.options import (
    ArmOption,
    ConsoleHostOption,
    ConsoleOption,
    ConsolePortOption,
    FolderOption,
    HardwareOption,
    JsonOption,
    OtherSeedOption,
)
from mission.cli.output import NOT_AS_EXPECTED, json_output, say
from mission.printing import printable

if TYPE_CHECKING:
    from mission.adapting import Adapted
    from skills.training.checkpoint import Row


def adapt(
    scenario: Annotated[
        Path,
        typer.Argument(
            help="Gives the vehicle, skill and limits; its mission is not flown.",
            metavar="SCENARIO",
        ),
    ],
    out: FolderOption,
    minutes: Annotated[
        float | None,
        typer.Option(help="Vehicle time, the trial included; by default 15.", metavar="M"),
    ] = None,
    skill: Annotated[
        str | None, typer.Option(help="Start from this, not the scenario's.", metavar="NAME")
    ] = None,
    seed: OtherSeedOption = None,
    settings: Annotated[
        Path | None, typer.Option(help="A YAML file of adaptation settings.", metavar="FILE")
    ] = None,
    resume: Annotated[
        bool, typer.Option("--resume", help="Go on with the adaptation in DIR, on a new dive.")
    ] = False,
    hardware: HardwareOption = None,
    arm: ArmOption = False,
    console: ConsoleOption = False,
    console_host: ConsoleHostOption = "127.0.0.1",
    console_port: ConsolePortOption = 0,
    as_json: JsonOption = False,
) -> None:
    """Go on learning on the vehicle, and keep the new skill if it beats the old."""
    with json_output(as_json) as emit:
        from mission import adapting
        from mission.running.displays import Displays

        displays = Displays(
            terminal=sys.stderr.isatty() and not as_json,
            console=(console_host, console_port) if console else None,
            say=say,
        )
        adapted = adapting.adapt(
            scenario,
            out,
            settings,
            minutes=minutes,
            seed=seed,
            skill=skill,
            resume=resume,
            hardware=hardware,
            arm=arm,
            displays=displays,
            reraise_signal=False,
            report=None if displays.terminal else lambda row: say(_describe_round(row)),
        )
        emit(adapted.as_json())
        if not as_json:
            again = ["divetree", "adapt", scenario, "--out", adapted.folder, "--resume"]
            again += ["--hardware", hardware, "--arm"] if hardware else []
            print(printable(_describe(adapted, shlex.join(map(str, again)))))
    if adapted.verdict is None or (adapted.dive and adapted.dive.outcome != "success"):
        raise typer.Exit(NOT_AS_EXPECTED)


def _describe_round(row: Row) -> str:
    ratios = (float(row[f"new_{name}"]) / float(row[f"old_{name}"]) for name in ("mean", "steady"))
    return (
        f"{row['seconds']:6.0f} s  {row['transitions']:6} transitions  "
        "new/old on the model: mean {:.2f}, steady {:.2f}".format(*ratios)
    ) + ("  refitted" if "model_error" in row else "")


def _describe(adapted: Adapted, again: str) -> str:
    from mission.report.learning.adaptation import verdict_of

    verdict, dive = verdict_of(adapted.verdict), adapted.dive
    rows: list[tuple[str, object]] = list(verdict.figures.items())
    if dive is not None:
        flown = f"{dive.outcome} after {dive.duration / 60:.1f} min ({dive.reason})"
        rows += [("dive", flown), ("contacts", dive.collisions), ("log", dive.folder)]
        rows += [("warning", warning) for warning in dive.warnings]
    rows.append(("go on with", again) if adapted.verdict is None else ("skill", adapted.folder))
    if adapted.vehicle_file:
        rows.append(("fitted vehicle", adapted.vehicle_file))
    lines = (f"  {name:<16}{value}" for name, value in [*rows, ("page", adapted.page)])
    return "\n".join([f"{verdict.headline}. {verdict.why}", *lines])
