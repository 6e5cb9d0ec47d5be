"""The first line of defence: references that stop short of every limit, and slide along it."""

import math

import numpy as np

from vehicle.compiled import compiled
from vehicle.frames import Quaternion, to_body, to_world
from vehicle.navigation.estimate import ATTITUDE
from vehicle.safety.envelope.law import BOUND, LEAST_ROOM, MAX_SPEED, MAX_TILT, NONE, TETHER_TURNS
from vehicle.safety.envelope.motion import get_quaternion, update_motion
from vehicle.safety.envelope.walls import (
    CAUSE,
    LIMIT,
    READING,
    ROOM,
    STANDOFF,
    WALLS,
    compute_max_tilt,
    find_walls,
)
from vehicle.spec.vehicle import MAX_THRUSTERS
from vehicle.state import Array, Records

NOTICEABLE = 0.03  # m/s or rad/s taken off a reference before that is worth logging
TILT_SHARE = 0.65  # of the limit on roll and pitch, at which references stop
SWEEPS = 30

MEMORY = np.dtype(
    [
        ("filtered", "f8", MAX_THRUSTERS),  # the applied commands, through the thrusters' lag
        ("allowed", "f8", WALLS),  # m/s toward each wall
        ("overriding", "f8"),  # s left
    ]
)


@compiled
def note(verdict: Array, at: int, cause: float, reading: float, limit: float) -> None:
    verdict[at], verdict[at + 1], verdict[at + 2] = cause, reading, limit


@compiled
def slide(
    law: Records, walls: Array, allowed: Array, turn: Quaternion, reach: float, reference: Array
) -> None:
    """Bring u, v, w within the speeds allowed toward the walls, and `reach` times the ranges."""
    north, east, down = to_world(turn, (reference[0], reference[1], reference[2]))
    for _ in range(SWEEPS):
        # Averaging the corrections settles midway between walls that leave no room.
        count, back_north, back_east, back_down = 0, 0.0, 0.0, 0.0
        for w in range(WALLS):
            excess = north * walls[w, 0] + east * walls[w, 1] + down * walls[w, 2] - allowed[w]
            if excess > 1e-4:
                count += 1
                back_north += excess * walls[w, 0]
                back_east += excess * walls[w, 1]
                back_down += excess * walls[w, 2]
        if not count:
            break
        north, east = north - back_north / count, east - back_east / count
        down -= back_down / count
    body = to_body(turn, (north, east, down))
    # Scaled as a whole: clipping one axis could turn it back toward a wall.
    excess = 1.0
    for axis in range(3):
        if law.ranges[axis] > 0:
            excess = max(excess, abs(body[axis]) / (reach * law.ranges[axis]))
    for axis in range(3):
        reference[axis] = body[axis] / excess if law.ranges[axis] > 0 else 0.0


@compiled
def bound_all(
    laws: Records,
    zones: Records,
    corners: Array,
    motions: Records,
    surroundings: Records,
    memories: Records,
    sensed: Array,
    thrusters: Records,
    curves: Records,
    applied: Array,
    requested: Array,
    references: Array,
    verdicts: Array,
) -> None:
    law = laws[0]
    for n in range(len(sensed)):
        memory, reference, verdict = memories[n], references[n], verdicts[n]
        for t in range(applied.shape[1]):
            memory.filtered[t] += law.follow * (applied[n, t] - memory.filtered[t])
        update_motion(motions[n], sensed[n], thrusters[n], curves, applied[n])
        find_walls(law, zones, corners, motions[n], surroundings[n], sensed[n])
        verdict[BOUND], verdict[LEAST_ROOM] = NONE, math.inf

        square = 0.0
        for axis in range(6):
            limit, wanted = law.ranges[axis], requested[n, axis]
            reference[axis] = min(limit, max(-limit, wanted))
            if limit > 0 and abs(wanted) > limit + NOTICEABLE:
                note(verdict, BOUND, MAX_SPEED, abs(wanted), limit)
            square += reference[axis] ** 2 if axis < 3 else 0.0
        speed = math.sqrt(square)
        if speed > law.max_speed + NOTICEABLE:
            note(verdict, BOUND, MAX_SPEED, speed, law.max_speed)
        for axis in range(3):
            reference[axis] *= min(1.0, law.max_speed / (speed + 1e-12))
            # Roll, pitch, and the heading's turns on a tether.
            angle = sensed[n, ATTITUDE + axis] if axis < 2 else motions[n].turned
            limit = (
                TILT_SHARE * compute_max_tilt(law, sensed[n], axis) if axis < 2 else law.max_turn
            )
            wanted, most = reference[3 + axis], law.ranges[3 + axis]
            rate = min((limit - angle) / law.approach, max(-(limit + angle) / law.approach, wanted))
            reference[3 + axis] = min(most, max(-most, rate))
            if abs(reference[3 + axis] - wanted) > NOTICEABLE and abs(angle) > 0.9 * limit:
                if axis < 2:
                    note(
                        verdict,
                        BOUND,
                        MAX_TILT,
                        math.degrees(angle),
                        math.degrees(limit / TILT_SHARE),
                    )
                else:
                    note(verdict, BOUND, TETHER_TURNS, angle / math.tau, limit / math.tau)

        walls = surroundings[n].walls
        turn = get_quaternion(motions[n])
        north, east, down = to_world(turn, (reference[0], reference[1], reference[2]))
        worst = NOTICEABLE
        for w in range(WALLS):
            wall = walls[w]
            allowed = max(-law.max_speed, (wall[ROOM] - wall[STANDOFF]) / law.approach)
            memory.allowed[w] = allowed
            verdict[LEAST_ROOM] = min(verdict[LEAST_ROOM], wall[ROOM])
            # Slowing on the way to a goal near a limit is no event; being held back at it is.
            closing = north * wall[0] + east * wall[1] + down * wall[2]
            if allowed < NOTICEABLE and closing - 2 * max(0.0, allowed) > worst:
                worst = closing - 2 * max(0.0, allowed)
                note(verdict, BOUND, wall[CAUSE], wall[READING], wall[LIMIT])
        slide(law, walls, memory.allowed, turn, 1.0, reference)
