"""The paper's two tasks, and the command that reproduces them."""

import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

from skills.discrete.task import FAILURE
from skills.riedmiller import ball, experiments, khepera, obstacles
from skills.riedmiller.roaming import roam

WALL_AHEAD = np.array([[[khepera.RADIUS + 25, -500, khepera.RADIUS + 25, 500]]])


@pytest.mark.parametrize("make", [ball.BallTask, lambda n: obstacles.ObstacleTask(n, noisy=True)])
def test_a_task_keeps_to_its_spaces_and_repeats_from_a_seed(make):
    def play():
        task = make(8)
        task.action_space.seed(0)
        seen = [task.reset(seed=3)[0]] + [
            task.step(task.action_space.sample())[0] for _ in range(60)
        ]
        assert all(task.observation_space.contains(observations) for observations in seen)
        assert task.steps.max() <= task.horizon
        return np.array(seen)

    assert np.array_equal(play(), play())


@settings(max_examples=25)
@given(st.floats(-9, -4), st.floats(-5, 5), st.floats(1.5, 2))
def test_the_fewest_steps_agree_with_trying_every_sequence_of_moves(x, y, speed):
    start, velocity = np.array([complex(x, y)]), np.array([complex(speed)])
    reached, gaps = np.zeros(1, complex), []
    for step in range(1, 6):
        reached = np.unique((reached[:, None] + ball.MOVES).round(6))
        gaps.append(np.abs(start + step * velocity - reached).min() - ball.GRASP)
    fewest = ball.fewest_steps(start, velocity, any_direction=False).item()
    assert ball.fewest_steps(start, velocity, any_direction=True).item() <= fewest
    assert all(gap > 0 for gap in gaps[: int(min(fewest - 1, 5))])
    assert fewest > 5 or gaps[int(fewest) - 1] < 0.02


def test_pursuit_misses_most_of_the_balls_that_can_be_caught():
    assert experiments.catching(ball.pursue, balls=300).caught < 0.7


def test_a_change_of_direction_costs_what_the_paper_says():
    task = ball.BallTask(4, ball.SMOOTH_COSTS)
    task.reset(seed=0)
    assert task.step([3, 3, 3, 3])[1].tolist() == [-1] * 4
    assert task.step([3, 4, 2, 5])[1].tolist() == [-1, -1.5, -1.5, -2]


def test_a_miss_costs_more_than_the_dearest_catch():
    rows = np.zeros((2, 6), np.float32)
    assert ball.SMOOTH_COSTS.final(rows, np.array([True, False])).tolist() == [0, 2 * ball.HORIZON]


def test_the_front_sensors_see_a_wall_ahead_and_the_rear_ones_do_not():
    readings = khepera.Kheperas(WALL_AHEAD, noisy=False).sense(np.random.default_rng(0))[0]
    assert readings[2:4] == approx([0.48, 0.48], abs=0.01)
    assert readings[6:8].tolist() == [0, 0]


def test_the_mirror_is_a_symmetry_of_the_robot():
    rng, mirror = np.random.default_rng(0), obstacles.ObstacleTask.mirror
    walls = np.array([obstacles.obstacle(kind, 60, 50, 1.5, 30) for kind in (0, 1)])
    robots = khepera.Kheperas(walls, noisy=False)
    for action in (0, 1, 4, 2, 0):
        robots.drive(np.array([action, mirror.actions[action]]), np.ones(2, bool), rng)
    right, left = robots.sense(rng)
    assert right[:8].max() > 0.3
    assert left == approx(right[mirror.columns] * mirror.signs, abs=1e-6)


def test_driving_straight_on_hits_each_training_obstacle():
    task = obstacles.ObstacleTask(3)
    task.reset(seed=0)
    task.robots.walls, task.robots.poses[:], task.starts[:] = experiments.shown_obstacles(), 0, 0
    endings = np.array([task.step([khepera.FORWARD] * 3)[4]["ending"] for _ in range(12)])
    assert (endings == FAILURE).any(axis=0).all()


def test_dithering_on_the_spot_is_not_counted_as_avoiding():
    roamed = roam(lambda rows: np.where(rows[:, -1] > 0, 4, 3), noisy=False, worlds=4, seed=0)
    assert (roamed.collisions, roamed.progress) == (0, 0)
    assert roamed.avoided < 0.5 < roamed.without_collision


WITH_SHORT_EXAMS = """
from mission.cli.app import main
from skills.riedmiller import experiments
experiments.BALLS, experiments.WORLDS = 300, 40
main()
"""


def test_reproduce_trains_on_both_tasks_and_draws_the_figures(tmp_path):
    arguments = "reproduce", "riedmiller", "--trials", "300", "--out", "paper", "--json"
    command = sys.executable, "-c", WITH_SHORT_EXAMS, *arguments
    result = json.loads(subprocess.check_output(command, cwd=tmp_path, timeout=600))
    assert result["training"]["ideal"]["runs"] == 200
    robots = result["khepera"]
    assert (
        robots["noisy"]["noisy"]["without_collision"]
        > robots["straight on"]["noisy"]["without_collision"]
    )
    assert set(result["ball"]) == {"pure pursuit", "constant costs", "c, 1.5c, 2c"}
    assert "Figure 10" in (tmp_path / "paper" / "riedmiller.html").read_text()


def test_the_documented_example_trains_with_costs_of_its_own(capsys):
    page = (Path(__file__).parents[3] / "docs" / "riedmiller.md").read_text()
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], {})
    assert 0 < float(capsys.readouterr().out) <= 1
