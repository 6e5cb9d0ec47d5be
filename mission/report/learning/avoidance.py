"""The page of an avoidance skill's training run."""

from pathlib import Path

from mission.report.learning.panels import Line, panels
from mission.report.learning.training import TRAINING_PAGE
from mission.report.page import Section, Verdict, write_page
from skills.avoidance.training import AvoidanceRun

GOOD = 0.97  # of a small exam, in which one field counts for much
CURVES = {"cost": "cost of a decision", "loss": "loss"}


def verdict_of(state: AvoidanceRun) -> Verdict:
    assert state.exam is not None
    exam, fields = state.exam, state.settings.exam_fields
    figures = {
        "arrived": f"{exam['arrived']:.1%}",
        "touched": f"{exam['contact']:.1%}",
        "a crossing takes": f"{exam['crossing_seconds']:.0f} s",
        "interventions": f"{exam['bounds'] + exam['overrides']:.2f} a field",
        "trained for": f"{state.seconds / 60:.1f} min",
    }
    why = f"It was examined on {fields} unseen fields, after {state.runs:,} runs."
    if exam["arrived"] >= GOOD:
        return Verdict("good", "The skill finds its way", why, figures)
    return Verdict("warning", "The skill often fails to arrive: train for longer", why, figures)


def write_avoidance_page(folder: Path, state: AvoidanceRun) -> Path:
    curves = {}
    for name, title in CURVES.items():
        rows = [row for row in state.rows if name in row]
        curves[title] = [Line(name, [row["runs"] for row in rows], [row[name] for row in rows])]
    note = "A cost of 1 is a decision's worth of time lost. It includes that of random actions."
    sections = [Section("Learning curve", note, panels(curves, "runs", columns=2))]
    page, title = folder / TRAINING_PAGE, f"Training {state.vehicle.name} to avoid obstacles"
    write_page(page, title, verdict_of(state), sections, f"seed {state.settings.seed}")
    return page
