"""Checks of the way back: the charge that a return needs, and surfacing under an overhead."""

import numpy as np

from mission.preview.course import Course
from mission.preview.findings import Findings, Severity, finding
from vehicle.guidance import Guidance
from vehicle.safety.energy import charge_per_metre
from vehicle.state import Array

MAX_PLAN_COUNT = 6  # legs from whose ends a return is planned


def check_return_charge(course: Course, energies: Array) -> Findings:
    """Find where the `battery` failsafe would fire for the return's sake. `energies` are in Wh."""
    scenario, spec, failsafes = course.scenario, course.spec, course.scenario.failsafes
    charges = 1 - np.cumsum(energies * course.passes) / spec.battery.capacity
    if failsafes.battery.action == "warn" or charges.min(initial=1.0) < failsafes.battery.level:
        return  # `check_endurance` reports a mission that passes the fixed level
    depths = np.array([stage.depths[1] for stage in course.stages])
    usable = charges - failsafes.battery_reserve.level - charge_per_metre(spec, 2) * depths
    rate = charge_per_metre(spec, 0)
    max_distances = np.cumsum(course.lengths * np.minimum(course.passes, 1))
    at_risk = np.flatnonzero((rate * max_distances > usable) & (course.passes > 0))
    if not len(at_risk):
        return

    from mission.route.homing import build_path_history, build_return_planner  # imports shapely
    from vehicle.safety.return_planner import finish_planning

    # Half are evenly spread, and half have the least charge left after a straight return.
    straight = np.linalg.norm(course.ends[at_risk] - scenario.launch.point, axis=1)
    tightest = at_risk[np.argsort(usable[at_risk] - rate * straight)[: MAX_PLAN_COUNT // 2]]
    spread = at_risk[np.linspace(len(at_risk) - 1, 0, MAX_PLAN_COUNT // 2, False).astype(int)]
    planner = build_return_planner(scenario)
    for index in np.union1d(tightest, spread).tolist():
        path = build_path_history(scenario, course.stages[: index + 1]).points
        length = finish_planning(planner.plan_route(path)).length
        if rate * length > usable[index]:
            node, (north, east) = course.stages[index].node, course.ends[index].tolist()
            level = charges[index] - usable[index] + rate * length
            text = (
                f"{node.step.key} leaves {charges[index]:.0%} of the battery at north {north:z.1f},"
                f" east {east:z.1f}, and the failsafe keeps {level:.0%} for {length:,.0f} m home"
            )
            if length > 1.5 * np.hypot(north - scenario.start.north, east - scenario.start.east):
                text += ". A return leaves the path travelled only where `world` states the seabed"
            severity: Severity = "error" if scenario.expect.outcome == "success" else "warning"
            yield finding(scenario, severity, "battery", text, node.place, (north, east))
            return


def check_overhead(course: Course) -> Findings:
    failsafes = course.scenario.failsafes
    if failsafes.overhead is None:
        return
    distances = np.linalg.norm(course.ends - course.scenario.launch.point, axis=1)
    surfaces = ~course.above_bottom[:, 1] & (
        course.levels[:, 1] < Guidance(course.spec).surface_depth
    )
    yield from course.worst(
        "error",
        "overhead",
        np.arange(len(distances)),
        (distances - failsafes.opening) * surfaces,
        course.ends,
        lambda row: (
            f"surfaces under the overhead, {distances[row]:.1f} m from the launch point "
            f"(failsafes.opening is {failsafes.opening:g} m)"
        ),
    )
