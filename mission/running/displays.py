"""What an operator watches a dive on."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from vehicle.controls import Controls
from vehicle.log.header import Header
from vehicle.log.writer import DiveLog

if TYPE_CHECKING:
    from mission.console.board import Board


@dataclass(frozen=True)
class Displays:
    terminal: bool = False  # the live view, with its keys
    console: tuple[str, int] | None = None  # the host and port of the operator's page
    gui: bool = False  # PyBullet's window
    speed: float | None = None  # a simulation's multiple of real time; None for its natural pace
    say: Callable[[Any], None] | None = None  # is given text or a rich renderable, before flight

    def pace(self) -> float | None:
        """Return the speed to hold a simulation to: real time, when someone is there to watch."""
        return 1.0 if self.speed is None and (self.gui or self.console) else self.speed

    def open(
        self,
        stack: ExitStack,
        header: Header,
        controls: Controls,
        progress: Callable[[], tuple[float, float | None]],
        log: DiveLog | None,
    ) -> Board | None:
        """Start the views that are wanted, and return the observer that feeds them."""
        if not (self.terminal or self.console):
            return None
        from mission.console.board import Board

        board = Board(header, controls, progress, log)
        if self.console:
            from mission.console.link import Console

            address = stack.enter_context(Console(board, *self.console)).address
            (self.say or print)(f"Console: {address}")
        if self.terminal:
            from mission.console.terminal import TerminalView

            stack.enter_context(TerminalView(board))
        return board
