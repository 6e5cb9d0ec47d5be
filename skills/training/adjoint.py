"""Carrying the cost's gradient back through one tick of the closed loop.

The hull's derivatives are finite differences of the one kernel. Thrusters and the observation's
filters are linear but for their limits and tables, so theirs are written out. A hull's adjoint has
nine entries: by u v w p q r, and by a small rotation about each body axis.
"""

import numpy as np

from skills.learned.observation import (
    CHANGE,
    COARSE,
    COARSE_SCALE,
    COMMAND_GAIN,
    FINE,
    FINE_SCALE,
    INTEGRAL,
    INTEGRAL_GAIN,
    INTEGRAL_KEEP,
    LEAD,
    QUICK,
    QUICK_SCALE,
    QUICK_THRUST,
    QUICK_TREND,
    SLOW,
    SLOW_SCALE,
    SLOW_THRUST,
    SLOW_TREND,
    SMOOTH_FINE,
    SPEED,
    THROTTLE,
    THROTTLE_GAIN,
    THRUST,
    THRUSTER_ROWS,
    TILT,
    TILT_GAIN,
    Floats,
)
from vehicle.compiled import compiled
from vehicle.frames import cross, to_body
from vehicle.model.hydrodynamics import MOTION_SIZE, motion_rate, substeps_for
from vehicle.model.thrusters import look_up
from vehicle.spec.vehicle import MAX_THRUSTERS
from vehicle.state import Array, Records

NUDGE = 1e-6
# A deadband and a slew limit have no slope, and a policy that met them could not learn its way out.
# So a table's slope is taken across this much throttle, and a slew limit passes this share.
SLOPE_SPAN, SLEW_LEAK = 0.08, 0.05

ADJOINT = np.dtype(
    [
        ("hull", "f8", 9),
        ("quick", "f8", 6),
        ("slow", "f8", 6),
        ("integral", "f8", 6),
        ("quick_thrust", "f8", MAX_THRUSTERS),
        ("slow_thrust", "f8", MAX_THRUSTERS),
        ("real", "f8", (MAX_THRUSTERS, 2)),  # each thruster's filtered command and throttle
        ("nominal", "f8", (MAX_THRUSTERS, 2)),  # the same, as the observation models them
    ]
)


@compiled
def record_thrusters(thrusters: Records, taped: Array) -> None:
    """Keep what the backward pass needs of each thruster: its filtered command and throttle."""
    for n in range(thrusters.shape[0]):
        for t in range(thrusters.shape[1]):
            taped[n, t, 0], taped[n, t, 1] = thrusters[n, t].filtered, thrusters[n, t].throttle


@compiled
def _thruster_back(
    adjoint: Array,
    t: int,
    follow: float,
    table: Array,
    filtered: float,
    throttle: float,
    pull: float,
) -> float:
    """Step one thruster back, given the slope by its thrust; return the slope by its command."""
    high, low = min(1.0, throttle + SLOPE_SPAN), max(-1.0, throttle - SLOPE_SPAN)
    by_throttle = adjoint[t, 1] + pull * (look_up(table, high) - look_up(table, low)) / (high - low)
    passed = SLEW_LEAK if abs(filtered - throttle) > 1e-9 else 1.0
    by_filtered = adjoint[t, 0] + passed * by_throttle
    adjoint[t, 0], adjoint[t, 1] = (1 - follow) * by_filtered, (1 - passed) * by_throttle
    return float(follow * by_filtered)


@compiled
def _linearise(hull: Records, motion: Array, work: Array, jacobian: Array) -> None:
    """Write into row i of `jacobian` how the nine rates change with coordinate i."""
    probe, base, rate = work[0], work[1], work[2]
    motion_rate(hull, motion, base)
    for i in range(9):
        for k in range(MOTION_SIZE):
            probe[k] = motion[k]
        for j in range(6, 9):
            jacobian[i, j] = 1.0 if j == i + 3 and i >= 3 else 0.0
        if i < 6:
            probe[7 + i] += NUDGE
        else:
            axis = (1.0 * (i == 6), 1.0 * (i == 7), 1.0 * (i == 8))
            twist = cross((motion[3], motion[4], motion[5]), axis)
            carried = cross(axis, (motion[10], motion[11], motion[12]))
            for k in range(3):
                probe[3 + k] += NUDGE / 2 * (motion[6] * axis[k] + twist[k])
                jacobian[i, 6 + k] = carried[k]
            probe[6] -= NUDGE / 2 * motion[i - 3]
        motion_rate(hull, probe, rate)
        for j in range(6):
            jacobian[i, j] = (rate[7 + j] - base[7 + j]) / NUDGE


