"""One vehicle's way into the estimator: from time-stamped samples to its `VehicleState`."""

import math
import struct
import sys
from collections import deque
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from vehicle.navigation.estimate import (
    ACCELERATION,
    ATTITUDE,
    NEVER,
    RANGES,
    SEABED_DEPTH,
    UNCERTAINTY,
    VELOCITY,
    Estimate,
)
from vehicle.navigation.estimator import Estimator
from vehicle.navigation.predictor import ModelPredictor
from vehicle.navigation.samples import (
    BEAMS_PER_SAMPLE,
    SAMPLE_TIME,
    VALUE_COUNT,
    SampleBuffer,
    SampleStatus,
    Sensor,
)
from vehicle.navigation.start import Start
from vehicle.spec import VehicleSpec
from vehicle.state import Array, VehicleState

MAX_QUEUED_SAMPLES = 8192  # between two calls of `state`; beyond it the oldest are dropped
_PADDING = (math.nan,) * VALUE_COUNT
_NEXT_STATE = sys.float_info.max  # stands for the time of the next call of `state`
_POSITION_SLICE, _ATTITUDE_SLICE = slice(ATTITUDE), slice(ATTITUDE, VELOCITY)
_VELOCITY_SLICE = slice(VELOCITY, ACCELERATION)
_ACCELERATION_SLICE = slice(ACCELERATION, UNCERTAINTY)
_unpack_scalars = struct.Struct(f"{SEABED_DEPTH - UNCERTAINTY}d").unpack

Triple = Sequence[float] | Array


class Navigator:
    """Call `measure_...` as samples arrive and `state` each tick, all from one thread.

    Each `time` is when the sample was measured. `predictor` replaces the model of `spec`.
    `heading_drift` (rad/s) is that of a heading that comes from a gyro alone. A compiled producer
    appends to `samples` instead of calling `measure_...`.
    """

    def __init__(
        self,
        spec: VehicleSpec,
        start: Start,
        predictor: ModelPredictor | None = None,
        heading_drift: float = 0.0,
        samples: SampleBuffer | None = None,
    ) -> None:
        self.samples = samples or SampleBuffer()
        self.estimator = Estimator(spec, 1, predictor, heading_drift)
        position = np.array([start.north, start.east, start.depth], float)
        self.estimator.restart(slice(None), position, np.radians([0, 0, start.heading]))
        self._queue: deque[tuple[float, ...]] = deque(maxlen=MAX_QUEUED_SAMPLES)
        self._row = self.estimator.rows[0]
        self._scalars = self._row[UNCERTAINTY:SEABED_DEPTH].data
        self._command_buffer = np.zeros((1, len(spec.thrusters)))
        self._commands: Array | None = None  # the buffer, once any commands have been given

    @property
    def covariance(self) -> Array:
        """The covariance of the last state, in the order of `vehicle.navigation.layout`."""
        return self.estimator.get_covariance(0)

    def measure_attitude(self, time: float, attitude: Triple, rates: Triple) -> None:
        self._enqueue(Sensor.ATTITUDE, time, *attitude[:3], *rates[:3])

    def measure_force(self, force: Triple, time: float | None = None) -> None:
        """Take the accelerometer's specific force. `time` defaults to that of the next state."""
        self._enqueue(Sensor.ACCELEROMETER, _NEXT_STATE if time is None else time, *force[:3])

    def measure_depth(self, time: float, depth: float) -> None:
        self._enqueue(Sensor.DEPTH, time, depth)

    def measure_velocity(self, time: float, velocity: Triple) -> None:
        """Take u, v, w of the body origin over ground. Leave out samples without bottom lock."""
        self._enqueue(Sensor.VELOCITY, time, *velocity[:3])

    def measure_altitude(self, time: float, altitude: float) -> None:
        self._enqueue(Sensor.ALTITUDE, time, altitude)

    def measure_ranges(self, time: float, ranges: Array) -> None:
        """Take one distance per beam, inf where there is no echo."""
        for first_beam in range(0, len(ranges), BEAMS_PER_SAMPLE):
            distances = ranges[first_beam : first_beam + BEAMS_PER_SAMPLE]
            self._enqueue(Sensor.RANGES, time, first_beam, *distances)

    def measure_fix(self, time: float, north: float, east: float, noise: float) -> None:
        """Take a position, and the standard deviation of its error along each axis."""
        self._enqueue(Sensor.FIX, time, north, east, noise)

    def relocate(self, north: float, east: float, noise: float) -> None:
        """Jump to a position that is known to that standard deviation. Use it before arming."""
        self.estimator.relocate(0, north, east, noise)

    def state(self, now: float, applied_commands: Array | None = None) -> VehicleState:
        """Return the state in fresh arrays, given the commands that applied since the last call."""
        if applied_commands is not None:
            self._commands = self._command_buffer
            self._commands[...] = applied_commands = applied_commands.copy()
        rows, lengths = self.samples.rows, self.samples.lengths
        if self._queue:
            rows, lengths = self._take_queue(now)
        sample_count = lengths.item()
        self.estimator.update(float(now), rows, lengths, self._commands)

        row = self._row.copy()
        (
            uncertainty,
            altitude,
            attitude_age,
            depth_age,
            velocity_age,
            altitude_age,
            fix_age,
            ranges_age,
            forward,
            right,
            down,
        ) = _unpack_scalars(self._scalars)
        views = position, attitude, velocity, acceleration = (
            row[_POSITION_SLICE],
            row[_ATTITUDE_SLICE],
            row[_VELOCITY_SLICE],
            row[_ACCELERATION_SLICE],
        )
        state = VehicleState(
            now, position, attitude, velocity, acceleration, velocity_age, depth_age, attitude_age
        )
        state.position_uncertainty, state.fix_age = uncertainty, fix_age
        state.altitude_age, state.ranges_age = altitude_age, NEVER
        # NaN, which differs from itself, marks a missing value.
        if altitude == altitude:
            state.altitude = altitude
        if ranges_age == ranges_age:
            state.ranges, state.ranges_age = row[RANGES:], ranges_age
        if forward == forward:
            state.specific_force = forward, right, down
        state.applied_commands, state.estimate = applied_commands, Estimate(row, views)
        state.samples = rows[0, :sample_count].copy()
        return state

    def _enqueue(self, sensor: Sensor, time: float, *values: float) -> None:
        row = sensor, time, SampleStatus.PENDING, *values, *_PADDING[len(values) :]
        self._queue.append(tuple(map(float, row)))  # a bad value raises here, and not in `state`

    def _take_queue(self, now: float) -> tuple[Array, NDArray[np.int64]]:
        """Return the rows and lengths of the buffered samples and the queued ones together."""
        queued = np.array(self._queue, float)
        queued[queued[:, SAMPLE_TIME] == _NEXT_STATE, SAMPLE_TIME] = now
        rows = np.concatenate([self.samples.copy_rows(), queued])
        self._queue.clear()
        self.samples.lengths[:] = 0
        return rows[None], np.array([len(rows)])
