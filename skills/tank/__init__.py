"""Training inside a walled tank, under the envelope that supervises missions."""

from skills.tank.layout import Tank
from skills.tank.wrappers import SupervisedEnv, SupervisedVectorEnv

__all__ = ["SupervisedEnv", "SupervisedVectorEnv", "Tank"]
