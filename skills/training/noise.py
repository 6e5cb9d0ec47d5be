"""DDPG's exploration, which a vehicle flies without torch."""

import numpy as np

from vehicle.state import Array


class OrnsteinUhlenbeck:
    """Exploration noise that lasts long enough to get through a thruster's lag."""

    def __init__(self, shape: tuple[int, ...], reversion: float, rng: np.random.Generator) -> None:
        self.value, self._reversion, self._rng = np.zeros(shape), reversion, rng

    def next(self, sigma: float | Array) -> Array:
        self.value += sigma * self._rng.standard_normal(self.value.shape)
        self.value, drawn = (1 - self._reversion) * self.value, self.value
        return drawn
