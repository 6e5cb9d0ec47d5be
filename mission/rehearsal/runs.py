"""One rehearsal, as a worker flies it and reports it."""

import pickle
import time
import traceback
from dataclasses import dataclass, field
from functools import lru_cache

from mission.scenario.schema import Scenario
from vehicle.interfaces import Tick

TRACK_POINTS = 150  # in a run of the planned length


@dataclass(frozen=True)
class Run:
    """Metres, seconds and watt-hours. A run that crashed has no figures."""

    seed: int
    passed: bool
    outcome: str  # the dive's, or `crashed`
    reason: str
    duration: float | None = None
    energy: float | None = None
    cross_track_rms: float | None = None
    collisions: int = 0
    safety_events: tuple[str, ...] = ()  # each kind once, as in "leak: surface"
    track: list[tuple[float, float]] = field(default_factory=list, repr=False)  # true north, east
    cpu_seconds: float = field(default=0.0, compare=False)
    traceback: str = field(default="", compare=False)


def fly_run(pickled: bytes, seed: int) -> Run | None:
    """Fly the run that a seed draws of a pickled scenario. Return None if a signal stopped it."""
    began = time.thread_time()
    try:
        scenario = _unpickled(pickled).changed(seed=seed, varied=True)
        from mission.running.runner import run_scenario  # only workers need the simulator

        tracker = _Tracker(scenario.route.seconds / TRACK_POINTS)
        summary = run_scenario(scenario, observers=[tracker], reraise_signal=False)
    except Exception as error:
        reason = f"{type(error).__name__}: {error}"
        return Run(seed, False, "crashed", reason, traceback=traceback.format_exc())
    if summary.interrupted:
        return None
    events = (f"{event.cause}: {event.action}" for event in summary.safety_events)
    return Run(
        seed,
        summary.as_expected,
        summary.outcome,
        "; ".join([*summary.unmet, summary.reason]),
        summary.duration,
        summary.energy,
        summary.cross_track_rms,
        summary.collisions,
        tuple(dict.fromkeys(events)),
        tracker.track,
        time.thread_time() - began,
    )


@lru_cache(maxsize=32)
def _unpickled(pickled: bytes) -> Scenario:
    """Unpickled here, not by the pool, so that a step that a worker lacks fails one run at most."""
    scenario: Scenario = pickle.loads(pickled)
    return scenario


class _Tracker:
    """Keeps a position at intervals, which double if the run goes on much longer than planned."""

    def __init__(self, interval: float) -> None:
        self.track: list[tuple[float, float]] = []
        self._interval, self._due = max(interval, 0.5), 0.0

    def __call__(self, tick: Tick) -> None:
        if tick.state.time < self._due:
            return
        north, east, _ = (tick.truth or tick.state).position.round(2).tolist()
        self.track.append((north, east))
        if len(self.track) > 2 * TRACK_POINTS:
            self.track, self._interval = self.track[::2], 2 * self._interval
        self._due += self._interval
