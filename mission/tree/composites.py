"""Behaviours that choose among their children."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import py_trees
from py_trees.common import Status

from mission.piloting.flight import Flight, Memory
from mission.route.legs import Pose
from mission.tree.branch import RUNNING, Branch
from vehicle.conditions import Condition

if TYPE_CHECKING:
    from mission.steps.step import Node


class Chooser(py_trees.composites.Composite, Branch):
    """Ticks by index: py_trees' own composites search their children on every tick."""

    branches: Sequence[Branch]
    tick = Branch.tick

    def halt_children(self) -> None:
        for child in self.branches:
            if child.status is RUNNING:
                child.stop(Status.INVALID)

    def terminate(self, new_status: Status) -> None:
        self.halt_children()
        self.progress = Memory()

    def running(self) -> Branch:
        return self.branches[self.progress.count]

    def go_to(self, child: Branch) -> None:
        self.progress.count = self.branches.index(child)


class InTurn(Chooser):
    goes_on: Status

    def step(self) -> Status:
        progress, branches = self.progress, self.branches
        while True:
            child = self.current_child = branches[progress.count]
            if (status := child.step()) is RUNNING:
                self.status = RUNNING
                return RUNNING
            if status is not self.goes_on or progress.count == len(branches) - 1:
                return self.set_status(status)
            progress.count += 1


class InOrder(InTurn, py_trees.composites.Sequence):
    goes_on = Status.SUCCESS

    def __init__(self, node: Node, children: Sequence[Branch], flight: Flight) -> None:
        super().__init__(node.path or "mission", memory=True, children=children)
        self.attach(node, flight)
        self.branches = children


class FirstToSucceed(InTurn, py_trees.composites.Selector):
    goes_on = Status.FAILURE

    def __init__(self, node: Node, children: Sequence[Branch], flight: Flight) -> None:
        super().__init__(node.path, memory=True, children=children)
        self.attach(node, flight)
        self.branches = children


class Monitored(Chooser):
    """Runs its first child, beside the others until each has succeeded. Any failure ends it."""

    def __init__(self, node: Node, children: Sequence[Branch], flight: Flight) -> None:
        super().__init__(node.path, children)
        self.attach(node, flight)
        self.branches = children

    def step(self) -> Status:
        return self.set_status(self._step_children())

    def _step_children(self) -> Status:
        main, *monitors = self.branches
        self.current_child = main
        # Monitors go first, so that one which fails stops the vehicle on this very tick.
        for monitor in monitors:
            if self.status is not RUNNING or monitor.status is RUNNING:
                self.flight.monitoring += 1
                monitor.step()
                self.flight.monitoring -= 1
                if monitor.status is Status.FAILURE:
                    return Status.FAILURE
        return main.step()


class Guarded(Chooser):
    """Runs its first child until a condition holds, and then its second, if it has one."""

    def __init__(
        self,
        node: Node,
        children: Sequence[Branch],
        flight: Flight,
        when: Condition,
        resumptions: int,
    ) -> None:
        super().__init__(node.path, children)
        self.attach(node, flight)
        self.branches, self.when, self.resumptions = children, when, resumptions
        self._fired = 0
        self._armed = True
        self._left_at: Pose | None = None

    def step(self) -> Status:
        return self.set_status(self._step_children())

    def _step_children(self) -> Status:
        work, flight = self.branches[0], self.flight
        if not self.progress.count:
            holds = self.when.holds(flight.state)
            if holds and self._armed:
                self._fired += 1
                if self._fired > self.resumptions > 0:
                    self.fail(f"{self.when.describe()} more than {self.resumptions} times")
                    return Status.FAILURE
                self._fire()
                if len(self.branches) == 1:
                    self.fail(self.when.describe())
                    return Status.FAILURE
            # A condition that still holds after the response must clear before it fires again.
            self._armed = not holds
        if self.progress.count:
            response = self.current_child = self.branches[1]
            response.step()
            if not self.resumptions or response.status is not Status.SUCCESS:
                return response.status
            self.progress.count = 0
            if self._left_at is not None and not flight.monitoring:
                flight.setpoint = self._left_at
            flight.note(self.node.path, "resumed")
        self.current_child = work
        return work.step()

    def _fire(self) -> None:
        flight = self.flight
        flight.note(self.node.path, "fired", self.when.describe())
        self._left_at = flight.setpoint
        if self.resumptions:
            # Withholding ticks keeps the place; stopping the work would restart its sequences.
            if not flight.monitoring:
                flight.stop_here()
        else:
            if not flight.monitoring:
                flight.on_abandon()
            self.halt_children()
        self.progress.count = len(self.branches) - 1

    def terminate(self, new_status: Status) -> None:
        super().terminate(new_status)
        self._armed, self._fired, self._left_at = True, 0, None

    def unfinished(self) -> Branch:
        return self.branches[0]
