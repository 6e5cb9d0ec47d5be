"""What the route asks of the thrusters and the battery, from the forces on each leg."""

from typing import NamedTuple

import numpy as np

from mission.preview.course import Course
from mission.steps.actions import Velocity
from vehicle.guidance import reaction_time
from vehicle.progress import MIN_SPEED_RATIO
from vehicle.spec import VehicleSpec
from vehicle.state import Array

TURN_PARTS = 4  # headings at which a leg's opening turn is sampled
BURST = 0.3  # of the thrusters' authority, with which a skill changes the velocity
HEADWAY_RATIO = 1.5 * MIN_SPEED_RATIO  # of a leg's speed, which the progress checker accepts
CURRENT_MARGIN = 1.06  # times the current: it leaves a tenth of the thrust for steering
TINY = 1e-9


class Effort(NamedTuple):
    """For one pass of each leg. A strain is the most that any thruster needs, as a share."""

    energy: Array  # Wh
    holding_strain: Array  # to keep station on it
    headway_strain: Array  # to keep station and to make headway, with a reserve for steering
    moving_strain: Array
    currents: Array  # m/s at its end
    surge_flows: Array  # m/s through the water that it must keep up along its hull


class Load(NamedTuple):
    watts: Array
    strain: Array


class Propulsion:
    """The thrusters of a vehicle, asked for any number of rows of six axes at once."""

    def __init__(self, spec: VehicleSpec, max_thrust: float) -> None:
        self.spec = spec
        reach = spec.allocation * spec.controlled[:, None] @ spec.command_projection
        self._allocation = np.linalg.pinv(reach)
        commands = np.linspace(-max_thrust, max_thrust, 201)
        self._curves = [
            (thruster.gain * model.thrust_at(commands), model.amps_at(commands))
            for thruster, model in zip(spec.thrusters, spec.models, strict=True)
        ]

    def steady(self, flow: Array, push: Array | float = 0.0) -> Load:
        """Return the load of keeping up body velocities through the water, and of a push."""
        spec = self.spec
        wrench = (spec.linear_drag + spec.quadratic_drag * np.abs(flow)) * flow + push
        wrench[:, 2] += spec.net_buoyancy
        momentum = flow[:, :3] * (spec.mass + np.array(spec.added_mass[:3]))
        wrench[:, :3] += np.cross(flow[:, 3:], momentum)
        wrench[:, 3:] += np.cross(flow[:, :3], momentum)  # the Munk moment
        return self._load(wrench)

    def compute_holding_strain(self, water_velocity: Array, headings: Array) -> Array:
        """Return the strain of keeping station in water that moves at north + i·east."""
        return self.steady(_compute_flow(self.spec, -water_velocity, headings)).strain

    def joules_to_change(self, change: Array) -> Array:
        """Return the energy of the bursts that change body velocities by so much."""
        burst = BURST * self.spec.authority
        seconds = np.abs(change) * np.diag(self.spec.mass_matrix) / np.maximum(burst, TINY)
        return np.asarray(seconds @ self._load(np.diag(burst)).watts)

    def joules_to_overshoot(self, flow: Array, change: Array) -> Array:
        """Return the energy of a PID's answer to a step: it pushes until it measures the change."""
        response = self.spec.response_time
        seconds = reaction_time(self.spec) - response
        most = self.spec.authority * seconds / max(seconds, response)  # slow thrusters get less far
        push = np.clip(change * np.diag(self.spec.mass_matrix) / seconds, -most, most)
        return np.maximum(0.0, self.steady(flow, push).watts - self.steady(flow).watts) * seconds

    def _load(self, wrench: Array) -> Load:
        amps, strain = np.zeros(len(wrench)), np.zeros(len(wrench))
        for thrust, curve in zip(self._allocation @ wrench.T, self._curves, strict=True):
            amps += np.interp(thrust, *curve)
            most = np.where(thrust < 0, min(curve[0][0], -TINY), max(curve[0][-1], TINY))
            strain = np.maximum(strain, thrust / most)
        return Load(amps * self.spec.battery.voltage, strain)


class _Motion:
    """Each leg's velocities. Horizontal vectors are complex numbers, north + i·east."""

    def __init__(self, course: Course) -> None:
        self._course, count = course, len(course.stages)
        depths = course.at(np.arange(count), np.ones(count)).depths
        self._current = course.scenario.world.current_at(depths) @ (1, 1j)
        self._way = (course.ends - course.starts) @ (1, 1j) / np.maximum(course.lengths, TINY)

    def speed(self, heading: Array) -> Array:
        """Return the speed over the ground that the ranges of surge and sway allow."""
        course, body = self._course, self._way * np.exp(-1j * heading)
        surge, sway = (most or np.inf for most in course.spec.ranges[:2])
        fastest = np.minimum(course.speeds, course.limits.max_speed or np.inf)
        slowness = np.maximum.reduce([1 / fastest, abs(body.real) / surge, abs(body.imag) / sway])
        return np.asarray(course.moves / slowness)

    def flow(
        self,
        heading: Array,
        speed: Array | float = 0,
        down: Array | float = 0,
        yaw: Array | float = 0,
    ) -> Array:
        """Return the six body velocities through the water."""
        velocity = speed * self._way - self._current
        return _compute_flow(self._course.spec, velocity, heading, down, yaw)


