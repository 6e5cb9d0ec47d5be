"""What the operator is shown and may do: one model behind the terminal and the console page."""

import math
import threading
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, NamedTuple

from mission.console.health import LOST, Check, Level, check_health, get_battery_level
from mission.console.requests import submit
from mission.printing import printable
from mission.report.wording import clock, controller_names, describe, sentence
from vehicle.controls import Controls
from vehicle.interfaces import Event, Tick
from vehicle.log.header import Header
from vehicle.log.writer import DiveLog
from vehicle.state import VehicleState

PROGRESS_PERIOD = 0.1  # s of host time
STALE_AFTER = 1.5  # s of host time without a tick
PROFILE_PERIOD, PROFILE_SPAN = 0.5, 180.0  # s of the dive
TRACK_POINTS = 3000
EVENTS_KEPT = 100
STEPS_BEFORE, STEPS_AFTER = 12, 28  # shown around the running one, however long the mission

_STATUSES: dict[str, tuple[str, Level]] = {
    "flying": ("Flying", "good"),
    "paused": ("Paused", "warning"),
    "acquiring": ("Waiting for bottom lock", "warning"),
    "waiting": ("Waiting", "warning"),
    "hold": ("Failsafe: holding", "bad"),
    "return": ("Failsafe: returning", "bad"),
    "surface": ("Surfacing", "bad"),
    "ascend": ("Failsafe: open-loop ascent", "bad"),
    "overhead_hold": ("Holding under the overhead", "bad"),
    "float_test": ("Float test, thrusters off", "warning"),
    "surface_hold": ("At the surface: fetch it, then stop", "warning"),
    "ended": ("Ended", "warning"),
}
_WAIT_HEADLINES = {
    "waiting: dvl_loss": "Waiting for the DVL",
    "waiting: link_loss": "Waiting for the link",
    "waiting: depth_sensor": "Waiting for the depth sensor",
    "waiting: attitude_sensor": "Waiting for the attitude sensor",
    "waiting: lost": "Waiting for a position fix",
}
_OUTCOME_LEVELS: dict[str, Level] = {"success": "good", "aborted": "warning"}


class Control(NamedTuple):
    action: str  # a method of `Controls`
    key: str
    label: str
    effect: str


class StepRow(NamedTuple):
    label: str
    level: int
    place: Literal["past", "parent", "running", "ahead"]


class Gauge(NamedTuple):
    name: str
    text: str
    note: str = ""
    level: Level = "good"


@dataclass
class View:
    """The dive at one instant. It shares nothing that the loop goes on changing."""

    status: str  # as in `Controls.status`
    headline: str
    level: Level
    concluded: bool  # whether the outcome is known, so that nothing more will change
    reason: str  # why the dive has ended
    stale: str  # why these readings are old; empty while they are fresh
    clock: str
    controller: Check
    gauges: list[Gauge]
    health: list[Check]
    done: float  # the share of the mission
    left: str
    steps: list[StepRow]
    events: list[Check]  # named by their times, oldest first
    boat: tuple[float, float, float, float]  # north, east, yaw, uncertainty
    track: list[tuple[float, float]]
    profile: list[tuple[float, float, float | None]]  # time, depth, the depth of the bottom


