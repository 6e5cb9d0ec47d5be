"""Vehicle files: all that is particular to one vehicle."""

from vehicle.spec.loading import load_vehicle, shipped_vehicles
from vehicle.spec.vehicle import GRAVITY, VehicleSpec

__all__ = ["GRAVITY", "VehicleSpec", "load_vehicle", "shipped_vehicles"]
