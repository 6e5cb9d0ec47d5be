"""Velocity tracking as Gymnasium environments.

Actions: one command in [-1, 1] per thruster.
Observations: `skills.learned.observation`, from measurements only.
Rewards: `skills.task.rewards`, from the true velocity after the command.
Start: a vehicle drawn from the task's conditions, in open water.
Truncation: after `episode_ticks`. Episodes never terminate.
"""

from pathlib import Path
from typing import Annotated, Any

import gymnasium
import numpy as np
from gymnasium.spaces import Box
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray
from pydantic import Field

from skills.learned.observation import BOUND, Floats, ObservationKind, make_observation
from skills.task.conditions import TrainingConditions
from skills.task.references import References, Style
from skills.task.rewards import PaperReward, PaperWeights, Reward, TrackingReward, TrackingWeights
from skills.task.scoring import FleetMaker, pybullet_fleet
from skills.task.trial import Trial
from vehicle.files import Count, FileModel
from vehicle.spec import VehicleSpec, load_vehicle
from vehicle.state import Array

Flags = NDArray[np.bool_]
Info = dict[str, Any]

# A fleet's episodes end in this many groups: out of step, yet cheap to restart.
GROUPS = 8


class Task(FileModel):
    observation: ObservationKind = "filtered"
    reward: TrackingWeights = TrackingWeights()
    paper_reward: PaperWeights | None = None  # takes the place of `reward`
    references: Style = "mixed"
    conditions: TrainingConditions = TrainingConditions()
    episode_ticks: Annotated[Count, Field(ge=10)] = 600


DEFAULT_TASK = Task()


class VelocityVectorEnv(VectorEnv[Floats, Any, Any]):
    """A fleet in one world. The step after a truncation ignores the action and restarts.

    `info["applied"]` holds the commands that really applied, and `info["learn"]` says for which
    vehicles the step was a transition to learn from. A restart is not, and nor is a change of
    goal: the jump in cost that follows owes nothing to the action, and would drown what does.
    """

    metadata = {"autoreset_mode": AutoresetMode.NEXT_STEP}  # noqa: RUF012

    def __init__(
        self,
        vehicle: VehicleSpec | Path | str = "nessie",
        num_envs: int = 128,
        task: Task = DEFAULT_TASK,
        make_fleet: FleetMaker = pybullet_fleet,
    ) -> None:
        self.vehicle = spec = load_vehicle(vehicle)
        self.num_envs, self.task = num_envs, task
        self.fleet = make_fleet(spec, num_envs)
        self.observe = make_observation(task.observation, spec, num_envs)
        self.reward: Reward = TrackingReward(task.reward, spec)
        if task.paper_reward:
            self.reward = PaperReward(task.paper_reward, spec, num_envs)
        self.single_observation_space = Box(-BOUND, BOUND, (self.observe.size,))
        self.single_action_space = Box(-1.0, 1.0, (len(spec.thrusters),))
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)
        self.ticks = np.zeros(num_envs, int)  # of each vehicle's episode

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Floats, Info]:
        super().reset(seed=seed)
        if seed is not None or not hasattr(self, "trial"):
            self.trial = Trial(self.fleet, self.task.conditions, self.np_random)
            self.goals = References(
                self.vehicle, self.num_envs, self.np_random, self.task.references
            )
        everyone = np.arange(self.num_envs)
        self.trial.restart(everyone)
        self.begin_episodes(everyone)
        self.ticks[:] = everyone % GROUPS * self.task.episode_ticks // GROUPS
        return self.look(), {}

    def step(self, actions: Any) -> tuple[Floats, Array, Flags, Flags, Info]:
        previous = self.trial.applied
        applied = self.trial.step(np.ascontiguousarray(actions, np.float64))
        rewards = self.reward(self.trial.velocity - self.references, applied, previous)
        going_on = self.ticks < self.task.episode_ticks
        self.ticks += 1
        if not going_on.all():
            ended = np.flatnonzero(~going_on)
            rewards[ended] = 0.0
            self.trial.restart(ended)
            self.begin_episodes(ended)
        truncated = self.ticks == self.task.episode_ticks
        observations = self.look()
        info = {"applied": applied, "learn": going_on & ~self.goals.changed}
        return observations, rewards, np.zeros_like(truncated), truncated, info

    def begin_episodes(self, indices: NDArray[np.intp]) -> None:
        """Clear what these vehicles' last episode left, and leave them where they are."""
        self.ticks[indices] = 0
        for part in (self.goals, self.observe, self.reward):
            part.restart(indices)

    def look(self) -> Floats:
        """Take this tick's readings and references, and return the observations."""
        self.readings = self.trial.read()
        self.references = self.goals.next(self.readings)
        return self.observe(self.readings, self.references, self.trial.applied)

    def close_extras(self, **kwargs: Any) -> None:
        self.fleet.close()


class VelocityEnv(gymnasium.Env[Floats, Floats]):
    """One vehicle."""

    def __init__(
        self,
        vehicle: VehicleSpec | Path | str = "nessie",
        task: Task = DEFAULT_TASK,
        make_fleet: FleetMaker = pybullet_fleet,
    ) -> None:
        self.one = VelocityVectorEnv(vehicle, 1, task, make_fleet)
        self.observation_space = self.one.single_observation_space
        self.action_space = self.one.single_action_space

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Floats, Info]:
        super().reset(seed=seed)
        return self.one.reset(seed=seed)[0][0], {}

    def step(self, action: Floats) -> tuple[Floats, float, bool, bool, Info]:
        observations, rewards, _, truncated, info = self.one.step(np.reshape(action, (1, -1)))
        applied = {"applied": info["applied"][0]}
        return observations[0], float(rewards[0]), False, bool(truncated[0]), applied

    def close(self) -> None:
        self.one.close()
