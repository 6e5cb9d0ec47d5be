"""A training fleet's sensors and estimators, which feed its safety envelope."""

import numpy as np
from numpy.typing import NDArray

from physics.model import Dynamics
from physics.scene.world import World
from physics.sensors import SimulatedSensors
from skills.batch import ACCELERATION, DOWN, READINGS, VELOCITY
from vehicle.compiled import compiled
from vehicle.frames import attitude_of, down_in_body
from vehicle.model.hydrodynamics import POSITION, QUATERNION
from vehicle.navigation import estimate
from vehicle.navigation.estimator import Estimator
from vehicle.navigation.samples import SampleBuffer
from vehicle.state import Array

MAX_SAMPLE_AGE_MARGIN = 0.3  # s beyond the slowest sensor's latency


class FleetNavigation:
    """Call `update` once a tick. `rows` then holds each vehicle's estimate."""

    def __init__(
        self, fleet: Dynamics, world: World, rng: np.random.Generator, ranges: bool
    ) -> None:
        self._fleet, self.time = fleet, 0.0
        self._sensors = SimulatedSensors(fleet, world, rng, ranges)
        max_age = float(self._sensors.channels["latency"].max()) + MAX_SAMPLE_AGE_MARGIN
        self._estimator = Estimator(fleet.spec, fleet.count, max_sample_age=max_age)
        self._buffer = SampleBuffer(fleet.count, self._sensors.channels.shape[1])
        self.rows = self._estimator.rows
        self._readings = np.zeros((fleet.count, READINGS))
        # Load the compiled code now, outside any time budget.
        self.update(np.zeros(fleet.thrusters.shape))
        self.get_readings()
        self.restart(np.arange(fleet.count))

    def restart(self, indices: NDArray[np.intp]) -> None:
        """Start again from where these vehicles have been placed."""
        motion = self._fleet.motion[indices]
        attitudes = np.array([attitude_of(row[QUATERNION]) for row in motion])
        self._sensors.restart(indices)
        self._estimator.restart(indices, motion[:, POSITION], attitudes)

    def update(self, applied_commands: Array) -> None:
        self.time += self._fleet.period
        buffer = self._buffer
        self._sensors.sample(self.time, buffer)
        self._estimator.update(self.time, buffer.rows, buffer.lengths, applied_commands)

    def get_readings(self) -> Array:
        """Return the estimates as a skill's rows of readings. The array is reused."""
        _write_readings(self.rows, self._readings)
        return self._readings


@compiled
def _write_readings(rows: Array, readings: Array) -> None:
    for index in range(len(rows)):
        row = rows[index]
        down = down_in_body(row[estimate.ATTITUDE], row[estimate.ATTITUDE + 1])
        for axis in range(3):
            readings[index, DOWN + axis] = down[axis]
        for axis in range(6):
            readings[index, VELOCITY + axis] = row[estimate.VELOCITY + axis]
            readings[index, ACCELERATION + axis] = row[estimate.ACCELERATION + axis]
