"""What a training run leaves in its folder, so that it can be followed and resumed."""

import csv
import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

from filelock import FileLock, Timeout
from pydantic import BaseModel

from skills.learned.tensors import Tensors, read_tensors, write_tensors
from skills.training.settings import Settings
from vehicle.errors import InputError
from vehicle.files import write_atomically
from vehicle.spec import VehicleSpec

CHECKPOINT_FILE = "checkpoint.safetensors"
LOCK_FILE = ".training"
METRICS_FILE = "metrics.csv"
SETTINGS_FILE = "settings.yaml"

Row = dict[str, float | int | str]


class RunState(BaseModel):
    """All of a run but its arrays."""

    format: Literal[1] = 1
    vehicle: VehicleSpec
    settings: Settings
    minutes: float | None = None  # a budget of time, in place of the settings' counts of steps
    from_skill: bool = False
    stage: int = 0  # of those that this run has; past the last when it has finished
    step: int = 0  # within the stage
    stage_seconds: float = 0.0
    seconds: float = 0.0
    transitions: int = 0
    rng: str = ""  # the generator's state, whose integers are too long for JSON's numbers
    rows: list[Row] = []  # one for each evaluation
    kept: int | None = None  # the row of the policy that is saved as the skill
    divergence: str | None = None

    def agrees_with(
        self, spec: VehicleSpec | None, settings: Settings, minutes: float | None
    ) -> bool:
        """Say whether these, where given, are what the run began with."""
        # A run from another skill took that skill's networks.
        theirs = {"networks"} if self.from_skill else set()
        written = [both.model_dump(exclude=theirs) for both in (settings, self.settings)]
        same_vehicle = spec is None or spec.model_dump() == self.vehicle.model_dump()
        return same_vehicle and written[0] == written[1] and minutes in (None, self.minutes)


@contextmanager
def sole_run(folder: Path) -> Iterator[None]:
    """Keep other runs out of a folder. The system drops the lock however this process ends."""
    lock = FileLock(folder / LOCK_FILE)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise InputError("another run is training here now", folder) from None
    except OSError as error:
        raise InputError(f"cannot write results here: {error.strerror}", folder) from None
    try:
        for half_written in folder.rglob(".*.partial"):  # by a run that was killed
            half_written.unlink(missing_ok=True)
        yield
    finally:
        lock.release()


def write_checkpoint(folder: Path, state: RunState, arrays: Tensors) -> None:
    write_tensors(folder / CHECKPOINT_FILE, arrays, state)


def read_checkpoint(folder: Path) -> tuple[Tensors, RunState]:
    if not (folder / CHECKPOINT_FILE).is_file():
        raise InputError(f"there is no {CHECKPOINT_FILE} here to resume from", folder)
    return read_tensors(folder / CHECKPOINT_FILE, RunState, "checkpoint of a velocity skill")


def read_state(folder: Path) -> RunState:
    return read_checkpoint(folder)[1]


def write_metrics(folder: Path, rows: list[Row]) -> None:
    text = io.StringIO()
    writer = csv.DictWriter(text, list({name: None for row in rows for name in row}))
    writer.writeheader()
    writer.writerows(rows)
    write_atomically(folder / METRICS_FILE, text.getvalue().encode())
