"""The page of a training run: its learning curve beside the PID."""

from pathlib import Path

from mission.report.learning.panels import Line, panels
from mission.report.page import Section, Table, Verdict, write_page
from skills.task.conditions import SUITES
from skills.training.checkpoint import RunState

TRAINING_PAGE = "training.html"
NOT_METRICS = ("stage", "seconds", "transitions", "score")


def verdict_of(state: RunState) -> Verdict:
    if state.kept is None:
        return Verdict("bad", "Training diverged", f"{state.divergence}. No skill was saved.")
    kept = state.rows[state.kept]
    figures = {f"error on {suite}": f"{kept[f'{suite}_mean']:.2f} × PID" for suite in SUITES}
    figures["trained for"] = f"{state.seconds / 60:.1f} min"
    why = f"The saved skill is from the {kept['stage']} stage, after {kept['seconds']:.0f} s."
    if state.divergence:
        return Verdict("bad", "Training diverged", f"{state.divergence}. {why}", figures)
    if all(float(kept[f"{suite}_mean"]) < 1 for suite in SUITES):
        return Verdict("good", "The skill tracks better than the PID", why, figures)
    return Verdict("warning", "The skill does not beat the PID on every suite", why, figures)


def write_training_page(folder: Path, state: RunState) -> Path:
    rows = state.rows

    def line(name: str, column: str) -> Line:
        having = [row for row in rows if column in row]
        return Line(name, [row["seconds"] for row in having], [row[column] for row in having])

    pid = Line("PID", [0, state.seconds], [1, 1], guide=True)
    errors = {
        f"{figure} error / PID's": [*(line(suite, f"{suite}_{figure}") for suite in SUITES), pid]
        for figure in ("mean", "steady")
    }
    columns = list(dict.fromkeys(name for row in rows for name in row))
    others = [c for c in columns if c not in NOT_METRICS and c.split("_")[0] not in SUITES]
    stages = dict.fromkeys(str(row["stage"]) for row in rows)
    metrics = {
        column.replace("_", " "): [
            Line(stage, [row["seconds"] for row in having], [row[column] for row in having])
            for stage in stages
            if (having := [row for row in rows if row["stage"] == stage and column in row])
        ]
        for column in others
    }
    sections = [
        Section(
            "Learning curve",
            "Each point is an exam on vehicles and references that training never sees.",
            panels(errors, "seconds of training", columns=2, log=True),
        ),
        Section(
            "Training",
            "Means between exams. DDPG's reward includes its exploration noise.",
            panels(metrics, "seconds of training", columns=2),
        ),
        Section("Exams", Table(columns, [[row.get(name) for name in columns] for row in rows])),
    ]
    subtitle = f"seed {state.settings.seed}, {state.transitions:,} transitions"
    page = folder / TRAINING_PAGE
    write_page(page, f"Training {state.vehicle.name}", verdict_of(state), sections, subtitle)
    return page
