"""The behaviour that runs a task's generator."""

from collections.abc import Generator
from typing import TYPE_CHECKING

import numpy as np
from py_trees.common import Status

from mission.piloting.flight import Flight, Memory, StepFailed, Ticks
from mission.tree.branch import RUNNING, Branch

if TYPE_CHECKING:
    from mission.steps.step import Node, Task


class Leaf(Branch):
    def __init__(self, node: Node, task: Task, flight: Flight) -> None:
        super().__init__(node.path)
        self.attach(node, flight)
        self.task = task
        self.skipping = False
        self._ticks: Ticks | None = None

    def step(self) -> Status:
        flight = self.flight
        flight.memory = self.progress
        flight.interrupted = self._ticks is not None and flight.ticks != self.last_tick + 1
        self.last_tick = flight.ticks
        if self.skipping:
            self.skipping = False
            flight.note(self.node.path, "skipped")
            self._halt()
            return self.set_status(Status.SUCCESS)
        try:
            if self._ticks is None:
                if self.task.moves:
                    flight.completed_leg = None
                self._ticks = iter(self.task.perform(flight) or ())
            else:
                self.progress.elapsed += flight.dt
            reference = next(self._ticks)
        except StopIteration:
            self._ticks = None
            if self.task.moves:
                leg = flight.completed_leg if self.task.has_fixed_goal else None
                flight.report_goal(self.node.path, leg)
            return self.set_status(Status.SUCCESS)
        except StepFailed as failure:
            self.fail(str(failure))
            flight.on_failure()
            self._halt()
            return self.set_status(Status.FAILURE)
        if reference is not None:
            flight.reference = reference = np.asarray(reference, float)
            if reference.shape != (6,):
                raise ValueError(f"{self.task.key} must yield six velocities or None")
        self.status = RUNNING
        return RUNNING

    def terminate(self, new_status: Status) -> None:
        # py_trees also invalidates behaviours that have already ended.
        if self.status is not RUNNING and new_status is Status.INVALID:
            return
        if self._ticks is not None:
            self._halt()
        self.skipping = False
        if new_status is Status.SUCCESS or not self.task.resumes:
            self.progress = Memory()

    def _halt(self) -> None:
        ticks, self._ticks = self._ticks, None
        if isinstance(ticks, Generator):
            ticks.close()
        if self.task.moves:
            self.flight.stop_here()
