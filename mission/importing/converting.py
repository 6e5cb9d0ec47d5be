"""The whole import: read a plan, compose its scenario, validate it and write it."""

import copy
import math
import os
import uuid
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mission.importing.composing import Composer
from mission.importing.plan import Choices, Plan
from mission.importing.reading import read_plan
from mission.preview.course import Course
from mission.preview.review import Review, review
from mission.scenario.schema import Scenario
from vehicle.errors import InputError
from vehicle.files import Document, write_atomically, write_yaml
from vehicle.files.document import Marks
from vehicle.navigation.start import MAX_DEPTH
from vehicle.safety.envelope.law import HORIZONTAL_STANDOFF
from vehicle.spec import load_vehicle, shipped_vehicles

TAKEN = "it exists already: give another name, or --force to replace it"
MAX_REMARKS = 50  # of each kind, in the comment at the top of the scenario
SHORE_GAP = 2.0  # m: the least between a fence and the survey of what it encloses
DRIFT_MARGIN = 1.3  # times the planned uncertainty of the position, which a lost DVL adds to


@dataclass(frozen=True)
class Imported:
    review: Review
    waypoints: int
    readings: list[str]
    dropped: list[str]

    def remarks(self, most: int | None = None) -> list[str]:
        lines = []
        for title, entries in (("Read as:", self.readings), ("Dropped:", self.dropped)):
            shown = entries[:most]
            more = [f"and {len(entries) - len(shown):,} more"] if shown != entries else []
            lines += [title, *(f"  {entry}" for entry in shown + more)] if entries else []
        return lines


def import_plan(
    path: Path | str,
    vehicle: Path | str,
    out: Path | str,
    *,
    depth: float | None = None,
    spacing: float | None = None,
    columns: Sequence[str] | str = (),
    replace: bool = False,
) -> Imported:
    """Write the scenario of a plan to `out`, which must not exist unless told to `replace` it."""
    names = columns.split(",") if isinstance(columns, str) else columns
    path, out, choices = Path(path), Path(out), Choices(depth, spacing, tuple(names))
    if choices.depth is not None and not 0 <= choices.depth <= MAX_DEPTH:
        raise InputError(f"--depth is metres below the surface, so it cannot be {choices.depth:g}")
    if choices.spacing is not None and not 0 < choices.spacing <= MAX_DEPTH:
        raise InputError(f"--spacing is metres between lines, so it cannot be {choices.spacing:g}")
    plan = read_plan(path, load_vehicle(vehicle), choices)
    data, scenario = _compose(plan, _shore_gap(plan))
    checked = review(scenario)
    # What they ask for is changed in the scenario, so the plan's lines would mislead.
    checked.findings[:] = [found._replace(file=None, line=None) for found in checked.findings]
    waypoints = sum(action.name == "waypoint" for action in plan.actions)
    imported = Imported(checked, waypoints, plan.readings, plan.dropped)

    write = write_yaml if replace or os.path.lexists(out) else _write_first
    if _is_taken(out):
        if out.samefile(path):
            raise InputError("this is the plan itself: give --out another name", out)
        if not replace:
            raise InputError(TAKEN, out)
    if str(vehicle).lower() not in shipped_vehicles():
        vehicle = os.path.relpath(Path(vehicle).resolve(), out.resolve().parent)
    comment = [f"Imported from {path.name}.", *imported.remarks(MAX_REMARKS)]
    write(out, data | {"vehicle": str(vehicle)}, "\n".join(comment))
    return imported


def _is_taken(path: Path) -> bool:
    return os.path.isfile(path) and path.stat().st_size > 0  # noqa: PTH113, as Path's may raise


def _write_first(out: Path, data: dict[str, Any], comment: str) -> None:
    """Write a new file. Of two imports that do so at once, the later one is refused."""
    draft = out.parent / f".{uuid.uuid4().hex}.partial"
    try:
        write_yaml(draft, data, comment)
    except InputError as error:
        raise InputError(error.cause, out) from None
    try:
        out.hardlink_to(draft)  # unlike a rename, it replaces nothing
    except OSError:
        if _is_taken(out):
            raise InputError(TAKEN, out) from None
        write_atomically(out, draft.read_bytes())  # FAT has no hard links
    finally:
        draft.unlink()


def _compose(plan: Plan, gap: float) -> tuple[dict[str, Any], Scenario]:
    """Return the data of the scenario, and what it validates as."""
    composer = Composer(plan, gap)
    name = "".join(filter(str.isprintable, plan.path.stem))[:200] or "plan"
    data = {"name": name, "vehicle": plan.spec, **composer.compose()}
    marks: Marks = {}
    _mark(data, plan.path, 1, composer.lines, marks)
    return data, Scenario.from_document(Document(plan.path, data, marks))


def _shore_gap(plan: Plan) -> float:
    """Return how far inside its fence a survey must stay, for the supervisor to let it finish."""
    if plan.route or not plan.choices.spacing:
        return SHORE_GAP
    _, trial = _compose(copy.deepcopy(plan), SHORE_GAP)
    drift = Course(trial, trial.route).uncertainties.max()
    needed = plan.spec.hull.reach + HORIZONTAL_STANDOFF + DRIFT_MARGIN * drift
    return max(SHORE_GAP, math.ceil(2 * needed) / 2)


def _mark(value: Any, path: Path, line: int, lines: dict[int, int], marks: Marks) -> None:
    """Give every value the line of the plan that it, or what holds it, came from."""
    marks[id(value)] = marked = {}
    for key, member in value.items() if isinstance(value, dict) else enumerate(value):
        own = lines.get(id(member), line) if isinstance(member, dict | list) else line
        marked[key] = path, own
        if isinstance(member, dict | list):
            _mark(member, path, own, lines, marks)
