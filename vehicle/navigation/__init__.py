"""Navigation from measurements, shared by the simulator and the drivers."""

from vehicle.navigation.start import Start

__all__ = ["Start"]
