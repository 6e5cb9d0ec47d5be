"""How a leg with `avoid` is likely to bend around the obstacles of the scenario's world."""

import cmath
import itertools
import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import shapely
from numpy.typing import NDArray

from mission.route.legs import MIN_LENGTH, Leg, Pose
from physics.scene.world import World
from vehicle.safety.limits import Limits, outline

LEAD = 2.0  # m along the line for each metre by which the avoidance skill stands off from it
OVERSHOOT = 0.7  # of the berth: how far beyond it the shipped skills pass
ABREAST = 0.1  # m from a detour's widest point, within which it runs beside the obstacle


class Obstacles:
    """Everything solid but a tank's walls, grown by the `berth` that the vehicle keeps."""

    def __init__(self, world: World, limits: Limits, berth: float) -> None:
        footprints = [shape for shape in world.footprints() if shape.kind != "tank"]
        solids = np.array([shapely.Polygon(shape.outline) for shape in footprints])
        self._grown = shapely.buffer(solids, berth, quad_segs=4)
        self._overshoot = OVERSHOOT * berth
        self._tops = np.array([shape.top for shape in footprints])
        water = shapely.Polygon(outline(limits.fence) if limits.fence else None)
        self._fence = water.buffer(-berth)
        self._groups: dict[int, shapely.STRtree] = {}

    def around(self, leg: Leg, keel: float) -> Iterator[Leg]:
        """Yield the parts of a leg that is flown with the keel at that depth."""
        start, before = leg.start, 0j
        origin, ahead = complex(*start.point), cmath.rect(1, leg.course)
        for corner in self._corners(leg, keel) if leg.length > MIN_LENGTH else ():
            # It turns to stand off, and comes back sideways, as the line follower does.
            turn = cmath.phase(corner - before) if abs(corner.imag) > abs(before.imag) else 0.0
            point = origin + corner * ahead
            end = Pose(point.real, point.imag, leg.end.level, leg.course + turn)
            yield Leg(start, end, leg.speed, glide=True, curved=True)
            start, before = end, corner
        yield replace(leg, start=start)

    def _corners(self, leg: Leg, keel: float) -> Iterator[complex]:
        """Yield metres along the leg + i·metres across it."""
        line, groups = shapely.LineString([leg.start.point, leg.end.point]), self._above(keel)
        bends = []
        for group in groups.geometries[groups.query(line, "intersects")]:
            if not group.intersects(line.boundary):  # there is no way around where a leg ends
                rim = shapely.get_coordinates(group.exterior)
                barred = ~shapely.contains_xy(self._fence, rim) & (not self._fence.is_empty)
                local = (rim - leg.start.point) @ (1, 1j) * cmath.rect(1, -leg.course)
                bends.append(_bend(local, barred, self._overshoot))
        done = 0.0
        for corner in itertools.chain(*sorted(bends, key=lambda bend: bend[1].real)):
            # It does not come back to the line if the next detour, or the leg's end, is too near.
            if corner.imag or done < corner.real < leg.length:
                done = corner.real
                yield corner

    def _above(self, keel: float) -> shapely.STRtree:
        """Return what reaches above a depth, joined where no vehicle could pass between."""
        high = self._tops < keel
        if (count := int(high.sum())) not in self._groups:
            joined = shapely.get_parts(shapely.union_all(self._grown[high]))
            self._groups[count] = shapely.STRtree(joined)
        return self._groups[count]


def _bend(rim: NDArray[np.complex128], barred: NDArray[np.bool_], wider: float) -> list[complex]:
    """Return the corners of the way past the nearer side, of those that are not `barred`."""
    sides = rim.imag.argmin(), rim.imag.argmax()
    across = float(rim[min(sides, key=lambda at: (barred[at], abs(rim[at].imag)))].imag)
    beside = rim.real[np.abs(rim.imag - across) < ABREAST]
    first, last = float(beside.min()), float(beside.max())
    across += math.copysign(wider, across)
    return [
        complex(first - LEAD * abs(across)),
        complex(first, across),
        complex(last, across),
        complex(last + abs(across)),
    ]
