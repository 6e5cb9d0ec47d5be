"""A skill beside the PID: the benchmark's table, and responses to set references."""

from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from skills.batch import BatchSkill
from skills.pid import PidSkill
from skills.task.conditions import SUITES, VARIED, Conditions
from skills.task.references import Style
from skills.task.scoring import Score, Traces, evaluate, fly, pybullet_fleet
from skills.task.trial import Trial
from vehicle.spec import VehicleSpec
from vehicle.state import Array

# The three suites fly steps; `smooth` flies ramps and waves, and `still` a reference of zero.
TESTS: dict[str, tuple[Conditions, Style]] = {
    **{name: (conditions, "steps") for name, conditions in SUITES.items()},
    "smooth": (VARIED, "smooth"),
    "still": (VARIED, "still"),
}
STEP_SHARES = (0.8, -0.4, 0.0)  # of an axis's range, one after another
STEP_SECONDS = 10.0

# Seconds, and the reference for that long: six values, or a row of six for each vehicle.
Leg = tuple[float, Array]


@dataclass(frozen=True)
class Comparison:
    skill: Score
    pid: Score

    @property
    def ratios(self) -> dict[str, float | None]:
        """The skill's figures over the PID's; None where the PID's is zero."""
        pid = asdict(self.pid)
        return {k: value / pid[k] if pid[k] else None for k, value in asdict(self.skill).items()}

    def as_json(self) -> dict[str, Any]:
        return asdict(self) | {"ratio": self.ratios}


def compare(
    skill: BatchSkill,
    spec: VehicleSpec | None = None,
    *,
    vehicles: int = 256,
    seed: int = 0,
    done: Callable[[], None] = lambda: None,
) -> dict[str, Comparison]:
    """Fly each test in PyBullet with the skill and with the PID, on the same vehicles and goals."""
    spec = spec or skill.spec
    table = {}
    for name, (conditions, style) in TESTS.items():
        table[name] = Comparison(
            *(
                evaluate(pilot, conditions, spec=spec, style=style, vehicles=vehicles, seed=seed)
                for pilot in (skill, PidSkill(spec))
            )
        )
        done()
    return table


def respond(
    skill: BatchSkill, spec: VehicleSpec, conditions: Conditions, legs: Sequence[Leg]
) -> Traces:
    """Fly set references from rest."""
    references = np.concatenate(
        [[np.atleast_2d(goal)] * round(seconds / spec.control_period) for seconds, goal in legs]
    )
    with closing(pybullet_fleet(spec, references.shape[1])) as fleet:
        trial = Trial(fleet, conditions, np.random.default_rng(0))
        return fly(skill, trial, lambda tick, _: references[tick], len(references))


def step_responses(skill: BatchSkill, spec: VehicleSpec) -> Traces:
    """Step each axis on a vehicle of its own, as the vehicle file describes it and its sensors."""
    legs = [(STEP_SECONDS, share * np.diag(spec.ranges)) for share in STEP_SHARES]
    return respond(skill, spec, Conditions(own_sensors=1.0), legs)
