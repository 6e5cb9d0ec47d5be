"""What simulated and real vehicles share: interfaces, state, files, safety and the control loop."""

from vehicle.errors import InputError, VehicleError
from vehicle.interfaces import Intent, ReferenceSource, Skill, Vehicle
from vehicle.spec import VehicleSpec, load_vehicle
from vehicle.state import Truth, VehicleState

__all__ = [
    "InputError",
    "Intent",
    "ReferenceSource",
    "Skill",
    "Truth",
    "Vehicle",
    "VehicleError",
    "VehicleSpec",
    "VehicleState",
    "load_vehicle",
]
