"""The actor and the critic, and what every learner does with its networks."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise
from typing import cast

import torch
from threadpoolctl import threadpool_limits
from torch import Tensor, nn

from skills.learned.observation import COMMAND_GAIN, filtered_commands
from skills.learned.policy import Policy
from skills.learned.saved import policy_of
from skills.learned.tensors import Tensors
from skills.training.settings import Networks

LAST_LAYER = 3e-3  # its weights start this small (Lillicrap et al. 2016): thrusters begin near rest
HOLD = 0.95  # the share of its last commands that `hold_commands` keeps


def linear_layers(sizes: list[tuple[int, int]]) -> nn.ModuleList:
    layers = [nn.Linear(inputs, outputs) for inputs, outputs in sizes]
    for parameter in layers[-1].parameters():
        nn.init.uniform_(parameter, -LAST_LAYER, LAST_LAYER)
    return nn.ModuleList(layers)


class Actor(nn.Module):
    def __init__(self, observations: int, actions: int, shape: Networks) -> None:
        super().__init__()
        self.layers = linear_layers(list(pairwise([observations, *shape.actor, actions])))
        # 2 sigmoid(x) − 1 is tanh(x / 2).
        self.output_gain = 0.5 if shape.output == "sigmoid" else 1.0

    def forward(self, values: Tensor) -> Tensor:
        *hidden, last = self.layers
        for layer in hidden:
            values = torch.relu(layer(values))
        return torch.tanh(self.output_gain * last(values))

    @torch.no_grad()
    def hold_commands(self) -> None:
        """Start from an actor that repeats its last commands, on the filtered observation.

        The rest of it then learns changes of command, and so has integral action from the start.
        One unit of each hidden layer carries each command, lifted by 1 to stay clear of the ReLU.
        """
        first, *middle, last = cast(list[nn.Linear], list(self.layers))
        count = last.out_features
        if any(layer.out_features < 2 * count for layer in (first, *middle)):
            return
        first.weight[:count] = filtered_commands(torch.eye(first.in_features), count).T
        first.bias[:count] = 1.0
        for layer in middle:
            layer.weight[:, :count] = layer.weight[:count] = layer.bias[:count] = 0.0
            layer.weight[:count, :count] = torch.eye(count)
        last.weight[:, :count] = HOLD * torch.eye(count) / self.output_gain
        last.bias.sub_(HOLD / self.output_gain)

    def exported(self) -> Tensors:
        """Return a copy of the weights for `Policy`, whose output is a plain tanh."""
        last = f"layers.{len(self.layers) - 1}."
        return {
            name: array * (self.output_gain if name.startswith(last) else 1.0)
            for name, array in arrays_of(self).items()
        }

    def adopt(self, exported: Tensors) -> None:
        load_arrays(self, exported)
        for parameter in self.layers[-1].parameters():
            parameter.data /= self.output_gain

    def policy(self) -> Policy:
        return policy_of(self.exported())


class Critic(nn.Module):
    def __init__(self, observations: int, actions: int, shape: Networks) -> None:
        super().__init__()
        self.action_layer, self.layer_norm = shape.action_layer, shape.layer_norm
        self.hinted = shape.hints
        sizes = enumerate(pairwise([observations, *shape.critic, 1]))
        self.layers = linear_layers(
            [
                (inputs + actions * (n == self.action_layer), outputs)
                for n, (inputs, outputs) in sizes
            ]
        )

    def forward(self, values: Tensor, actions: Tensor) -> Tensor:
        if self.hinted:
            actions = COMMAND_GAIN * (actions - filtered_commands(values, actions.shape[1]))
        *hidden, last = self.layers
        for n, layer in enumerate(hidden):
            if n == self.action_layer:
                values = torch.cat([values, actions], dim=1)
            values = layer(values)
            if self.layer_norm:
                values = nn.functional.layer_norm(values, values.shape[1:])
            values = torch.relu(values)
        worth: Tensor = last(values)
        return worth[:, 0]


def arrays_of(network: nn.Module) -> Tensors:
    """Return a network's weights as arrays that share its memory."""
    return {name: tensor.numpy() for name, tensor in network.state_dict().items()}


def load_arrays(network: nn.Module, arrays: Tensors) -> None:
    network.load_state_dict({name: torch.tensor(array) for name, array in arrays.items()})


def follow(target: nn.Module, source: nn.Module, rate: float) -> None:
    """Move a target network's weights this share of the way to their source's."""
    with torch.no_grad():
        torch._foreach_lerp_(list(target.parameters()), list(source.parameters()), rate)


def optimiser_arrays(optimiser: torch.optim.Optimizer) -> Tensors:
    state = optimiser.state_dict()["state"]
    return {f"{n}.{name}": value.numpy() for n in state for name, value in state[n].items()}


def load_optimiser(optimiser: torch.optim.Optimizer, arrays: Tensors) -> None:
    state: dict[int, dict[str, Tensor]] = {}
    for key, array in arrays.items():
        n, name = key.split(".")
        state.setdefault(int(n), {})[name] = torch.tensor(array)
    optimiser.load_state_dict(optimiser.state_dict() | {"state": state})


def set_rate(optimiser: torch.optim.Optimizer, rate: float) -> None:
    for group in optimiser.param_groups:
        group["lr"] = rate


def descend(optimiser: torch.optim.Optimizer, loss: Tensor) -> None:
    parameters = optimiser.param_groups[0]["params"]
    for parameter, gradient in zip(parameters, torch.autograd.grad(loss, parameters), strict=True):
        parameter.grad = gradient
    optimiser.step()


@contextmanager
def one_thread() -> Iterator[None]:
    """The matrices are small: libraries' own threads cost more than they give.

    Denormal numbers build up in the optimiser of a ReLU network, and are very slow.
    """
    torch.set_flush_denormal(True)
    try:
        with threadpool_limits(1):
            yield
    finally:
        torch.set_flush_denormal(False)
