"""The depth that the stated seabed leaves the hull, for the checks and for guidance alike."""

import math
from typing import NamedTuple

import numpy as np

from physics.scene.world import World
from vehicle.safety.limits import Limits
from vehicle.spec import VehicleSpec
from vehicle.state import Array

FOOTPRINT_MARGIN = 0.1  # m beyond the hull's reach
BEAM_MARGIN = 0.3  # m beyond `limits.clearance`, at which the supervisor stops for an echo
MIN_KEEL_CLEARANCE, MAX_KEEL_CLEARANCE = 0.05, 0.2  # m; `min_altitude` chooses between them
CLIMB_RATIO = 0.8  # of the heave range, which a rising bottom may use
DEPTH_MARGIN = 0.1  # m above the greatest allowed depth at which guidance aims

# The centre of a unit disc, a ring at half its radius, and its rim, as north + i·east.
_DISC = np.concatenate(
    [
        [0j],
        0.5 * np.exp(1j * math.tau * np.arange(6) / 6),
        np.exp(1j * math.tau * np.arange(12) / 12),
    ]
)


class SeabedSamples(NamedTuple):
    """Depths of the seabed at some points, and within a radius of each."""

    centre: Array
    shallowest: Array
    deepest: Array


class Terrain:
    def __init__(self, spec: VehicleSpec, limits: Limits, world: World) -> None:
        limits, half_height = limits.for_vehicle(spec), spec.hull.height / 2
        self._world = world
        self.has_relief = world.grid is not None or world.slope is not None
        self.min_altitude = limits.min_altitude or 0.0
        keel = min(MAX_KEEL_CLEARANCE, max(MIN_KEEL_CLEARANCE, self.min_altitude - half_height))
        # m from the body origin down to the highest seabed under any part of the hull.
        self.clearance = half_height + keel
        self.hull_radius = spec.hull.reach + FOOTPRINT_MARGIN
        # A vehicle with range beams cannot come as near to a bank: the supervisor stops it.
        self.bank_radius = self.hull_radius
        if spec.sensors.ranges is not None and limits.clearance > 0:
            self.bank_radius = spec.hull.reach + limits.clearance + BEAM_MARGIN
        # The least depth to which the vehicle climbs for the seabed.
        self.min_depth = max(half_height, (limits.min_depth or 0.0) + DEPTH_MARGIN)
        self.min_seabed_depth = -math.inf if self.has_relief else world.depth
        if world.grid is not None:
            self.min_seabed_depth = min(map(min, world.grid.depths))

    def sample_seabed(self, points: Array, radius: float | Array) -> SeabedSamples:
        """Sample the seabed around each row of north and east in `points`.

        `radius` is one value, or a column with one for each point.
        """
        disc = radius * _DISC
        depths = self._world.bottom_depth(points[:, :1] + disc.real, points[:, 1:] + disc.imag)
        return SeabedSamples(depths[:, 0], depths.min(axis=1), depths.max(axis=1))

    def compute_max_depths(self, seabed: SeabedSamples) -> Array:
        """Return the greatest depths that keep both `min_altitude` and the keel's clearance."""
        return np.minimum(seabed.centre - self.min_altitude, seabed.shallowest - self.clearance)
