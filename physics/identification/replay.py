"""Open-loop replays: the model starts from a measured state and is given the logged commands."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from physics.identification.recording import Mask, Recording
from vehicle.compiled import compiled_for_threads
from vehicle.model.hydrodynamics import MOTION_SIZE, hulls_of, integrate
from vehicle.model.thrusters import curves_of, respond, thrusters_of
from vehicle.spec import VehicleSpec
from vehicle.state import Array, Records

Indices = NDArray[np.intp]

SHORTEST_SHARE = 0.4  # of a window's full length
LEAST_MEASURED = 1.0  # velocity samples per second of a window


@dataclass
class Windows:
    """Stretches of recordings. Arrays are windows × ticks, and NaN after a short window's end."""

    recording: Indices  # which one each comes from
    first: Indices  # the tick of that recording at which it begins
    time: Array
    start: Array  # a row of the kernel's `motion` each
    thrust: Array  # N from each thruster's table, during the tick that ends at `time`
    measured: Array  # the six velocities at `time`; NaN where there is no sample

    def __len__(self) -> int:
        return len(self.start)

    def __getitem__(self, chosen: Indices | Mask) -> Windows:
        return Windows(**{name: values[chosen] for name, values in vars(self).items()})

    def seconds(self, period: float) -> float:
        return float(np.isfinite(self.time).sum() * period)


def windows_of(
    recordings: Sequence[Recording],
    spec: VehicleSpec,
    seconds: float,
    besides: Windows | None = None,
) -> Windows:
    """Cut what is usable, and not in `besides`, into windows that begin on a measured tick."""
    period, curves = spec.control_period, curves_of(spec)
    longest, usable = round(seconds / period), [recording.usable for recording in recordings]
    if besides is not None:
        for n, first, times in zip(besides.recording, besides.first, besides.time, strict=True):
            usable[n][first + 1 : first + 1 + np.isfinite(times).sum()] = False
    cuts = [
        (n, *cut)
        for n, recording in enumerate(recordings)
        for cut in _cuts(recording.velocity, usable[n], longest, period)
    ]
    windows = Windows(
        recording=np.array([n for n, _, _ in cuts], np.intp),
        first=np.array([first for _, first, _ in cuts], np.intp),
        time=np.full((len(cuts), longest), np.nan),
        start=np.zeros((len(cuts), MOTION_SIZE)),
        thrust=np.full((len(cuts), longest, len(curves)), np.nan),
        measured=np.full((len(cuts), longest, 6), np.nan),
    )
    thrusts = [np.empty_like(recording.commands) for recording in recordings]
    for recording, thrust in zip(recordings, thrusts, strict=True):
        _follow(thrusters_of(spec, 1)[0], curves, np.ascontiguousarray(recording.commands), thrust)
    thrusts = [thrust / [thruster.gain for thruster in spec.thrusters] for thrust in thrusts]
    for row, (n, first, last) in enumerate(cuts):
        recording, ticks = recordings[n], last - first
        orientation = Rotation.from_euler("xyz", recording.attitude[first]).as_quat()
        windows.start[row, 2:] = [recording.depth[first], *orientation, *recording.velocity[first]]
        windows.time[row, :ticks] = recording.time[first + 1 : last + 1]
        windows.thrust[row, :ticks] = thrusts[n][first:last]
        windows.measured[row, :ticks] = recording.velocity[first + 1 : last + 1]
    return windows


def _cuts(velocity: Array, usable: Mask, longest: int, period: float) -> list[tuple[int, int]]:
    """Return the first and the last tick of each window."""
    measured = np.flatnonzero(usable & np.isfinite(velocity).all(axis=1))
    stops = np.append(np.flatnonzero(~usable), len(usable))
    cuts, index = [], 0
    while index < len(measured):
        first = int(measured[index])
        last = min(first + longest, int(stops[np.searchsorted(stops, first)]) - 1)
        following, seconds = int(np.searchsorted(measured, last)), (last - first) * period
        if (
            last - first >= SHORTEST_SHARE * longest
            and following - index >= LEAST_MEASURED * seconds
        ):
            cuts.append((first, last))
        index = max(following, index + 1)
    return cuts


def replay(windows: Windows, spec: VehicleSpec, currents: Array) -> Array:
    """Return the model's velocities where `windows.measured` has the real ones.

    `currents` holds the north and east current of each recording.
    """
    hulls = hulls_of(spec, len(windows))
    hulls["current"][:, :2] = currents[windows.recording]
    wrenches = np.array([thruster.gain * thruster.wrench for thruster in spec.thrusters])
    predicted = np.full(windows.measured.shape, np.nan)
    _replay(hulls, windows.start.copy(), windows.thrust, wrenches, spec.control_period, predicted)
    return predicted


@compiled_for_threads
def _follow(thrusters: Records, curves: Records, commands: Array, thrust: Array) -> None:
    for tick in range(len(commands)):
        for t in range(len(curves)):
            respond(thrusters[t], curves[t], commands[tick, t])
            thrust[tick, t] = thrusters[t].thrust


@compiled_for_threads
def _replay(
    hulls: Records, motions: Array, thrust: Array, wrenches: Array, period: float, predicted: Array
) -> None:
    for n in range(len(hulls)):
        for tick in range(thrust.shape[1]):
            if np.isnan(thrust[n, tick, 0]):
                break
            for axis in range(6):
                total = 0.0
                for t in range(len(wrenches)):
                    total += thrust[n, tick, t] * wrenches[t, axis]
                hulls[n].thrust[axis] = total
            # The vehicle stayed under water, so its replay must not feel the surface.
            motions[n, 2] = 1000.0
            integrate(hulls[n : n + 1], motions[n : n + 1], period)
            for axis in range(6):
                predicted[n, tick, axis] = motions[n, 7 + axis]
