"""The envelope's state, and its first line of defence: bounding the reference."""

import math

import numpy as np
from numpy.typing import NDArray

from vehicle.binding import bind_arguments
from vehicle.model.thrusters import curves_of, thrusters_of
from vehicle.navigation.estimate import NET_BUOYANCY, RANGES, SEABED_DEPTH
from vehicle.records import build_dtype
from vehicle.safety.envelope.bounding import MEMORY, bound_all
from vehicle.safety.envelope.law import law_of, zones_of
from vehicle.safety.envelope.motion import Motion
from vehicle.safety.envelope.walls import SURROUNDINGS
from vehicle.safety.limits import Limits
from vehicle.spec import VehicleSpec
from vehicle.state import Array


class Envelope:
    """Each tick: fill `sensed`, `bound_references`, then let a `ControlArbiter` check commands.

    `sensed` has one row of `vehicle.navigation.estimate` for each of `count` vehicles.
    """

    def __init__(self, spec: VehicleSpec, limits: Limits, count: int = 1) -> None:
        beams = spec.sensors.ranges
        self._curves, self._idle_thrusters = curves_of(spec), thrusters_of(spec, 1)
        self.thrusters = thrusters_of(spec, count)  # nominal ones, under the applied commands
        self.law = law_of(spec, limits)
        self.zones, self.corners = zones_of(limits)
        self.sensed = np.zeros((count, RANGES + (len(beams.bearings) if beams else 0)))
        self.sensed[:, SEABED_DEPTH], self.sensed[:, NET_BUOYANCY] = math.nan, spec.net_buoyancy
        self.verdicts = np.zeros((count, 7))
        self.motions = np.zeros(count, build_dtype(Motion))
        self.surroundings = np.zeros(count, SURROUNDINGS)
        self.memories = np.zeros(count, MEMORY)
        self.applied = np.zeros((count, len(spec.thrusters)))
        self._requested, self.references = np.zeros((2, count, 6))
        self._bound_all = bind_arguments(
            bound_all,
            self.law,
            self.zones,
            self.corners,
            self.motions,
            self.surroundings,
            self.memories,
            self.sensed,
            self.thrusters,
            self._curves,
            self.applied,
            self._requested,
            self.references,
            self.verdicts,
        )

    def restart(self, indices: NDArray[np.intp] | slice) -> None:
        """Forget these vehicles' earlier ticks."""
        for records in (self.motions, self.surroundings, self.memories):
            records[indices] = np.zeros(1, records.dtype)
        self.thrusters[indices] = self._idle_thrusters

    def set_min_depth(self, min_depth: float | None) -> None:
        self.law["min_depth"] = min_depth or math.nan

    def bound_references(self, applied: Array | float, requested: Array) -> Array:
        """Return the nearest references that stop short of every limit, and so slide along it.

        `applied` holds last tick's commands as they really applied.
        """
        self.applied[...], self._requested[...] = applied, requested
        self._bound_all()
        return self.references.copy()
