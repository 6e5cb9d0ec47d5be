"""References that fit the room left in a tank, and those that fly a vehicle back to its middle."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from skills.task.environment import VelocityVectorEnv
from skills.task.references import STEP, References
from vehicle.compiled import compiled
from vehicle.errors import InputError
from vehicle.guidance import Guidance
from vehicle.navigation.estimate import ATTITUDE, POSITION
from vehicle.safety.envelope.guard import Envelope
from vehicle.safety.envelope.law import (
    BOUND,
    HORIZONTAL_STANDOFF,
    MAX_SPEED,
    NONE,
    VERTICAL_STANDOFF,
)
from vehicle.safety.geofence import Geofence
from vehicle.safety.limits import Limits
from vehicle.spec import VehicleSpec
from vehicle.state import Array
from vehicle.steering import steer

MIDDLE = 0.35  # the share of the room, on each axis, that counts as the middle
LOOK_AHEAD = 10.0  # s: turns make a longer prediction worthless
SHORTEST_GOAL = 2.0  # s for which even a goal that is blocked stands


class SteeredReferences(References):
    """An environment's generator, whose references pass through `steer(readings, references)`."""

    def __init__(self, env: VelocityVectorEnv, steer: Callable[[Array, Array], Array]) -> None:
        super().__init__(env.vehicle, env.num_envs, env.np_random, env.task.references)
        self._steer = steer

    def next(self, readings: Array) -> Array:
        return self._steer(readings, super().next(readings))


class Room:
    """The water that the limits leave, over a bottom at a known depth."""

    def __init__(self, spec: VehicleSpec, limits: Limits, bottom: float) -> None:
        limits = limits.for_learning(spec).for_vehicle(spec)
        self._geofence, self._guidance = Geofence(spec, limits), Guidance(spec)
        self._period = spec.control_period
        top = limits.min_depth or self._guidance.surface_depth
        floor = min(limits.max_depth or bottom, bottom - (limits.min_altitude or 0.0))
        self.centre = np.array([*self._geofence.centre, (top + floor) / 2])
        self.radius, self.height = self._geofence.max_clearance, (floor - top) / 2
        if self.radius < 3 * HORIZONTAL_STANDOFF or self.height < 3 * VERTICAL_STANDOFF:
            raise InputError(
                f"the tank is too small for {spec.name}: it leaves {2 * max(0, self.radius):.1f} "
                f"m across and {2 * max(0, self.height):.1f} m of depth to move in, and training "
                f"needs {6 * HORIZONTAL_STANDOFF:.1f} m and {6 * VERTICAL_STANDOFF:.1f} m"
            )

    def in_the_middle(self, sensed: Array) -> NDArray[np.bool_]:
        north, east, down = (sensed[:, POSITION:ATTITUDE] - self.centre).T
        near = np.hypot(north, east) < MIDDLE * self.radius
        return np.asarray(near & (np.abs(down) < MIDDLE * self.height))

    def recentre(self, sensed: Array, which: NDArray[np.bool_], references: Array) -> None:
        """Replace these vehicles' references with ones that lead to the middle."""
        guidance = self._guidance
        _recentre(guidance.ranges, guidance.gain, self.centre, sensed, which, references)

    def fit(self, generator: References, envelope: Envelope, references: Array) -> None:
        """Mirror each new goal if there is more room the other way, and end those that are blocked.

        Mirroring keeps the speeds that the skill has to learn, which shrinking would not.
        """
        goals, held = generator.goals, envelope.verdicts[:, BOUND]
        blocked = (held != NONE) & (held != MAX_SPEED)
        goals["ticks"][blocked & (goals["tick"] * self._period > SHORTEST_GOAL)] = 0
        new = np.flatnonzero(generator.changed)
        if not len(new):
            return
        sensed, targets = envelope.sensed[new], goals["target"][new]
        seconds = np.minimum(LOOK_AHEAD, goals["ticks"][new] * self._period)
        course = sensed[:, ATTITUDE + 2] + targets[:, 5] * seconds / 2
        travel = (targets[:, 0] + 1j * targets[:, 1]) * np.exp(1j * course) * seconds
        here, step = sensed[:, :2], np.column_stack([travel.real, travel.imag])
        ahead, astern = (
            self._geofence.compute_clearances(here + step),
            self._geofence.compute_clearances(here - step),
        )
        targets[(ahead < HORIZONTAL_STANDOFF) & (astern > ahead), :2] *= -1
        down, sink = sensed[:, POSITION + 2] - self.centre[2], targets[:, 2] * seconds
        targets[(np.abs(down + sink) > self.height) & (down * sink > 0), 2] *= -1
        goals["target"][new] = targets
        # A step has already been taken toward the goal as it was drawn.
        stepped = new[goals["kind"][new] == STEP]
        references[stepped, :3] = goals["reference"][stepped, :3] = goals["target"][stepped, :3]


@compiled
def _recentre(
    ranges: Array,
    gain: float,
    centre: Array,
    sensed: Array,
    which: NDArray[np.bool_],
    references: Array,
) -> None:
    for n in range(len(sensed)):
        if which[n]:
            row = sensed[n]
            north, east = centre[0] - row[POSITION], centre[1] - row[POSITION + 1]
            rates = (gain * north, gain * east, gain * (centre[2] - row[POSITION + 2]), 0.0)
            steer(ranges, gain, row[ATTITUDE : ATTITUDE + 3], rates, references[n])
