"""Choosing a depth and a speed that clear the seabed ahead.

Three sources look ahead: the stated seabed, the slope just flown, and range beams that meet a bank.
Horizontal vectors are complex numbers, north + i·east.
"""

import cmath
import math
from collections import deque
from typing import TYPE_CHECKING

import numpy as np

from mission.route.legs import Level
from mission.route.terrain import CLIMB_RATIO, DEPTH_MARGIN, Terrain
from vehicle.guidance import Point
from vehicle.navigation.samples import Sensor, SensorHealth

if TYPE_CHECKING:
    from mission.piloting.flight import Flight

SAMPLE_SPACING = 0.25  # m along a profile
PROFILE_LENGTH = 16.0  # m; it is renewed once half of it is behind the vehicle
MAX_PROFILE_OFFSET = 0.25  # m from a profile, beyond which it is renewed
MIN_COURSE_COSINE = math.cos(0.15)  # between a profile and the course
MAX_UNCERTAINTY = 1.0  # m of position uncertainty that widens the hull's footprint
CLIMB_GRADIENT = 1.0  # m up per m ahead, at which it starts to climb before a steeper bank
BRAKING_TIME = 3.0  # s in which it may close the distance to seabed that blocks it
STOP_DISTANCE = 0.3  # m short of such seabed
CHART_OFFSET_RATE = 0.02  # m/s: a tide is slow, and a misplaced step in the chart is no tide
MIN_SLOPE_SPEED_RATIO = 0.25  # of the climb rate: the slope is only measured while it moves
MIN_DROP = 0.3  # m of stated seabed below the estimated one that count as a drop
ECHO_INTERVAL = 0.4  # s between readings of the range beams
ECHO_RANGE = 4.0  # m
ECHO_COUNT = 40
ECHO_MARGIN = 0.3  # m: the top of a bank is above its highest echo
MAX_ECHO_CLIMB = 4.0  # m above the altitude; anything taller is a wall, and no bank
OBSTACLE_TOLERANCE = 0.5  # m from a stated obstacle or bank within which an echo belongs to it


class _Profile:
    """The stated seabed along a ray, as lists with one depth for each sample."""

    def __init__(
        self, terrain: Terrain, origin: complex, direction: complex, length: float, margin: float
    ) -> None:
        self.origin, self.direction, self.length = origin, direction, length
        intervals = max(1, math.ceil(length / SAMPLE_SPACING))
        self.spacing = max(length / intervals, 1e-9)
        self._distances = self.spacing * np.arange(intervals + 1)
        points = (origin + direction * self._distances)[:, None].view(float)
        self._seabed = terrain.sample_seabed(points, terrain.hull_radius)
        banks = terrain.sample_seabed(points, terrain.bank_radius + margin)
        self.shallowest: list[float] = banks.shallowest.tolist()
        self.deepest: list[float] = banks.deepest.tolist()
        self.max_depths: list[float] = terrain.compute_max_depths(self._seabed).tolist()
        self.bank_depths: list[float] = (terrain.compute_max_depths(banks) - DEPTH_MARGIN).tolist()
        self._targets: dict[float, list[float]] = {}

    def get_targets(self, altitude: float) -> list[float]:
        """Return the depths that follow the seabed, climbing early where it is steep."""
        if altitude not in self._targets:
            ramp = CLIMB_GRADIENT * self._distances
            depths = np.minimum(self._seabed.centre - altitude, self.bank_depths) + ramp
            self._targets[altitude] = (np.minimum.accumulate(depths[::-1])[::-1] - ramp).tolist()
        return self._targets[altitude]

    def project_position(self, position: complex) -> float | None:
        """Return the distance of `position` along the ray, or None if it is off it."""
        local = (position - self.origin) / self.direction
        distance = min(self.length, max(0.0, local.real))
        return distance if abs(local - distance) <= MAX_PROFILE_OFFSET else None

    def interpolate(self, depths: list[float], distance: float) -> float:
        index, fraction = divmod(min(distance, self.length) / self.spacing, 1.0)
        pair = depths[int(index) : int(index) + 2]
        return pair[0] + fraction * (pair[-1] - pair[0])


