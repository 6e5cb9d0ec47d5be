"""Both forms, on a task whose best policy is known."""

import numpy as np
import pytest

from skills.discrete.choice import chooser_of
from skills.discrete.learners import ModelLearner, QLearner
from skills.discrete.practice import Practice
from skills.discrete.settings import Learning
from skills.discrete.task import FAILURE, SUCCESS, BatchTask, Costs
from skills.training.networks import arrays_of

LEFT, RIGHT = 0, 1
PLACES = np.linspace(-0.7, 0.7, 8, dtype=np.float32)[:, None]
SETTINGS = Learning(
    runs=500,
    at_once=16,
    updates_per_step=1,
    batch=64,
    hidden=(16,),
    target_rate=0.2,
    learning_rate=0.02,
)


def costs(leftward=1.0, failure=0.0):
    return Costs(
        lambda places, actions: np.where(actions == LEFT, leftward, 1.0),
        lambda places, succeeded: failure * ~succeeded,
    )


class Plank(BatchTask):
    """Walk off either end. The right one is a success."""

    def __init__(self, costs, count=16):
        super().__init__(count, 1, 2, 20, costs)
        self.places = np.zeros(count)

    def restart(self, indices):
        self.places[indices] = self.np_random.uniform(-0.9, 0.9, len(indices))

    def move(self, actions, moving):
        self.places += 0.3 * (2 * actions - 1) * moving

    def observe(self):
        return self.places[:, None].astype(np.float32)

    def endings(self, observations):
        return SUCCESS * (observations[:, 0] > 1) + FAILURE * (observations[:, 0] < -1)


def trained(form, costs, seed=0):
    practice = Practice(form, Plank(costs), SETTINGS, seed)
    assert list(practice.run())[-1] == 1
    return practice.learner


@pytest.mark.parametrize("form", [ModelLearner, QLearner])
def test_the_costs_decide_what_is_learned(form):
    nearest_end = trained(form, costs()).choose(PLACES)
    assert (nearest_end[:2].tolist(), nearest_end[-2:].tolist()) == ([LEFT] * 2, [RIGHT] * 2)
    assert (trained(form, costs(failure=10.0)).choose(PLACES) == RIGHT).all()
    assert (trained(form, costs(leftward=8.0)).choose(PLACES[1:]) == RIGHT).all()


def test_the_plant_model_learns_what_each_action_does():
    import torch

    successors = trained(ModelLearner, costs()).plant(torch.from_numpy(PLACES)).detach().numpy()
    assert successors[..., 0] == pytest.approx(PLACES + np.array([-0.3, 0.3]), abs=0.02)


def test_one_seed_gives_one_policy_which_chooses_the_same_without_torch():
    learner = trained(QLearner, costs())
    weights, again = arrays_of(learner.target), arrays_of(trained(QLearner, costs()).target)
    assert all(np.array_equal(weights[name], again[name]) for name in weights)
    assert (chooser_of(weights).layers(PLACES)[-1].argmin(axis=1) == learner.choose(PLACES)).all()


def test_a_run_pays_its_final_cost_once_and_then_restarts_for_nothing():
    task = Plank(costs(failure=10.0), count=1)
    task.reset(seed=0)
    task.places[:] = -0.5
    steps = [task.step([LEFT]) for _ in range(3)]
    assert [step[1].item() for step in steps] == [-1, -11, 0]
    assert [step[2].item() for step in steps] == [False, True, False]
    assert [step[4]["learn"].item() for step in steps] == [True, True, False]


@pytest.mark.parametrize("actions", [[2], [-1], [0, 0]])
def test_an_action_outside_the_set_is_refused(actions):
    task = Plank(costs(), count=1)
    task.reset(seed=0)
    with pytest.raises(ValueError, match="1 actions from 0 to 1"):
        task.step(actions)
