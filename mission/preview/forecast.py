"""Routes other than the written one: as the world will bend it, and from a later start."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

from mission.route.legs import MIN_LENGTH, Leg
from mission.route.planner import Planner, Route
from mission.scenario.schema import Scenario
from mission.steps import Node
from mission.steps.surveys import search_for
from mission.steps.transits import Goto
from mission.tree.bookmark import Bookmark
from vehicle.errors import InputError
from vehicle.safety.envelope.law import HORIZONTAL_STANDOFF

if TYPE_CHECKING:
    from mission.route.detours import Obstacles


def forecast(scenario: Scenario, finding: bool) -> Route:
    """Plan with the detours of `avoid`. With `finding`, searches end where they would succeed."""
    route = scenario.route
    detours = scenario.world.obstacles and scenario.first_avoiding
    if detours or (finding and any(map(search_for, route.uncertain))):
        return _Forecaster(scenario, finding).plan()
    return route


def way_to(scenario: Scenario, start: Bookmark) -> Route:
    """Plan how a dive that begins with a later step gets there, as `MissionTree` flies it."""
    planner = _Resumer(scenario, start)
    route = planner.plan()
    if planner.way is None:
        raise InputError(f"the mission has no step '{start.step}' to go on from")
    stages = route.stages[planner.way]
    # Once a step has gone somewhere, those after it begin where they always would.
    mover = next((stage.node for stage in stages if stage.leg.length > MIN_LENGTH), None)
    last = max((index for index, stage in enumerate(stages) if stage.node is mover), default=0)
    return Route(stages[: last + 1], uncertain=route.uncertain)


class _Resumer(Planner):
    """Puts the vehicle back at the launch point when it comes to the step to begin with."""

    def __init__(self, scenario: Scenario, start: Bookmark) -> None:
        super().__init__(scenario)
        self._start = start
        self.way: slice | None = None  # of the stages

    def visit(self, node: Node) -> bool:
        start, launch, pose = self._start, self.scenario.launch, self.pose
        if self.way is None and node.path == start.step:
            self.way = slice(len(self.route.stages), None)
            self.add(node, [Leg(launch, launch._replace(level=start.level))])
            if start.pose is not None:
                north, east = start.pose.point
                avoid = self.scenario.first_avoiding is not None
                super().visit(replace(node, step=Goto(north=north, east=east, avoid=avoid)))
                self.way, self.pose = slice(self.way.start, len(self.route.stages)), pose
        return super().visit(node)


class _Forecaster(Planner):
    def __init__(self, scenario: Scenario, finding: bool) -> None:
        super().__init__(scenario)
        self._finding = finding

    def add(self, node: Node, legs: Iterable[Leg]) -> None:
        first, began = len(self.route.stages), self.clock
        super().add(node, (part for leg in legs for part in self._as_flown(leg)))
        if self._finding and (until := search_for(node)):
            from mission.route.sighting import first_holds

            found = first_holds(until, self.route.stages[first:], self.scenario.world, self.spec)
            if found < self.clock:
                self.cut_short(first, began, max(0.0, found - began))
                self.route.found.append(node)

    def _as_flown(self, leg: Leg) -> Iterable[Leg]:
        if not (leg.avoid and self.scenario.world.obstacles):
            return (leg,)
        return self._obstacles.around(leg, self.depth_of(leg.end) + self.spec.hull.height / 2)

    @cached_property
    def _obstacles(self) -> Obstacles:
        from mission.route.detours import Obstacles

        limits = self.scenario.limits
        berth = self.spec.hull.reach + limits.clearance + HORIZONTAL_STANDOFF
        return Obstacles(self.scenario.world, limits, berth)
