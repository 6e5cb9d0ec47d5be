"""`divetree adapt`: a dive on which the skill goes on learning."""

from mission.adapting.session import Adapted, adapt

__all__ = ["Adapted", "adapt"]
