"""What a preflight check reports."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from vehicle import VehicleError


@dataclass(frozen=True, slots=True)
class Finding:
    status: Literal["ok", "warning", "failure"]  # a failure prevents arming
    subject: str
    text: str  # what was found and, if it is wrong, what to change
    fix: tuple[str, float] | None = None  # a parameter, and the value that would put it right


def refuse_failures(findings: Iterable[Finding]) -> None:
    failures = [f"{found.subject}: {found.text}" for found in findings if found.status == "failure"]
    if failures:
        raise VehicleError("\n".join(["the vehicle is not fit to arm", *failures]))
