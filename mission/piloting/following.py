"""Flying legs: the one follower behind every transit, survey and station."""

import cmath
import itertools
import math
from collections.abc import Iterable
from dataclasses import replace

from mission.piloting.flight import Flight, Memory, StepFailed, Ticks
from mission.route.legs import (
    LEVEL_TOLERANCE,
    LOOK_AHEAD,
    MIN_LENGTH,
    Leg,
    Level,
    Pose,
    bearing,
    compute_station_radius,
    offset,
    with_run_out,
)
from mission.route.timing import TURNING, TURNING_DRIFT_RATIO, TURNING_SWAY, glide_speed
from vehicle.guidance import wrap
from vehicle.progress import PROGRESS_TIMEOUT, ProgressChecker
from vehicle.state import Array

REJOIN_BEYOND = 0.5  # m from where a leg was left, past which the vehicle first goes back there
REJOIN_TOLERANCE = 0.2  # m
ALIGNED_COSINE = math.cos(TURNING)
TERRAIN_RUN_OUT = 1.0  # m past a corner for which the next leg is taken to run straight on
PROGRESS_INTERVAL = 0.5  # s between checks of the progress
DETOUR_TIMEOUT = 90.0  # s: the way around an obstacle may lead away from the goal at first


def fly_legs(flight: Flight, legs: Iterable[Leg], memory: Memory) -> Ticks:
    """Fly legs in order, going on from the place in `memory` after any interruption."""
    resuming = bool(memory.count or memory.distance or memory.dwelt)
    for leg, run_out in with_run_out(itertools.islice(legs, memory.count, None)):
        flight.check_overhead(leg.end)
        follower = Follower(flight, leg, run_out)
        while True:
            if resuming or flight.interrupted:
                resuming = False
                yield from _rejoin(flight, leg, memory.distance)
                follower = Follower(flight, leg, run_out)
            flight.setpoint = leg.end
            if follower.has_arrived(dwelling=memory.dwelt > 0):
                if memory.dwelt >= leg.dwell - 1e-6:
                    break
                memory.distance = follower.length
                memory.dwelt += flight.dt or 1e-9
                follower.reset_progress()
                yield None
            else:
                if follower.along > memory.distance:
                    memory.distance = min(follower.along, follower.length)
                yield follower.steer()
        flight.completed_leg = leg
        if leg.tolerance < math.inf:
            flight.station_radius = compute_station_radius(flight.spec) + max(
                0.0, min(leg.tolerance, follower.distance) - REJOIN_TOLERANCE
            )
        memory.count += 1
        memory.elapsed = memory.distance = memory.dwelt = 0.0


def _rejoin(flight: Flight, leg: Leg, distance: float) -> Ticks:
    """Go back to where a leg was left, unless the vehicle is still there."""
    flight.interrupted = False
    left_at = offset(leg.start.point, leg.course, distance)
    if math.dist(flight.point, left_at) <= REJOIN_BEYOND or leg.tolerance == math.inf:
        return
    here = Pose(*flight.point, Level(flight.depth), flight.heading)
    there = Pose(*left_at, leg.end.level, bearing(here.point, left_at))
    way_back = Leg(here, there, leg.speed, tolerance=REJOIN_TOLERANCE, avoid=leg.avoid)
    if not leg.glide and distance:
        way_back = replace(way_back, level_tolerance=max(leg.level_tolerance, LEVEL_TOLERANCE))
    yield from fly_legs(flight, [way_back], Memory())


def while_turning(flight: Flight, speed: float, course: float, facing: float) -> float:
    """Return a speed that leaves some sway for keeping the line, until the vehicle has turned."""
    heading = flight.heading
    if math.cos(facing - heading) >= ALIGNED_COSINE or not (sway := flight.spec.axes.sway):
        return speed
    return speed / max(1.0, speed * abs(math.sin(course - heading)) / (TURNING_SWAY * sway))


