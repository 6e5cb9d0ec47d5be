"""A scenario's tree as the control loop's source of references."""

from dataclasses import fields, replace
from itertools import pairwise
from operator import attrgetter
from typing import Any, NamedTuple

from py_trees.common import Status

from mission.piloting.bottom_following import BottomFollower
from mission.piloting.flight import Flight, Memory
from mission.route.legs import Pose
from mission.route.terrain import Terrain
from mission.scenario.schema import Scenario
from mission.steps import Node
from mission.steps.transits import Goto, ReturnHome
from mission.tree.bookmark import Bookmark
from mission.tree.branch import RUNNING, Branch
from mission.tree.decorators import Passes
from mission.tree.leaf import Leaf
from vehicle.errors import InputError
from vehicle.guidance import Point
from vehicle.interfaces import Event, Intent, Outcome
from vehicle.safety.path_history import PathHistory
from vehicle.state import VehicleState

BOOKMARK_INTERVAL = 1.0  # s on the vehicle's clock
MAX_LAUNCH_DISPLACEMENT = 10.0  # m; the supervisor refuses to arm farther outside a zone

_get_memory_values = attrgetter(*(field.name for field in fields(Memory)))


def _describe_surroundings(flight: Flight, scenario: Scenario) -> None:
    """Give the steps the scenario's limits and stated world."""
    spec, world, start = scenario.spec, scenario.world, scenario.start
    limits = scenario.limits.for_vehicle(spec)
    flight.max_speed = limits.max_speed or spec.rating.speed
    flight.bottom_follower = BottomFollower(flight, Terrain(spec, limits, world))
    # The supervisor moves a vehicle that starts beyond a limit off its first setpoint.
    displacement = max(0.0, (limits.min_depth or 0.0) - start.depth)
    if limits.fence or limits.keep_out or limits.tether or world.obstacles or world.tank:
        from mission.route.free_water import FreeWater  # shapely is slow to import

        launch = scenario.launch.point
        water = flight.free_water = FreeWater(spec, limits, world)
        displacement += water.compute_displacement(launch, start.depth, MAX_LAUNCH_DISPLACEMENT)
    flight.station_radius += displacement
    if scenario.failsafes.overhead is not None:
        flight.opening_radius = scenario.failsafes.opening
    if any(isinstance(node.step, ReturnHome) for node in scenario.outline.descendants()):
        from mission.route.homing import build_return_planner

        flight.path_history, flight.return_planner = PathHistory(), build_return_planner(scenario)


class _Snapshot(NamedTuple):
    """A copy of what a `Bookmark` is made from, which is cheap enough to take during a tick."""

    node: Node
    setpoint: Pose
    point: Point
    payloads: dict[str, float]
    memories: list[tuple[Any, ...]]  # the fields of each `Memory`, from the root to `node`

    def build_bookmark(self) -> Bookmark:
        pose = self.setpoint._replace(north=self.point[0], east=self.point[1])
        memories = [Memory(*values) for values in self.memories]
        has_progress = memories[-1].count or memories[-1].distance
        # A step that has only just begun, and names its own position, can begin from launch.
        restarts = self.node.step.starts_anywhere() and not has_progress
        return Bookmark.model_construct(
            step=self.node.path,
            level=pose.level,
            pose=None if restarts else pose,
            payloads=self.payloads,
            memories=memories[:-1] if restarts else memories,
        )