def _compute_flow(
    spec: VehicleSpec,
    velocity: Array,
    heading: Array,
    down: Array | float = 0,
    yaw: Array | float = 0,
) -> Array:
    """Return six body velocities, for a `velocity` through the water of north + i·east."""
    level = velocity * np.exp(-1j * heading)
    if not spec.axes.sway:
        level = np.abs(level)  # the bow points into the flow, whatever the heading
    return np.column_stack(np.broadcast_arrays(level.real, level.imag, down, 0.0, 0.0, yaw))


def estimate_effort(course: Course) -> Effort:
    """Add to the cost of keeping station those of turning, cruising, climbing and setting off."""
    spec, stages, headings = course.spec, course.stages, course.headings
    propulsion, motion = Propulsion(spec, course.limits.max_thrust), _Motion(course)
    moving = np.maximum(course.seconds - course.dwells, TINY)
    timed = np.array([isinstance(stage.node.step, Velocity) for stage in stages], bool)
    curved = timed | np.array([stage.leg.curved for stage in stages], bool)
    at_rest = motion.flow(headings)
    holding = propulsion.steady(at_rest)
    joules = (spec.battery.hotel_load + holding.watts) * course.seconds

    # A straight leg turns to its heading as it gets under way, and a curve turns all along.
    turning = np.minimum(np.abs(course.turns) / (spec.ranges[5] or np.inf), moving)
    turning = np.maximum(np.where(curved, moving, turning), TINY)
    yaw = np.clip(course.turns / turning, -spec.ranges[5], spec.ranges[5])
    left = course.lengths.copy()
    for part in range(TURN_PARTS):
        heading = headings - course.turns * (1 - (part + 0.5) / TURN_PARTS)
        speed = np.minimum(motion.speed(heading), left / (turning / TURN_PARTS))
        load = propulsion.steady(motion.flow(heading, speed, yaw=yaw))
        joules += (load.watts - holding.watts) * turning / TURN_PARTS
        left -= speed * turning / TURN_PARTS

    speed = motion.speed(headings)
    speed = np.where(course.glides, np.minimum(speed, course.lengths / moving), speed)
    cruising = propulsion.steady(motion.flow(headings, speed))
    joules += (cruising.watts - holding.watts) * np.minimum(left / np.maximum(speed, TINY), moving)

    follows_bottom = course.above_bottom.all(axis=1) & (np.ptp(course.levels, axis=1) == 0)
    climb = np.minimum(np.abs(course.climbs) / np.maximum(course.vertical_speeds, TINY), moving)
    climb = np.maximum(np.where(course.glides | follows_bottom, moving, climb), TINY)
    down = np.clip(course.climbs / climb, -spec.ranges[2], spec.ranges[2])
    climbing = propulsion.steady(motion.flow(headings, speed, down))
    joules += (climbing.watts - cruising.watts) * climb

    # Drag does the braking for a stop. A timed velocity ends abruptly, and the thrusters do it.
    velocities = motion.flow(headings, speed, down, yaw * curved) - at_rest
    carries_on = np.roll(~course.stops, 1)
    before = np.roll(velocities * timed[:, None], 1, axis=0)
    before = np.where(carries_on[:, None], np.roll(velocities, 1, axis=0), before)
    # A leg that is over before the vehicle can react changes little.
    change = (velocities - before) * np.minimum(1.0, moving / reaction_time(spec))[:, None]
    joules += propulsion.joules_to_change(change)
    if course.scenario.skill == "pid":
        joules += timed * propulsion.joules_to_overshoot(at_rest + velocities, change)
    headway_flow = CURRENT_MARGIN * motion.flow(headings, HEADWAY_RATIO * speed)
    headway = propulsion.steady(headway_flow)
    currents, surge_flows = np.hypot(at_rest[:, 0], at_rest[:, 1]), np.abs(at_rest[:, 0])
    if not spec.axes.sway:
        # On any leg it has to make headway upstream, to get back to its line.
        surge_flows = CURRENT_MARGIN * (currents + HEADWAY_RATIO * speed)
    return Effort(
        joules / 3600,
        holding.strain,
        np.maximum(headway.strain, propulsion.steady(CURRENT_MARGIN * at_rest).strain),
        np.maximum(cruising.strain, climbing.strain),
        currents,
        surge_flows,
    )
