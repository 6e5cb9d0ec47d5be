"""The whole hull against a stated seabed that has relief, by the rules that guidance follows."""

import numpy as np

from mission.preview.course import Course, Samples
from mission.preview.findings import Findings
from mission.route.terrain import Terrain

SAMPLE_SPACING = 0.25  # m
MAX_SAMPLE_COUNT = 50_000  # a longer route is sampled more coarsely
NOTICEABLE_ALTITUDE_ERROR = 0.3  # m


def check_relief(course: Course, reported_legs: set[int]) -> Findings:
    """`reported_legs` already have an error for the seabed under the vehicle's centre."""
    terrain = Terrain(course.spec, course.limits, course.scenario.world)
    if not terrain.has_relief or not course.stages:
        return
    yield from _check_passage(course, terrain, reported_legs)

    legs = np.array(sorted(set(np.flatnonzero(course.stops).tolist()) - reported_legs), np.intp)
    ends = course.at(legs, np.ones(len(legs)))
    banks = terrain.sample_seabed(ends.points, terrain.bank_radius)
    rises = (ends.depths - terrain.compute_max_depths(banks)) * course.above_bottom[legs, 1]
    yield from course.worst(
        "warning",
        "seabed",
        legs,
        rises - NOTICEABLE_ALTITUDE_ERROR,
        ends.points,
        lambda row: f"ends {rises[row]:.1f} m above its altitude, to keep the hull off a bank",
    )
    if terrain.bank_radius > terrain.hull_radius:
        radius = terrain.bank_radius - course.tolerances[legs, None]
        near = terrain.sample_seabed(ends.points, np.maximum(radius, 0.0))
        yield from course.worst(
            "error",
            "seabed",
            legs,
            (ends.depths - near.shallowest) * ~course.above_bottom[legs, 1] * course.moves[legs],
            ends.points,
            lambda row: (
                f"ends beside a bank, and the supervisor stops {terrain.bank_radius:.2f} m from "
                "what the range beams see"
            ),
        )


def _check_passage(course: Course, terrain: Terrain, reported_legs: set[int]) -> Findings:
    samples = _sample_legs(course, terrain, reported_legs)
    by_altitude = course.above_bottom[samples.legs, 1]
    # A vehicle that follows the bottom climbs as far as it must, and one that rises waits to.
    depths = np.where(by_altitude, terrain.min_depth, course.compute_passing_depths(samples))
    seabed = terrain.sample_seabed(samples.points, terrain.hull_radius)
    excess = depths - terrain.compute_max_depths(seabed)
    # A leg is not blamed for seabed that it is only leaving.
    initial = excess[np.searchsorted(samples.legs, samples.legs)]
    excess *= (excess > initial + 0.01) | (samples.shares == 1)

    def describe(row: int) -> str:
        if by_altitude[row]:
            return f"finds too little water to pass, {max(0.0, seabed.shallowest[row]):.2f} m"
        return (
            f"brings its hull to seabed {seabed.shallowest[row]:.2f} m deep, at a depth of "
            f"{depths[row]:.2f} m"
        )

    yield from course.worst("error", "seabed", samples.legs, excess, samples.points, describe)


def _sample_legs(course: Course, terrain: Terrain, reported_legs: set[int]) -> Samples:
    """Sample evenly the legs that are deep enough to meet the shallowest seabed."""
    depths = np.array([max(stage.depths) for stage in course.stages])
    depths = np.where(course.above_bottom[:, 1], terrain.min_depth, depths)
    is_low = depths + max(terrain.clearance, terrain.min_altitude) > terrain.min_seabed_depth
    is_low[list(reported_legs)] = False
    spacing = max(SAMPLE_SPACING, course.lengths[is_low].sum() / MAX_SAMPLE_COUNT)
    return course.sample_evenly(is_low * (2 + (course.lengths / spacing).astype(np.intp)))
