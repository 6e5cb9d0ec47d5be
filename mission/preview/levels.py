"""The route against the depth limits, the seabed and the DVL's range."""

from collections.abc import Callable

import numpy as np

from mission.preview.course import Course, Mask
from mission.preview.findings import Findings, Severity
from mission.preview.seabed import check_relief
from mission.route.legs import LEVEL_TOLERANCE
from vehicle.safety.envelope.law import VERTICAL_STANDOFF
from vehicle.state import Array

# The supervisor stops this short of a limit. A level nearer than that by most of its tolerance is
# reached only by luck.
TOO_NEAR = VERTICAL_STANDOFF - LEVEL_TOLERANCE / 2

Words = Callable[[int], str]  # for a sample, by its row


class Levels:
    """Without a known bottom, only what follows from the levels as written is checked."""

    def __init__(self, course: Course, bottom_known: bool) -> None:
        self._course, self._bottom_known = course, bottom_known
        self._samples = samples = course.samples
        self._heights = samples.bottoms - course.compute_passing_depths(samples)
        self._by_altitude = course.above_bottom[samples.legs, 1]
        self._depth_known = bottom_known | (samples.settled & ~self._by_altitude)
        self._height_known = bottom_known | (samples.settled & self._by_altitude)
        self._firsts = np.searchsorted(samples.legs, samples.legs)  # of each sample's leg

    def check_depths(self) -> Findings:
        spec, limits, depths = self._course.spec, self._course.limits, self._samples.depths

        def deep(row: int) -> str:
            return f"goes to a depth of {depths[row]:.2f} m"

        deepest = limits.max_depth or np.inf
        name = f"max_depth {deepest:g} m"
        if deepest == spec.rating.depth:
            name = f"the rated depth of {spec.name}, {deepest:g} m"
        excess = self._own(depths - deepest, self._depth_known)
        yield from self._limit("max_depth", excess, name, deep)
        if limits.min_depth:
            excess = self._own(limits.min_depth - depths, self._depth_known)
            yield from self._limit("min_depth", excess, f"min_depth {limits.min_depth:g} m", deep)

    def check_heights(self) -> Findings:
        course, heights = self._course, self._heights
        legs, fractions, _, _, bottoms, settled = self._samples

        def high(row: int) -> str:
            return f"is {heights[row]:.2f} m above the seabed"

        def water(row: int) -> str:
            return f"in {bottoms[row]:.2f} m of water"

        aground = self._own(course.spec.hull.height / 2 - heights, self._height_known)
        yield from self._report(
            "error", "seabed", aground, lambda row: f"runs into the seabed {water(row)}"
        )
        asked = course.levels[legs, 1]
        too_high = (asked - bottoms) * (self._by_altitude & settled & self._bottom_known)
        # On the way it crosses a shoal at the surface, which only an overhead forbids.
        is_fatal = (fractions == 1) & course.stops[legs] | bool(course.scenario.failsafes.overhead)
        severity: Severity = "error" if (too_high[is_fatal] > 0).any() else "warning"
        yield from self._report(
            severity,
            "seabed",
            too_high * (is_fatal | (severity == "warning")),
            lambda row: f"asks for an altitude of {asked[row]:g} m {water(row)}",
        )

        afloat = self._height_known & ~np.isin(legs, legs[aground > 0])
        lowest = course.limits.min_altitude or 0.0
        low = self._own(lowest - heights, afloat)
        yield from self._limit("min_altitude", low, f"min_altitude {lowest:g} m", high)
        if self._bottom_known:
            yield from check_relief(course, set(legs[(aground > 0) | (low > 1e-6)].tolist()))

        dvl = course.spec.sensors.dvl
        blind = np.maximum(heights - dvl.max_range, (dvl.min_range - heights) * (low <= 0))
        lock = f"the DVL keeps bottom lock only from {dvl.min_range:g} to {dvl.max_range:g} m"
        yield from self._report(
            "warning" if course.scenario.failsafes.dvl_loss.action == "warn" else "error",
            "dvl",
            blind * (afloat & settled & (self._by_altitude | course.moves[legs])),
            lambda row: f"{high(row)}, and {lock}",
        )

    def _own(self, excess: Array, known: Mask) -> Array:
        """A leg answers for where it goes, and not for a breach that it is only leaving."""
        own = self._samples.settled | (excess > excess[self._firsts] + 1e-6)
        return np.where(known & own, excess, -np.inf)

    def _limit(self, subject: str, excess: Array, name: str, figure: Words) -> Findings:
        if excess.max(initial=0.0) > 1e-6:
            return self._report("error", subject, excess, lambda r: f"{figure(r)}, beyond {name}")
        short = f"the supervisor stops {VERTICAL_STANDOFF:g} m short of {name}"
        near = excess + TOO_NEAR
        return self._report("warning", subject, near, lambda row: f"{figure(row)}, and {short}")

    def _report(self, severity: Severity, subject: str, excess: Array, words: Words) -> Findings:
        samples = self._samples
        return self._course.worst(severity, subject, samples.legs, excess, samples.points, words)