class Board:
    """An observer that keeps what the views need. Views call `view` from their own threads."""

    def __init__(
        self,
        header: Header,
        controls: Controls,
        progress: Callable[[], tuple[float, float | None]],
        log: DiveLog | None = None,
    ) -> None:
        """`progress` returns the share of the mission that is done, and the seconds left."""
        self.header = header
        self.controls = [
            Control("pause", "p", "Pause", "Hold position, and wait."),
            Control("resume", "r", "Resume", "Go on with the mission."),
            Control("skip", "k", "Skip step", "Leave this step for the next."),
            Control("note", "n", "Note", "Add a timed line to the log."),
            Control("abort", "a", "Abort", header.plan.on_abort),
            Control("stop", "x", "Stop", f"Cut thrust and disarm. {_adrift(header)}"),
        ]
        self._requests, self._ask_progress, self._log = controls, progress, log
        self._places = {step.path: number for number, step in enumerate(header.plan.steps)}
        self._tick: Tick | None = None
        self._ticked = threading.Event()
        self._heard = self._launch = 0.0
        self._running = 0
        self._progress: tuple[float, float | None] = (0.0, None)
        self._progress_due = self._profile_due = -math.inf
        self._events: deque[Event] = deque(maxlen=EVENTS_KEPT)
        self._profile: deque[tuple[float, float, float | None]] = deque(
            maxlen=round(PROFILE_SPAN / PROFILE_PERIOD)
        )
        self._track: list[tuple[float, float]] = []
        self._track_spacing = 0.05  # m
        self._ending: tuple[str, str] | None = None

    def __call__(self, tick: Tick) -> None:
        if self._tick is None:
            self._launch = tick.state.time
        self._heard = time.monotonic()
        self._running = self._places.get(tick.node, self._running)
        self._events.extend(tick.events)
        if tick.state.time >= self._profile_due:
            self._sample(tick.state)
        if self._heard >= self._progress_due:
            self._progress_due = self._heard + PROGRESS_PERIOD
            self._progress = self._ask_progress()
        self._tick = tick
        if not self._ticked.is_set():
            self._ticked.set()

    def conclude(self, outcome: str, reason: str) -> None:
        self._ending = outcome, reason

    def request(self, action: str, source: str, text: str = "") -> None:
        """Pass one of `controls` on to the loop, from the named view. Only a note has `text`."""
        submit(self._requests, action, text if action == "note" else f"asked for at the {source}")

    def await_tick(self, timeout: float) -> None:
        """Return just after a tick, when a real vehicle's loop sleeps and work cannot delay it."""
        self._ticked.clear()
        self._ticked.wait(timeout)

    def view(self) -> View | None:
        """Return the dive as it is now, or None before its first tick."""
        if (tick := self._tick) is None:
            return None
        state, status, reason = tick.state, self._requests.status, ""
        headline, level = _STATUSES.get(status, (status, "warning"))
        headline = _WAIT_HEADLINES.get(tick.node, headline) if status == "waiting" else headline
        done, left = self._progress
        if ending := self._ending:
            outcome, reason = ending
            status, headline = "ended", outcome.capitalize()
            level = _OUTCOME_LEVELS.get(outcome, "bad")
            done = 1.0 if outcome == "success" else done
        controller = "off" if status == "ended" else tick.controller
        flying = "The pilot" if state.takeover else controller_names(self.header)[controller]
        north, east = state.position[:2].tolist()
        return View(
            status=status,
            headline=headline,
            level=level,
            concluded=ending is not None,
            reason=sentence(reason),
            stale="" if status == "ended" else self._staleness(state),
            clock=clock(state.time - self._launch),
            controller=Check(
                "Controller",
                flying,
                "good" if controller == "skill" else "warning",
            ),
            gauges=self._gauges(state),
            health=check_health(state, self.header.vehicle, self._log),
            done=done,
            left="" if left is None or status not in ("flying", "paused") else clock(left),
            steps=self._steps(),
            events=[self._line(event) for event in self._events.copy()],
            boat=(north, east, float(state.attitude[2]), state.position_uncertainty),
            track=self._track.copy(),
            profile=list(self._profile.copy()),
        )

    def _sample(self, state: VehicleState) -> None:
        self._profile_due = state.time + PROFILE_PERIOD - 1e-6
        north, east, depth = state.position.round(3).tolist()
        bottom = None if state.altitude is None else round(depth + state.altitude, 3)
        self._profile.append((round(state.time - self._launch, 2), depth, bottom))
        if not math.isfinite(north + east):
            return
        if not self._track or math.dist(self._track[-1], (north, east)) > self._track_spacing:
            self._track.append((north, east))
        if len(self._track) > TRACK_POINTS:
            self._track = self._track[::2]
            length = sum(map(math.dist, self._track[:-1], self._track[1:], strict=True))
            self._track_spacing = length / len(self._track)

    def _staleness(self, state: VehicleState) -> str:
        if (silence := time.monotonic() - self._heard) > STALE_AFTER:
            return f"The control loop has been silent for {silence:.0f} s"
        if state.link_age > LOST:
            return f"Nothing heard from the vehicle for {state.link_age:.0f} s"
        return ""

    def _gauges(self, state: VehicleState) -> list[Gauge]:
        plan, altitude, battery = self.header.plan, state.altitude, state.battery
        depth, speed = float(state.position[2]), math.hypot(*state.velocity[:2])
        too_deep = plan.max_depth is not None and depth > plan.max_depth
        too_low = altitude is not None and altitude < (plan.min_altitude or 0.0)
        return [
            Gauge(
                "Depth",
                f"{depth:z.2f} m",
                "" if plan.max_depth is None else f"at most {plan.max_depth:g}",
                "bad" if too_deep else "good",
            ),
            Gauge(
                "Altitude",
                "no lock" if altitude is None else f"{altitude:.2f} m",
                "" if plan.min_altitude is None else f"at least {plan.min_altitude:g}",
                "bad" if too_low else "warning" if altitude is None else "good",
            ),
            Gauge("Heading", f"{round(math.degrees(state.attitude[2]), 0) % 360:03.0f}°"),
            Gauge("Speed", f"{speed:.2f} m/s", "over ground"),
            Gauge(
                "Battery",
                "unknown" if battery is None else f"{battery * 100:.0f} %",
                level=get_battery_level(battery),
            ),
        ]

    def _steps(self) -> list[StepRow]:
        steps, running = self.header.plan.steps, self._running
        if not steps:
            return []
        parts = steps[running].path.split("/")
        above = {self._places.get("/".join(parts[:count])) for count in range(1, len(parts))}
        parents = {number for number in above if number is not None}
        near = range(max(0, running - STEPS_BEFORE), min(len(steps), running + STEPS_AFTER))
        return [
            StepRow(
                steps[number].label,
                steps[number].level,
                "running"
                if number == running
                else "parent"
                if number in parents
                else "past"
                if number < running
                else "ahead",
            )
            for number in sorted(parents.union(near))
        ]

    def _line(self, event: Event) -> Check:
        level: Level = "bad" if event.kind == "safety" else "good"
        if event.kind == "safety" and event.action in ("warn", "bound", "wait", "restore"):
            level = "warning"
        return Check(clock(event.time - self._launch), printable(describe(event)), level)


def _adrift(header: Header) -> str:
    if header.vehicle.net_buoyancy > 0:
        return "It will drift, and should float up."
    return "This vehicle is heavy: it will sink."
