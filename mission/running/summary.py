"""The figures of a dive: from the true state in simulation, and the measured one on hardware."""

import math
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np

from mission.metrics import Metrics
from mission.scenario.expectation import Expectation
from vehicle.interfaces import Event, Outcome, Tick

BATCH_SIZE = 200  # ticks that are buffered before their metrics are computed


class Final(NamedTuple):
    north: float
    east: float
    depth: float
    heading: float  # degrees, from 0 to 360


@dataclass(kw_only=True)
class Summary:
    """Metres, seconds and watt-hours. A figure that nothing measured is None."""

    format: Literal[1] = 1
    name: str
    vehicle: str
    skill: str  # the one that flew, which beside a shadow is the PID
    shadow: str | None = None  # the skill that only watched
    seed: int
    outcome: Outcome
    reason: str
    unmet: list[str]  # the ways in which it differed from the scenario's `expect`
    duration: float
    final: Final
    max_depth: float
    min_altitude: float | None
    collisions: int
    skill_share: float  # of the ticks under closed-loop control, those flown by `skill`
    safety_events: list[Event]
    distance: float
    energy: float | None
    battery: float | None  # the share of charge left
    cross_track_rms: float | None = None  # of the navigated position, on the lines followed
    cross_track_max: float | None = None
    navigation_error: float | None  # between the final navigated and true positions
    overruns: int
    interrupted: bool  # by a signal
    unfinished: str | None = None  # the step from which `--resume` would go on
    folder: Path | None = None
    warnings: list[str] = field(default_factory=list)

    @property
    def as_expected(self) -> bool:
        return not self.unmet

    def apply_expectation(self, expectation: Expectation) -> None:
        """Set `unmet`."""
        self.unmet = expectation.list_unmet(
            self.outcome, self.safety_events, self.collisions, self.final
        )

    def format_totals(self) -> str:
        """Return the duration, distance and energy, as the terminal and the console show them."""
        energy = "" if self.energy is None else f", {self.energy:.1f} Wh"
        return f"{self.duration:.1f} s, {self.distance:.1f} m{energy}"

    def as_json(self) -> dict[str, Any]:
        """Return what `summary.json` holds."""
        figures = asdict(self) | {
            "final": self.final._asdict(),
            "folder": self.folder and str(self.folder),
            "as_expected": self.as_expected,
        }
        return {name: _plain(value) for name, value in figures.items()}


def _plain(value: Any) -> Any:
    """Round numbers, and drop the NaN and infinity that JSON cannot hold."""
    if isinstance(value, dict):
        return {name: _plain(item) for name, item in value.items()}
    if isinstance(value, list):
        return [_plain(item) for item in value]
    if isinstance(value, float):
        return round(float(value), 4) if math.isfinite(value) else None
    return value


class MetricsObserver:
    """Feeds live ticks to `Metrics` in batches, so that one tick costs little."""

    def __init__(self, simulated: bool) -> None:
        self._metrics = Metrics(simulated)
        # Only values are kept: a batch of whole ticks would exhaust numpy's allocation caches.
        self._values: list[float | None] = []  # time, altitude, position and velocity of each tick
        self._controllers: list[str] = []
        self._last_tick: Tick | None = None
        self._launch_time = 0.0  # a real vehicle's clock starts at connection
        self._safety_events: list[Event] = []

    def __call__(self, tick: Tick) -> None:
        if self._last_tick is None:
            self._launch_time = tick.state.time
        elif len(self._controllers) >= BATCH_SIZE:
            self._flush_ticks()
        self._last_tick, best, values = tick, tick.truth or tick.state, self._values
        values += tick.state.time, best.altitude
        values += best.position.tolist()
        values += best.velocity.tolist()
        self._controllers.append(tick.controller)
        for event in tick.events:
            if event.kind == "safety":
                self._safety_events.append(replace(event, time=event.time - self._launch_time))

    def compute_fields(self) -> dict[str, Any]:
        """Return the fields of a `Summary` that come from the ticks. Call it once, at the end."""
        assert self._last_tick is not None
        state, truth = self._last_tick.state, self._last_tick.truth
        self._flush_ticks()
        metrics, best = self._metrics, truth or state
        detected_count = sum(event.cause == "collision" for event in self._safety_events)
        return {
            "duration": float(state.time - self._launch_time),
            "final": Final._make([*best.position.tolist(), math.degrees(best.attitude[2]) % 360]),
            "max_depth": metrics.max_depth,
            "min_altitude": metrics.min_altitude if metrics.min_altitude < math.inf else None,
            "collisions": int(truth.collisions) if truth else detected_count,
            "skill_share": metrics.skill_fraction,
            "safety_events": self._safety_events,
            "distance": metrics.distance,
            "energy": float(truth.energy) / 3600 if truth else None,
            "battery": state.battery,
            "navigation_error": truth and math.dist(truth.position[:2], state.position[:2]),
        }

    def _flush_ticks(self) -> None:
        rows = np.fromiter(self._values, float).reshape(len(self._controllers), -1)
        self._metrics.add_ticks(
            rows[:, 0], rows[:, 2:5], rows[:, 5:], rows[:, 1], self._controllers
        )
        self._values, self._controllers = [], []
