"""A scenario's `expect`: how the dive should end, and what the supervisor should do in it."""

import math
from collections.abc import Sequence
from typing import Annotated, Self

from pydantic import Field, ValidationInfo, field_validator, model_validator

from vehicle.files import FieldError, FileModel, NonNegative, Positive, unknown_name
from vehicle.files.models import fold
from vehicle.files.places import Position
from vehicle.interfaces import Event, Outcome
from vehicle.navigation.start import Depth
from vehicle.safety.events import ACTIONS, CAUSES


class EventPattern(FileModel):
    """A safety event, written as its cause alone or as a mapping."""

    shorthand = "cause"
    cause: str | None = Field(None, description="any, if left out")
    action: str | None = Field(None, description="any, if left out")
    after: NonNegative = Field(0.0, description="s since launch")
    before: NonNegative | None = Field(None, description="s")

    @field_validator("cause", "action")
    @classmethod
    def _check_name(cls, name: str | None, info: ValidationInfo) -> str | None:
        valid = CAUSES if info.field_name == "cause" else ACTIONS
        if name is not None and fold(name) not in valid:
            raise FieldError(unknown_name(str(info.field_name), name, valid))
        return name and fold(name)

    @model_validator(mode="after")
    def _check_specific(self) -> Self:
        if self.cause is None and self.action is None:
            raise FieldError("give a cause, an action or both")
        return self

    def matches(self, event: Event) -> bool:
        return (
            self.cause in (None, event.cause)
            and self.action in (None, event.action)
            and event.time >= self.after
            and (self.before is None or event.time <= self.before)
        )

    def __str__(self) -> str:
        settings = self.model_dump(exclude_defaults=True)
        return ", ".join(f"{name} {value}" for name, value in settings.items())


class FinalPosition(Position):
    """Where the dive must end: truly in simulation, and as navigated on hardware."""

    depth: Depth | None = Field(None, description="m; any, if left out")
    radius: Positive = Field(0.5, description="m from that position")

    def compute_distance(self, position: Sequence[float]) -> float:
        depth = position[2] if self.depth is None else self.depth
        return math.dist(position[:3], (self.north, self.east, depth))


class Expectation(FileModel):
    """Written as the outcome alone, or as a mapping."""

    shorthand = "outcome"
    outcome: Outcome = Field("success", description="how the mission should end")
    events: tuple[EventPattern, ...] = Field(
        (), description="safety events that must happen, in any order"
    )
    never: tuple[EventPattern, ...] = Field((), description="safety events that must not")
    collisions: Annotated[int, Field(strict=True, ge=0)] = Field(
        0, description="the most contacts that are allowed"
    )
    final: FinalPosition | None = Field(None, description="where the dive must end")

    def list_unmet(
        self, outcome: Outcome, events: Sequence[Event], collisions: int, final: Sequence[float]
    ) -> list[str]:
        """Describe each difference from a dive. `final` begins with north, east and depth."""
        unmet = [f"expected {self.outcome}, got {outcome}"] if outcome != self.outcome else []
        if collisions > self.collisions:
            allowed = f"at most {self.collisions}" if self.collisions else "no"
            unmet.append(f"expected {allowed} collisions, got {collisions}")
        if self.final and not (distance := self.final.compute_distance(final)) <= self.final.radius:
            unmet.append(
                f"expected to end within {self.final.radius:g} m of north {self.final.north:g}, "
                f"east {self.final.east:g}, got {distance:.2f} m"
            )
        for pattern in self.events:
            if not any(map(pattern.matches, events)):
                unmet.append(f"expected a safety event with {pattern}")
        for pattern in self.never:
            if event := next(filter(pattern.matches, events), None):
                unmet.append(f"expected no event with {pattern}, got one at {event.time:.1f} s")
        return unmet
