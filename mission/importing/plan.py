"""What a plan of any format holds, and what had to be left out of it."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from vehicle.errors import InputError
from vehicle.spec import VehicleSpec

MAX_WAYPOINTS = 50_000  # with every setting on each, a scenario stays within its limit of size
MAX_LINES_LISTED = 8

Spot = tuple[float, float]  # latitude and longitude, or north and east in a local plan
Settings = dict[str, Any]


class Action(NamedTuple):
    """A step of the scenario, or a `waypoint`, which joins its neighbours in a path."""

    name: str
    line: int
    spot: Spot | None
    settings: Settings


class Zone(NamedTuple):
    """A polygon, or a circle about its only corner."""

    line: int
    corners: list[Spot]
    radius: float | None = None  # m


@dataclass(frozen=True)
class Choices:
    """What the user says, where a file does not."""

    depth: float | None = None  # m, for positions without a usable level
    spacing: float | None = None  # m: survey each area with lines this far apart
    columns: tuple[str, ...] = ()  # the names of a table's columns


@dataclass
class Plan:
    path: Path
    spec: VehicleSpec
    choices: Choices
    local: bool = False
    home: Spot | None = None
    actions: list[Action] = field(default_factory=list)
    fences: list[Zone] = field(default_factory=list)  # the vehicle stays inside all of them
    keep_out: list[Zone] = field(default_factory=list)
    readings: list[str] = field(default_factory=list)  # how what is ambiguous was understood
    depth_used: bool = False
    _dropped: dict[str, dict[int, None]] = field(default_factory=dict)

    def error(self, cause: str, line: int | None = None) -> InputError:
        return InputError(cause, self.path, line)

    def add(self, name: str, line: int, spot: Spot | None = None, **settings: Any) -> None:
        """Add an action, without the settings that are None."""
        if len(self.actions) >= MAX_WAYPOINTS:
            raise self.error(f"a plan may have at most {MAX_WAYPOINTS:,} waypoints", line)
        given = {key: value for key, value in settings.items() if value is not None}
        self.actions.append(Action(name, line, spot, given))

    def spot(self, lat: float, lon: float, line: int) -> Spot:
        if not abs(lat) <= 90:
            raise self.error(f"a latitude cannot be {lat:g}: are lat and lon swapped?", line)
        if not -180 <= lon <= 360:
            raise self.error(f"a longitude cannot be {lon:g}", line)
        return lat, lon - 360 if lon > 180 else lon

    def chosen_depth(self, why: str, line: int) -> Settings:
        """Return the user's depth for a position that has no usable level, as `why` explains."""
        if self.choices.depth is None:
            raise self.error(f"{why}. Give the depth to fly at, in metres, with --depth", line)
        self.depth_used = True
        self.read_as(f"--depth {self.choices.depth:g} is used where {why}")
        return {"depth": self.choices.depth}

    def speed(self, speed: float, line: int) -> float | None:
        """Return a speed of the plan, or None for the default if the vehicle cannot do it."""
        fastest = float(self.spec.ranges[:2].max())
        if 0.01 <= speed <= fastest:
            return speed
        self.drop(f"the speed of {speed:g} m/s, as {self.spec.name} does up to {fastest:g}", line)
        return None

    def read_as(self, reading: str) -> None:
        if reading not in self.readings:
            self.readings.append(reading)

    def drop(self, what: str, line: int) -> None:
        self._dropped.setdefault(what, {})[line] = None

    @property
    def route(self) -> list[Spot]:
        """Every position that an action names, with the corners of surveys."""
        spots: list[Spot] = []
        for action in self.actions:
            area = action.settings.get("area")
            spots += area.corners if area else filter(None, [action.spot])
        return spots

    @property
    def dropped(self) -> list[str]:
        return [f"{_lines(list(lines))}: {what}" for what, lines in self._dropped.items()]


def _lines(lines: list[int]) -> str:
    listed = ", ".join(map(str, lines[:MAX_LINES_LISTED]))
    more = f" and {len(lines) - MAX_LINES_LISTED:,} more" if len(lines) > MAX_LINES_LISTED else ""
    return f"line{'s' if len(lines) > 1 else ''} {listed}{more}"
