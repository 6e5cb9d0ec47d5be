"""The mission against the vehicle: its speeds, thrust, buoyancy and endurance."""

import math
from collections.abc import Iterator

import numpy as np

from mission.preview.course import Course
from mission.preview.effort import Effort
from mission.preview.findings import Findings, Severity, finding
from mission.report.wording import clock
from mission.route.legs import compute_station_radius
from mission.route.planner import Route
from mission.route.timing import TURNING_DRIFT_RATIO
from mission.scenario.schema import Scenario
from mission.steps import Node
from mission.steps.actions import Velocity
from mission.steps.stations import Dive, Surface
from mission.steps.transits import Path
from vehicle.files.models import Place
from vehicle.guidance import compute_stable_speed
from vehicle.state import AXES

HIGH_STRAIN = 0.5  # of the thrust: holding against a current with more draws a warning
ENERGY_MARGIN = 1.08  # times the estimated energy, which the battery must give
ESTIMATE_ERROR = 0.15  # the share by which time and energy may exceed their estimates


def check_speeds(scenario: Scenario) -> Findings:
    spec, limit = scenario.spec, scenario.limits.max_speed or math.inf
    for node in scenario.outline.descendants():
        for axis, asked, place in _speeds_of(node):
            most = getattr(spec.axes, axis) or (axis == "surge" and spec.axes.sway) or 0.0
            turns = axis.endswith("rate")
            unit = "°/s" if turns else " m/s"
            severity: Severity = "warning"
            if asked and not most:
                cause = f"{spec.name} does not control {axis}"
            elif abs(asked) > most:
                severity = "warning" if turns else "error"
                cause = f"{spec.name} has a {axis} range of {most:g}{unit}"
            elif abs(asked) > limit and not turns:
                cause = f"max_speed is {limit:g} m/s"
            else:
                continue
            text = f"{node.step.key} asks for a {place[-1]} of {asked:g}{unit}, and {cause}"
            yield finding(scenario, severity, "speed", text, place)


def _speeds_of(node: Node) -> Iterator[tuple[str, float, Place]]:
    """Yield the axis, value and place of each speed in a step; of waypoints, the greatest."""
    step, place = node.step, (*node.place, node.step.key)
    if isinstance(step, Velocity):
        yield from ((axis, getattr(step, axis) or 0.0, (*place, axis)) for axis in AXES)
    if isinstance(speed := getattr(step, "speed", None), float):
        yield "heave" if isinstance(step, Dive | Surface) else "surge", speed, (*place, "speed")
    if isinstance(step, Path):
        speeds = [waypoint.speed or 0.0 for waypoint in step.waypoints]
        yield "surge", max(speeds), (*place, "waypoints", int(np.argmax(speeds)), "speed")


def check_thrust(course: Course, effort: Effort) -> Findings:
    spec, legs = course.spec, np.arange(len(course.stages))
    if spec.net_buoyancy < 0:
        # On a tether it can be hauled back.
        severity: Severity = "warning" if course.limits.tether else "error"
        text = (
            f"{spec.name} has negative buoyancy, {spec.net_buoyancy:.1f} N: it sinks if it loses "
            "power. Trim it to float, and correct its file"
        )
        yield finding(course.scenario, severity, "buoyancy", text, ("vehicle",))
    holding, headway, moving = effort.holding_strain, effort.headway_strain, effort.moving_strain

    def name_current(row: int) -> str:
        return f"current of {effort.currents[row]:.2f} m/s"

    def describe_strain(row: int) -> str:
        if holding[row] > 1:
            text = (
                f"needs {holding[row]:.0%} of the thrust just to hold against current and buoyancy"
            )
            return text + (f", in a {name_current(row)}" if effort.currents[row] else "")
        return (
            f"needs {holding[row]:.0%} of the thrust to hold against a {name_current(row)}, "
            "which leaves too little for steering and headway"
        )

    yield from course.worst("error", "thrust", legs, headway - 1, course.ends, describe_strain)
    stable_speed = compute_stable_speed(spec)
    instability = effort.surge_flows - stable_speed
    yield from course.worst(
        "error",
        "thrust",
        legs,
        np.where(headway > 1, 0.0, instability),
        course.ends,
        lambda row: (
            f"holds against a {name_current(row)}, and {spec.name}, which does not control pitch, "
            f"pitches over above {stable_speed:.2f} m/s through the water"
        ),
    )

    def describe_load(row: int) -> str:
        against = f" against a {name_current(row)}" if effort.currents[row] else ""
        if moving[row] > 1:
            return (
                f"needs {moving[row]:.0%} of the thrust{against}, so it will be slower than planned"
            )
        return (
            f"needs {holding[row]:.0%} of the thrust to hold{against}, so a gust may carry it off"
        )

    load = np.maximum(moving - 1, (holding - HIGH_STRAIN) * (effort.currents > 0))
    is_refused = (headway > 1) | (instability > 0)
    yield from course.worst(
        "warning", "thrust", legs, load * ~is_refused, course.ends, describe_load
    )
    if not spec.axes.sway:
        yield from _check_headings(course, effort)


