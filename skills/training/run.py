"""A training run: its stages in turn, examined, saved and resumable."""

import json
import math
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import closing
from itertools import chain, repeat
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from gymnasium.vector import VectorEnv

from skills.learned.observation import Floats, make_observation
from skills.learned.policy import LearnedSkill
from skills.learned.saved import SavedSkill, SkillRecord, policy_of
from skills.learned.tensors import Tensors, prefixed, under
from skills.task.environment import Task, VelocityVectorEnv
from skills.training.checkpoint import (
    SETTINGS_FILE,
    Row,
    RunState,
    read_checkpoint,
    sole_run,
    write_checkpoint,
    write_metrics,
)
from skills.training.ddpg import DdpgStage, Learner
from skills.training.examiner import Examiner
from skills.training.networks import Actor, Critic, arrays_of, load_arrays, one_thread
from skills.training.settings import Networks, Overlay, Settings
from skills.training.warm_start import WarmStartStage
from vehicle.errors import InputError
from vehicle.files import new_folder, write_yaml
from vehicle.files.writing import release_folder
from vehicle.spec import VehicleSpec

Stage = WarmStartStage | DdpgStage
EnvMaker = Callable[[VehicleSpec, int, Task], VectorEnv[Floats, Any, Any]]
# Called after every step with the stage's name, its progress from 0 to 1, and the run.
Watcher = Callable[[str, float, RunState], None]

WARM_START_SHARE = 0.8  # of a budget of minutes
EXAM_SHARE = 0.1  # of that budget: past it, exams are skipped
# Exams are noisy to about this share, so within it DDPG's policy, which the critic has followed,
# replaces the warm start's.
SAME_SCORE = 0.02
DIVERGED = 3.0  # a last score this many times the best, and worse than the PID's


def train(
    spec: VehicleSpec,
    out: Path | str,
    settings: Settings | None = None,
    *,
    minutes: float | None = None,
    start: SavedSkill | None = None,
    make_env: EnvMaker | None = None,
    watch: Watcher | None = None,
) -> Training:
    """Train a skill into a new folder: `out`, or one beside it if `out` holds anything.

    `minutes` fits the run to that much time, where the settings' counts of steps would give the
    same skill from the same seed. `start` is a skill to go on from. `make_env` gives DDPG an
    environment of your own.
    """
    training = Training.new(spec, out, settings or Settings(), minutes=minutes, start=start)
    return training.run(watch, make_env)


def resume(
    folder: Path | str, *, make_env: EnvMaker | None = None, watch: Watcher | None = None
) -> Training:
    """Go on from a run's last checkpoint. A finished run is returned as it is."""
    return Training.resumed(Path(folder)).run(watch, make_env)


