"""Finding the line to follow from what the sensors see of a pipe or a wall."""

import math
from collections import deque
from collections.abc import Iterator
from functools import partial
from itertools import pairwise

from mission.piloting.flight import Flight, StepFailed
from mission.route import patterns
from mission.route.legs import bearing, offset
from vehicle.guidance import Point, wrap

SMOOTHING = 0.7  # s
SHARP_BEND = math.radians(60)  # beyond it, the axis of a pipe no longer says which way is onward
NEW_GROUND = 0.4  # m from where a pipe was lost, within which a sighting is the old end again
ADJACENT_BEAMS = math.radians(46)
# Beams count from a little across the course, for a wall ahead, to well abaft the wall's side.
WALL_SECTOR = math.radians(-25), math.radians(150)
TRACE_SPACING = 0.1  # m between the remembered points of a wall
TRACE_POINTS = 60
STALE_RANGES = 1.0  # s
SILENT_RANGES = 3.0  # s


class Feature:
    """Something long, as a point on it and the course along it."""

    name: str
    glances: tuple[float, ...]  # rad to turn on the spot once it is lost, before a search
    initial_turns: tuple[float, ...] = (math.tau,)  # the same before it has been seen

    def __init__(self, course: float, aside: float, spacing: float) -> None:
        self.point: Point | None = None  # the last that was seen
        self.course = course
        self.aside = aside  # m to starboard of it at which to fly
        self.spacing = spacing  # m between the legs of a search

    def update_estimate(self, flight: Flight, lost: bool) -> bool:
        """Take in this tick's readings, and say whether they show it."""
        raise NotImplementedError

    def search(self, here: Point, radius: float) -> Iterator[Point]:
        """Yield the corners of a search for it."""
        return patterns.expanding_square(here, min(self.spacing, radius), radius, self.course)

    def _take(self, point: Point, course: float, flight: Flight, at_once: bool) -> None:
        """Move to a sighting, smoothing the course and the sideways part, which steer."""
        share = 1.0 if at_once else min(1.0, flight.dt / SMOOTHING)
        turn = wrap(course - self.course)
        if self.point is not None and abs(turn) < SHARP_BEND:
            sideways = math.dist(self.point, point) * math.sin(bearing(self.point, point) - course)
            point = offset(point, course - math.pi / 2, (1 - share) * sideways)
        self.point, self.course = point, self.course + share * turn


class PipeLine(Feature):
    name = "pipe"
    glances = math.radians(-100), math.radians(200)  # for a sharp bend to either side

    def update_estimate(self, flight: Flight, lost: bool) -> bool:
        for seen in flight.state.detections:
            if seen.kind == self.name and seen.direction is not None:
                point = flight.to_world(*seen.offset)
                course = self._onward(point, flight.heading + seen.direction, lost)
                if course is not None:
                    self._take(point, course, flight, lost)
                    return True
        return False

    def _onward(self, point: Point, axis: float, lost: bool) -> float | None:
        """Choose between the two ways along an axis; None if the sighting does not lead on."""
        course = _nearest_way(axis, self.course)
        if self.point is None or not (lost or abs(wrap(course - self.course)) > SHARP_BEND):
            return course
        distance, direction = math.dist(self.point, point), bearing(self.point, point)
        turn = direction - self.course
        ahead, aside = distance * math.cos(turn), abs(distance * math.sin(turn))
        if ahead < NEW_GROUND and aside < NEW_GROUND:
            return None
        return course if aside < NEW_GROUND else _nearest_way(axis, direction)

    def search(self, here: Point, radius: float) -> Iterator[Point]:
        """Zigzag ever wider beyond the last sighting, since a buried pipe mostly runs on."""
        if self.point is None:
            yield from super().search(here, radius)
            return
        last, course = self.point, self.course
        swings = max(2, math.ceil(2 * radius / self.spacing))
        for swing in range(1, swings + 1):
            side = math.pi / 4 if swing % 2 else -math.pi / 4
            yield offset(last, course + side, radius * swing / swings)


def _nearest_way(axis: float, course: float) -> float:
    return axis if abs(wrap(axis - course)) <= math.pi / 2 else axis + math.pi


def has_fresh_ranges(flight: Flight) -> bool:
    """Raise `StepFailed` if the beams are silent: a search would be blind, beside the wall."""
    state = flight.state
    if min(state.ranges_age, state.time) > SILENT_RANGES:
        raise StepFailed(f"the range beams have been silent for {SILENT_RANGES:g} s")
    return state.ranges is not None and state.ranges_age <= STALE_RANGES


class WallLine(Feature):
    """The tangent at the nearest point of the outline that the range beams draw."""

    name = "wall"

    def __init__(self, course: float, aside: float, spacing: float, bearings: list[float]) -> None:
        super().__init__(course, aside, spacing)
        self._side = -math.copysign(1.0, aside)  # 1 with the wall to starboard
        self.glances = (self._side * math.pi,)
        self._trace: deque[Point] = deque(maxlen=TRACE_POINTS)
        self._last_seen_from: Point = (math.inf, math.inf)
        self._bearings = [math.radians(degrees) for degrees in bearings]

    def update_estimate(self, flight: Flight, lost: bool) -> bool:
        # Judging from a little ahead starts the turn before an inner corner, not in it.
        probe = flight.to_world(*(flight.lag * flight.state.velocity[:2]).tolist())
        if not has_fresh_ranges(flight):
            return False
        away = partial(math.dist, probe)
        if lost:
            self._trace.clear()
        nearest = fresh = min(self._outline(flight, probe), key=away, default=None)
        # Round an outer corner the beams graze the wall or miss it, and only its trace shows it.
        remembered = min(self._trace, key=away, default=None)
        if remembered and (fresh is None or away(remembered) + TRACE_SPACING < away(fresh)):
            nearest = remembered
        if fresh and not (self._trace and math.dist(fresh, self._trace[-1]) < TRACE_SPACING):
            self._trace.append(fresh)
        if nearest is not None:
            self._take(nearest, bearing(probe, nearest) - self._side * math.pi / 2, flight, lost)
        if fresh is not None:
            self._last_seen_from = probe
        # A thin wall's end may give no echo for a quarter of the way round it.
        return nearest is not None and away(self._last_seen_from) < math.sqrt(2) * abs(self.aside)

    def _outline(self, flight: Flight, probe: Point) -> Iterator[Point]:
        """Yield the echoes, and the nearest point of each stretch of wall between two of them."""
        state = flight.state
        assert state.ranges is not None
        # The beams were cast from where the vehicle was, when the sample was taken.
        surge, sway, _, _, _, turned = (state.ranges_age * state.velocity).tolist()
        here, heading, echoes = flight.to_world(-surge, -sway), flight.heading - turned, []
        for beam, distance in zip(self._bearings, state.ranges.tolist(), strict=True):
            angle = self._side * wrap(heading + beam - self.course)
            if distance < math.inf and WALL_SECTOR[0] <= angle <= WALL_SECTOR[1]:
                echoes.append((angle, offset(here, heading + beam, distance)))
        echoes.sort(reverse=True)
        yield from (point for _, point in echoes)
        for index, ((angle, a), (next_angle, b)) in enumerate(pairwise(echoes)):
            length = math.dist(a, b)
            if angle - next_angle < ADJACENT_BEAMS and 0 < length < 2 * abs(self.aside):
                course = bearing(a, b)
                along = math.dist(a, probe) * math.cos(bearing(a, probe) - course)
                # The wall goes on abaft the last beam, where the vehicle has just been.
                yield offset(a, course, min(length, max(0.0 if index else -length, along)))
