"""`divetree reproduce`: the papers' experiments."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mission.cli.options import FolderOption, JsonOption, OtherSeedOption, SeedOption
from mission.cli.output import json_output
from mission.cli.progress import (
    print_table,
    progress_bars,
    resume_hint,
    stage_watcher,
    training_watcher,
)
from mission.printing import printable

if TYPE_CHECKING:
    from mission.learning.papers import Reproduction


def carlucho(
    out: FolderOption = Path("runs/carlucho"),
    episodes: Annotated[
        int | None,
        typer.Option(
            help="Of 70 s each; by default 500. Ablations take at most 50.", min=1, metavar="N"
        ),
    ] = None,
    seed: OtherSeedOption = None,
    resume: Annotated[
        bool, typer.Option("--resume", help="Go on with the runs in DIR, and keep finished ones.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Carlucho et al. 2018: DDPG as published, beside the shipped skill and the PID."""
    with json_output(as_json) as emit:
        from mission.learning.papers import reproduce_carlucho

        with resume_hint("divetree reproduce carlucho"), progress_bars() as bars:
            watcher = partial(training_watcher, bars)
            result = reproduce_carlucho(
                out, episodes=episodes, seed=seed, resume=resume, watcher=watcher
            )
        emit({"folder": str(result.folder), **result.figures})
        if not as_json:
            _print(result)


def riedmiller(
    out: FolderOption = Path("runs/riedmiller"),
    trials: Annotated[
        int, typer.Option(help="Of the ball. The Khepera gets two thirds as many.", metavar="N")
    ] = 7500,
    seed: SeedOption = 0,
    as_json: JsonOption = False,
) -> None:
    """Riedmiller and Janusz: catching a rolling ball, and a Khepera among obstacles."""
    with json_output(as_json) as emit:
        from mission.learning.papers import reproduce_riedmiller

        with progress_bars() as bars:
            result = reproduce_riedmiller(out, trials=trials, seed=seed, watch=stage_watcher(bars))
        emit({"folder": str(result.folder), **result.figures})
        if not as_json:
            _print(result)


def _print(result: Reproduction) -> None:
    for number, table in enumerate(result.tables):
        print(end="\n" if number else "")
        print_table(table)
    for name, why in result.figures.get("diverged", {}).items():
        print(f"{name} diverged: {why}")
    print(printable(f"Figures: {result.page}"))
