"""`divetree thruster-test`: check a vehicle on the bench."""

from pathlib import Path
from typing import Annotated

import typer

from mission.cli.options import ScenarioArgument
from mission.cli.output import NOT_AS_EXPECTED
from mission.printing import printable


class _Terminal:
    def ready(self, instruction: str) -> bool:
        return typer.confirm(f"\n{printable(instruction)} Ready (n skips it)?", default=True)

    def saw(self, question: str) -> bool:
        return typer.confirm(printable(question), default=None)


def thruster_test(
    scenario: ScenarioArgument,
    hardware: Annotated[Path, typer.Option(metavar="LINK", help="The link file.")],
    arm: Annotated[
        bool, typer.Option("--arm", help="Pulse the thrusters too, briefly and weakly.")
    ] = False,
) -> None:
    """Check sensor signs and thruster directions on the bench, step by step."""
    import contextlib

    from rich.console import Console

    from mission import load_scenario
    from mission.deployment import Preflight, bench, deploy
    from mission.deployment.preflight import Launch
    from mission.deployment.session import connect_scenario

    console, operator, loaded = Console(), _Terminal(), load_scenario(scenario)
    session = (
        deploy(loaded, hardware, None, arm=True, say=console.print)
        if arm
        else contextlib.closing(connect_scenario(loaded, hardware))
    )
    findings = []
    with session as driver:
        steps = [bench.check_signs, bench.check_thrusters] if arm else [bench.check_signs]
        for step in steps:
            for found in step(driver, operator):
                findings.append(found)
                typer.echo(printable(f"{found.status}: {found.subject}: {found.text}"))
        result = Preflight(findings, Launch.of(driver))
    console.print("", result)
    if not arm:
        typer.echo("No thruster was run: that needs --arm.")
    if not result.passed:
        raise typer.Exit(NOT_AS_EXPECTED)
