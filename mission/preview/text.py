"""A review for the terminal: the tree, a sketch of the map, the estimates and the findings."""

import itertools
from collections.abc import Iterator, Sequence

import numpy as np

from mission.preview.review import Review
from mission.report.chart import plan_of
from mission.report.wording import clock
from mission.steps import Node
from mission.steps.surveys import search_for

MAX_STEPS = 60
COLUMNS, ROWS = 72, 18
CELL_HEIGHT = 2.0  # of a terminal's character, in its widths
MAX_SKETCHED = 5000  # corners of any one outline
FENCE_REACH = 6  # a fence this many times wider than the route is left off the sketch


def describe(review: Review) -> str:
    scenario = review.course.scenario
    nodes = list(itertools.islice(scenario.outline.descendants(), MAX_STEPS + 1))
    tree = [f"{timing(review, node):>9}  {'  ' * node.level}{node.label}" for node in nodes]
    tree[MAX_STEPS:] = [f"{'':>9}  and more"] * (len(nodes) > MAX_STEPS)
    figures = [f"  {name:<9}{text}" for name, text in estimates(review).items()]
    if caveat := uncertainty(review):
        figures.append(f"  {caveat}")
    heading = f"{scenario.name}: {scenario.spec.name}, {scenario.skill} skill"
    parts = [[heading], tree, list(_sketch(review)), figures, [*review.listed(), verdict(review)]]
    return "\n\n".join("\n".join(part) for part in parts if part)


def timing(review: Review, node: Node) -> str:
    """Say how long a step takes, unless it runs only if something goes wrong."""
    route = review.likely.route
    visit = route.visits.get(node.path)
    if visit is None:
        return ""
    if visit.stages and not route.stages[visit.stages[0]].passes:
        return "if needed"
    whole = any(search_for(n) and n not in route.found for n in (node, *node.descendants()))
    return "≤ " * whole + clock(visit.seconds + 0.5)


def estimates(review: Review) -> dict[str, str]:
    route, capacity = review.likely.route, review.course.spec.battery.capacity
    up_to = "up to " * review.upper_bound
    return {
        "time": up_to + clock(route.seconds + 0.5),
        "distance": f"{up_to}{route.length:,.1f} m",
        "deepest": f"{review.max_depth:.1f} m",
        "energy": f"{up_to}{review.energy:,.1f} Wh, {review.battery_share:.1%} of {capacity:,g} Wh",
    }


def uncertainty(review: Review) -> str:
    likely, (longest, energy) = review.likely.route, review.longest
    keys = dict.fromkeys(node.step.key for node in likely.uncertain if not search_for(node))
    caveats = ["A search counts its whole pattern, and may end far sooner."] * review.upper_bound
    if likely.found:
        whole = f"{clock(longest.seconds + 0.5)} and {energy:,.1f} Wh"
        caveats.append(f"If every search runs to its end, the dive takes {whole}.")
    if keys:
        caveats.append(f"What the vehicle meets will change these, in: {', '.join(keys)}.")
    return " ".join(caveats)


def verdict(review: Review) -> str:
    errors = len(review.errors)
    counts = {"error": errors, "warning": len(review.findings) - errors}
    listed = [f"{count:,} {kind}{'s' * (count > 1)}" for kind, count in counts.items() if count]
    return ("Failed" if errors else "Passed") + (f" with {' and '.join(listed)}" if listed else "")


def _sketch(review: Review) -> Iterator[str]:
    """Draw the plan in characters, with north up."""
    scenario = review.course.scenario
    plan = plan_of(scenario, [], [])
    route = np.array([scenario.launch.point, *(corner[:2] for corner in scenario.route.track())])
    size = np.ptp(route, axis=0).max()
    if size < 0.5:
        return
    shown = route
    if plan.fence and np.ptp(plan.fence, axis=0).max() < FENCE_REACH * size:
        shown = np.vstack([route, plan.fence])
    low, high = shown.min(axis=0), shown.max(axis=0)
    width = ((high - low) / (CELL_HEIGHT * (ROWS - 1), COLUMNS - 1)).max()
    cell = np.array([-CELL_HEIGHT * width, width])
    canvas = np.full(np.abs((high - low) / cell).round().astype(int) + 1, " ")
    legend = {}

    def draw(symbol: str, name: str, corners: Sequence[Sequence[float]], closed: bool) -> None:
        cells = (np.array([*corners, corners[0 if closed else -1]]) - (high[0], low[1])) / cell
        cells = cells[:: len(cells) // MAX_SKETCHED + 1]
        steps = int(min(2 * COLUMNS, np.abs(np.diff(cells, axis=0)).max() + 2))
        dots = np.linspace(cells[:-1], cells[1:], steps).reshape(-1, 2).round().astype(int)
        dots = dots[((dots >= 0) & (dots < canvas.shape)).all(axis=1)]
        canvas[*dots.T] = symbol
        if len(dots):
            legend[symbol] = name

    for ring in [plan.fence] if plan.fence else []:
        draw(".", "fence", ring, closed=True)
    for ring in plan.keep_out:
        draw("x", "keep out", ring, closed=True)
    for obstacle in plan.obstacles:
        draw("#", "obstacle", obstacle.outline, closed=True)
    draw("*", "route", route.tolist(), closed=False)
    draw("S", "start", [scenario.launch.point], closed=False)
    for point in {found.point for found in review.findings[:100] if found.point}:
        draw("!", "finding", [point], closed=False)
    yield from (f"  {''.join(row)}".rstrip() for row in canvas)
    key = ", ".join(f"{symbol} {name}" for symbol, name in legend.items())
    yield f"  {high[0] - low[0]:,.0f} m north by {high[1] - low[1]:,.0f} m east: {key}"
