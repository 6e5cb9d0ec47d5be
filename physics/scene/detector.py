"""A camera or sonar that recognises pipes and targets."""

import math
from itertools import pairwise

import numpy as np

from physics.scene.fleet import Fleet
from physics.scene.obstacles import Pipe
from physics.scene.world import World
from vehicle.compiled import compiled
from vehicle.frames import to_body
from vehicle.spec.sensors import Detector
from vehicle.state import Array, Detection

OFFSET_NOISE = 0.01  # of the distance
DIRECTION_NOISE = math.radians(1.0)
TARGET_SIZE = 0.3  # m: scenery nearer than this to a target does not hide it


class Lookout:
    """Reports each target, and each pipe's nearest point, that is in range, in view and not hidden.

    The field of view is a wedge about the bow, at any elevation.
    """

    def __init__(
        self, detector: Detector, fleet: Fleet, world: World, rng: np.random.Generator
    ) -> None:
        self._range, self._half_view = detector.range, math.radians(detector.field_of_view) / 2
        self._fleet, self._rng = fleet, rng
        pipes = [obstacle for obstacle in world.obstacles if isinstance(obstacle, Pipe)]
        self._kinds = ["pipe"] * len(pipes) + [target.name for target in world.targets]
        self._sizes = [pipe.radius for pipe in pipes] + [0.0] * len(world.targets)
        # A target is a line of no length.
        lines = [world.pipe_axis(pipe) for pipe in pipes]
        lines += [np.array([world.place_of(target)] * 2) for target in world.targets]
        self._segments = np.array(
            [[thing, *a, *b] for thing, line in enumerate(lines) for a, b in pairwise(line)]
        )
        self._sightings = np.empty((len(lines), 5))

    def detect(self) -> tuple[Detection, ...]:
        """Return what is seen now, nearest first."""
        if not self._kinds:
            return ()
        sightings = self._sightings
        if not _look(
            self._segments, self._fleet.motion[0], self._range, self._half_view, sightings
        ):
            return ()
        detections = []
        for thing in np.flatnonzero(sightings[:, 0] < self._range).tolist():
            distance, *offset, direction = sightings[thing].tolist()
            clear = self._fleet.cast(sightings[thing, None, 1:4]).item()
            if clear < distance - TARGET_SIZE - 3 * self._sizes[thing]:
                continue
            *errors, turn = self._rng.standard_normal(4).tolist()
            x, y, z = (a + OFFSET_NOISE * distance * b for a, b in zip(offset, errors, strict=True))
            along = direction + DIRECTION_NOISE * turn if self._sizes[thing] else None
            detections.append(Detection(self._kinds[thing], (x, y, z), along))
        return tuple(sorted(detections, key=lambda detection: math.hypot(*detection.offset)))


@compiled
def _look(segments: Array, motion: Array, reach: float, half_view: float, sightings: Array) -> bool:
    """Write each thing's distance, offset and direction, and say whether any is within reach."""
    q = (motion[3], motion[4], motion[5], motion[6])
    for thing in range(len(sightings)):
        sightings[thing, 0] = reach
    sine, cosine, seen = math.sin(half_view), math.cos(half_view), False
    for s in segments:
        a = to_body(q, (s[1] - motion[0], s[2] - motion[1], s[3] - motion[2]))
        d = to_body(q, (s[4] - s[1], s[5] - s[2], s[6] - s[3]))
        # The nearest point in view is the nearest of all, or lies on an edge of the view.
        nearest = -(a[0] * d[0] + a[1] * d[1] + a[2] * d[2]) / (d[0] ** 2 + d[1] ** 2 + d[2] ** 2)
        starboard = (a[0] * sine - a[1] * cosine) / (d[1] * cosine - d[0] * sine)
        port = -(a[0] * sine + a[1] * cosine) / (d[1] * cosine + d[0] * sine)
        for share in (nearest, starboard, port):
            t = min(1.0, max(0.0, share)) if math.isfinite(share) else 0.0
            x, y, z = a[0] + t * d[0], a[1] + t * d[1], a[2] + t * d[2]
            distance, sighting = math.sqrt(x * x + y * y + z * z), sightings[int(s[0])]
            if distance < sighting[0] and x >= cosine * math.hypot(x, y) - 1e-9:
                sighting[0], sighting[1], sighting[2], sighting[3] = distance, x, y, z
                sighting[4] = math.atan2(d[1], d[0]) if d[0] >= 0 else math.atan2(-d[1], -d[0])
                seen = True
    return seen
