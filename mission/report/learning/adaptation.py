"""The page of an adaptation: its trial, and its learning curve."""

from pathlib import Path

from mission.report.learning.panels import Line, panels
from mission.report.page import Section, Table, Verdict, write_page
from skills.adaptation import trial
from skills.adaptation.records import Records

ADAPTATION_PAGE = "adaptation.html"
FIGURES = ("mean", "steady")


def verdict_of(result: trial.Verdict | None) -> Verdict:
    if result is None:
        return Verdict("warning", "The adaptation is unfinished", "The trial has not been flown.")
    figures = {
        f"{name} error": f"{getattr(result.old, name):.4f} m/s old, "
        f"{getattr(result.new, name):.4f} new"
        for name in FIGURES
    }
    if result.kept:
        return Verdict("good", "The new skill is kept", result.why, figures)
    return Verdict("warning", "The old skill stays", result.why, figures)


def write_adaptation_page(records: Records) -> Path:
    plan, rows = records.plan, records.checkpoint()[1].rows
    sections = [] if plan.verdict is None else [_trial(plan.verdict)]

    def line(name: str, column: str) -> Line:
        having = [row for row in rows if column in row]
        return Line(name, [row["seconds"] for row in having], [row[column] for row in having])

    if rows:
        curves = {
            f"{figure} error on the model (m/s)": [
                line(f"{skill} skill", f"{skill}_{figure}") for skill in ("old", "new")
            ]
            for figure in FIGURES
        }
        curves["error in practice (m/s)"] = [line("measured", "flown_error")]
        stated = Line("stated model", [0, rows[-1]["seconds"]], [1, 1], guide=True)
        curves["model's error, fitted / stated"] = [line("fitted model", "model_error"), stated]
        columns = list(dict.fromkeys(name for row in rows for name in row))
        sections += [
            Section(
                "Learning curve",
                "Both skills are examined on the model as it is fitted at the time. The error in "
                "practice includes exploration, and varies with each round's goals.",
                panels(curves, "seconds of practice", columns=2),
            ),
            Section("Rounds", Table(columns, [[row.get(c) for c in columns] for row in rows])),
        ]
    where = "in simulation" if plan.simulated else "on the vehicle"
    subtitle = f"{where}, seed {plan.seed}"
    page = records.folder / ADAPTATION_PAGE
    write_page(page, f"Adapting {plan.vehicle.name}", verdict_of(plan.verdict), sections, subtitle)
    return page


def _trial(result: trial.Verdict) -> Section:
    numbers = list(range(1, len(result.pairs) + 1))
    errors = {
        f"{figure} error (m/s)": [
            Line(
                f"{skill} skill",
                numbers,
                [getattr(getattr(pair, skill), figure) for pair in result.pairs],
            )
            for skill in ("old", "new")
        ]
        for figure in FIGURES
    }
    return Section(
        "Paired trial",
        "Both skills flew each goal and its opposite. Errors are as the vehicle measured them, so "
        f"they include its sensors' noise and delay. With {trial.CONFIDENCE:.0%} confidence the "
        f"new skill's error is at most {result.ratio_at_most:.2f} times the old one's.",
        panels(errors, "goal", columns=2),
    )
