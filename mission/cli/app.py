"""The entry point: gathers the commands, and turns errors into messages and exit statuses.

Every command module is imported for `--help`, so each imports what is heavy inside its function.
"""

import gc
import logging
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer

from mission.cli import (
    adapt,
    check,
    emulate,
    evaluate,
    export,
    identify,
    importing,
    init,
    rehearse,
    replay,
    report,
    reproduce,
    run,
    schema,
    thruster_test,
    train,
)
from mission.cli.output import exit_status
from mission.printing import printable

# In the order in which a team meets them.
COMMANDS: dict[str, tuple[Callable[..., None], str]] = {
    "init": (init.init, "Write a starter folder."),
    "import": (importing.import_, "Turn another tool's plan into a scenario."),
    "check": (check.check, "Check a scenario, or a vehicle, without flying."),
    "run": (run.run, "Fly a scenario, in the simulator or on a real vehicle."),
    "rehearse": (rehearse.rehearse, "Fly scenarios over many seeds, and give the pass rate."),
    "emulate": (emulate.emulate, "Serve the scene over a real vehicle's protocols."),
    "thruster-test": (thruster_test.thruster_test, "Check sensors and thrusters on the bench."),
    "report": (report.report, "Write a dive as one offline page."),
    "export": (export.export, "Write a dive as CSV, GeoJSON or KML."),
    "replay": (replay.replay, "Fly a simulated dive again from its log."),
    "identify": (identify.identify, "Fit a vehicle file to dives."),
    "tune": (evaluate.tune, "Search for the PID's gains."),
    "train": (train.train, "Train a velocity or avoidance skill in PyBullet."),
    "evaluate": (evaluate.evaluate, "Score a skill beside the PID."),
    "adapt": (adapt.adapt, "Go on learning on the vehicle."),
    "schema": (schema.schema, "Describe the scenario format, for editors or people."),
}
PAPERS: dict[Callable[..., None], str] = {
    reproduce.carlucho: "DDPG as published, beside the shipped skill and the PID.",
    reproduce.riedmiller: "Catching a ball, and a Khepera among obstacles.",
}


def build_app() -> typer.Typer:
    app = typer.Typer(
        name="divetree",
        help="Write, rehearse and fly underwater missions, and train the skill that flies them.",
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback()(_options)
    for name, (command, summary) in COMMANDS.items():
        app.command(name, short_help=summary)(command)
    papers = typer.Typer(help="Run a paper's experiments.", no_args_is_help=True)
    for command, summary in PAPERS.items():
        papers.command(short_help=summary)(command)
    app.add_typer(papers, name="reproduce")
    return app


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"divetree {version('divetree')}")
        raise typer.Exit


def _options(
    version: bool = typer.Option(
        False, "--version", callback=_print_version, is_eager=True, help="Show the version."
    ),
    plugin: Annotated[
        list[Path] | None,
        typer.Option(
            envvar="DIVETREE_PLUGINS",
            metavar="FILE.py",
            help="Load your own steps and conditions. It may be given several times.",
        ),
    ] = None,
) -> None:
    """Act on the options that come before a command."""
    for path in plugin or ():
        from mission.scenario.plugins import load_plugin

        load_plugin(path)


def main() -> None:
    # Loading the libraries makes a great many lasting objects. Searching them for garbage, as they
    # are made and again at exit, would slow every short command.
    gc.set_threshold(10_000)
    if sys.stderr.isatty():
        compiling = logging.getLogger("vehicle.compiled")
        compiling.setLevel(logging.INFO)
        compiling.addHandler(logging.StreamHandler())
    try:
        build_app()(prog_name="divetree")
    except Exception as error:
        status = exit_status(error)
        if status is None:
            raise
        print(f"error: {printable(error)}", file=sys.stderr)
        sys.exit(status)
    finally:
        if "torch" not in sys.modules:  # its CUDA build would report frozen objects as leaks
            gc.freeze()
