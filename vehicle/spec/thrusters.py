"""The thrusters of a vehicle file."""

from itertools import chain, pairwise
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, field_validator, model_validator

from vehicle.files import FieldError, FileModel, NonNegative, Number, Positive
from vehicle.state import Array

Triple = tuple[Number, Number, Number]


class ThrusterModel(FileModel):
    """One make of thruster: how its throttle follows a command, and what it then gives."""

    max_throttle: Annotated[Number, Field(gt=0, le=100)] = 100.0  # the % that a command of 1 means
    delay: Annotated[Number, Field(ge=0, le=2)] = 0.0  # s before a command has any effect
    lag: NonNegative = 0.0  # s, the time constant of a first-order filter
    slew: Positive | None = None  # the largest change of throttle, % per second
    table: Annotated[list[Triple], Field(min_length=3, max_length=1001)]  # throttle %, N, A

    @field_validator("table", mode="before")
    @classmethod
    def _check_rows(cls, table: Any) -> Any:
        for index, row in enumerate(table if isinstance(table, list) else ()):
            three = isinstance(row, list | tuple) and len(row) == 3
            if not three or any(isinstance(cell, str) for cell in row):
                raise FieldError("each row is three plain numbers: [throttle %, N, A]", index)
        return table

    @field_validator("table")
    @classmethod
    def _sort_rows(cls, table: list[Triple]) -> list[Triple]:
        return sorted(table)

    @model_validator(mode="after")
    def _check_table(self) -> Self:
        for before, after in pairwise(self.table):
            if after[0] == before[0]:
                raise ValueError(f"the table has two rows for a throttle of {after[0]:g} %")
            if after[1] < before[1]:
                raise ValueError(
                    f"the table's thrust must not fall as throttle rises, as it does at "
                    f"{after[0]:g} %: reverse thrust is negative, and noise must be smoothed"
                )
        if self.table[0][0] > -self.max_throttle or self.table[-1][0] < self.max_throttle:
            raise ValueError(
                f"the table must cover throttles of ±{self.max_throttle:g} %, not "
                f"{self.table[0][0]:g} to {self.table[-1][0]:g}"
            )
        if any(amps < 0 for _, _, amps in self.table):
            raise ValueError("the table's currents must not be negative")
        reverse, idle, forward = self.thrust_at(np.array([-1.0, 0.0, 1.0]))
        if abs(idle) > 1e-9:
            raise ValueError(f"the table gives {idle:g} N at zero throttle; add the row [0, 0, 0]")
        if not reverse < 0 < forward:
            raise ValueError("the table must give thrust both forward and in reverse")
        return self

    def thrust_at(self, commands: Array) -> Array:
        """Return the steady thrust in N for commands in [-1, 1]."""
        throttle, thrust, _ = self._build_columns()
        return np.asarray(np.interp(commands * self.max_throttle, throttle, thrust))

    def amps_at(self, commands: Array) -> Array:
        throttle, _, amps = self._build_columns()
        return np.asarray(np.interp(commands * self.max_throttle, throttle, amps))

    def _build_columns(self) -> Array:
        return np.fromiter(chain.from_iterable(self.table), float).reshape(-1, 3).T

    @property
    def response_time(self) -> float:
        """Seconds from a full command at rest to most of its thrust."""
        return self.delay + max(self.lag, self.max_throttle / self.slew if self.slew else 0.0)


class Thruster(FileModel):
    name: str
    model: str  # a key of `thruster_models`
    position: Triple  # m, body frame
    direction: Triple  # of the push from a positive command; its length does not matter
    gain: Positive = 1.0  # its thrust as a share of its model's table

    @field_validator("direction")
    @classmethod
    def _check_direction(cls, direction: Triple) -> Triple:
        if max(map(abs, direction)) < 1e-9:
            raise ValueError("a direction cannot be zero")
        return direction

    @property
    def wrench(self) -> Array:
        """The force and moment about the body origin from one newton of thrust."""
        u, v, w = (np.array(self.direction) / np.linalg.norm(self.direction)).tolist()
        x, y, z = self.position  # np.cross would take ten times as long
        return np.array([u, v, w, y * w - z * v, z * u - x * w, x * v - y * u])


class Mixer(FileModel):
    """The autopilot's mixer, through which every command has to pass."""

    # One row per thruster, one column per input channel of the autopilot.
    matrix: Annotated[list[list[Number]], Field(min_length=1)]
