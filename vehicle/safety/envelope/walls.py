"""Every limit on position, reduced to the flat walls that stand nearest each vehicle."""

import math

import numpy as np

from vehicle.compiled import compiled
from vehicle.frames import quaternion_of, to_world
from vehicle.navigation.estimate import (
    ATTITUDE,
    FIX_AGE,
    POSITION,
    RANGES,
    RANGES_AGE,
    SEABED_DEPTH,
    SEABED_SLOPE,
    UNCERTAINTY,
    VELOCITY,
    VELOCITY_AGE,
)
from vehicle.safety.envelope.law import (
    FENCE,
    HORIZONTAL_STANDOFF,
    MAX_DEPTH,
    MIN_ALTITUDE,
    MIN_DEPTH,
    OBSTACLE,
    TETHER,
    VERTICAL_STANDOFF,
)
from vehicle.safety.envelope.motion import Motion
from vehicle.state import Array, Records

SECTORS = 16  # of the compass: only the nearest upright wall in each is kept
WALLS = SECTORS + 5
FLOOR, SLOPE, DEEPEST, CEILING, TETHER_END = range(SECTORS, WALLS)
MAX_UNMEASURED_TIME = 3.0  # s without a velocity or a fix
ECHOES = 96
ECHO_MEMORY = 20.0  # s: a post can hide between two beams, or beside the fan
ECHO_SPACING = 0.15  # m: a nearer echo replaces an old one
HULL_GAP = 0.1  # m kept under the lowest point of a tilted hull

# A row of `walls`: the world-frame direction toward it, how far the vehicle may go that way (inf
# for no wall), the part of that which references leave unused, and what to log.
NORMAL, ROOM, STANDOFF, CAUSE, READING, LIMIT = 0, 3, 4, 5, 6, 7
SURROUNDINGS = np.dtype(
    [
        ("walls", "f8", (WALLS, 8)),
        ("ranges_age", "f8"),
        ("echoes", "f8", (ECHOES, 4)),  # north, east, depth, and seconds left to remember it
    ]
)


@compiled
def _set(
    wall: Array,
    toward: tuple[float, float, float],
    room: float,
    cause: int,
    reading: float,
    limit: float,
) -> None:
    wall[NORMAL], wall[NORMAL + 1], wall[NORMAL + 2] = toward
    wall[ROOM], wall[CAUSE], wall[READING], wall[LIMIT] = room, cause, reading, limit
    wall[STANDOFF] = VERTICAL_STANDOFF if cause <= MIN_DEPTH else HORIZONTAL_STANDOFF


@compiled
def _offer(walls: Array, north: float, east: float, side: float, keep: float, cause: int) -> None:
    """Offer an upright wall through a point at this offset; `side` is -1 from beyond the wall."""
    distance = math.sqrt(north * north + east * east) + 1e-9
    north, east = side * north / distance, side * east / distance
    wall = walls[int((math.atan2(east, north) / math.pi + 2) * SECTORS / 2 + 0.5) % SECTORS]
    if side * distance - keep < wall[ROOM]:
        _set(wall, (north, east, 0.0), side * distance - keep, cause, side * distance, keep)


@compiled
def find_zone_walls(
    zones: Records,
    corners: Array,
    north: float,
    east: float,
    keep: float,
    horizon: float,
    walls: Array,
) -> None:
    """Clear the walls, then stand those of the zones within `horizon`, `keep` metres early."""
    for wall in walls:
        wall[ROOM] = math.inf
    for z in range(len(zones)):
        zone = zones[z]
        if zone.first == zone.last:
            out_north, out_east = north - zone.centre[0] + 1e-9, east - zone.centre[1]
            out = math.sqrt(out_north * out_north + out_east * out_east)
            side = 1.0 if (out < zone.radius) == (zone.cause == FENCE) else -1.0
            scale = (zone.radius - out + 1e-7) / out
            _offer(walls, out_north * scale, out_east * scale, side, keep, zone.cause)
            continue
        inside, least, best_north, best_east = False, math.inf, 0.0, 0.0
        # The first pass finds the side that the vehicle is on. From the right one, every near edge
        # is a wall; from the wrong one, only the way back matters.
        for second_pass in range(2):
            allowed = inside == (zone.cause == FENCE)
            if second_pass:
                _offer(walls, best_north, best_east, 1.0 if allowed else -1.0, keep, zone.cause)
                if not allowed or least > (keep + horizon) ** 2:
                    break
            before = zone.last - 1
            for corner in range(zone.first, zone.last):
                # The small shift keeps a vehicle that starts on an edge to one side of it.
                n0, e0 = corners[before, 0] - north - 1e-6, corners[before, 1] - east - 2e-6
                dn, de = (
                    corners[corner, 0] - corners[before, 0],
                    corners[corner, 1] - corners[before, 1],
                )
                before = corner
                along = min(1.0, max(0.0, -(n0 * dn + e0 * de) / (dn * dn + de * de + 1e-18)))
                near_north, near_east = n0 + along * dn, e0 + along * de
                square = near_north * near_north + near_east * near_east
                if second_pass:
                    if 0.0 < along < 1.0 and square < (keep + horizon) ** 2:
                        _offer(walls, near_north, near_east, 1.0, keep, zone.cause)
                    continue
                if (e0 > 0) != (e0 + de > 0) and n0 - e0 * dn / de > 0:
                    inside = not inside
                if square < least:
                    least, best_north, best_east = square, near_north, near_east


