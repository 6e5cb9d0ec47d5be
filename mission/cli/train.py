"""`divetree train`: train a vehicle's velocity skill, or its avoidance skill."""

from functools import partial
from pathlib import Path
from typing import Annotated, Literal

import typer

from mission.cli.options import FolderOption, JsonOption, OtherSeedOption, OtherVehicleOption
from mission.cli.output import NOT_AS_EXPECTED, json_output
from mission.cli.progress import progress_bars, resume_hint, stage_watcher, training_watcher
from mission.printing import printable


def train(
    out: FolderOption,
    vehicle: OtherVehicleOption = None,
    skill: Annotated[
        Literal["velocity", "avoid"],
        typer.Option(
            help="What to learn: following velocities, or avoiding.", case_sensitive=False
        ),
    ] = "velocity",
    minutes: Annotated[
        float | None,
        typer.Option(help="Train for this long, in place of a set number of steps.", metavar="M"),
    ] = None,
    seed: OtherSeedOption = None,
    settings: Annotated[
        Path | None, typer.Option(help="A YAML file of training settings.", metavar="FILE")
    ] = None,
    no_warm_start: Annotated[
        bool, typer.Option("--no-warm-start", help="Learn by DDPG alone.")
    ] = False,
    start: Annotated[
        str | None,
        typer.Option(
            "--from",
            help="Start from this skill. For avoid: the velocity skill to steer, or pid.",
            metavar="SKILL",
        ),
    ] = None,
    tank: Annotated[
        str | None,
        typer.Option(help="Run DDPG supervised in a tank, such as 12x10x5.", metavar="LxWxD"),
    ] = None,
    resume: Annotated[
        bool, typer.Option("--resume", help="Go on from DIR's last checkpoint.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Train a vehicle's velocity or avoidance skill in PyBullet."""
    with json_output(as_json) as emit:
        from mission.learning import training
        from vehicle import InputError

        avoiding = skill == "avoid"
        if avoiding and (no_warm_start or tank is not None):
            raise InputError("--no-warm-start and --tank are for the velocity skill")
        command = "divetree train --skill avoid" if avoiding else "divetree train"
        with resume_hint(command), progress_bars() as bars:
            if avoiding:
                trained = training.train_avoidance(
                    vehicle,
                    out,
                    settings,
                    minutes=minutes,
                    seed=seed,
                    skill=start,
                    resume=resume,
                    watch=partial(stage_watcher(bars), "avoidance"),
                )
            else:
                trained = training.train(
                    vehicle,
                    out,
                    settings,
                    minutes=minutes,
                    seed=seed,
                    start=start,
                    warm_start=not no_warm_start,
                    tank=None if tank is None else _sides(tank),
                    resume=resume,
                    watch=training_watcher(bars),
                )
        result = {"folder": str(trained.folder), "seconds": trained.seconds}
        if avoiding:
            emit(result | {"exam": trained.exam, "runs": trained.runs})
        else:
            kept = {"kept": trained.exam, "divergence": trained.divergence}
            emit(result | kept | {"transitions": trained.transitions})
        if not as_json:
            verdict = trained.verdict
            facts: dict[str, object] = {**verdict.figures, "learning curve": trained.page}
            if trained.exam:
                facts["in a scenario"] = f"{'avoidance' if avoiding else 'skill'}: {trained.folder}"
            lines = (f"  {name:<18}{value}" for name, value in facts.items())
            print(printable("\n".join([f"{verdict.headline}. {verdict.why}", *lines])))
    if trained.divergence:
        raise typer.Exit(NOT_AS_EXPECTED)


def _sides(tank: str) -> tuple[float, float, float]:
    from vehicle import InputError

    try:
        length, width, depth = map(float, tank.lower().replace("×", "x").split("x"))
    except ValueError:
        raise InputError(
            f"--tank is a length, a width and a depth in metres, such as 12x10x5, not '{tank}'"
        ) from None
    return length, width, depth
