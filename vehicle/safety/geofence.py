"""The fence and keep-out zones as a map of clearances."""

import math

import numpy as np

from vehicle.compiled import compiled
from vehicle.safety.envelope.law import HORIZONTAL_STANDOFF, zones_of
from vehicle.safety.envelope.walls import ROOM, WALLS, find_zone_walls
from vehicle.safety.events import Cause, LimitCause
from vehicle.safety.limits import Limits, outline
from vehicle.spec import VehicleSpec
from vehicle.state import Array, Records, VehicleState

MAX_START_DISTANCE = 5.0  # m outside; beyond it, the origin is probably wrong
GRID_SIZE = 21  # points a side in the search for the greatest clearance


class Geofence:
    def __init__(self, spec: VehicleSpec, limits: Limits) -> None:
        self._zones, self._corners = zones_of(limits)
        self._reach, self._limits = spec.hull.reach, limits
        self.centre, self.max_clearance = (0.0, 0.0), math.inf  # the point of greatest clearance
        if limits.fence:
            self._find_centre(np.array(outline(limits.fence)))

    def compute_clearances(self, points: Array) -> Array:
        """Return how far the hull is from the nearest zone's edge, for rows of north and east."""
        clearances = np.empty(len(points))
        _measure_clearances(
            self._zones, self._corners, np.ascontiguousarray(points), self._reach, clearances
        )
        return clearances

    def find_refusal(self, state: VehicleState) -> tuple[Cause, str] | None:
        """Return the cause and the reason, if a dive must not start from this state."""
        if self.max_clearance < HORIZONTAL_STANDOFF:
            return (
                LimitCause.FENCE,
                f"the fence leaves no room for a hull that reaches {self._reach:.2f} m",
            )
        if len(self._zones):
            outside = -self._reach - float(self.compute_clearances(state.position[None, :2])[0])
            if outside > MAX_START_DISTANCE:
                return LimitCause.FENCE, (
                    f"the vehicle is {outside:.1f} m outside the fence or inside a keep-out zone; "
                    "check `start` and `origin`"
                )
        if tether := self._limits.tether:
            anchor = tether.anchor.north, tether.anchor.east, tether.anchor.depth
            if (
                out := math.dist(state.position.tolist(), anchor)
            ) > tether.length + MAX_START_DISTANCE:
                return LimitCause.TETHER, f"the vehicle is {out:.1f} m from the tether's anchor"
        return None

    def _find_centre(self, corners: Array) -> None:
        """Search a grid, then finer ones. Edges' midpoints lead into a fence too thin for those."""
        low, high = corners.min(axis=0), corners.max(axis=0)
        sides = np.roll(corners, -1, axis=0) - corners
        normals = sides[:, ::-1] * (1, -1) / (np.linalg.norm(sides, axis=1, keepdims=True) + 1e-12)
        step = max(1, len(corners) // GRID_SIZE)
        middles, inward = (corners + sides / 2)[::step], 2 * self._reach * normals[::step]
        seeds = np.concatenate([middles + inward, middles - inward])
        for _ in range(4):
            grid = np.stack(np.meshgrid(*np.linspace(low, high, GRID_SIZE).T), axis=-1).reshape(
                -1, 2
            )
            points = np.concatenate([seeds, grid])
            clearances = self.compute_clearances(points)
            # A long pool has the same clearance all along its middle.
            ranks = clearances - 1e-3 * np.linalg.norm(points - corners.mean(axis=0), axis=1)
            best, span = points[ranks.argmax()], (high - low) / 8
            seeds, low, high = best[None], best - span, best + span
        self.centre, self.max_clearance = (float(best[0]), float(best[1])), float(clearances.max())


@compiled
def _measure_clearances(
    zones: Records, corners: Array, points: Array, reach: float, clearances: Array
) -> None:
    walls = np.empty((WALLS, 8))
    for n in range(len(points)):
        find_zone_walls(zones, corners, points[n, 0], points[n, 1], reach, -reach, walls)
        clearances[n] = math.inf
        for w in range(WALLS):
            clearances[n] = min(clearances[n], walls[w, ROOM])
