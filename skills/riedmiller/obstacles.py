"""The Khepera's training task (section 4.2): three obstacles in random turn.

Actions: forward, slow left, slow right, fast left, fast right.
Observations: the eight infrared readings, from 0 to 1, and the last turn.
Rewards: minus `AVOIDING_COSTS`, or your own.
Start: in a corridor of random width, off its middle and its direction; or else close to the
obstacle's corner, facing any way.
Termination: a collision, or `CLEAR` millimetres from the start.
Truncation: after 48 steps.
"""

import numpy as np

from skills.discrete.task import FAILURE, SUCCESS, BatchTask, Costs, Flags, Integers, Mirror
from skills.learned.observation import Floats
from skills.riedmiller.khepera import RADIUS, SENSORS, TURNS, WHEELS, Kheperas, close_in
from vehicle.state import Array

HORIZON = 48
KINDS = ("curve to the right", "curve to the left", "obstacle in front")
HALF_WIDTH, AHEAD = (36.0, 90.0), (70.0, 110.0)  # mm: the corridor, and the wall that ends it
BEND, BLOCK = np.radians([45, 130]), (10.0, 80.0)  # a curve's angle, and a block's half width
ASKEW = np.radians(45)
CORNERED, CORNERED_GAP = 0.5, (3.0, 25.0)  # the share of such starts, and mm to the nearest wall
CLEAR = 160.0
LONG = 400.0  # mm: out of a run's reach

REVERSAL_COST, NEARNESS_COST, NEAR = 2.0, 6.0, 0.5
COLLISION_COST = 60.0


def _effort(observations: Floats, actions: Integers) -> Array:
    """Turning costs up to 1, and so driving on is cheapest. Dithering and grazing cost more."""
    turns = TURNS[actions]
    reversal = np.maximum(0.0, -turns * observations[:, SENSORS])
    nearness = np.maximum(0.0, observations[:, :SENSORS].max(axis=1) - NEAR)
    return np.asarray(np.abs(turns) + REVERSAL_COST * reversal + NEARNESS_COST * nearness)


AVOIDING_COSTS = Costs(_effort, lambda _, avoided: np.where(avoided, 0.0, COLLISION_COST))


def walls_through(*lines: Array) -> Array:
    """Return the walls along lines of points, each given as x + iy."""
    ends = np.concatenate([np.column_stack([line[:-1], line[1:]]) for line in lines])
    return ends.astype(complex).view(float)


def obstacle(kind: int, half_width: float, ahead: float, bend: float, block: float) -> Array:
    """Return four walls, for a robot near the origin that faces along x."""
    if KINDS[kind] == "obstacle in front":
        corners = ahead + block * np.array([2 + 1j, 1j, -1j, 2 - 1j, 2 + 1j])
        return walls_through(corners)
    onward = LONG * np.exp(1j * bend)
    outer = ahead - half_width / np.tan(bend) - 1j * half_width
    inner = outer + 2 * half_width * (1j - np.tan(bend / 2))
    sides = [np.array([corner - LONG, corner, corner + onward]) for corner in (outer, inner)]
    return walls_through(*(side.conj() if kind == 0 else side for side in sides))


class ObstacleTask(BatchTask):
    mirror = Mirror(
        columns=np.array([5, 4, 3, 2, 1, 0, 7, 6, SENSORS]),
        signs=np.array([1] * SENSORS + [-1], np.float32),
        actions=np.array([0, 2, 1, 4, 3]),
    )

    def __init__(
        self, num_envs: int = 32, noisy: bool = False, costs: Costs = AVOIDING_COSTS
    ) -> None:
        super().__init__(num_envs, SENSORS + 1, len(WHEELS), HORIZON, costs)
        self.robots = Kheperas(np.zeros((num_envs, 4, 4)), noisy)
        self.starts = np.zeros((num_envs, 2))

    def restart(self, indices: Integers) -> None:
        rng = self.np_random
        for n in indices:
            half_width, *shape = (rng.uniform(*span) for span in (HALF_WIDTH, AHEAD, BEND, BLOCK))
            kind = int(rng.integers(len(KINDS)))
            self.robots.walls[n] = obstacle(kind, half_width, *shape)
            aside = rng.uniform(-1, 1) * min(half_width - RADIUS - 5, 25.0)
            self.robots.poses[n] = 0.0, aside, rng.uniform(-ASKEW, ASKEW)
            if rng.random() < CORNERED:
                pose, walls = self.robots.poses[n], self.robots.walls[n]
                pose[2] = np.arctan2(walls[0, 3] - aside, walls[0, 2])
                close_in(pose, walls, rng.uniform(*CORNERED_GAP))
                pose[2] = rng.uniform(-np.pi, np.pi)
        self.starts[indices] = self.robots.poses[indices, :2]

    def move(self, actions: Integers, moving: Flags) -> None:
        self.robots.drive(actions, moving, self.np_random)

    def observe(self) -> Floats:
        return self.robots.sense(self.np_random)

    def endings(self, observations: Floats) -> Integers:
        x, y = (self.robots.poses[:, :2] - self.starts).T
        return np.where(self.robots.collided, FAILURE, SUCCESS * (np.hypot(x, y) > CLEAR))
