"""The report's plots against time. All have the same margins, so that their instants line up."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from mission.report.digest import Series
from mission.report.style import LIMIT_COLOUR, Shown
from vehicle.state import AXES

Trace = dict[str, Any]

MIN_HOVER_POINTS = 500  # of a line that has more
LIMIT_REACH = 3  # a depth limit this many times deeper than the dive is named, and not drawn


@dataclass
class Row:
    """One of a stack of plots that share their time axis."""

    title: str
    traces: list[Trace]
    axis: dict[str, Any] = field(default_factory=dict)


def stack(dives: Sequence[Shown], rows: Sequence[Row], row_height: int) -> dict[str, Any]:
    rows = [row for row in rows if row.traces]
    duration = max(1.0, *(dive.digest.duration for dive in dives))
    gap = min(20, row_height / 4) / (row_height * max(1, len(rows)))
    layout: dict[str, Any] = {
        "meta": "time",
        "height": row_height * len(rows) + 84,
        "margin": {"l": 170, "r": 16, "t": 36, "b": 44},
        "hovermode": "x unified",
        "showlegend": True,
        "annotations": [],
        "xaxis": {
            "title": {"text": "Time (s)"},
            "range": [0, duration],
            "autorangeoptions": {"minallowed": 0, "maxallowed": duration},
            "anchor": "free",
            "position": 0,
            "automargin": False,
            "zeroline": False,
            "showspikes": False,
            "exponentformat": "none",
            "hoverformat": ".1f",
        },
    }
    traces, listed = [], set()
    for number, row in enumerate(rows):
        suffix = str(number + 1) if number else ""
        top = 1 - number / len(rows)
        domain = [max(0.0, top - 1 / len(rows)), top - gap]
        fixed = {"domain": domain, "automargin": False, "fixedrange": True}
        layout[f"yaxis{suffix}"] = fixed | row.axis
        place = {"xref": "paper", "yref": "paper", "x": 0, "y": sum(domain) / 2, "xshift": -170}
        anchors = {"xanchor": "left", "yanchor": "middle", "align": "left", "showarrow": False}
        layout["annotations"].append({"text": row.title, **place, **anchors})
        for trace in row.traces:
            name = trace["name"]
            legend = {"legendgroup": name, "showlegend": name not in listed}
            traces.append(legend | trace | {"yaxis": f"y{suffix}"})
            listed.add(name)
    return {"data": traces, "layout": layout}


def depth_figure(dives: Sequence[Shown]) -> dict[str, Any]:
    deepest = max(0.5, *(np.nan_to_num(dive.digest.extreme("depth")) for dive in dives))
    shallowest = min(0.0, *(np.nan_to_num(dive.digest.extreme("depth", -1)) for dive in dives))
    depth, altitude = Row("Depth\nm", []), Row("Altitude\nm", [], {"rangemode": "tozero"})
    floor = deepest
    for dive in dives:
        plan = dive.digest.header.plan
        for row, name in (depth, "depth"), (altitude, "altitude"):
            row.traces += _line(dive, f"measured {name}", _get_state_label(dive), dive.shades.light)
            row.traces += _line(dive, name, _actual(dive), dive.shades.main, width=2)
        if plan.max_depth is not None and plan.max_depth > LIMIT_REACH * deepest:
            depth.title = f"Depth\nm; limit {plan.max_depth:g}"
        elif plan.max_depth is not None:
            depth.traces.append(_limit(dive, plan.max_depth))
            floor = max(floor, plan.max_depth)
        if plan.min_altitude is not None:
            altitude.traces.append(_limit(dive, plan.min_altitude))
    depth.axis = {"range": [1.08 * floor, shallowest - 0.04 * floor]}
    return stack(dives, [depth, altitude], 150)


def velocity_figure(dives: Sequence[Shown]) -> dict[str, Any]:
    rows = []
    for number, axis in enumerate(AXES):
        unit = "m/s" if number < 3 else "°/s"
        row = Row(f"{axis.replace('_', ' ').capitalize()}\n{unit}", [])
        for dive in dives:
            shades = dive.shades
            if len(dives) == 1:
                row.traces += _line(
                    dive, f"measured {axis}", _get_state_label(dive), shades.light, width=1
                )
            if dive.digest.bounded:
                asked = "Asked for, before limits"
                row.traces += _line(dive, f"requested {axis}", asked, "#cc79a7", dash="dot")
            row.traces += _line(dive, f"velocity {axis}", _actual(dive), shades.main, width=2)
            row.traces += _line(dive, f"reference {axis}", "Reference", shades.dark, width=1)
        rows.append(row)
    return stack(dives, rows, 110)


def thruster_figure(dives: Sequence[Shown]) -> dict[str, Any]:
    rows: dict[tuple[int, str], Row] = {}
    axis = {"range": [-1.1, 1.1], "tickvals": [-1, 0, 1]}
    for dive in dives:
        for number, thruster in enumerate(dive.digest.header.vehicle.thrusters):
            row = rows.setdefault((number, thruster.name), Row(thruster.name[:18], [], axis))
            row.traces += _line(dive, f"shadow {number}", "Shadow skill", dive.shades.light)
            row.traces += _line(dive, f"command {number}", "Command", dive.shades.main, width=1.2)
    return stack(dives, list(rows.values()), 76)


def energy_figure(dives: Sequence[Shown]) -> dict[str, Any]:
    energy, battery = Row("Energy used\nWh", []), Row("Battery\n%", [])
    for dive in dives:
        name = "Energy" if dive.digest.header.simulated else "Energy, estimated from the commands"
        energy.traces += _line(dive, "energy", name, dive.shades.main, width=2)
        battery.traces += _line(dive, "battery", "Battery", dive.shades.dark)
    return stack(dives, [energy, battery], 110)


def navigation_figure(dives: Sequence[Shown]) -> dict[str, Any]:
    row = Row("Horizontal error\nm", [], {"rangemode": "tozero"})
    for dive in dives:
        row.traces += _line(dive, "drift", "Estimate against truth", dive.shades.main, width=2)
        row.traces += _line(dive, "uncertainty", "Navigation's own bound", dive.shades.dark)
    return stack(dives, [row], 120)


def _actual(dive: Shown) -> str:
    return "True" if dive.digest.header.simulated else _get_state_label(dive)


def _get_state_label(dive: Shown) -> str:
    return "Measured" if dive.digest.header.format == 1 else "Estimated"


def _line(dive: Shown, key: str, name: str, colour: str, **line: Any) -> list[Trace]:
    """A trace of one series, or none if the log lacks it."""
    return build_line(dive, dive.digest.series.get(key), name, colour, **line)


def build_line(
    dive: Shown, series: Series | None, name: str, colour: str, **line: Any
) -> list[Trace]:
    if series is None:
        return []
    times, values = series.times.round(2), series.values.round(4)
    # Within a constant run, only enough points for the pointer to find one are kept.
    kept = np.ones(len(values), bool)
    kept[1:-1] = (values[1:-1] != values[:-2]) | (values[1:-1] != values[2:])
    kept[:: max(1, len(values) // MIN_HOVER_POINTS)] = True
    style = {"mode": "lines", "line": {"color": colour, "width": 1.5, **line}}
    return [{"name": dive.named(name), "x": times[kept], "y": values[kept], **style}]


def _limit(dive: Shown, value: float) -> Trace:
    line = {"color": LIMIT_COLOUR, "dash": "dash", "width": 1.5}
    ends = {"x": [0, dive.digest.duration], "y": [value, value]}
    return {"name": "Limit", "mode": "lines", "line": line, "hoverinfo": "skip", **ends}
