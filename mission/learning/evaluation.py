"""A skill beside the PID, as a table and as a page."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mission.learning.arguments import skill_name
from mission.report.learning.evaluation import write_evaluation_page
from mission.report.page import check_page
from skills.loading import load_skill
from skills.pid import PidSkill
from skills.task.comparison import Comparison, compare, step_responses
from vehicle.errors import InputError
from vehicle.files.models import check_seed
from vehicle.spec import VehicleSpec, load_vehicle

MOST_VEHICLES = 4096


@dataclass(frozen=True)
class Evaluation:
    vehicle: str
    skill: str
    vehicles: int
    suites: dict[str, Comparison]

    def as_json(self) -> dict[str, Any]:
        suites = {test: comparison.as_json() for test, comparison in self.suites.items()}
        return vars(self) | {"suites": suites}


def evaluate(
    skill: Path | str | None = None,
    vehicle: VehicleSpec | Path | str | None = None,
    out: Path | str | None = None,
    *,
    vehicles: int = 128,
    seed: int = 0,
    done: Callable[[], None] = lambda: None,
) -> Evaluation:
    """Score a skill beside the PID: by default the vehicle's shipped skill, on the skill's vehicle.

    `out` is a page for the table and step responses. `done` is called after each test.
    """
    check_seed(seed)
    if not 1 <= vehicles <= MOST_VEHICLES:
        raise InputError(f"from 1 to {MOST_VEHICLES} vehicles fly each test, not {vehicles}")
    if out is not None and Path(out).suffix.lower() not in (".html", ".htm"):
        raise InputError("the evaluation is a page: give it a name that ends in .html", out)
    spec = None if vehicle is None else load_vehicle(vehicle)
    name = skill_name(skill, spec)
    pilot = PidSkill(spec) if spec and name == "pid" else load_skill(name, spec)
    spec = spec or pilot.spec
    if out is not None:
        check_page(out)
    suites = compare(pilot, spec, vehicles=vehicles, seed=seed, done=done)
    if out is not None:
        steps = {"skill": step_responses(pilot, spec), "PID": step_responses(PidSkill(spec), spec)}
        write_evaluation_page(Path(out), f"The skill {name} on {spec.name}", suites, steps)
    return Evaluation(spec.name, str(name), vehicles, suites)
