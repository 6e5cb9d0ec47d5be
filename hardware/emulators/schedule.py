"""Things that an emulator does at a rate."""

import math
from collections.abc import Hashable


class Schedule:
    def __init__(self) -> None:
        self._counts: dict[Hashable, int] = {}

    def is_due(self, stream: Hashable, now: float, interval: float) -> bool:
        """Return True once in each interval."""
        count, before = math.floor(now / interval + 1e-6), self._counts.get(stream)
        self._counts[stream] = count
        return count != before
