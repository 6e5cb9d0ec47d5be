"""One pass over a log, keeping what its report draws. Figures use every tick; plots are thinned."""

import math
from collections.abc import Callable
from datetime import datetime
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, FiniteFloat, ValidationError

from mission.metrics import Metrics
from mission.report.thinning import Thinner, path_rows
from mission.report.wording import SHOWN_UNITS
from vehicle.errors import InputError
from vehicle.interfaces import Event
from vehicle.log.reader import DiveReader, Ticks
from vehicle.state import AXES, Array

# What a digest reads of a log.
FIELDS = (
    *("position", "attitude", "velocity", "altitude", "position_uncertainty", "battery"),
    *("requested", "reference", "commands", "shadow", "controller", "node", "energy", "collisions"),
)
_ERROR_WEIGHTS = np.array([1.0, 1.0, 1.0, 0.5, 0.5, 0.5])  # as skills are scored


class Series(NamedTuple):
    times: Array  # s since the first tick
    values: Array


class Span(NamedTuple):
    start: float
    end: float
    name: str


class Track(NamedTuple):
    """The true path where there is one, and the navigated path beside it."""

    times: Array
    north: Array
    east: Array
    depth: Array
    heading: Array  # degrees
    estimated_north: Array
    estimated_east: Array


class Conclusion(BaseModel):
    """What a report uses of a log's summary, which any program may have written."""

    outcome: str = "unknown"
    reason: str = ""
    unmet: list[str] = []
    as_expected: bool = False
    duration: FiniteFloat | None = None
    collisions: int | None = None
    safety_events: list[Event] = []
    ended: datetime | None = None


def _conclusion(reader: DiveReader) -> Conclusion | None:
    try:
        return None if reader.summary is None else Conclusion.model_validate(reader.summary)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"]))
        raise InputError(f"its summary's {place} is wrong: {first['msg']}", reader.path) from None


class ChangeTracker:
    """The times at which a column of text changes."""

    def __init__(self) -> None:
        self._starts: list[float] = []
        self._names: list[str] = []

    def add(self, times: Array, names: NDArray[Any]) -> None:
        changed = np.append([names[0]] != self._names[-1:], names[1:] != names[:-1])
        self._starts += times[changed].tolist()
        self._names += names[changed].tolist()

    def spans(self, end: float) -> list[Span]:
        return list(map(Span, self._starts, [*self._starts[1:], end], self._names, strict=False))


