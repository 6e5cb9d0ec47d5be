"""What all behaviours of a mission have beyond py_trees': a place, its progress and a main line."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from py_trees.behaviour import Behaviour
from py_trees.common import Status

from mission.piloting.flight import Flight, Memory

if TYPE_CHECKING:
    from mission.steps.step import Node

RUNNING = Status.RUNNING


class Branch(Behaviour):
    """Its progress is kept outside py_trees' status, so that it can be saved."""

    node: Node
    flight: Flight
    progress: Memory
    last_tick = 0  # the `Flight.ticks` at which a leaf last ran

    def attach(self, node: Node, flight: Flight) -> None:
        self.node, self.flight, self.progress = node, flight, Memory()

    def tick(self) -> Iterator[Behaviour]:
        self.step()
        yield self

    def step(self) -> Status:
        """Run one tick, and return the new status.

        Parents call this, and not `tick`. py_trees' nested generators and per-visit debug messages
        would cost more than the guidance.
        """
        raise NotImplementedError

    def update(self) -> Status:
        return self.status

    def set_status(self, status: Status) -> Status:
        if status is not RUNNING:
            self.stop(status)
        self.status = status
        return status

    def running(self) -> Branch | None:
        """Return the child that the vehicle is busy with."""
        return None

    def unfinished(self) -> Branch | None:
        """Return the child from which a later dive should go on."""
        return self.running()

    def go_to(self, child: Branch) -> None:
        """Arrange for the next tick to reach that child."""

    def fail(self, why: str) -> None:
        self.flight.failure = f"{self.node.path}: {why}"
        self.flight.note(self.node.path, "failure", why)

    def main_line(self, unfinished: bool = False) -> Iterator[Branch]:
        """Yield this behaviour, then each running one below it."""
        branch: Branch | None = self
        while branch is not None:
            yield branch
            branch = branch.unfinished() if unfinished else branch.running()
