"""The map and the 3D view. East runs to the right and north up; depth runs down."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from mission.report.digest import Track
from mission.report.style import LIMIT_COLOUR, Shown
from mission.report.wording import describe
from vehicle.log.header import Plan, Ring, Solid
from vehicle.state import Array

Trace = dict[str, Any]

MAX_CORNERS = 20_000  # of obstacles, the nearest to the track first
MAX_MARKS = 1000
VIEW_REACH = 6  # a route or fence this many times wider than the dive is left beyond the first view
HEIGHT = 520

_ROUTE_LINE = {"color": "#8793a1", "width": 2, "dash": "dash"}
_MARKS = {
    "safety": ("Safety action", "x", LIMIT_COLOUR),
    "payload": ("Payload", "diamond", "#009e73"),
    "operator": ("Operator", "square", "#7b4fa3"),
}


def plan_traces(plan: Plan) -> list[Trace]:
    """Draw obstacles, keep-out zones, the fence and the route from above."""
    limit = {"color": LIMIT_COLOUR, "width": 2}
    solid = {"fill": "toself", "fillcolor": "#aab4bf", "line": {"color": "#66727f", "width": 1}}
    zone = {"fill": "toself", "fillcolor": "rgba(192,28,40,0.12)", "line": limit}
    shapes: list[tuple[str, list[Ring], Trace]] = [
        ("Obstacle", [obstacle.outline for obstacle in plan.obstacles], solid),
        ("Keep out", plan.keep_out, zone),
        ("Fence", [plan.fence] if plan.fence else [], {"line": limit}),
    ]
    traces = [
        {"name": name, "mode": "lines", "hoverinfo": "skip", **_rings(rings), **style}
        for name, rings, style in shapes
        if rings
    ]
    if plan.route:
        north, east, _ = np.array(plan.route, dtype=float).round(3).T
        mode = "lines+markers" if len(north) <= 30 else "lines"
        marker = {"size": 7, "color": "white", "line": {"color": "#66727f", "width": 1.5}}
        # Browsers are slow to dash a long line.
        line = _ROUTE_LINE if len(north) <= 500 else _ROUTE_LINE | {"width": 1, "dash": "solid"}
        route = {"name": "Plan", "x": east, "y": north, "line": line, "marker": marker}
        traces.append(route | {"mode": mode, "hovertemplate": "%{y:.1f} N, %{x:.1f} E"})
    return traces


def map_layout() -> dict[str, Any]:
    return {
        "height": HEIGHT,
        "showlegend": True,
        "xaxis": {"title": {"text": "East (m)"}, "zeroline": False},
        "yaxis": {"title": {"text": "North (m)"}, "zeroline": False, "scaleanchor": "x"},
    }


def map_figure(dives: Sequence[Shown]) -> dict[str, Any]:
    plan = _plan(dives)
    traces = plan_traces(plan)
    for dive in dives:
        track, simulated = dive.digest.track, dive.digest.header.simulated
        timed = {
            "mode": "lines",
            "customdata": track.times,
            "hovertemplate": "%{y:.2f} N, %{x:.2f} E at %{customdata:.1f} s",
        }
        if simulated:
            estimate = {"x": track.estimated_east, "y": track.estimated_north}
            line = {"color": dive.shades.light, "width": 2}
            traces.append({"name": dive.named("Estimate"), "line": line, **estimate, **timed})
        name = dive.named("True track" if simulated else "Track")
        line = {"color": dive.shades.main, "width": 2.5}
        traces.append({"name": name, "x": track.east, "y": track.north, "line": line, **timed})
    traces += _marks(dives)
    layout = map_layout()
    layout["meta"] = "map"
    layout["yaxis"]["range"], layout["xaxis"]["range"] = _extent(dives, plan).tolist()
    return {"data": traces, "layout": layout}


def space_figure(dives: Sequence[Shown]) -> dict[str, Any]:
    plan = _plan(dives)
    deepest = max(1.0, *(np.nan_to_num(dive.digest.extreme("depth")) for dive in dives))
    north, east = _extent(dives, plan)
    lines = {"type": "scatter3d", "mode": "lines"}
    traces = [_prisms(plan.obstacles, 1.25 * deepest)] if plan.obstacles else []
    if plan.fence:
        ring = _rings([plan.fence])
        surface = {"z": np.zeros(len(ring["x"])), "line": {"color": LIMIT_COLOUR, "width": 3}}
        traces.append({"name": "Fence", "hoverinfo": "skip", **lines, **ring, **surface})
    if plan.route:
        y, x, z = np.array(plan.route, dtype=float).round(3).T
        line = _ROUTE_LINE | {"width": 2, "dash": "solid"}
        traces.append({"name": "Plan", "x": x, "y": y, "z": z, "line": line, **lines})
    for dive in dives:
        track = dive.digest.track
        traces.append(
            {
                "name": dive.named("Track"),
                "x": track.east,
                "y": track.north,
                "z": track.depth,
                "line": {"color": dive.shades.main, "width": 6},
                "hovertemplate": "%{y:.2f} N, %{x:.2f} E, %{z:.2f} m deep",
                **lines,
            }
        )
    marker = {"size": 5, "color": [dive.shades.dark for dive in dives]}
    cursor = {"mode": "markers", "marker": marker, "showlegend": False, "hoverinfo": "skip"}
    traces.append(lines | cursor | {"x": [], "y": [], "z": []})  # the last trace is the cursor's
    sides = np.array([np.ptp(east), np.ptp(north)])
    wide, long = np.maximum(sides / sides.max(), 0.25).tolist()
    scene = {
        "xaxis": {"title": {"text": "East (m)"}, "zeroline": False, "nticks": 6, "range": east},
        "yaxis": {"title": {"text": "North (m)"}, "zeroline": False, "nticks": 6, "range": north},
        "zaxis": {
            "title": {"text": "Depth (m)"},
            "nticks": 5,
            "range": [1.25 * deepest, -0.05 * deepest],
        },
        "aspectmode": "manual",
        "aspectratio": {"x": wide, "y": long, "z": 0.45},
        "camera": {
            "eye": {"x": 0.75, "y": -1.6, "z": 0.95},
            "center": {"x": -0.05, "y": 0, "z": -0.15},
        },
    }
    margin = {"l": 0, "r": 0, "b": 0}
    layout = {"height": HEIGHT, "scene": scene, "margin": margin, "uirevision": 1, "meta": "space"}
    return {"data": traces, "layout": layout}


def _plan(dives: Sequence[Shown]) -> Plan:
    """The first dive's plan, with as many of any dive's obstacles as a page can hold."""
    plans = [dive.digest.header.plan for dive in dives]
    obstacles = next((plan.obstacles for plan in plans if plan.obstacles), [])
    track = dives[0].digest.track
    if sum(len(obstacle.outline) for obstacle in obstacles) > MAX_CORNERS:
        path = np.nan_to_num(track.north + 1j * track.east)[:: len(track.north) // 200 + 1]
        obstacles = sorted(obstacles, key=lambda o: np.abs(path - complex(*o.outline[0])).min())
        corners = np.cumsum([len(obstacle.outline) for obstacle in obstacles])
        obstacles = obstacles[: np.searchsorted(corners, MAX_CORNERS)]
    route = plans[0].route[:: len(plans[0].route) // MAX_CORNERS + 1]
    return plans[0].model_copy(update={"obstacles": obstacles, "route": route})


def _extent(dives: Sequence[Shown], plan: Plan) -> Array:
    """Return the ranges of north and east that a first view shows."""
    tracks = (dive.digest.track for dive in dives)
    points = np.vstack([np.column_stack([track.north, track.east]) for track in tracks])
    points = points[np.isfinite(points).all(axis=1)]
    points = points if len(points) else np.zeros((1, 2))
    for outline in filter(None, [[point[:2] for point in plan.route], plan.fence]):
        if np.ptp(outline, axis=0).max() < VIEW_REACH * max(5.0, np.ptp(points, axis=0).max()):
            points = np.vstack([points, outline])
    margin = max(1.0, 0.06 * np.ptp(points, axis=0).max())
    return np.column_stack([points.min(axis=0) - margin, points.max(axis=0) + margin])


def _rings(rings: Iterable[Ring]) -> dict[str, Array]:
    """Close each ring, and join them with gaps between."""
    corners = [corner for ring in rings for corner in [*ring, ring[0], (np.nan, np.nan)]]
    north, east = np.array(corners).round(3).T
    return {"x": east, "y": north}


def _prisms(obstacles: Sequence[Solid], floor: float) -> Trace:
    """The sides of every obstacle as one mesh, cut off at the bottom of the view."""
    vertices: list[tuple[float, float, float]] = []
    faces: list[tuple[int, int, int]] = []
    for obstacle in obstacles:
        first, count = len(vertices), len(obstacle.outline)
        for corner, (north, east) in enumerate(obstacle.outline):
            bottom = max(obstacle.top, min(obstacle.bottom, floor))
            vertices += [(east, north, obstacle.top), (east, north, bottom)]
            this, following = first + 2 * corner, first + 2 * ((corner + 1) % count)
            faces += [(this, this + 1, following), (following, this + 1, following + 1)]
    mesh = dict(zip("xyzijk", [*np.round(vertices, 2).T, *np.array(faces).T], strict=True))
    return {"type": "mesh3d", "color": "#8793a1", "opacity": 0.3, "hoverinfo": "skip", **mesh}


def _marks(dives: Sequence[Shown]) -> list[Trace]:
    traces = []
    for kind, (name, symbol, colour) in _MARKS.items():
        marks = [
            (*_position(dive.digest.track, event.time), event.time, dive.named(describe(event)))
            for dive in dives
            for event in [event for event in dive.digest.events if event.kind == kind][:MAX_MARKS]
        ]
        if marks:
            north, east, times, texts = zip(*marks, strict=True)
            marker = {"symbol": symbol, "color": colour, "size": 10}
            hover = {"text": [text[:120] for text in texts], "hoverinfo": "text"}
            where = {"x": east, "y": north, "customdata": times}
            traces.append({"name": name, "mode": "markers", "marker": marker, **where, **hover})
    return traces


def _position(track: Track, time: float) -> list[float]:
    return [round(float(np.interp(time, track.times, x)), 3) for x in (track.north, track.east)]
