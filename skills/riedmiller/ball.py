"""Catching a rolling ball (section 3). Lengths are in moves of the tool, and time in steps.

Actions: a move of length 1 in one of 16 directions.
Observations: the ball's place from the tool, its velocity, and the tool's last move.
Rewards: minus `STEP_COSTS`, or `SMOOTH_COSTS`, or your own.
Start: a ball 15 to 30 up its path from the tool and up to 20 aside, at 1.5 to 2 a step.
Termination: the ball is within `GRASP` after a step, or has rolled past.
Truncation: after 40 steps.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from skills.discrete.task import FAILURE, SUCCESS, BatchTask, Costs, Flags, Integers
from skills.learned.observation import Floats
from vehicle.state import Array

HORIZON = 40
MOVES = np.exp(2j * np.pi * np.arange(16) / 16)  # places and velocities are complex: x + iy
GRASP = 1.5
SPEED, SPREAD = (1.5, 2.0), np.radians(20)  # the ball rolls within this angle of the x axis
UP_PATH, ASIDE = (15.0, 30.0), 20.0

PLACE, VELOCITY, LAST_MOVE = range(3)  # pairs of columns in an observation
PLACE_SCALE, MOVE_SCALE, USUAL_VELOCITY = 8.0, 4.0, 1.7
MISS_COST = 10.0  # for each move by which a ball is missed: near misses show the way to a catch


def _pairs(observations: Floats) -> NDArray[Any]:
    pairs: NDArray[Any] = np.ascontiguousarray(observations).view(np.complex64)
    return pairs.T


def _missing(most: float) -> Costs:
    """Return constant costs. A miss costs more than any catch whose steps cost up to `most`."""

    def final(observations: Floats, caught: Flags) -> Array:
        miss = PLACE_SCALE * np.abs(_pairs(observations)[PLACE])
        return np.where(caught, 0.0, most * HORIZON + MISS_COST * miss)

    return Costs(lambda observations, actions: np.ones(len(actions)), final)


def _effort(observations: Floats, actions: Integers) -> Array:
    """c straight on, 1.5 c for the next direction, and 2 c for any other. A first move costs c."""
    last = MOVE_SCALE * _pairs(observations)[LAST_MOVE]
    change = np.abs(MOVES[actions] - last) * (last != 0)
    return np.asarray(1.0 + 0.5 * (change > 0.2) + 0.5 * (change > 0.6))


STEP_COSTS = _missing(1.0)
SMOOTH_COSTS = _missing(2.0)._replace(immediate=_effort)


class BallTask(BatchTask):
    def __init__(self, num_envs: int = 32, costs: Costs = STEP_COSTS) -> None:
        super().__init__(num_envs, 6, len(MOVES), HORIZON, costs)
        self.tool, self.ball, self.velocity, self._last = np.zeros((4, num_envs), complex)

    def restart(self, indices: Integers) -> None:
        def draw(low: float, high: float) -> Array:
            return self.np_random.uniform(low, high, len(indices))

        direction = np.exp(1j * draw(-SPREAD, SPREAD))
        self.velocity[indices] = direction * draw(*SPEED)
        self.ball[indices] = direction * (1j * draw(-ASIDE, ASIDE) - draw(*UP_PATH))
        self.tool[indices] = self._last[indices] = 0.0

    def move(self, actions: Integers, moving: Flags) -> None:
        self._last[:] = MOVES[actions] * moving
        self.tool += self._last
        self.ball += self.velocity * moving

    def observe(self) -> Floats:
        place = (self.ball - self.tool) / PLACE_SCALE
        pairs = [place, self.velocity - USUAL_VELOCITY, self._last / MOVE_SCALE]
        return np.stack(pairs, axis=1).astype(np.complex64).view(np.float32)

    def endings(self, observations: Floats) -> Integers:
        pairs = _pairs(observations)
        place, velocity = PLACE_SCALE * pairs[PLACE], pairs[VELOCITY] + USUAL_VELOCITY
        past = (place * velocity.conj()).real > GRASP * np.abs(velocity)
        return np.asarray(SUCCESS * (np.abs(place) <= GRASP) + FAILURE * past)


def pursue(observations: Floats) -> Integers:
    """Figure 3's policy: the move that points most nearly at the ball."""
    angles = np.angle(_pairs(observations)[PLACE])
    return np.asarray(np.rint(angles * len(MOVES) / (2 * np.pi)).astype(np.intp) % len(MOVES))


def fewest_steps(ball: Array, velocity: Array, any_direction: bool) -> Array:
    """Return the least steps to each catch from the origin, or inf where there is none.

    In n steps a tool reaches a disc of radius n, or with 16 moves the polygon inside that disc.
    """
    steps = np.arange(1, HORIZON + 1)[:, None]
    places = ball + steps * velocity
    gaps = np.abs(places) - steps
    if not any_direction:
        half = np.pi / len(MOVES)
        off_edge = np.angle(places) % (2 * half) - half  # from the nearest edge's normal
        out = np.abs(places) * np.cos(off_edge) - steps * np.cos(half)
        beside = np.abs(places * np.sin(off_edge)) - steps * np.sin(half)
        gaps = np.hypot(out.clip(0), beside.clip(0))
    return np.asarray(np.where(gaps <= GRASP, steps, np.inf).min(axis=0))
