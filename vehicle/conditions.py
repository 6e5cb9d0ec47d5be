"""Questions about the measured state, written as data: `{battery: {less_than: 0.3}}`.

Several keys in one mapping must all hold. A reading that the vehicle lacks satisfies no bound.
"""

import math
from functools import cached_property
from typing import Annotated, Any, ClassVar, Self

from pydantic import Field, model_validator

from vehicle.files import FieldError, NonNegative, Number, Positive
from vehicle.files.keyed import Keyed
from vehicle.files.places import Polygon, Position
from vehicle.state import VehicleState

Share = Annotated[Number, Field(ge=0, le=1)]


class Condition(Keyed):
    """The base of all conditions. `class Warm(Condition, name="warm")` adds one."""

    # The entry of the vehicle file's `sensors` without which it could never hold.
    sensor: ClassVar[str | None] = None

    def holds(self, state: VehicleState) -> bool:
        raise NotImplementedError

    def due(self, now: float) -> float | None:
        """Return the first time from `now` at which it holds, if that can be known beforehand."""
        return None

    def sensors(self) -> set[str]:
        """Return the optional sensors that it reads."""
        return {self.sensor} if self.sensor else set()

    @classmethod
    def parse(cls, data: Any) -> Any:
        if isinstance(data, dict) and len(data) > 1:
            return All(of=tuple(cls.parse({name: part}) for name, part in data.items()))
        return super().parse(data)


class Bounded(Condition):
    """A reading compared with one bound or two."""

    more_than: NonNegative | None = Field(None, description="give this bound, the other or both")
    less_than: NonNegative | None = None

    def reading(self, state: VehicleState) -> float | None:
        raise NotImplementedError

    def holds(self, state: VehicleState) -> bool:
        reading = self.reading(state)
        return bool(
            reading is not None
            and (self.more_than is None or reading > self.more_than)
            and (self.less_than is None or reading < self.less_than)
        )

    def describe(self) -> str:
        bounds = (("more", self.more_than), ("less", self.less_than))
        words = (f"{side} than {bound:g}" for side, bound in bounds if bound is not None)
        return f"{self.key} is {' and '.join(words)}"

    @model_validator(mode="after")
    def _check_bounds(self) -> Self:
        low, high = self.more_than, self.less_than
        if low is None and high is None:
            raise FieldError("give more_than, less_than or both")
        if low is not None and high is not None and low >= high:
            raise FieldError(f"nothing is more than {low:g} and less than {high:g}")
        return self


class Time(Bounded, name="time"):
    """Seconds since launch."""

    def reading(self, state: VehicleState) -> float:
        return state.time

    def due(self, now: float) -> float:
        due = max(now, self.more_than or 0.0)
        return due if self.less_than is None or due < self.less_than else math.inf


class Depth(Bounded, name="depth"):
    """Metres below the surface."""

    def reading(self, state: VehicleState) -> float:
        return float(state.position[2])


class Altitude(Bounded, name="altitude"):
    """Metres above the bottom. Never holds without bottom lock."""

    def reading(self, state: VehicleState) -> float | None:
        return state.altitude


class Battery(Bounded, name="battery"):
    """The share of charge left, from 0 to 1."""

    more_than: Share | None = None
    less_than: Share | None = None

    def reading(self, state: VehicleState) -> float | None:
        return state.battery


class Speed(Bounded, name="speed"):
    """Metres per second over the ground."""

    def reading(self, state: VehicleState) -> float:
        return math.hypot(*state.velocity[:3].tolist())


class Uncertainty(Bounded, name="uncertainty"):
    """Metres by which the navigated position may be wrong."""

    def reading(self, state: VehicleState) -> float:
        return state.position_uncertainty


class Clearance(Bounded, name="clearance"):
    """Metres from the vehicle's centre to the nearest echo of its range beams."""

    sensor = "ranges"

    def reading(self, state: VehicleState) -> float | None:
        return None if state.ranges is None else float(min(state.ranges.tolist()))


class Near(Position, Condition, name="near"):
    """The vehicle is within a distance of a position, at any depth."""

    radius: Positive = Field(description="m")

    def holds(self, state: VehicleState) -> bool:
        return math.dist(state.position[:2].tolist(), (self.north, self.east)) <= self.radius


class Inside(Condition, name="inside"):
    """The vehicle is within a polygon, at any depth."""

    shorthand = "area"
    area: Polygon

    @cached_property
    def _shape(self) -> Any:
        import shapely

        return shapely.Polygon(self.area)

    def holds(self, state: VehicleState) -> bool:
        import shapely

        return bool(shapely.intersects_xy(self._shape, state.position[0], state.position[1]))


class Detected(Condition, name="detected"):
    """The detector sees something."""

    shorthand = "target"
    sensor = "detector"
    target: str | None = Field(None, description="`pipe` or a target's name; anything if left out")
    within: Positive | None = Field(None, description="m; any distance if left out")

    def holds(self, state: VehicleState) -> bool:
        return any(
            self.target in (None, seen.kind)
            and math.hypot(*seen.offset) <= (self.within or math.inf)
            for seen in state.detections
        )


class Leak(Condition, name="leak"):
    """Water has been sensed inside the hull."""

    shorthand = "sensed"
    sensed: bool = Field(True, description="`false` holds while the hull is dry")

    def holds(self, state: VehicleState) -> bool:
        return state.leak == self.sensed


class Combination(Condition):
    shorthand = "of"
    of: Annotated[tuple[Condition, ...], Field(min_length=1)]

    def describe(self) -> str:
        return f"{self.key} ({'; '.join(part.describe() for part in self.of)})"

    def sensors(self) -> set[str]:
        return {sensor for part in self.of for sensor in part.sensors()}


class All(Combination, name="all"):
    """Every one of the conditions holds."""

    def holds(self, state: VehicleState) -> bool:
        return all(part.holds(state) for part in self.of)


class AnyOf(Combination, name="any"):
    """At least one of the conditions holds."""

    def holds(self, state: VehicleState) -> bool:
        return any(part.holds(state) for part in self.of)


class Not(Combination, name="not"):
    """The condition does not hold; given a list, none of them does."""

    def holds(self, state: VehicleState) -> bool:
        return not any(part.holds(state) for part in self.of)

    @model_validator(mode="before")
    @classmethod
    def _accept_one(cls, data: Any) -> Any:
        single = isinstance(data, str | Condition) or (isinstance(data, dict) and "of" not in data)
        return [data] if single else data
