"""What an autopilot's mixer lets through, for simulators and drivers alike."""

import math

import numpy as np

from vehicle.compiled import compiled
from vehicle.spec.vehicle import MAX_THRUSTERS, VehicleSpec
from vehicle.state import Array, Records

MIXER_TOLERANCE = 1e-9
# Of one size for every vehicle, so that one compilation serves them all.
MIXER_ROW = np.dtype([("projection", "f8", MAX_THRUSTERS), ("group", "u1", MAX_THRUSTERS)])


def mixer_of(spec: VehicleSpec) -> Records:
    """Return, per thruster, its row of the projection and the thrusters that saturate with it."""
    count = len(spec.thrusters)
    mixer = np.zeros(count, MIXER_ROW)
    mixer["projection"][:, :count] = spec.command_projection
    coupled = np.abs(spec.command_projection) > MIXER_TOLERANCE
    mixer["group"][:, :count] = np.linalg.matrix_power(coupled, count)
    return mixer


@compiled
def mix(mixer: Records, commands: Array, applied: Array) -> None:
    """Write into `applied`, another array, the nearest commands that the mixer can produce.

    A group of thrusters that would saturate is scaled down together, which keeps the direction of
    its push. Commands that are not all finite become neutral.
    """
    count = len(commands)
    for i in range(count):
        applied[i] = 0.0
    for command in commands:
        if not math.isfinite(command):
            return
    for i in range(count):
        for j in range(count):
            applied[i] += mixer[i].projection[j] * min(1.0, max(-1.0, commands[j]))
    for i in range(count):
        peak = abs(applied[i])
        if peak > 1.0:
            for j in range(count):
                if mixer[i].group[j]:
                    applied[j] = applied[j] / peak if j != i else math.copysign(1.0, applied[j])
