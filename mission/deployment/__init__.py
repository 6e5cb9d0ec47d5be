"""Taking a scenario to a real vehicle: the checks before, and the care around the dive."""

from mission.deployment.preflight import Preflight
from mission.deployment.session import check_hardware, deploy

__all__ = ["Preflight", "check_hardware", "deploy"]
