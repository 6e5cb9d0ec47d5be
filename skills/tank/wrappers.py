"""The envelope as Gymnasium wrappers, for a fleet and for one vehicle."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import VectorWrapper

from physics.model.dynamics import motion_of
from skills.learned.observation import Floats
from skills.pid import PidSkill
from skills.tank.goals import Room, SteeredReferences
from skills.tank.layout import Tank
from skills.task.environment import GROUPS, Flags, Info, VelocityEnv, VelocityVectorEnv
from skills.task.fleet_navigation import FleetNavigation
from vehicle.safety.arbiter import ControlArbiter
from vehicle.safety.envelope.guard import Envelope
from vehicle.safety.limits import Limits
from vehicle.state import Array

LONGEST_RECENTRING = 60.0  # s, after which a vehicle starts again from wherever it has got to


class SupervisedVectorEnv(VectorWrapper):
    """Wraps a fleet made by `tank.make_fleet`; `limits` default to the tank's walls and bottom.

    References fit the room left. The PID overrides actions that could not be stopped in time, and
    `info["applied"]` holds what really applied. After a truncation it flies the vehicle back to the
    middle, over as many steps as that takes: their actions are ignored, and `info["learn"]` is
    false. Only `reset` puts vehicles into the tank.
    """

    def __init__(self, env: VelocityVectorEnv, tank: Tank, limits: Limits | None = None) -> None:
        super().__init__(env)
        self.inner, spec, count = env, env.vehicle, env.num_envs
        limits = (limits or tank.limits(spec)).for_learning(spec)
        self._room = Room(spec, limits, tank.depth)
        self._envelope = Envelope(spec, limits, count)
        self._world = tank.world
        self._fallback = PidSkill(spec, count)
        self._arbiter = ControlArbiter(spec, self._envelope, self._fallback.restart)
        self._longest = env.task.episode_ticks + round(LONGEST_RECENTRING / spec.control_period)
        self.interventions = 0  # separate overrides, over all vehicles and resets
        self.contacts = 0  # ticks on which a vehicle touched the tank
        self._ticks = np.zeros(count, int)  # of each episode, and on through its recentring
        self._overridden = np.zeros(count, bool)

    @property
    def recentring(self) -> Flags:
        return self._ticks >= self.inner.task.episode_ticks

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Floats, Info]:
        env, everyone = self.inner, np.arange(self.num_envs)
        env.reset(seed=seed, options=options)
        headings = env.np_random.uniform(-np.pi, np.pi, self.num_envs)
        motion = np.array([motion_of(self._room.centre, np.array([0, 0, h])) for h in headings])
        env.trial.place(everyone, motion)
        env.begin_episodes(everyone)
        self._envelope.restart(everyone)
        self._fallback.restart(everyone)
        self._arbiter.restart(everyone)
        self._navigation = FleetNavigation(env.fleet, self._world, env.np_random, ranges=False)
        self._ticks[:] = everyone % GROUPS * env.task.episode_ticks // GROUPS
        self._overridden[:] = False
        env.goals = SteeredReferences(env, self._steer)
        return env.look(), {}

    def step(self, actions: Any) -> tuple[Floats, Array, Flags, Flags, Info]:
        env, envelope, recentring = self.inner, self._envelope, self.recentring
        arbiter, readings = self._arbiter, self._navigation.get_readings()
        arbiter.commands[:], arbiter.is_eligible[:] = actions, ~recentring
        commands = arbiter.select_commands(
            lambda references: self._fallback.act_all(readings, references, env.trial.applied)
        )
        overridden = arbiter.uses_fallback & ~recentring

        self._ticks += 1
        if recentring.any():
            back = self._room.in_the_middle(envelope.sensed) | (self._ticks > self._longest)
            if len(ready := np.flatnonzero(recentring & back)):
                env.trial.vary(ready)
                env.begin_episodes(ready)
                self._ticks[ready] = 0
        env.ticks[:] = 0  # episodes end here: the environment itself would teleport the vehicle
        observations, rewards, terminated, _, info = env.step(commands)
        rewards[recentring] = 0.0

        begun = int(np.count_nonzero(overridden & ~self._overridden))
        touching = int(np.count_nonzero(getattr(env.fleet, "touching", False)))
        self._overridden = overridden
        self.interventions += begun
        self.contacts += touching
        info |= {"learn": info["learn"] & ~recentring, "overridden": overridden}
        info["metrics"] = {
            "interventions_per_minute": 60 * begun / (self.num_envs * env.fleet.period),
            "overridden_share": float(overridden.mean()),
            "contact_share": touching / self.num_envs,
        }
        return observations, rewards, terminated, self._ticks == env.task.episode_ticks, info

    def end_episodes(self) -> None:
        """Send every vehicle back to the middle now."""
        self._ticks = np.maximum(self._ticks, self.inner.task.episode_ticks)

    def _steer(self, readings: Array, references: Array) -> Array:
        env, envelope = self.inner, self._envelope
        self._navigation.update(env.trial.applied)
        envelope.sensed[:] = self._navigation.rows
        self._room.fit(env.goals, envelope, references)
        # An episode's last observation still shows its own goal, for the critic to go on from.
        self._room.recentre(envelope.sensed, self._ticks > env.task.episode_ticks, references)
        return envelope.bound_references(env.trial.applied, references)


class SupervisedEnv(gymnasium.Wrapper[Floats, Floats, Floats, Floats]):
    """The same for one vehicle. A `reset` without a seed flies it back to the middle."""

    def __init__(self, env: VelocityEnv, tank: Tank, limits: Limits | None = None) -> None:
        super().__init__(env)
        self.supervised = SupervisedVectorEnv(env.one, tank, limits)
        self._launched = False

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Floats, Info]:
        if seed is not None or not self._launched:
            self._launched = True
            self.env.reset(seed=seed)
            return self.supervised.reset(seed=seed)[0][0], {}
        self.supervised.end_episodes()
        while True:
            observations, *_ = self.supervised.step(np.zeros(self.supervised.action_space.shape))
            if not self.supervised.recentring[0]:
                return observations[0], {}

    def step(self, action: Floats) -> tuple[Floats, float, bool, bool, Info]:
        observations, rewards, _, truncated, info = self.supervised.step(
            np.reshape(action, (1, -1))
        )
        flown = {"applied": info["applied"][0], "overridden": bool(info["overridden"][0])}
        return observations[0], float(rewards[0]), False, bool(truncated[0]), flown
