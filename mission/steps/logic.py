"""Steps that run other steps."""

from collections.abc import Iterator
from collections.abc import Sequence as Several
from typing import Annotated, Self

from pydantic import Field, model_validator

from mission.piloting.flight import Flight
from mission.route.planner import Planner
from mission.steps.step import Node, Seconds, Step, Steps
from mission.tree import composites, decorators
from mission.tree.branch import Branch
from vehicle.conditions import Condition
from vehicle.files import Count, FieldError
from vehicle.files.models import Place

MAX_PLANNED_PASSES = 100  # of a repeat that moves on with every pass; later ones are assumed alike

Times = Annotated[Count, Field(le=1_000_000)]


def _in_order(node: Node, children: Several[Branch], flight: Flight) -> Branch:
    return children[0] if len(children) == 1 else composites.InOrder(node, children, flight)


class Group(Step):
    """A step that runs others."""

    moves = False
    do: Steps = Field(description="steps, run in order")

    def children(self) -> Iterator[tuple[Place, Step]]:
        return ((("do", index), step) for index, step in enumerate(self.do))

    def plan(self, node: Node, planner: Planner) -> bool:
        return planner.visit_in_order(node.children[: len(self.do)])


class Sequence(Group, name="sequence"):
    """Run steps in order, and fail as soon as one fails."""

    shorthand = "do"

    def behaviour(self, node: Node, children: Several[Branch], flight: Flight) -> Branch:
        return composites.InOrder(node, children, flight)


class Fallback(Group, name="fallback"):
    """Try steps in order until one succeeds."""

    shorthand = "do"
    do: Steps = Field(description="the alternatives")

    def plan(self, node: Node, planner: Planner) -> bool:
        for index, child in enumerate(node.children):
            if planner.visit(child):
                for unreached in node.children[index + 1 :]:
                    with planner.contingency():
                        planner.visit(unreached)
                return True
        return False

    def behaviour(self, node: Node, children: Several[Branch], flight: Flight) -> Branch:
        return composites.FirstToSucceed(node, children, flight)


class Timeout(Group, name="timeout"):
    """Halt its steps and fail if they take too long. Pauses do not count."""

    seconds: Seconds = Field(description="allowed")

    def plan(self, node: Node, planner: Planner) -> bool:
        first, began = len(planner.route.stages), planner.clock
        succeeds = super().plan(node, planner)
        if planner.clock <= began + self.seconds:
            return succeeds
        planner.cut_short(first, began, self.seconds)
        planner.route.overdue.append(node)
        return False

    def behaviour(self, node: Node, children: Several[Branch], flight: Flight) -> Branch:
        return decorators.TimeLimit(node, _in_order(node, children, flight), flight, self.seconds)


class Retry(Group, name="retry"):
    """After a failure, run its steps again from the first. A survey goes on where it stopped."""

    times: Times = Field(description="attempts in all")

    def behaviour(self, node: Node, children: Several[Branch], flight: Flight) -> Branch:
        return decorators.Attempts(node, _in_order(node, children, flight), flight, self.times)


class Repeat(Group, name="repeat"):
    """Run its steps several times, and fail as soon as one fails."""

    times: Times = Field(description="passes in all")

    def plan(self, node: Node, planner: Planner) -> bool:
        for done in range(1, self.times + 1):
            pose, clock, first = planner.pose, planner.clock, len(planner.route.stages)
            if not super().plan(node, planner):
                return False
            if planner.pose == pose or done == MAX_PLANNED_PASSES:
                for stage in planner.route.stages[first:]:
                    stage.passes *= self.times - done + 1
                planner.clock += (planner.clock - clock) * (self.times - done)
                break
        return True

    def behaviour(self, node: Node, children: Several[Branch], flight: Flight) -> Branch:
        return decorators.Passes(node, _in_order(node, children, flight), flight, self.times)


class Guard(Group, name="guard"):
    """Run its steps, and break off for the `then` steps as soon as a condition holds."""

    when: Condition = Field(description="tested on every tick of `do`")
    then: tuple[Step, ...] = Field((), description="the response; without one, the guard fails")
    resume: bool = Field(
        False,
        description="after the response, go on from where it broke off; "
        "the condition must clear before it can fire again",
    )
    times: Times = Field(100, description="that it may resume; firing once more is a failure")

    @model_validator(mode="after")
    def _check_response(self) -> Self:
        if self.resume and not self.then:
            raise FieldError("resume needs `then` steps to resume after", "resume")
        return self

    def children(self) -> Iterator[tuple[Place, Step]]:
        yield from super().children()
        yield from ((("then", index), step) for index, step in enumerate(self.then))

    def describe(self) -> str:
        return f"guard: {self.when.describe()}"

    def plan(self, node: Node, planner: Planner) -> bool:
        succeeds = super().plan(node, planner)
        with planner.contingency():
            planner.visit_in_order(node.children[len(self.do) :])
        planner.route.uncertain.append(node)
        return succeeds

    def behaviour(self, node: Node, children: Several[Branch], flight: Flight) -> Branch:
        parts = children[: len(self.do)], children[len(self.do) :]
        branches = [_in_order(node, part, flight) for part in parts if part]
        return composites.Guarded(node, branches, flight, self.when, self.times * self.resume)


class Parallel(Group, name="parallel"):
    """Run its steps with monitors beside them. It ends when `do` ends or any monitor fails."""

    monitors: Steps = Field(description="steps that do not move the vehicle, all run at once")

    @model_validator(mode="after")
    def _check_monitors(self) -> Self:
        for index, monitor in enumerate(self.monitors):
            outline = Node.of(monitor, monitor.key, ())
            for node in (outline, *outline.descendants()):
                if node.step.moves:
                    raise FieldError(
                        f"{node.step.key} steers the vehicle, so it cannot run beside `do`; "
                        "a monitor may wait, test conditions and switch payloads",
                        "monitors",
                        index,
                        *node.place,
                    )
        return self

    def children(self) -> Iterator[tuple[Place, Step]]:
        yield from super().children()
        yield from ((("monitors", index), step) for index, step in enumerate(self.monitors))

    def behaviour(self, node: Node, children: Several[Branch], flight: Flight) -> Branch:
        main = _in_order(node, children[: len(self.do)], flight)
        return composites.Monitored(node, [main, *children[len(self.do) :]], flight)
