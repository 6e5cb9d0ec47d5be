"""The result of checking a vehicle, and where the dive's coordinates lie."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from hardware import Driver, Finding
from mission.printing import printable
from mission.scenario.schema import Scenario
from mission.steps.actions import Switch
from vehicle import Skill
from vehicle.safety.failsafes import Failsafes

STYLES = {"ok": "green", "warning": "yellow", "failure": "bold red"}


@dataclass(frozen=True)
class Launch:
    """The vehicle's pose in the scenario's coordinates, and which way their north points."""

    north: float
    east: float
    depth: float
    heading: float  # degrees from local north
    local_north: float | None  # degrees from true north; None without a compass

    @classmethod
    def of(cls, driver: Driver) -> Launch:
        state, compass = driver.read(), driver.link.navigation.heading == "compass"
        north, east, depth = state.position.tolist()
        turned = round(driver.north_bearing, 1) if compass else None
        return cls(north, east, depth, _bearing(state.attitude[2]), turned)

    def __str__(self) -> str:
        bow = (self.heading + 180) % 360 - 180
        side = f"{abs(bow):.0f}° to {'port' if bow > 0 else 'starboard'} of the bow"
        known = (
            "no compass is used" if self.local_north is None else f"{self.local_north:03.0f}° true"
        )
        return (
            f"The vehicle is at north {self.north:z.2f} m, east {self.east:z.2f} m, depth "
            f"{self.depth:z.2f} m, heading {self.heading:03.0f}°.\n"
            f"The scenario's north is {side if abs(bow) >= 0.5 else 'dead ahead'} ({known})."
        )


@dataclass(frozen=True)
class Preflight:
    findings: list[Finding]
    launch: Launch

    @property
    def passed(self) -> bool:
        return all(finding.status != "failure" for finding in self.findings)

    def as_json(self) -> dict[str, Any]:
        findings = [
            {"status": found.status, "subject": found.subject, "text": found.text}
            for found in self.findings
        ]
        return {"passed": self.passed, "findings": findings, "launch": vars(self.launch)}

    def __rich__(self) -> RenderableType:
        table = Table(box=None, show_header=False, padding=(0, 1))
        for found in self.findings:
            words = Text(printable(found.subject)), Text(printable(found.text))
            table.add_row(Text(found.status, STYLES[found.status]), *words)
        return Group(table, Text(str(self.launch)), Text(printable(self._verdict())))

    def _verdict(self) -> str:
        failed, doubtful = (
            ", ".join(
                dict.fromkeys(each.subject for each in self.findings if each.status == status)
            )
            for status in ("failure", "warning")
        )
        passed = f"passed, with warnings: {doubtful}" if doubtful else "passed"
        verdict = f"The vehicle failed: {failed}." if failed else f"The vehicle {passed}."
        if fixes := dict(found.fix for found in self.findings if found.fix):
            verdict += f" `divetree check SCENARIO --hardware LINK --fix` sets {', '.join(fixes)}."
        return verdict


def check_skill(skill: Skill, driver: Driver) -> Finding:
    """Let the skill answer the vehicle's real state once. Its commands go nowhere."""
    spec = driver.spec
    commands = np.asarray(skill.act(driver.read(), np.zeros(6)))
    skill.reset()
    if commands.shape != (len(spec.thrusters),) or not np.isfinite(commands).all():
        text = f"it does not give {len(spec.thrusters)} finite commands for {spec.name}"
        return Finding("failure", "skill", text)
    return Finding("ok", "skill", f"fits {spec.name}, at {1 / spec.control_period:g} Hz")


def check_needs(scenario: Scenario, driver: Driver) -> Iterator[Finding]:
    """Refuse a mission that reads a sensor, or sets a payload, that the link does not reach."""
    steps = [node.step for node in scenario.outline.descendants()]
    reached = {
        "ranges": driver.instruments.rate("ranges"),
        "detector": driver.instruments.rate("detections"),
        "gps": driver.link.navigation.fixes,  # it may have no fix until it surfaces
    }
    for sensor in sorted(set().union(*(step.sensors() for step in steps))):
        if not reached.get(sensor, True):
            text = f"it needs `sensors.{sensor}`, and nothing from that comes over this link"
            yield Finding("failure", "mission", text)
    for name in sorted({step.port for step in steps if isinstance(step, Switch)} - driver.payloads):
        yield Finding("failure", "mission", f"it sets {name}: add that to the link's payloads")
    yield from _check_failsafes(scenario.failsafes, driver)


def _check_failsafes(failsafes: Failsafes, driver: Driver) -> Iterator[Finding]:
    """Refuse a failsafe that the scenario sets and this vehicle cannot raise. A default warns."""
    reasons: dict[str, str] = {}
    if not driver.has_leak_sensor():
        reasons["leak"] = "no leak sensor is set up"
    if driver.read().battery is None:
        reasons["battery"] = reasons["battery_reserve"] = "the vehicle reports no charge"
    if "ranges_loss" in failsafes.model_fields_set and not driver.instruments.rate("ranges"):
        reasons["ranges_loss"] = "no ranges come over this link"
    reason = f"the vehicle ends autonomy after {driver.max_armed_silence:.3g} s without a command"
    for name, setting in ("link_loss", failsafes.link_loss), ("stall", failsafes.stall):
        if setting.after >= driver.max_armed_silence:
            reasons[name] = reason
    if failsafes.disarm_timeout > driver.max_armed_silence + 1e-3:
        reasons["disarm_after"] = f"{reason}, and the scenario after {failsafes.disarm_timeout:g} s"
        if failsafes.overhead is not None:
            reasons["disarm_after"] += (
                ", so it could be disarmed under the overhead. Raise the vehicle's timeout, "
                f"or accept it by stating failsafes.disarm_after: {driver.max_armed_silence:.3g}"
            )
    for name, reason in reasons.items():
        text = f"failsafes.{name} cannot act: {reason}"
        is_required = name in failsafes.model_fields_set or (
            name == "disarm_after" and failsafes.overhead is not None
        )
        yield Finding("failure" if is_required else "warning", "failsafes", text)


def _bearing(radians: float) -> float:
    return round(math.degrees(radians), 1) % 360
