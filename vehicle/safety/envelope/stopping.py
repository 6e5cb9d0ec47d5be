"""How far a vehicle would still travel toward a wall if the fallback braked from the next tick."""

import math

from vehicle.compiled import compiled
from vehicle.frames import Quaternion, Vector, to_world
from vehicle.safety.envelope.law import THRUST_EXPONENT
from vehicle.safety.envelope.motion import Motion
from vehicle.state import Array, Records

BRAKE_SHARE = 0.6  # of the thrusters' authority: the rest is for other axes, and for weak thrusters
DRAG_SHARE = 0.6  # of the file's drag, which may be overstated
STEADY = 1.3  # times the largest speed of the vehicle's ranges, up to which it runs straight
STEPS = 400


@compiled
def thrust_share(throttle: float) -> float:
    return math.copysign(abs(throttle) ** THRUST_EXPONENT, throttle)


@compiled
def retreat_speed(law: Records, toward: Vector) -> float:
    """Return the vehicle's range of speed along a direction in the body frame."""
    square = 0.0
    for axis in range(3):
        square += (toward[axis] * law.ranges[axis]) ** 2
    return math.sqrt(square)


@compiled
def swerving_distance(
    law: Records, motion: Motion, turn: Quaternion, pushed: Array, coming: Array
) -> float:
    """Return the room needed on every side by a vehicle that is about to go too fast.

    The Munk moment then swings a long hull off its course, while slow thrusters wind down.
    """
    more = to_world(turn, (coming[0] - pushed[0], coming[1] - pushed[1], coming[2] - pushed[2]))
    square = 0.0
    for i in range(3):
        square += (motion.velocity[i] + (motion.acceleration[i] + more[i]) * law.committed) ** 2
    excess = math.sqrt(square) - STEADY * max(law.ranges[0], law.ranges[1], law.ranges[2])
    return float(3 * max(0.0, excess) * max(0.0, 1 / law.slew - law.committed))


@compiled
def stopping_distance(
    law: Records, toward: Vector, speed: float, acceleration: float, pushed: float, coming: float
) -> float:
    """Roll the motion along one body-frame direction forward until it turns back.

    `pushed` is the thrusters' part of `acceleration`, and `coming` what that part grows to under
    the commands that can no longer be taken back.
    """
    authority, linear, quadratic = 1e-6, 0.0, 0.0
    for axis in range(3):
        share = toward[axis] * toward[axis]
        authority += share * law.authority[axis]
        linear += DRAG_SHARE * share * law.linear_drag[axis]
        quadratic += DRAG_SHARE * share * abs(toward[axis]) * law.quadratic_drag[axis]
    # Whatever else acts is expected to last if it is against the vehicle, and not if it helps.
    other = max(0.0, acceleration - pushed + (linear + quadratic * abs(speed)) * speed)
    brake = min(BRAKE_SHARE * authority, law.brake_gain * retreat_speed(law, toward))
    brake = max(0.25 * brake, min(brake, authority - other)) + other
    full = authority / law.max_thrust**2
    throttle = math.copysign((abs(coming) / full) ** (1 / THRUST_EXPONENT), coming)

    step = max(law.committed, 0.25 / law.slew) / 6
    distance = farthest = 0.0
    for count in range(STEPS):
        elapsed = (count + 0.5) * step
        if elapsed < law.committed:
            thrust = pushed + (coming - pushed) * elapsed / law.committed
        else:
            throttle -= law.slew * step
            thrust = max(-brake, full * thrust_share(throttle))
            if speed <= 0.0 and thrust + other <= 0.0:
                break
        # Drag is implicit, which is stable at any step.
        speed = (speed + (thrust + other) * step) / (1 + (linear + quadratic * abs(speed)) * step)
        distance += speed * step
        farthest = max(farthest, distance)
    return farthest
