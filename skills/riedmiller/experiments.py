"""Training on the paper's tasks, and the trials that its figures and results come from."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, pairwise
from typing import Any

import numpy as np

from skills.discrete.learners import ModelLearner, QLearner
from skills.discrete.practice import Practice
from skills.discrete.settings import Learning
from skills.discrete.task import SUCCESS, BatchTask, Controller, Flags, Integers
from skills.riedmiller import ball, obstacles
from skills.riedmiller.khepera import FORWARD
from skills.riedmiller.roaming import Roaming, roam
from vehicle.state import Array

Watch = Callable[[str, float], None]  # called with a training's name and the share that is done

PAPER_TRIALS, PAPER_RUNS = 75_000, 50_000
PURSUIT, CONSTANT, SMOOTH = "pure pursuit", "constant costs", "c, 1.5c, 2c"
MODELS = ("ideal", "noisy")
BALL = Learning(
    runs=PAPER_TRIALS // 10,
    at_once=32,
    updates_per_step=1,
    batch=128,
    hidden=(64, 64),
    discount=1.0,
    cost_scale=0.05,
    learning_rate=4e-3,
    target_rate=0.1,
)
KHEPERA = Learning(
    runs=PAPER_RUNS // 10,
    at_once=32,
    updates_per_step=1,
    hidden=(64, 64),
    discount=0.95,
    cost_scale=0.1,
    target_rate=0.05,
    exploration=(1.0, 0.05),
)
# The shares of training after which figures 4 and 9 show the controller.
BALL_STAGES, KHEPERA_STAGES = (0.0, 0.03, 35 / 75, 1.0), (0.01, 0.3, 1.0)
BALLS, WORLDS, TEST_SEED = 5000, 200, 2**63  # no training seed is as large
SHOWN_BALL, SHOWN_VELOCITY = -26 + 13j, 1.6 + 0j
SHOWN_TRACKS = 10
SHOWN_STARTS = np.linspace(-24, 24, 5)  # mm aside
SHOWN_OBSTACLE = (65.0, 100.0, np.pi / 2, 35.0)


@dataclass(frozen=True)
class Flown:
    """One run in each of a task's places."""

    succeeded: Flags
    steps: Integers
    tracks: list[Array]  # of the tool or the robot, as x + iy


@dataclass(frozen=True)
class Catching:
    caught: float  # the share of the balls that 16 moves can catch
    extra_steps: float  # the mean over catches, beyond the optimum with moves in any direction
    turning: float  # degrees in a catch
    strong_turns: float  # changes of more than one direction in a catch
    shown: Array  # the tool's track after `SHOWN_BALL`
    tracks: list[Array]  # after the first few catchable balls


@dataclass
class Trained:
    """The pictures are of the controller after each of some numbers of runs."""

    controller: Controller
    runs: int = 0
    seconds: float = 0.0
    pictures: dict[int, list[Array]] = field(default_factory=dict)


@dataclass(frozen=True)
class Results:
    trained: dict[str, Trained]
    catching: dict[str, Catching]
    roaming: dict[tuple[str, str], Roaming]  # by the controller, and the model that it drove

    def figures(self) -> dict[str, Any]:
        """Return the numbers, as plain data."""
        training = {
            name: {"runs": t.runs, "seconds": t.seconds} for name, t in self.trained.items()
        }
        names = ("caught", "extra_steps", "turning", "strong_turns")
        balls = {name: {n: getattr(c, n) for n in names} for name, c in self.catching.items()}
        robots: dict[str, dict[str, Any]] = {}
        counts = ("encounters", "collisions", "stalls", "without_collision", "avoided", "progress")
        for (name, model), roamed in self.roaming.items():
            robots.setdefault(name, {})[model] = {n: getattr(roamed, n) for n in counts}
        return {"ball": balls, "khepera": robots, "training": training}


def fly_once(task: BatchTask, controller: Controller, places: Callable[[], Array]) -> Flown:
    """Fly a task that has been reset until every run has ended."""
    observations, trail = task.observe(), [places()]
    succeeded, steps = np.zeros(task.num_envs, bool), np.zeros(task.num_envs, np.intp)
    while not steps.all():
        observations, _, terminated, truncated, info = task.step(controller(observations))
        ended = (terminated | truncated) & (steps == 0)
        succeeded[ended], steps[ended] = info["ending"][ended] == SUCCESS, len(trail)
        trail.append(places())
    tracks = [track[: last + 1] for track, last in zip(np.transpose(trail), steps, strict=True)]
    return Flown(succeeded, steps, tracks)