@compiled
def compute_max_tilt(law: Records, sensed: Array, axis: int) -> float:
    """Return `max_tilt`, or the smaller roll (0) or pitch (1) at which the hull would touch."""
    gap = sensed[SEABED_DEPTH] - sensed[POSITION + 2] - law.half_hull[2]
    if not gap < law.half_hull[1 - axis]:  # also without a seabed
        return float(law.max_tilt)
    return float(min(law.max_tilt, math.asin(max(0.0, gap) / law.half_hull[1 - axis])))


@compiled
def _find_level_walls(law: Records, around: Records, sensed: Array) -> None:
    walls, depth = around.walls, sensed[POSITION + 2]
    slope = sensed[SEABED_SLOPE], sensed[SEABED_SLOPE + 1]
    _set(walls[DEEPEST], (0.0, 0.0, 1.0), law.max_depth - depth, MAX_DEPTH, depth, law.max_depth)
    headroom = law.max_depth - depth
    if math.isfinite(sensed[SEABED_DEPTH]):
        lowest = law.half_hull[2] + HULL_GAP
        for axis in range(2):
            tilt = sensed[ATTITUDE + axis]
            tilt = max(abs(tilt), abs(tilt + sensed[VELOCITY + 3 + axis] * law.reaction))
            lowest += law.half_hull[1 - axis] * math.sin(min(tilt, math.pi / 2))
        altitude, least = sensed[SEABED_DEPTH] - depth, max(law.min_altitude, lowest)
        _set(walls[FLOOR], (0.0, 0.0, 1.0), altitude - least, MIN_ALTITUDE, altitude, least)
        # Against a rising bottom the vehicle climbs, and slows if it cannot climb fast enough.
        cos = 1 / math.sqrt(1 + slope[0] ** 2 + slope[1] ** 2)
        toward = (-slope[0] * cos, -slope[1] * cos, cos)
        _set(walls[SLOPE], toward, (altitude - least) * cos, MIN_ALTITUDE, altitude, least)
        headroom = min(headroom, altitude - least)
    if math.isfinite(law.min_depth):
        # Where the limits leave no water between them, the ceiling gives way.
        room = max(depth - law.min_depth, 4 * VERTICAL_STANDOFF - headroom)
        _set(walls[CEILING], (0.0, 0.0, -1.0), room, MIN_DEPTH, depth, law.min_depth)


@compiled
def _find_obstacle_walls(
    law: Records, motion: Motion, around: Records, sensed: Array, horizon: float
) -> None:
    echoes, age, keep = around.echoes, sensed[RANGES_AGE], law.reach + law.clearance
    if age <= around.ranges_age or age < law.period:
        heading = sensed[ATTITUDE + 2] - sensed[VELOCITY + 5] * age
        turn = quaternion_of(sensed[ATTITUDE], sensed[ATTITUDE + 1], heading)
        for beam in range(len(sensed) - RANGES):
            far, bearing = sensed[RANGES + beam], law.bearings[beam]
            if not 0.0 < far < keep + horizon:
                continue
            offset = to_world(turn, (far * math.cos(bearing), far * math.sin(bearing), 0.0))
            north = sensed[POSITION] + offset[0] - motion.velocity[0] * age
            east = sensed[POSITION + 1] + offset[1] - motion.velocity[1] * age
            slot = 0
            for e in range(ECHOES):
                if (echoes[e, 0] - north) ** 2 + (echoes[e, 1] - east) ** 2 < ECHO_SPACING**2:
                    slot = e
                    break
                if echoes[e, 3] < echoes[slot, 3]:
                    slot = e
            echoes[slot, 0], echoes[slot, 1] = north, east
            echoes[slot, 2], echoes[slot, 3] = sensed[POSITION + 2] + offset[2], ECHO_MEMORY
    around.ranges_age = age
    for e in range(ECHOES):
        if echoes[e, 3] > 0.0:
            echoes[e, 3] -= law.period
            # Beams that dipped to the bottom have seen nothing that is in the way.
            if echoes[e, 2] - sensed[POSITION + 2] < law.half_hull[2] + 2 * HULL_GAP:
                north, east = echoes[e, 0] - sensed[POSITION], echoes[e, 1] - sensed[POSITION + 1]
                _offer(around.walls, north, east, 1.0, keep, OBSTACLE)


@compiled
def find_walls(
    law: Records, zones: Records, corners: Array, motion: Motion, around: Records, sensed: Array
) -> None:
    north, east, uncertainty = sensed[POSITION], sensed[POSITION + 1], sensed[UNCERTAINTY]
    speed = math.sqrt(motion.velocity[0] ** 2 + motion.velocity[1] ** 2)
    horizon = 2 * HORIZONTAL_STANDOFF + law.approach * max(speed, law.ranges[0], law.ranges[1])
    placed = math.isfinite(uncertainty)
    keep = law.reach + uncertainty
    find_zone_walls(zones[: len(zones) * placed], corners, north, east, keep, horizon, around.walls)
    _find_level_walls(law, around, sensed)
    if law.clearance > 0.0:
        _find_obstacle_walls(law, motion, around, sensed, horizon)
    if placed and math.isfinite(law.tether):
        north, east = north - law.anchor[0], east - law.anchor[1]
        down = sensed[POSITION + 2] - law.anchor[2]
        out = math.sqrt(north * north + east * east + down * down) + 1e-9
        toward, length = (north / out, east / out, down / out), law.tether - uncertainty
        _set(around.walls[TETHER_END], toward, length - out, TETHER, out, length)
    if min(sensed[VELOCITY_AGE], sensed[FIX_AGE]) > MAX_UNMEASURED_TIME:
        # A position from the model alone may stop the vehicle at a limit, but never push it back.
        for wall in around.walls:
            if FENCE <= wall[CAUSE] <= TETHER:
                wall[ROOM] = max(wall[ROOM], wall[STANDOFF])