class Follower:
    """One leg. Each tick, call `has_arrived`, and then `steer` if it has not."""

    def __init__(self, flight: Flight, leg: Leg, run_out: float) -> None:
        self.flight, self.leg, self.run_out = flight, leg, run_out
        self.length, self.course = leg.length, leg.course
        self.along = 0.0
        self._across = self.distance = self._level_error = self._heading_error = 0.0
        self._origin, self._direction = complex(*leg.start.point), cmath.rect(1.0, self.course)
        self._start = leg.start.point
        # Aiming past the end makes the vehicle slow for the next stop, not for this corner.
        self._aim_distance = self.length + min(run_out, LOOK_AHEAD)
        self._aim = offset(self._start, self.course, self._aim_distance)
        self._stops = run_out < LOOK_AHEAD
        surge, _, heave, _, _, yaw_rate = flight.guidance.ranges.tolist()
        self._vertical_speed = min(heave, leg.vertical_speed)
        self._speed = min(leg.speed, surge or flight.spec.rating.speed)
        # Over a rising bottom, the climb may set the pace.
        climb_rate = (leg.end.level.above_bottom or leg.glide) and self._vertical_speed
        speed = min(self._speed, flight.max_speed, climb_rate or math.inf)
        self._nominal_speeds = speed, self._vertical_speed, yaw_rate
        self.reset_progress()
        self._tolerance, self._level_tolerance = leg.tolerance, leg.level_tolerance
        self._detouring = self._turning = False
        # A constant depth above all stated seabed needs no look ahead.
        self._max_clear_depth, level = flight.bottom_follower.max_clear_depth, leg.end.level
        is_clear = not (level.above_bottom or leg.glide) and level.metres < self._max_clear_depth
        self._clear_depth = flight.aim_for(level) if is_clear else None

    def reset_progress(self) -> None:
        self._progress: ProgressChecker | None = None
        self._unchecked_time = 0.0

    def has_arrived(self, dwelling: bool) -> bool:
        """Return whether the goal is reached or, once `dwelling`, the vehicle is on station."""
        local = (complex(*self.flight.point) - self._origin) / self._direction
        self.along, self._across = local.real, local.imag
        self.distance = abs(self.length - local)
        leg = self.leg
        if self.run_out:
            # Turning early makes up for the lag of the velocity behind its reference.
            lead = min(self._speed * self.flight.lag, self.run_out / 2)
            abreast = self._detouring or abs(self._across) <= 1 + leg.tolerance
            passed = self.along >= self.length - lead and abreast
            return passed or self.distance + self.run_out <= leg.tolerance
        if self.distance > leg.tolerance and not (dwelling or self._turning):
            return False
        self._update_errors(dwelling)
        return (
            self.distance <= self._tolerance
            and self._level_error <= self._level_tolerance
            and (dwelling or self._heading_error <= leg.heading_tolerance)
        )

    def steer(self) -> Array:
        flight, leg = self.flight, self.leg
        self._unchecked_time += flight.dt
        if self._unchecked_time >= PROGRESS_INTERVAL:
            self._check_progress()
        if self._clear_depth is not None and flight.depth < self._max_clear_depth:
            depth, speed = self._clear_depth, self._speed
        else:
            depth, speed = self._compute_depth_and_speed()
        if leg.vertical_speed < math.inf:
            reach = leg.vertical_speed / flight.guidance.gain
            depth = min(flight.depth + reach, max(flight.depth - reach, depth))
        if self._turning or self.length <= MIN_LENGTH:
            end = leg.end
            return flight.guidance.hold(flight.state, end.point, depth, end.heading, self._turning)
        if leg.avoid and flight.avoidance is not None:
            detour = flight.avoidance.steer(self._start, self._aim, depth, speed)
            self._detouring = detour is not None
            if detour is not None:
                return detour
        facing = leg.end.heading if leg.face is None else self._facing()
        speed = while_turning(flight, speed, self.course, facing)
        flight.cross_track.add(self._across)
        error = self._aim_distance - complex(self.along, self._across)
        return flight.guidance.follow_course(
            flight.state, self._direction, error, depth, speed, facing, self._stops
        )

    def _update_errors(self, dwelling: bool) -> None:
        """Compute the errors of level and heading, and the tolerances that now apply."""
        flight, leg, radius = self.flight, self.leg, self.flight.station_radius
        goal_depth = flight.depth_of(leg.end.level)
        self._level_error = math.inf if goal_depth is None else abs(goal_depth - flight.depth)
        if leg.end.level.above_bottom:
            self._level_error += flight.compute_altitude_shortfall(leg.end.level)
            if self.distance <= self._tolerance and flight.bottom_follower.is_altitude_outdated():
                # The estimator has a timeout of its own for that.
                self._level_error = math.inf
                self.reset_progress()
        self._heading_error = abs(wrap(leg.end.heading - flight.heading))
        if leg.tolerance == math.inf:
            self._tolerance = radius if flight.knows_position() else math.inf
        elif dwelling:
            self._tolerance = max(leg.tolerance, radius)
        if leg.level_tolerance == math.inf:
            self._level_tolerance = math.inf if goal_depth is None else radius
        elif dwelling:
            self._level_tolerance = max(leg.level_tolerance, radius)
        if flight.guidance.steers_by_heading and leg.heading_tolerance < math.inf:
            # It takes its heading last, since it drifts with any current while it does.
            at_level = self._level_error <= self._level_tolerance
            in_position = at_level and self.distance <= self._tolerance
            self._turning = not dwelling and (self._turning or in_position)
            if self._turning:
                self._tolerance = max(self._tolerance, TURNING_DRIFT_RATIO * radius)

    def _check_progress(self) -> None:
        if not self.run_out and self.distance > self.leg.tolerance and not self._turning:
            self._update_errors(dwelling=False)
        timeout = DETOUR_TIMEOUT if self._detouring else PROGRESS_TIMEOUT
        dt, self._unchecked_time = self._unchecked_time * PROGRESS_TIMEOUT / timeout, 0.0
        self._progress = self._progress or ProgressChecker(self._nominal_speeds)
        if self._progress.has_expired(dt, self.distance, self._level_error, self._heading_error):
            raise StepFailed(f"no headway for {timeout:g} s: {self._shortfall()}")

    def _compute_depth_and_speed(self) -> tuple[float, float]:
        flight, leg, level = self.flight, self.leg, self.leg.end.level
        depth, speed = flight.aim_for(level), self._speed
        if self._turning or self.length <= MIN_LENGTH:
            return depth, speed
        if leg.glide:
            depth, speed = self._glide(flight.aim_for(leg.start.level), depth)
            if level.above_bottom and level != leg.start.level:
                level = Level(0.0, above_bottom=True)  # on the way, it only has to clear the seabed
        remaining = max(0.0, self.length - self.along) + min(self.run_out, TERRAIN_RUN_OUT)
        return flight.bottom_follower.look_ahead(
            level, depth, speed, self.course, remaining, use_beams=not leg.avoid
        )

    def _glide(self, first: float, last: float) -> tuple[float, float]:
        """Return the depth and speed for an even descent, aiming ahead so as not to trail it."""
        speed = min(self._speed, glide_speed(self.leg, abs(last - first), self._vertical_speed))
        share = max(0.0, self.along + speed / self.flight.guidance.gain) / self.length
        return first + (last - first) * (share if self.run_out else min(share, 1.0)), speed

    def _facing(self) -> float:
        leg = self.leg
        if leg.face is None or (not self.run_out and self.distance <= leg.tolerance):
            return leg.end.heading
        ahead = min(self._speed / self.flight.guidance.gain, self.distance + self.run_out)
        return bearing(offset(self.flight.point, self.course, ahead), leg.face)

    def _shortfall(self) -> str:
        leg = self.leg
        if self.run_out or self.distance > self._tolerance:
            north, east = leg.end.point
            blocked = self.flight.bottom_follower.is_blocked
            cause = ", and the stated seabed is in the way" if blocked else ""
            return f"still {self.distance:.1f} m from north {north:.1f}, east {east:.1f}{cause}"
        if self._level_error == math.inf:
            return "an altitude cannot be flown without bottom lock"
        if self._level_error > self._level_tolerance:
            kind = "an altitude" if leg.end.level.above_bottom else "a depth"
            return f"still {self._level_error:.2f} m from {kind} of {leg.end.level.metres:g} m"
        return f"still {math.degrees(self._heading_error):.0f}° from its heading"
