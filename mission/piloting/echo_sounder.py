"""Finding a wall's line with a single range beam, from the trace that its echoes leave."""

import cmath
import math
from collections import deque

from mission.piloting.features import Feature, has_fresh_ranges
from mission.piloting.flight import Flight
from vehicle.guidance import wrap

TRACE_SPACING = 0.08  # m between remembered echoes
TRACE_LENGTH = 1.5  # m of echoes to which the line is fitted
MIN_BASELINE = 0.4  # m of echoes that define a line
MAX_RESIDUAL = 0.3  # m from the line, beyond which an echo starts a new one
END_MARGIN = 0.3  # m beyond the latest echo for which the wall is taken to go on
MAX_RANGE_RATIO = 2.0  # times the wall's distance: a farther echo has passed its end
CORNER_CHECK_INTERVAL = 0.3  # s
CORNER_ALIGNMENT = math.radians(25)  # of the beam with a new wall's normal, before its echoes count


class SingleBeamWall(Feature):
    """A straight line through the latest echoes. Points are complex numbers, north + i·east.

    One beam cannot see a wall that lies across the course, so those come from the stated world.
    """

    name = "wall"

    def __init__(
        self, course: float, aside: float, spacing: float, beam: int, bearing: float
    ) -> None:
        super().__init__(course, aside, spacing)
        self._side = -math.copysign(1.0, aside)  # 1 with the wall to starboard
        self.glances = self.initial_turns = (self._side * math.tau,)
        self._beam, self._bearing = beam, bearing
        self._trace: deque[complex] = deque(maxlen=round(TRACE_LENGTH / TRACE_SPACING))
        self._line: tuple[complex, complex] | None = None  # a point and a unit direction
        self._last_seen_from = complex(math.inf)
        self._corner: complex | None = None  # on a stated wall ahead, until the beam is on it
        self._corner_check_time = 0.0

    def update_estimate(self, flight: Flight, lost: bool) -> bool:
        if not has_fresh_ranges(flight):
            return False
        position = complex(*flight.point)
        if lost:
            self._corner = None
        else:
            self._update_corner(flight, position)
        if self._corner is not None:
            nearest, self._last_seen_from = self._corner, position
        else:
            if (echo := self._read_echo(flight, position, lost)) is not None:
                self._add_echo(echo)
                self._last_seen_from = position
            if not self._trace or (lost and (echo is None or self._line is None)):
                return False
            nearest = self._find_nearest_point(position, echo is None)
        course = cmath.phase(nearest - position) - self._side * math.pi / 2
        self._take((nearest.real, nearest.imag), course, flight, lost)
        # A thin wall's end may give no echo for a quarter of the way round it.
        return abs(position - self._last_seen_from) < math.sqrt(2) * abs(self.aside)

    def _update_corner(self, flight: Flight, position: complex) -> None:
        if self._corner is not None:
            normal = cmath.phase(self._corner - position)
            if abs(wrap(flight.heading + self._bearing - normal)) < CORNER_ALIGNMENT:
                self._trace.clear()
                self._trace.append(self._corner)
                self._line = self._corner, cmath.rect(1.0, normal + math.pi / 2)
                self._corner = None
        elif flight.free_water and flight.state.time >= self._corner_check_time:
            self._corner_check_time = flight.state.time + CORNER_CHECK_INTERVAL
            distance = abs(self.aside) + END_MARGIN
            hit = flight.free_water.find_obstacle_ahead(
                flight.point, self.course, distance, flight.depth
            )
            if hit and (
                ((complex(*hit) - position) / cmath.rect(1.0, self.course)).real > END_MARGIN
            ):
                self._corner = complex(*hit)

    def _read_echo(self, flight: Flight, position: complex, lost: bool) -> complex | None:
        state = flight.state
        assert state.ranges is not None
        distance = state.ranges.item(self._beam)
        if distance == math.inf:
            return None
        if not lost and self.point is not None:
            wall_distance = max(abs(self.aside), abs(complex(*self.point) - position))
            if distance > MAX_RANGE_RATIO * wall_distance:
                return None
        # The beam was cast from where the vehicle was when the sample was taken.
        surge, sway, _, _, _, turn = (state.ranges_age * state.velocity).tolist()
        origin = complex(*flight.to_world(-surge, -sway))
        return origin + cmath.rect(distance, flight.heading - turn + self._bearing)

    def _add_echo(self, echo: complex) -> None:
        trace = self._trace
        if self._line is not None:
            point, direction = self._line
            if abs(((echo - point) / direction).imag) > MAX_RESIDUAL:
                trace.clear()
                self._line = None
        if trace and abs(echo - trace[-1]) < TRACE_SPACING:
            return
        trace.append(echo)
        while len(trace) > 3 and abs(echo - trace[0]) > TRACE_LENGTH:
            trace.popleft()
        centre = sum(trace) / len(trace)
        if len(trace) >= 3 and max(abs(echo - point) for point in trace) >= MIN_BASELINE:
            # The principal axis of the points is half the angle of their summed squares.
            angle = cmath.phase(sum((point - centre) ** 2 for point in trace)) / 2
            self._line = centre, cmath.rect(1.0, angle)

    def _find_nearest_point(self, position: complex, has_no_echo: bool) -> complex:
        """Return the nearest point of the wall, which without an echo is taken to have ended."""
        if self._line is None:
            return min(self._trace, key=lambda point: abs(point - position))
        centre, direction = self._line
        if self._side * ((centre - position) / direction).imag < 0:
            direction = -direction
        along = ((position - centre) / direction).real
        if has_no_echo:
            farthest = max(((point - centre) / direction).real for point in self._trace)
            along = min(along, farthest + END_MARGIN)
        return centre + along * direction
