"""`divetree run`: fly a scenario."""

import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mission.cli.options import (
    ArmOption,
    ConsoleHostOption,
    ConsoleOption,
    ConsolePortOption,
    GuiOption,
    HardwareOption,
    JsonOption,
    OtherSeedOption,
    ScenarioArgument,
    SkillOption,
    SpeedOption,
)
from mission.cli.output import NOT_AS_EXPECTED, json_output, say
from mission.printing import printable

if TYPE_CHECKING:
    from mission.running.summary import Summary

MAX_LISTED_EVENTS = 12


def run(
    scenario: ScenarioArgument,
    out: Annotated[
        Path | None,
        typer.Option(
            help="Where results go: DIR-2 if DIR holds a dive; by default under dives/.",
            metavar="DIR",
        ),
    ] = None,
    as_json: JsonOption = False,
    seed: OtherSeedOption = None,
    varied: Annotated[
        bool, typer.Option("--varied", help="Fly the rehearsal that the seed draws.")
    ] = False,
    skill: SkillOption = None,
    start: Annotated[
        str | None,
        typer.Option(
            "--from",
            help="Begin with this step: its label, or numbers such as 3.1.",
            metavar="STEP",
        ),
    ] = None,
    resume: Annotated[
        Path | None,
        typer.Option(help="Go on from where the dive in this folder stopped.", metavar="DIR"),
    ] = None,
    hardware: HardwareOption = None,
    arm: ArmOption = False,
    shadow: Annotated[
        bool,
        typer.Option("--shadow", help="Fly with the PID, and log what the learned skill would do."),
    ] = False,
    gui: GuiOption = False,
    speed: SpeedOption = None,
    console: ConsoleOption = False,
    console_host: ConsoleHostOption = "127.0.0.1",
    console_port: ConsolePortOption = 0,
    report: Annotated[
        bool | None, typer.Option(help="Write report.html, which is the default without --json.")
    ] = None,
) -> None:
    """Fly a scenario, in the simulator or on a real vehicle."""
    with json_output(as_json) as emit:
        from mission.scenario.loading import load_scenario, locate_skill

        loaded = load_scenario(scenario)
        if seed is not None:
            loaded = loaded.changed(seed=seed)
        if varied:
            loaded = loaded.changed(varied=True)
        if skill is not None:
            loaded = loaded.changed(skill=locate_skill(skill))

        from mission.running.displays import Displays
        from mission.running.dive import REPORT_FILE
        from mission.running.runner import run_scenario
        from vehicle.log.reader import LOG_NAME

        displays = Displays(
            terminal=sys.stderr.isatty() and not as_json,
            console=(console_host, console_port) if console else None,
            gui=gui,
            speed=speed,
            say=say,
        )
        summary = run_scenario(
            loaded,
            out or Path("dives", f"{scenario.stem[:100]}-{time.strftime('%Y%m%d-%H%M%S')}"),
            hardware=hardware,
            arm=arm,
            shadow=shadow,
            start=start,
            resume=resume,
            displays=displays,
            reraise_signal=False,
        )
        emit(summary.as_json())
        if not as_json:
            print(printable(_describe(summary, simulated=hardware is None)), flush=True)
        if summary.folder and (not (as_json or summary.interrupted) if report is None else report):
            _write_report(summary.folder / LOG_NAME, summary.folder / REPORT_FILE)
    if not summary.as_expected or summary.interrupted:
        raise typer.Exit(NOT_AS_EXPECTED)


def _write_report(log: Path, page: Path) -> None:
    """Write the report. The dive's verdict stands even if the disk has no room for it."""
    from mission.report.dive import write_report
    from vehicle.errors import InputError

    try:
        write_report([log], page)
        print(printable(f"  report     {page}"))
    except InputError as error:
        say(f"warning: no report was written: {error}")


def _describe(summary: Summary, simulated: bool) -> str:
    final, events = summary.final, summary.safety_events
    verdict = "as expected" if summary.as_expected else "NOT as expected"
    lowest = "unknown" if summary.min_altitude is None else f"{summary.min_altitude:.2f} m"
    watching = f"; {summary.shadow} only watched" if summary.shadow else ""
    felt = "" if simulated else " felt as a jolt"
    rows = [
        *(("unmet", unmet) for unmet in summary.unmet),
        ("flown", summary.format_totals()),
        (
            "final",
            f"north {final.north:z.2f} m, east {final.east:z.2f} m, depth {final.depth:z.2f} m, "
            f"heading {round(final.heading, 0) % 360:.0f}°",
        ),
        ("extremes", f"depth {summary.max_depth:.2f} m, altitude {lowest}"),
        ("contacts", f"{summary.collisions}{felt}"),
        ("skill", f"{summary.skill}, on {summary.skill_share:.1%} of ticks{watching}"),
        *(
            ("safety", f"{event.time:.1f} s: {event.cause}, {event.action}")
            for event in events[:MAX_LISTED_EVENTS]
        ),
    ]
    if len(events) > MAX_LISTED_EVENTS:
        rows.append(("safety", f"and {len(events) - MAX_LISTED_EVENTS} more events"))
    rows += [("warning", warning) for warning in summary.warnings]
    if summary.unfinished:
        rows.append(
            ("unfinished", f"step {summary.unfinished}; go on with --resume {summary.folder}")
        )
    rows.append(("results", str(summary.folder)))
    heading = f"{summary.name}: {summary.outcome}, {verdict} ({summary.reason})"
    return "\n".join([heading, *(f"  {name:<11}{text}" for name, text in rows)])
