"""What every step is, and the outline that gives each its place in a mission."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated, ClassVar

from pydantic import Field

from mission.piloting.flight import Flight, Ticks
from mission.piloting.following import fly_legs
from mission.route.legs import Leg, Pose
from mission.route.planner import Planner
from mission.tree.branch import Branch
from mission.tree.leaf import Leaf
from vehicle.conditions import Condition
from vehicle.files import FieldError, Number
from vehicle.files.keyed import Keyed
from vehicle.files.models import Place
from vehicle.spec import VehicleSpec

MAX_SECONDS = 30 * 24 * 3600.0

Seconds = Annotated[Number, Field(gt=0, le=MAX_SECONDS)]


class Step(Keyed):
    """The base of all steps. To add one, subclass `Task` or `Manoeuvre` with `name="..."`."""

    moves: ClassVar[bool] = True  # it steers the vehicle, so it cannot be a monitor
    sensor: ClassVar[str | None] = None  # the entry of the vehicle file's `sensors` that it needs

    label: Annotated[str, Field(min_length=1, max_length=100)] | None = Field(
        None, description="a name for displays and for `run --from`"
    )

    def children(self) -> Iterator[tuple[Place, Step]]:
        """Yield the steps within it, each with its place below this step's settings."""
        return iter(())

    def starts_anywhere(self) -> bool:
        """Say whether it does its job wherever it begins, as one that names its position does."""
        first = next((child for _, child in self.children()), None)
        return first.starts_anywhere() if first else getattr(self, "north", None) is not None

    def sensors(self) -> set[str]:
        """Return the entries of the vehicle file's `sensors` that it and its conditions read."""
        conditions = [value for value in vars(self).values() if isinstance(value, Condition)]
        needed = {sensor for condition in conditions for sensor in condition.sensors()}
        return needed | {self.sensor} if self.sensor else needed

    def check_fits(self, spec: VehicleSpec) -> None:
        """Raise `FieldError` if that vehicle could never do this."""
        for sensor in sorted(self.sensors()):
            if getattr(spec.sensors, sensor) is None:
                raise FieldError(
                    f"{self.key} needs `sensors.{sensor}`, which the file of {spec.name} lacks"
                )

    def plan(self, node: Node, planner: Planner) -> bool:
        """Add its legs to the route, and say whether it is expected to succeed."""
        return True

    def behaviour(self, node: Node, children: Sequence[Branch], flight: Flight) -> Branch:
        """Return its py_trees behaviour, given those of its children."""
        raise NotImplementedError


Steps = Annotated[tuple[Step, ...], Field(min_length=1)]


class Task(Step):
    """A step that is a leaf of the tree, written as a generator."""

    # If it is halted or fails, running it again goes on from where it stopped.
    resumes: ClassVar[bool] = False
    # Its memory counts the legs that it planned, and the time in the current one.
    counts_legs: ClassVar[bool] = False
    # Its last leg ends at a position of the scenario, not at one that a sensor has found.
    has_fixed_goal: ClassVar[bool] = False

    def perform(self, flight: Flight) -> Ticks:
        """Yield once a tick: six body velocities, or None to keep station.

        Return to succeed, or raise `StepFailed`. If the step is halted, `finally` blocks run.
        """
        raise NotImplementedError

    def behaviour(self, node: Node, children: Sequence[Branch], flight: Flight) -> Branch:
        return Leaf(node, self, flight)


class Manoeuvre(Task):
    """A task that is a list of legs, which the preview shows and the vehicle flies."""

    counts_legs = True
    has_fixed_goal = True

    def legs(self, start: Pose, spec: VehicleSpec) -> Iterable[Leg]:
        raise NotImplementedError

    def plan(self, node: Node, planner: Planner) -> bool:
        planner.add(node, self.legs(planner.pose, planner.spec))
        return True

    def perform(self, flight: Flight) -> Ticks:
        memory = flight.memory
        memory.entry = memory.entry or flight.setpoint
        return fly_legs(flight, self.legs(memory.entry, flight.spec), memory)


def degrees_or(angle: float | None, default: float) -> float:
    """Return an angle of a file in radians, or `default` if it was left out."""
    return default if angle is None else math.radians(angle)


@dataclass(frozen=True, slots=True, eq=False)
class Node:
    """A step where it stands in a mission."""

    step: Step
    path: str  # as in "3 fallback/1 timeout/1 goto"; empty for the mission itself
    place: Place  # in the scenario, for `Scenario.error`
    children: tuple[Node, ...]

    @classmethod
    def of(cls, step: Step, path: str, place: Place) -> Node:
        prefix, below = (f"{path}/", (*place, step.key)) if path else ("", place)
        children = tuple(
            cls.of(child, f"{prefix}{number} {child.key}", (*below, *within))
            for number, (within, child) in enumerate(step.children(), start=1)
        )
        return cls(step, path, place, children)

    @property
    def level(self) -> int:
        """How many steps enclose it."""
        return self.path.count("/")

    @property
    def label(self) -> str:
        text = self.step.label or self.step.describe()
        role = {"then": "then ", "monitors": "meanwhile "}.get(str(self.place[-2:][0]), "")
        return role + text

    def descendants(self) -> Iterator[Node]:
        """Yield every step below it, parents before their children."""
        for child in self.children:
            yield child
            yield from child.descendants()
