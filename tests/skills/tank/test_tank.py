from contextlib import closing

import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from skills.pid import PidSkill
from skills.tank import SupervisedEnv, Tank
from skills.task.environment import Task, VelocityEnv
from vehicle import InputError, load_vehicle

TANK = Tank(length=8, width=6, depth=4)


@pytest.mark.parametrize("vehicle", ["nessie", "bluerov2", "bluerov2_heavy"])
def test_wild_exploration_touches_nothing_and_is_never_teleported(vehicle):
    rng = np.random.default_rng(0)
    with closing(TANK.make_env(load_vehicle(vehicle), 8, Task(episode_ticks=200))) as env:
        env.reset(seed=1)
        fleet, actions, recentred = env.unwrapped.fleet, np.zeros(env.action_space.shape), 0
        for tick in range(600):
            if tick % 30 == 0:
                actions = rng.uniform(-1, 1, actions.shape) * rng.random((8, 1))
                actions[0] = np.nan
            before, recentring = fleet.motion[:, :3].copy(), env.recentring
            observations, _, _, _, info = env.step(actions)
            assert np.abs(fleet.motion[:, :3] - before).max() < 0.2
            assert np.isfinite(observations).all() and not info["learn"][recentring].any()
            if vehicle == "nessie":  # it has no mixer to change its commands
                obeyed = (info["applied"] == actions).all(axis=1)
                assert (obeyed == (~recentring & ~info["overridden"])).all()
            back = recentring & ~env.recentring
            assert np.hypot(*fleet.motion[back, :2].T).max(initial=0) < 1.2
            recentred += back.sum()
        assert env.contacts == fleet.collisions.sum() == 0
        assert env.interventions > 8 and recentred >= 8


def test_a_sound_controller_is_given_room_to_follow_its_references():
    spec = load_vehicle("nessie")
    with closing(Tank().make_env(spec, 16, Task())) as env:
        env.reset(seed=2)
        inner, pid, overridden, speeds = env.unwrapped, PidSkill(spec, 16), [], []
        for _ in range(600):
            info = env.step(pid.act_all(inner.readings, inner.references, inner.trial.applied))[4]
            overridden.append(info["overridden"].mean())
            speeds.append(np.abs(inner.references[info["learn"], 0]))
    assert np.mean(overridden) < 0.05
    assert np.percentile(np.concatenate(speeds), 90) > 0.35


def test_the_wrapper_passes_gymnasiums_checker_and_resets_by_flying():
    env = SupervisedEnv(VelocityEnv("nessie", make_fleet=TANK.make_fleet), TANK)
    with closing(env):
        with pytest.warns(UserWarning, match="different from the unwrapped"):
            check_env(env, skip_render_check=True, skip_close_check=True)
        env.reset(seed=3)
        motion = env.supervised.unwrapped.fleet.motion[0]
        overrides = sum(
            env.step(np.array([0.6, 0.6, 0, 0, 0, 0]))[4]["overridden"] for _ in range(150)
        )
        assert overrides and np.hypot(*motion[:2]) > 1
        env.reset()
        assert 0.1 < np.hypot(*motion[:2]) < 0.8


def test_a_tank_too_small_for_the_vehicle_is_refused():
    with pytest.raises(InputError, match="too small for nessie"):
        Tank(length=3, width=2, depth=2).make_env(load_vehicle("nessie"), 1, Task())
