"""A link that delays, loses, damages or stops messages."""

import asyncio
import math
import random
from collections.abc import Callable
from dataclasses import dataclass, field


@dataclass
class Tether:
    delay: float = 0.0  # s each way
    loss: float = 0.0  # the share of messages lost
    corruption: float = 0.0  # the share of messages from the vehicle that are damaged
    cut_at: float = math.inf  # s after the first arming
    cut_for: float = math.inf  # s
    seed: int = 0
    cut: bool = False  # a cut cable is silent: it closes no connection
    _random: random.Random = field(init=False, repr=False)

    def __post_init__(self) -> None:
        self._random = random.Random(self.seed)

    def down(self, deliver: Callable[[], None]) -> None:
        """Carry a message to the vehicle."""
        if self.cut or self._random.random() < self.loss:
            return
        if self.delay:
            asyncio.get_running_loop().call_later(self.delay, deliver)
        else:
            deliver()

    def up(self, data: bytes, deliver: Callable[[bytes], object]) -> None:
        """Carry a message from the vehicle."""
        if self._random.random() < self.corruption:
            data = self._damage(data)

        def arrive() -> None:
            deliver(data)

        self.down(arrive)

    def _damage(self, data: bytes) -> bytes:
        """Cut a message short, or overwrite a byte with one that JSON cannot take for data."""
        place = self._random.randrange(len(data))
        if self._random.random() < 0.5:
            return data[: place + 1]
        return data[:place] + bytes([self._random.randrange(8)]) + data[place + 1 :]
