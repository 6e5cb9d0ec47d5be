"""A column mapping: where a CSV file keeps each quantity, and in which units and directions.

The defaults are the headings that `divetree export` writes.
"""

from collections.abc import Container
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from vehicle.files import FileModel, Number, Positive
from vehicle.state import AXES


class Column(FileModel):
    """A heading, negated if it is written with a minus; or in full, cell × scale + offset."""

    column: str = Field(min_length=1)
    scale: Number = 1.0
    offset: Number = 0.0

    @model_validator(mode="before")
    @classmethod
    def _expand_heading(cls, data: Any) -> Any:
        if not isinstance(data, str):
            return data
        return {"column": data[1:], "scale": -1.0} if data.startswith("-") else {"column": data}


class Columns(FileModel):
    """Positions are north-east-down in metres, and velocities forward-right-down over ground."""

    format: Literal[1] = 1
    angles: Literal["degrees", "radians"] = "degrees"  # of the attitude and the rates
    time: Column = Column(column="time")  # s
    depth: Column = Column(column="depth")
    north: Column | None = None  # with east, these only show where a tracker jumped
    east: Column | None = None
    roll: Column = Column(column="roll")
    pitch: Column = Column(column="pitch")
    heading: Column = Column(column="heading")
    quaternion: tuple[Column, Column, Column, Column] | None = None  # x y z w, for the three above
    surge: Column = Column(column="surge")
    sway: Column = Column(column="sway")
    heave: Column = Column(column="heave")
    roll_rate: Column = Column(column="roll_rate")
    pitch_rate: Column = Column(column="pitch_rate")
    yaw_rate: Column = Column(column="yaw_rate")
    # These two are also taken from columns of their own names, if the file has them.
    velocity_age: Column | None = None  # s since surge, sway and heave were measured
    altitude: Column | None = None
    # One per thruster, in the vehicle file's order; `command_NAME` if left out.
    commands: list[Column] | None = None
    neutral: Number = 0.0  # the cell that means no thrust, such as 1500 µs
    span: Positive = 1.0  # from neutral to a command of 1, such as 400 µs

    def prefer_measured(self, headings: Container[str]) -> Self:
        """Default to the `measured_*` columns of an export, whose plain ones hold estimates."""
        names = {"depth", "roll", "pitch", "heading", *AXES, "velocity_age"}
        if not all(f"measured_{name}" in headings for name in names):
            return self
        unset = names - self.model_fields_set
        return self.model_copy(update={name: Column(column=f"measured_{name}") for name in unset})
