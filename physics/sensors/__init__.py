"""Simulated sensors over a leading batch axis, for one vehicle or a training fleet."""

from physics.sensors.simulated_sensors import SimulatedSensors

__all__ = ["SimulatedSensors"]
