"""The Khepera I among walls, in millimetres, with angles positive to the left.

Its figures are those of the KiKS simulator and of Webots' Khepera1 model.
"""

import math

import numpy as np

from skills.discrete.task import Flags, Integers
from skills.learned.observation import Floats
from vehicle.compiled import compiled
from vehicle.state import Array

RADIUS, WHEEL_BASE, SIGHT = 27.5, 53.0, 50.0
SENSOR_PLACES = np.radians([68, 43, 13, -13, -43, -68, -158, 158])  # on the rim
SENSOR_HEADINGS = np.radians([90, 45, 10, -10, -45, -90, 180, 180])
SENSORS = len(SENSOR_PLACES)
RAYS = np.radians([-60, -30, 0, 30, 60])  # across a sensor's field of view

STEP = 0.2  # s
FORWARD = 0
# Left and right wheels, mm/s: forward, slow left, slow right, fast left, fast right.
WHEELS = 8.0 * np.array([[5, 5], [1, 5], [5, 1], [-4, 4], [4, -4]])
TURNS = (WHEELS[:, 1] - WHEELS[:, 0]) / np.ptp(WHEELS, axis=1).max()  # from -1 to 1
FADE = 0.8  # the share of the last turn's memory that lasts through a step forward
FULL_STEP = STEP * float(WHEELS[FORWARD, 0])

# The noisy model. Readings run from 0 to 1, and every error is even within its bound.
STRONG_NOISE, WEAK_NOISE, BACKGROUND, WHEEL_NOISE = 0.10, 0.25, 0.01, 0.05
SATURATION = 10.0  # mm within which a real sensor reads its most


class Kheperas:
    """Robots, each among its own `walls`: rows of x0, y0, x1, y1, with NaN for unused rows."""

    def __init__(self, walls: Array, noisy: bool) -> None:
        self.walls, self.noisy = walls, noisy
        self.poses = np.zeros((len(walls), 3))  # x, y, heading
        self.collided = np.zeros(len(walls), bool)  # as of the last `sense`
        self._turns = np.zeros(len(walls))

    def drive(self, actions: Integers, moving: Flags, rng: np.random.Generator) -> Array:
        """Take one step, and return how far each robot went forward."""
        self._turns = np.where(actions == FORWARD, FADE * self._turns, TURNS[actions]) * moving
        travel = STEP * WHEELS[actions] * moving[:, None]
        if self.noisy:
            travel *= 1 + rng.uniform(-WHEEL_NOISE, WHEEL_NOISE, travel.shape)
        left, right = travel.T
        forward, turn = (left + right) / 2, (right - left) / WHEEL_BASE
        midway = self.poses[:, 2] + turn / 2
        self.poses += np.column_stack([forward * np.cos(midway), forward * np.sin(midway), turn])
        return np.asarray(forward)

    def sense(self, rng: np.random.Generator) -> Floats:
        """Return the eight readings, and then a fading memory of the last turn.

        Without that memory, a robot that faces a corner turns left and right for ever.
        """
        readings = np.zeros((len(self.poses), SENSORS))
        _sense(self.poses, self.walls, readings, self.collided)
        if self.noisy:
            readings = np.minimum(1.0, readings * SIGHT / (SIGHT - SATURATION))
            bound = readings * (WEAK_NOISE + (STRONG_NOISE - WEAK_NOISE) * readings)
            readings += bound * rng.uniform(-1, 1, readings.shape)
            readings += rng.uniform(0, BACKGROUND, readings.shape)
        return np.column_stack([readings.clip(0, 1), self._turns]).astype(np.float32)


@compiled
def _gap(pose: Array, wall: Array) -> float:
    x, y, dx, dy = wall[0] - pose[0], wall[1] - pose[1], wall[2] - wall[0], wall[3] - wall[1]
    along = min(1.0, max(0.0, -(x * dx + y * dy) / (dx * dx + dy * dy)))
    return math.hypot(x + along * dx, y + along * dy) - RADIUS


@compiled
def close_in(pose: Array, walls: Array, gap: float) -> None:
    """Move a robot straight ahead until it is about this far from a wall."""
    for _ in range(12):
        free = SIGHT
        for wall in walls:
            free = min(free, max(0.0, _gap(pose, wall) - gap))
        pose[0] += free * math.cos(pose[2])
        pose[1] += free * math.sin(pose[2])


@compiled
def _sense(poses: Array, walls: Array, readings: Array, collided: Flags) -> None:
    """A reading is its brightest ray's, which fades with distance and away from the middle."""
    for n in range(len(poses)):
        collided[n] = False
        for wall in walls[n]:
            x, y = wall[0] - poses[n, 0], wall[1] - poses[n, 1]
            dx, dy = wall[2] - wall[0], wall[3] - wall[1]
            gap = _gap(poses[n], wall)
            if not gap < SIGHT:
                continue
            collided[n] |= gap < 0.0
            for s in range(SENSORS):
                place = poses[n, 2] + SENSOR_PLACES[s]
                to_x, to_y = x - RADIUS * math.cos(place), y - RADIUS * math.sin(place)
                for ray in RAYS:
                    angle = poses[n, 2] + SENSOR_HEADINGS[s] + ray
                    cos, sin = math.cos(angle), math.sin(angle)
                    across = cos * dy - sin * dx
                    far, share = (
                        (to_x * dy - to_y * dx) / across,
                        (to_x * sin - to_y * cos) / across,
                    )
                    if far >= 0.0 and 0.0 <= share <= 1.0:
                        readings[n, s] = max(readings[n, s], (1 - far / SIGHT) * math.cos(ray))
