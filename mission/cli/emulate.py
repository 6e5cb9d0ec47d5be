"""`divetree emulate`: serve a scenario's scene over a real vehicle's protocols."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from mission.cli.options import ScenarioArgument
from mission.printing import printable


def emulate(
    scenario: ScenarioArgument,
    driver: Annotated[
        Literal["ardusub", "ros"], typer.Option(case_sensitive=False, help="The protocol.")
    ],
    write_link: Annotated[
        Path, typer.Option(metavar="LINK", help="Where to write the link file that reaches it.")
    ],
    delay: Annotated[
        float, typer.Option(min=0, max=10, metavar="S", help="Seconds each way.")
    ] = 0.0,
    loss: Annotated[
        float, typer.Option(min=0, max=1, metavar="X", help="Share of messages lost.")
    ] = 0.0,
    corruption: Annotated[
        float,
        typer.Option(min=0, max=1, metavar="X", help="Share of the vehicle's messages damaged."),
    ] = 0.0,
    cut_at: Annotated[
        float | None,
        typer.Option(min=0, metavar="S", help="Cut the link this many seconds after arming."),
    ] = None,
    cut_for: Annotated[
        float | None, typer.Option(min=0, metavar="S", help="Restore it after this many seconds.")
    ] = None,
    firmware: Annotated[
        Literal["4.1", "4.5", "4.7"] | None, typer.Option(help="ardusub: the release, or 4.5.")
    ] = None,
    factory: Annotated[
        bool, typer.Option("--factory", help="ardusub: start from the factory's parameters.")
    ] = False,
    ground_station: Annotated[
        bool, typer.Option("--ground-station", help="ardusub: add one, with an idle joystick.")
    ] = False,
    takeover_at: Annotated[
        float | None,
        typer.Option(
            min=0, metavar="S", help="ardusub: its pilot moves a stick this long after arming."
        ),
    ] = None,
    profile: Annotated[
        Literal["nessie", "ros1", "ros2"] | None,
        typer.Option(help="ros: the messages. By default Nessie's for Nessie, or else ros2."),
    ] = None,
) -> None:
    """Serve the scene over a real vehicle's protocols on loopback, until Ctrl-C."""
    import contextlib
    import math
    import shlex
    import signal

    from hardware.emulators.ardusub.emulator import ArduSubEmulator
    from hardware.emulators.ardusub.parameters import PREPARED
    from hardware.emulators.ros.emulator import RosEmulator
    from hardware.emulators.tether import Tether
    from mission import load_scenario
    from mission.deployment import emulation
    from vehicle import InputError

    start, length, takeover = (math.inf if s is None else s for s in (cut_at, cut_for, takeover_at))
    piloted = ground_station or takeover_at is not None
    if math.isnan(delay + loss + corruption + start + length + takeover):
        raise InputError("delays, shares and times must be numbers")
    if cut_for is not None and cut_at is None:
        raise InputError("--cut-for needs --cut-at")
    if driver == "ros" and (firmware or factory or piloted):
        raise InputError(
            "--firmware, --factory, --ground-station and --takeover-at are for ardusub"
        )
    if driver == "ardusub" and profile:
        raise InputError("--profile is for --driver ros")

    plan = load_scenario(scenario)
    tether = Tether(delay, loss, corruption, start, length, plan.seed)
    if driver == "ros":
        profile = profile or ("nessie" if plan.spec.name == "nessie" else "ros2")
        served = emulation.emulated(plan, RosEmulator, tether, profile=profile)
    else:
        served = emulation.emulated(
            plan,
            ArduSubEmulator,
            tether,
            release=firmware or "4.5",
            parameters={} if factory else PREPARED,
            ground_station=piloted,
            takeover_at=takeover,
        )
    with served as emulator:
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        events = emulation.events_of(emulator)
        with contextlib.suppress(KeyboardInterrupt):
            emulation.write_link(emulator, write_link)
            run = shlex.join(map(str, ["run", scenario, "--hardware", write_link, "--arm"]))
            serving = f"Serving {plan.spec.name} until Ctrl-C"
            typer.echo(printable(f"{serving}. In another terminal: divetree {run}"))
            for event in events:
                typer.echo(event)
        typer.echo(emulation.describe(emulator, "stopped"))
