"""The boundary with PyBullet.

PyBullet's window always keeps +z up, so its world runs north-west-up and its bodies
forward-left-up: half a turn about x from ours, which negates every y and z.
"""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from vehicle.errors import InputError


@contextmanager
def _silenced(descriptor: int) -> Iterator[None]:
    saved = os.dup(descriptor)
    try:
        with Path(os.devnull).open("w") as nowhere:
            os.dup2(nowhere.fileno(), descriptor)
        yield
    finally:
        os.dup2(saved, descriptor)
        os.close(saved)


with _silenced(2):  # importing it prints its build time
    import pybullet

__all__ = ["FLIP", "connect", "pybullet"]

FLIP = np.array([1.0, -1.0, -1.0])  # takes a vector either way across the boundary
OPENING_TIME = 60.0  # s allowed for a display to open a window


def _try_window() -> None:
    """PyBullet ends the whole process when it cannot open a window, so another one tries first."""
    trial = [sys.executable, "-c", "import os, pybullet as p; os._exit(p.connect(p.GUI) < 0)"]
    try:
        subprocess.run(trial, capture_output=True, check=True, timeout=OPENING_TIME)
    except subprocess.CalledProcessError:
        raise InputError("cannot open PyBullet's window: it needs a display with OpenGL") from None
    except subprocess.TimeoutExpired:
        raise InputError(f"PyBullet's window did not open within {OPENING_TIME:g} s") from None


def connect(gui: bool) -> int:
    """Open an empty world without gravity, which the hydrodynamic kernel supplies."""
    if not gui:
        return int(pybullet.connect(pybullet.DIRECT))
    _try_window()
    water = "--background_color_red=0.1 --background_color_green=0.3 --background_color_blue=0.42"
    with _silenced(1):  # it lists every detail of the graphics driver
        client = int(pybullet.connect(pybullet.GUI, options=water))
    for feature in (
        pybullet.COV_ENABLE_GUI,
        pybullet.COV_ENABLE_MOUSE_PICKING,
        pybullet.COV_ENABLE_SHADOWS,
    ):
        pybullet.configureDebugVisualizer(feature, 0, physicsClientId=client)
    return client
