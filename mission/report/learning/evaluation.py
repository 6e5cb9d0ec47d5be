"""The page of an evaluation: the table beside the PID, and step responses."""

from collections.abc import Mapping
from dataclasses import astuple, fields
from pathlib import Path

import numpy as np

from mission.report.learning.panels import Line, panels, velocity_panel
from mission.report.page import Section, Table, Verdict, write_page
from skills.task.comparison import Comparison
from skills.task.conditions import SUITES
from skills.task.scoring import Score, Traces

DIGITS = (4, 4, 1, 1, 4, 2)
LEGEND = (
    "mean and steady: velocity error in m/s, over whole steps and their last 5 s. settle: seconds "
    "until the error stays within 0.03, median and 90th percentile. change: of a command per tick. "
    "amps: all thrusters."
)


def table_of(comparisons: Mapping[str, Comparison]) -> Table:
    rows = []
    for name, comparison in comparisons.items():
        for label, score in (("skill", comparison.skill), ("PID", comparison.pid)):
            cells = (f"{v:.{digits}f}" for v, digits in zip(astuple(score), DIGITS, strict=True))
            rows.append([name if label == "skill" else "", label, *cells])
        ratios = comparison.ratios.values()
        rows.append(["", "ratio", *("-" if ratio is None else f"{ratio:.2f}" for ratio in ratios)])
    return Table(["test", "", *(field.name for field in fields(Score))], rows)


def write_evaluation_page(
    path: Path, title: str, comparisons: Mapping[str, Comparison], steps: Mapping[str, Traces]
) -> None:
    ratios = {suite: comparisons[suite].ratios["mean"] or 0.0 for suite in SUITES}
    figures = {f"error on {suite}": f"{ratio:.2f} × PID" for suite, ratio in ratios.items()}
    verdict = Verdict("good", "The skill tracks better than the PID", figures=figures)
    if not all(ratio < 1 for ratio in ratios.values()):
        verdict = Verdict("warning", "The skill does not beat the PID on every suite", "", figures)
    grid: dict[str, list[Line]] = {}
    for axis in np.flatnonzero(next(iter(steps.values())).spec.controlled).tolist():
        grid |= velocity_panel(steps, axis, vehicle=axis)
    sections = [
        Section(
            "Step responses",
            "One axis at a time, with the vehicle file's own sensors. Roll and pitch rates cannot "
            "last: the hull rights itself.",
            panels(grid, "seconds", columns=2),
        ),
        Section("Scores", LEGEND, table_of(comparisons)),
    ]
    write_page(path, title, verdict, sections)
