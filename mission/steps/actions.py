"""Steps that command the vehicle directly: a velocity, or a payload output."""

import math
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from mission.piloting.flight import Flight, Ticks
from mission.piloting.reference_checker import ReferenceChecker
from mission.route.legs import Leg, Level, Pose, offset
from mission.route.planner import Planner
from mission.steps.settings import AtLevel
from mission.steps.step import Node, Seconds, Task
from vehicle.files import FieldError, Number, unknown_name
from vehicle.spec import VehicleSpec
from vehicle.state import AXES

Linear = Annotated[Number, Field(ge=-20, le=20)]
Angular = Annotated[Number, Field(ge=-360, le=360)]

PREVIEW_TURN = math.radians(15)  # per chord of a velocity step's planned arc
MAX_PREVIEW_CHORDS = 720
SETTINGS = {
    "on": 1.0,
    "open": 1.0,
    "true": 1.0,
    "off": 0.0,
    "close": 0.0,
    "closed": 0.0,
    "false": 0.0,
}


class Velocity(AtLevel, Task, name="velocity"):
    """Follow a body velocity for a time. Axes left out are held at zero, and the hull level."""

    surge: Linear = Field(0.0, description="m/s ahead")
    sway: Linear = Field(0.0, description="m/s to starboard")
    heave: Linear = Field(0.0, description="m/s down; or give a depth or an altitude to keep")
    roll_rate: Angular | None = Field(None, description="degrees/s, starboard down")
    pitch_rate: Angular | None = Field(None, description="degrees/s, bow up")
    yaw_rate: Angular = Field(0.0, description="degrees/s to starboard")
    seconds: Seconds = Field(description="to follow it for")

    @model_validator(mode="after")
    def _check_heave(self) -> Self:
        if self.heave and self._keeps_level:
            raise FieldError("give heave, or a level to keep, not both", "heave")
        return self

    @property
    def _keeps_level(self) -> bool:
        return self.depth is not None or self.altitude is not None

    def _asked(self, spec: VehicleSpec) -> list[float | None]:
        """Return six velocities in m/s and rad/s, within the ranges; None where unset."""
        asked: list[float | None] = []
        for index, (axis, most) in enumerate(zip(AXES, spec.ranges.tolist(), strict=True)):
            value = getattr(self, axis)
            if value is None or (axis == "heave" and self._keeps_level):
                asked.append(None)
            else:
                asked.append(max(-most, min(most, math.radians(value) if index >= 3 else value)))
        return asked

    def plan(self, node: Node, planner: Planner) -> bool:
        surge, sway, heave, _, _, yaw_rate = (value or 0.0 for value in self._asked(planner.spec))
        chords = min(
            MAX_PREVIEW_CHORDS, max(1, math.ceil(abs(yaw_rate) * self.seconds / PREVIEW_TURN))
        )
        seconds, speed = self.seconds / chords, math.hypot(surge, sway)
        turn = yaw_rate * seconds
        chord = speed * seconds * (math.sin(turn / 2) / (turn / 2) if turn else 1.0)
        for _ in range(chords):
            start = planner.pose
            point = offset(start.point, start.heading + turn / 2 + math.atan2(sway, surge), chord)
            level = self.level_or(start.level)
            if heave:
                level = Level(max(0.0, planner.depth_of(start) + heave * seconds))
            end = Pose(*point, level, start.heading + turn)
            planner.add_timed(node, Leg(start, end, speed or math.inf, glide=bool(heave)), seconds)
        return True

    def perform(self, flight: Flight) -> Ticks:
        asked, level = self._asked(flight.spec), self.level_or(flight.setpoint.level)
        checker = ReferenceChecker(flight, [value or 0.0 for value in asked])
        for _ in flight.during(self.seconds):
            reference = flight.guidance.hold(
                flight.state, None, flight.aim_for(level), flight.heading
            )
            for axis, value in enumerate(asked):
                if value is not None:
                    reference[axis] = value
            yield reference
            checker.record_tick()
        checker.check_shortfall()
        flight.stop_here()
        if self.heave:
            level = Level(max(0.0, flight.depth + flight.lag * float(flight.state.velocity[2])))
        flight.setpoint = flight.setpoint._replace(level=level)


def _as_setting(value: Any) -> Any:
    if not isinstance(value, str | bool):
        return value
    if str(value).lower() not in SETTINGS:
        raise FieldError(unknown_name("setting", value, ["on", "off", "open", "close"]))
    return SETTINGS[str(value).lower()]


Share = Annotated[Number, Field(ge=0, le=1)]
Setting = Annotated[Share, BeforeValidator(_as_setting, json_schema_input_type=Share | str | bool)]


class Switch(Task):
    moves = False
    shorthand = "value"
    value: Setting = Field(1.0, description="`on` or `open`, `off` or `close`, or from 0 to 1")
    seconds: Seconds | None = Field(
        None, description="wait this long, then put it back; by default it stays"
    )

    @property
    def port(self) -> str:
        return self.key

    def describe(self) -> str:
        return f"{self.port} {self.value:g}" + (f" for {self.seconds:g} s" if self.seconds else "")

    def check_fits(self, spec: VehicleSpec) -> None:
        if self.port not in spec.payloads:
            raise FieldError(unknown_name(f"payload of {spec.name}", self.port, spec.payloads))

    def plan(self, node: Node, planner: Planner) -> bool:
        if self.seconds is None:
            planner.payloads = {**planner.payloads, self.port: self.value}
        else:
            planner.stay(node, self.seconds)
        return True

    def perform(self, flight: Flight) -> Ticks:
        flight.switch(self.port, self.value, lasting=self.seconds is None)
        if self.seconds is not None:
            try:
                yield from flight.during(self.seconds)
            finally:
                flight.switch(self.port, flight.payloads.get(self.port, 0.0))


class Payload(Switch, name="payload"):
    """Set any of the outputs that the vehicle file lists under `payloads`."""

    shorthand = "output"
    output: str = Field(description="its name")

    @property
    def port(self) -> str:
        return self.output


class Camera(Switch, name="camera"):
    """Start or stop the camera; with `seconds`, take a picture or a clip."""


class Light(Switch, name="light"):
    """Switch or dim the lights."""


class Gripper(Switch, name="gripper"):
    """Open or close the gripper."""
