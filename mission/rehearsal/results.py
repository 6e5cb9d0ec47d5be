"""What the runs add up to."""

import math
import shlex
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np

from mission.rehearsal.runs import Run
from mission.scenario.schema import Scenario

CONFIDENCE = 0.95
# By the field of a run: its name for people, and its unit.
FIGURES = {
    "duration": ("Time", "s"),
    "energy": ("Energy", "Wh"),
    "cross_track_rms": ("Cross-track RMS", "m"),
}


class Tally(NamedTuple):
    passed: int
    runs: int

    @classmethod
    def of(cls, runs: Sequence[Run]) -> Tally:
        return cls(sum(run.passed for run in runs), len(runs))

    @property
    def rate(self) -> float:
        return self.passed / self.runs if self.runs else 0.0

    @property
    def interval(self) -> tuple[float, float]:
        """Wilson's score interval, which stays honest when every run passes."""
        z = NormalDist().inv_cdf((1 + CONFIDENCE) / 2)
        centre = self.passed + z * z / 2
        half = z * math.sqrt(self.passed * (1 - self.rate) + z * z / 4)
        low, high = ((centre + side * half) / (self.runs + z * z) for side in (-1, 1))
        return max(0.0, min(low, self.rate)), min(1.0, max(high, self.rate))

    def __str__(self) -> str:
        low, high = self.interval
        confidence = f"{CONFIDENCE:.0%} confidence: {low:.1%} to {high:.1%}"
        return f"{self.passed:,} of {self.runs:,} passed, {self.rate:.1%} ({confidence})"

    def as_json(self) -> dict[str, Any]:
        interval = [round(bound, 6) for bound in self.interval]
        return {**self._asdict(), "pass_rate": self.rate, "confidence_interval": interval}


class Spread(NamedTuple):
    min: float
    p5: float
    median: float
    p95: float
    max: float


@dataclass
class Series:
    """The runs of one scenario, in the order of their seeds."""

    scenario: Scenario
    command: list[str]  # the words that fly it, to which a replay adds its seed
    runs: list[Run] = field(default_factory=list)

    @property
    def tally(self) -> Tally:
        return Tally.of(self.runs)

    @property
    def failures(self) -> list[Run]:
        return [run for run in self.runs if not run.passed]

    @property
    def contacts(self) -> list[Run]:
        return [run for run in self.runs if run.collisions]

    @property
    def events(self) -> list[tuple[str, int]]:
        """Each kind of safety event, with the number of runs that had it."""
        return Counter(event for run in self.runs for event in run.safety_events).most_common()

    def replay(self, run: Run) -> str:
        return shlex.join([*self.command, "--seed", str(run.seed), "--varied"])

    def spread(self, figure: str) -> Spread | None:
        values = [value for run in self.runs if (value := getattr(run, figure)) is not None]
        if not values:
            return None
        return Spread(*np.percentile(values, [0, 5, 50, 95, 100]).round(4).tolist())

    def as_json(self) -> dict[str, Any]:
        spreads = {figure: self.spread(figure) for figure in FIGURES}
        return {
            "name": self.scenario.name,
            **self.tally.as_json(),
            **{figure: spread and spread._asdict() for figure, spread in spreads.items()},
            "runs_with_contacts": len(self.contacts),
            "safety_events": dict(self.events),
            "results": [self.describe(run) for run in self.runs],
        }

    def describe(self, run: Run) -> dict[str, Any]:
        figures = {name: (x := getattr(run, name)) and round(x, 6) for name in FIGURES}
        verdict = {"passed": run.passed, "outcome": run.outcome, "reason": run.reason}
        rest = {"collisions": run.collisions, "replay": self.replay(run)}
        return {"scenario": self.scenario.name, "seed": run.seed} | verdict | figures | rest


@dataclass
class Rehearsal:
    series: list[Series]
    interrupted: bool = False  # so that only the runs that had ended are here

    @property
    def tally(self) -> Tally:
        return Tally.of([run for series in self.series for run in series.runs])

    def meets(self, pass_rate: float) -> bool:
        return not self.interrupted and all(one.tally.rate >= pass_rate for one in self.series)

    def as_json(self) -> dict[str, Any]:
        """Return what follows from the scenarios and seeds alone, wherever they were flown."""
        return {
            "format": 1,
            **self.tally.as_json(),
            "interrupted": self.interrupted,
            "failures": [one.describe(run) for one in self.series for run in one.failures],
            "scenarios": [series.as_json() for series in self.series],
        }
