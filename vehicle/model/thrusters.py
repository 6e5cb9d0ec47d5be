"""How thrusters answer commands: a delay, a first-order lag, a slew limit, then the table.

Throttles here are shares of the permitted maximum, like commands, and hold for a whole tick.
"""

import math

import numpy as np

from vehicle.compiled import compiled
from vehicle.mixer import mix
from vehicle.spec import VehicleSpec
from vehicle.state import Array, Records

TABLE_STEPS = 500  # on each side of neutral: tables are resampled evenly for a direct look-up
QUEUE = 32  # ticks of commands remembered, which bounds the delay

# What the vehicle file says of each thruster, shared by a whole fleet.
CURVE = np.dtype(
    [
        ("wrench", "f8", 6),  # from one newton
        ("thrust", "f8", 2 * TABLE_STEPS + 1),  # N
        ("amps", "f8", 2 * TABLE_STEPS + 1),
    ]
)
# One thruster of one vehicle.
THRUSTER = np.dtype(
    [
        ("gain", "f8"),  # its thrust as a share of the vehicle file's
        ("delay", "i8"),  # ticks
        ("follow", "f8"),  # the share of the gap that the lag closes each tick
        ("slew", "f8"),  # per tick
        ("ticks", "i8"),
        ("queue", "f8", QUEUE),
        ("filtered", "f8"),
        ("throttle", "f8"),
        ("thrust", "f8"),  # N
        ("amps", "f8"),
    ]
)


def curves_of(spec: VehicleSpec) -> Records:
    throttles = np.linspace(-1.0, 1.0, 2 * TABLE_STEPS + 1)
    curves = np.zeros(len(spec.thrusters), CURVE)
    for curve, thruster, model in zip(curves, spec.thrusters, spec.models, strict=True):
        curve["wrench"] = thruster.wrench
        curve["thrust"] = thruster.gain * model.thrust_at(throttles)
        curve["amps"] = model.amps_at(throttles)
    return curves


def thrusters_of(spec: VehicleSpec, count: int) -> Records:
    """Return count × thrusters records, at rest."""
    period = spec.control_period
    thrusters = np.zeros((count, len(spec.thrusters)), THRUSTER)
    thrusters["gain"] = 1.0
    thrusters["delay"] = [round(model.delay / period) for model in spec.models]
    thrusters["follow"] = [-math.expm1(-period / m.lag) if m.lag else 1.0 for m in spec.models]
    thrusters["slew"] = [m.slew * period / m.max_throttle if m.slew else 2.0 for m in spec.models]
    return thrusters


@compiled
def look_up(table: Array, throttle: float) -> float:
    place = (min(1.0, max(-1.0, throttle)) + 1.0) * TABLE_STEPS
    low = min(int(place), 2 * TABLE_STEPS - 1)
    return float(table[low] + (place - low) * (table[low + 1] - table[low]))


@compiled
def throttle_for(table: Array, thrust: float) -> float:
    """Invert a thrust table. A deadband is crossed only for a thrust that lies beyond it."""
    side = 1 if thrust > 0 else -1
    near, far = 0, TABLE_STEPS
    if thrust == 0 or side * table[TABLE_STEPS + side * far] <= side * thrust:
        return float(side) if thrust else 0.0
    while far - near > 1:
        middle = (near + far) // 2
        if side * table[TABLE_STEPS + side * middle] < side * thrust:
            near = middle
        else:
            far = middle
    below, above = table[TABLE_STEPS + side * near], table[TABLE_STEPS + side * far]
    return float(side * (near + (thrust - below) / (above - below)) / TABLE_STEPS)


@compiled
def respond(thruster: Records, curve: Records, command: float) -> None:
    """Take one tick's command, and set the throttle, thrust and current for that tick."""
    thruster.queue[thruster.ticks % QUEUE] = command
    delayed = thruster.queue[(thruster.ticks - thruster.delay) % QUEUE]
    thruster.ticks += 1
    thruster.filtered += thruster.follow * (delayed - thruster.filtered)
    gap = thruster.filtered - thruster.throttle
    thruster.throttle += min(thruster.slew, max(-thruster.slew, gap))
    thruster.thrust = thruster.gain * look_up(curve.thrust, thruster.throttle)
    thruster.amps = look_up(curve.amps, thruster.throttle)


@compiled
def drive_one(
    mixer: Records,
    curves: Records,
    thrusters: Records,
    hull: Records,
    commands: Array,
    applied: Array,
) -> float:
    """Set one vehicle's thrust, write its commands as they apply, and return the amps drawn."""
    mix(mixer, commands, applied)
    wrench, amps = hull.thrust, 0.0
    for axis in range(6):
        wrench[axis] = 0.0
    for t in range(len(curves)):
        thruster = thrusters[t]
        respond(thruster, curves[t], applied[t])
        amps += thruster.amps
        for axis in range(6):
            wrench[axis] += thruster.thrust * curves[t].wrench[axis]
    return amps
