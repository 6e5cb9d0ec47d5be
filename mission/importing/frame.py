"""Whole lists of a plan's positions in metres from one of them, and back."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pymap3d

from mission.importing.plan import Spot
from vehicle.state import Array


class Frame(NamedTuple):
    origin: Spot

    def to_metres(self, spots: Sequence[Spot]) -> Array:
        """Return rows of north and east."""
        return self._offsets(spots)[:, :2]

    def distances(self, spots: Sequence[Spot]) -> Array:
        """Return straight distances, which tell the far side of the earth from here."""
        return np.asarray(np.linalg.norm(self._offsets(spots), axis=1))

    def to_spots(self, points: Array) -> list[Spot]:
        north, east = points.T
        lat, lon, _ = pymap3d.ned2geodetic(north, east, np.zeros(len(points)), *self.origin, 0.0)
        return list(zip(np.ravel(lat).tolist(), np.ravel(lon).tolist(), strict=True))

    def _offsets(self, spots: Sequence[Spot]) -> Array:
        lat, lon = np.array(spots, float).reshape(-1, 2).T
        offsets = pymap3d.geodetic2ned(lat, lon, np.zeros(len(lat)), *self.origin, 0.0)
        return np.column_stack(offsets)
