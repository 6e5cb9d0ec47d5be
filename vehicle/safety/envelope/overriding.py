"""The second line of defence: refusing commands after which the vehicle could not stop in time."""

import math

from vehicle.compiled import compiled
from vehicle.frames import Quaternion, Vector, to_body, to_world
from vehicle.navigation.estimate import ATTITUDE, RATES
from vehicle.safety.envelope.bounding import note, slide
from vehicle.safety.envelope.law import (
    FENCE,
    MAX_SPEED,
    MAX_TILT,
    NONE,
    OBSTACLE,
    OVERRIDE,
    TETHER_TURNS,
)
from vehicle.safety.envelope.motion import get_quaternion
from vehicle.safety.envelope.stopping import (
    retreat_speed,
    stopping_distance,
    swerving_distance,
    thrust_share,
)
from vehicle.safety.envelope.walls import (
    CAUSE,
    LIMIT,
    READING,
    ROOM,
    STANDOFF,
    WALLS,
    compute_max_tilt,
)
from vehicle.state import Array, Records

GUARD = 0.25  # the share of a standoff, next to the limit, that no stopping point may enter
RETREAT = 1.5  # times the vehicle's range: the reference that makes the fallback brake hard
OVERSPEED = 0.25  # m/s past the limit that a skill may be heading for: brisk starts overshoot
SPIN = 2.5  # times the fastest turn in the vehicle's ranges


@compiled
def _dot(a: Vector | Array, b: Vector | Array) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@compiled
def _halt(law: Records, sensed: Array, turned: float, turn: Quaternion, reference: Array) -> None:
    """Make a reference stop, level and unwind the vehicle, without holding up an ascent."""
    rising = min(0.0, to_world(turn, (reference[0], reference[1], reference[2]))[2])
    reference[0], reference[1], reference[2] = to_body(turn, (0.0, 0.0, rising))
    for axis in range(3):
        most = law.ranges[3 + axis]
        rate = -law.level_gain * sensed[ATTITUDE + axis] if axis < 2 else 0.0
        if axis == 2 and law.ranges[1] == 0:
            rate = reference[5]  # without sway, it keeps its position by heading into the current
        if axis == 2 and abs(turned) > law.max_turn:
            rate = -turned
        reference[3 + axis] = min(most, max(-most, rate))


@compiled
def check_all(
    laws: Records,
    motions: Records,
    surroundings: Records,
    memories: Records,
    thrusters: Records,
    sensed: Array,
    commands: Array,
    retreats: Array,
    verdicts: Array,
) -> None:
    law = laws[0]
    spin = SPIN * max(law.ranges[3], law.ranges[4], law.ranges[5])
    for n in range(len(sensed)):
        motion, memory, verdict = motions[n], memories[n], verdicts[n]
        pushed, coming = motion.pushed, motion.coming
        for axis in range(6):
            pushed[axis] = coming[axis] = 0.0
        for t in range(commands.shape[1]):
            throttle, travel = thrusters[n, t].throttle, law.slew * law.committed
            goal = memory.filtered[t] + law.follow * (commands[n, t] - memory.filtered[t])
            goal = min(throttle + travel, max(throttle - travel, goal))
            growth = law.full_thrust[t] * (thrust_share(goal) - thrust_share(throttle))
            for axis in range(6):
                pushed[axis] += law.push[t, axis] * thrusters[n, t].thrust
                coming[axis] += law.push[t, axis] * (thrusters[n, t].thrust + growth)

        cause, reading, limit = float(NONE), 0.0, 0.0
        speed = math.sqrt(_dot(motion.velocity, motion.velocity))
        gaining = _dot(motion.velocity, motion.acceleration) / (speed + 1e-9)
        if speed + gaining * law.committed > law.max_speed + OVERSPEED:
            cause, reading, limit = MAX_SPEED, speed, law.max_speed
        for axis in range(3):
            angle, rate = sensed[n, ATTITUDE + axis], sensed[n, RATES + axis]
            # Quick thrusters can capsize a small hull before its gyros have shown anything.
            kick = coming[3 + axis] * min(law.committed, 2 * law.period)
            if law.ranges[3 + axis] > 0 and max(abs(rate), abs(rate + kick) / 2) > spin:
                cause, reading, limit = MAX_SPEED, max(abs(rate), abs(rate + kick) / 2), spin
            if axis < 2:
                # Slow thrusters keep up their torque while they wind down, less what holds a tilt.
                sign = math.copysign(1.0, coming[3 + axis])
                holding = max(0.0, sign * law.righting[axis] * math.sin(angle))
                growth = sign * max(0.0, abs(coming[3 + axis]) - holding)
                growth *= law.ranges[3 + axis] > 0  # other axes are too stiff to swing
                peak_rate = rate + growth * max(0.0, 1 / law.slew - law.committed) / 2
                tilt = angle + peak_rate * law.reaction + kick * law.committed
                max_tilt = compute_max_tilt(law, sensed[n], axis)
                if max(abs(angle), abs(tilt)) > max_tilt:
                    cause, reading, limit = MAX_TILT, math.degrees(angle), math.degrees(max_tilt)
        if abs(motion.turned) > law.max_turn + 0.5:
            cause, reading = TETHER_TURNS, motion.turned / math.tau
            limit = law.max_turn / math.tau

        walls, worst = surroundings[n].walls, -GUARD
        turn = get_quaternion(motion)
        swerve = swerving_distance(law, motion, turn, pushed, coming)
        for w in range(WALLS):
            wall = walls[w]
            if wall[ROOM] > swerve + law.approach * (speed + 0.5):
                continue
            toward = to_body(turn, (wall[0], wall[1], wall[2]))
            closing, gaining = _dot(wall, motion.velocity), _dot(wall, motion.acceleration)
            now, soon = _dot(toward, pushed), _dot(toward, coming)
            stop = swerve + stopping_distance(law, toward, closing, gaining, now, soon)
            overrun = (stop - wall[ROOM]) / wall[STANDOFF]
            if overrun > worst:
                worst, cause, reading, limit = overrun, wall[CAUSE], wall[READING], wall[LIMIT]
            # The brake comes in as the stopping point crosses the standoff, in step with the run
            # that is still to be stopped, so that the vehicle is not thrown back.
            run = stop + (closing * law.reaction + max(0.0, -wall[ROOM])) * (closing > 0.0)
            urgency = min(run, stop - wall[ROOM] + wall[STANDOFF]) / wall[STANDOFF]
            if urgency > 0.0:
                retreat = RETREAT * retreat_speed(law, toward) * min(1.0, urgency)
                memory.allowed[w] = min(memory.allowed[w], -retreat)

        memory.overriding = law.reaction if cause != NONE else memory.overriding - law.period
        if cause != NONE:
            note(verdict, OVERRIDE, cause, reading, limit)
        elif memory.overriding <= 0.0:
            verdict[OVERRIDE] = NONE
            continue
        # Mere speed needs only the fallback: a stop would be followed by the same brisk start.
        # Without sway, a stop beside a wall would leave the vehicle to drift onto it.
        must_move = law.ranges[1] == 0 and FENCE <= verdict[OVERRIDE] <= OBSTACLE
        if verdict[OVERRIDE] != MAX_SPEED and not must_move:
            _halt(law, sensed[n], motion.turned, turn, retreats[n])
        slide(law, walls, memory.allowed, turn, RETREAT, retreats[n])
