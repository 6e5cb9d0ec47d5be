"""The reference generator: the goals that a skill is trained on and scored with."""

import math
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from physics.model.dynamics import Indices
from skills.batch import DOWN, VELOCITY
from vehicle.compiled import compiled
from vehicle.spec import VehicleSpec
from vehicle.state import Array, Records

# "mixed" is for training, and "unguided" is the same without the goals that react to the vehicle.
# "holding" keeps a position, as a mission does. "set_points" are the paper's: one linear velocity
# for a whole episode.
Style = Literal["mixed", "unguided", "steps", "smooth", "still", "holding", "set_points"]

STEP, RAMP, WAVE, GUIDED, STILL, SET_POINT = range(6)
ODDS: dict[Style, tuple[float, ...]] = {
    "mixed": (0.55, 0.1, 0.12, 0.16, 0.07, 0.0),
    "unguided": (0.82, 0.07, 0.06, 0.0, 0.05, 0.0),
    "steps": (1.0, 0.0, 0.0, 0.0, 0.0, 0.0),
    "smooth": (0.0, 0.5, 0.5, 0.0, 0.0, 0.0),
    "still": (0.0, 0.0, 0.0, 0.0, 1.0, 0.0),
    "holding": (0.0, 0.0, 0.0, 0.0, 1.0, 0.0),
    "set_points": (0.0, 0.0, 0.0, 0.0, 0.0, 1.0),
}
MOVING = (0.8, 0.6, 0.6, 0.0, 0.0, 0.4)  # the chance that a goal is not zero, by axis
STEP_SECONDS = 15.0  # of each scored goal
TRAINING_TICKS = (50, 160)  # of each goal in training
REACH = 1.15  # training goes this far past the vehicle's ranges
WAVE_PERIODS = (8.0, 40.0)  # s
GUIDANCE_GAINS = (0.2, 0.8)  # 1/s, as position and attitude loops use

GENERATOR = np.dtype(
    [
        ("period", "f8"),
        ("ranges", "f8", 6),
        ("odds", "f8", 6),
        ("ticks", "f8", 2),
        ("levelling", "f8"),  # the chance that any other goal is flown level
        ("holding", "f8"),  # the chance that a goal of rest is held by a position loop
    ]
)
GOAL = np.dtype(
    [
        ("kind", "i8"),
        ("tick", "i8"),
        ("ticks", "i8"),
        ("start", "f8", 6),
        ("target", "f8", 6),
        ("frequency", "f8", 6),  # rad/s
        ("gain", "f8"),  # of the guidance that chases `lead`
        ("lead", "f8", 6),  # how far the vehicle has fallen behind, in m and rad
        ("level_gain", "f8"),
        ("tilt", "f8", 2),  # the roll and pitch that levelling aims for
        ("reference", "f8", 6),
    ]
)


class References:
    def __init__(
        self, spec: VehicleSpec, count: int, rng: np.random.Generator, style: Style = "mixed"
    ) -> None:
        self.rng, training = rng, style in ("mixed", "unguided")
        self.goals = np.zeros(count, GOAL)
        self._generator = np.zeros(1, GENERATOR)
        self._generator[0] = (
            spec.control_period,
            spec.ranges * (REACH if training else 1.0),
            ODDS[style],
            TRAINING_TICKS if training else round(STEP_SECONDS / spec.control_period),
            0.25 * (style == "mixed"),
            {"mixed": 0.5, "holding": 1.0}.get(style, 0.0),
        )

    @property
    def changed(self) -> NDArray[np.bool_]:
        """Which vehicles were given a new goal on this tick."""
        return np.asarray(self.goals["tick"] == 1)

    def restart(self, indices: Indices) -> None:
        self.goals[indices] = np.zeros(1, GOAL)

    def next(self, readings: Array) -> Array:
        """Return each vehicle's reference for this tick."""
        references = np.empty((len(readings), 6))
        _advance(self._generator, self.goals, readings, self.rng, references)
        return references


@compiled
def _between(low: float, high: float, rng: np.random.Generator) -> float:
    return low + (high - low) * rng.random()


@compiled
def _draw(generator: Records, goal: Records, rng: np.random.Generator) -> None:
    luck, goal.kind = rng.random(), 0
    while goal.kind < SET_POINT and luck >= generator.odds[goal.kind]:
        luck -= generator.odds[goal.kind]
        goal.kind += 1
    goal.tick, goal.ticks = 0, round(_between(generator.ticks[0], generator.ticks[1], rng))
    for axis in range(6):
        target = generator.ranges[axis] * _between(-1.0, 1.0, rng)
        if goal.kind == SET_POINT:
            target = abs(target) if axis == 2 else target * (axis < 2)
            goal.ticks = 2**62
        elif goal.kind == STILL or rng.random() >= MOVING[axis]:
            target = 0.0
        goal.start[axis], goal.target[axis], goal.lead[axis] = goal.reference[axis], target, 0.0
        goal.frequency[axis] = 2 * math.pi / _between(WAVE_PERIODS[0], WAVE_PERIODS[1], rng)
    guided = goal.kind == GUIDED or (goal.kind == STILL and rng.random() < generator.holding)
    goal.gain = guided * _between(GUIDANCE_GAINS[0], GUIDANCE_GAINS[1], rng)
    levelled = guided or (generator.levelling > 0 and rng.random() < generator.levelling)
    goal.level_gain = levelled * _between(GUIDANCE_GAINS[0], GUIDANCE_GAINS[1], rng)
    for axis in range(2):
        goal.tilt[axis] = (rng.random() < 0.3) * _between(-0.2, 0.2, rng)


@compiled
def _advance(
    generators: Records,
    goals: Records,
    readings: Array,
    rng: np.random.Generator,
    references: Array,
) -> None:
    generator = generators[0]
    for n in range(len(goals)):
        goal = goals[n]
        if goal.tick >= goal.ticks:
            _draw(generator, goal, rng)
        goal.tick += 1
        seconds = goal.tick * generator.period
        for axis in range(6):
            start, target = goal.start[axis], goal.target[axis]
            if goal.kind == RAMP:
                target = start + (target - start) * min(1.0, 1.5 * goal.tick / goal.ticks)
            elif goal.kind == WAVE:
                fading = start * math.exp(-seconds / 2)
                target = fading + target * math.sin(goal.frequency[axis] * seconds)
            elif goal.kind == GUIDED:
                target += (start - target) * math.exp(-3 * goal.frequency[axis] * seconds)
            if axis == 3 or axis == 4:
                tilt = readings[n, DOWN + 1] if axis == 3 else -readings[n, DOWN]
                target = goal.level_gain * (goal.tilt[axis - 3] - tilt)
            else:
                # A mission closes a position loop around the skill.
                goal.lead[axis] += (target - readings[n, VELOCITY + axis]) * generator.period
                target += goal.gain * min(0.3, max(-0.3, goal.lead[axis]))
            limit = generator.ranges[axis]
            goal.reference[axis] = references[n, axis] = min(limit, max(-limit, target))