@compiled
def plant_back(
    tick: int,
    adjoints: Records,
    hulls: Records,
    thrusters: Records,
    curves: Records,
    period: float,
    discount: float,
    motions: Array,
    taped: Array,
    by_velocity: Array,
    by_command: Array,
) -> None:
    """Step back from the end of `tick` to its start, adding to earlier rows of `by_command`."""
    work, jacobian = np.empty((3, MOTION_SIZE)), np.empty((9, 9))
    middle, half, impulse = np.empty(MOTION_SIZE), np.empty(9), np.empty(6)
    for n in range(len(adjoints)):
        hull, adjoint = hulls[n], adjoints[n].hull
        for k in range(MOTION_SIZE):
            middle[k] = (motions[tick, n, k] + motions[tick + 1, n, k]) / 2
        _linearise(hull, middle, work, jacobian)
        for i in range(9):
            adjoint[i] *= discount
        for i in range(6):
            adjoint[i] += by_velocity[tick + 1, n, i]
            impulse[i] = 0.0
        substeps = substeps_for(hull, middle, period)
        h = period / substeps
        for _ in range(substeps):  # the midpoint rule
            for i in range(9):
                rate = 0.0
                for j in range(9):
                    rate += jacobian[i, j] * adjoint[j]
                half[i] = adjoint[i] + h / 2 * rate
            for i in range(9):
                rate = 0.0
                for j in range(9):
                    rate += jacobian[i, j] * half[j]
                adjoint[i] += h * rate
            for i in range(6):
                impulse[i] += h * half[i]
        for i in range(6):
            half[i] = 0.0  # now the slope by the thrusters' wrench
            for j in range(6):
                half[i] += hull.inverse_mass[j, i] * impulse[j]
        for t in range(len(curves)):
            thruster, curve, pull = thrusters[n, t], curves[t], 0.0
            for i in range(6):
                pull += thruster.gain * curve.wrench[i] * half[i]
            filtered, throttle = taped[tick, n, t, 0], taped[tick, n, t, 1]
            slope = _thruster_back(
                adjoints[n].real, t, thruster.follow, curve.thrust, filtered, throttle, pull
            )
            if tick >= thruster.delay:
                by_command[tick - thruster.delay, n, t] += slope


@compiled
def _through_soft(rows: Floats, by_row: Floats, n: int, column: int, more: float) -> float:
    flat = max(0.0, 1.0 - rows[n, column] * rows[n, column])
    return float((by_row[n, column] + more) * flat * np.sqrt(flat))


@compiled
def observation_back(
    tick: int,
    adjoints: Records,
    all_scales: Records,
    thrusters: Records,
    curves: Records,
    rows: Floats,
    by_row: Floats,
    ages: Array,
    motions: Array,
    taped: Array,
    by_velocity: Array,
    by_command: Array,
) -> None:
    """Take the slopes by this tick's observations to the velocities and commands behind them."""
    scales, count = all_scales[0], len(curves)
    for n in range(len(adjoints)):
        adjoint = adjoints[n]
        for axis in range(6):
            weight = scales.weight[axis]
            scored = weight * scales.controlled[axis]
            integral = adjoint.integral[axis] + by_row[n, INTEGRAL + axis]
            adjoint.integral[axis] = INTEGRAL_KEEP * integral
            fine = _through_soft(rows, by_row, n, FINE + axis, INTEGRAL_GAIN * integral)
            coarse = _through_soft(rows, by_row, n, COARSE + axis, 0.0)
            smooth = _through_soft(rows, by_row, n, SMOOTH_FINE + axis, 0.0)
            quick_trend = _through_soft(rows, by_row, n, QUICK_TREND + axis, 0.0)
            slow_trend = _through_soft(rows, by_row, n, SLOW_TREND + axis, 0.0)
            quick_trend *= weight / QUICK_SCALE
            slow_trend *= weight / SLOW_SCALE
            quick = adjoint.quick[axis] - quick_trend - scored * smooth / FINE_SCALE
            slow = adjoint.slow[axis] - slow_trend
            adjoint.quick[axis] = (1 - QUICK) * quick
            adjoint.slow[axis] = (1 - SLOW) * slow
            measured = tick - round(ages[tick, n]) if axis < 3 else tick
            if measured > 0:
                by_velocity[measured, n, axis] += (
                    by_row[n, SPEED + axis] / scales.speed[axis]
                    - scored * (fine / FINE_SCALE + coarse / COARSE_SCALE)
                    + quick_trend
                    + slow_trend
                    + QUICK * quick
                    + SLOW * slow
                )

        q = motions[tick, n]
        down = to_body((q[3], q[4], q[5], q[6]), (0.0, 0.0, 1.0))
        by_down = (1.0 * by_row[n, TILT], 1.0 * by_row[n, TILT + 1], 0.0)
        by_turn = cross(by_down, down)
        for i in range(3):
            adjoint.hull[6 + i] += TILT_GAIN * by_turn[i]

        for t in range(count):
            at = THRUSTER_ROWS + t
            above_quick = by_row[n, at + QUICK_THRUST * count]
            above_slow = by_row[n, at + SLOW_THRUST * count]
            quick = adjoint.quick_thrust[t] - above_quick + above_slow
            slow = adjoint.slow_thrust[t] - above_slow + by_row[n, at + THRUST * count]
            adjoint.quick_thrust[t] = (1 - QUICK) * quick
            adjoint.slow_thrust[t] = (1 - SLOW) * slow
            pull = scales.thrust[t] * (above_quick + QUICK * quick + SLOW * slow)
            lead = COMMAND_GAIN * by_row[n, at + LEAD * count]
            change = COMMAND_GAIN * by_row[n, at + CHANGE * count]
            adjoint.nominal[t, 0] += lead - change
            adjoint.nominal[t, 1] += THROTTLE_GAIN * by_row[n, at + THROTTLE * count] - lead
            filtered, throttle = taped[tick, n, t, 0], taped[tick, n, t, 1]
            follow, table = thrusters[n, t].follow, curves[t].thrust
            slope = _thruster_back(adjoint.nominal, t, follow, table, filtered, throttle, pull)
            by_command[tick - 1, n, t] += change + slope
