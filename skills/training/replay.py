"""The replay buffer: each vehicle's ticks in order, so that returns can span several."""

from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from skills.learned.observation import Floats
from skills.learned.tensors import Tensors
from vehicle.state import Array


class Batch(NamedTuple):
    observations: Tensor
    actions: Tensor
    returns: Tensor  # the discounted rewards of this tick and those up to `later`
    following: Tensor  # the observations one tick on
    later: Tensor  # the observations from which the critic takes over


class Replay:
    def __init__(
        self,
        capacity: int,
        vehicles: int,
        sizes: tuple[int, int],
        returns: int,
        discount: float,
    ) -> None:
        """`sizes` are those of an observation and an action; `returns` is in ticks."""
        rows = capacity // vehicles
        self._observations = np.zeros((rows, vehicles, sizes[0]), np.float32)
        self._actions = np.zeros((rows, vehicles, sizes[1]), np.float32)
        self._rewards = np.zeros((rows, vehicles), np.float32)
        self._streaks = np.zeros((rows, vehicles), np.int32)  # unbroken transitions ending here
        self._usable = np.zeros((rows, vehicles), np.bool_)
        self._added = np.zeros(1, np.int64)
        self._discounts = np.float32(discount) ** np.arange(returns, dtype=np.float32)
        self._count = 0

    def __len__(self) -> int:
        """The number of transitions that can be drawn."""
        return self._count

    def add(
        self, observations: Floats, actions: Array, rewards: Array, learn: NDArray[np.bool_]
    ) -> None:
        """Store one tick. Where `learn` is false, only the observation counts: it ends a run."""
        rows, ticks = len(self._rewards), len(self._discounts)
        row = int(self._added[0]) % rows
        self._observations[row], self._actions[row] = observations, actions
        self._rewards[row] = rewards
        complete = self._streaks[row - 1] >= ticks
        self._streaks[row] = (self._streaks[row - 1] + 1) * learn
        self._count += int(np.count_nonzero(complete) - np.count_nonzero(self._usable[row]))
        self._usable[row], self._usable[row - ticks] = False, complete
        self._added += 1

    def interrupt(self) -> None:
        """Say that the next tick added does not follow the last."""
        self._streaks[int(self._added[0]) % len(self._rewards) - 1] = 0

    def sample(self, size: int, rng: np.random.Generator) -> Batch:
        rows, vehicles = self._rewards.shape
        usable, filled = self._usable.reshape(-1), min(rows, int(self._added[0])) * vehicles
        drawn = np.empty(0, np.intp)
        while len(drawn) < size:
            tries = rng.integers(filled, size=size * filled // self._count + 16)
            drawn = np.concatenate([drawn, tries[usable[tries]]])
        ticks = len(self._discounts)
        places = (drawn[:size] + vehicles * np.arange(ticks + 1)[:, None]) % (rows * vehicles)
        observations = self._observations.reshape(rows * vehicles, -1)
        parts = (
            observations.take(places[0], axis=0),
            self._actions.reshape(rows * vehicles, -1).take(places[0], axis=0),
            self._discounts @ self._rewards.take(places[:-1]),
            observations.take(places[1], axis=0),
            observations.take(places[-1], axis=0),
        )
        return Batch(*map(torch.from_numpy, parts))

    def arrays(self) -> Tensors:
        filled = int(self._added[0])
        names = ("observations", "actions", "rewards", "streaks", "usable")
        return {name: getattr(self, f"_{name}")[:filled] for name in names} | {"added": self._added}

    def load(self, arrays: Tensors) -> None:
        for name, array in arrays.items():
            getattr(self, f"_{name}")[: len(array)] = array
        self._count = int(np.count_nonzero(self._usable))
        self.interrupt()