class Digest:
    """All that the report shows of one dive. Times count from its first tick."""

    def __init__(self, reader: DiveReader, points: int, on_part: Callable[[Ticks], None]) -> None:
        """Keep about `points` points of each series, and pass each part to `on_part` too."""
        self.path, self.header = reader.path, reader.header
        self.events: list[Event] = []
        self.ticks = self.collisions = 0
        self.energy = self.gaps = self.duration = 0.0  # Wh; s without ticks; s
        self.bounded = False  # whether the supervisor ever changed the reference
        self._error_sum, self._metrics = 0.0, Metrics(self.header.simulated)
        self._track: list[NDArray[np.float32]] = []
        nodes, controllers, thinner = ChangeTracker(), ChangeTracker(), Thinner(points)
        names: list[str] = []
        for part in reader.since_launch():
            on_part(part)
            times = self._count(part)
            series = self._series(part)
            names = list(series)
            thinner.add(times, np.column_stack(list(series.values())))
            nodes.add(times, part.control["node"])
            controllers.add(times, part.control["controller"])
        self.summary, self.damaged = _conclusion(reader), reader.damaged
        self._complete(self.summary or Conclusion())
        self.nodes, self.controllers = nodes.spans(self.duration), controllers.spans(self.duration)
        times, values = thinner.result()
        self.series = {
            name: Series(times[:, column], values[:, column])
            for column, name in enumerate(names)
            if np.isfinite(values[:, column]).any()
        }
        track = np.concatenate(self._track)
        self._track.clear()
        self.distance, self.skill_share = self._metrics.distance, self._metrics.skill_fraction
        self.track = Track(*track[path_rows(track[:, 1:4], points)].T.astype(float).round(3))

    @property
    def tracking_error(self) -> float:
        """The mean norm of the velocity error, over the ticks that followed a reference."""
        tick_count = self._metrics.closed_loop_tick_count
        return self._error_sum / tick_count if tick_count else math.nan

    def extreme(self, name: str, sign: int = 1) -> float:
        """The greatest value of a series, or with a sign of -1 the least; NaN if it has none."""
        if name not in self.series:
            return math.nan
        return sign * float(np.nanmax(sign * self.series[name].values))

    def _complete(self, summary: Conclusion) -> None:
        """Take from the summary what the ticks lack: it saw every one, whatever the disk did."""
        if (beyond := (summary.duration or 0.0) - self.duration) > 1:
            self.gaps += beyond
        self.collisions = summary.collisions or self.collisions  # a real dive's are felt
        others = [event for event in self.events if event.kind != "safety"]
        if len(summary.safety_events) > len(self.events) - len(others):
            self.events = others + summary.safety_events

    def _count(self, part: Ticks) -> Array:
        """Add a part to the totals, the events and the track, and return its times."""
        spec, state, control, actual = self.header.vehicle, part.state, part.control, part.actual
        times = state["time"]
        steps = np.diff(times, prepend=self.duration)
        self.gaps += float(steps[steps > max(1.0, 3 * spec.control_period)].sum())
        self.duration = float(times[-1])
        self.ticks += len(times)
        controllers = control["controller"]
        self._metrics.add_ticks(
            times, actual["position"], actual["velocity"], actual["altitude"], controllers.tolist()
        )
        self.bounded |= bool(np.any(np.abs(control["requested"] - control["reference"]) > 1e-3))
        self.events += part.events
        if part.truth:
            self.collisions = int(np.nan_to_num(part.truth["collisions"]).max())
        misses = (actual["velocity"] - control["reference"]) * _ERROR_WEIGHTS
        errors = np.linalg.norm(misses[:, spec.controlled], axis=1)
        steered = (controllers == "skill") | (controllers == "fallback")
        self._error_sum += float(np.nansum(errors[steered]))
        heading = np.degrees(actual["attitude"][:, 2]) % 360
        columns = [times, actual["position"], heading, state["position"][:, :2]]
        self._track.append(np.column_stack(columns).astype(np.float32))
        return times

    def _series(self, part: Ticks) -> dict[str, Array]:
        spec, state, control, actual = self.header.vehicle, part.state, part.control, part.actual
        series = {
            "depth": actual["position"][:, 2],
            "altitude": actual["altitude"],
            "uncertainty": state["position_uncertainty"],
            "battery": state["battery"] * 100,
            "energy": self._energy(part),
        }
        velocities = {
            "velocity": actual["velocity"],
            "reference": control["reference"],
            "requested": control["requested"],
        }
        if part.truth:
            miss = state["position"][:, :2] - part.truth["position"][:, :2]
            series["drift"] = np.linalg.norm(miss, axis=1)
            series["measured depth"] = state["position"][:, 2]
            series["measured altitude"] = state["altitude"]
            velocities["measured"] = state["velocity"]
        for kind, velocity in velocities.items():
            for axis in np.flatnonzero(spec.controlled):
                series[f"{kind} {AXES[axis]}"] = velocity[:, axis] * SHOWN_UNITS[axis]
        for number in range(len(spec.thrusters)):
            series[f"command {number}"] = control["commands"][:, number]
            series[f"shadow {number}"] = control["shadow"][:, number]
        return series

    def _energy(self, part: Ticks) -> Array:
        """Wh since launch. For a real dive it is estimated from the thrusters' tables."""
        spec = self.header.vehicle
        if part.truth:
            energy = part.truth["energy"] / 3600
        else:
            commands = np.nan_to_num(part.control["commands"]).T
            amps = np.sum(
                [m.amps_at(c) for m, c in zip(spec.models, commands, strict=True)], axis=0
            )
            watts = amps * spec.battery.voltage + spec.battery.hotel_load
            energy = self.energy + np.cumsum(watts) * spec.control_period / 3600
        self.energy = float(energy[-1])
        return energy
