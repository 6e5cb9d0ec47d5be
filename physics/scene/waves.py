"""An irregular sea as a sum of linear (Airy) waves in water of finite depth.

See Dean and Dalrymple, Water Wave Mechanics for Engineers and Scientists, chapters 3 and 4.
Depths are stretched to the instantaneous surface (Wheeler, 1970), so the pressure there is zero.
"""

import math

import numpy as np

from physics.scene.disturbances import Waves
from vehicle.compiled import compiled
from vehicle.frames import Vector
from vehicle.spec import GRAVITY
from vehicle.state import Array, Records

COMPONENT_COUNT = 48
PEAK_ENHANCEMENT = 3.3  # the mean γ of JONSWAP (Hasselmann et al., 1973)
FREQUENCY_RANGE = (0.5, 3.0)  # times the peak frequency; it holds 99 % of the energy

WAVES_DTYPE = np.dtype(
    [
        ("amplitude", "f8"),  # m, the same for every component; 0 in calm water
        ("water_depth", "f8"),
        ("frequency", "f8", COMPONENT_COUNT),  # rad/s
        ("wavenumber", "f8", COMPONENT_COUNT),  # rad/m
        ("direction", "f8", (COMPONENT_COUNT, 2)),  # unit vectors, north and east
        ("phase", "f8", COMPONENT_COUNT),
        ("bottom_decay", "f8", COMPONENT_COUNT),  # exp(−2 × wavenumber × water_depth)
    ]
)


def build_waves(waves: Waves, water_depth: float, rng: np.random.Generator) -> Records:
    """Draw one frequency from each band of equal energy, so that the sea does not repeat."""
    ratios = np.linspace(*FREQUENCY_RANGE, 2000)
    peak = np.exp(-0.5 * ((ratios - 1) / np.where(ratios < 1, 0.07, 0.09)) ** 2)
    energy = np.cumsum(ratios**-5 * np.exp(-1.25 * ratios**-4) * PEAK_ENHANCEMENT**peak)
    quantiles = (np.arange(COMPONENT_COUNT) + rng.random(COMPONENT_COUNT)) / COMPONENT_COUNT
    frequency = math.tau / waves.period * np.interp(quantiles, energy / energy[-1], ratios)
    bearing = np.radians(rng.normal(waves.direction, waves.spread, COMPONENT_COUNT))

    record = np.zeros((), WAVES_DTYPE)
    record["amplitude"] = waves.height / 4 * math.sqrt(2 / COMPONENT_COUNT)
    record["water_depth"], record["frequency"] = water_depth, frequency
    record["wavenumber"] = solve_dispersion(frequency, water_depth)
    record["direction"] = np.column_stack([np.cos(bearing), np.sin(bearing)])
    record["phase"] = rng.uniform(0, math.tau, COMPONENT_COUNT)
    record["bottom_decay"] = np.exp(-2 * record["wavenumber"] * water_depth)
    return record


def solve_dispersion(frequency: Array, water_depth: float) -> Array:
    """Return the wavenumbers k that solve ω² = g k tanh(k h), by Newton's method."""
    target = frequency**2 * water_depth / GRAVITY
    kh = target / np.sqrt(np.tanh(target))
    for _ in range(5):
        tanh = np.tanh(kh)
        kh -= (kh * tanh - target) / (tanh + kh * (1 - tanh**2))
    return np.asarray(kh / water_depth)


@compiled
def evaluate_waves(
    waves: Records, north: float, east: float, depth: float, time: float
) -> tuple[float, float, Vector, Vector]:
    """Return the surface's elevation, the dynamic pressure, and the water's velocity and
    acceleration in the world frame. The first two are in m of water, positive under a crest.
    """
    cosines, sines = np.empty(COMPONENT_COUNT), np.empty(COMPONENT_COUNT)
    elevation = 0.0
    for i in range(COMPONENT_COUNT):
        distance = north * waves.direction[i, 0] + east * waves.direction[i, 1]
        phase = waves.wavenumber[i] * distance - waves.frequency[i] * time + waves.phase[i]
        cosines[i], sines[i] = waves.amplitude * math.cos(phase), waves.amplitude * math.sin(phase)
        elevation += cosines[i]

    bottom = waves.water_depth
    stretched = max(0.0, depth + elevation) * bottom / max(bottom + elevation, 0.1 * bottom)
    head = u = v = w = du = dv = dw = 0.0
    for i in range(COMPONENT_COUNT):
        k, omega, bottom_decay = waves.wavenumber[i], waves.frequency[i], waves.bottom_decay[i]
        # cosh and sinh of k × the height above the bottom, scaled so that they cannot overflow.
        # Where the seabed is deeper than `water_depth`, the motion at that depth goes on decaying.
        direct = math.exp(-k * stretched)
        reflected = math.exp(-k * (2 * bottom - stretched)) if stretched < bottom else direct
        head += cosines[i] * (direct + reflected) / (1 + bottom_decay)
        horizontal = omega * (direct + reflected) / (1 - bottom_decay)
        vertical = omega * (direct - reflected) / (1 - bottom_decay)
        speed, acceleration = horizontal * cosines[i], omega * horizontal * sines[i]
        u += speed * waves.direction[i, 0]
        v += speed * waves.direction[i, 1]
        w -= vertical * sines[i]
        du += acceleration * waves.direction[i, 0]
        dv += acceleration * waves.direction[i, 1]
        dw += omega * vertical * cosines[i]
    if depth + elevation < 0:  # in the air, where the pressure is zero
        head = -depth
    return elevation, head, (u, v, w), (du, dv, dw)
