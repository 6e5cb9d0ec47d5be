"""When a search would end, if the scenario's world is right about what there is to find."""

import math
from collections.abc import Sequence

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from mission.route.planner import Stage
from physics.scene.obstacles import Pipe
from physics.scene.world import World
from vehicle.conditions import AnyOf, Condition, Detected
from vehicle.spec import VehicleSpec

LOOK_INTERVAL = 0.2  # s
MAX_LOOKS = 10_000  # on one leg


def first_holds(
    until: Condition, stages: Sequence[Stage], world: World, spec: VehicleSpec
) -> float:
    """Return the seconds after launch at which a condition first holds; infinity if not known."""
    if isinstance(until, AnyOf):
        return min(first_holds(part, stages, world, spec) for part in until.of)
    if isinstance(until, Detected):
        return _first_sighting(until, stages, world, spec)
    due = until.due(stages[0].begins if stages else 0.0)
    return math.inf if due is None else due


def _first_sighting(
    sought: Detected, stages: Sequence[Stage], world: World, spec: VehicleSpec
) -> float:
    """Nothing is taken to hide anything else."""
    detector = spec.sensors.detector
    assert detector is not None
    reach = min(detector.range, sought.within or math.inf)
    targets = [target for target in world.targets if sought.target in (None, target.name)]
    things: list[shapely.Geometry] = [shapely.Point(world.place_of(target)) for target in targets]
    if sought.target in (None, "pipe"):
        pipes = [shape for shape in world.obstacles if isinstance(shape, Pipe)]
        things += [shapely.LineString(world.pipe_axis(pipe)) for pipe in pipes]
    nearby = shapely.STRtree(things)
    for stage in stages:
        line = shapely.LineString([stage.leg.start.point, stage.leg.end.point])
        near = nearby.geometries[nearby.query(line.envelope, "dwithin", reach)]
        shares = [_first_look(stage, thing, reach, spec) for thing in near]
        if (share := min(shares, default=math.inf)) <= 1:
            return stage.begins + share * stage.seconds
    return math.inf


def _first_look(stage: Stage, thing: BaseGeometry, reach: float, spec: VehicleSpec) -> float:
    """Return the share of a leg at which the nearest point of a thing comes into view."""
    leg, detector = stage.leg, spec.sensors.detector
    assert detector is not None
    looks = min(MAX_LOOKS, 2 + int(stage.seconds / LOOK_INTERVAL))
    shares, eyes = np.linspace(0, 1, looks), np.linspace(leg.start.point, leg.end.point, looks)
    is_pipe = isinstance(thing, shapely.LineString)
    nearest = thing.interpolate(thing.project(shapely.points(eyes))) if is_pipe else thing
    north, east, depth = shapely.get_coordinates(nearest, include_z=True).T
    offsets = (north + 1j * east - eyes @ (1, 1j)) * np.exp(-1j * leg.end.heading)
    below = depth - np.interp(shares, (0, stage.climbing_share(spec.ranges[2])), stage.depths)
    ahead = np.abs(np.angle(offsets, deg=True)) <= detector.field_of_view / 2
    seen = ahead & (np.hypot(np.abs(offsets), below) < reach)
    return float(shares[seen].min(initial=math.inf))
