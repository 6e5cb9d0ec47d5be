"""Line plots in a grid, which is all that these pages draw."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from mission.report.page import PALETTE
from skills.task.scoring import Traces
from vehicle.state import AXES

GUIDE = {"color": "#16212e", "dash": "dot", "width": 1.5}
PANEL_HEIGHT = 220


@dataclass(frozen=True)
class Line:
    name: str
    x: Any
    y: Any
    guide: bool = False  # a reference or a baseline, not a result


def panels(
    grid: Mapping[str, Sequence[Line]], x_title: str, columns: int = 1, log: bool = False
) -> dict[str, Any]:
    """Return one panel for each y title. Lines of one name share a colour and a legend entry."""
    rows = -(-len(grid) // columns)
    layout: dict[str, Any] = {
        "height": 110 + PANEL_HEIGHT * rows,
        "grid": {"rows": rows, "columns": columns, "pattern": "independent", "ygap": 0.22},
    }
    data: list[dict[str, Any]] = []
    names = list(dict.fromkeys(x.name for lines in grid.values() for x in lines if not x.guide))
    for number, (title, lines) in enumerate(grid.items(), start=1):
        axis = str(number) if number > 1 else ""
        layout[f"xaxis{axis}"] = {
            "title": {"text": x_title if number > len(grid) - columns else ""}
        }
        layout[f"yaxis{axis}"] = {"title": {"text": title}, "type": "log" if log else "linear"}
        for line in lines:
            style = (
                GUIDE if line.guide else {"color": PALETTE[names.index(line.name) % len(PALETTE)]}
            )
            data.append(
                {
                    "name": line.name,
                    "x": np.round(line.x, 2),
                    "y": np.round(line.y, 5),
                    "xaxis": f"x{axis}",
                    "yaxis": f"y{axis}",
                    "mode": "lines" if line.guide or len(line.x) > 50 else "lines+markers",
                    "line": {"width": 1.8, **style},
                    "legendgroup": line.name,
                    "showlegend": all(trace["name"] != line.name for trace in data),
                }
            )
    return {"data": data, "layout": layout}


def velocity_panel(
    flights: Mapping[str, Traces], axis: int, vehicle: int = 0
) -> dict[str, list[Line]]:
    """Return one axis's panel: the reference, and what each skill made of it."""
    unit, scale = ("m/s", 1.0) if axis < 3 else ("°/s", 180 / np.pi)
    first = next(iter(flights.values()))
    lines = [Line("reference", first.times, scale * first.references[:, vehicle, axis], guide=True)]
    lines += [Line(n, f.times, scale * f.velocities[:, vehicle, axis]) for n, f in flights.items()]
    return {f"{AXES[axis].replace('_', ' ')} ({unit})": lines}
