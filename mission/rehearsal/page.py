"""A rehearsal as one offline page: every track on the map, the spreads and the failures."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from mission.rehearsal.results import FIGURES, Rehearsal, Series
from mission.rehearsal.runs import Run
from mission.report.chart import plan_of
from mission.report.maps import map_layout, plan_traces
from mission.report.page import PALETTE, Section, Table, Verdict, write_page
from mission.report.style import LIMIT_COLOUR

MAX_TRACKS = 200  # of passes, and as many of failures, for each scenario
MAX_ROWS = 1000


def write_rehearsal(rehearsal: Rehearsal, path: Path) -> None:
    tally, flown = rehearsal.tally, [series for series in rehearsal.series if series.runs]
    low, high = tally.interval
    verdict = Verdict(
        "bad" if tally.passed < tally.runs else "warning" if rehearsal.interrupted else "good",
        f"{tally.passed:,} of {tally.runs:,} runs passed",
        "It was interrupted." if rehearsal.interrupted else "",
        {"Pass rate": f"{tally.rate:.1%}", "95% confidence": f"{low:.1%} to {high:.1%}"},
    )
    sections = [section for series in flown for section in _sections(series)]
    title = flown[0].scenario.name if len(flown) == 1 else f"{len(flown)} scenarios"
    write_page(path, title, verdict, sections, "A rehearsal")


def _sections(series: Series) -> Iterator[Section]:
    name = series.scenario.name
    spreads = [
        (f"{label} ({unit})", *spread)
        for figure, (label, unit) in FIGURES.items()
        if (spread := series.spread(figure))
    ]
    counts = [*series.events, *([("contact", len(series.contacts))] if series.contacts else [])]
    tables = [Table(("", "Min", "5%", "Median", "95%", "Max"), spreads)]
    tables += [Table(("Event", "Runs"), counts)] if counts else []
    yield Section(name, str(series.tally), *tables, _scatter(series), half=True)
    yield Section(f"{name}: true tracks", _map(series), half=True)
    if failures := series.failures[:MAX_ROWS]:
        rows = [(run.seed, run.reason, series.replay(run)) for run in failures]
        yield Section(f"{name}: failures", Table(("Seed", "Why", "Replay"), rows))


def _groups(series: Series) -> list[tuple[str, str, Sequence[Run]]]:
    passes = [run for run in series.runs if run.passed]
    failures = [run for run in series.failures if run.track]
    groups = [("Passed", PALETTE[0], passes), ("Failed", LIMIT_COLOUR, failures)]
    return [group for group in groups if group[2]]


def _map(series: Series) -> dict[str, Any]:
    scenario = series.scenario
    traces = plan_traces(plan_of(scenario, [], scenario.route.track()))
    for name, colour, runs in _groups(series):
        gap = [(np.nan, np.nan)]
        north, east = np.array([point for run in runs[:MAX_TRACKS] for point in run.track + gap]).T
        line = {"line": {"color": colour, "width": 1}, "opacity": 0.6, "hoverinfo": "skip"}
        traces.append({"name": name, "mode": "lines", "x": east, "y": north, **line})
    return {"data": traces, "layout": map_layout()}


def _scatter(series: Series) -> dict[str, Any]:
    traces = [
        {
            "name": name,
            "mode": "markers",
            "x": [run.duration for run in runs],
            "y": [run.energy for run in runs],
            "text": [f"seed {run.seed}" for run in runs],
            "marker": {"color": colour},
        }
        for name, colour, runs in _groups(series)
    ]
    axes = {"xaxis": {"title": {"text": "Time (s)"}}, "yaxis": {"title": {"text": "Energy (Wh)"}}}
    return {"data": traces, "layout": axes | {"height": 300}}
