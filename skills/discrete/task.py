"""What every task of the cost-to-go learners shares: costs, endings and the Gymnasium interface."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from gymnasium.spaces import Box, Discrete
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

from skills.learned.observation import BOUND, Floats
from vehicle.state import Array

Integers = NDArray[np.intp]
Flags = NDArray[np.bool_]
Controller = Callable[[Floats], Integers]  # an action for each row of observations

GOING_ON, SUCCESS, FAILURE = range(3)


class Costs(NamedTuple):
    """The two terms of the paper's equation 1, each over rows of observations."""

    immediate: Callable[[Floats, Integers], Array]  # r(x, a), given the actions
    final: Callable[[Floats, Flags], Array]  # r(x_N), given whether each run succeeded


class Mirror(NamedTuple):
    """A task's left-right symmetry, which makes two lessons of each transition."""

    columns: Integers  # where each value of the mirrored observation comes from
    signs: Floats
    actions: Integers


class BatchTask(VectorEnv[Floats, Any, Any], ABC):
    """Many runs side by side. The step after a run's end ignores the action and restarts.

    A reward is minus the immediate cost, and minus the final cost too where the run terminates.
    `info["ending"]` holds GOING_ON, SUCCESS or FAILURE, and `info["learn"]` is false on a restart.
    """

    metadata = {"autoreset_mode": AutoresetMode.NEXT_STEP}  # noqa: RUF012
    mirror: Mirror | None = None

    def __init__(self, count: int, size: int, actions: int, horizon: int, costs: Costs) -> None:
        self.num_envs, self.size, self.actions = count, size, actions
        self.horizon, self.costs = horizon, costs
        self.single_observation_space = Box(-BOUND, BOUND, (size,))
        self.single_action_space = Discrete(actions)
        self.observation_space = batch_space(self.single_observation_space, count)
        self.action_space = batch_space(self.single_action_space, count)
        self.steps = np.zeros(count, np.intp)  # of each run
        self._ended = np.zeros(count, bool)

    @abstractmethod
    def restart(self, indices: Integers) -> None:
        """Draw new starts from `np_random`."""

    @abstractmethod
    def move(self, actions: Integers, moving: Flags) -> None:
        """Apply the actions, except to runs that have only just restarted."""

    @abstractmethod
    def observe(self) -> Floats: ...

    @abstractmethod
    def endings(self, observations: Floats) -> Integers:
        """Return GOING_ON, SUCCESS or FAILURE for each run."""

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Floats, dict[str, Any]]:
        super().reset(seed=seed)
        self.restart(np.arange(self.num_envs))
        self.steps[:], self._ended[:] = 0, False
        self._observations = self.observe()
        return self._observations, {}

    def step(self, actions: Any) -> tuple[Floats, Array, Flags, Flags, dict[str, Any]]:
        actions, moving = np.asarray(actions, np.intp), ~self._ended
        if actions.shape != moving.shape or actions.min() < 0 or actions.max() >= self.actions:
            raise ValueError(f"expected {self.num_envs} actions from 0 to {self.actions - 1}")
        if not moving.all():
            self.restart(np.flatnonzero(self._ended))
        self.move(actions, moving)
        self.steps = (self.steps + 1) * moving
        costs = self.costs.immediate(self._observations, actions) * moving
        self._observations = observations = self.observe()
        endings = self.endings(observations) * moving
        terminated = endings != GOING_ON
        if terminated.any():
            costs += terminated * self.costs.final(observations, endings == SUCCESS)
        truncated = (self.steps >= self.horizon) & ~terminated
        self._ended = terminated | truncated
        return observations, -costs, terminated, truncated, {"ending": endings, "learn": moving}
