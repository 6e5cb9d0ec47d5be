"""Part of the warm start's fleet: it flies a window, and returns the cost's gradient. No torch."""

import os
import signal
from multiprocessing.connection import Connection, wait
from threading import Thread

import numpy as np
from threadpoolctl import threadpool_limits

from physics.model import Dynamics
from skills.batch import AGE
from skills.learned.observation import FilteredObservation, Floats
from skills.learned.policy import Policy
from skills.task.environment import Task, VelocityVectorEnv
from skills.task.rewards import TrackingReward
from skills.training.adjoint import ADJOINT, observation_back, plant_back, record_thrusters
from skills.training.settings import WarmStart
from vehicle.spec import VehicleSpec

OUTLIER = 3.0  # a vehicle's gradient is cut to this multiple of the fleet's median
OVERFLOWING = 1e25  # a tumbling hull's gradient can pass what float32 holds, and is left out


class Shard:
    """Part of the fleet, and the tape of its last window."""

    def __init__(
        self, spec: VehicleSpec, task: Task, settings: WarmStart, count: int, seed: int
    ) -> None:
        self.settings, self.reward = settings, TrackingReward(task.reward, spec)
        self.env = VelocityVectorEnv(spec, count, task, Dynamics)
        self.observations, _ = self.env.reset(seed=seed)
        self.projection = spec.command_projection
        ticks, thrusters = settings.window, len(spec.thrusters)
        self.motions = np.empty((ticks + 1, *self.env.fleet.motion.shape))
        self.commands = np.empty((ticks + 1, count, thrusters))  # from the tick before the window
        self.references, self.ages = np.empty((ticks, count, 6)), np.empty((ticks, count))
        self.real, self.nominal = np.empty((2, ticks, count, thrusters, 2))

    def fly(self, policy: Policy) -> float:
        """Fly one window, and return its mean reward."""
        env, layers, rewards, going_on = self.env, [], [], []
        assert isinstance(env.observe, FilteredObservation)
        self.motions[0], self.commands[0] = env.fleet.motion, env.trial.applied
        for tick in range(self.settings.window):
            self.references[tick], self.ages[tick] = env.references, env.readings[:, AGE]
            record_thrusters(env.observe.thrusters, self.nominal[tick])
            layers.append(policy.layers(self.observations))
            self.observations, reward, _, _, info = env.step(layers[-1][-1])
            record_thrusters(env.fleet.thrusters, self.real[tick])
            self.motions[tick + 1], self.commands[tick + 1] = env.fleet.motion, info["applied"]
            rewards.append(reward)
            going_on.append(env.ticks > 0)
        self.ages /= env.fleet.period
        self.layers = [np.stack(values) for values in zip(*layers, strict=True)]
        # What came before a restart belongs to another vehicle.
        self.counted = np.logical_and.accumulate(going_on[::-1])[::-1, :, None]
        return float(np.mean(rewards))

    def slopes(self, policy: Policy) -> list[Floats]:
        """Return the window's slopes by each layer's sums, as ticks × vehicles × units."""
        fleet, observe = self.env.fleet, self.env.observe
        assert isinstance(observe, FilteredObservation)
        errors = self.motions[1:, :, 7:] - self.references
        by_error, by_command, by_previous = self.reward.slopes(
            errors, self.commands[1:], self.commands[:-1]
        )
        by_command[:-1] += by_previous[1:]
        by_velocity = np.concatenate([np.zeros_like(by_error[:1]), by_error])
        slopes = [(values > 0).astype(np.float32) for values in self.layers[1:-1]]
        slopes.append((1 - self.layers[-1] ** 2) * self.counted)

        adjoints = np.zeros(fleet.count, ADJOINT)
        plant = fleet.hulls, fleet.thrusters, fleet.curves, fleet.period, self.settings.discount
        scales, nominal, curves = observe.scales, observe.thrusters, observe.curves
        sums = by_velocity, by_command
        for tick in reversed(range(self.settings.window)):
            plant_back(tick, adjoints, *plant, self.motions, self.real, *sums)
            by_values: Floats = (by_command[tick] @ self.projection).astype(np.float32)
            for slope, weight in zip(slopes[::-1], policy.weights[::-1], strict=True):
                slope[tick] *= by_values
                by_values = slope[tick] @ weight
            if tick:
                rows, tape = self.layers[0][tick], (self.ages, self.motions, self.nominal)
                observation_back(
                    tick, adjoints, scales, nominal, curves, rows, by_values, *tape, *sums
                )
        return slopes

    def gradients(self, policy: Policy) -> tuple[list[Floats], float]:
        """Fly a window; return the gradient by each weight and bias, and the reward."""
        reward = self.fly(policy)
        with np.errstate(over="ignore", invalid="ignore"):
            slopes = self.slopes(policy)
        # A vehicle on the edge of instability has a huge gradient that says little.
        sizes = np.sqrt(np.einsum("tvu,tvu->v", slopes[-1], slopes[-1], dtype=np.float64)) + 1e-12
        tame = sizes < OVERFLOWING
        usual = np.median(sizes[tame]) if tame.any() else 0.0
        share = np.where(tame, np.minimum(1.0, OUTLIER * usual / sizes), 0.0) / self.ages.size
        gradients = []
        for slope, values in zip(slopes, self.layers, strict=False):
            slope[:, ~tame] = 0.0
            slope *= share.astype(np.float32)[:, None]
            flat = slope.reshape(self.ages.size, -1)
            weights = flat.T @ values.reshape(self.ages.size, -1)
            gradients += [weights, np.ones(len(flat), np.float32) @ flat]
        return gradients, reward


_in_worker: list[Shard] = []


def start_worker(
    lifeline: Connection, spec: VehicleSpec, task: Task, settings: WarmStart, count: int, seed: int
) -> None:
    """Give this process a shard, until the other end of `lifeline` closes, as it does on a kill.

    Ctrl-C is for the process that it works for.
    """

    def end_with_parent() -> None:
        wait([lifeline])
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    Thread(target=end_with_parent, daemon=True).start()
    threadpool_limits(1)
    _in_worker[:] = [Shard(spec, task, settings, count, seed)]


def worker_gradients(policy: Policy) -> tuple[list[Floats], float]:
    return _in_worker[0].gradients(policy)
