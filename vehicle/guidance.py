"""Velocity references that hold a place or follow a line, for missions and failsafes alike.

References are over ground, so the skill that tracks them cancels a current by itself.
"""

import cmath
import math
from collections.abc import Callable
from functools import cached_property

import numpy as np

from vehicle.spec import VehicleSpec
from vehicle.state import Array, VehicleState

Point = tuple[float, float]  # north, east
MAX_GAIN = 0.8  # 1/s: beyond this, position noise shows in the thrusters

# A vehicle without sway corrects a lateral error by turning, which is slower than thrusting.
LATERAL_GAIN_RATIO = 1 / 3  # of `Guidance.gain`
MIN_STEERING_SPEED = 0.15  # m/s added to the speed through the water, which bounds the turn's gain
MAX_SPEED_LEAD = 0.2  # m/s above its speed along a line, for which it chooses its heading
ALIGNED_HEADING_ERROR = 0.3  # rad, within which it closes on a goal at more than the lateral gain
MAX_HEADING_ERROR = 0.7  # rad, beyond which it only turns
# It keeps a heading on station until the lateral error, predicted this far ahead, is too large.
DRIFT_PREDICTION_TIME = 3.0  # s
MAX_LATERAL_ERROR = 0.35  # m


def reaction_time(spec: VehicleSpec) -> float:
    """Return the seconds by which the measured velocity trails its reference."""
    dvl = spec.sensors.dvl
    return spec.response_time + spec.control_period + dvl.latency + 0.5 / dvl.rate


def compute_stable_speed(spec: VehicleSpec) -> float:
    """Return the speed through the water, in m/s, above which an uncontrolled pitch diverges.

    There the Munk moment of a small pitch angle exceeds the righting moment.
    """
    added_mass = spec.added_mass[2] - spec.added_mass[0]
    if spec.axes.pitch_rate or added_mass <= 0:
        return math.inf
    righting_moment = spec.righting_moment
    return math.sqrt(righting_moment / added_mass) if righting_moment > 0 else math.inf


def wrap(angle: float) -> float:
    """Return the same angle within ±π."""
    return (angle + math.pi) % math.tau - math.pi


def along_and_across(position: Array, start: Point, end: Point) -> tuple[float, float]:
    """Return how far a position is along a line from its start, and to starboard of it."""
    course = math.atan2(end[1] - start[1], end[0] - start[0])
    north, east = position.item(0) - start[0], position.item(1) - start[1]
    cos, sin = math.cos(course), math.sin(course)
    return north * cos + east * sin, east * cos - north * sin


