"""Hydrodynamics, thrusters and velocity sensing over a leading batch axis, without PyBullet."""

from physics.model.dynamics import Dynamics
from physics.model.velocimeter import Velocimeters

__all__ = ["Dynamics", "Velocimeters"]
