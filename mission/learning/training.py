"""Training a skill into a folder, with its page. torch is imported once the input is accepted."""

from __future__ import annotations  # so that signatures can be read without torch

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mission.learning.arguments import Written, check_minutes, model_of, skill_name
from mission.report.learning import training as training_page
from mission.report.page import Verdict
from mission.scenario.loading import locate_skill
from skills.learned.saved import SavedSkill
from skills.loading import skill_folder
from skills.tank import Tank
from skills.training.checkpoint import Row, read_state
from skills.training.settings import Settings
from vehicle.errors import InputError
from vehicle.files.models import check_seed
from vehicle.spec import VehicleSpec, load_vehicle, shipped_vehicles

if TYPE_CHECKING:
    from skills.avoidance.training import AvoidanceSettings
    from skills.training.run import Watcher

NO_VEHICLE = "give --vehicle: a shipped vehicle's name, or a vehicle file"
OTHER_RUN = "this run began with another vehicle, seed, budget or settings: give only {}"


class Interrupted(KeyboardInterrupt):
    """Ctrl-C in a run that can be resumed."""

    def __init__(self, folder: Path) -> None:
        super().__init__(f"go on with the run in {folder}, with resume=True")
        self.folder = folder


@dataclass(frozen=True)
class Trained:
    folder: Path  # `out`, or one beside it
    page: Path
    verdict: Verdict
    exam: Row | None  # of the saved skill; None if the run diverged before there was one
    seconds: float
    divergence: str | None = None
    transitions: int = 0  # of a velocity skill
    runs: int = 0  # of an avoidance skill


def train(
    vehicle: VehicleSpec | Path | str | None,
    out: Path | str,
    settings: Settings | Written | None = None,
    *,
    minutes: float | None = None,
    seed: int | None = None,
    start: Path | str | None = None,
    warm_start: bool = True,
    tank: Sequence[float] | None = None,
    resume: bool = False,
    watch: Watcher | None = None,
) -> Trained:
    """Train a velocity skill into `out`, or beside it if it holds anything.

    `start` is a skill to begin from, and `tank` a length, width and depth in metres. Arguments go
    over `settings`. With `resume`, `out` is a run to go on with, and `vehicle` may be None.
    """
    check_minutes(minutes)
    check_seed(seed)
    spec = None if vehicle is None else load_vehicle(vehicle)
    stored = read_state(Path(out)) if resume else None
    if settings is None:
        settings = stored.settings if stored else Settings()
    chosen = _with_options(model_of(settings, Settings), seed, warm_start, tank)
    if stored and not stored.agrees_with(spec, chosen, minutes):
        raise InputError(OTHER_RUN.format("--out and --resume"), out)
    if spec is None and not stored:
        raise InputError(NO_VEHICLE)
    first = None if start is None or stored else _first_skill(skill_name(start, spec))

    from skills.training.run import Training

    if stored or spec is None:
        training = Training.resumed(Path(out))
    else:
        training = Training.new(spec, out, chosen, minutes=minutes, start=first)
    folder, state = training.folder, training.state
    with resumable(folder):
        training.run(watch)
    return Trained(
        folder,
        training_page.write_training_page(folder, state),
        training_page.verdict_of(state),
        None if state.kept is None else state.rows[state.kept],
        state.seconds,
        state.divergence,
        transitions=state.transitions,
    )


def train_avoidance(
    vehicle: VehicleSpec | Path | str | None,
    out: Path | str,
    settings: AvoidanceSettings | Written | None = None,
    *,
    minutes: float | None = None,
    seed: int | None = None,
    skill: Path | str | None = None,
    resume: bool = False,
    watch: Callable[[float], None] = lambda progress: None,
) -> Trained:
    """Train an avoidance skill, as `train` does a velocity skill.

    `skill` is the velocity skill that it steers: by default the shipped one, or else the PID.
    """
    from mission.report.learning.avoidance import verdict_of, write_avoidance_page
    from skills.avoidance.training import AvoidanceSettings, AvoidanceTraining

    check_minutes(minutes)
    check_seed(seed)
    spec = None if vehicle is None else load_vehicle(vehicle)
    training = AvoidanceTraining.resumed(Path(out)) if resume else None
    if settings is None:
        settings = training.state.settings if training else AvoidanceSettings()
    chosen = model_of(settings, AvoidanceSettings)
    chosen = chosen.model_copy(update={} if seed is None else {"seed": seed})
    if skill is not None:
        skill = locate_skill(str(skill_name(skill, training.state.vehicle if training else spec)))
    if training is None:
        if spec is None:
            raise InputError(NO_VEHICLE)
        steered = skill or (spec.name if spec.name in shipped_vehicles() else "pid")
        training = AvoidanceTraining.new(spec, steered, out, chosen, minutes)
    elif not training.state.agrees_with(spec, skill, chosen, minutes):
        raise InputError(OTHER_RUN.format("--skill, --out and --resume"), out)
    folder, state = training.folder, training.state
    with resumable(folder):
        training.run(watch)
    page = write_avoidance_page(folder, state)
    exam: Row = dict(state.exam or {})
    return Trained(folder, page, verdict_of(state), exam, state.seconds, runs=state.runs)


@contextmanager
def resumable(folder: Path) -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        raise Interrupted(folder) from None


def _first_skill(name: Path | str) -> SavedSkill:
    if name == "pid":
        raise InputError("the PID has no networks to start from: name a learned skill")
    return SavedSkill.read(skill_folder(name))


def _with_options(
    settings: Settings, seed: int | None, warm_start: bool, tank: Sequence[float] | None
) -> Settings:
    changes: dict[str, Any] = {} if seed is None else {"seed": seed}
    if not warm_start:
        changes["warm_start"] = settings.warm_start.model_copy(update={"updates": 0})
    if tank is not None:
        if len(tank) != 3:
            raise InputError("a tank is a length, a width and a depth in metres")
        sides = dict(zip(("length", "width", "depth"), tank, strict=True))
        changes["tank"] = model_of(sides, Tank, "tank")
    return settings.model_copy(update=changes)
