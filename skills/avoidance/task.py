"""Obstacle avoidance under water as a Gymnasium environment.

Actions: one of `COURSES`, flown for `DECISION_SECONDS` through the velocity skill.
Observations: `skills.avoidance.detours`, from measurements only.
Rewards: minus the time lost against the best way through the field, and `Penalties`.
Start: anywhere from which the way to the route's end is a detour, with no echo remembered.
Termination: near the route's end, or on contact.
Truncation: after 48 decisions, or after 4 with the route clear, where the skill would hand back.
"""

from typing import Any

import numpy as np

from skills.avoidance import detours
from skills.avoidance.crossing import Crossing
from skills.avoidance.detours import ARRIVING, COURSES, DECISION_SECONDS, berth_of, top_speed
from skills.avoidance.fields import ROUTE, draw_field, on_grid, slowness
from skills.batch import BatchSkill
from skills.discrete.task import FAILURE, SUCCESS, BatchTask, Costs, Flags, Integers, Mirror
from skills.learned.observation import Floats
from vehicle.files import FileModel, NonNegative
from vehicle.safety.limits import Limits
from vehicle.spec import VehicleSpec
from vehicle.state import Array

HORIZON = 48
START_ASIDE, START_ASKEW = 5.0, 1.0  # m from the route, and the deviation in rad from its course
LEAST_DETOUR = 0.5  # m: from a start with less, there is nothing to learn
HARD_SHARE, HARD_CHOICE = 0.35, 40
CLEAR_DECISIONS = 4
SLOW_SHARE, SLOWEST = 0.25, 0.4  # of the runs, and of the top speed


class Penalties(FileModel):
    """Each in decisions' worth of lost time."""

    contact: NonNegative = 15.0
    held_back: NonNegative = 0.5  # for a whole decision with the reference bounded by an obstacle
    overridden: NonNegative = 2.0  # for a whole decision flown by the fallback
    swerve: NonNegative = 0.2  # for each radian between one course and the next


def _mirror() -> Mirror:
    opposite = -np.arange(detours.DIRECTIONS) % detours.DIRECTIONS
    singles = np.arange(detours.SINGLES, detours.SIZE)
    columns = np.concatenate([detours.BLOCKED + opposite, detours.NEAR + opposite, singles])
    signs = np.where(np.arange(detours.SIZE) < detours.ASIDE, 1, -1).astype(np.float32)
    courses = np.exp(1j * COURSES)
    return Mirror(columns, signs, np.abs(courses[:, None] - courses.conj()).argmin(axis=1))


class AvoidanceTask(BatchTask):
    """`skill` is the velocity skill. A `reset` draws this many `fields`, which runs share."""

    mirror = _mirror()

    def __init__(
        self,
        spec: VehicleSpec,
        skill: BatchSkill,
        num_envs: int = 128,
        fields: int = 500,
        penalties: Penalties | None = None,
    ) -> None:
        self.vehicle, self.penalties = spec, penalties or Penalties()
        costs = Costs(
            self._immediate, lambda _, arrived: np.where(arrived, 0.0, self.penalties.contact)
        )
        super().__init__(num_envs, detours.SIZE, len(COURSES), HORIZON, costs)
        self._skill, self._field_count = skill, fields
        self._ticks = max(1, round(DECISION_SECONDS / spec.control_period))
        self._fields, self._clear_for = np.zeros((2, num_envs), np.intp)
        self._touched = np.zeros(num_envs, bool)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Floats, dict[str, Any]]:
        self.close_extras()
        rng = self.np_random = self.np_random if seed is None else np.random.default_rng(seed)
        berth = berth_of(self.vehicle, Limits())
        fields = [draw_field(berth, rng) for _ in range(self._field_count)]
        self.crossing = Crossing(self.vehicle, self._skill, fields, self.num_envs, rng, False)
        places = np.concatenate([np.insert(f.free, 3, n, axis=1) for n, f in enumerate(fields)])
        places = places[(places[:, 0] > -1) & (np.abs(places[:, 1]) < START_ASIDE)]
        self._starts = places[places[:, 2] >= min(LEAST_DETOUR, places[:, 2].max())]
        return super().reset()

    def restart(self, indices: Integers) -> None:
        rng, count, top = self.np_random, len(indices), top_speed(self.vehicle)
        # Dead ends are rare and need the most practice, so some runs take the worst of many starts.
        drawn = self._starts[rng.integers(len(self._starts), size=(count, HARD_CHOICE))]
        choice = drawn[..., 2].argmax(axis=1) * (rng.random(count) < HARD_SHARE)
        north, east, _, self._fields[indices] = drawn[np.arange(count), choice].T
        speeds = top * np.where(rng.random(count) < SLOW_SHARE, rng.uniform(SLOWEST, 1, count), 1)
        headings, surges = rng.normal(0, START_ASKEW, count), speeds * rng.random(count) / 2
        starts = np.column_stack([north, east, headings, surges])
        self.crossing.launch(indices, self._fields[indices], starts, speeds)
        self._clear_for[indices] = 0

    def move(self, actions: Integers, moving: Flags) -> None:
        """A vehicle that has just started holds its heading, and takes its first scans."""
        crossing, penalties, pilot = self.crossing, self.penalties, self.crossing.detours
        before, courses = self._look_up("to_go"), pilot.courses.copy()
        pilot.turn(np.flatnonzero(moving), COURSES[actions[moving]])
        supervised, self._touched[:] = np.zeros(self.num_envs), False
        for _ in range(self._ticks):
            crossing.fly()
            supervised += penalties.held_back * crossing.held_back
            supervised += penalties.overridden * crossing.overridden
            self._touched |= crossing.fleet.touching
        self._clear_for = (self._clear_for + 1) * ~pilot.engaged
        self.steps[self._clear_for >= CLEAR_DECISIONS] = self.horizon
        full_run = pilot.speeds * self._ticks * crossing.fleet.period
        pace = np.array([slowness(room) for room in self._look_up("room")])
        # Knowing the whole field tells each decision its own loss. The skill never sees this.
        lost = np.clip(pace - (before - self._look_up("to_go")) / full_run, -1.0, 4.0)
        swerve = np.abs(np.angle(np.exp(1j * (pilot.courses - courses))))
        self._cost: Array = lost + supervised / self._ticks + penalties.swerve * swerve

    def observe(self) -> Floats:
        crossing = self.crossing
        return crossing.detours.observe(crossing.time, crossing.sensed, np.arange(self.num_envs))

    def endings(self, observations: Floats) -> Integers:
        north, east = self.crossing.places.T
        return np.where(
            self._touched, FAILURE, SUCCESS * (np.hypot(north - ROUTE, east) < ARRIVING)
        )

    def close_extras(self, **kwargs: Any) -> None:
        if hasattr(self, "crossing"):
            self.crossing.close()

    def _immediate(self, observations: Floats, actions: Integers) -> Array:
        return self._cost

    def _look_up(self, grid: str) -> Array:
        places = zip(self._fields.tolist(), self.crossing.places.tolist(), strict=True)
        return np.array([on_grid(getattr(self.crossing.fields[f], grid), *p) for f, p in places])
