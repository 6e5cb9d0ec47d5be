"""Every setting of a training run, as read from YAML and saved with the skill."""

from typing import Annotated, Literal, Self

from pydantic import Field, ValidationInfo, field_validator, model_validator

from skills.tank import Tank
from skills.task.conditions import Share
from skills.task.environment import Task
from vehicle.files import Count, FileModel, NonNegative, Positive, Seed

Layers = Annotated[tuple[Annotated[Count, Field(le=2048)], ...], Field(min_length=1, max_length=8)]
Vehicles = Annotated[Count, Field(le=4096)]
Steps = Annotated[int, Field(strict=True, ge=0)]

MOST_MEMORY = 4e9  # bytes for one update
INPUTS = 100  # about the size of an observation
UNIT_BYTES = 12  # for each unit of each sample: its sum, its value and its slope


class Networks(FileModel):
    actor: Layers = (64, 64)
    output: Literal["tanh", "sigmoid"] = "tanh"  # a sigmoid is stretched to [-1, 1]
    critic: Layers = (128, 128)
    layer_norm: bool = True  # in the critic
    action_layer: Literal[0, 1] = 0  # the critic's layer at whose input the action joins
    # The critic sees the action as a change of command, and learns only what the present error
    # leaves unexplained of the return. Needs the filtered observation.
    hints: bool = True


class WarmStart(FileModel):
    """The actor alone, by gradients through the vehicle model."""

    updates: Steps = 2000  # none for DDPG from scratch
    vehicles: Annotated[Vehicles, Field(ge=2)] = 128
    window: Annotated[Count, Field(ge=2, le=400)] = 48  # ticks flown for each update
    discount: Share = 0.99
    learning_rate: Positive = 3e-3


class Ddpg(FileModel):
    steps: Count = 25_000  # of the whole fleet
    vehicles: Vehicles = 256
    updates_per_step: Annotated[Count, Field(le=1000)] = 1
    batch: Annotated[Count, Field(le=65_536)] = 256
    replay: Annotated[Count, Field(le=5_000_000)] = 300_000  # transitions kept
    least_replay: Count = 2000  # transitions before the first update
    discount: Share = 0.95  # γ
    returns: Annotated[Count, Field(le=50)] = 10  # ticks of reward before the critic takes over
    reward_scale: Positive = 0.03
    target_rate: Share = 0.02  # β
    critic_rate: Positive = 1e-3
    actor_rate: Positive = 3e-4
    noise: NonNegative = 0.15  # σ of the Ornstein-Uhlenbeck process, per tick
    noise_reversion: Share = 0.15  # θ
    final_share: Share = 0.15  # learning rates and noise fall to this share of their start
    smoothness: NonNegative = 0.5  # in the actor's loss: the change between consecutive actions
    deploy: Literal["target", "actor"] = "target"


class Overlay(FileModel):
    """What suits DDPG to the actor that it starts with. Keys that `Ddpg` has too replace those."""

    def over(self, ddpg: Ddpg) -> Ddpg:
        return ddpg.model_copy(update=self.model_dump(include=set(Ddpg.model_fields)))


class Refinement(Overlay):
    """For an actor that starts out good, from a warm start or another skill."""

    steps: Count = 3000
    critic_first: Share = 0.5  # the share of the steps for which the actor waits for the critic
    actor_rate: Positive = 1e-5
    noise: NonNegative = 0.04
    anchor: NonNegative = 400.0  # in the actor's loss: the distance from the actions it began with


class Scratch(Overlay):
    """For an actor that starts from nothing, with the critic's hints."""

    returns: Annotated[Count, Field(le=50)] = 8
    noise_reversion: Share = 0.4
    # The noise does not fall, or the critic would lose sight of what actions do. Instead, vehicles
    # explore with anything from this share of it to all of it.
    quietest: Share = 0.3
    final_share: Share = 0.02
    # The critic sees the cost of a command at once and its benefit only in part, so the reward's
    # `change` and `effort` count for this share.
    thrift: Share = 0.35

    def eased(self, task: Task) -> Task:
        weights = task.reward
        thrifty = {"change": self.thrift * weights.change, "effort": self.thrift * weights.effort}
        # A goal that reacts to the vehicle teaches a critic that lagging behind is cheap.
        style = "unguided" if task.references == "mixed" else task.references
        return task.model_copy(
            update={"references": style, "reward": weights.model_copy(update=thrifty)}
        )


class Settings(FileModel):
    format: Literal[1] = 1
    seed: Seed = 0
    task: Task = Task()
    networks: Networks = Networks()
    warm_start: WarmStart = WarmStart()
    ddpg: Ddpg = Ddpg()
    refinement: Refinement = Field(Refinement(), validate_default=True)
    scratch: Scratch = Field(Scratch(), validate_default=True)
    tank: Tank | None = None  # DDPG flies in it, supervised; by default in open water
    evaluations: Annotated[Count, Field(le=1000)] = 12  # in each stage
    keep: Literal["best", "last"] = "best"
    checkpoint_seconds: Positive = 30.0

    @field_validator("refinement", "scratch")
    @classmethod
    def _follow_ddpg(cls, overlay: Overlay, info: ValidationInfo) -> Overlay:
        """What is written under `ddpg` holds, unless the overlay's own key is written too."""
        ddpg = info.data.get("ddpg", Ddpg())
        unwritten = set(type(overlay).model_fields) - overlay.model_fields_set
        return overlay.model_copy(update=ddpg.model_dump(include=ddpg.model_fields_set & unwritten))

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        task, ddpg = self.task, self.ddpg
        if self.warm_start.updates and (task.paper_reward or task.observation == "paper"):
            raise ValueError("the paper's reward and observation need warm_start: {updates: 0}")
        if self.networks.hints and (task.paper_reward or task.observation == "paper"):
            raise ValueError("the paper's reward and observation need networks: {hints: false}")
        # Whether it starts from nothing is an option of the run, so both must hold.
        returns = max(ddpg.returns, self.scratch.returns * self.networks.hints)
        # Returns that span a change of goal cannot be drawn, so a full replay counts for less.
        if ddpg.replay < max(2 * ddpg.least_replay, 4 * ddpg.vehicles * (returns + 1)):
            raise ValueError(
                "ddpg's replay is too small for its least_replay, vehicles and returns"
            )
        if returns >= task.episode_ticks:
            raise ValueError("ddpg's and scratch's returns must be shorter than episode_ticks")
        if self.networks.action_layer >= len(self.networks.critic):
            raise ValueError("networks' action_layer must be one of the critic's hidden layers")
        return self

    @model_validator(mode="after")
    def _check_memory(self) -> Self:
        warm, actor = self.warm_start, INPUTS + sum(self.networks.actor)
        units = {
            "warm_start's vehicles and window": (
                bool(warm.updates) * warm.vehicles * warm.window * actor
            ),
            "ddpg's batch": self.ddpg.batch * (2 * actor + sum(self.networks.critic)),
        }
        for cause, count in units.items():
            if count * UNIT_BYTES > MOST_MEMORY:
                raise ValueError(
                    f"{cause} would need about {count * UNIT_BYTES / 1e9:.0f} GB with these "
                    f"networks, and the most is {MOST_MEMORY / 1e9:.0f} GB"
                )
        return self
