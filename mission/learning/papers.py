"""The two papers' experiments, each into a folder with its page."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mission.learning.training import OTHER_RUN, resumable
from mission.report.learning import carlucho, riedmiller
from mission.report.page import Table
from skills.carlucho.figures import TRIALS, begun_with, fly_all, result_of, train_all
from skills.carlucho.preset import EPISODES
from skills.riedmiller.experiments import BALL, Watch, reproduce
from skills.training.run import Watcher
from vehicle.errors import InputError
from vehicle.files import new_folder
from vehicle.files.models import check_seed

FEWEST_TRIALS, MOST_TRIALS = 100, 750_000


@dataclass(frozen=True)
class Reproduction:
    folder: Path  # `out`, or one beside it
    page: Path
    tables: list[Table]
    figures: dict[str, Any]  # the same numbers, as plain data


def reproduce_carlucho(
    out: Path | str,
    *,
    episodes: int | None = None,
    seed: int | None = None,
    resume: bool = False,
    watcher: Callable[[str], Watcher | None] = lambda name: None,
) -> Reproduction:
    """Train DDPG as published and its ablations, and fly them beside the shipped skill and the PID.

    `watcher` is asked for the watcher of each run, by the run's name. `episodes` and `seed` are by
    default the paper's count and 0 or, with `resume`, those that the runs in `out` began with.
    """
    check_seed(seed)
    if episodes is not None and episodes < 1:
        raise InputError(f"training needs at least one episode, not {episodes}")
    if resume:
        folder, begun = Path(out), begun_with(Path(out))
        if episodes not in (None, begun[0]) or seed not in (None, begun[1]):
            raise InputError(OTHER_RUN.format("--out and --resume"), out)
        episodes, seed = begun
    else:
        folder, episodes, seed = new_folder(out), episodes or EPISODES, seed or 0
    with resumable(folder):
        runs = train_all(folder, episodes, seed, watcher)
    flights, page = fly_all(folder, runs), folder / "carlucho.html"
    carlucho.write_carlucho_page(page, runs, flights)
    results = {
        figure: {name: vars(result_of(TRIALS[figure], t)) for name, t in by_skill.items()}
        for figure, by_skill in flights.items()
    }
    diverged = {name: run.divergence for name, run in runs.items() if run.divergence}
    figures = {"figures": results, "diverged": diverged}
    return Reproduction(folder, page, [carlucho.table_of(flights)], figures)


def reproduce_riedmiller(
    out: Path | str,
    *,
    trials: int = BALL.runs,
    seed: int = 0,
    watch: Watch = lambda name, progress: None,
) -> Reproduction:
    """Train and test on the rolling ball for `trials`, and on the Khepera for two thirds of it."""
    check_seed(seed)
    if not FEWEST_TRIALS <= trials <= MOST_TRIALS:
        raise InputError(f"--trials must be from {FEWEST_TRIALS} to {MOST_TRIALS}, not {trials}")
    folder = new_folder(out)
    results, page = reproduce(seed, trials, watch), folder / "riedmiller.html"
    riedmiller.write_riedmiller_page(page, results)
    tables = [riedmiller.ball_table(results), riedmiller.khepera_table(results)]
    return Reproduction(folder, page, tables, results.figures())
