"""The page of `divetree reproduce carlucho`."""

from collections.abc import Mapping
from pathlib import Path

from mission.report.learning.panels import Line, panels, velocity_panel
from mission.report.page import Section, Table, Verdict, write_page
from skills.carlucho.figures import TRIALS, result_of
from skills.carlucho.preset import EPISODE_TICKS, SMALLER_A
from skills.task.scoring import Traces
from skills.training.checkpoint import RunState

SET_POINTS = ("9", "10", "11", "12", "13")
COLUMNS = ("figure", "skill", "settles (s)", "paper (s)", "steady", "u, v, w", "change", "amps")
NAMES = (
    "published: Algorithm 1 with equation 20 as printed. tracking_only, with_effort, all_terms: "
    f"shorter runs that add its terms one by one. smaller_a: all terms with a = {SMALLER_A}. "
    "shipped: divetree's own skill. pid: its PID."
)

Flights = Mapping[str, Mapping[str, Traces]]


def table_of(flights: Flights) -> Table:
    rows = []
    for figure, by_skill in flights.items():
        trial = TRIALS[figure]
        for name, traces in by_skill.items():
            result = result_of(trial, traces)
            rows.append(
                [
                    figure,
                    name,
                    "never" if result.settle is None else f"{result.settle:.1f}",
                    f"{trial.paper_seconds:g}" if trial.paper_seconds else "",
                    f"{result.steady:.3f}",
                    " ".join(f"{speed:+.2f}" for speed in result.velocity),
                    f"{result.change:.3f}",
                    f"{result.amps:.1f}",
                ]
            )
    return Table(COLUMNS, rows)


def _figure(number: str, flights: Mapping[str, Traces]) -> Section:
    grid: dict[str, list[Line]] = {}
    for axis in (0, 1, 2, 5):
        grid |= velocity_panel(flights, axis)
    thrusters = next(iter(flights.values())).spec.thrusters
    commands = {
        f"{name}: commands": [
            Line(thruster.name, traces.times, traces.commands[:, 0, t])
            for t, thruster in enumerate(thrusters)
        ]
        for name, traces in flights.items()
    }
    title = f"Figure {number}: {TRIALS[number].title}"
    if number == "6":
        title += " (and figure 8, as the text has it)"
    return Section(title, panels(grid, "seconds", 2), panels(commands, "seconds", 2))


def write_carlucho_page(path: Path, runs: Mapping[str, RunState], flights: Flights) -> None:
    def settled(name: str) -> int:
        flown = [n for n in SET_POINTS if name in flights[n]]
        return sum(result_of(TRIALS[n], flights[n][name]).settle is not None for n in flown)

    count = len(SET_POINTS)
    verdict = Verdict(
        "good" if settled("published") == count else "warning",
        f"As published, it settles on {settled('published')} of the {count} set points",
        NAMES,
        {name: f"{settled(name)} of {count}" for name in flights[SET_POINTS[0]]},
    )
    learning = {
        f"{name}: reward per tick": [
            Line(
                name,
                [int(row["transitions"]) / (EPISODE_TICKS + 1) for row in run.rows],
                [row["reward"] for row in run.rows],
            )
        ]
        for name, run in runs.items()
    }
    sections = [
        Section("Results", "Of each trial's last leg, settling within 0.03.", table_of(flights)),
        Section("Learning", panels(learning, "episodes", columns=2)),
        *(_figure(number, by_skill) for number, by_skill in flights.items()),
    ]
    write_page(path, "Carlucho et al. 2018, reproduced", verdict, sections, "in simulation")