def _check_headings(course: Course, effort: Effort) -> Findings:
    """A vehicle without sway drifts with the current while it turns to a stated heading."""
    spec, legs = course.spec, np.arange(len(course.stages))
    has_heading = np.array(
        [stage.leg.heading_tolerance < math.inf for stage in course.stages], bool
    )
    drift = has_heading * effort.currents * math.pi / (spec.ranges[5] or math.inf)
    max_drift = TURNING_DRIFT_RATIO * compute_station_radius(spec)
    yield from course.worst(
        "error" if drift.max(initial=0.0) > max_drift else "warning",
        "thrust",
        legs,
        drift - course.tolerances.clip(max=max_drift / 2),
        course.ends,
        lambda row: (
            f"turns to a heading in a current of {effort.currents[row]:.2f} m/s, and {spec.name}, "
            f"which has no sway, drifts up to {drift[row]:.1f} m meanwhile"
        ),
    )


def check_endurance(scenario: Scenario, route: Route, energy: float) -> Findings:
    failsafes, capacity = scenario.failsafes, scenario.spec.battery.capacity
    # A dive that is meant to be cut short, as for a battery swap, says so in `expect`.
    severity: Severity = "error" if scenario.expect.outcome == "success" else "warning"
    warns = failsafes.battery.action == "warn"
    level = max(failsafes.battery_reserve.level, 0.0 if warns else failsafes.battery.level)
    usable = capacity * (1 - level)
    text = (
        f"the mission needs about {energy:,.1f} Wh, and the battery gives {usable:,.1f} Wh before "
        f"its failsafe at {level:.0%}"
    )
    if energy * ENERGY_MARGIN > usable:
        if energy <= usable:
            text += ", too little for the error of that estimate"
        if severity == "error":
            text += ". Shorten it, or to go on after a battery swap say `expect: aborted`"
        else:
            text += ". After a battery swap, go on with `run --resume`"
        yield finding(scenario, severity, "battery", text, ("mission",))
    elif energy * (1 + ESTIMATE_ERROR) > usable:
        yield finding(scenario, "warning", "battery", text, ("mission",))

    allowed = failsafes.mission_time.after or math.inf
    if route.seconds * (1 + ESTIMATE_ERROR) > allowed:
        text = f"the mission takes about {clock(route.seconds)}, and is allowed {clock(allowed)}"
        grade = severity if route.seconds > allowed else "warning"
        yield finding(scenario, grade, "time", text, ("failsafes", "mission_time"))
    for node in dict.fromkeys(route.overdue):
        text = f"{node.label} will run out of time, and fail"
        yield finding(scenario, "warning", "time", text, node.place)
    for index, fault in enumerate(scenario.faults):
        if fault.at > route.seconds and not route.uncertain:
            text = f"{fault.key} at {fault.at:g} s comes after the planned {route.seconds:.0f} s"
            yield finding(scenario, "warning", "fault", text, ("faults", index))
