"""Copying ticks into preallocated arrays, and reading them back as the columns of each topic."""

from collections.abc import Sequence
from math import nan
from typing import Any

import numpy as np

from vehicle.interfaces import Tick
from vehicle.log.channels import NO_ECHO, Channel
from vehicle.navigation.estimate import CURRENT, HEALTH, NET_BUOYANCY, RANGES, VELOCITY_STD
from vehicle.navigation.samples import SAMPLE_WIDTH
from vehicle.state import MOTION_SIZE, Array

# The scalar and the array fields of each topic, in the order that `TickBuffer.append` copies them.
_SCALARS = {
    "/state": (
        *("time", "altitude", "battery", "leak", "position_uncertainty", "velocity_age"),
        *("depth_age", "attitude_age", "altitude_age", "link_age", "fix_age", "ranges_age"),
    ),
    "/control": ("computation",),
    "/truth": ("altitude", "energy", "collisions"),
}
_ARRAYS = {
    "/state": ("position", "attitude", "velocity", "acceleration", "ranges"),
    "/control": ("requested", "reference", "commands", "shadow"),
    "/truth": ("position", "attitude", "velocity", "thrust"),
}
# The fields of `/state` that are columns of `Estimate.row`.
_ESTIMATE_COLUMNS: dict[str, slice | int] = {
    "health": slice(HEALTH, RANGES),
    "current": slice(CURRENT, CURRENT + 2),
    "net_buoyancy": NET_BUOYANCY,
    "velocity_std": slice(VELOCITY_STD, VELOCITY_STD + 3),
}
_FLOAT = np.dtype(float)
_NO_SAMPLES = np.empty((0, SAMPLE_WIDTH))


class TickBuffer:
    """Holds up to `capacity` ticks for the `channels` of a log."""

    def __init__(self, channels: Sequence[Channel], capacity: int) -> None:
        self.tick_count = 0
        self._slices: dict[str, dict[str, slice]] = {}
        column_count = 0
        for channel in channels:
            widths = {field.name: field.width or 0 for field in channel.fields}
            slices = self._slices[channel.topic] = {}
            for name in _ARRAYS[channel.topic]:
                slices[name] = slice(column_count, column_count + widths.get(name, 0))
                column_count = slices[name].stop
        self._matrix = np.full((capacity, column_count), nan)
        self._bytes, self._row_size = self._matrix.data.cast("B"), self._matrix[0].nbytes
        self._no_ranges = self._matrix[0, self._slices["/state"]["ranges"]].copy()
        self._no_shadow = self._matrix[0, self._slices["/control"]["shadow"]].copy()
        self._has_truth = "/truth" in self._slices
        self._scalars: list[float | None] = []
        self._strings: list[str | None] = []
        self._samples: list[Array] = []
        self._estimates: dict[int, Array] = {}  # by tick index

    def append(self, tick: Tick) -> None:
        state, truth, ranges = tick.state, tick.truth, tick.state.ranges
        scalars: tuple[float | None, ...] = (
            state.time,
            state.altitude,
            state.battery,
            state.leak,
            state.position_uncertainty,
            state.velocity_age,
            state.depth_age,
            state.attitude_age,
            state.altitude_age,
            state.link_age,
            state.fix_age,
            state.ranges_age,
            tick.computation,
        )
        arrays: tuple[Array, ...] = (
            state.get_motion()[:MOTION_SIZE],
            self._no_ranges if ranges is None or len(ranges) != len(self._no_ranges) else ranges,
            tick.requested,
            tick.reference,
            tick.commands,
            self._no_shadow if tick.shadow is None else tick.shadow,
        )
        if truth is not None and self._has_truth:
            scalars += truth.altitude, truth.energy, truth.collisions
            arrays += truth.position, truth.attitude, truth.velocity, truth.thrust
        self._write_row(arrays)
        self._scalars += scalars
        self._strings += state.takeover, tick.controller, tick.node
        # `Vehicle.read` returns fresh arrays, so these need no copy.
        self._samples.append(_NO_SAMPLES if state.samples is None else state.samples)
        if state.estimate is not None:
            self._estimates[self.tick_count] = state.estimate.row
        self.tick_count += 1

    def _write_row(self, arrays: tuple[Array, ...]) -> None:
        start = self.tick_count * self._row_size
        try:  # joining bytes costs a fraction of `np.concatenate`
            data = b"".join([array.tobytes() for array in arrays if array.dtype is _FLOAT])
            self._bytes[start : start + self._row_size] = data
        except AttributeError, ValueError:  # not all are float arrays of the expected length
            np.concatenate(arrays, out=self._matrix[self.tick_count])

    def clear(self) -> None:
        self.tick_count = 0
        self._scalars, self._strings, self._samples, self._estimates = [], [], [], {}

    def build_columns(self) -> dict[str, dict[str, Any]]:
        """Return each topic's fields, valid until the next `append`. None becomes NaN."""
        rows = self._matrix[: self.tick_count]
        scalars = np.fromiter(self._scalars, float, len(self._scalars)).reshape(len(rows), -1)
        columns: dict[str, dict[str, Any]] = {}
        scalar_columns = iter(scalars.T)
        for topic, slices in self._slices.items():
            columns[topic] = {name: next(scalar_columns) for name in _SCALARS[topic]}
            columns[topic] |= {name: rows[:, span] for name, span in slices.items()}
            columns[topic]["time"] = scalars[:, 0]
        state, control = columns["/state"], columns["/control"]
        strings = (self._strings[index::3] for index in range(3))
        state["takeover"], control["controller"], control["node"] = strings
        state["ranges_age"][np.isnan(state["ranges"]).all(axis=1)] = nan
        state["ranges"][np.isinf(state["ranges"])] = NO_ECHO
        estimates = np.full((len(rows), RANGES), nan)
        if self._estimates:
            estimates[list(self._estimates)] = np.array(list(self._estimates.values()))[:, :RANGES]
        state |= {name: estimates[:, span] for name, span in _ESTIMATE_COLUMNS.items()}
        return columns

    def build_samples(self, times: Array) -> tuple[Array, Array]:
        """Return all sample rows, and for each the element of `times` that is its tick's."""
        return np.concatenate(self._samples), np.repeat(times, list(map(len, self._samples)))
