"""What the steps of one mission share, in place of py_trees' process-wide blackboard."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple, Protocol

from mission.piloting.bottom_following import BottomFollower
from mission.route.legs import Leg, Level, Pose, compute_station_radius
from mission.route.timing import velocity_lag
from vehicle.guidance import Guidance, Point
from vehicle.interfaces import Event
from vehicle.safety.path_history import PathHistory
from vehicle.spec import VehicleSpec
from vehicle.state import Array, VehicleState

if TYPE_CHECKING:
    from mission.route.free_water import FreeWater
    from vehicle.safety.return_planner import ReturnPlanner

# What a task yields on each tick: a velocity reference, or None to keep station.
Ticks = Iterator[Array | None]

MAX_POSITION_AGE = 5.0  # s without a velocity or a fix, after which the position is unknown
NEAR_LEVEL = 0.5  # m within which an interrupted step's level is kept


class StepFailed(Exception):
    """Raised by a task to end as a failure. Its message says why."""


class Avoidance(Protocol):
    """Takes a leg with `avoid: true` around obstacles."""

    def steer(self, start: Point, end: Point, depth: float, speed: float) -> Array | None:
        """Return a reference in place of the line follower's, or None while the way is clear."""


@dataclass(slots=True)
class Memory:
    """How far a step has got: all that is needed to go on with it in another dive."""

    count: int = 0  # children, passes, attempts or legs that are done
    elapsed: float = 0.0  # s in the step, or in its current leg
    distance: float = 0.0  # m along the step, or along its current leg
    dwelt: float = 0.0  # s since the current leg's end was reached
    entry: Pose | None = None  # the setpoint when the step began


class ReachedGoal(NamedTuple):
    """What a step claims as it succeeds. An infinite tolerance claims nothing."""

    step: str
    point: Point
    tolerance: float  # m
    is_relative: bool  # the step only had to stay where it began
    level: Level
    level_tolerance: float  # m


