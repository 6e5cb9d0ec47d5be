"""The planned route as arrays, with a row for each leg, so that long routes check quickly."""

import math
from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mission.preview.findings import Finding, Severity, finding
from mission.route.legs import MIN_LENGTH
from mission.route.planner import Route
from mission.scenario.schema import Scenario
from mission.steps import Node
from mission.steps.surveys import search_for
from vehicle.navigation.drift import DriftForecast
from vehicle.state import Array

Indices = NDArray[np.intp]
Mask = NDArray[np.bool_]

CLIMB_SAMPLES = 8  # in a leg that changes depth
MAX_CROSSINGS = 300_000  # of a grid's lines in one direction; beyond it, some are skipped
RECKONING_STEP = 10.0  # m, over which the errors of the sensors are taken as constant
MAX_RECKONING_STEPS = 20  # in a leg


class Samples(NamedTuple):
    """Places along the legs."""

    legs: Indices
    shares: Array  # of the way along each one's leg
    points: Array  # north and east
    depths: Array
    bottoms: Array  # the depth of the seabed
    settled: Mask  # it has reached its leg's level


class Course:
    def __init__(self, scenario: Scenario, route: Route, has_gps: bool = True) -> None:
        """Without `has_gps`, no fix from the vehicle's receiver reaches the navigator."""
        self._has_gps = has_gps
        self.scenario, self.spec, self.route = scenario, scenario.spec, route
        self.limits = scenario.limits.for_vehicle(scenario.spec)
        self.stages = stages = route.stages
        legs = [stage.leg for stage in stages]
        poses = np.array(
            [
                (*pose.point, *pose.level, pose.heading)
                for leg in legs
                for pose in (leg.start, leg.end)
            ]
        ).reshape(-1, 2, 5)
        self.starts, self.ends = poses[:, 0, :2], poses[:, 1, :2]
        self.levels, self.above_bottom = poses[..., 2], poses[..., 3] > 0  # at the start and end
        self.headings = poses[:, 1, 4]
        self.turns = (self.headings - poses[:, 0, 4] + math.pi) % math.tau - math.pi
        self.lengths = np.linalg.norm(self.ends - self.starts, axis=1)
        self.climbs = np.array([stage.depths[1] - stage.depths[0] for stage in stages])  # m down
        self.seconds = np.array([stage.seconds for stage in stages])
        self.passes = np.array([stage.passes for stage in stages])
        self.tolerances = np.array([leg.tolerance for leg in legs])
        self.speeds = np.array([leg.speed for leg in legs])
        self.vertical_speeds = np.minimum([leg.vertical_speed for leg in legs], self.spec.ranges[2])
        self.dwells = np.array([leg.dwell for leg in legs])
        self.glides = np.array([leg.glide for leg in legs], bool)
        self.avoids = np.array([leg.avoid for leg in legs], bool)
        self.moves = self.lengths > MIN_LENGTH
        # Whether the vehicle has to reach each leg's end, and does not run on into the next.
        self.stops = np.ones(len(legs), bool)
        self.stops[:-1] = [not leg.runs_into(after) for leg, after in pairwise(legs)]
        self._guesses = {node for node in route.uncertain if not search_for(node)}

    def at(self, legs: Indices, shares: Array) -> Samples:
        """Return where the vehicle is meant to be, a share of the way along some legs."""
        points = self.starts[legs] + shares[:, None] * (self.ends - self.starts)[legs]
        bottoms = self.scenario.world.bottom_depth(*points.T) if len(legs) else np.zeros(0)
        levels = self.levels[legs]
        first, last = np.where(self.above_bottom[legs], bottoms[:, None] - levels, levels).T
        # Unless it glides, the vehicle changes level as soon as it can.
        climbing = np.abs(self.climbs) / np.maximum(self.vertical_speeds, 1e-9)
        spent = np.clip(climbing / np.maximum(self.seconds - self.dwells, 1e-9), 1e-9, 1.0)
        done = np.minimum(1.0, shares / np.where(self.glides, 1.0, spent)[legs])
        depths = np.maximum(0.0, first + done * (last - first))
        return Samples(legs, shares, points, depths, bottoms, done >= 1)

    def sample_evenly(self, counts: Indices) -> Samples:
        """Return `counts` samples on each leg, including its ends. A count is 0, or 2 or more."""
        return self.at(*_spread(counts))

    def compute_passing_depths(self, samples: Samples) -> Array:
        """Return the depths at which it passes seabed: guidance waits for a climb to be done."""
        legs = samples.legs
        levels = self.levels[legs, 1]
        final = np.where(self.above_bottom[legs, 1], samples.bottoms - levels, levels)
        waits = self.moves[legs] & ~self.glides[legs]
        return np.where(waits, np.minimum(samples.depths, np.maximum(0.0, final)), samples.depths)

    @cached_property
    def samples(self) -> Samples:
        """Enough places on every leg to find its deepest, and its nearest to the bottom."""
        legs, shares = _spread(np.where((self.climbs != 0) & self.moves, 1 + CLIMB_SAMPLES, 2))
        if (grid := self.scenario.world.grid) is not None:
            # The bottom bends only along rows, columns and the diagonals of cells.
            ends = (np.stack([self.starts, self.ends]) - (grid.north, grid.east)) / grid.spacing
            for first, last in (ends[..., 0], ends[..., 1], ends.sum(axis=-1)):
                crossing, share = _crossings(first, last, len(grid.depths) + len(grid.depths[0]))
                legs, shares = np.append(legs, crossing), np.append(shares, share)
        order = np.lexsort((shares, legs))
        return self.at(legs[order], shares[order])

    @cached_property
    def uncertainties(self) -> Array:
        """The navigator's radius of uncertainty at the end of each leg, without position fixes."""
        sensors, radii = self.spec.sensors, np.zeros(len(self.stages))
        position = DriftForecast(self.spec)
        for index, stage in enumerate(self.stages):
            leg = stage.leg
            if stage.passes:
                parts = min(MAX_RECKONING_STEPS, 1 + int(leg.length / RECKONING_STEP))
                step = complex(*leg.end.point) - complex(*leg.start.point)
                seconds = stage.seconds * stage.passes / parts
                for _ in range(parts):
                    position.advance(step / parts, seconds)
                afloat = leg.end.level.metres == 0 and (leg.dwell or leg.start.level.metres == 0)
                if sensors.gps and self._has_gps and afloat:
                    position.apply_fix(sensors.gps.noise)
            radii[index] = position.uncertainty
        return radii

    def worst(
        self,
        severity: Severity,
        subject: str,
        legs: Indices,
        excess: Array,
        points: Array,
        describe: Callable[[int], str],
    ) -> Iterator[Finding]:
        """Report, for each step, the row whose `excess` is greatest, if that is above zero.

        Each row belongs to one of `legs` and lies at one of `points`. `describe` is given the row.
        """
        rows = np.flatnonzero(excess > 1e-6)
        worst: dict[Node, int] = {}
        faulty: dict[Node, set[int]] = {}
        for row in rows[np.argsort(-excess[rows].round(6), kind="stable")].tolist():
            node = self.stages[legs[row]].node
            worst.setdefault(node, row)
            faulty.setdefault(node, set()).add(int(legs[row]))
        for node, row in worst.items():
            north, east = points[row].tolist()
            others = len(faulty[node]) - 1
            text = f"{node.step.key} {describe(row)}, at north {north:z.1f}, east {east:z.1f}"
            text += f" (the worst of {others + 1:,} legs)" if others else ""
            if node in self._guesses:
                text += ", if it goes as guessed"
            grade = "warning" if node in self._guesses else severity
            yield finding(self.scenario, grade, subject, text, node.place, (north, east))


def _numbered(counts: Indices) -> tuple[Indices, Indices]:
    """Repeat each index as often as `counts` says, and number its repeats from zero."""
    indices = np.repeat(np.arange(len(counts)), counts)
    return indices, np.arange(len(indices)) - (np.cumsum(counts) - counts)[indices]


def _spread(counts: Indices) -> tuple[Indices, Array]:
    """Return the leg and the fraction of each sample, for `counts` even samples on each leg."""
    legs, indices = _numbered(counts)
    return legs, indices / (counts[legs] - 1)


def _crossings(first: Array, last: Array, most: int) -> tuple[Indices, Array]:
    """Return the legs and shares at which a figure passes a whole number from 0 to `most`."""
    low = np.ceil(np.minimum(first, last)).clip(0, most + 1)
    counts = (np.ceil(np.maximum(first, last)).clip(0, most + 1) - low).astype(np.intp)
    stride = int(counts.sum()) // MAX_CROSSINGS + 1
    legs, places = _numbered(-(-counts // stride))
    return legs, (low[legs] + stride * places - first[legs]) / (last - first)[legs]
