"""A dive as identification needs it: on the ticks of the model, with the bad parts marked."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import maximum_filter1d
from scipy.spatial.transform import Rotation

from vehicle.errors import InputError
from vehicle.spec import VehicleSpec
from vehicle.state import Array

Mask = NDArray[np.bool_]

LONGEST_INTERVAL = 0.5  # s between rows; anything longer is a gap
JUMP = 0.25  # m that a position may move in one row beyond what the velocity explains
SETTLING = 0.5  # s left out on each side of a jump, which smoothed velocities feel too
REASONS = ("the start or a gap", "the surface", "the bottom", "a jump")


@dataclass
class Samples:
    """The rows of a log, in SI units and radians, with NaN for what is missing."""

    path: Path
    time: Array
    position: Array  # north, east, depth; the first two may be all NaN
    attitude: Array
    velocity: Array
    velocity_age: Array
    altitude: Array
    commands: Array


@dataclass
class Recording:
    """One row a control tick. Gaps have no rows, so `time` may leap."""

    path: Path
    time: Array
    depth: Array
    attitude: Array
    velocity: Array  # NaN except on the ticks nearest to a measurement
    commands: Array
    left_out: dict[str, Mask]  # by each of `REASONS`

    @property
    def usable(self) -> Mask:
        return np.asarray(~np.any(list(self.left_out.values()), axis=0))


def recording_of(samples: Samples, spec: VehicleSpec) -> Recording:
    period = spec.control_period
    needed = np.column_stack(
        [samples.time, samples.position[:, 2], samples.attitude, samples.commands]
    )
    rows = np.flatnonzero(np.isfinite(needed).all(axis=1))
    rows = rows[np.unique(samples.time[rows], return_index=True)[1]]
    if len(rows) < 2:
        raise InputError("it has no rows with time, depth, attitude and commands", samples.path)
    time, position, velocity = samples.time[rows], samples.position[rows], samples.velocity[rows]
    attitude, intervals = np.unwrap(samples.attitude[rows], axis=0), np.diff(time)
    usual = float(np.median(intervals))
    if not 1e-4 < usual <= LONGEST_INTERVAL:
        raise InputError(
            f"its rows are {usual:.3g} s apart, and identification needs 2 to 10,000 a second: "
            "is time in seconds?",
            samples.path,
        )

    # Stretches without a gap are laid end to end, each on ticks from its own beginning.
    breaks = np.flatnonzero(intervals > LONGEST_INTERVAL + 1e-6)
    spans = zip(time[np.r_[0, breaks + 1]], time[np.r_[breaks, -1]], strict=True)
    stretches = [np.arange(begin, end + period / 2, period) for begin, end in spans]
    ticks = np.concatenate(stretches)
    # Until the thrusters have had time to answer, what they are doing is unknown.
    gap = np.concatenate([stretch - stretch[0] < spec.response_time for stretch in stretches])

    def resampled(values: Array) -> Array:
        return np.column_stack([np.interp(ticks, time, column) for column in values.T])

    def around(marked: Mask, seconds: float = SETTLING) -> Mask:
        counted = np.cumsum(np.r_[0, marked])
        return np.asarray(
            counted[np.searchsorted(time, ticks + seconds)]
            > counted[np.searchsorted(time, ticks - seconds)]
        )

    depth, level = resampled(position[:, 2:])[:, 0], resampled(attitude)
    # The hull must be under water by half its height, wherever its ends point.
    clearance = spec.hull.height + spec.hull.length / 2 * np.abs(np.sin(attitude[:, 1]))
    measured_at = time - samples.velocity_age[rows]
    dvl = spec.sensors.dvl
    fresh = samples.velocity_age[rows] <= dvl.latency + 3 / dvl.rate + period
    fresh[1:] &= np.diff(measured_at) > 1e-4
    held = np.clip(np.searchsorted(time, ticks + period / 2) - 1, 0, None)
    return Recording(
        path=samples.path,
        time=ticks,
        depth=depth,
        attitude=level,
        velocity=np.hstack(
            [
                _on_ticks(ticks, period, measured_at[fresh], velocity[fresh, :3]),
                _on_ticks(ticks, period, time, velocity[:, 3:]),
            ]
        ),
        commands=samples.commands[rows][held],
        left_out=dict(
            zip(
                REASONS,
                (
                    gap,
                    around(position[:, 2] < clearance),
                    around(samples.altitude[rows] < clearance),
                    around(_jumps(intervals, position, attitude, velocity, spec)),
                ),
                strict=True,
            )
        ),
    )


def _on_ticks(ticks: Array, period: float, times: Array, values: Array) -> Array:
    """Interpolate onto the ticks that are nearest to a sample, and leave NaN on the others."""
    result = np.full((len(ticks), values.shape[1]), np.nan)
    known = np.flatnonzero(np.isfinite(values).all(axis=1))
    known = known[np.argsort(times[known])]
    times, values = times[known], values[known]
    near = np.searchsorted(times, ticks + period / 2) > np.searchsorted(times, ticks - period / 2)
    if near.any():
        result[near] = np.column_stack([np.interp(ticks[near], times, axis) for axis in values.T])
    return result


def _jumps(
    intervals: Array, position: Array, attitude: Array, velocity: Array, spec: VehicleSpec
) -> Mask:
    """Mark the rows that the vehicle cannot have reached from the row before."""
    speed = np.nan_to_num(np.linalg.norm(velocity[:, :3], axis=1))
    turn = np.nan_to_num(np.linalg.norm(velocity[:, 3:], axis=1))
    moved = np.linalg.norm(np.nan_to_num(np.diff(position, axis=0)), axis=1)
    orientation = Rotation.from_euler("xyz", attitude)
    turned = (orientation[:-1].inv() * orientation[1:]).magnitude()
    leapt = moved > JUMP + intervals * maximum_filter1d(speed, 3)[1:]
    spun = turned > JUMP + intervals * maximum_filter1d(turn, 3)[1:]
    return np.asarray(np.r_[False, leapt | spun] | (speed > 2 * spec.rating.speed))
