"""Isotropic turbulence as a sum of divergence-free Fourier modes (Kraichnan, 1970)."""

import math

import numpy as np

from physics.scene.disturbances import Turbulence
from vehicle.compiled import compiled
from vehicle.frames import Vector
from vehicle.state import Records

MODE_COUNT = 48  # a multiple of 3
SCALE_RATIO = 10.0  # of the largest wavelength to the smallest

TURBULENCE_DTYPE = np.dtype(
    [
        ("intensity", "f8"),  # m/s; 0 for none
        ("amplitude", "f8", (MODE_COUNT, 3)),  # m/s, normal to the wavevector
        ("wavevector", "f8", (MODE_COUNT, 3)),  # rad/m
        ("frequency", "f8", MODE_COUNT),  # rad/s
        ("phase", "f8", MODE_COUNT),
    ]
)


def build_turbulence(turbulence: Turbulence, rng: np.random.Generator) -> Records:
    """Draw modes of equal energy from Kolmogorov's spectrum, which falls as k^(−5/3)."""
    quantiles = (np.arange(MODE_COUNT) + rng.random(MODE_COUNT)) / MODE_COUNT
    ratios = (1 - quantiles * (1 - SCALE_RATIO ** (-2 / 3))) ** -1.5
    wavenumber = math.tau / turbulence.scale * ratios
    # The modes come in orthogonal triples, which gives every axis the same variance.
    bases = np.linalg.qr(rng.standard_normal((MODE_COUNT // 3, 3, 3))).Q

    record = np.zeros((), TURBULENCE_DTYPE)
    record["intensity"] = turbulence.intensity
    record["amplitude"] = turbulence.intensity * math.sqrt(6 / MODE_COUNT) * bases.reshape(-1, 3)
    record["wavevector"] = wavenumber[:, None] * np.roll(bases, 1, axis=1).reshape(-1, 3)
    # Each eddy changes in its turnover time, its size over its own velocity.
    turnover_rate = turbulence.intensity * wavenumber * ratios ** (-1 / 3)
    record["frequency"] = turnover_rate * rng.uniform(0.5, 1.5, MODE_COUNT)
    record["frequency"] *= rng.choice([-1, 1], MODE_COUNT)
    record["phase"] = rng.uniform(0, math.tau, MODE_COUNT)
    return record


@compiled
def evaluate_turbulence(
    turbulence: Records, north: float, east: float, depth: float, time: float
) -> tuple[Vector, Vector]:
    """Return the water's velocity and its rate of change at that point, in the world frame."""
    u = v = w = du = dv = dw = 0.0
    for i in range(MODE_COUNT):
        k, amplitude = turbulence.wavevector[i], turbulence.amplitude[i]
        omega = turbulence.frequency[i]
        phase = k[0] * north + k[1] * east + k[2] * depth - omega * time + turbulence.phase[i]
        value, rate = math.cos(phase), omega * math.sin(phase)
        u, v, w = u + amplitude[0] * value, v + amplitude[1] * value, w + amplitude[2] * value
        du, dv, dw = du + amplitude[0] * rate, dv + amplitude[1] * rate, dw + amplitude[2] * rate
    return (u, v, w), (du, dv, dw)
