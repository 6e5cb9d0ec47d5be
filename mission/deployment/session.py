"""Connecting a scenario to a vehicle, and leaving it safely."""

import contextlib
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from rich.console import RenderableType
from rich.text import Text

from hardware import Dive, Driver, Finding, connect, load_link
from hardware.findings import refuse_failures
from hardware.timing import short_collections, wait_until
from mission.deployment.preflight import Launch, Preflight, check_needs, check_skill
from mission.scenario.schema import Scenario
from vehicle import InputError, Skill
from vehicle.loop.signals import debounce_signal_handler

Say = Callable[[RenderableType], None]

COUNTDOWN = 3.0  # s in which someone at a terminal can read where the vehicle believes it is
MINDING_TIME = 60.0  # s after a takeover for a joystick to appear, or since the vehicle last rose
SWITCH_INTERVAL = 0.0002  # s for which another thread may keep the interpreter from the loop


def check_hardware(
    scenario: Scenario, link_path: Path | str, skill: Skill, fix: bool = False
) -> Preflight:
    """Check the vehicle without arming it. Parameters change only if `fix`."""
    with contextlib.closing(connect_scenario(scenario, link_path)) as driver:
        changes = []
        for found in driver.preflight() if fix else ():
            if found.fix:
                name, value = found.fix
                was = driver.parameters[name]
                driver.set_parameter(name, value)
                changes.append(Finding("ok", "changed", f"{name} from {was:g} to {value:g}"))
        findings = [*changes, *driver.preflight(), *check_needs(scenario, driver)]
        findings.append(check_skill(skill, driver))
        if lack := _unstated_limits(scenario):
            findings.append(Finding("failure", "limits", lack))
        return Preflight(findings, Launch.of(driver))


@contextlib.contextmanager
def deploy(
    scenario: Scenario,
    link_path: Path | str,
    skill: Skill | None,
    arm: bool = False,
    say: Say | None = None,
) -> Iterator[Driver]:
    """Yield the vehicle, checked and not yet armed, and close it however the block ends.

    Without a `skill` the mission is not going to be flown, so only the vehicle is checked.
    """
    if not arm:
        raise InputError(
            "nothing moves without --arm. `divetree check SCENARIO --hardware LINK` checks the "
            "vehicle without it"
        )
    if lack := _unstated_limits(scenario):
        raise InputError(lack)

    def tell(what: RenderableType) -> None:
        # The terminal may be gone.
        with contextlib.suppress(OSError):
            if say:
                say(what)

    with _caught_signals(), contextlib.closing(connect_scenario(scenario, link_path)) as driver:
        findings = driver.preflight()
        if skill is not None:
            findings += [*check_needs(scenario, driver), check_skill(skill, driver)]
        preflight = Preflight(findings, Launch.of(driver))
        tell(preflight)
        refuse_failures(preflight.findings)
        if say and skill and os.isatty(0):
            tell(Text(f"Arming in {COUNTDOWN:g} s. Ctrl-C cancels."))
            time.sleep(COUNTDOWN)
        with short_collections(), _prompt_interpreter():
            yield driver
        _mind(driver, tell)


def connect_scenario(scenario: Scenario, link_path: Path | str) -> Driver:
    spec = scenario.spec
    link = load_link(link_path)
    timeout = scenario.failsafes.disarm_timeout
    return connect(link, Dive(spec, scenario.start, scenario.origin, disarm_timeout=timeout))


def _unstated_limits(scenario: Scenario) -> str | None:
    lacking = [name for name in ("max_depth", "fence") if getattr(scenario.limits, name) is None]
    names = " and ".join(f"limits.{name}" for name in lacking)
    return (
        f"a real vehicle flies only within stated limits: give the scenario {names}"
        if lacking
        else None
    )


def _mind(driver: Driver, tell: Say) -> None:
    """Stay while leaving would disarm a vehicle that its pilot, or a failsafe, is bringing up."""
    with contextlib.suppress(KeyboardInterrupt):
        if wait_until(lambda: not driver.minding(), 0.5):
            return
        tell(Text("No joystick is heard. Holding the pilot's sticks neutral; Ctrl-C lets go."))
        shallowest, since = driver.read().position[2], time.monotonic()
        while driver.minding() and time.monotonic() - since < MINDING_TIME:
            driver.wait()
            if (depth := driver.read().position[2]) < shallowest - 0.5:
                shallowest, since = depth, time.monotonic()


@contextlib.contextmanager
def _caught_signals() -> Iterator[None]:
    """Outside the loop, which has its own handlers, make every signal to end unwind the stack."""
    with contextlib.ExitStack() as restore:
        if threading.current_thread() is threading.main_thread():
            unwind = debounce_signal_handler(signal.default_int_handler)
            for name in "SIGINT", "SIGTERM", "SIGQUIT", "SIGTSTP", "SIGHUP":
                number = signal.Signals[name]
                detached = not os.isatty(0) or signal.getsignal(number) is signal.SIG_IGN
                ignored = number == signal.SIGHUP and detached
                handler = signal.SIG_IGN if ignored else unwind
                restore.callback(signal.signal, number, signal.signal(number, handler))
        yield


@contextlib.contextmanager
def _prompt_interpreter() -> Iterator[None]:
    """Keep the log's and the displays' threads from delaying a tick."""
    interval = sys.getswitchinterval()
    sys.setswitchinterval(SWITCH_INTERVAL)
    try:
        yield
    finally:
        sys.setswitchinterval(interval)
