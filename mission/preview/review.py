"""Every check of a scenario that needs no flight."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from mission.preview.abilities import ENERGY_MARGIN, check_endurance, check_speeds, check_thrust
from mission.preview.course import Course
from mission.preview.effort import Effort, estimate_effort
from mission.preview.findings import Finding, Findings
from mission.preview.forecast import forecast, way_to
from mission.preview.levels import Levels
from mission.preview.returning import check_overhead, check_return_charge
from mission.preview.skill import check_skill
from mission.preview.targets import check_targets
from mission.preview.waves import check_waves
from mission.route.planner import Route
from mission.running.progress import starting_point
from mission.scenario.loading import load_scenario
from mission.scenario.schema import Scenario
from mission.steps.surveys import search_for
from mission.tree.bookmark import Bookmark
from vehicle.errors import InputError, VehicleError

MAX_LISTED = 20
FIX_ERROR_RATIO = 1.5  # the uncertainty at which regular fixes keep a position, over their noise


class Estimate(NamedTuple):
    route: Route
    energy: float  # Wh

    def as_json(self) -> dict[str, float]:
        return {
            "duration": round(self.route.seconds, 1),
            "distance": round(self.route.length, 2),
            "energy": round(self.energy, 3),
        }


@dataclass(frozen=True)
class Review:
    """The estimates are for a dive in which nothing goes wrong."""

    course: Course  # every leg as it is written
    findings: list[Finding]  # errors first
    likely: Estimate
    longest: Estimate  # with every search flown to its end

    @property
    def errors(self) -> list[Finding]:
        return [found for found in self.findings if found.severity == "error"]

    @property
    def passed(self) -> bool:
        return not self.errors

    @property
    def duration(self) -> float:
        return self.likely.route.seconds

    @property
    def energy(self) -> float:
        return self.likely.energy

    @property
    def battery_share(self) -> float:
        return self.energy / self.course.spec.battery.capacity

    @property
    def max_depth(self) -> float:
        samples = self.course.samples
        flown = samples.depths[self.course.passes[samples.legs] > 0]
        return float(flown.max(initial=self.course.scenario.start.depth))

    @property
    def upper_bound(self) -> bool:
        """Whether the estimates count the whole pattern of a search that may end early."""
        route = self.likely.route
        return sum(bool(search_for(node)) for node in route.uncertain) > len(route.found)

    def listed(self, flying_anyway: bool = False) -> list[str]:
        """Return the findings as lines, and no more of them than anyone would read."""
        more = len(self.findings) - MAX_LISTED
        shown = self.findings[:MAX_LISTED]
        lines = [str(found.as_warning() if flying_anyway else found) for found in shown]
        return lines + [f"and {more:,} more: `divetree check --json` lists all"] * (more > 0)

    def refuse_errors(self) -> None:
        if not self.passed:
            raise VehicleError("\n".join(["the scenario fails its checks", *self.listed()]))

    def as_json(self) -> dict[str, Any]:
        scenario = self.course.scenario
        return {
            "format": 1,
            "name": scenario.name,
            "vehicle": scenario.spec.name,
            "passed": self.passed,
            **self.likely.as_json(),
            "max_depth": round(self.max_depth, 3),
            "battery_share": round(self.battery_share, 5),
            "upper_bound": self.upper_bound,
            "longest": self.longest.as_json(),
            "uncertain": [node.path for node in dict.fromkeys(scenario.route.uncertain)],
            "findings": [found._asdict() for found in self.findings],
        }


def check_scenario(
    scenario: Scenario | Path | str,
    out: Path | str | None = None,
    *,
    start: str | None = None,
    resume: Path | str | None = None,
    real: bool = False,
    fix_noise: float | None = None,
) -> Review:
    """Check a scenario and its skills. `out` names a page to write the map to.

    With `real` it is judged as a dive on hardware would be, but no vehicle is contacted.
    `fix_noise` is then the standard deviation in metres of the link's position fixes, if any.
    """
    if out is not None and Path(out).suffix.lower() not in (".html", ".htm"):
        raise InputError("the map is a page: give it a name that ends in .html", out)
    if not isinstance(scenario, Scenario):
        scenario = load_scenario(scenario)
    check_skill(scenario)
    reviewed = review(scenario, real, starting_point(scenario, start, resume), fix_noise)
    if out is not None:
        from mission.preview.page import write_preview

        write_preview(reviewed, Path(out))
    return reviewed


def read_fix_noise(link_path: Path | str | None) -> float | None:
    """Return the standard deviation of the position fixes that a link file states, if any."""
    if link_path is None:
        return None
    from hardware import load_link

    fixes = load_link(link_path).navigation.fixes
    return fixes.noise if fixes else None


def review(
    scenario: Scenario,
    hardware: bool = False,
    start: Bookmark | None = None,
    fix_noise: float | None = None,
) -> Review:
    """Check a scenario, and the way from the launch point to a later `start`.

    For `hardware`, a seabed counts only if the scenario states it, no search ends early, and the
    only position fixes are the link's, whose standard deviation is `fix_noise`.
    """
    fix_error = math.inf if fix_noise is None else FIX_ERROR_RATIO * fix_noise
    if not hardware:
        source = scenario.world.tracker or scenario.world.usbl
        fix_error = FIX_ERROR_RATIO * source.noise if source else math.inf
    has_gps = not hardware or fix_noise is not None
    course = Course(scenario, scenario.route, has_gps)
    effort = estimate_effort(course)

    def estimate(route: Route) -> Estimate:
        other = course if route is course.route else Course(scenario, route)
        energies = (effort if other is course else estimate_effort(other)).energy
        return Estimate(route, float(energies @ other.passes))

    likely = estimate(forecast(scenario, finding=not hardware))
    longest = estimate(forecast(scenario, finding=False)) if likely.route.found else likely
    findings = [
        *_check_legs(course, effort, hardware, fix_error),
        *check_speeds(scenario),
        *check_return_charge(course, ENERGY_MARGIN * effort.energy),
        *check_endurance(scenario, *longest),
    ]
    if scenario.world.targets or not hardware:
        findings += check_targets(scenario)
    if start is not None:
        known, way = set(findings), Course(scenario, way_to(scenario, start), has_gps)
        findings += [
            found._replace(text=f"going on from the launch point, {found.text}")
            for found in _check_legs(way, estimate_effort(way), hardware, fix_error)
            if found not in known
        ]
    findings.sort(key=lambda found: (found.severity, found.file or "", found.line or 0))
    return Review(course, findings, likely, longest)


def _check_legs(course: Course, effort: Effort, hardware: bool, fix_error: float) -> Findings:
    world, limits = course.scenario.world, course.limits
    bottom_known = not hardware or bool(world.model_fields_set & {"depth", "grid"})
    levels = Levels(course, bottom_known)
    yield from levels.check_depths()
    yield from levels.check_heights()
    yield from check_overhead(course)
    yield from check_thrust(course, effort)
    yield from check_waves(course)
    if limits.fence or limits.keep_out or limits.tether or world.obstacles or world.tank:
        from mission.preview.boundaries import check_boundaries  # shapely is slow to import

        yield from check_boundaries(course, fix_error)