class MissionTree:
    def __init__(self, scenario: Scenario, start: Bookmark | None = None) -> None:
        self.flight = Flight(scenario.spec, scenario.launch.point)
        self.flight.on_abandon = self._keep_bookmark
        self.flight.on_failure = self._mark_failed_step
        _describe_surroundings(self.flight, scenario)
        self.route = scenario.route
        self.outcome: Outcome | None = None
        self._start = start
        self._snapshot: Bookmark | _Snapshot | None = start
        self._branches: dict[str, Branch] = {}
        self.root = self._build(scenario.outline)
        self._launched = 0.0
        self._leaf: Branch | None = None
        self._transit: Leaf | None = None  # the way to the place where a later start begins
        self._line: list[Branch] = []  # from the root to the step that is unfinished
        self._bookmark_due = 0.0
        self._abandoned = False
        if start is not None:
            self._restore(start, avoid=scenario.first_avoiding is not None)

    @property
    def bookmark(self) -> Bookmark | None:
        """Where a later dive should go on from; None once nothing is left to do."""
        snapshot = self._snapshot
        return snapshot.build_bookmark() if isinstance(snapshot, _Snapshot) else snapshot

    def prepare(self, state: VehicleState) -> None:
        """Call just before arming: it starts the clock, and loads the compiled guidance."""
        self._launched = state.time
        self.flight.guidance.hold(state, None, 0.0, 0.0)

    def tick(self, state: VehicleState) -> Intent:
        flight = self.flight
        since_launch = replace(state, time=state.time - self._launched) if self._launched else state
        if not flight.ticks:
            self._launch(since_launch)
        flight.advance(since_launch)
        if self._transit is not None:
            self._fly_transit(self._transit)
        if self.outcome is None and self._transit is None:
            leaf = self._leaf
            if (status := self.root.step()) is not RUNNING:
                self._conclude(status)
            elif leaf is None or leaf.last_tick != flight.ticks or leaf.status is not RUNNING:
                self._find_leaf()
            elif since_launch.time >= self._bookmark_due:
                self._mark(is_same_line=True)
        reference = flight.keep_station() if flight.reference is None else flight.reference
        intent = Intent(reference, self._leaf.node.path if self._leaf else "", self.outcome)
        if flight.events:
            intent.events = tuple(replace(event, time=state.time) for event in flight.events)
            intent.payloads, flight.switched, flight.events = flight.switched, {}, []
        return intent

    def pause(self) -> None:
        self.flight.is_paused = True

    def resume(self) -> None:
        self.flight.is_paused, self.flight.has_resumed = False, True

    def skip(self) -> None:
        """End the running step as a success on its next tick."""
        if isinstance(self._leaf, Leaf) and self._leaf.status is RUNNING:
            self._leaf.skipping = True

    def progress(self) -> tuple[float, float | None]:
        """Return the share of the plan that is done, and the seconds that the rest should take."""
        total = self.route.seconds
        if self.outcome is not None:
            return 1.0, 0.0
        done = 0.0
        for branch in self.root.main_line():
            visit, memory = self.route.visits.get(branch.node.path), branch.progress
            if visit is None:
                continue
            if isinstance(branch, Passes):
                done += visit.seconds * memory.count / branch.limit
            elif isinstance(branch, Leaf) and branch.task.counts_legs and visit.stages:
                stage = self.route.stages[visit.stages[min(memory.count, len(visit.stages) - 1)]]
                done += visit.begins + stage.begins - self.route.stages[visit.stages[0]].begins
                done += min(memory.elapsed, stage.seconds)
            elif isinstance(branch, Leaf):
                done += visit.begins + min(memory.elapsed, visit.seconds)
        return min(1.0, max(0.0, done / total)) if total else 0.0, max(0.0, total - done)

    def close(self) -> None:
        """Note where a mission that was ended from outside has got to."""
        if self.outcome is None and self._leaf is not None:
            self._mark()

    def _build(self, node: Node) -> Branch:
        step, flight = node.step, self.flight
        children = [self._build(child) for child in node.children]
        branch = self._branches[node.path] = step.behaviour(node, children, flight)
        return branch

    def _restore(self, bookmark: Bookmark, avoid: bool) -> None:
        if bookmark.step not in self._branches:
            raise InputError(f"the mission has no step '{bookmark.step}' to go on from")
        branch = self._branches[bookmark.step]
        if bookmark.pose is not None:
            north, east = bookmark.pose.point
            transit = Goto(north=north, east=east, avoid=avoid)
            self._transit = Leaf(branch.node, transit, self.flight)
        line = [branch]
        while isinstance(line[0].parent, Branch):
            line.insert(0, line[0].parent)
        for branch, memory in zip(line, bookmark.memories, strict=False):
            branch.progress = replace(memory)
        for parent, child in pairwise(line):
            parent.go_to(child)

    def _launch(self, state: VehicleState) -> None:
        flight, start = self.flight, self._start
        flight.begin(state)
        if start is not None:
            flight.note(start.step, "resumed")
            flight.setpoint = flight.setpoint._replace(level=start.level)
            for output, value in start.payloads.items():
                flight.switch(output, value)

    def _fly_transit(self, transit: Leaf) -> None:
        self._leaf = transit
        transit.step()
        if transit.status is Status.FAILURE:
            self._conclude(transit.status)
        elif transit.status is Status.SUCCESS and self._start and self._start.pose:
            self.flight.setpoint = self.flight.setpoint._replace(heading=self._start.pose.heading)
        if transit.status is not RUNNING:
            self._transit = None

    def _find_leaf(self) -> None:
        *_, self._leaf = self.root.main_line()
        self._mark()

    def _mark(self, is_same_line: bool = False) -> None:
        """Move the bookmark to the running step, unless that is a guard's response."""
        self._bookmark_due = self.flight.state.time + BOOKMARK_INTERVAL
        if not is_same_line:
            self._line = list(self.root.main_line(unfinished=True))
        line = self._line
        leaf = line[-1]
        # The way home must not replace the work that a guard left, but another survey does.
        surveying = isinstance(leaf, Leaf) and leaf.task.resumes
        if leaf is self._leaf and (surveying or not self._abandoned):
            self._snapshot, self._abandoned = self._take_snapshot(line), False

    def _mark_failed_step(self) -> None:
        """Move the bookmark now, since a step that fails on its first tick is never running."""
        if self._transit is None:
            self._find_leaf()

    def _keep_bookmark(self) -> None:
        if not self._abandoned:
            self._snapshot = self._take_snapshot(list(self.root.main_line(unfinished=True)))
        self._abandoned = True

    def _take_snapshot(self, line: list[Branch]) -> _Snapshot:
        flight, memories = self.flight, [_get_memory_values(branch.progress) for branch in line]
        payloads = flight.payloads.copy()
        return _Snapshot(line[-1].node, flight.setpoint, flight.point, payloads, memories)

    def _conclude(self, status: Status) -> None:
        flight = self.flight
        self.outcome = "success" if status is Status.SUCCESS else "failure"
        why = "the mission is complete" if self.outcome == "success" else f"step {flight.failure}"
        flight.events.append(Event(0.0, "mission", "mission", self.outcome, detail=why))
        if self.outcome == "success" and not self._abandoned:
            self._snapshot = None
