"""The velocity-tracking benchmark: how closely, quickly and cheaply a skill follows references."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass

import numpy as np

from physics.model import Dynamics
from skills.batch import BatchSkill
from skills.learned.observation import error_weights
from skills.task.conditions import Conditions
from skills.task.references import STEP_SECONDS, References, Style
from skills.task.trial import Trial
from vehicle.spec import VehicleSpec
from vehicle.state import Array

STEPS = 4
STEADY_SECONDS = 5.0
SETTLED = 0.03

FleetMaker = Callable[[VehicleSpec, int], Dynamics]
# Given the tick and the readings, the references.
Schedule = Callable[[int, Array], Array]


def pybullet_fleet(spec: VehicleSpec, count: int) -> Dynamics:
    """Return a fleet that PyBullet carries through open water."""
    from physics.scene.fleet import Fleet

    return Fleet(spec, count)


@dataclass(frozen=True)
class Traces:
    """A flight, as ticks × vehicles × columns. Velocities are true, and after each command."""

    spec: VehicleSpec
    references: Array
    velocities: Array
    commands: Array
    amps: Array

    @property
    def times(self) -> Array:
        return self.spec.control_period * np.arange(1.0, len(self.amps) + 1)

    @property
    def errors(self) -> Array:
        weighted = (self.velocities - self.references) * error_weights(self.spec)
        return np.asarray(np.linalg.norm(weighted, axis=-1))


@dataclass(frozen=True)
class Score:
    mean: float  # m/s of error
    steady: float  # the same, over the end of each step
    settle50: float  # s; a step that never settles counts as its whole length
    settle90: float
    change: float  # of a command, per tick
    amps: float


def fly(skill: BatchSkill, trial: Trial, schedule: Schedule, ticks: int) -> Traces:
    """Fly every vehicle of `trial` from a new start."""
    fleet = trial.fleet
    pilots = skill.for_fleet(fleet.count)
    trial.restart(np.arange(fleet.count))
    references, velocities = np.empty((2, ticks, fleet.count, 6))
    commands, amps = np.empty((ticks, *trial.applied.shape)), np.empty((ticks, fleet.count))
    for tick in range(ticks):
        readings = trial.read()
        references[tick] = schedule(tick, readings)
        commands[tick] = trial.step(pilots.act_all(readings, references[tick], trial.applied))
        velocities[tick], amps[tick] = trial.velocity, fleet.amps
    return Traces(fleet.spec, references, velocities, commands, amps)


def settling_times(errors: Array, period: float, within: float = SETTLED) -> Array:
    """Return the seconds after which errors, ticks first, stay within bounds."""
    ticks = np.arange(1, len(errors) + 1).reshape(-1, *[1] * (errors.ndim - 1))
    return np.asarray(period * (~(errors <= within) * ticks).max(axis=0))


def score(traces: Traces) -> Score:
    period = traces.spec.control_period
    errors = traces.errors.reshape(STEPS, -1, traces.amps.shape[1]).swapaxes(0, 1)
    settle50, settle90 = np.percentile(settling_times(errors, period), [50, 90])
    return Score(
        mean=float(errors.mean()),
        steady=float(errors[-round(STEADY_SECONDS / period) :].mean()),
        settle50=float(settle50),
        settle90=float(settle90),
        change=float(np.abs(np.diff(traces.commands, axis=0)).mean()),
        amps=float(traces.amps.mean()),
    )


def evaluate(
    skill: BatchSkill,
    conditions: Conditions,
    *,
    spec: VehicleSpec | None = None,
    style: Style = "steps",
    vehicles: int = 256,
    seed: int = 0,
    make_fleet: FleetMaker = pybullet_fleet,
) -> Score:
    """Score a skill on `spec`, by default its own vehicle. One seed gives every skill one test."""
    spec = spec or skill.spec
    # Training seeds its generators with the number alone, so it never draws these.
    world_rng, goal_rng = np.random.default_rng([seed, 0x5C02E]).spawn(2)
    goals = References(spec, vehicles, goal_rng, style)
    ticks = STEPS * round(STEP_SECONDS / spec.control_period)
    with closing(make_fleet(spec, vehicles)) as fleet:
        trial = Trial(fleet, conditions, world_rng)
        return score(fly(skill, trial, lambda _, readings: goals.next(readings), ticks))
