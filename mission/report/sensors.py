"""The report's sections on raw samples, sensor health and the estimated current."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from mission.report.charts import Row, Trace, build_line, stack
from mission.report.digest import Series
from mission.report.page import Section, Table
from mission.report.sensor_statistics import QUANTITIES, Quantity, SensorStatistics
from mission.report.style import LIMIT_COLOUR, Shown
from mission.report.timeline import BARE_AXIS, build_bars, merge_short_spans, stack_bars
from vehicle.navigation.samples import FIRST_REJECTION, SampleStatus

AXIS_MARGIN = 0.15  # of the range of the estimate and the accepted samples
MIN_AXIS_MARGIN = 0.02  # in the row's unit

_HEALTH_COLOURS = {
    "healthy": "#bfe6d3",
    "absent": "#dbe2e9",
    "late": "#f7d3a8",
    "silent": "#f7d3a8",
}
_FAULT_COLOUR = "#f3b4b8"
_REJECTIONS = [status for status in SampleStatus if status >= FIRST_REJECTION]

DiveSeries = tuple[Shown, dict[str, Series]]


def build_sensor_sections(
    dives: Sequence[Shown], statistics: Sequence[SensorStatistics]
) -> list[Section]:
    """Return no section for dives without samples, such as those in logs of format 1."""
    sampled = [
        (dive, own)
        for dive, own in zip(dives, statistics, strict=True)
        if any(own.status_counts.values())
    ]
    if not sampled:
        return []
    series = [(dive, own.build_series()) for dive, own in sampled]
    sample_rows = [_build_sample_row(quantity, series) for quantity in QUANTITIES]
    note = "A rejected sample beyond a plot's range is drawn at its edge."
    # A vehicle of the user's own may supply samples without an estimate.
    health_rows, current_rows = _build_health_rows(sampled), _build_current_rows(series)
    health_figures = [stack_bars(dives, health_rows)] if health_rows else []
    sections = [
        Section("Sensor health", *health_figures, _build_table(sampled)),
        Section("Samples against the estimate", stack(dives, sample_rows, 110), note),
    ]
    if any(row.traces for row in current_rows):
        sections.append(Section("Estimated current and buoyancy", stack(dives, current_rows, 110)))
    return sections


def _build_sample_row(quantity: Quantity, dive_series: Sequence[DiveSeries]) -> Row:
    title = quantity.title
    row = Row(f"{title}\n{quantity.unit}", [])
    trusted_names = f"{title} estimate", f"{title} accepted"
    trusted = [own[name].values for _, own in dive_series for name in trusted_names if name in own]
    low, high = -np.inf, np.inf
    if trusted:
        low, high = np.nanmin(np.hstack(trusted)), np.nanmax(np.hstack(trusted))
        margin = max(MIN_AXIS_MARGIN, AXIS_MARGIN * (high - low))
        # Rounded like the points: plotly hides a marker that is outside the range by any amount.
        low, high = round(float(low - margin), 4), round(float(high + margin), 4)
        row.axis = {"range": [high, low] if quantity.sensor == "depth" else [low, high]}
    for dive, series in dive_series:
        if accepted := series.get(f"{title} accepted"):
            marker = {"color": dive.shades.light, "size": 4}
            row.traces.append(_build_markers(dive.named("Sample"), accepted, marker))
        row.traces += build_line(
            dive, series.get(f"{title} estimate"), "Estimate", dive.shades.dark
        )
        if rejected := series.get(f"{title} rejected"):
            clipped = rejected._replace(values=rejected.values.clip(low, high))
            marker = {
                "color": LIMIT_COLOUR,
                "size": 8,
                "symbol": "x" if dive.tag < "B" else "cross",
            }
            row.traces.append(
                _build_markers(dive.named("Rejected"), clipped, marker)
                | {"customdata": rejected.values, "hovertemplate": "%{customdata:.4g}"}
                | {"cliponaxis": False}
            )
    return row


def _build_markers(name: str, series: Series, marker: dict[str, Any]) -> Trace:
    points = {"x": series.times.round(2), "y": series.values.round(4)}
    return {"name": name, "mode": "markers", "marker": marker, **points}


def _build_current_rows(dive_series: Sequence[DiveSeries]) -> list[Row]:
    current, buoyancy = Row("Current\nm/s", []), Row("Net buoyancy\nN", [])
    for dive, series in dive_series:
        shades = dive.shades
        current.traces += build_line(dive, series.get("current north"), "North", shades.main)
        current.traces += build_line(dive, series.get("current east"), "East", shades.light)
        buoyancy.traces += build_line(dive, series.get("net buoyancy"), "Buoyancy", shades.dark)
    return [current, buoyancy]


def _build_health_rows(sampled: Sequence[tuple[Shown, SensorStatistics]]) -> list[Row]:
    rows = []
    for dive, statistics in sampled:
        duration = dive.digest.duration
        for sensor, changes in statistics.health.items():
            spans = merge_short_spans(changes.spans(duration))
            if any(span.name != "absent" for span in spans):
                colours = [_HEALTH_COLOURS.get(span.name, _FAULT_COLOUR) for span in spans]
                bars = build_bars(spans, colours, duration)
                rows.append(Row(dive.named(sensor.capitalize()), [bars], BARE_AXIS))
    return rows


def _build_table(sampled: Sequence[tuple[Shown, SensorStatistics]]) -> Table:
    rows = []
    for dive, statistics in sampled:
        for sensor, counts in statistics.status_counts.items():
            durations: Counter[str] = Counter()
            if changes := statistics.health.get(sensor):
                for start, end, name in changes.spans(dive.digest.duration):
                    durations.update({name: end - start})
            del durations["healthy"], durations["absent"]
            faults = ", ".join(f"{name} for {seconds:.1f} s" for name, seconds in durations.items())
            if counts:
                rejections = [counts[status] for status in _REJECTIONS]
                rows.append([dive.named(sensor.capitalize()), counts.total(), *rejections, faults])
    headings = [f"Rejected as {status.name.lower()}" for status in _REJECTIONS]
    return Table(["Sensor", "Samples", *headings, "Not healthy"], rows)
