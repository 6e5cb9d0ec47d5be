"""The paper's trials, figures 5 to 13, flown on the model of Nessie with exact sensors."""

import shutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from skills.batch import BatchSkill
from skills.carlucho.preset import ABLATIONS, EXACT, experiments
from skills.loading import load_skill
from skills.pid import PidSkill
from skills.task.comparison import Leg, respond
from skills.task.scoring import STEADY_SECONDS, Traces, settling_times
from skills.training.checkpoint import CHECKPOINT_FILE, RunState, read_state
from skills.training.run import Watcher, resume, train
from vehicle.spec import load_vehicle

VEHICLE = "nessie"
COMPARED = ("published", "smaller_a", "shipped", "pid")


def _leg(seconds: float, surge: float = 0.0, sway: float = 0.0, heave: float = 0.0) -> Leg:
    return seconds, np.array([surge, sway, heave, 0.0, 0.0, 0.0])


@dataclass(frozen=True)
class PaperTrial:
    title: str
    legs: tuple[Leg, ...]
    skills: tuple[str, ...] = COMPARED
    paper_seconds: float | None = None  # that the real vehicle took to reach the reference


TRIALS = {
    "5": PaperTrial("Terms of the reward", (_leg(70, 0.3),), (*ABLATIONS, "published", "shipped")),
    "6": PaperTrial("A change of reference", (_leg(100, 0.3, 0.2, 0.2), _leg(100, 0.5))),
    "7": PaperTrial("The PID's set point", (_leg(100, 0.3, 0.2, 0.2),)),
    "8": PaperTrial("A reversal, as the caption has it", (_leg(30, 0.2), _leg(40, -0.2))),
    "9": PaperTrial("Ahead", (_leg(70, 0.4),), paper_seconds=10),
    "10": PaperTrial("Astern", (_leg(70, -0.4),), paper_seconds=10),
    "11": PaperTrial("Down", (_leg(70, heave=0.18),)),
    "12": PaperTrial("To port", (_leg(70, sway=-0.1),), paper_seconds=16),
    "13": PaperTrial("Astern and to port", (_leg(70, -0.2, -0.1),), paper_seconds=18),
}


@dataclass(frozen=True)
class Result:
    """Of a trial's last leg."""

    settle: float | None  # s; None if the error never stays within bounds
    steady: float
    velocity: list[float]  # surge, sway and heave at the end
    change: float
    amps: float


def result_of(trial: PaperTrial, traces: Traces) -> Result:
    period = traces.spec.control_period
    leg, end = round(trial.legs[-1][0] / period), round(STEADY_SECONDS / period)
    errors = traces.errors[-leg:, 0]
    settle = float(settling_times(errors, period))
    return Result(
        settle=round(settle, 3) if settle < (leg - end) * period else None,
        steady=float(errors[-end:].mean()),
        velocity=traces.velocities[-end:, 0, :3].mean(axis=0).round(3).tolist(),
        change=float(np.abs(np.diff(traces.commands[-leg:], axis=0)).mean()),
        amps=float(traces.amps[-leg:].mean()),
    )


def begun_with(folder: Path) -> tuple[int, int]:
    """Return the episodes and the seed with which `train_all` began in a folder."""
    settings = read_state(folder / "published").settings
    return settings.ddpg.steps // (settings.task.episode_ticks + 1), settings.seed


def train_all(
    folder: Path, episodes: int, seed: int, watcher: Callable[[str], Watcher | None]
) -> dict[str, RunState]:
    """Train every run into its own folder, or go on with those that are there."""
    spec, runs = load_vehicle(VEHICLE), experiments(episodes, seed)
    states: dict[str, RunState] = {}
    for name, settings in runs.items():
        if name != "published" and settings == runs["published"]:  # as on a short budget
            shutil.copytree(folder / "published", folder / name, dirs_exist_ok=True)
            states[name] = states["published"]
        elif (folder / name / CHECKPOINT_FILE).exists():
            states[name] = resume(folder / name, watch=watcher(name)).state
        else:
            states[name] = train(spec, folder / name, settings, watch=watcher(name)).state
    return states


def fly_all(folder: Path, runs: Mapping[str, RunState]) -> dict[str, dict[str, Traces]]:
    """Return each figure's flights, by skill. A run that diverged at once has none."""
    spec = load_vehicle(VEHICLE)
    skills: dict[str, BatchSkill] = {"shipped": load_skill(VEHICLE), "pid": PidSkill(spec)}
    skills |= {
        name: load_skill(folder / name) for name, run in runs.items() if run.kept is not None
    }
    return {
        figure: {
            n: respond(skills[n], spec, EXACT, trial.legs) for n in trial.skills if n in skills
        }
        for figure, trial in TRIALS.items()
    }
