"""Progress bars and tables for the commands that train and score skills."""

import shlex
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import typer

from mission.cli.output import NOT_AS_EXPECTED, say
from mission.printing import printable

if TYPE_CHECKING:
    from rich.progress import Progress

    from mission.report.page import Table
    from skills.training.checkpoint import RunState
    from skills.training.run import Watcher


def progress_bars() -> Progress:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeRemainingColumn

    return Progress(
        "{task.description}",
        BarColumn(),
        TaskProgressColumn(),
        TimeRemainingColumn(elapsed_when_finished=True),
        console=Console(stderr=True),
        refresh_per_second=2,
        disable=not sys.stderr.isatty(),
    )


@contextmanager
def counting(label: str, total: int) -> Iterator[Callable[[], None]]:
    """Yield a function to call after each of `total` pieces of work."""
    with progress_bars() as bars:
        task = bars.add_task(label, total=total)
        yield lambda: bars.advance(task)


@contextmanager
def resume_hint(command: str) -> Iterator[None]:
    """Turn Ctrl-C in a training run into the command that goes on with it."""
    from mission.learning.training import Interrupted

    try:
        yield
    except Interrupted as run:
        say(f"Interrupted. Go on with: {command} --out {shlex.quote(str(run.folder))} --resume")
        raise typer.Exit(NOT_AS_EXPECTED) from None


def training_watcher(bars: Progress, label: str = "") -> Watcher:
    """Return a watcher that shows a bar for each stage, and a line for each exam."""
    show, shown = stage_watcher(bars), -1

    def watch(stage: str, progress: float, state: RunState) -> None:
        nonlocal shown
        show(f"{label} {stage}".strip(), progress)
        if shown >= 0 and len(state.rows) > shown:
            row = state.rows[-1]
            errors = "  ".join(f"{k[:-5]} {v:.2f}" for k, v in row.items() if k.endswith("_mean"))
            saved = "  saved" if state.kept == len(state.rows) - 1 else ""
            line = (
                f"{row['seconds']:6.0f} s  {label or row['stage']:<10}  error/PID: {errors}{saved}"
            )
            bars.console.print(line, markup=False, highlight=False, soft_wrap=True)
        shown = len(state.rows)

    return watch


def stage_watcher(bars: Progress) -> Callable[[str, float], None]:
    """Return a function that shows the share of a named stage that is done, on a bar of its own."""
    tasks = {}

    def watch(stage: str, progress: float) -> None:
        if stage not in tasks:
            tasks[stage] = bars.add_task(stage, total=1.0)
        bars.update(tasks[stage], completed=progress)

    return watch


def print_table(table: Table, texts: int = 2) -> None:
    """The first `texts` columns are aligned to the left, and the others to the right."""
    rows = [list(table.columns), *([printable(cell) for cell in row] for row in table.rows)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = enumerate(zip(row, widths, strict=True))
        print("  ".join(c.ljust(w) if n < texts else c.rjust(w) for n, (c, w) in cells).rstrip())
