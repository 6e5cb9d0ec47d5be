"""The settings of cost-to-go learning."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from skills.task.conditions import Share, Spread
from skills.training.settings import Layers, Vehicles
from vehicle.files import Count, FileModel, Positive


class Learning(FileModel):
    runs: Count = 2500  # in all: the paper's trials
    at_once: Vehicles = 96  # runs side by side
    updates_per_step: Annotated[Count, Field(le=1000)] = 12
    batch: Annotated[Count, Field(le=65_536)] = 256
    replay: Annotated[Count, Field(ge=20_000, le=5_000_000)] = 300_000  # transitions kept
    hidden: Layers = (96, 96)  # of the evaluation net
    plant_hidden: Layers = (32,)  # of the plant model, in the form that has one
    discount: Share = 0.9
    cost_scale: Positive = 0.3  # the net's output for a cost of 1
    learning_rate: Positive = 2e-3  # it falls to nothing over the runs
    target_rate: Share = 0.03
    exploration: tuple[Share, Share] = (1.0, 0.1)  # the share of random actions: first, and later
    # Q-learning adds this share of an action's disadvantage to its cost, which keeps the best
    # action and makes it stand out from the net's error (Bellemare et al. 2016).
    gap: Spread = 0.5

    @model_validator(mode="after")
    def _check_replay(self) -> Self:
        if self.replay < 2 * self.batch:
            raise ValueError("replay must hold at least two batches, or learning never begins")
        return self
