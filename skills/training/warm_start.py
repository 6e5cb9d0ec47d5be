"""The warm start: the actor alone, by gradients through the vehicle model.

A fleet flies a short window in the training environment, on the bare model. The cost's gradient is
then carried back through the whole closed loop, sensor delay included, to the actor's weights.
"""

from multiprocessing import Pipe

import numpy as np
import torch
from joblib.externals.loky import ProcessPoolExecutor

from skills.learned.observation import Floats
from skills.learned.tensors import Tensors, prefixed, under
from skills.task.environment import Task
from skills.training.ddpg import Metrics
from skills.training.networks import (
    Actor,
    arrays_of,
    load_arrays,
    load_optimiser,
    optimiser_arrays,
    set_rate,
)
from skills.training.settings import WarmStart
from skills.training.shard import Shard, start_worker, worker_gradients
from skills.training.whitening import WhitenedAdam
from vehicle.spec import VehicleSpec

RAMP = 0.02  # the share of the stage over which the learning rate rises


class WarmStartStage:
    name = "warm start"
    actor_moved = True

    def __init__(
        self,
        actor: Actor,
        spec: VehicleSpec,
        task: Task,
        settings: WarmStart,
        rng: np.random.Generator,
    ) -> None:
        self.actor, self.settings = actor, settings
        # Half of the fleet flies here and half in another process, however many cores there are,
        # so that a seed gives one result.
        half = spec, task, settings, settings.vehicles // 2
        self._shard = Shard(*half, int(rng.integers(2**63)))
        self._lifeline = Pipe(duplex=False)
        self._worker = ProcessPoolExecutor(
            1,
            initializer=start_worker,
            initargs=(self._lifeline[0], *half, int(rng.integers(2**63))),
        )
        self.transitions_per_step = 2 * half[-1] * settings.window
        self.optimiser = WhitenedAdam(actor)

    def step(self, progress: float) -> Metrics:
        policy = self.actor.policy()
        theirs = self._worker.submit(worker_gradients, policy)
        halves: list[tuple[list[Floats], float]] = [self._shard.gradients(policy), theirs.result()]
        gradients, rewards = zip(*halves, strict=True)
        for parameter, *parts in zip(self.actor.parameters(), *gradients, strict=True):
            parameter.grad = torch.from_numpy(np.mean(parts, axis=0))
        share = min(0.1 + progress / RAMP, 1.0 - progress)
        set_rate(self.optimiser, self.settings.learning_rate * share)
        self.optimiser.step()
        return {"reward": float(np.mean(rewards))}

    def arrays(self) -> Tensors:
        actor = prefixed("actor", arrays_of(self.actor))
        return actor | prefixed("optimiser", optimiser_arrays(self.optimiser))

    def load(self, arrays: Tensors) -> None:
        load_arrays(self.actor, under("actor", arrays))
        load_optimiser(self.optimiser, under("optimiser", arrays))

    def close(self) -> None:
        self._worker.shutdown()
        for end in self._lifeline:
            end.close()
