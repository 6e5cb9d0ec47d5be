"""Flying a simulated dive again from its log alone, and checking that every tick is the same."""

import math
import tempfile
from collections import defaultdict, deque
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from pydantic import ValidationError

from mission.console.requests import submit
from mission.running.controllers import chosen_avoidance, chosen_skill
from mission.running.displays import Displays
from mission.running.runner import run_scenario
from mission.running.summary import Summary
from mission.scenario.loading import locate_skill
from mission.scenario.schema import Scenario
from mission.tree.bookmark import Bookmark
from vehicle.controls import Controls
from vehicle.errors import InputError
from vehicle.interfaces import Event, Tick
from vehicle.log.header import FORMAT
from vehicle.log.reader import DiveReader, Ticks

_OF_THE_HOST = ("utc", "computation")  # fields that no two runs share


@dataclass(frozen=True)
class Replay:
    summary: Summary  # of the new flight
    ticks: int  # that are the same in both logs
    differs_at: float | None  # s: the first tick of the old log that the new one does not repeat
    logged_version: str
    logged_format: int

    def explain_difference(self) -> str:
        """Return the likely cause of a difference."""
        if self.logged_format < FORMAT:
            return (
                f"The log has format {self.logged_format}, from before the state estimator: its "
                "controllers acted on unfiltered samples, so this version cannot repeat it "
                "exactly. Run the scenario again for a log that replays."
            )
        return (
            f"The log is from divetree {self.logged_version}; another version or processor can "
            "round differently."
        )


def replay_log(
    log: Path | str,
    out: Path | str | None = None,
    skill: str | None = None,
    displays: Displays | None = None,
    avoidance: str | None = None,
) -> Replay:
    """Fly the log's scenario, repeating each request of its operator on the same tick.

    `skill` and `avoidance` are those skills' folders, if they have moved. `out` keeps the new dive.
    """
    original = DiveReader(log)
    scenario, start = _flown(original)
    header = original.header
    scenario = _with_skill(scenario, "skill", skill, header.skill_digest, original.path)
    if digest := header.options.get("avoidance_digest"):
        scenario = _with_skill(scenario, "avoidance", avoidance, digest, original.path)
    elif avoidance is not None:
        scenario = scenario.changed(avoidance=locate_skill(avoidance))
    controls = Controls()
    operator = _Operator(DiveReader(log, fields=()), controls)
    with tempfile.TemporaryDirectory() as scratch:
        summary = run_scenario(
            scenario,
            out or scratch,
            shadow=bool(header.options.get("shadow")),
            start=start,
            controls=controls,
            observers=[operator],
            displays=displays,
        )
        assert summary.folder is not None
        ticks, differs_at = _compared(original, DiveReader(summary.folder))
    if differs_at is not None and summary.warnings:
        raise InputError(f"the new dive cannot be compared: {summary.warnings[0]}")
    summary.folder = summary.folder if out else None
    return Replay(summary, ticks, differs_at, header.version, header.format)


def _flown(log: DiveReader) -> tuple[Scenario, Bookmark | None]:
    header = log.header
    if not header.simulated:
        raise InputError("this dive was flown on hardware, so it cannot be repeated", log.path)
    if not header.scenario:
        raise InputError("this dive was not flown from a scenario", log.path)
    if "adaptation" in header.options:
        raise InputError("the skill learned during this dive, so it cannot be repeated", log.path)
    try:
        scenario = Scenario.model_validate(header.scenario)
        start = header.options.get("start") and Bookmark.model_validate(header.options["start"])
    except ValidationError as error:
        cause = error.errors()[0]["msg"]
        raise InputError(f"its scenario cannot be flown here: {cause}", log.path) from None
    return scenario, start or None


def _with_skill(
    scenario: Scenario, kind: str, moved_to: str | None, logged: str | None, log: Path
) -> Scenario:
    """Return the scenario with its `skill` or `avoidance`, if that has the hash that was logged."""
    if moved_to is not None:
        scenario = scenario.changed(**{kind: locate_skill(moved_to)})
    hint = f"name the folder of the skill with hash {logged} with --{kind}"
    try:
        found = chosen_skill(scenario) if kind == "skill" else chosen_avoidance(scenario)
    except InputError as error:
        raise InputError(f"{error}; {hint}", log) from None
    if getattr(found, "digest", None) != logged:
        cure = hint if logged else "the PID did"
        raise InputError(f"'{getattr(scenario, kind)}' is not the skill that flew it: {cure}", log)
    return scenario


class _Operator:
    """An observer that makes each logged request just before the tick that took it."""

    def __init__(self, log: DiveReader, controls: Controls) -> None:
        self._controls = controls
        self._requests: deque[tuple[float, Event]] = deque()
        last = -math.inf
        for part in log:
            earlier = [last, *part.state["time"].tolist()]
            for event in part.events:
                if event.kind == "operator":
                    self._requests.append((earlier[part.row_at(event.time)], event))
            last = earlier[-1]
        # A dive that was killed, perhaps while paused, might otherwise never end.
        ending = Event(last, "operator", "operator", "stop", detail="the log ends here")
        self._requests.append((last, ending))
        self._repeat(-math.inf)

    def __call__(self, tick: Tick) -> None:
        self._repeat(tick.state.time + 1e-5)

    def _repeat(self, now: float) -> None:
        while self._requests and self._requests[0][0] <= now:
            _, event = self._requests.popleft()
            submit(self._controls, event.action, event.detail)


def _compared(original: DiveReader, repeated: DiveReader) -> tuple[int, float | None]:
    """Count the ticks that agree up to the first that does not. The original may have gaps."""
    again, same = _rows(repeated), 0
    for row in _rows(original):
        if next((new for new in again if new[0] >= row[0]), None) != row:
            return same, row[0]
        same += 1
    return same, None


def _rows(log: DiveReader) -> Iterator[tuple[float, bytes, bytes, str, str]]:
    for part in log:
        numbers = [
            column
            for columns in (part.state, part.control, part.truth)
            for name, column in columns.items()
            if column.dtype != object and name not in _OF_THE_HOST
        ]
        rows = map(bytes, np.column_stack(numbers))
        texts = part.control["controller"], part.control["node"]
        times, samples = part.state["time"].tolist(), _serialize_samples(part)
        yield from zip(times, rows, map(samples.__getitem__, times), *texts, strict=True)


def _serialize_samples(part: Ticks) -> defaultdict[float, bytes]:
    """Return the samples of each tick, by the tick's time."""
    by_tick: defaultdict[float, bytes] = defaultdict(bytes)
    for name, columns in part.samples.items():
        rows = np.column_stack(list(columns.values()))
        for time, row in zip(columns["received"].tolist(), rows, strict=True):
            by_tick[time] += name.encode() + row.tobytes()
    return by_tick
