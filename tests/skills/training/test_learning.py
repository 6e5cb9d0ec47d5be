import copy

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from physics.model import Dynamics
from skills.carlucho.preset import paper_settings
from skills.learned.policy import Policy
from skills.learned.saved import SavedSkill, policy_of
from skills.loading import skill_folder
from skills.task.environment import Task, VelocityVectorEnv
from skills.task.rewards import PaperWeights
from skills.training.ddpg import DdpgStage, Learner
from skills.training.networks import Actor, Critic
from skills.training.replay import Batch, Replay
from skills.training.settings import Ddpg, Networks, Settings, WarmStart
from skills.training.shard import Shard
from vehicle import load_vehicle

PAPER = paper_settings(PaperWeights()).networks


@pytest.mark.parametrize("shape", [Networks(), PAPER])
def test_the_flying_policy_equals_the_torch_actor(shape):
    torch.manual_seed(0)
    actor, inputs = Actor(21, 6, shape), 3 * torch.randn(50, 21)
    torch.nn.init.normal_(actor.layers[-1].weight, std=0.2)
    expected = actor(inputs).detach().numpy()
    assert expected.std() > 0.1
    for rows in (1, 50):
        flown = actor.policy().outputs(inputs.numpy()[:rows])
        assert flown == pytest.approx(expected[:rows], abs=1e-5)


def test_the_papers_actor_has_its_size():
    assert sum(weights.numel() for weights in Actor(21, 6, PAPER).parameters()) == 375_706


@pytest.mark.parametrize("name", ["nessie", "bluerov2_heavy"])
def test_the_warm_starts_gradient_agrees_with_finite_differences(name):
    policy = policy_of(SavedSkill.read(skill_folder(name)).actor)
    settings = WarmStart(window=30, discount=1.0)
    shard = Shard(load_vehicle(name), Task(episode_ticks=10_000), settings, 32, seed=0)
    shard.fly(policy)

    def cost(nudge):
        nudged = Policy(
            policy.weights,
            [*policy.biases[:-1], policy.biases[-1] + nudge],
        )
        return -copy.deepcopy(shard).fly(nudged)

    count = len(policy.biases[-1])
    # Away from the optimum, so that there is a slope to find.
    offset = 0.1 * np.random.default_rng(0).standard_normal(count).astype("f4")
    steps = 0.002 * np.eye(count, dtype="f4")
    expected = np.array([cost(offset + step) - cost(offset - step) for step in steps]) / 0.004
    moved = Policy(policy.weights, [*policy.biases[:-1], policy.biases[-1] + offset])
    shard.fly(moved)
    found = shard.slopes(moved)[-1].mean(axis=(0, 1))
    assert np.linalg.norm(found - expected) < 0.15 * np.linalg.norm(expected)


@given(st.lists(st.booleans(), min_size=8, max_size=80), st.integers(1, 4))
def test_replay_never_joins_ticks_across_a_break_or_its_own_end(learns, ticks):
    replay = Replay(20, 1, (1, 1), ticks, 0.5)
    for tick, learn in enumerate(learns):
        replay.add(np.array([[tick]]), np.array([[tick]]), np.array([tick]), np.array([learn]))
    kept = range(max(0, len(learns) - 20), len(learns) - ticks)
    whole = {tick for tick in kept if all(learns[tick : tick + ticks])}
    assert len(replay) == len(whole)
    if whole:
        batch = replay.sample(400, np.random.default_rng(0))
        first = batch.observations[:, 0].numpy()
        assert set(first) == whole
        assert batch.later[:, 0].numpy() == pytest.approx(first + ticks)
        assert batch.returns.numpy() == pytest.approx(
            sum(0.5**k * (first + k) for k in range(ticks))
        )


def test_ddpg_alone_learns_to_track():
    torch.manual_seed(0)
    settings = Settings.model_validate({"ddpg": {"vehicles": 128, "batch": 128}})
    networks = Actor(93, 6, settings.networks), Critic(93, 6, settings.networks)
    env = VelocityVectorEnv("nessie", 128, settings.task, Dynamics)
    stage = DdpgStage(
        Learner(*networks, env.vehicle, settings, None), env, np.random.default_rng(0)
    )
    rewards = [stage.step(step / 1200)["reward"] for step in range(1200)]
    assert np.mean(rewards[-200:]) > 0.7 * np.mean(rewards[:100])  # rewards are negative


def test_an_actor_is_never_pushed_towards_commands_that_the_mixer_removes():
    torch.manual_seed(0)
    spec, settings = load_vehicle("bluerov2_heavy"), Settings(ddpg=Ddpg(smoothness=0.0))
    actor, critic = Actor(105, 8, settings.networks), Critic(105, 8, settings.networks)
    seen = 0.1 * torch.randn(64, 105)
    Learner(actor, critic, spec, settings, None).update_actor(Batch(seen, None, None, seen, seen))
    slope = actor.layers[-1].bias.grad.numpy()
    assert abs(slope[:4].sum()) < 1e-3 * np.abs(slope[:4]).sum()
