"""Stable-Baselines3's learners on divetree's environment, observation and reward.

    python benchmarks/stable_baselines.py OUT

Each learner's settings are tuned in short trials, and the best then trains for ten minutes. Time is
CPU time on one thread, exams excluded. Finished runs are kept in OUT, and are not run again.
"""

import json
import sys
import time
from pathlib import Path

import numpy as np
import torch
from stable_baselines3 import DDPG, PPO, SAC, TD3
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.noise import VectorizedActionNoise
from stable_baselines3.common.vec_env import VecEnv, VecNormalize

from skills.batch import BatchSkill
from skills.learned.observation import make_observation
from skills.task.environment import VelocityVectorEnv
from skills.training.examiner import Examiner
from skills.training.noise import OrnsteinUhlenbeck
from vehicle import load_vehicle

TRIAL_SECONDS, RACE_SECONDS = 40, 600
# The first candidate is what tuning found for divetree's own DDPG.
OFF_POLICY = [
    {"envs": 256, "rate": 5e-4, "n_steps": 10, "gradient_steps": 1, "gamma": 0.95},
    {"envs": 128, "rate": 3e-4, "n_steps": 5, "gradient_steps": 2, "gamma": 0.95},
    {"envs": 128, "rate": 1e-3, "n_steps": 10, "gradient_steps": 1, "gamma": 0.9},
]
CANDIDATES = {
    "PPO": [
        {
            "envs": 128,
            "rate": 1e-3,
            "n_steps": 64,
            "batch_size": 1024,
            "gamma": 0.95,
            "log_std": -1,
        },
        {
            "envs": 128,
            "rate": 3e-4,
            "n_steps": 32,
            "batch_size": 256,
            "gamma": 0.95,
            "log_std": -1.5,
        },
        {
            "envs": 256,
            "rate": 2e-3,
            "n_steps": 64,
            "batch_size": 2048,
            "gamma": 0.97,
            "log_std": -0.7,
        },
    ],
    "SAC": OFF_POLICY,
    "TD3": OFF_POLICY,
    "DDPG": OFF_POLICY,
}


class Fleet(VecEnv):
    """A step that is no transition becomes a truncation, which repeats the tick before it."""

    def __init__(self, count):
        self.env = VelocityVectorEnv("nessie", count)
        super().__init__(count, self.env.single_observation_space, self.env.single_action_space)

    def reset(self):
        self.observations, _ = self.env.reset(seed=0)
        self.rewards = np.zeros(self.num_envs)
        return self.observations

    def step_async(self, actions):
        self.actions = actions

    def step_wait(self):
        observations, rewards, _, _, info = self.env.step(self.actions)
        ended = ~info["learn"]
        infos = [{} for _ in ended]
        for n in np.flatnonzero(ended):
            infos[n] = {"terminal_observation": self.observations[n], "TimeLimit.truncated": True}
        self.observations, self.rewards = observations, np.where(ended, self.rewards, rewards)
        return observations, 0.03 * self.rewards, ended, infos

    def close(self):
        self.env.close()

    def get_attr(self, attr_name, indices=None):
        return [None] * self.num_envs

    def env_is_wrapped(self, wrapper_class, indices=None):
        return [False] * self.num_envs

    set_attr = env_method = None


class FleetNoise(VectorizedActionNoise):
    """divetree's exploration noise: the library's own loops over the fleet in Python."""

    def __init__(self, count, referee):
        self.process = OrnsteinUhlenbeck((count, 6), 0.15, np.random.default_rng(0))
        self.referee = referee

    def reset(self, indices=None):
        """Goals change without a restart, so the noise runs on."""

    def __call__(self):
        return self.process.next(0.13 * (1 - 0.85 * self.referee.progress()))


class Rival(BatchSkill):
    def __init__(self, spec, model, count=1):
        super().__init__(spec, count)
        self.model, self.observe = model, make_observation("filtered", spec, count)

    def for_fleet(self, count):
        return Rival(self.spec, self.model, count)

    def restart(self, indices):
        self.observe.restart(indices)

    def act_all(self, readings, references, applied):
        observations = self.observe(readings, references, applied)
        return self.model.predict(observations, deterministic=True)[0].astype(float)


class Referee(BaseCallback):
    def __init__(self, seconds, exams):
        super().__init__()
        self.spec = load_vehicle("nessie")
        self.examiner = Examiner(self.spec)
        self.seconds, self.exams, self.curve = seconds, exams, []
        self.started = time.process_time()

    def progress(self):
        return min(1.0, (time.process_time() - self.started) / self.seconds)

    def _on_step(self):
        if self.progress() * self.exams >= len(self.curve) + 1:
            paused = time.process_time()
            row = self.examiner.examine(Rival(self.spec, self.model))
            self.curve.append({"seconds": round(paused - self.started, 1), **row})
            self.started += time.process_time() - paused
        return len(self.curve) < self.exams


def learn(name, candidate, seconds, exams):
    settings, referee = dict(candidate), Referee(seconds, exams)
    env, rate = Fleet(settings.pop("envs")), settings.pop("rate")
    settings |= {"seed": 0, "learning_rate": lambda _: rate * (1 - 0.9 * referee.progress())}
    if name == "PPO":
        shape = {
            "net_arch": {"pi": [64, 64], "vf": [128, 128]},
            "log_std_init": settings.pop("log_std"),
        }
        scaled = VecNormalize(env, norm_obs=False, gamma=settings["gamma"])
        model = PPO("MlpPolicy", scaled, n_epochs=5, policy_kwargs=shape, **settings)
    else:
        settings |= {"buffer_size": 300_000, "learning_starts": 2000, "tau": 0.02}
        settings["policy_kwargs"] = {"net_arch": {"pi": [64, 64], "qf": [128, 128]}}
        if name == "SAC":
            settings["ent_coef"] = "auto_0.02"
        else:
            settings["action_noise"] = FleetNoise(env.num_envs, referee)
        model = {"DDPG": DDPG, "TD3": TD3, "SAC": SAC}[name]("MlpPolicy", env, **settings)
    referee.started = time.process_time()
    model.learn(10**12, callback=referee)
    env.close()
    return {"settings": candidate, "transitions": model.num_timesteps, "curve": referee.curve}


def kept(path, *arguments):
    if not path.exists():
        path.write_text(json.dumps(learn(*arguments)))
    result = json.loads(path.read_text())
    result["best"] = min(row["varied_mean"] for row in result["curve"])
    print(f"{path.stem:14} mean/PID {result['best']:.3f}  {result['settings']}", flush=True)
    return result


def race(out):
    """Return each learner's ten-minute run."""
    out.mkdir(parents=True, exist_ok=True)
    torch.set_num_threads(1)
    chosen = {}
    for name, candidates in CANDIDATES.items():
        trials = [
            kept(out / f"{name}-trial-{n}.json", name, candidate, TRIAL_SECONDS, 2)
            for n, candidate in enumerate(candidates)
        ]
        chosen[name] = min(trials, key=lambda trial: trial["best"])["settings"]
    return {
        name: kept(out / f"{name}.json", name, candidate, RACE_SECONDS, 10)
        for name, candidate in chosen.items()
    }


if __name__ == "__main__":
    race(Path(sys.argv[1]))