class Training:
    def __init__(self, folder: Path, state: RunState) -> None:
        self.folder, self.state = folder, state
        self._clock = time.monotonic()
        spec, settings = state.vehicle, state.settings
        self.rng = np.random.default_rng(settings.seed)
        sizes = make_observation(settings.task.observation, spec, 1).size, len(spec.thrusters)
        with torch.random.fork_rng():
            torch.manual_seed(settings.seed)
            self.actor = Actor(*sizes, settings.networks)
            self.critic = Critic(*sizes, settings.networks)
        self._warm = settings.warm_start.updates > 0
        self._stages: list[Callable[[], Stage]] = [self._ddpg]
        if self._warm:
            self._stages.insert(0, self._warm_start)
        self._stage_arrays: Tensors = {}

    @classmethod
    def new(
        cls,
        spec: VehicleSpec,
        out: Path | str,
        settings: Settings,
        *,
        minutes: float | None = None,
        start: SavedSkill | None = None,
    ) -> Self:
        spec.check_trim()
        if start is not None:
            settings = _settings_from(start, spec, settings)
        if settings.tank is not None:
            settings.tank.make_env(spec, 1, settings.task).close()  # too small is refused now
        state = RunState(vehicle=spec, settings=settings, minutes=minutes, from_skill=bool(start))
        training = cls(new_folder(out), state)
        write_yaml(training.folder / SETTINGS_FILE, settings.model_dump(mode="json"))
        if start is not None:
            training.actor.adopt(start.actor)
            load_arrays(training.critic, start.critic)
        training._save({})
        release_folder(training.folder)
        return training

    @classmethod
    def resumed(cls, folder: Path) -> Self:
        arrays, state = read_checkpoint(folder)
        training = cls(folder, state)
        load_arrays(training.actor, under("actor", arrays))
        load_arrays(training.critic, under("critic", arrays))
        training.rng.bit_generator.state = json.loads(state.rng)
        training._stage_arrays = under("stage", arrays)
        return training

    def run(self, watch: Watcher | None = None, make_env: EnvMaker | None = None) -> Self:
        state, tank = self.state, self.state.settings.tank
        if state.stage == len(self._stages):
            return self
        self._watch = watch
        self._make_env: EnvMaker = make_env or (tank.make_env if tank else VelocityVectorEnv)
        with sole_run(self.folder), one_thread():
            self._examiner = Examiner(state.vehicle)
            while state.stage < len(self._stages):
                with closing(self._stages[state.stage]()) as stage:
                    if self._stage_arrays:
                        stage.load(self._stage_arrays)
                        self._stage_arrays = {}
                    self._run_stage(stage)
                state.stage = len(self._stages) if state.divergence else state.stage + 1
                state.step, state.stage_seconds = 0, 0.0
                self._save({})
        return self

    def _save(self, stage_arrays: Tensors) -> None:
        self.state.rng = json.dumps(self.rng.bit_generator.state)
        arrays = prefixed("actor", arrays_of(self.actor)) | prefixed("stage", stage_arrays)
        write_checkpoint(
            self.folder, self.state, arrays | prefixed("critic", arrays_of(self.critic))
        )

    def _warm_start(self) -> Stage:
        spec, settings = self.state.vehicle, self.state.settings
        return WarmStartStage(self.actor, spec, settings.task, settings.warm_start, self.rng)

    def _ddpg(self) -> Stage:
        spec, settings = self.state.vehicle, self.state.settings
        overlay: Overlay | None = None
        if self._warm and self.state.kept is not None:
            self.actor.adopt(SavedSkill.read(self.folder).actor)
        if self._warm or self.state.from_skill:
            overlay = settings.refinement
        elif settings.networks.hints:
            overlay = settings.scratch
            self.actor.hold_commands()
        learner = Learner(self.actor, self.critic, spec, settings, overlay)
        env = self._make_env(spec, settings.ddpg.vehicles, learner.task)
        return DdpgStage(learner, env, self.rng)

    def _run_stage(self, stage: Stage) -> None:
        state, settings = self.state, self.state.settings
        metrics: dict[str, list[float]] = defaultdict(list)
        progress, saved, examining = self._progress(stage, charged=False), state.seconds, 0.0
        # Setting up and the first step, which may compile for a while, use none of the minutes.
        for charged in chain([False], repeat(True)):
            for name, value in stage.step(progress).items():
                metrics[name].append(value)
                if not math.isfinite(value):
                    state.divergence = f"{stage.name}'s {name} stopped being finite"
                    return
            state.step += 1
            state.transitions += stage.transitions_per_step
            before, progress, kept = progress, self._progress(stage, charged), state.kept
            due = int(progress * settings.evaluations) > int(before * settings.evaluations)
            affordable = state.minutes is None or examining <= EXAM_SHARE * state.stage_seconds
            if due and (affordable or progress >= 1):
                self._examine(stage, {name: float(np.mean(v)) for name, v in metrics.items()})
                examining += time.monotonic() - self._clock
                metrics.clear()
                if state.divergence:
                    return
            if self._watch:
                self._watch(stage.name, progress, state)
            if progress >= 1:
                break
            # A run resumed without word of the newest skill could replace it with a worse one.
            if state.kept != kept or state.seconds - saved >= settings.checkpoint_seconds:
                self._save(stage.arrays())
                saved = state.seconds
        best, last = self._kept_score(), float(state.rows[-1]["score"])
        if last > max(1.0, DIVERGED * best):
            state.divergence = f"{stage.name} ended with a score of {last:.3g}, after {best:.3g}"

    def _progress(self, stage: Stage, charged: bool) -> float:
        state, settings = self.state, self.state.settings
        elapsed, self._clock = time.monotonic() - self._clock, time.monotonic()
        state.seconds += elapsed
        state.stage_seconds += elapsed * charged
        if isinstance(stage, WarmStartStage):
            steps, share = settings.warm_start.updates, WARM_START_SHARE
        else:
            steps = stage.settings.steps
            share = 1 - WARM_START_SHARE * self._warm
        if state.minutes is None:
            return min(1.0, state.step / steps)
        return min(1.0, state.stage_seconds / (60 * state.minutes * share))

    def _examine(self, stage: Stage, metrics: dict[str, float]) -> None:
        state, settings = self.state, self.state.settings
        row: Row = {
            "stage": stage.name if stage.actor_moved else "critic",
            "seconds": round(state.seconds, 1),
            "transitions": state.transitions,
        }
        actor = stage.actor.exported()
        exam = self._examiner.examine(
            LearnedSkill(state.vehicle, policy_of(actor), settings.task.observation)
        )
        # The mixer turns commands that are not finite into neutral, so a score can hide them.
        if not all(np.isfinite(values).all() for values in (*actor.values(), *exam.values())):
            state.divergence = f"{stage.name}'s actor or its exam stopped being finite"
            return
        row |= exam | {k: float(f"{v:.5g}") for k, v in metrics.items()}
        kept_stage = None if state.kept is None else state.rows[state.kept]["stage"]
        allowance = SAME_SCORE if kept_stage != row["stage"] and row["stage"] == "ddpg" else 0.0
        better = float(row["score"]) <= self._kept_score() * (1 + allowance)
        if better or settings.keep == "last":
            state.kept = len(state.rows)
            record = SkillRecord(
                vehicle=state.vehicle,
                observation=settings.task.observation,
                seed=settings.seed,
                stage=str(row["stage"]),
                settings=settings.model_dump(mode="json"),
            )
            SavedSkill(record, actor, arrays_of(self.critic)).write(self.folder)
        state.rows.append(row)
        write_metrics(self.folder, state.rows)

    def _kept_score(self) -> float:
        state = self.state
        return math.inf if state.kept is None else float(state.rows[state.kept]["score"])


def _settings_from(start: SavedSkill, spec: VehicleSpec, settings: Settings) -> Settings:
    """Return `settings` with the shape of the skill that training starts from."""
    record = start.record
    if len(record.vehicle.thrusters) != len(spec.thrusters) or record.observation == "paper":
        raise InputError(
            f"training on '{spec.name}' cannot start from this skill, which has other thrusters "
            "or the paper's observation"
        )
    if settings.task.observation == "paper" or settings.task.paper_reward:
        raise InputError("the paper's reward and observation cannot start from another skill")
    networks = Networks.model_validate(record.settings["networks"])
    return settings.model_copy(update={"networks": networks})
