"""The skill that flies an adaptation: the new policy, exploring or not, or the old one."""

import numpy as np

from skills.adaptation.settings import Adaptation
from skills.adaptation.trial import Contender
from skills.learned.policy import LearnedSkill
from skills.training.noise import OrnsteinUhlenbeck
from vehicle.state import Array, VehicleState


class Trainee:
    """Both skills see every tick, so that either can take over with its filters up to date.

    Another thread may replace `new.policy` at any time.
    """

    def __init__(
        self, old: LearnedSkill, new: LearnedSkill, settings: Adaptation, rng: np.random.Generator
    ) -> None:
        self.old, self.new = old, new
        self.flying: Contender = "old"
        self.exploring = False
        self._noise = OrnsteinUhlenbeck((len(new.spec.thrusters),), settings.noise_reversion, rng)
        self._sigma = settings.noise

    def reset(self) -> None:
        self.old.reset()
        self.new.reset()

    def act(self, state: VehicleState, reference: Array) -> Array:
        old, new = self.old.act(state, reference), self.new.act(state, reference)
        commands = new if self.flying == "new" else old
        if self.exploring:
            return np.clip(commands + self._noise.next(self._sigma), -1.0, 1.0)
        return commands