def catching(controller: Controller, balls: int = BALLS) -> Catching:
    task = ball.BallTask(balls)
    task.reset(seed=TEST_SEED)
    catchable = np.isfinite(ball.fewest_steps(task.ball, task.velocity, any_direction=False))
    optimum = ball.fewest_steps(task.ball, task.velocity, any_direction=True)
    flown = fly_once(task, controller, task.tool.copy)
    moves = [np.diff(flown.tracks[n]) for n in np.flatnonzero(flown.succeeded)]
    turns = np.abs(np.angle([b / a for run in moves for a, b in pairwise(run)], deg=True))
    catches = max(1, len(moves))
    return Catching(
        caught=float(flown.succeeded[catchable].mean()),
        extra_steps=float((flown.steps - optimum)[flown.succeeded].sum() / catches),
        turning=float(turns.sum() / catches),
        strong_turns=float((turns > 1.5 * 360 / len(ball.MOVES)).sum() / catches),
        shown=_ball_picture(controller)[0],
        tracks=[flown.tracks[n] for n in np.flatnonzero(catchable)[:SHOWN_TRACKS]],
    )


def train_ball(smooth: bool, seed: int, runs: int, watch: Callable[[float], None]) -> Trained:
    task = ball.BallTask(BALL.at_once, ball.SMOOTH_COSTS if smooth else ball.STEP_COSTS)
    practice = Practice(ModelLearner, task, BALL.model_copy(update={"runs": runs}), seed)
    return _train(practice, BALL_STAGES, _ball_picture, watch)


def train_khepera(noisy: bool, seed: int, runs: int, watch: Callable[[float], None]) -> Trained:
    task = obstacles.ObstacleTask(KHEPERA.at_once, noisy)
    practice = Practice(QLearner, task, KHEPERA.model_copy(update={"runs": runs}), seed)
    return _train(practice, KHEPERA_STAGES, _khepera_picture, watch)


def reproduce(seed: int, trials: int, watch: Watch) -> Results:
    """Train all four controllers and test them. Trials and runs keep the paper's proportion."""
    runs = trials * PAPER_RUNS // PAPER_TRIALS
    trained: dict[str, Trained] = {}
    caught = {PURSUIT: catching(ball.pursue, BALLS)}
    for name in (CONSTANT, SMOOTH):
        trained[name] = train_ball(name == SMOOTH, seed, trials, partial(watch, f"ball, {name}"))
        caught[name] = catching(trained[name].controller, BALLS)
    controllers: dict[str, Controller] = {"straight on": lambda rows: np.full(len(rows), FORWARD)}
    for name in MODELS:
        trained[name] = train_khepera(
            name == "noisy", seed, runs, partial(watch, f"Khepera, {name}")
        )
        controllers[name] = trained[name].controller
    roamed = {
        (name, model): roam(controller, model == "noisy", WORLDS, TEST_SEED)
        for name, controller in controllers.items()
        for model in MODELS
    }
    return Results(trained, caught, roamed)


def shown_obstacles() -> Array:
    kinds = range(len(obstacles.KINDS))
    return np.array([obstacles.obstacle(kind, *SHOWN_OBSTACLE) for kind in kinds])


def _train(
    practice: Practice[Any],
    stages: tuple[float, ...],
    picture: Callable[[Controller], list[Array]],
    watch: Callable[[float], None],
) -> Trained:
    trained, began = Trained(practice.learner.choose, practice.settings.runs), time.monotonic()
    waiting = list(stages)
    for progress in chain([0.0], practice.run(), [1.0]):
        while waiting and progress >= waiting[0]:
            trained.pictures[round(waiting.pop(0) * trained.runs)] = picture(trained.controller)
        watch(progress)
    trained.seconds = time.monotonic() - began
    return trained


def _ball_picture(controller: Controller) -> list[Array]:
    task = ball.BallTask(1)
    task.reset(seed=TEST_SEED)
    task.ball[:], task.velocity[:] = SHOWN_BALL, SHOWN_VELOCITY
    return fly_once(task, controller, task.tool.copy).tracks


def _khepera_picture(controller: Controller) -> list[Array]:
    """Return the tracks from each start, for one obstacle after another."""
    walls = shown_obstacles().repeat(len(SHOWN_STARTS), axis=0)
    task = obstacles.ObstacleTask(len(walls))
    task.reset(seed=TEST_SEED)
    task.robots.walls, poses = walls, task.robots.poses
    poses[:] = np.outer(np.resize(SHOWN_STARTS, len(walls)), (0, 1, 0))
    task.starts[:] = poses[:, :2]
    return fly_once(task, controller, lambda: poses[:, 0] + 1j * poses[:, 1]).tracks
