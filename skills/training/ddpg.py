"""Goal-oriented DDPG: Algorithm 1 of Carlucho et al. 2018 (Robotics and Autonomous Systems 107).

Settings add, and the paper's preset turns off: a fleet in place of one vehicle, returns over
several ticks, falling learning rates and noise, hints for the critic, and a penalty on the change
between consecutive actions.
"""

import copy
from typing import Any

import numpy as np
import torch
from gymnasium.vector import VectorEnv
from torch.nn.functional import mse_loss

from skills.learned.observation import Floats, measured_error
from skills.learned.tensors import Tensors, prefixed, under
from skills.training.networks import (
    Actor,
    Critic,
    arrays_of,
    descend,
    follow,
    load_arrays,
    load_optimiser,
    optimiser_arrays,
    set_rate,
)
from skills.training.noise import OrnsteinUhlenbeck
from skills.training.replay import Batch, Replay
from skills.training.settings import Overlay, Refinement, Scratch, Settings
from vehicle.spec import VehicleSpec
from vehicle.state import Array

HINT_TICKS = 16

Metrics = dict[str, float]


class Learner:
    """The four networks and their updates. `overlay` says what kind of actor it starts with."""

    def __init__(
        self,
        actor: Actor,
        critic: Critic,
        spec: VehicleSpec,
        settings: Settings,
        overlay: Overlay | None,
    ) -> None:
        # The critic has seen only commands that passed the mixer. Its slope towards any others is
        # arbitrary, and an actor that followed it would saturate.
        self._mixer = torch.tensor(spec.command_projection, dtype=torch.float32)
        self.actor, self.critic = actor, critic
        self.settings = overlay.over(settings.ddpg) if overlay else settings.ddpg
        self.refinement = overlay if isinstance(overlay, Refinement) else None
        self.scratch = overlay if isinstance(overlay, Scratch) else None
        self.task = self.scratch.eased(settings.task) if self.scratch else settings.task
        self.target_actor = copy.deepcopy(actor).requires_grad_(False)
        self.target_critic = copy.deepcopy(critic).requires_grad_(False)
        self.first_actor = copy.deepcopy(self.target_actor)
        self.actor_optimiser, self.critic_optimiser = (
            torch.optim.Adam(network.parameters(), fused=True) for network in (actor, critic)
        )
        self.set_rates(1.0)

    @property
    def deployed(self) -> Actor:
        """The target actor is a running mean of the actor, and so the steadier of the two."""
        return self.target_actor if self.settings.deploy == "target" else self.actor

    def set_rates(self, share: float) -> None:
        set_rate(self.critic_optimiser, share * self.settings.critic_rate)
        set_rate(self.actor_optimiser, share * self.settings.actor_rate)

    def update_critic(self, batch: Batch) -> float:
        settings = self.settings
        with torch.no_grad():
            rest = self.target_critic(batch.later, self.target_actor(batch.later) @ self._mixer)
            fade = settings.discount**settings.returns
            shaping = fade * self._hint(batch.later) - self._hint(batch.observations)
            goal = settings.reward_scale * (batch.returns + shaping) + fade * rest
        loss = mse_loss(self.critic(batch.observations, batch.actions), goal)
        descend(self.critic_optimiser, loss)
        follow(self.target_critic, self.critic, settings.target_rate)
        return loss.item()

    def update_actor(self, batch: Batch) -> float:
        actions = self.actor(batch.observations)
        loss: torch.Tensor = -self.critic(batch.observations, actions @ self._mixer).mean()
        if self.refinement:
            first = self.first_actor(batch.observations)
            loss = loss + self.refinement.anchor * mse_loss(actions, first)
        elif self.settings.smoothness:
            loss = loss + self.settings.smoothness * mse_loss(actions, self.actor(batch.following))
        descend(self.actor_optimiser, loss)
        follow(self.target_actor, self.actor, self.settings.target_rate)
        return loss.item()

    def _hint(self, observations: torch.Tensor) -> torch.Tensor | float:
        """The return if the present error lasted a while: a potential that no action changes."""
        if not self.critic.hinted:
            return 0.0
        cost = self.task.reward.cost_of(measured_error(observations.numpy()))
        return torch.from_numpy(-HINT_TICKS * cost)

    def arrays(self) -> Tensors:
        arrays: Tensors = {}
        for name, part in vars(self).items():
            if isinstance(part, torch.nn.Module):
                arrays |= prefixed(name, arrays_of(part))
            elif isinstance(part, torch.optim.Optimizer):
                arrays |= prefixed(name, optimiser_arrays(part))
        return arrays

    def load(self, arrays: Tensors) -> None:
        for name, part in vars(self).items():
            if isinstance(part, torch.nn.Module):
                load_arrays(part, under(name, arrays))
            elif isinstance(part, torch.optim.Optimizer):
                load_optimiser(part, under(name, arrays))


