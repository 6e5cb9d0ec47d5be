"""Following something that the sensors see, and searching for it when they do not."""

import math
from collections.abc import Callable, Generator, Iterable, Iterator

from mission.piloting.features import Feature
from mission.piloting.flight import Flight, Memory, StepFailed
from mission.piloting.following import fly_legs, while_turning
from mission.route.legs import Leg, offset, turn_legs
from vehicle.guidance import Point, along_and_across
from vehicle.progress import ProgressChecker
from vehicle.state import Array

LOST_AFTER = 3.0  # s without a sighting, after which it searches
GLIMPSE = 1.0  # s without a sighting, after which the vehicle stops
TERRAIN_HORIZON = 1.5  # m for which a feature is taken to run straight on
ON_STATION = 1.0  # m from the line, within which distance along it counts

# Ticks that end by saying whether something was found.
Finding = Generator[Array | None, None, bool]
# Gives the legs through some points, from the setpoint.
Router = Callable[[Iterable[Point]], Iterator[Leg]]


def clip_search(flight: Flight, corners: Iterable[Point]) -> Iterable[Point]:
    """Keep a search from the setpoint inside the zones, and clear of stated obstacles."""
    if flight.free_water is None:
        return corners
    uncertainty = flight.state.position_uncertainty
    return flight.free_water.clip_path(flight.setpoint.point, corners, flight.depth, uncertainty)


def search(
    flight: Flight,
    found: Callable[[], bool],
    turns: Iterable[float],
    pattern: Callable[[], Iterable[Leg]],
) -> Finding:
    """Turn on the spot by each angle, and then fly a pattern, until something is found."""

    def legs() -> Iterator[Iterable[Leg]]:
        yield from (turn_legs(flight.setpoint, turn) for turn in turns)
        yield pattern()

    if found():
        return True
    flight.note("search", "begun")
    for part in legs():
        for reference in fly_legs(flight, part, Memory()):
            if found():
                flight.note("search", "found")
                return True
            yield reference
    return False


def track(
    flight: Flight,
    feature: Feature,
    route: Router,
    like: Leg,
    length: float,
    radius: float,
    facing: Callable[[], float],
) -> Finding:
    """Follow a feature for `length` metres, at the speed and level of the leg `like`.

    It ends false if a search out to `radius` does not find the feature.
    """
    memory = flight.memory
    sway = flight.spec.axes.sway or math.inf
    progress = ProgressChecker([min(like.speed, sway, flight.max_speed)])
    unseen, before = math.inf, flight.point
    flight.interrupted = memory.entry is not None
    while memory.distance < length:
        if flight.interrupted and memory.entry is not None:
            flight.interrupted = False
            yield from fly_legs(flight, route([memory.entry.point]), Memory())
            feature.course, before = memory.entry.heading, flight.point
        if unseen > LOST_AFTER:
            flight.setpoint = flight.setpoint._replace(level=like.end.level)
            if not (
                yield from search(
                    flight,
                    lambda: feature.update_estimate(flight, lost=True),
                    feature.initial_turns if feature.point is None else feature.glances,
                    lambda: route(
                        clip_search(flight, feature.search(flight.setpoint.point, radius))
                    ),
                )
            ):
                return False
            unseen, before = 0.0, flight.point
        seen = feature.update_estimate(flight, lost=False)
        assert feature.point is not None
        start = offset(feature.point, feature.course + math.pi / 2, feature.aside)
        end, here = offset(start, feature.course, 1.0), flight.point
        along, across = along_and_across(flight.state.position, start, end)
        if seen:
            unseen = 0.0
        elif along > -ON_STATION:  # until then, it is still on its way to the last sighting
            unseen += flight.dt
        if abs(across) < ON_STATION:
            north, east = here[0] - before[0], here[1] - before[1]
            memory.distance += north * math.cos(feature.course) + east * math.sin(feature.course)
            memory.entry = like.end._replace(north=here[0], east=here[1], heading=feature.course)
        remaining = length - memory.distance + abs(across) * (not memory.entry)
        if progress.has_expired(flight.dt, remaining):
            raise StepFailed(f"no headway along the {feature.name} for {progress.timeout:g} s")
        before, heading = here, facing()
        flight.setpoint = like.end._replace(north=here[0], east=here[1], heading=heading)
        depth = flight.aim_for(like.end.level)
        speed = while_turning(flight, like.speed, feature.course, heading)
        depth, speed = flight.bottom_follower.look_ahead(
            like.end.level, depth, speed, feature.course, TERRAIN_HORIZON, feature.name != "wall"
        )
        # Out of sight of it, the vehicle waits where it was last seen.
        stop = unseen > GLIMPSE
        line = (offset(start, feature.course, -1.0), start) if stop else (start, end)
        yield flight.guidance.follow(flight.state, *line, depth, speed, heading, stop)
    flight.stop_here()
    return True
