"""Every setting of an adaptation, and how its minutes are shared out."""

from typing import Annotated, Literal

from pydantic import Field

from skills.adaptation.trial import PAIR_SECONDS
from skills.task.conditions import Share, Spread, TrainingConditions
from vehicle.files import Count, FileModel, NonNegative, Number, Positive

Updates = Annotated[int, Field(strict=True, ge=0, le=1000)]

LEAST_MINUTES, MOST_MINUTES = 4, 120
TRIAL_SHARE = 0.4  # of the minutes
FEWEST_PAIRS, MOST_PAIRS = 3, 16
SPARE_SECONDS = 30.0  # for surfacing, and for a recentring that takes long


class FittedConditions(TrainingConditions):
    """Narrower than training's, since the model is now this vehicle's own."""

    added_mass: Spread = 0.15
    drag: Spread = 0.15
    thruster_gain: Spread = 0.08
    buoyancy: NonNegative = 3.0
    current: NonNegative = 0.08
    damaged: Share = 0.1
    own_sensors: Share = 0.6


class Adaptation(FileModel):
    format: Literal[1] = 1
    minutes: Number = Field(15.0, ge=LEAST_MINUTES, le=MOST_MINUTES)  # the trial included
    round_seconds: Annotated[Number, Field(ge=1, le=45)] = 30.0  # flown between new policies
    noise: Annotated[Number, Field(ge=0, le=0.3)] = 0.04  # σ of the exploration, per tick
    noise_reversion: Annotated[Number, Field(ge=0.05, le=1)] = 0.15  # θ

    updates_per_step: Updates = 4  # of DDPG, for each tick flown
    batch: Annotated[Count, Field(ge=2, le=65_536)] = 128
    real_share: Annotated[Number, Field(gt=0, le=1)] = 0.5  # of a batch; the rest is simulated
    actor_rate: Positive = 1e-5
    anchor: NonNegative = 50.0  # in the actor's loss: the distance from the round's first actions

    refit: bool = True  # fit the model to the dives so far
    model_updates: Updates = 20  # of the actor in each round, by gradients through the model
    model_rate: Positive = 2e-3
    conditions: FittedConditions = FittedConditions()

    @property
    def pairs(self) -> int:
        """The number of goals in the trial, each flown by both skills."""
        pairs = int(TRIAL_SHARE * 60 * self.minutes / PAIR_SECONDS)
        return min(MOST_PAIRS, max(FEWEST_PAIRS, pairs))

    @property
    def rounds(self) -> int:
        """The number of rounds of practice. One more is spent waiting for the last policy."""
        left = 60 * self.minutes - self.pairs * PAIR_SECONDS - SPARE_SECONDS
        return int(left / self.round_seconds) - 1

    def round_ticks(self, period: float) -> int:
        return max(1, round(self.round_seconds / period))
