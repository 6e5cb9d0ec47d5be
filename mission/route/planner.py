"""The route of a whole mission, which previews, maps and time left all come from."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING

from mission.piloting.flight import NEAR_LEVEL
from mission.route.legs import Leg, Level, Pose, offset, with_run_out
from mission.route.terrain import CLIMB_RATIO
from mission.route.timing import Timing

if TYPE_CHECKING:
    from mission.scenario.schema import Scenario
    from mission.steps.step import Node
    from vehicle.safety.return_planner import ReturnPlanner

MAX_STAGES = 250_000


@dataclass(slots=True)
class Stage:
    """One leg of the route."""

    leg: Leg
    node: Node  # the step that flies it
    depths: tuple[float, float]  # m at its start and end, with altitudes over the world's bottom
    begins: float  # s after launch, the first time that it is flown
    seconds: float  # for one pass
    # How often it is flown: more in a `repeat`, a part when a `timeout` cuts it short, and 0 on a
    # branch that is taken only if something fails or a guard fires.
    passes: float = 1.0

    def climbing_share(self, heave: float) -> float:
        """Return the share of its time after which it is at its last depth."""
        climb, rate = abs(self.depths[1] - self.depths[0]), min(heave, self.leg.vertical_speed)
        if self.leg.glide or self.leg.start.level == self.leg.end.level:
            return 1.0
        return climb / (rate * self.seconds) if 0 < climb < rate * self.seconds else 1.0


@dataclass(slots=True)
class Visit:
    """A step's first appearance in the plan."""

    pose: Pose
    payloads: dict[str, float]
    begins: float
    seconds: float = 0.0
    stages: range = range(0)  # indices into `Route.stages`


@dataclass
class Route:
    stages: list[Stage] = field(default_factory=list)
    visits: dict[str, Visit] = field(default_factory=dict)  # by the path of each step
    seconds: float = 0.0  # if nothing goes wrong
    # Steps whose path or time depends on what the vehicle meets, so that the plan is a guess.
    uncertain: list[Node] = field(default_factory=list)
    overdue: list[Node] = field(default_factory=list)  # timeouts that are expected to expire
    found: list[Node] = field(default_factory=list)  # searches that were ended at their find

    @property
    def length(self) -> float:
        """Metres over the ground."""
        return sum(stage.leg.length * stage.passes for stage in self.stages)

    def track(self) -> list[tuple[float, float, float]]:
        """Return the north, east and depth of each corner that is flown if nothing goes wrong."""
        flown = [stage for stage in self.stages if stage.passes]
        corners = [(*stage.leg.start.point, stage.depths[0]) for stage in flown[:1]]
        corners += [(*stage.leg.end.point, stage.depths[1]) for stage in flown]
        return [corner for corner, _ in itertools.groupby(corners)]


class Planner:
    """Walks the steps, each of which adds its legs, and keeps the pose and the clock."""

    def __init__(self, scenario: Scenario) -> None:
        self.scenario = scenario
        self.spec = scenario.spec
        self.route = Route()
        self.pose = scenario.launch
        self.payloads: dict[str, float] = {}
        self.clock = 0.0
        limits = scenario.limits.for_vehicle(self.spec)
        self._timing = Timing(self.spec, limits.max_speed or self.spec.rating.speed)
        self._steps = 0
        self._bottom = lru_cache(maxsize=2)(scenario.world.bottom_depth)  # legs share their ends

    def plan(self) -> Route:
        self.visit(self.scenario.outline)
        self.route.seconds = self.clock
        return self.route

    def visit(self, node: Node) -> bool:
        """Plan a step, and say whether it is expected to succeed."""
        self._steps += 1
        self._check_size(node)
        visit = Visit(self.pose, self.payloads, self.clock)
        first = len(self.route.stages)
        self.route.visits.setdefault(node.path, visit)
        succeeds = node.step.plan(node, self)
        visit.seconds, visit.stages = (
            self.clock - visit.begins,
            range(first, len(self.route.stages)),
        )
        return succeeds

    def visit_in_order(self, nodes: Sequence[Node]) -> bool:
        for index, node in enumerate(nodes):
            if not self.visit(node):
                with self.contingency():
                    for unreached in nodes[index + 1 :]:
                        self.visit(unreached)
                return False
        return True

    def add(self, node: Node, legs: Iterable[Leg]) -> None:
        from_rest = True
        for leg, run_out in with_run_out(legs):
            climb = 0.0
            if leg.start.level != leg.end.level:
                climb = abs(self.depth_of(leg.end) - self.depth_of(leg.start))
            elif leg.end.level.above_bottom:
                climb = abs(self.depth_of(leg.start) - self.depth_of(leg.end)) / CLIMB_RATIO
            self.add_timed(node, leg, self._timing.seconds(leg, climb, from_rest, run_out))
            from_rest = not run_out

    def add_timed(self, node: Node, leg: Leg, seconds: float) -> None:
        depths = self.depth_of(leg.start), self.depth_of(leg.end)
        self.route.stages.append(Stage(leg, node, depths, self.clock, seconds))
        self.pose, self.clock = leg.end, self.clock + seconds
        self._check_size(node)

    def cut_short(self, first: int, began: float, seconds: float) -> None:
        """Leave off after `seconds` of the stages from `first` on, which `began` at that time."""
        self.clock, left, stopped = began + seconds, seconds, False
        for stage in self.route.stages[first:]:
            if stopped:
                stage.passes = 0.0
            elif stopped := left < stage.seconds * stage.passes:
                stage.passes = left / stage.seconds
                self.pose = self._pose_within(stage, stage.passes % 1)
            else:
                left -= stage.seconds * stage.passes

    @cached_property
    def return_planner(self) -> ReturnPlanner:
        from mission.route.homing import build_return_planner  # shapely is slow to import

        return build_return_planner(self.scenario)

    def stay(self, node: Node, seconds: float) -> None:
        self.add(node, [Leg(self.pose, self.pose, dwell=seconds)])

    def depth_of(self, pose: Pose) -> float:
        depth = pose.level.metres
        if pose.level.above_bottom:
            depth = float(self._bottom(pose.north, pose.east)) - depth
        return max(depth, self.spec.hull.height / 2)

    @contextmanager
    def contingency(self) -> Iterator[None]:
        """Plan steps that may never run: they are checked, but change neither pose nor clock."""
        pose, payloads, clock = self.pose, self.payloads, self.clock
        stages, visits = len(self.route.stages), len(self.route.visits)
        yield
        for stage in self.route.stages[stages:]:
            stage.passes = 0.0
        # If they do run, what is left of the mission is the rest of them, and then what follows.
        added = len(self.route.visits) - visits
        for visit in itertools.islice(reversed(self.route.visits.values()), added):
            visit.begins -= self.clock - clock
        self.pose, self.payloads, self.clock = pose, payloads, clock

    def _pose_within(self, stage: Stage, share: float) -> Pose:
        """Return the setpoint of a vehicle that is halted, as `Flight.stop_here` leaves it."""
        leg, (first, last) = stage.leg, stage.depths
        to_go = (last - first) * max(0.0, 1 - share / stage.climbing_share(self._timing.heave))
        arrived = leg.start.level == leg.end.level or abs(to_go) <= NEAR_LEVEL
        point = offset(leg.start.point, leg.course, share * leg.length)
        return Pose(*point, leg.end.level if arrived else Level(last - to_go), leg.end.heading)

    def _check_size(self, node: Node) -> None:
        if max(self._steps, len(self.route.stages)) > MAX_STAGES:
            cause = f"the route has more than {MAX_STAGES:,} legs by this step"
            raise self.scenario.error(cause, *node.place)
