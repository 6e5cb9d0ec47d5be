"""The metrics of a dive, computed alike from its live ticks and from its log.

They use the true state in simulation, and the estimated state on hardware.
"""

import math
from collections.abc import Sequence

import numpy as np

from vehicle.state import Array

# m. The path is measured in chords of this length, so that smaller noise adds nothing to it.
MIN_CHORD_LENGTH = 0.2


class Metrics:
    """Accumulates batches of consecutive ticks in constant memory."""

    def __init__(self, simulated: bool) -> None:
        self.max_depth, self.min_altitude = -math.inf, math.inf
        self.skill_tick_count = self.closed_loop_tick_count = 0
        self._simulated = simulated
        self._completed_distance = 0.0
        self._chord = (0.0, 0.0, 0.0)
        self._previous: tuple[Array, Array] | None = None  # time and position of the last row

    @property
    def distance(self) -> float:
        """The path length in metres."""
        return self._completed_distance + math.hypot(*self._chord)

    @property
    def skill_fraction(self) -> float:
        """The fraction of the closed-loop ticks that the skill controlled."""
        return self.skill_tick_count / max(1, self.closed_loop_tick_count)

    def add_ticks(
        self,
        times: Array,
        positions: Array,
        velocities: Array,
        altitudes: Array,
        controllers: Sequence[str],
    ) -> None:
        """Add one row for each tick. Unknown values are NaN."""
        self.max_depth = float(np.fmax.reduce(positions[:, 2], initial=self.max_depth))
        self.min_altitude = float(np.fmin.reduce(altitudes, initial=self.min_altitude))
        skill_count = controllers.count("skill")
        self.skill_tick_count += skill_count
        self.closed_loop_tick_count += skill_count + controllers.count("fallback")

        previous_time, previous_position = self._previous or (times[:1], positions[:1])
        self._previous = times[-1:], positions[-1:]
        if self._simulated:
            displacements = np.diff(positions, axis=0, prepend=previous_position)
        else:
            # A position fix moves the estimate without moving the vehicle.
            displacements = velocities[:, :3] * np.diff(times, prepend=previous_time)[:, None]
        x, y, z = self._chord
        for dx, dy, dz in displacements[np.isfinite(displacements).all(axis=1)].tolist():
            x, y, z = x + dx, y + dy, z + dz
            if (length := math.hypot(x, y, z)) >= MIN_CHORD_LENGTH:
                self._completed_distance += length
                x = y = z = 0.0
        self._chord = x, y, z
