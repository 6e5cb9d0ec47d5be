"""Adam in the eigenbasis of each layer's gradients.

This is SOAP (Vyas et al. 2024, arXiv:2409.11321), which torch lacks. The observation's filters are
strongly correlated, and plain Adam crawls along the directions that tell them apart.
"""

from typing import Any

import torch
from torch import Tensor, nn

MOMENTUM, MEMORY = 0.9, 0.99
REFRESH = 20  # steps between new eigenbases, which are dear


class WhitenedAdam(torch.optim.Optimizer):
    """For a network whose parameters are the weights and biases of linear layers."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__(network.parameters(), {"lr": 0.0})

    @torch.no_grad()
    def step(self, closure: Any = None) -> None:  # type: ignore[override]
        group = self.param_groups[0]
        for weight, bias in zip(group["params"][::2], group["params"][1::2], strict=True):
            gradient = torch.column_stack([weight.grad, bias.grad])
            if not self.state[weight]:
                self.state[weight] = _first_state(gradient)
            change = _direction(self.state[weight], gradient)
            weight.sub_(change[:, :-1], alpha=group["lr"])
            bias.sub_(change[:, -1], alpha=group["lr"])


def _first_state(gradient: Tensor) -> dict[str, Tensor]:
    state = {name: torch.zeros_like(gradient) for name in ("mean", "square")}
    for side, size in zip(("left", "right"), gradient.shape, strict=True):
        state |= {side: torch.zeros(size, size), f"{side}_basis": torch.eye(size)}
    return state | {"step": torch.zeros(())}


def _direction(state: dict[str, Tensor], gradient: Tensor) -> Tensor:
    steps = int(state["step"].add_(1))
    for side, rows in (("left", gradient), ("right", gradient.T)):
        state[side].addmm_(rows, rows.T, beta=MEMORY, alpha=1 - MEMORY)
        if steps % REFRESH == 1 and state[side].isfinite().all():
            state[f"{side}_basis"] = torch.linalg.eigh(state[side].double())[1].float()
    left, right = state["left_basis"], state["right_basis"]
    state["mean"].lerp_(gradient, 1 - MOMENTUM)
    state["square"].lerp_((left.T @ gradient @ right).square_(), 1 - MEMORY)
    unbias = (1 - MOMENTUM**steps) / (1 - MEMORY**steps) ** 0.5
    spread = state["square"].sqrt().mul_(unbias).add_(1e-12)
    return left @ (left.T @ state["mean"] @ right).div_(spread).clamp_(-1.0, 1.0) @ right.T
