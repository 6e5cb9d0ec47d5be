"""An adaptation's folder: what it began with, its dives, and how far the learner has got."""

import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel, ValidationError

from skills.adaptation.settings import Adaptation
from skills.adaptation.trial import Verdict
from skills.learned.saved import SKILL_FILE, SavedSkill
from skills.learned.tensors import Tensors, read_tensors, write_tensors
from skills.training.checkpoint import CHECKPOINT_FILE, LOCK_FILE, Row, sole_run
from skills.training.settings import Settings
from vehicle.errors import InputError
from vehicle.files import new_folder, write_atomically
from vehicle.files.writing import release_folder
from vehicle.log.reader import LOG_NAME
from vehicle.spec import VehicleSpec

PLAN_FILE = "adaptation.safetensors"
VEHICLE_FILE = "vehicle.yaml"
OLD, NEW, DIVE = "old", "new", "dive"  # folders


class Plan(BaseModel):
    """What the flying process records."""

    format: Literal[1] = 1
    vehicle: VehicleSpec  # as the scenario states it
    settings: Adaptation
    seed: int
    simulated: bool
    verdict: Verdict | None = None  # once the trial has been flown


class Progress(BaseModel):
    """What the learner records, beside its networks."""

    format: Literal[1] = 1
    model: VehicleSpec  # as last fitted
    ticks: int = 0  # of practice that it has learned from
    fitted_at: int = 0  # the same, at the last fit
    updates: int = 0  # of DDPG
    rows: list[Row] = []  # one for each round


def training_settings(skill: SavedSkill) -> Settings:
    """Return the settings that a skill was trained with, if learning can go on from them."""
    try:
        settings = Settings.model_validate(skill.record.settings)
    except ValidationError:
        raise InputError("this skill does not say how it was trained") from None
    if settings.task.observation == "paper" or settings.task.paper_reward:
        raise InputError("a skill with the paper's observation or reward cannot be adapted")
    return settings


@dataclass
class Records:
    folder: Path
    plan: Plan

    @classmethod
    def new(cls, out: Path, plan: Plan, skill_folder: Path) -> Self:
        """Begin in `out`, or beside it if it holds anything, with a copy of the old skill."""
        training_settings(SavedSkill.read(skill_folder))
        records = cls(new_folder(out), plan)
        write_atomically(
            records.folder / OLD / SKILL_FILE, (skill_folder / SKILL_FILE).read_bytes()
        )
        write_tensors(records.folder / PLAN_FILE, {}, plan)
        release_folder(records.folder)
        return records

    @classmethod
    def read(cls, folder: Path) -> Self:
        if not (folder / PLAN_FILE).is_file():
            raise InputError(f"no {PLAN_FILE} here: give the folder that `adapt` wrote", folder)
        return cls(folder, read_tensors(folder / PLAN_FILE, Plan, "adaptation")[1])

    def check_resumable(self, plan: Plan, skill_folder: Path | None) -> None:
        """Refuse to go on with another plan, or from another skill, than it began with."""
        begun, cause = self.plan, None
        if plan.vehicle.model_dump() != begun.vehicle.model_dump():
            cause = "with another vehicle file"
        elif plan.settings.model_dump() != begun.settings.model_dump():
            cause = "with other settings: leave out --minutes and --settings"
        elif plan.seed != begun.seed:
            cause = f"with the seed {begun.seed}: leave out --seed"
        elif plan.simulated != begun.simulated:
            where = "in the simulator" if begun.simulated else "with --hardware"
            cause = f"{where}, and must go on there"
        elif skill_folder is not None:
            digests = {SavedSkill.read(at).digest for at in (skill_folder, self.folder / OLD)}
            cause = "with another skill: leave out --skill" if len(digests) > 1 else None
        if cause:
            raise InputError(f"this adaptation began {cause}", self.folder)

    @contextmanager
    def flying(self) -> Iterator[None]:
        """Keep other runs out, and undo a beginning that leads to no dive, to free the folder."""
        new = not (self.folder / CHECKPOINT_FILE).exists()
        with sole_run(self.folder):
            try:
                yield
            finally:
                if new and not self.logs():
                    for name in (OLD, NEW):
                        shutil.rmtree(self.folder / name, ignore_errors=True)
                    for name in (PLAN_FILE, CHECKPOINT_FILE, LOCK_FILE):
                        (self.folder / name).unlink(missing_ok=True)

    def logs(self) -> list[Path]:
        """Return the log of each dive, in the order flown."""
        logs = self.folder.glob(f"{DIVE}*/{LOG_NAME}")
        ours = [log for log in logs if re.fullmatch(rf"{DIVE}(-\d+)?", log.parent.name)]
        return sorted(ours, key=lambda log: (len(log.parent.name), log))

    def checkpoint(self) -> tuple[Tensors, Progress]:
        path = self.folder / CHECKPOINT_FILE
        if not path.exists():
            return {}, Progress(model=self.plan.vehicle)
        return read_tensors(path, Progress, "checkpoint of an adaptation")

    def save_checkpoint(self, arrays: Tensors, progress: Progress) -> None:
        write_tensors(self.folder / CHECKPOINT_FILE, arrays, progress)

    def conclude(self, verdict: Verdict) -> None:
        """Make the trial's winner this folder's skill."""
        winner = self.folder / (NEW if verdict.kept else OLD) / SKILL_FILE
        write_atomically(self.folder / SKILL_FILE, winner.read_bytes())
        self.plan.verdict = verdict
        write_tensors(self.folder / PLAN_FILE, {}, self.plan)
