"""Behaviours that time or count one child. py_trees' own timers read the host's clock."""

from typing import TYPE_CHECKING

from py_trees.common import Status
from py_trees.decorators import Decorator

from mission.piloting.flight import Flight, Memory
from mission.tree.branch import RUNNING, Branch

if TYPE_CHECKING:
    from mission.steps.step import Node


class Limited(Branch, Decorator):
    def __init__(self, node: Node, child: Branch, flight: Flight, limit: float) -> None:
        super().__init__(node.path, child)
        self.attach(node, flight)
        self.child, self.limit = child, limit

    def terminate(self, new_status: Status) -> None:
        self.progress = Memory()

    def running(self) -> Branch:
        return self.child


class TimeLimit(Limited):
    def step(self) -> Status:
        if (status := self.child.step()) is not RUNNING:
            return self.set_status(status)
        if self.status is RUNNING:
            self.progress.elapsed += self.flight.dt
        if self.progress.elapsed >= self.limit - 1e-6:
            self.fail(f"timed out after {self.limit:g} s")
            self.flight.reference = None
            return self.set_status(Status.FAILURE)
        self.status = RUNNING
        return RUNNING


class Again(Limited):
    """Runs its child anew, one start a tick, while it ends as `goes_on` and within the limit."""

    goes_on: Status

    def step(self) -> Status:
        if (status := self.child.step()) is RUNNING:
            self.status = RUNNING
            return RUNNING
        if status is self.goes_on:
            self.progress.count += 1
            status = RUNNING if self.progress.count < self.limit else status
        return self.set_status(status)


class Passes(Again):
    goes_on = Status.SUCCESS


class Attempts(Again):
    goes_on = Status.FAILURE
