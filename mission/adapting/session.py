"""Assembles one dive of an adaptation, and keeps the winner of its trial."""

import math
from collections.abc import Callable, Iterable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from mission.learning.arguments import Written, model_of
from mission.report.learning.adaptation import write_adaptation_page
from mission.running.controllers import Controllers, chosen_skill
from mission.running.displays import Displays
from mission.running.dive import Dive
from mission.running.summary import Summary
from mission.scenario.loading import load_scenario, locate_skill
from mission.scenario.schema import Scenario
from skills import load_skill
from skills.adaptation.coach import Coach, StudentProcess
from skills.adaptation.practice import Practice
from skills.adaptation.records import DIVE, OLD, VEHICLE_FILE, Plan, Records
from skills.adaptation.settings import LEAST_MINUTES, MOST_MINUTES, Adaptation
from skills.adaptation.trainee import Trainee
from skills.adaptation.trial import Verdict, judge
from skills.loading import skill_folder
from skills.tank.goals import Room
from skills.training.checkpoint import Row
from vehicle.controls import Controls
from vehicle.errors import InputError
from vehicle.files.models import SEEDS, check_seed
from vehicle.loop import Observer

STREAM = 0xADA97  # keeps its goals apart from those that train and score with the same seed


@dataclass(frozen=True)
class Adapted:
    records: Records
    dive: Summary | None  # None if there was nothing left to fly
    page: Path

    @property
    def folder(self) -> Path:
        """Once there is a verdict, this is a skill's folder, and holds the winner."""
        return self.records.folder

    @property
    def verdict(self) -> Verdict | None:
        """None until a dive has got through the trial."""
        return self.records.plan.verdict

    @property
    def vehicle_file(self) -> Path | None:
        """The model as fitted to the dives, if it has been."""
        return path if (path := self.folder / VEHICLE_FILE).exists() else None

    def as_json(self) -> dict[str, Any]:
        return {
            "folder": str(self.folder),
            "finished": self.verdict is not None,
            "kept": self.verdict is not None and self.verdict.kept,
            "trial": self.verdict and self.verdict.model_dump(),
            "vehicle": self.vehicle_file and str(self.vehicle_file),
            "dive": self.dive and self.dive.as_json(),
        }


def adapt(
    scenario: Scenario | Path | str,
    out: Path | str,
    settings: Adaptation | Written | None = None,
    *,
    minutes: float | None = None,
    seed: int | None = None,
    skill: Path | str | None = None,
    resume: bool = False,
    hardware: Path | str | None = None,
    arm: bool = False,
    controls: Controls | None = None,
    observers: Iterable[Observer] = (),
    displays: Displays | None = None,
    report: Callable[[Row], None] | None = None,
    reraise_signal: bool = True,
) -> Adapted:
    """Go on training the scenario's skill, in simulation or, given a link and `arm`, on hardware.

    Results go to `out`, or beside it if it holds anything; with `resume`, `out` is an adaptation to
    go on with. `minutes` goes over the settings, and `seed` and `skill` over the scenario. `report`
    is given a row of figures after each round, maybe on another thread. `reraise_signal` is as for
    `run_scenario`.
    """
    if not isinstance(scenario, Scenario):
        scenario = load_scenario(scenario)
    simulated = hardware is None
    if arm == simulated:
        raise InputError("a real vehicle needs both --hardware LINK and --arm")
    check_seed(seed)
    if skill is not None:
        scenario = scenario.changed(skill=locate_skill(str(skill)))
    # A real bottom is known only from the limits, until the vehicle has measured it.
    room = _room(scenario, float(scenario.world.bottom_depth(0.0, 0.0)) if simulated else math.inf)
    if resume:
        records = Records.read(Path(out))
        begun = records.plan
        chosen = _settings(begun.settings if settings is None else settings, minutes)
        seed = begun.seed if seed is None else seed
    else:
        chosen = _settings(Adaptation() if settings is None else settings, minutes)
        seed = scenario.seed if seed is None else seed
    plan = Plan(vehicle=scenario.spec, settings=chosen, seed=seed, simulated=simulated)
    if resume:
        records.check_resumable(plan, None if skill is None else _first_skill(scenario))
    else:
        records = Records.new(Path(out), plan, _first_skill(scenario))
    if records.plan.verdict is not None:
        return Adapted(records, None, write_adaptation_page(records))

    with records.flying(), closing(StudentProcess(records)) as student:
        spec, dives = scenario.spec, len(records.logs())
        noise_rng, goal_rng = np.random.default_rng([seed, dives, STREAM]).spawn(2)
        lesson, old = student.learn(), load_skill(records.folder / OLD, spec)
        trainee = Trainee(old, lesson.skill, chosen, noise_rng)
        practice = Practice(spec, chosen, trainee, goal_rng, lesson.ticks)
        dive = Dive(
            scenario.changed(seed=(seed + dives) % SEEDS, skill=str(records.folder / OLD)),
            Controllers(trainee, None, old.digest),
            records.folder / DIVE,
            hardware=hardware,
            arm=arm,
            controls=controls,
            displays=displays,
            progress=practice.progress,
            learning=True,
            options={"adaptation": chosen.model_dump(mode="json")},
        )
        try:
            with dive:
                assert dive.log is not None
                coach = Coach(records, student, practice, trainee, dive.log.flush, report)
                state = dive.vehicle.read()
                if not simulated and state.altitude is not None:
                    room = _room(scenario, state.position.item(2) + state.altitude)
                practice.prepare(state, dive.supervisor, room)
                summary = dive.fly(practice, [coach, *observers])
                dive.conclude(summary)
        finally:
            # A whole trial stands, whatever became of the way up.
            if len(practice.pairs) == chosen.pairs:
                records.conclude(judge(practice.pairs))
    adapted = Adapted(records, summary, write_adaptation_page(records))
    if reraise_signal:
        dive.loop_result.reraise_signal()
    return adapted


def _settings(given: Adaptation | Written, minutes: float | None) -> Adaptation:
    settings = model_of(given, Adaptation)
    if minutes is None:
        return settings
    if not LEAST_MINUTES <= minutes <= MOST_MINUTES:
        raise InputError(
            f"--minutes must be from {LEAST_MINUTES}, which practice and a trial need, "
            f"to {MOST_MINUTES}, not {minutes:g}"
        )
    return settings.model_copy(update={"minutes": float(minutes)})


def _room(scenario: Scenario, bottom: float) -> Room:
    limits = scenario.limits
    if limits.fence is None or limits.max_depth is None:
        raise scenario.error(
            "adapt flies random goals, so give the scenario limits.fence and limits.max_depth",
            *(["limits"] if "limits" in scenario.model_fields_set else []),
        )
    try:
        return Room(scenario.spec, limits, bottom)
    except InputError as error:
        below = f". The bottom is {bottom:.1f} m down" if bottom < math.inf else ""
        raise scenario.error(error.cause + below, "limits") from None


def _first_skill(scenario: Scenario) -> Path:
    if scenario.skill == "pid":
        raise scenario.error("the PID does not learn: name a learned skill with --skill", "skill")
    chosen_skill(scenario)  # refuses one that does not fit
    return skill_folder(scenario.spec.name if scenario.skill == "learned" else scenario.skill)
