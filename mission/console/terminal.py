"""The live view of a dive in the terminal."""

import contextlib
import threading
from typing import Self

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from mission.console.board import Board, StepRow, View
from mission.console.keys import Keys, listening
from mission.printing import printable

REFRESH_PERIOD = 0.2  # s
CLOSING_TIME = 1.0  # s that a stalled terminal is given
STEP_LINES, EVENT_LINES = 6, 4
MARK_PASTES, UNMARK_PASTES = "\x1b[?2004h", "\x1b[?2004l"

_COLOURS = {"good": "green", "warning": "yellow", "bad": "bold red"}
_STEP_STYLES = {"past": "dim", "parent": "bold", "running": "bold cyan", "ahead": ""}


class TerminalView:
    """Draws the board on standard error and takes its keys, as a context manager.

    Drawing has a thread of its own, so a stalled or lost terminal holds up neither loop nor keys.
    """

    def __init__(self, board: Board) -> None:
        self._board = board
        self._done = threading.Event()
        self._stack = contextlib.ExitStack()

    def __enter__(self) -> Self:
        keys = self._stack.enter_context(listening(self._board))
        thread = threading.Thread(target=self._draw, args=[keys], name="terminal", daemon=True)
        thread.start()
        self._stack.callback(thread.join, CLOSING_TIME)
        return self

    def __exit__(self, *_: object) -> None:
        self._done.set()
        self._stack.close()

    def _draw(self, keys: Keys | None) -> None:
        console = Console(stderr=True)
        # rich exits the process on a broken pipe, which would leave the vehicle unattended.
        console.on_broken_pipe = self._done.set  # type: ignore[method-assign]
        live = Live(
            console=console,
            auto_refresh=False,
            transient=True,
            redirect_stdout=False,
            redirect_stderr=False,
        )
        with contextlib.suppress(OSError), live:
            console.file.write(MARK_PASTES if keys else "")
            while not self._done.is_set():
                if view := self._board.view():
                    live.update(render(self._board, view, keys), refresh=True)
                if not self._done.wait(REFRESH_PERIOD):
                    self._board.await_tick(REFRESH_PERIOD / 2)
            console.file.write(UNMARK_PASTES if keys else "")


def render(board: Board, view: View, keys: Keys | None) -> RenderableType:
    """Lay the view out in at most 24 lines."""
    controller = view.controller
    banner = f" STALE: {view.stale} " if view.stale else f" {view.headline} "
    gauges = [
        part
        for gauge in view.gauges
        for part in [(f"{gauge.name} ", "dim"), (f"{gauge.text}  ", _alarm(gauge.level, "bold"))]
    ]
    health = [(f"{check.name} {check.text}  ", _COLOURS[check.level]) for check in view.health]
    progress = Table.grid(padding=(0, 1))
    left = f", {view.left} left" if view.left else ""
    progress.add_row(ProgressBar(1.0, view.done, width=40), f"{view.done * 100:.0f} %{left}")
    readings = [_line(*gauges), _line(*health, wrap=True)]
    if view.stale:
        for line in readings:
            line.stylize("dim strike")
    return Group(
        _line(
            (banner, f"reverse {_COLOURS['bad' if view.stale else view.level]}"),
            (f"  {view.clock}  ", "bold"),
            (f"{controller.text}  ", _COLOURS[controller.level]),
            (board.header.name, "bold"),
        ),
        *readings,
        progress,
        *map(_step, _around_running(view.steps)),
        *(
            _line((f"{event.name}  ", "dim"), (event.text, _alarm(event.level, "")))
            for event in view.events[-EVENT_LINES:]
        ),
        *(_key_help(board, keys) if keys else []),
    )


def _alarm(level: str, usual: str) -> str:
    return usual if level == "good" else _COLOURS[level]


def _line(*parts: tuple[str, str], wrap: bool = False) -> Text:
    plain = [(printable(text).replace("\n", " "), style) for text, style in parts]
    return Text.assemble(*plain, no_wrap=not wrap, overflow="ellipsis")


def _around_running(steps: list[StepRow]) -> list[StepRow]:
    running = next((n for n, step in enumerate(steps) if step.place == "running"), 0)
    first = max(0, min(running - 2, len(steps) - STEP_LINES))
    return steps[first : first + STEP_LINES]


def _step(step: StepRow) -> Text:
    marker = "> " if step.place == "running" else "  "
    return _line((f"{'  ' * step.level}{marker}{step.label}", _STEP_STYLES[step.place]))


def _key_help(board: Board, keys: Keys) -> list[Text]:
    if (draft := keys.draft) is not None:
        hint = "Enter logs it and Esc drops it. Meanwhile the other keys are off; Ctrl-C stops."
        return [_line(("Note: ", "bold"), (f"{draft[-70:]}_", "")), _line((hint, "dim"))]
    return [
        _line(
            (f" {control.key} ", "reverse"),
            (f" {control.label:10}", "bold red" if control.action in ("abort", "stop") else "bold"),
            (control.effect, "dim"),
        )
        for control in board.controls
    ]
