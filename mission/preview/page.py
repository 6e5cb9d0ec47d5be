"""A review as one offline page, with the map and the depth profile."""

import itertools
from pathlib import Path
from typing import Any

import numpy as np

from mission.preview.review import Review
from mission.preview.text import estimates, timing, uncertainty, verdict
from mission.report.chart import plan_of
from mission.report.maps import map_layout, plan_traces
from mission.report.page import Section, Table, Verdict, write_page
from mission.report.style import LIMIT_COLOUR

MAX_ROWS = 1000
MAX_PROFILE_POINTS = 20_000


def write_preview(review: Review, path: Path) -> None:
    scenario, findings = review.course.scenario, review.findings[:MAX_ROWS]
    nodes = itertools.islice(scenario.outline.descendants(), MAX_ROWS)
    steps = [("\u2003" * node.level + node.label, timing(review, node)) for node in nodes]
    rows = [(found.severity, found.line, found.text) for found in findings]
    sections = [Section("Findings", Table(("Severity", "Line", "Finding"), rows))] if rows else []
    sections += [
        Section("Map", _map(review)),
        Section("Depth along the route", _profile(review)),
        Section("Steps", Table(("Step", "Time"), steps)),
    ]
    summary = Verdict(
        "bad" if review.errors else "warning" if findings else "good",
        verdict(review),
        uncertainty(review),
        {name.capitalize(): text for name, text in estimates(review).items()},
    )
    write_page(path, scenario.name, summary, sections, f"The plan for {scenario.spec.name}")


def _map(review: Review) -> dict[str, Any]:
    scenario = review.course.scenario
    traces = plan_traces(plan_of(scenario, [], scenario.route.track()))
    north, east = scenario.launch.point
    start = {
        "symbol": "triangle-up",
        "size": 14,
        "angle": scenario.start.heading,
        "color": "#009e73",
    }
    traces.append({"name": "Start", "mode": "markers", "x": [east], "y": [north], "marker": start})
    placed = [(*found.point, found.text) for found in review.findings[:MAX_ROWS] if found.point]
    if placed:
        norths, easts, texts = zip(*placed, strict=True)
        marker = {"symbol": "x", "size": 12, "color": LIMIT_COLOUR}
        marks = {"x": easts, "y": norths, "text": texts, "hoverinfo": "text", "marker": marker}
        traces.append({"name": "Finding", "mode": "markers", **marks})
    return {"data": traces, "layout": map_layout()}


def _profile(review: Review) -> dict[str, Any]:
    course, samples = review.course, review.course.samples
    rows = np.flatnonzero(course.passes[samples.legs] > 0)
    rows = rows[:: len(rows) // MAX_PROFILE_POINTS + 1]
    lengths = course.lengths * (course.passes > 0)
    legs = samples.legs[rows]
    along = (np.cumsum(lengths)[legs] - (1 - samples.shares[rows]) * lengths[legs]).round(2)
    lines = {
        "Plan": (samples.depths[rows], {"width": 2.5}),
        "Seabed": (samples.bottoms[rows], {"color": "#8a6d3b"}),
    }
    if (deepest := course.scenario.limits.max_depth) is not None:
        lines["max_depth"] = np.full(len(rows), deepest), {"color": LIMIT_COLOUR, "dash": "dash"}
    traces = [
        {"name": name, "mode": "lines", "x": along, "y": depths.round(2), "line": line}
        for name, (depths, line) in lines.items()
    ]
    depth_axis = {"title": {"text": "Depth (m)"}, "autorange": "reversed", "rangemode": "tozero"}
    layout = {"xaxis": {"title": {"text": "Distance (m)"}}, "yaxis": depth_axis}
    return {"data": traces, "layout": layout}
