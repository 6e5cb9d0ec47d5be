"""The base of every velocity skill: one control law for a single vehicle and for a fleet."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import Self

import numpy as np

from physics.model.dynamics import Indices
from vehicle.binding import bind_arguments
from vehicle.compiled import compiled
from vehicle.frames import down_in_body
from vehicle.mixer import mix, mixer_of
from vehicle.navigation import estimate
from vehicle.spec import VehicleSpec
from vehicle.state import MOTION_SIZE, Array, VehicleState

# A row of readings is all that a skill uses of a vehicle's state. These are its first columns.
VELOCITY = 0  # u v w p q r
DOWN = 6  # the direction of gravity in the body frame
AGE = 9  # s since u, v, w were measured
ACCELERATION = 10
READINGS = 16
OLDEST = 1e6  # s: the age is infinite before the first sample


def readings_of(state: VehicleState, row: Array) -> bool:
    """Write a row of readings, and return whether all of `row` is finite."""
    return _write_readings(row, state.get_motion(), _get_velocity_age(state))


def _get_velocity_age(state: VehicleState) -> float:
    """An estimator's velocity is that of the present, however old the DVL's last sample."""
    return float(state.velocity_age) if state.estimate is None else 0.0


@compiled
def _write_readings(row: Array, motion: Array, age: float) -> bool:
    for axis in range(6):
        row[VELOCITY + axis] = motion[estimate.VELOCITY + axis]
        row[ACCELERATION + axis] = motion[estimate.ACCELERATION + axis]
    roll, pitch = motion[estimate.ATTITUDE], motion[estimate.ATTITUDE + 1]
    row[DOWN], row[DOWN + 1], row[DOWN + 2] = down_in_body(roll, pitch)
    row[AGE] = OLDEST if age > OLDEST else age
    total = 0.0
    for number in row:
        total += number
    return math.isfinite(total)


class BatchSkill(ABC):
    """A `Skill` whose law, `act_all`, runs over a leading axis of `count` vehicles."""

    def __init__(self, spec: VehicleSpec, count: int) -> None:
        self.spec, self.count = spec, count
        self._mixer = mixer_of(spec)
        # What `act` gathers: one array to check at once, seen as three fleets of one.
        self._inputs = np.zeros(READINGS + 6 + len(spec.thrusters))
        parts = np.split(self._inputs, [READINGS, READINGS + 6])
        _, self._reference, self._applied = parts
        self._commands = np.zeros(len(spec.thrusters))
        self._fleet_of_one = [part[None] for part in parts]

    @abstractmethod
    def for_fleet(self, count: int) -> Self:
        """Return the same skill, with a fresh memory for each of `count` vehicles."""

    @abstractmethod
    def restart(self, indices: Indices) -> None:
        """Forget these vehicles' earlier ticks."""

    @abstractmethod
    def act_all(self, readings: Array, references: Array, applied: Array) -> Array:
        """Return vehicles × thrusters commands. `applied` holds last tick's, as applied."""

    def reset(self) -> None:
        self._applied[:] = self._commands[:] = 0.0
        self.restart(slice(None))

    def act(self, state: VehicleState, reference: Array) -> Array:
        write_readings, run_law = self._bound_calls
        applied = state.applied_commands
        # Compiled code sees only our own arrays: each new kind would stop a dive to compile.
        self._reference[...] = reference
        if applied is None:
            mix(self._mixer, self._commands, self._applied)
        else:
            self._applied[...] = applied
        if write_readings(state.get_motion(), _get_velocity_age(state)):
            run_law()
        else:
            self.reset()  # a non-finite input would stay in the filters for good
        return self._commands.copy()

    @cached_property
    def _bound_calls(self) -> tuple[Callable[[Array, float], bool], Callable[[], None]]:
        examples = np.zeros(MOTION_SIZE), 0.0
        mix(self._mixer, self._commands, self._applied)  # compiles it on the first call of `act`
        return (
            bind_arguments(_write_readings, self._inputs, examples=examples),
            self._bind_law(*self._fleet_of_one, self._commands[None]),
        )

    def _bind_law(self, *arrays: Array) -> Callable[[], None]:
        """Return a call of `act_all` on the first three `arrays`, that writes into the fourth."""
        *inputs, commands = arrays
        return lambda: np.copyto(commands, self.act_all(*inputs))
