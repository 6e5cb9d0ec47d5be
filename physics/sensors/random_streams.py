"""Random streams whose whole state is one integer, so that each sensor channel has its own.

A fault in one channel then leaves the noise of every other unchanged. Passing a numpy `Generator`
to compiled code would also cost more than sampling all sensors does. The algorithm is SplitMix64
(Steele, Lea and Flood, 2014).
"""

import math

import numpy as np
from numpy.typing import NDArray

from vehicle.compiled import compiled

Streams = NDArray[np.uint64]


@compiled
def draw_uniform(streams: Streams, index: int) -> float:
    """Advance `streams[index]`, and return a value in the open interval (0, 1)."""
    streams[index] += np.uint64(0x9E3779B97F4A7C15)
    bits = streams[index]
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    bits ^= bits >> np.uint64(31)
    return (float(bits >> np.uint64(12)) + 0.5) / 2.0**52


@compiled
def draw_normal(streams: Streams, index: int) -> float:
    """Return a standard normal value, by the Box-Muller transform."""
    radius = math.sqrt(-2 * math.log(draw_uniform(streams, index)))
    return radius * math.cos(2 * math.pi * draw_uniform(streams, index))