class BottomFollower:
    def __init__(self, flight: Flight, terrain: Terrain) -> None:
        self.is_blocked = False  # the stated seabed ahead leaves no water at the level
        self._flight, self._terrain = flight, terrain
        # Above this depth no relief of the stated seabed matters.
        clearance = max(terrain.min_altitude, terrain.clearance) + DEPTH_MARGIN
        self.max_clear_depth = (
            terrain.min_seabed_depth - clearance if terrain.has_relief else math.inf
        )
        spec = flight.spec
        self._climb_rate = CLIMB_RATIO * (spec.axes.heave or 0.0)
        self._profile: _Profile | None = None
        self._chart_offset = 0.0  # m: measured minus stated depth of the seabed
        self._offset_tick: int | None = None  # at which that was last updated
        beams = spec.sensors.ranges
        self._bearings = [math.radians(bearing) for bearing in beams.bearings] if beams else []
        self._echoes: deque[tuple[complex, float]] = deque(maxlen=ECHO_COUNT)  # position, depth
        self._echo_time = -math.inf

    def limit_depth(self, level: Level, depth: float) -> float:
        """Return `depth`, or less if the hull would not clear the seabed here."""
        if level.above_bottom:
            depth = min(depth, max(self._compute_measured_limit(), self._terrain.min_depth))
        if depth < self.max_clear_depth:
            return depth
        profile, distance = self._find_profile(None, 0.0)
        self._update_chart_offset(profile, distance)
        if level.above_bottom:
            limit = profile.interpolate(profile.bank_depths, distance) + self._chart_offset
        else:
            limit = profile.interpolate(profile.max_depths, distance)
            limit += max(0.0, self._chart_offset)
        return min(depth, max(limit, self._terrain.min_depth))

    def is_altitude_outdated(self) -> bool:
        """Return whether the estimator still holds a seabed that the chart says has dropped away.

        Without the chart's support, the longer range may be a false echo.
        """
        state = self._flight.state
        if not self._terrain.has_relief or state.altitude is None or state.estimate is None:
            return False
        if state.estimate.health[Sensor.ALTITUDE] is not SensorHealth.JUMPED:
            return False
        profile, distance = self._find_profile(None, 0.0)
        stated = profile.interpolate(profile.deepest, distance) + self._chart_offset
        return stated > self._flight.depth + state.altitude + MIN_DROP

    def look_ahead(
        self,
        level: Level,
        depth: float,
        speed: float,
        course: float,
        remaining: float,
        use_beams: bool = True,
    ) -> tuple[float, float]:
        """Lower the `depth` and `speed` to steer for, with `remaining` metres to go on `course`."""
        self.is_blocked = False
        flight, terrain = self._flight, self._terrain
        is_charted = terrain.has_relief and (
            level.above_bottom or max(depth, flight.depth) >= self.max_clear_depth
        )
        if not (is_charted or level.above_bottom) or not self._climb_rate:
            return depth, speed
        direction, target = cmath.rect(1.0, course), depth
        if level.above_bottom:
            speed = self._compute_slope_speed(speed, direction)
            if use_beams and self._bearings and remaining > STOP_DISTANCE:
                target, speed = self._avoid_echoes(target, speed, direction, remaining)
        if is_charted:
            target, speed = self._follow_chart(level, target, speed, direction, remaining)
        return min(depth, max(target, terrain.min_depth)), speed

    def _compute_measured_limit(self) -> float:
        """Return the greatest depth that the echoes near the hull, and an unstated slope, allow."""
        flight, terrain, state = self._flight, self._terrain, self._flight.state
        position, seabed = complex(*flight.point), math.inf
        if not terrain.has_relief and state.altitude is not None and state.estimate is not None:
            rise = math.hypot(*state.estimate.seabed_slope) * terrain.hull_radius
            seabed = flight.depth + state.altitude - rise
        for point, echo_depth in self._echoes:
            if abs(point - position) < terrain.bank_radius:
                seabed = min(seabed, echo_depth - ECHO_MARGIN)
        return seabed - terrain.clearance

    def _find_profile(self, direction: complex | None, remaining: float) -> tuple[_Profile, float]:
        """Return a profile from the vehicle onward, and the vehicle's distance along it."""
        flight, profile = self._flight, self._profile
        position = complex(*flight.point)
        if profile is not None and (distance := profile.project_position(position)) is not None:
            if direction is None:
                return profile, distance
            ahead = profile.length - distance
            if (direction / profile.direction).real > MIN_COURSE_COSINE and (
                abs(ahead - remaining) < MAX_PROFILE_OFFSET
                or PROFILE_LENGTH / 2 < ahead < remaining
            ):
                return profile, distance
        margin = min(MAX_UNCERTAINTY, flight.state.position_uncertainty)
        length = min(remaining, PROFILE_LENGTH)
        self._profile = _Profile(self._terrain, position, direction or 1 + 0j, length, margin)
        return self._profile, 0.0

    def _update_chart_offset(self, profile: _Profile, distance: float) -> None:
        """Move the offset toward the part of the measured seabed that the chart cannot explain."""
        flight = self._flight
        if flight.state.altitude is None or flight.ticks == self._offset_tick:
            return
        index, measured = round(distance / profile.spacing), flight.depth + flight.state.altitude
        offset = measured - min(profile.deepest[index], max(profile.shallowest[index], measured))
        if self._offset_tick is not None:
            step = CHART_OFFSET_RATE * flight.dt
            offset = min(self._chart_offset + step, max(self._chart_offset - step, offset))
        self._chart_offset, self._offset_tick = offset, flight.ticks

    def _follow_chart(
        self, level: Level, depth: float, speed: float, direction: complex, remaining: float
    ) -> tuple[float, float]:
        profile, distance = self._find_profile(direction, remaining)
        self._update_chart_offset(profile, distance)
        flight, offset = self._flight, self._chart_offset
        lead = speed / flight.guidance.gain  # m by which the depth trails its target
        first = round(distance / profile.spacing)
        horizon = STOP_DISTANCE + speed * BRAKING_TIME
        if level.above_bottom:
            min_depth = self._terrain.min_depth
            if remaining > STOP_DISTANCE:
                targets = profile.get_targets(level.metres)
                near = profile.interpolate(targets, distance)
                far = profile.interpolate(targets, distance + 2 * lead)
                if far < near:
                    speed = min(speed, self._climb_rate * 2 * lead / (near - far))
                lead = speed / flight.guidance.gain
                depth = min(depth, profile.interpolate(targets, distance + lead) + offset)
        else:
            offset, min_depth = max(0.0, offset), min(depth, level.metres) - DEPTH_MARGIN
        horizon += speed * max(0.0, flight.depth - min_depth) / self._climb_rate
        max_depths = profile.max_depths[first : first + 2 + int(horizon / profile.spacing)]
        nearby = min(max_depths[: 2 + int(lead / profile.spacing)]) + offset - DEPTH_MARGIN
        depth = min(depth, max(nearby, min_depth))
        # Seabed that is no higher than that under the hull does not hold the vehicle back.
        threshold = min(max_depths[0] - 0.01, max(flight.depth, min_depth) - offset)
        if min(max_depths) < threshold:
            for index, max_depth in enumerate(max_depths, first):
                if max_depth < threshold:
                    ahead, max_depth = index * profile.spacing - distance, max_depth + offset
                    if max_depth < min_depth:
                        self.is_blocked = True
                        return depth, min(speed, max(0.0, ahead - STOP_DISTANCE) / BRAKING_TIME)
                    speed = self._limit_speed(speed, ahead, max_depth)
        return depth, speed

    def _compute_slope_speed(self, speed: float, direction: complex) -> float:
        """Return a speed at which the heave can follow the slope just flown, if it goes on."""
        state, terrain = self._flight.state, self._terrain
        if state.altitude is None or state.estimate is None:
            return speed
        gradient = -(complex(*state.estimate.seabed_slope) / direction).real
        if gradient <= 0:
            return speed
        # It also slows until it has made up the altitude that the slope has already cost.
        ahead = max(0.0, state.altitude - max(terrain.min_altitude, terrain.clearance)) / gradient
        braking_speed = max(ahead / BRAKING_TIME, MIN_SLOPE_SPEED_RATIO * self._climb_rate)
        return min(speed, self._climb_rate / gradient, braking_speed)

    def _avoid_echoes(
        self, depth: float, speed: float, direction: complex, remaining: float
    ) -> tuple[float, float]:
        """Treat each echo on the leg as seabed that reaches at least to the echo's depth."""
        flight, terrain = self._flight, self._terrain
        position, target = complex(*flight.point), depth
        if flight.state.time >= self._echo_time + ECHO_INTERVAL:
            self._echo_time = flight.state.time
            self._record_echoes(position, direction, remaining)
        for point, echo_depth in self._echoes:
            ahead = ((point - position) / direction).real - terrain.bank_radius
            max_depth = echo_depth - terrain.clearance
            target = min(target, max_depth - ECHO_MARGIN + CLIMB_GRADIENT * max(0.0, ahead) / 2)
            speed = self._limit_speed(speed, ahead, max_depth)
        return max(target, depth - MAX_ECHO_CLIMB), speed

    def _record_echoes(self, position: complex, direction: complex, remaining: float) -> None:
        flight, state, radius = self._flight, self._flight.state, self._terrain.hull_radius
        half_width = flight.spec.hull.width / 2 + DEPTH_MARGIN

        def is_on_leg(point: complex, behind: float, aside: float) -> bool:
            local = (point - position) / direction
            return (
                -behind < local.real < min(remaining, ECHO_RANGE) + radius
                and abs(local.imag) < aside
            )

        kept = [echo for echo in self._echoes if is_on_leg(echo[0], radius, half_width + radius)]
        self._echoes = deque(kept, maxlen=ECHO_COUNT)
        if state.ranges is None or state.ranges_age > 2 * ECHO_INTERVAL:
            return
        roll, pitch, _ = state.attitude.tolist()
        for bearing, distance in zip(self._bearings, state.ranges.tolist(), strict=True):
            if distance < ECHO_RANGE:
                forward, right = distance * math.cos(bearing), distance * math.sin(bearing)
                down = right * math.sin(roll) * math.cos(pitch) - forward * math.sin(pitch)
                point, depth = flight.to_world(forward, right), flight.depth + down
                if is_on_leg(complex(*point), 0.0, half_width) and not self._is_stated(
                    point, depth
                ):
                    self._echoes.append((complex(*point), depth))

    def _is_stated(self, point: Point, depth: float) -> bool:
        """Return whether a stated obstacle or the stated seabed explains an echo."""
        flight, terrain = self._flight, self._terrain
        tolerance = OBSTACLE_TOLERANCE + flight.state.position_uncertainty
        if flight.free_water and flight.free_water.is_near_obstacle(point, tolerance):
            return True
        if not terrain.has_relief:
            return False
        shallowest = terrain.sample_seabed(np.array([point]), tolerance).shallowest.item()
        return shallowest + self._chart_offset < depth + ECHO_MARGIN

    def _limit_speed(self, speed: float, distance: float, max_depth: float) -> float:
        """Return a speed at which the vehicle rises to `max_depth` within `distance`."""
        if (climb := self._flight.depth - max_depth) <= 0:
            return speed
        return min(speed, max(0.0, distance) / (climb / self._climb_rate + 2 * self._flight.lag))
