"""The guided test of sensor signs, thruster directions and the dead-man timer."""

import math
import time
from collections.abc import Callable, Iterator
from typing import NamedTuple, Protocol

import numpy as np

from hardware import Driver, Finding
from vehicle import VehicleSpec, VehicleState
from vehicle.spec.thrusters import Thruster
from vehicle.state import Array

PULSE_TIME = 0.7  # s, after the thrusters' own delay. Water lubricates their bearings.
PULSE_THRUST = 0.03  # of full thrust
MAX_PULSE = 0.25  # of a full command
WATCH_TIME = 8.0  # s for the operator to move the vehicle
PLACE = ("front", "rear"), ("right", "left"), ("", "")
WASH = ("forward", "backward"), ("right", "left"), ("down", "up")


class Operator(Protocol):
    def ready(self, instruction: str) -> bool:
        """Return True once they are ready for a step, or False to skip it."""

    def saw(self, question: str) -> bool: ...


class Movement(NamedTuple):
    sensor: str
    instruction: str
    reading: Callable[[VehicleState], float]
    enough: float  # the change that shows the sign
    rate: int | None = None  # the index of the velocity that must agree with it
    remedy: str = "check the autopilot's orientation, or the link file's frames"


DVL_REMEDY = "check the DVL's rotation in the link file, and in its own settings"
DEPTH_REMEDY = "check that the link file names the sensor that is in the water, and its frames"
MOVEMENTS = (
    Movement("pitch", "lift the bow by 20°", lambda state: state.attitude[1], 0.2, 4),
    Movement("roll", "lower the right side by 20°", lambda state: state.attitude[0], 0.2, 3),
    Movement("heading", "turn it to the right by 30°", lambda state: state.attitude[2], 0.35, 5),
    Movement("depth", "push it 30 cm under", lambda s: s.position[2], 0.15, None, DEPTH_REMEDY),
    Movement("surge", "push it ahead in water", lambda s: s.velocity[0], 0.1, None, DVL_REMEDY),
    Movement("sway", "push it right in water", lambda s: s.velocity[1], 0.1, None, DVL_REMEDY),
)


def check_signs(driver: Driver, operator: Operator) -> Iterator[Finding]:
    """The operator moves the disarmed vehicle by hand."""
    for movement in MOVEMENTS:
        instruction = f"Within {WATCH_TIME:g} s of answering, {movement.instruction}."
        if operator.ready(f"Hold the vehicle level and still. {instruction}"):
            yield _watch(driver, movement)
        else:
            yield Finding("warning", movement.sensor, "skipped")


def check_thrusters(driver: Driver, operator: Operator) -> Iterator[Finding]:
    """Run each thruster briefly. The vehicle is disarmed whenever the operator is being asked."""
    spec = driver.spec
    for index, thruster in enumerate(spec.thrusters):
        place, wash = _place(thruster), _words(-np.array(thruster.direction), WASH)
        if not operator.ready(f"Hands clear. {thruster.name} ({place}) will blow {wash}."):
            yield Finding("warning", thruster.name, "skipped")
            continue
        if not _run(driver, pulse(spec, index), silence=0.0):
            yield Finding("failure", thruster.name, f"the test ended: {driver.takeover}")
            return
        if not operator.saw(f"Did the {place} thruster turn?"):
            yield Finding("failure", thruster.name, "another or none turned: check the outputs")
        elif not operator.saw(f"Did it blow {wash}?"):
            yield Finding("failure", thruster.name, f"it is reversed: {driver.reversal(index)}")
        else:
            yield Finding("ok", thruster.name, f"{place}, blows {wash}")
    yield _check_deadman(driver, operator)


def pulse(spec: VehicleSpec, index: int) -> Array:
    """Return the weakest commands that clearly turn one thruster.

    A mixer cannot drive one alone, and gives its neighbours a third as much, which is less than a
    usual deadband.
    """
    model, levels = spec.models[index], np.linspace(0, MAX_PULSE, 51)
    turning = model.thrust_at(levels) >= PULSE_THRUST * model.thrust_at(np.ones(1))
    level = levels[turning][0] if turning.any() else MAX_PULSE
    pattern = spec.command_projection[index]
    return np.asarray(level * pattern / pattern[index])


def _check_deadman(driver: Driver, operator: Operator) -> Finding:
    first, seconds = driver.spec.thrusters[0].name, PULSE_TIME + driver.deadman
    if not operator.ready(
        f"Hands clear. {first} will turn, and then commands stop as if this program had died. It "
        f"must stop by itself about {seconds:.0f} s after it starts."
    ):
        return Finding("warning", "dead-man timer", "skipped")
    if not _run(driver, pulse(driver.spec, 0), silence=driver.deadman + 2.0):
        return Finding("failure", "dead-man timer", f"the test ended: {driver.takeover}")
    if operator.saw("Did it stop some 2 s before this question appeared?"):
        return Finding("ok", "dead-man timer", "the thrusters stop by themselves")
    return Finding(
        "failure", "dead-man timer", "the thrusters run on without commands: do not dive"
    )


def _run(driver: Driver, commands: Array, silence: float) -> bool:
    """Return whether the pulse ran to its end: a takeover's neutral would pass for the timer."""
    spec = driver.spec
    seconds = PULSE_TIME + max(model.delay for model in spec.models)
    driver.arm()
    try:
        for _ in range(round(seconds / spec.control_period)):
            driver.command(commands)
            driver.wait()
        completed = not driver.takeover
        time.sleep(silence if completed else 0.0)
        return completed
    finally:
        driver.disarm()


def _watch(driver: Driver, movement: Movement) -> Finding:
    first = last = driver.read()
    turned = 0.0
    while last.time - first.time < WATCH_TIME:
        driver.wait()
        before, last = last, driver.read()
        if movement.rate is not None:
            turned += last.velocity[movement.rate] * (last.time - before.time)
        change = math.remainder(movement.reading(last) - movement.reading(first), math.tau)
        if change < -movement.enough:
            return Finding("failure", movement.sensor, f"it reads backwards: {movement.remedy}")
        if change > movement.enough:
            if movement.rate is not None and not 0.5 < turned / change < 2:
                text = (
                    f"its rate adds up to {turned / change:.1f} times its angle: {movement.remedy}"
                )
                return Finding("failure", movement.sensor, text)
            return Finding("ok", movement.sensor, "has the right sign")
    return Finding("failure", movement.sensor, f"it did not change: {movement.remedy}")


def _place(thruster: Thruster) -> str:
    kind = "vertical" if np.argmax(np.abs(thruster.direction)) == 2 else "level"
    return f"{_words(np.array([*thruster.position[:2], 0]), PLACE, ' ')} {kind}".strip()


def _words(vector: Array, names: tuple[tuple[str, str], ...], joint: str = " and ") -> str:
    """Name the larger parts of a body vector."""
    large = np.abs(vector) > 0.3 * np.abs(vector).max()
    return joint.join(names[axis][int(vector[axis] < 0)] for axis in np.flatnonzero(large))
