"""A training run of an avoidance skill: saved as it goes, resumable, and examined at its end."""

import json
import math
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import BaseModel, Field

from skills.avoidance.exam import examine, unseen_fields
from skills.avoidance.saved import AvoidanceRecord, load_avoidance, require_fan
from skills.avoidance.task import AvoidanceTask, Penalties
from skills.batch import BatchSkill
from skills.discrete.learners import QLearner
from skills.discrete.practice import Practice
from skills.discrete.settings import Learning
from skills.learned.tensors import Tensors, read_tensors, write_tensors
from skills.loading import AVOIDANCE_FILE, load_skill
from skills.pid import PidSkill
from skills.training.checkpoint import CHECKPOINT_FILE, SETTINGS_FILE, Row, sole_run, write_metrics
from skills.training.networks import arrays_of, one_thread
from vehicle.errors import InputError
from vehicle.files import Count, FileModel, Positive, Seed, new_folder, write_yaml
from vehicle.files.writing import release_folder
from vehicle.spec import VehicleSpec

ROWS = 20  # of metrics in a run
EXAM_SEED = 0
Fields = Annotated[Count, Field(le=5000)]


class AvoidanceSettings(FileModel):
    format: Literal[1] = 1
    seed: Seed = 0
    start: str | None = None  # an avoidance skill to go on from
    learning: Learning = Learning()
    penalties: Penalties = Penalties()
    fields: Fields = 500
    exam_fields: Fields = 100
    checkpoint_seconds: Positive = 30.0


class AvoidanceRun(BaseModel):
    """All of a run but its arrays."""

    format: Literal[1] = 1
    skill: Literal["avoid"]
    vehicle: VehicleSpec
    velocity_skill: str  # `pid`, a shipped vehicle's name, or a folder
    settings: AvoidanceSettings
    minutes: float | None  # a budget of time, in place of the settings' count of runs
    progress: float = 0.0
    seconds: float = 0.0
    runs: int = 0
    rng: str = ""
    rows: list[Row] = []
    exam: dict[str, float] | None = None  # set once the run has finished

    def agrees_with(
        self,
        spec: VehicleSpec | None,
        velocity_skill: str | None,
        settings: AvoidanceSettings,
        minutes: float | None,
    ) -> bool:
        """Say whether these, where given, are what the run began with."""
        return (
            (spec is None or spec.model_dump() == self.vehicle.model_dump())
            and velocity_skill in (None, self.velocity_skill)
            and settings.model_dump() == self.settings.model_dump()
            and minutes in (None, self.minutes)
        )


class AvoidanceTraining:
    def __init__(self, folder: Path, state: AvoidanceRun, arrays: Tensors) -> None:
        self.folder, self.state, self._arrays = folder, state, arrays

    @classmethod
    def new(
        cls,
        spec: VehicleSpec,
        velocity_skill: str,
        out: Path | str,
        settings: AvoidanceSettings | None = None,
        minutes: float | None = None,
    ) -> Self:
        """Prepare a run in a new folder: `out`, or one beside it if `out` holds anything."""
        require_fan(spec)
        spec.check_trim()
        state = AvoidanceRun(
            skill="avoid",
            vehicle=spec,
            velocity_skill=velocity_skill,
            settings=settings or AvoidanceSettings(),
            minutes=minutes,
        )
        _velocity_skill(state)
        _first_weights(state.settings)
        unseen_fields(spec, 1, EXAM_SEED)  # too large a vehicle is refused now
        folder = new_folder(out)
        write_yaml(folder / SETTINGS_FILE, state.settings.model_dump(mode="json"))
        write_tensors(folder / CHECKPOINT_FILE, {}, state)
        release_folder(folder)
        return cls(folder, state, {})

    @classmethod
    def resumed(cls, folder: Path) -> Self:
        if not (folder / CHECKPOINT_FILE).is_file():
            raise InputError(f"there is no {CHECKPOINT_FILE} here to resume from", folder)
        kind = "checkpoint of an avoidance skill"
        arrays, state = read_tensors(folder / CHECKPOINT_FILE, AvoidanceRun, kind)
        return cls(folder, state, arrays)

    def run(self, watch: Callable[[float], None] = lambda progress: None) -> Self:
        """Train, write the skill, and examine it. A finished run is returned as it is."""
        state, spec, settings = self.state, self.state.vehicle, self.state.settings
        if state.exam is not None:
            return self
        skill, learning = _velocity_skill(state), settings.learning
        task = AvoidanceTask(spec, skill, learning.at_once, settings.fields, settings.penalties)
        with sole_run(self.folder), one_thread(), closing(task):
            practice = Practice(QLearner, task, learning, settings.seed)
            if self._arrays:
                practice.load(self._arrays)
                practice.runs, practice.rng.bit_generator.state = state.runs, json.loads(state.rng)
            elif weights := _first_weights(settings):
                practice.learner.adopt(weights)
            self._practise(practice, watch)
            record = AvoidanceRecord(vehicle=spec, settings=settings.model_dump(mode="json"))
            write_tensors(self.folder / AVOIDANCE_FILE, arrays_of(practice.learner.target), record)
            fields = unseen_fields(spec, settings.exam_fields, EXAM_SEED)
            state.exam = examine(spec, skill, load_avoidance(self.folder, spec), fields).figures()
            write_tensors(self.folder / CHECKPOINT_FILE, {}, state)
        return self

    def _practise(self, practice: Practice[QLearner], watch: Callable[[float], None]) -> None:
        state, settings = self.state, self.state.settings
        metrics: dict[str, list[float]] = defaultdict(list)
        began, saved = time.monotonic() - state.seconds, state.seconds
        while state.progress < 1:
            for name, value in practice.step(state.progress).items():
                metrics[name].append(value)
                if not math.isfinite(value):
                    cause = f"the {name} stopped being finite: begin again with lower rates"
                    raise InputError(cause, self.folder)
            state.seconds, state.runs = time.monotonic() - began, practice.runs
            before, done = state.progress, state.runs / settings.learning.runs
            state.progress = min(
                1.0, state.seconds / (60 * state.minutes) if state.minutes else done
            )
            if int(ROWS * state.progress) > int(ROWS * before):
                means = {name: float(f"{np.mean(values):.4g}") for name, values in metrics.items()}
                state.rows.append({"seconds": round(state.seconds, 1), "runs": state.runs, **means})
                write_metrics(self.folder, state.rows)
                metrics.clear()
            if state.seconds - saved >= settings.checkpoint_seconds or state.progress == 1:
                state.rng, saved = json.dumps(practice.rng.bit_generator.state), state.seconds
                write_tensors(self.folder / CHECKPOINT_FILE, practice.arrays(), state)
            watch(state.progress)


def _first_weights(settings: AvoidanceSettings) -> Tensors:
    if settings.start is None:
        return {}
    skill = load_avoidance(settings.start)
    hidden = [len(bias) for bias in skill.policy.biases[:-1]]
    if hidden != list(settings.learning.hidden):
        raise InputError(
            f"to start from this skill, set learning's hidden to {hidden}", settings.start
        )
    return skill.weights


def _velocity_skill(state: AvoidanceRun) -> BatchSkill:
    name, spec = state.velocity_skill, state.vehicle
    return PidSkill(spec) if name == "pid" else load_skill(name, spec)
