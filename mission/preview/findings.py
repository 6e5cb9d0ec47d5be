"""What the checks report."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from mission.scenario.schema import Scenario
from vehicle.errors import InputError
from vehicle.files.models import Place

Severity = Literal["error", "warning"]  # an error keeps a real vehicle from flying


class Finding(NamedTuple):
    severity: Severity
    subject: str  # such as fence, seabed or battery
    text: str
    file: str | None
    line: int | None
    point: tuple[float, float] | None  # north and east, if it is about a place

    def as_warning(self) -> Finding:
        """Return it as a simulation shows it, which flies in spite of errors."""
        if self.severity == "warning":
            return self
        return self._replace(severity="warning", text=f"{self.text} (refused on a real vehicle)")

    def __str__(self) -> str:
        return f"{self.severity}: {InputError(self.text, self.file, self.line)}"


Findings = Iterator[Finding]


def finding(
    scenario: Scenario,
    severity: Severity,
    subject: str,
    text: str,
    place: Place,
    point: tuple[float, float] | None = None,
) -> Finding:
    blamed = scenario.error(text, *place)
    file = None if blamed.path is None else str(blamed.path)
    return Finding(severity, subject, text, file, blamed.line, point)
