"""The paper's two forms: an evaluation net with a plant model, and Q-learning.

Where the paper updates on each step as it is taken, these learn from replayed batches, against a
slowly following copy of the net.
"""

import copy
from abc import ABC, abstractmethod
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import huber_loss, mse_loss

from skills.discrete.settings import Learning
from skills.discrete.task import GOING_ON, SUCCESS, BatchTask, Integers
from skills.learned.observation import Floats
from skills.learned.tensors import Tensors
from skills.training.networks import descend, follow, linear_layers, load_arrays
from skills.training.replay import Batch

ACTION, TERMINATED = 0, 1  # the columns of a replayed action
# Errors are squared up to this size. Any smaller, and the net would overlook rare failures.
OUTLIER = 3.0


class Network(nn.Module):
    def __init__(self, *sizes: int) -> None:
        super().__init__()
        self.layers = linear_layers(list(pairwise(sizes)))

    def forward(self, values: Tensor) -> Tensor:
        *hidden, last = self.layers
        for layer in hidden:
            values = layer(values).relu_()
        outputs: Tensor = last(values)
        return outputs


class Learner(nn.Module, ABC):
    optimiser: torch.optim.Optimizer

    def __init__(self, task: BatchTask, settings: Learning, outputs: int) -> None:
        super().__init__()
        self.task, self.settings = task, settings
        self.net = Network(task.size, *settings.hidden, outputs)
        self.target = copy.deepcopy(self.net).requires_grad_(False)

    @abstractmethod
    def costs_to_go(self, observations: Tensor) -> Tensor:
        """Return the target net's scaled cost of each action, from each observation."""

    @abstractmethod
    def loss(self, batch: Batch) -> Tensor: ...

    def choose(self, observations: Floats) -> Integers:
        """Equation 2: the cheapest action. The target net is a running mean, and so steadier."""
        with torch.no_grad():
            return self.costs_to_go(torch.from_numpy(observations)).argmin(dim=1).numpy()

    def update(self, batch: Batch) -> float:
        loss = self.loss(batch)
        descend(self.optimiser, loss)
        follow(self.target, self.net, self.settings.target_rate)
        return loss.item()


class PlantModel(nn.Module):
    """Predicts the successor of a state under every action at once."""

    spread: Tensor

    def __init__(self, size: int, actions: int, hidden: tuple[int, ...]) -> None:
        super().__init__()
        self.net = Network(size, *hidden, actions * size)
        self.register_buffer("spread", torch.zeros(size))  # the largest change seen in each value

    def forward(self, states: Tensor) -> Tensor:
        changes: Tensor = self.net(states).view(len(states), -1, states.shape[1])
        return torch.addcmul(states[:, None], changes, self.spread)

    def loss(self, states: Tensor, actions: Tensor, successors: Tensor) -> Tensor:
        changes = successors - states
        self.spread = torch.maximum(self.spread, changes.abs().amax(dim=0))
        predicted = self.net(states).view(len(states), -1, states.shape[1])
        return mse_loss(
            predicted[torch.arange(len(states)), actions], changes / (self.spread + 1e-9)
        )


class ModelLearner(Learner):
    """Figure 1. The task's costs and endings must follow from the observations alone."""

    def __init__(self, task: BatchTask, settings: Learning) -> None:
        super().__init__(task, settings, 1)
        self.plant = PlantModel(task.size, task.actions, settings.plant_hidden)
        parameters = [*self.net.parameters(), *self.plant.parameters()]
        self.optimiser = torch.optim.Adam(parameters, fused=True)

    def costs_to_go(self, observations: Tensor) -> Tensor:
        task, settings, count = self.task, self.settings, len(observations)
        successors = self.plant(observations).flatten(0, 1)
        rest = settings.discount * self.target(successors)[:, 0].numpy()
        endings = task.endings(successors.numpy())
        ended = np.flatnonzero(endings != GOING_ON)
        final = task.costs.final(successors.numpy()[ended], endings[ended] == SUCCESS)
        rest[ended] = settings.cost_scale * final
        states = observations.numpy().repeat(task.actions, axis=0)
        immediate = task.costs.immediate(states, np.tile(np.arange(task.actions), count))
        rest += settings.cost_scale * immediate
        return torch.from_numpy(rest).view(count, -1)

    def loss(self, batch: Batch) -> Tensor:
        """Equation 3 for the evaluation net, and the error of the plant model."""
        states, actions = batch.observations, batch.actions[:, ACTION].long()
        with torch.no_grad():
            goal = self.costs_to_go(states).amin(dim=1)
        evaluation = huber_loss(self.net(states)[:, 0], goal, delta=OUTLIER)
        return evaluation + self.plant.loss(states, actions, batch.following)


class QLearner(Learner):
    """The net gives a state's cost and each action's difference from it (Wang et al. 2016)."""

    def __init__(self, task: BatchTask, settings: Learning) -> None:
        super().__init__(task, settings, 1 + task.actions)
        self.optimiser = torch.optim.Adam(self.net.parameters(), fused=True)
        self._mirror = task.mirror and tuple(map(torch.from_numpy, task.mirror))

    def costs_to_go(self, observations: Tensor) -> Tensor:
        return _joined(self.target(observations))

    def loss(self, batch: Batch) -> Tensor:
        settings, count = self.settings, len(batch.returns)
        states, successors = batch.observations, batch.following
        actions = batch.actions[:, ACTION, None].long()
        if self._mirror:
            columns, signs, opposites = self._mirror
            for rows in (states[: count // 2], successors[: count // 2]):
                rows.copy_(rows.index_select(1, columns) * signs)
            actions[: count // 2] = opposites[actions[: count // 2]]
        with torch.no_grad():
            now, later = self.costs_to_go(torch.cat([states, successors])).chunk(2)
            rest = later.amin(dim=1) * (1 - batch.actions[:, TERMINATED])
            goal = settings.discount * rest - settings.cost_scale * batch.returns
            goal += settings.gap * (now.gather(1, actions)[:, 0] - now.amin(dim=1))
        return huber_loss(_joined(self.net(states)).gather(1, actions)[:, 0], goal, delta=OUTLIER)

    def adopt(self, weights: Tensors) -> None:
        """Go on from what another learner's `target` held."""
        for net in (self.net, self.target):
            load_arrays(net, weights)


def _joined(outputs: Tensor) -> Tensor:
    differences = outputs[:, 1:]
    return differences + (outputs[:, :1] - differences.mean(dim=1, keepdim=True))
