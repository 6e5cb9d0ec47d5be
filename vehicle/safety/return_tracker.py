"""Keeping the distance home up to date during a dive, and following a planned return."""

import math
from itertools import pairwise

from vehicle.guidance import Guidance, along_and_across, wrap
from vehicle.safety.energy import CRUISE, charge_per_metre
from vehicle.safety.path_history import PathHistory, Position, Shortcuts
from vehicle.safety.return_planner import Planning, ReturnPlanner, ReturnRoute, finish_planning
from vehicle.spec import VehicleSpec
from vehicle.state import Array, VehicleState

# The route is planned only once its upper bound needs this fraction of the usable charge.
REPLAN_CHARGE_FRACTION = 0.5
MIN_REPLAN_DISTANCE, REPLAN_LENGTH_FRACTION = 3.0, 0.1  # m travelled; of the route's length
WAYPOINT_RADIUS = 0.3  # m
MAX_UNBRAKED_TURN = math.radians(25)
DEPTH_TOLERANCE, STOP_DEPTH_ERROR = 0.25, 0.75  # m below the route: it slows, and it stops
MIN_SPEED_FRACTION = 0.02


class ReturnTracker:
    """Records the path. `distance` bounds the route home, tightly when the battery matters."""

    def __init__(self, spec: VehicleSpec, planner: ReturnPlanner, reserve: float) -> None:
        """`reserve` is the fraction of the charge that a return may not use."""
        self.history, self.distance = PathHistory(), 0.0
        self.planner, self._reserve = planner, reserve
        self._charge_per_metre = charge_per_metre(spec, 0)
        self._planning: Planning[ReturnRoute] | None = None
        self._route_length = 0.0  # of the last plan
        self._planned_at = self._planning_from = 0.0  # `history.length` when each plan began

    def warm_up(self, state: VehicleState) -> None:
        """Plan once, since numpy imports some modules on first use."""
        north, east, depth = state.position.tolist()
        path = [(north, east, depth), (north + 2, east, depth), (north + 2, east + 2, depth)]
        finish_planning(self.planner.plan_route(path, shortcuts=Shortcuts.SURVEYED))

    def record_state(self, state: VehicleState) -> None:
        if self.history.record(*state.position.tolist()) and self._planning is None:
            self._update_distance(state)
        elif self._planning is not None:
            try:
                next(self._planning)
            except StopIteration as stop:
                self._route_length, self._planned_at = stop.value.length, self._planning_from
                self._planning = None
                self.distance = self._route_length + self.history.length - self._planned_at

    def plan_route(self, state: VehicleState, shortcuts: Shortcuts) -> Planning[ReturnRoute]:
        north, east, depth = state.position.tolist()
        path = [*self.history.points, (north, east, depth)]
        return self.planner.plan_route(path, state.position_uncertainty, shortcuts)

    def _update_distance(self, state: VehicleState) -> None:
        travelled = self.history.length - self._planned_at
        self.distance = self._route_length + travelled
        interval = max(MIN_REPLAN_DISTANCE, REPLAN_LENGTH_FRACTION * self._route_length)
        if state.battery is None or travelled < interval:
            return
        usable_charge = state.battery - self._reserve
        if self.distance * self._charge_per_metre > REPLAN_CHARGE_FRACTION * usable_charge:
            self._planning = self.plan_route(state, Shortcuts.KNOWN)
            self._planning_from = self.history.length
            if travelled > 2 * interval:  # until the plan is done, so loose a bound must not alarm
                self.distance = math.dist(self.history.points[0][:2], state.position[:2])


class RouteFollower:
    """Follows a `ReturnRoute`. It climbs before it advances, and keeps above a measured bottom."""

    def __init__(self, guidance: Guidance, route: ReturnRoute) -> None:
        self._guidance, self._route = guidance, route
        self._speed = CRUISE * float(guidance.ranges[0])
        self._legs = list(pairwise(route.waypoints))[::-1]  # the current one is last
        self._length_beyond = route.length - _compute_length(self._legs[-1])
        self.remaining = math.inf  # m: along the route, plus the climb to it

    @property
    def is_on_last_leg(self) -> bool:
        return len(self._legs) == 1

    def compute_reference(self, state: VehicleState, has_depth: bool) -> Array:
        north, east, depth = state.position.tolist()
        while True:
            start, end = self._legs[-1]
            length = _compute_length((start, end))
            along = along_and_across(state.position, start[:2], end[:2])[0]
            distance = math.dist((north, east), end[:2])
            if self.is_on_last_leg or (distance > WAYPOINT_RADIUS and along < length):
                break
            self._legs.pop()
            self._length_beyond -= _compute_length(self._legs[-1])

        # Aiming ahead by the guidance's time constant cancels its lag on a slope.
        fraction = (along + self._speed / self._guidance.gain) / (length + 1e-9)
        goal_depth = start[2] + min(1.0, max(0.0, fraction)) * (end[2] - start[2])
        route_depth = start[2] + min(1.0, max(0.0, along / (length + 1e-9))) * (end[2] - start[2])
        if state.altitude is not None:
            clear_depth = max(depth + state.altitude - self._route.altitude, self._route.min_depth)
            goal_depth, route_depth = min(goal_depth, clear_depth), min(route_depth, clear_depth)
        if not has_depth:
            goal_depth = route_depth = depth
        depth_error = abs(depth - route_depth)
        self.remaining = self._length_beyond + distance + max(0.0, depth_error - DEPTH_TOLERANCE)
        fraction = (STOP_DEPTH_ERROR - depth_error) / (STOP_DEPTH_ERROR - DEPTH_TOLERANCE)
        speed = self._speed * min(1.0, max(MIN_SPEED_FRACTION, fraction))
        if depth_error > STOP_DEPTH_ERROR:
            goal_depth = route_depth
        if self.is_on_last_leg and distance < 2 * WAYPOINT_RADIUS:
            return self._guidance.hold(state, end[:2], goal_depth, state.attitude.item(2))
        stops = self.is_on_last_leg or self._compute_next_turn() > MAX_UNBRAKED_TURN
        return self._guidance.follow(state, start[:2], end[:2], goal_depth, speed, stop=stops)

    def _compute_next_turn(self) -> float:
        first, second = (math.atan2(b[1] - a[1], b[0] - a[0]) for a, b in self._legs[-2:])
        return abs(wrap(second - first))


def _compute_length(leg: tuple[Position, Position]) -> float:
    return math.dist(leg[0][:2], leg[1][:2])
