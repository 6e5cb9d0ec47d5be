"""What a scenario puts on the map."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from vehicle.log.header import Plan, Solid, Step
from vehicle.safety.limits import Limits, outline

if TYPE_CHECKING:
    from mission.scenario.schema import Scenario


def plan_of(
    scenario: Scenario,
    steps: Sequence[Step],
    route: Sequence[tuple[float, float, float | None]],
    simulated: bool = True,
    limits: Limits | None = None,
) -> Plan:
    """Join a mission's steps and route to its limits, and in simulation to its obstacles."""
    limits, world = limits or scenario.limits.for_vehicle(scenario.spec), scenario.world
    return Plan(
        steps=list(steps),
        route=list(route),
        fence=[] if limits.fence is None else outline(limits.fence),
        keep_out=[outline(zone) for zone in limits.keep_out],
        obstacles=[
            Solid(
                outline=footprint.outline.round(3).tolist(),
                top=footprint.top,
                bottom=float(world.bottom_depth(*footprint.outline.mean(axis=0))),
            )
            for footprint in (world.footprints() if simulated else [])
        ],
        max_depth=limits.max_depth,
        min_altitude=limits.min_altitude,
        on_abort=scenario.failsafes.abort_description,
    )
