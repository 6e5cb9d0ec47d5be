"""A scenario's stated world, as the return planner's input."""

from typing import TYPE_CHECKING

from vehicle.safety.free_space import KnownWater
from vehicle.safety.path_history import PathHistory
from vehicle.safety.return_planner import ReturnPlanner

if TYPE_CHECKING:
    from mission.route.planner import Stage
    from mission.scenario.schema import Scenario


def build_known_water(scenario: Scenario) -> KnownWater:
    """The default seabed does not count, so that a rehearsal returns as hardware would."""
    world, footprints = scenario.world, scenario.world.footprints()
    return KnownWater(
        world.bottom_depth if world.model_fields_set & {"depth", "grid"} else None,
        [footprint.outline for footprint in footprints],
        [footprint.top for footprint in footprints],
    )


def build_return_planner(scenario: Scenario) -> ReturnPlanner:
    has_overhead = scenario.failsafes.overhead is not None
    return ReturnPlanner(scenario.spec, scenario.limits, build_known_water(scenario), has_overhead)


def build_path_history(scenario: Scenario, stages: list[Stage]) -> PathHistory:
    """Return the path that the vehicle will have travelled after these planned stages."""
    history, start = PathHistory(), scenario.start
    history.record(start.north, start.east, start.depth)
    for stage in stages:
        if stage.passes:
            (north, east), (end_north, end_east) = stage.leg.start.point, stage.leg.end.point
            fraction = min(1.0, stage.passes)
            history.record(north, east, stage.depths[0])
            north, east = (
                north + fraction * (end_north - north),
                east + fraction * (end_east - east),
            )
            history.record(north, east, stage.depths[1])
    return history
