"""Steps that test a condition or let time pass. None of them steers, so each can be a monitor."""

import math
from typing import Annotated

from pydantic import Field, model_validator

from mission.piloting.flight import Flight, StepFailed, Ticks
from mission.route.planner import Planner
from mission.steps.step import Node, Seconds, Task
from vehicle.conditions import Condition

DEFAULT_WAIT = 600.0  # s


class Question(Task):
    """A task written as its condition alone, or with the condition under `that`."""

    moves = False
    that: Condition = Field(description="the condition, which may stand alone in place of all keys")

    @model_validator(mode="before")
    @classmethod
    def _accept_bare_condition(cls, data: object) -> object:
        keys = {str(key).lower() for key in data} if isinstance(data, dict) else set()
        return data if isinstance(data, cls) or keys & cls.model_fields.keys() else {"that": data}

    def describe(self) -> str:
        return f"{self.key} {self.that.describe()}"


class Require(Question, name="require"):
    """Succeed if a condition holds now, and fail if not."""

    def plan(self, node: Node, planner: Planner) -> bool:
        planner.route.uncertain.append(node)
        return True

    def perform(self, flight: Flight) -> Ticks:
        if not self.that.holds(flight.state):
            raise StepFailed(f"it is not so that {self.that.describe()}")
        return iter(())


class Monitor(Question, name="monitor"):
    """Fail as soon as a condition stops holding. It belongs among the `monitors` of `parallel`."""

    def perform(self, flight: Flight) -> Ticks:
        while self.that.holds(flight.state):
            yield None
        raise StepFailed(f"it is no longer so that {self.that.describe()}")


class WaitUntil(Question, name="wait_until"):
    """Keep station until a condition holds."""

    timeout: Seconds | None = Field(
        None, description="s after which it fails; by default 600, or no limit in a monitor"
    )

    def plan(self, node: Node, planner: Planner) -> bool:
        due = self.that.due(planner.clock)
        if due is None:
            planner.route.uncertain.append(node)
        wait = max(0.0, (due or 0.0) - planner.clock)
        limit = self.timeout or DEFAULT_WAIT
        planner.stay(node, min(wait, limit))
        if wait > limit:
            planner.route.overdue.append(node)
        return wait <= limit

    def perform(self, flight: Flight) -> Ticks:
        limit = self.timeout or (math.inf if flight.monitoring else DEFAULT_WAIT)
        ticks = flight.during(limit)
        while not self.that.holds(flight.state):
            if next(ticks, True):
                raise StepFailed(f"waited {limit:g} s in vain for {self.that.describe()}")
            yield None


class Wait(Task, name="wait"):
    """Let time pass while the vehicle keeps station or, in a monitor, flies on."""

    moves = False
    shorthand = "seconds"
    seconds: Seconds = Field(description="to wait")

    def plan(self, node: Node, planner: Planner) -> bool:
        planner.stay(node, self.seconds)
        return True

    def perform(self, flight: Flight) -> Ticks:
        return flight.during(self.seconds)


class Fail(Task, name="fail"):
    """Fail at once."""

    moves = False
    shorthand = "reason"
    reason: Annotated[str, Field(max_length=1000)] = Field(
        "the scenario says so", description="for the log and the summary"
    )

    def plan(self, node: Node, planner: Planner) -> bool:
        return False

    def perform(self, flight: Flight) -> Ticks:
        raise StepFailed(self.reason)
