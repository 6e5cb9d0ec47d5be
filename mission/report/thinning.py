"""Fewer points for a plot, with no peak lost: each stretch keeps its least and greatest value."""

import numpy as np
from numpy.typing import NDArray

from vehicle.state import Array

MIN_BATCH_SIZE = 20_000  # numbers to thin at once; for fewer, numpy's overhead dominates


def extreme_rows(values: NDArray[np.floating], stretch: int) -> NDArray[np.intp]:
    """Return, for each column, the rows of each stretch's two extremes, in order.

    NaN is chosen only from a stretch that holds nothing else. The last stretch may be short.
    """
    count, width = values.shape
    padded = np.pad(values, [(0, -count % stretch), (0, 0)], constant_values=np.nan)
    stretches = padded.reshape(-1, stretch, width)
    missing = np.isnan(stretches)
    least = np.where(missing, np.inf, stretches).argmin(axis=1)
    greatest = np.where(missing, -np.inf, stretches).argmax(axis=1)
    pairs = np.sort(np.stack([least, greatest], axis=1), axis=1)
    starts = np.arange(0, count, stretch)[:, None, None]
    return np.reshape(starts + pairs, (-1, width))


def path_rows(positions: NDArray[np.floating], most: int) -> NDArray[np.intp]:
    """Return about `most` rows of a path: its ends, an even spread, and each axis's extremes."""
    count, width = positions.shape
    if count <= most:
        return np.arange(count)
    stretch = -(-count * (2 * width + 1) // most)
    spread = np.append(np.arange(0, count, stretch), count - 1)
    return np.union1d(spread, extreme_rows(positions, stretch))


class Thinner:
    """Takes series of any length, a part at a time, and keeps about `most` points of each."""

    def __init__(self, most: int) -> None:
        self._most = most
        self._stretch = 2  # ticks that each two kept rows stand for
        # Layers of times and of values, since each series keeps ticks of its own.
        self._kept: list[Array] = []
        self._rest: list[Array] = []

    def add(self, times: Array, values: Array) -> None:
        """Add rows of values, with one column a series."""
        self._rest.append(np.stack([np.broadcast_to(times[:, None], values.shape), values]))
        if sum(layers.size for layers in self._rest) >= MIN_BATCH_SIZE:
            self._thin_rest()

    def _thin_rest(self) -> None:
        rest = np.concatenate(self._rest, axis=1)
        whole = rest.shape[1] - rest.shape[1] % self._stretch
        self._rest = [rest[:, whole:]]
        self._kept.append(_thinned(rest[:, :whole], self._stretch))
        while sum(layers.shape[1] for layers in self._kept) > self._most:
            self._kept = [_thinned(np.concatenate(self._kept, axis=1), 4)]
            self._stretch *= 2

    def result(self) -> tuple[Array, Array]:
        """Return times and values, with one column a series in both."""
        self._thin_rest()
        (rest,) = self._rest
        pieces = [*self._kept, _thinned(rest, self._stretch), rest[:, -1:]]
        times, values = np.concatenate(pieces, axis=1)
        return times, values


def _thinned(layers: Array, stretch: int) -> Array:
    if stretch == 2 or not layers.shape[1]:
        return layers
    return np.take_along_axis(layers, extreme_rows(layers[1], stretch)[None], axis=1)
