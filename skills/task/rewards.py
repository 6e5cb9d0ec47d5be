"""What a tick is worth."""

from typing import Annotated, Any, Literal, Protocol

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from physics.model.dynamics import Indices
from skills.learned.observation import error_weights
from vehicle.files import Count, FileModel, NonNegative, Positive
from vehicle.spec import VehicleSpec
from vehicle.state import Array


class Reward(Protocol):
    def restart(self, indices: Indices) -> None: ...

    def __call__(self, errors: Array, commands: Array, previous: Array) -> Array:
        """Return each vehicle's reward from its six velocity errors and two ticks of commands."""


class TrackingWeights(FileModel):
    """The cost is log(1 + error / scale) + linear × error + change × |Δu| + effort × |u|³.

    The logarithm is steep at zero error: a reward that is flat there leaves an offset. Terms in
    the commands u are means over the thrusters, whose current grows about as the cube.
    """

    scale: Positive = 0.008  # m/s
    linear: NonNegative = 22.0
    change: NonNegative = 1.9
    effort: NonNegative = 5.5

    def cost_of(self, error: NDArray[Any]) -> NDArray[Any]:
        """The tracking terms alone."""
        return np.asarray(np.log1p(error / self.scale) + self.linear * error)


class TrackingReward:
    def __init__(self, weights: TrackingWeights, spec: VehicleSpec) -> None:
        self.weights, self._squares = weights, error_weights(spec) ** 2

    def restart(self, indices: Indices) -> None:
        """It has no memory."""

    def __call__(self, errors: Array, commands: Array, previous: Array) -> Array:
        weights, size = self.weights, np.abs(commands)
        error = np.sqrt(errors**2 @ self._squares)
        thrusters = (
            weights.change * np.abs(commands - previous) + weights.effort * size * size * size
        )
        return np.asarray(-weights.cost_of(error) - thrusters.mean(axis=-1))

    def slopes(self, errors: Array, commands: Array, previous: Array) -> tuple[Array, Array, Array]:
        """Return the derivatives of the cost, the negative reward, by each argument."""
        weights, count = self.weights, commands.shape[-1]
        error = np.sqrt(errors**2 @ self._squares + 1e-12)[..., None]
        by_errors = (1 / (weights.scale + error) + weights.linear) * self._squares * errors / error
        by_change = weights.change / count * np.sign(commands - previous)
        by_effort = 3 * weights.effort / count * commands * np.abs(commands)
        return by_errors, by_change + by_effort, -by_change


class PaperWeights(FileModel):
    """Equation 20 of Carlucho et al. 2018, with their values."""

    equation: Literal[20] = 20
    a: Positive = 1.0
    tracking: NonNegative = 0.75  # λ
    effort: NonNegative = 0.1  # ζ
    change: NonNegative = 0.4  # ξ
    window: Annotated[Count, Field(le=10_000)] = 100  # τ, ticks


class PaperReward:
    LENGTH_SCALES = (1.0, 0.75, 0.75, 0.25, 0.25, 1.0)  # Λ; the paper has none for roll

    def __init__(self, weights: PaperWeights, spec: VehicleSpec, count: int) -> None:
        self.weights = weights
        self._scales = np.array(self.LENGTH_SCALES) * spec.controlled / weights.a**2
        self._recent = np.zeros((weights.window, count, len(spec.thrusters)))
        self._tick = 0

    def restart(self, indices: Indices) -> None:
        self._recent[:, indices] = 0.0

    def __call__(self, errors: Array, commands: Array, previous: Array) -> Array:
        weights = self.weights
        tracking = weights.tracking * np.exp(-(errors**2) @ self._scales)
        effort = weights.effort * np.abs(commands).sum(axis=-1)
        change = weights.change * np.linalg.norm(self._recent.mean(axis=0) - commands, axis=-1)
        self._recent[self._tick % weights.window] = commands
        self._tick += 1
        return np.asarray(tracking - effort - change)
