"""The training loop of both learners."""

from collections.abc import Callable, Iterator

import numpy as np
import torch

from skills.discrete.learners import Learner
from skills.discrete.settings import Learning
from skills.discrete.task import BatchTask
from skills.learned.tensors import Tensors, prefixed, under
from skills.training.networks import (
    arrays_of,
    load_arrays,
    load_optimiser,
    one_thread,
    optimiser_arrays,
    set_rate,
)
from skills.training.replay import Replay

EXPLORING = 0.3  # the share of the runs over which random actions become rare


class Practice[Form: Learner]:
    """A learner of either form, at work on a task. One seed gives one result."""

    def __init__(
        self,
        form: Callable[[BatchTask, Learning], Form],
        task: BatchTask,
        settings: Learning,
        seed: int,
    ) -> None:
        self.task, self.settings, self.rng = task, settings, np.random.default_rng(seed)
        with torch.random.fork_rng():
            torch.manual_seed(seed)
            self.learner = form(task, settings)
        self.replay = Replay(settings.replay, task.num_envs, (task.size, 2), 1, settings.discount)
        self.runs = task.num_envs  # begun, or about to be
        self._observations, _ = task.reset(seed=int(self.rng.integers(2**63)))

    def run(self) -> Iterator[float]:
        """Use up the settings' runs, and yield the share that is done after each step."""
        with one_thread():
            while self.runs < self.settings.runs:
                self.step(self.runs / self.settings.runs)
                yield min(1.0, self.runs / self.settings.runs)

    def step(self, progress: float) -> dict[str, float]:
        """Take one action in every run, and learn. `progress` runs from 0 to 1."""
        task, learner, settings, rng = self.task, self.learner, self.settings, self.rng
        actions = learner.choose(self._observations)
        first, later = settings.exploration
        random = rng.random(len(actions)) < max(later, first * (1 - progress / EXPLORING))
        actions[random] = rng.integers(task.actions, size=np.count_nonzero(random))
        following, rewards, terminated, truncated, info = task.step(actions)
        taken = np.column_stack([actions, terminated])
        self.replay.add(self._observations, taken, rewards, info["learn"])
        self._observations = following
        self.runs += int(np.count_nonzero(terminated | truncated))

        metrics = {"cost": -float(rewards.mean())}
        if len(self.replay) >= settings.batch:
            set_rate(learner.optimiser, settings.learning_rate * (1 - progress))
            for _ in range(settings.updates_per_step):
                metrics["loss"] = learner.update(self.replay.sample(settings.batch, rng))
        return metrics

    def arrays(self) -> Tensors:
        """Return what a checkpoint needs. The runs under way are not kept."""
        arrays = prefixed("nets", arrays_of(self.learner)) | prefixed(
            "replay", self.replay.arrays()
        )
        return arrays | prefixed("optimiser", optimiser_arrays(self.learner.optimiser))

    def load(self, arrays: Tensors) -> None:
        load_arrays(self.learner, under("nets", arrays))
        load_optimiser(self.learner.optimiser, under("optimiser", arrays))
        self.replay.load(under("replay", arrays))
