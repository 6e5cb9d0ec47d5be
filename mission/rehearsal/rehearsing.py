"""Flying scenarios over many seeds."""

import pickle
from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path

from mission.preview.skill import check_skill
from mission.rehearsal.junit import write_junit
from mission.rehearsal.results import Rehearsal, Series
from mission.rehearsal.workers import Job, fly_locally, fly_on_cluster
from mission.scenario.loading import load_scenario, locate_skill
from vehicle.errors import InputError
from vehicle.files import check_output
from vehicle.files.models import SEEDS

MAX_RUNS = 100_000


def rehearse(
    paths: Path | str | Sequence[Path | str],
    runs: int = 20,
    *,
    seed: int | None = None,
    skill: Path | str | None = None,
    junit: Path | str | None = None,
    report: Path | str | None = None,
    jobs: int | None = None,
    cluster: str | None = None,
    command: Sequence[str] = ("divetree",),
    progress: Callable[[], None] | None = None,
) -> Rehearsal:
    """Fly each scenario `runs` times, with seeds that count up from `seed` or from its own.

    `junit` and `report` name files to write, and `jobs` runs fly at once. `command` begins each
    replay's command line, and `progress` is called as each run ends. Ctrl-C ends the rehearsal, and
    keeps the runs that are done.
    """
    paths = [paths] if isinstance(paths, Path | str) else paths
    check_outputs(junit, report)
    if not 1 <= runs * len(paths) <= MAX_RUNS:
        raise InputError(f"a rehearsal has from 1 to {MAX_RUNS:,} runs in all")
    if cluster is not None and jobs is not None:
        raise InputError("a cluster has its own workers: give --jobs or --cluster, not both")
    rehearsal = Rehearsal([_series(path, seed, skill, command) for path in paths])
    scenarios = [series.scenario for series in rehearsal.series]
    pickled = [pickle.dumps(scenario) for scenario in scenarios]
    # Scenarios take turns, so that an interrupted rehearsal has tried them all alike.
    flights = [
        Job(index, (scenario.seed + count) % SEEDS)
        for count in range(runs)
        for index, scenario in enumerate(scenarios)
    ]
    if cluster is None:
        results = fly_locally(pickled, flights, jobs)
    else:
        results = fly_on_cluster(pickled, flights, cluster)
    try:
        with closing(results):
            for job, run in results:
                if run is None:
                    raise KeyboardInterrupt
                rehearsal.series[job.scenario].runs.append(run)
                if progress:
                    progress()
    except KeyboardInterrupt:
        rehearsal.interrupted = True
    for series in rehearsal.series:
        series.runs.sort(key=lambda run: run.seed)
    write_outputs(rehearsal, junit, report)
    return rehearsal


def check_outputs(junit: Path | str | None, report: Path | str | None) -> None:
    """Refuse before the runs. In `--junit scenarios/*.yaml`, a scenario is taken for the file."""
    for path, suffix in ((junit, ".xml"), (report, ".html")):
        if path is not None and Path(path).suffix.lower() != suffix:
            raise InputError(f"the file to write needs a name that ends in {suffix}", path)
    if junit is not None:
        check_output(junit, b"<testsuite")
    if report is not None:
        from mission.report.page import check_page

        check_page(report)


def write_outputs(
    rehearsal: Rehearsal, junit: Path | str | None, report: Path | str | None
) -> None:
    if junit is not None:
        write_junit(rehearsal, Path(junit))
    if report is not None:
        from mission.rehearsal.page import write_rehearsal

        write_rehearsal(rehearsal, Path(report))


def _series(
    path: Path | str, seed: int | None, skill: Path | str | None, command: Sequence[str]
) -> Series:
    scenario = load_scenario(path)
    words = [*command, "run", f"./{path}" if str(path).startswith("-") else str(path)]
    if seed is not None:
        scenario = scenario.changed(seed=seed)
    if skill is not None:
        scenario = scenario.changed(skill=locate_skill(skill))
        words += ["--skill", str(skill)]
    # Whatever would stop every run is bad input, and is found before any is flown.
    check_skill(scenario)
    _ = scenario.route
    return Series(scenario, words)
