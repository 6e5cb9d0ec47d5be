"""The page of `divetree reproduce riedmiller`."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from mission.report.learning.panels import Line, panels
from mission.report.page import Section, Table, Verdict, write_page
from skills.riedmiller import ball, experiments
from skills.riedmiller.experiments import CONSTANT, MODELS, PURSUIT, SMOOTH, Results
from skills.riedmiller.obstacles import KINDS
from vehicle.state import Array

TARGET, PAPER_AVOIDED = 0.99, 0.95
SHOWN_REACH = 190.0  # mm of figure 9's walls that are drawn
SHOWN_WORLDS = 3


def ball_table(results: Results) -> Table:
    columns = ("ball", "trials", "caught", "extra steps", "turning", "strong turns", "trained in")
    rows = []
    for name, result in results.catching.items():
        trials, seconds = _effort(results, name)
        turns = f"{result.turning:.0f}°", f"{result.strong_turns:.2f}"
        rows.append(
            [name, trials, f"{result.caught:.1%}", f"{result.extra_steps:.2f}", *turns, seconds]
        )
    return Table(columns, rows)


def khepera_table(results: Results) -> Table:
    columns = ("Khepera", "drives", "runs", "encounters", "no collision", "nor stall", "progress")
    rows = []
    for (name, model), result in results.roaming.items():
        runs, seconds = _effort(results, name)
        shares = (f"{share:.1%}" for share in (result.without_collision, result.avoided))
        rows.append(
            [
                name,
                model,
                runs,
                f"{result.encounters:,}",
                *shares,
                f"{result.progress:.0%}",
                seconds,
            ]
        )
    return Table((*columns, "trained in"), rows)


def write_riedmiller_page(path: Path, results: Results) -> None:
    caught, trained = results.catching, results.trained
    shares = {"balls caught": caught[CONSTANT].caught}
    roamed = {name: results.roaming[name, name] for name in MODELS}
    shares |= {f"no collision, {name}": one.without_collision for name, one in roamed.items()}
    moving = all(one.avoided >= PAPER_AVOIDED for one in roamed.values())
    met = moving and min(shares.values()) >= TARGET
    shares |= {f"nor stall, {name}": one.avoided for name, one in roamed.items()}
    verdict = Verdict(
        "good" if met else "warning",
        f"{'Both' if met else 'Not both'} tasks are learned to {TARGET:.0%}",
        f"After {trained[CONSTANT].runs:,} trials and {trained[MODELS[0]].runs:,} runs. The paper "
        f"took {experiments.PAPER_TRIALS:,} and {experiments.PAPER_RUNS:,}, and avoided "
        f"{PAPER_AVOIDED:.0%}.",
        {name: f"{share:.1%}" for name, share in shares.items()},
    )
    stages = {f"{n:,} trials": _chase(shown[0]) for n, shown in trained[CONSTANT].pictures.items()}
    costs = {name: _chase(caught[name].shown) for name in (CONSTANT, SMOOTH)}
    costs |= {f"{name}: other balls": [_line("tool", caught[name].tracks)] for name in costs}
    sections = [
        Section(
            "Catching a ball",
            "Of the balls that can be caught. Extra steps are beyond the geometric optimum.",
            ball_table(results),
        ),
        Section("Figure 3: pursuit fails", _maps({PURSUIT: _chase(caught[PURSUIT].shown)}, 1)),
        Section("Figure 4: learning to intercept", _maps(stages, 2)),
        Section("Figure 5: the immediate costs", _maps(costs, 2)),
        Section(
            "Avoiding obstacles",
            "A stall is 48 steps without getting away. Progress is a share of full speed ahead.",
            khepera_table(results),
        ),
        Section("Figures 8 and 9: the three obstacles", _maps(_obstacles(results), len(KINDS))),
        Section("Figure 10: unseen worlds", _maps(_worlds(results), SHOWN_WORLDS)),
    ]
    write_page(path, "Riedmiller and Janusz, reproduced", verdict, sections, "in simulation")


def _effort(results: Results, name: str) -> tuple[str, str]:
    trained = results.trained.get(name)
    return (f"{trained.runs:,}", f"{trained.seconds:.0f} s") if trained else ("", "")


def _line(name: str, pieces: Sequence[Array], guide: bool = False) -> Line:
    """Join pieces, given as x + iy, with gaps between them."""
    points = np.concatenate([np.append(piece, complex(np.nan, np.nan)) for piece in pieces])
    return Line(name, points.real, points.imag, guide)


def _chase(tool: Array) -> list[Line]:
    rolled = experiments.SHOWN_BALL + experiments.SHOWN_VELOCITY * np.arange(len(tool))
    grasp = tool[-1] + ball.GRASP * np.exp(1j * np.linspace(0, 2 * np.pi, 25))
    return [_line("tool", [tool]), _line("ball", [rolled]), _line("grasp", [grasp], guide=True)]


def _obstacles(results: Results) -> dict[str, list[Line]]:
    grid, starts = {}, len(experiments.SHOWN_STARTS)
    for runs, tracks in results.trained[MODELS[0]].pictures.items():
        for n, walls in enumerate(experiments.shown_obstacles()):
            ends = walls.clip(-SHOWN_REACH, SHOWN_REACH).view(complex)
            robots = _line("robot", tracks[n * starts : (n + 1) * starts])
            grid[f"{KINDS[n]}\n{runs:,} runs"] = [_line("walls", list(ends), guide=True), robots]
    return grid


def _worlds(results: Results) -> dict[str, list[Line]]:
    roamed = results.roaming[MODELS[1], MODELS[1]]
    return {
        f"world {n + 1} (mm)": [
            _line("walls", list(roamed.walls[n].view(complex)), guide=True),
            Line("robot", *roamed.tracks[:, n].T),
        ]
        for n in range(SHOWN_WORLDS)
    }


def _maps(grid: Mapping[str, Sequence[Line]], columns: int) -> dict[str, Any]:
    """Return panels with one scale on both axes."""
    figure = panels(grid, "", columns)
    figure["layout"]["height"] *= 1.3
    for name, axis in figure["layout"].items():
        if name.startswith("yaxis"):
            axis["scaleanchor"] = name.replace("yaxis", "x")
    return figure