class Flight:
    # It has too many attributes for a compact instance dictionary, and these are read on each tick.
    __slots__ = (
        *("state", "point", "depth", "heading", "dt", "ticks", "reference", "events", "memory"),
        *("setpoint", "guidance", "interrupted", "is_paused", "has_resumed", "cross_track"),
        "__dict__",
    )

    state: VehicleState  # measured, with `time` counted from launch
    point: Point  # these three are the state's, as plain numbers
    depth: float
    heading: float
    setpoint: Pose  # kept on any tick on which no step gives a reference
    memory: Memory  # of the running task
    bottom_follower: BottomFollower

    def __init__(self, spec: VehicleSpec, home: Point) -> None:
        self.spec = spec
        self.home = home
        self.guidance = Guidance(spec)
        self.lag = velocity_lag(spec)
        self.max_speed = spec.rating.speed  # m/s that the supervisor allows
        self.avoidance: Avoidance | None = None
        self.path_history: PathHistory | None = None  # these two exist only for `return_home`
        self.return_planner: ReturnPlanner | None = None
        self.opening_radius = math.inf  # m around `home` in which it may surface
        self.dt = spec.control_period  # s since the last tick, not counting a pause
        self.ticks = 0
        self.is_paused = self.has_resumed = False  # see `ReferenceSource.pause`
        self.interrupted = False  # the running task missed ticks, and the vehicle may have moved
        self.monitoring = 0  # how many monitors enclose the step being ticked
        self.on_abandon: Callable[[], None] = lambda: None  # called before a guard ends its work
        self.on_failure: Callable[[], None] = lambda: None  # called before a failed task is halted
        self.reference: Array | None = None
        self.payloads: dict[str, float] = {}  # the lasting setting of each output
        self.switched: dict[str, float] = {}  # those set on this tick
        self.events: list[Event] = []
        self.failure = ""  # why a step last failed
        self.cross_track = CrossTrack()
        self.free_water: FreeWater | None = None  # None without zones, a tether or obstacles
        # m from the setpoint within which a step without its own tolerance is on station.
        self.station_radius = compute_station_radius(spec)
        self.completed_leg: Leg | None = None  # the running task's latest
        self.reached_goals: list[ReachedGoal] | None = None  # collected only in simulation
        self._afloat = spec.hull.height / 2  # the least depth that is steered for
        self._bottom: float | None = None
        self._bottom_rate = 0.0

    def begin(self, state: VehicleState) -> None:
        self._read(state)
        self.setpoint = Pose(*self.point, Level(max(self.depth, 0.0)), self.heading)

    def advance(self, state: VehicleState) -> None:
        """Start a tick."""
        gap = state.time - self.state.time
        withheld, self.has_resumed = self.has_resumed, False
        self.dt = 0.0 if self.is_paused else self.spec.control_period if withheld else gap
        self.ticks += 2 if withheld else 1
        self.reference = None
        self._read(state)
        self._track_bottom()
        if self.path_history is not None:
            self.path_history.record(*self.point, self.depth)

    def to_world(self, forward: float, right: float, down: float = 0.0) -> Point:
        """Return the position of a point that is given in the body frame."""
        roll, pitch, heading = self.state.attitude.tolist()
        right, down = _turned(right, down, roll)
        _, forward = _turned(down, forward, pitch)
        (north, east), (ahead, aside) = self.point, _turned(forward, right, heading)
        return north + ahead, east + aside

    def depth_of(self, level: Level) -> float | None:
        """Return the depth of a level here, or None for an altitude before any bottom lock."""
        depth = level.metres
        if level.above_bottom:
            if self._bottom is None:
                return None
            depth = self.bottom_follower.limit_depth(level, self._bottom - level.metres)
        return max(depth, self._afloat)

    def compute_altitude_shortfall(self, level: Level) -> float:
        """Return the metres by which an altitude lies above the surface."""
        return 0.0 if self._bottom is None else max(0.0, level.metres - self._bottom)

    def aim_for(self, level: Level) -> float:
        """Return the depth to steer for, which leads a sloping bottom."""
        depth = self.depth_of(level)
        if depth is None:
            return self.depth
        if level.above_bottom and depth > self.guidance.surface_depth:
            depth += self._bottom_rate / self.guidance.gain
        return self.bottom_follower.limit_depth(level, depth)

    def check_overhead(self, goal: Pose) -> None:
        """Raise `StepFailed` if `goal` is at the surface, outside the opening in an overhead."""
        surfaces = not goal.level.above_bottom and goal.level.metres < self.guidance.surface_depth
        if not surfaces:
            return
        if (distance := math.dist(goal.point, self.home)) > self.opening_radius:
            raise StepFailed(f"it would surface under the overhead, {distance:.1f} m from launch")
        distance = max(distance, math.dist(self.point, self.home)) + self.state.position_uncertainty
        if distance > self.opening_radius and not self.knows_position():
            raise StepFailed(
                "it could surface under the overhead: the position is not measured, "
                f"and may be {distance:.1f} m from launch"
            )

    def keep_station(self) -> Array:
        pose = self.setpoint
        return self.guidance.hold(self.state, pose.point, self.aim_for(pose.level), pose.heading)

    def knows_position(self) -> bool:
        """Return whether the horizontal position is measured well enough to keep station."""
        return min(self.state.velocity_age, self.state.fix_age) < MAX_POSITION_AGE

    def report_goal(self, step: str, leg: Leg | None) -> None:
        """Record the success of a step, with the last leg if the step has a fixed goal."""
        if self.reached_goals is None:
            return
        level, tolerance, level_tolerance = self.setpoint.level, math.inf, math.inf
        if leg is not None:
            if leg.tolerance < math.inf or leg.dwell or self.knows_position():
                tolerance = math.dist(self.point, leg.end.point)
            if (depth := self.depth_of(level)) is not None:
                level_tolerance = abs(depth - self.depth)
                metres = self._bottom - depth if level.above_bottom and self._bottom else depth
                level = Level(metres, level.above_bottom)
        is_relative = leg is None or leg.tolerance == math.inf
        point = self.setpoint.point
        self.reached_goals.append(
            ReachedGoal(step, point, tolerance, is_relative, level, level_tolerance)
        )

    def stop_here(self) -> None:
        """Move the setpoint to where the vehicle will come to rest."""
        surge, sway, _, _, _, yaw_rate = (self.lag * self.state.velocity).tolist()
        level, wanted = self.setpoint.level, self.depth_of(self.setpoint.level)
        if wanted is None or abs(wanted - self.depth) > NEAR_LEVEL:
            level = Level(max(self.depth, 0.0))
        self.setpoint = Pose(*self.to_world(surge, sway), level, self.heading + yaw_rate)

    def during(self, seconds: float) -> Iterator[None]:
        """Yield once a tick until the running task has run for `seconds`."""
        memory = self.memory
        while memory.elapsed < seconds - 1e-6:
            yield None

    def switch(self, output: str, value: float, lasting: bool = True) -> None:
        """Set one of the vehicle's payload outputs, from 0 to 1.

        A later dive that goes on from here restores only the settings that are `lasting`.
        """
        self.switched[output] = value
        if lasting:
            self.payloads[output] = value
        action = {0.0: "off", 1.0: "on"}.get(value, "set")
        self.events.append(Event(self.state.time, "payload", output, action, value))

    def note(self, cause: str, action: str, detail: str = "") -> None:
        """Write a line in the log."""
        self.events.append(Event(self.state.time, "mission", cause, action, detail=detail))

    def _read(self, state: VehicleState) -> None:
        north, east, self.depth = state.position.tolist()
        self.state, self.point, self.heading = state, (north, east), state.attitude.item(2)

    def _track_bottom(self) -> None:
        """Read the bottom's depth and its rate of change; without lock, keep the last depth."""
        state, self._bottom_rate = self.state, 0.0
        if state.altitude is None:
            return
        self._bottom = self.depth + state.altitude
        if state.estimate is not None:
            (north, east), (surge, sway) = state.estimate.seabed_slope, state.velocity[:2].tolist()
            north_speed, east_speed = _turned(surge, sway, self.heading)
            self._bottom_rate = north * north_speed + east * east_speed


def _turned(x: float, y: float, angle: float) -> tuple[float, float]:
    cos, sin = math.cos(angle), math.sin(angle)
    return x * cos - y * sin, x * sin + y * cos


class CrossTrack:
    """The navigated position's distance from the lines that were followed."""

    def __init__(self) -> None:
        self.samples, self.squares, self.worst = 0, 0.0, 0.0

    def add(self, across: float) -> None:
        self.samples += 1
        self.squares += across * across
        if abs(across) > self.worst:
            self.worst = abs(across)

    @property
    def rms(self) -> float | None:
        return math.sqrt(self.squares / self.samples) if self.samples else None