class DdpgStage:
    """The training loop's body, on any vector environment like `VelocityVectorEnv`."""

    name = "ddpg"

    def __init__(
        self, learner: Learner, env: VectorEnv[Floats, Any, Any], rng: np.random.Generator
    ) -> None:
        # Each vehicle's lasting share of the noise, which otherwise falls.
        ranks = np.linspace(0.0, 1.0, env.num_envs)[:, None]
        self._loudness = learner.scratch.quietest**ranks if learner.scratch else None
        self.learner, self.env, self.rng = learner, env, rng
        settings = self.settings = learner.settings
        self.observations, _ = env.reset(seed=int(rng.integers(2**63)))
        shape = env.action_space.shape or ()
        sizes = (self.observations.shape[1], shape[1])
        self.replay = Replay(
            settings.replay, env.num_envs, sizes, settings.returns, settings.discount
        )
        self.noise = OrnsteinUhlenbeck(shape, settings.noise_reversion, rng)
        self.transitions_per_step = env.num_envs
        self.actor_moved = False

    @property
    def actor(self) -> Actor:
        return self.learner.deployed

    def fly(self, share: float | Array) -> Metrics:
        """Fly one tick into the replay, with this share of the noise."""
        # The reference generator is inside the environment: each observation holds its goal.
        with torch.no_grad():
            actions = self.learner.actor(torch.from_numpy(self.observations)).numpy()
        noise = self.noise.next(share * self.settings.noise)
        following, rewards, _, truncated, info = self.env.step(np.clip(actions + noise, -1, 1))
        # A mixer or a supervisor may have changed the commands: learn from what really applied.
        self.replay.add(self.observations, info["applied"], rewards, info["learn"])
        self.observations = following
        self.noise.value[truncated] = 0.0
        return {"reward": float(rewards.mean()), **info.get("metrics", {})}

    def step(self, progress: float) -> Metrics:
        """Fly one tick and learn. `progress` runs from 0 to 1 over the stage."""
        learner, settings, refinement = self.learner, self.settings, self.learner.refinement
        share = 1 - (1 - settings.final_share) * progress
        learner.set_rates(share)
        metrics = self.fly(share if self._loudness is None else self._loudness)
        if len(self.replay) >= settings.least_replay:
            for _ in range(settings.updates_per_step):
                batch = self.replay.sample(settings.batch, self.rng)
                metrics["critic_loss"] = learner.update_critic(batch)
                if not refinement or progress >= refinement.critic_first:
                    metrics["actor_loss"] = learner.update_actor(batch)
                    self.actor_moved = True
        return metrics

    def arrays(self) -> Tensors:
        return self.learner.arrays() | prefixed("replay", self.replay.arrays())

    def load(self, arrays: Tensors) -> None:
        self.learner.load(arrays)
        self.replay.load(under("replay", arrays))

    def close(self) -> None:
        self.env.close()