class Guidance:
    """Every reference is in the body frame, within the vehicle's ranges, and levels the hull."""

    def __init__(self, spec: VehicleSpec) -> None:
        self.ranges = spec.ranges
        self.gain = min(MAX_GAIN, 0.6 / reaction_time(spec))  # m/s per m, and rad/s per rad
        # Shallower than this, the hull is at the surface.
        self.surface_depth = spec.hull.height / 2 + 0.1
        self._max_surge = spec.axes.surge or 0.0
        self.steers_by_heading = bool(self._max_surge and spec.axes.yaw_rate and not spec.axes.sway)
        self._heading_is_free = False  # it has given up its heading in order to keep its position

    @cached_property
    def _steer(self) -> Callable[..., None]:
        """Imported late: planning a route needs the gains, and cannot wait for numba."""
        from vehicle.binding import bind_arguments
        from vehicle.steering import steer_to_level

        examples = np.zeros(6), 0j, 0.0, 0.0, 0.0, np.zeros(6)
        return bind_arguments(steer_to_level, self.ranges, self.gain, examples=examples)

    def move(
        self,
        state: VehicleState,
        north_speed: float,
        east_speed: float,
        depth: float,
        heading: float,
        turn_rate: float = 0.0,
    ) -> Array:
        """Travel at a velocity while keeping a depth, and a heading that turns at `turn_rate`."""
        return self._move(state, complex(north_speed, east_speed), depth, heading, float(turn_rate))

    def _move(
        self,
        state: VehicleState,
        velocity: complex,
        depth: float,
        heading: float,
        turn_rate: float = 0.0,
    ) -> Array:
        reference = np.empty(6)
        self._steer(state.get_motion(), velocity, depth, heading, turn_rate, reference)
        return reference

    def hold(
        self,
        state: VehicleState,
        point: Point | None,
        depth: float,
        heading: float,
        keep_heading: bool = False,
    ) -> Array:
        """Go to a point and stay there; with no point, just stop.

        A vehicle without sway that drifts off the point heads into the current, and from then on
        ignores `heading`. With `keep_heading` it turns to `heading` and accepts the drift.
        """
        if point is None:
            return self.move(state, 0.0, 0.0, depth, heading)
        north, east = point[0] - state.position.item(0), point[1] - state.position.item(1)
        if self.steers_by_heading:
            yaw = state.attitude.item(2)
            lateral_error = east * math.cos(yaw) - north * math.sin(yaw)
            lateral_error -= DRIFT_PREDICTION_TIME * state.velocity.item(1)
            drifting = self._heading_is_free or abs(lateral_error) > MAX_LATERAL_ERROR
            self._heading_is_free = drifting and not keep_heading
            if self._heading_is_free:
                return self._approach_by_heading(
                    state, complex(north, east), depth, self._max_surge
                )
        return self._move(state, self.gain * complex(north, east), depth, heading)

    def follow(
        self,
        state: VehicleState,
        start: Point,
        end: Point,
        depth: float,
        speed: float,
        heading: float | None = None,
        stop: bool = True,
    ) -> Array:
        """Follow a line, facing along it unless given a heading, and slow to `stop` at its end."""
        line = complex(end[0] - start[0], end[1] - start[1])
        direction = line / abs(line) if line else 1 + 0j
        north, east, _ = state.position.tolist()
        error = complex(end[0] - north, end[1] - east) / direction
        heading = cmath.phase(direction) if heading is None else heading
        return self.follow_course(state, direction, error, depth, speed, heading, stop)

    def follow_course(
        self,
        state: VehicleState,
        direction: complex,
        error: complex,
        depth: float,
        speed: float,
        heading: float,
        stop: bool,
    ) -> Array:
        """Follow a line along the unit vector `direction`, which is north + i·east.

        `error` leads from the vehicle to the line's end, as ahead + i·starboard.
        """
        gain = self.gain
        if self.steers_by_heading:
            self._heading_is_free, gain = True, LATERAL_GAIN_RATIO * gain
            if stop and gain * error.real < speed:
                return self._approach_by_heading(state, error * direction, depth, speed)
        ahead, aside = gain * error.real, gain * error.imag
        if not stop or ahead > speed:
            ahead = speed
        elif ahead < -speed:
            ahead = -speed
        # A vehicle that waits on its line must still keep to it.
        limit = speed if speed > MIN_STEERING_SPEED else MIN_STEERING_SPEED
        if not -limit < aside < limit:
            aside = math.copysign(limit, aside)
        velocity = complex(ahead, aside) * direction
        if (magnitude := abs(velocity)) > limit:
            velocity *= limit / magnitude
        if self.steers_by_heading:
            # If the supervisor withholds its surge, the crab angle must suit the actual speed.
            surge, sway = state.velocity[:2].tolist()
            actual = complex(surge, sway) * cmath.rect(1.0, state.attitude.item(2)) / direction
            deficit = (velocity / direction).real - max(0.0, actual.real) - MAX_SPEED_LEAD
            steering_velocity = velocity - max(0.0, deficit) * direction
            return self._move_by_heading(state, steering_velocity, velocity, depth)
        return self._move(state, velocity, depth, heading)

    def _approach_by_heading(
        self, state: VehicleState, error: complex, depth: float, speed: float
    ) -> Array:
        """Close a position `error`, north + i·east, at no more than `speed`."""
        max_gain = speed / (abs(error) + 1e-9)
        steering_gain = min(max_gain, LATERAL_GAIN_RATIO * self.gain)
        return self._move_by_heading(
            state, steering_gain * error, min(max_gain, self.gain) * error, depth
        )

    def _move_by_heading(
        self, state: VehicleState, steering_velocity: complex, surge_velocity: complex, depth: float
    ) -> Array:
        """Point the bow along the velocity through the water that gives `steering_velocity`.

        The measured sway over ground is the current's lateral part, so the turn needs no estimate
        of the current. The surge reference is the forward part of `surge_velocity`, once it has
        turned.
        """
        yaw = state.attitude.item(2)
        bow = cmath.rect(1.0, yaw)
        through_water = steering_velocity / bow - 1j * state.velocity.item(1)
        if state.estimate is not None:
            through_water -= (complex(*state.estimate.current) / bow).real
        heading_error = cmath.phase(through_water + MIN_STEERING_SPEED)
        # It turns before it advances: the skid of a tight turn would keep it circling the goal.
        surge_velocity -= (surge_velocity - steering_velocity) * min(
            1.0, abs(heading_error) / ALIGNED_HEADING_ERROR
        )
        alignment = max(0.0, 1 - (heading_error / MAX_HEADING_ERROR) ** 2)
        velocity = (surge_velocity / bow).real * alignment * bow
        return self._move(state, velocity, depth, yaw + heading_error)
