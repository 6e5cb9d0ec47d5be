"""`divetree replay`: fly a simulated dive again."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from mission.cli.options import GuiOption, JsonOption, LogArgument, SpeedOption
from mission.cli.output import NOT_AS_EXPECTED, json_output
from mission.printing import printable


def replay(
    log: LogArgument,
    out: Annotated[Path | None, typer.Option(help="Keep the new dive here.", metavar="DIR")] = None,
    as_json: JsonOption = False,
    skill: Annotated[
        str | None, typer.Option(help="The skill's folder, if it has moved.", metavar="DIR")
    ] = None,
    avoidance: Annotated[
        str | None, typer.Option(help="The same for the avoidance skill.", metavar="DIR")
    ] = None,
    gui: GuiOption = False,
    speed: SpeedOption = None,
) -> None:
    """Fly a simulated dive again from its log, and check that every tick is the same."""
    with json_output(as_json) as emit:
        from mission.report.replay import replay_log
        from mission.running.displays import Displays

        displays = Displays(terminal=sys.stderr.isatty() and not as_json, gui=gui, speed=speed)
        result = replay_log(log, out, skill, displays, avoidance)
        same = result.differs_at is None
        comparison = {"identical": same, "ticks": result.ticks, "differs_at": result.differs_at}
        emit(result.summary.as_json() | comparison)
    if not as_json:
        verdict = (
            f"All {result.ticks:,} ticks of the log were flown again exactly."
            if same
            else f"The dive differs from its log at {result.differs_at:g} s. "
            + result.explain_difference()
        )
        kept = f"\nThe new dive is in {result.summary.folder}" if out else ""
        print(printable(verdict + kept))
    if not same:
        raise typer.Exit(NOT_AS_EXPECTED)
