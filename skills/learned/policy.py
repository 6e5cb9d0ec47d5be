"""The actor network in numpy, and the skill that it makes."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from physics.model.dynamics import Indices
from skills.batch import BatchSkill
from skills.learned.observation import (
    FilteredObservation,
    Floats,
    ObservationKind,
    make_observation,
)
from vehicle.binding import bind_arguments
from vehicle.compiled import compiled
from vehicle.spec import VehicleSpec
from vehicle.state import Array

# The supervisor distrusts a skill beyond this multiple of the speeds that it was asked for in
# training; overshoots, currents and moving starts took it about that far.
ENVELOPE_MARGIN = 1.8


@dataclass(frozen=True)
class Policy:
    """Layers of ReLU units, then a tanh. Its arrays must not change."""

    weights: list[Floats]  # outputs × inputs, as torch keeps them
    biases: list[Floats]

    def layers(self, inputs: Floats) -> list[Floats]:
        """Return every layer's values, from the inputs to the outputs, which are in [-1, 1]."""
        values = [inputs]
        for weight, bias in zip(self.weights, self.biases, strict=True):
            layer = values[-1] @ weight.T
            layer += bias
            if len(values) == len(self.weights):
                np.tanh(layer, out=layer)
            else:
                np.maximum(layer, 0.0, out=layer)
            values.append(layer)
        return values

    def outputs(self, inputs: Floats) -> Array:
        """Return the last layer. For one row, numpy's calls would cost more than their sums."""
        if len(inputs) == 1:
            outputs = np.empty((1, len(self.biases[-1])))
            _evaluate_row(*self._packed, inputs, outputs)
            return outputs
        return self.layers(inputs)[-1].astype(np.float64)

    def bind_arrays(self, inputs: Floats, outputs: Array) -> Callable[[], None]:
        """Return a call that evaluates the one row of `inputs` into that of `outputs`."""
        return bind_arguments(_evaluate_row, *self._packed, inputs, outputs)

    @cached_property
    def _packed(self) -> tuple[Floats, NDArray[np.intp]]:
        """All numbers in the order of their use, and each layer's width."""
        layers = zip(self.biases, self.weights, strict=True)
        numbers = np.concatenate([np.vstack([bias, weight.T]).ravel() for bias, weight in layers])
        return numbers, np.array([len(bias) for bias in self.biases], np.intp)


@compiled
def _evaluate_row(
    numbers: Floats, widths: NDArray[np.intp], inputs: Floats, outputs: Array
) -> None:
    values, start = inputs[0].copy(), 0
    for n, width in enumerate(widths):
        layer = numbers[start : start + width].copy()
        for value in values:  # input by input, so that no sum waits on the last
            start += width
            if n == 0 or not value <= 0:  # the ReLU, which lets NaN through
                for i in range(width):  # unsigned indices let the compiler vectorize this loop
                    layer[np.uint64(i)] += numbers[np.uint64(start + i)] * value
        values, start = layer, start + width
    for i in range(len(values)):
        outputs[0, i] = math.tanh(values[i])


class LearnedSkill(BatchSkill):
    def __init__(
        self,
        spec: VehicleSpec,
        policy: Policy,
        observation: ObservationKind,
        digest: str = "",
        count: int = 1,
    ) -> None:
        super().__init__(spec, count)
        self.policy, self.observation = policy, observation
        self.digest = digest  # SHA-256 of its file
        self._observe = make_observation(observation, spec, count)

    @property
    def trained_envelope(self) -> Array:
        """The largest speed on each axis at which the skill is to be trusted."""
        ranges = self.spec.ranges
        return np.asarray(ENVELOPE_MARGIN * np.maximum(ranges, np.repeat([0.25, 0.4], 3)))

    def for_fleet(self, count: int) -> Self:
        return type(self)(self.spec, self.policy, self.observation, self.digest, count)

    def restart(self, indices: Indices) -> None:
        self._observe.restart(indices)

    def act_all(self, readings: Array, references: Array, applied: Array) -> Array:
        return self.policy.outputs(self._observe(readings, references, applied))

    def _bind_law(self, *arrays: Array) -> Callable[[], None]:
        if not isinstance(self._observe, FilteredObservation):
            return super()._bind_law(*arrays)
        *inputs, commands = arrays
        rows = np.zeros((1, self._observe.size), np.float32)
        observe = self._observe.bind_arrays(*inputs, rows)
        evaluate = self.policy.bind_arrays(rows, commands)

        def run_law() -> None:
            observe()
            evaluate()

        return run_law
