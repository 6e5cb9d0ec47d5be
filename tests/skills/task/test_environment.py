from contextlib import closing

import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from physics.model import Dynamics
from skills.carlucho.preset import paper_settings
from skills.pid import PidSkill
from skills.task.conditions import SUITES, VARIED
from skills.task.environment import Task, VelocityEnv, VelocityVectorEnv
from skills.task.references import References
from skills.task.rewards import PaperReward, PaperWeights
from skills.task.scoring import Traces, evaluate, score
from skills.task.trial import Trial
from skills.task.tuning import tune_pid
from vehicle import load_vehicle

NESSIE = load_vehicle("nessie")


@pytest.mark.parametrize("task", [Task(), paper_settings(PaperWeights()).task])
def test_the_environment_passes_gymnasiums_checker(task):
    with closing(VelocityEnv("nessie", task)) as env:
        check_env(env, skip_render_check=True)
        assert env.observation_space.shape == ((21,) if task.paper_reward else (93,))


def test_a_fleet_restarts_on_the_step_after_each_truncation():
    with closing(VelocityVectorEnv("bluerov2", 8, Task(episode_ticks=16))) as env:
        env.reset(seed=0)
        ended, endings = np.zeros(8, bool), np.zeros(8, int)
        for _ in range(34):
            observations, rewards, terminated, truncated, info = env.step(env.action_space.sample())
            assert observations in env.observation_space
            assert not terminated.any()
            assert not info["learn"][ended].any()
            assert ((rewards == 0) == ended).all()
            ended = truncated
            endings += truncated
        assert (endings == 2).all()


def test_pybullet_and_the_bare_model_give_one_score():
    carried = evaluate(PidSkill(NESSIE), VARIED, vehicles=4)
    bare = evaluate(PidSkill(NESSIE), VARIED, vehicles=4, make_fleet=Dynamics)
    assert carried.mean == pytest.approx(bare.mean, rel=1e-4)


def test_scored_steps_are_drawn_as_the_benchmark_says():
    goals = References(NESSIE, 4000, np.random.default_rng(0), "steps")
    references = np.array([goals.next(np.zeros((4000, 16))) for _ in range(151)])
    assert (references[:150] == references[0]).all()
    assert (references[150] != references[0]).any()
    assert (references[0] != 0).mean(axis=0) == pytest.approx([0.8, 0.6, 0.6, 0, 0, 0.4], abs=0.03)
    assert np.abs(references[0]).max(axis=0) == pytest.approx([0.5, 0.2, 0.2, 0, 0, 0.2], abs=0.002)


def test_the_suites_damage_and_delay_every_vehicle():
    damaged, field = (
        Trial(Dynamics(NESSIE, 200), SUITES[name], np.random.default_rng(0))
        for name in ("damaged", "field")
    )
    for trial in (damaged, field):
        trial.restart(np.arange(200))
    assert ((damaged.fleet.thrusters["gain"] < 0.3 * 1.15).sum(axis=1) == 1).all()
    assert 8 < np.abs(damaged.fleet.hulls["buoyancy"] - NESSIE.buoyancy).max() <= 10
    assert (field.fleet.thrusters["delay"] == 3).all()
    ages = np.array([field.read()[:, 9] for _ in range(200)])
    assert ages.min() == pytest.approx(0.2)
    assert (ages[::2] > 0.21).mean() == pytest.approx(0.065, abs=0.01)


def test_a_known_flight_gets_its_known_score():
    velocities = np.zeros((4, 150, 1, 6))
    velocities[:, :30, 0, 5] = 0.2  # 0.1 once weighted, for 3 s of each step
    velocities[..., 3] = 9  # roll is not controlled
    commands = np.resize([[[0.0]], [[0.1]]], (600, 1, 1))
    flown = Traces(
        NESSIE, np.zeros((600, 1, 6)), velocities.reshape(600, 1, 6), commands, np.ones((600, 1))
    )
    assert list(vars(score(flown)).values()) == pytest.approx([0.02, 0, 3, 3, 0.1, 1])


def test_the_papers_reward_is_equation_twenty():
    reward, commands = PaperReward(PaperWeights(), NESSIE, 1), np.full((1, 6), 0.5)
    errors = np.array([[0.3, 0.2, 0, 9, 0, 0]])
    expected = 0.75 * np.exp(-(0.09 + 0.75 * 0.04)) - 0.1 * 3
    assert reward(errors, commands, commands) == pytest.approx(expected - 0.4 * np.sqrt(1.5))
    for _ in range(99):
        reward(errors, commands, commands)
    assert reward(errors, commands, commands) == pytest.approx(expected)


def test_tuning_improves_poor_gains():
    poor = NESSIE.model_copy(update={"pid": NESSIE.pid.model_copy(update={"p": (0.2,) * 6})})
    tuned = poor.model_copy(update={"pid": tune_pid(poor, [(VARIED, "steps")], tries=36)})
    before, after = (
        evaluate(PidSkill(spec), VARIED, vehicles=16, make_fleet=Dynamics) for spec in (poor, tuned)
    )
    assert after.mean < 0.9 * before.mean
