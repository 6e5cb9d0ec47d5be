"""Crossing unseen fields once each, from rest, with the switch between route and detour."""

import math
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass

import numpy as np

from skills.avoidance.crossing import Crossing
from skills.avoidance.detours import DECISION_SECONDS, berth_of, top_speed
from skills.avoidance.fields import ROUTE, Field, draw_field
from skills.batch import BatchSkill
from skills.discrete.task import Flags, Integers
from skills.learned.observation import Floats
from vehicle.safety.events import EVENT_DEBOUNCE_TIME
from vehicle.safety.limits import Limits
from vehicle.spec import VehicleSpec
from vehicle.state import Array

Helmsman = Callable[[Floats], Array]  # a course to starboard of the aim, for each observation

TOLERANCE = 0.2  # m from the route's end, as for a goto
ALLOWANCE = 4.0  # times what the route takes at top speed
AT_ONCE = 100


@dataclass(frozen=True)
class Results:
    """One value for each field."""

    arrived: Flags  # in time, and without contact
    touched: Flags
    seconds: Array
    bounds: Array  # the supervisor's interventions, counted as its journal would
    overrides: Array

    def figures(self) -> dict[str, float]:
        return {
            "arrived": float(self.arrived.mean()),
            "contact": float(self.touched.mean()),
            "crossing_seconds": float(
                self.seconds[self.arrived].sum() / max(1, int(self.arrived.sum()))
            ),
            "bounds": float(self.bounds.mean()),
            "overrides": float(self.overrides.mean()),
        }


def unseen_fields(spec: VehicleSpec, count: int, seed: int) -> list[Field]:
    """Training draws its own fields from other streams than these."""
    berth = berth_of(spec, Limits())
    return [draw_field(berth, np.random.default_rng([seed, n, 1])) for n in range(count)]


def examine(
    spec: VehicleSpec,
    skill: BatchSkill,
    helmsman: Helmsman | None,
    fields: Sequence[Field],
    interval: float = DECISION_SECONDS,
) -> Results:
    """Let `helmsman` decide every `interval` seconds. Without one, only the supervisor acts."""
    count, top = min(len(fields), AT_ONCE), top_speed(spec)
    arrived, touched = np.zeros((2, len(fields)), bool)
    seconds, counts = np.zeros(len(fields)), np.zeros((2, len(fields)))
    # A vehicle that has finished takes the next field. With none left, it waits at the start.
    flying, began, last_seen = np.arange(count), np.zeros(count), np.full((2, count), -math.inf)
    scored, waiting = np.ones(count, bool), list(range(count, len(fields)))[::-1]
    with closing(Crossing(spec, skill, fields, count, np.random.default_rng(0))) as crossing:
        detours, due = crossing.detours, np.zeros(count)

        def launch(indices: Integers) -> None:
            starts, speeds = np.zeros((len(indices), 4)), np.full(len(indices), top)
            crossing.launch(indices, flying[indices], starts, speeds)
            began[indices], last_seen[:, indices] = crossing.time, -math.inf

        launch(np.arange(count))
        while scored.any():
            deciding = np.flatnonzero(detours.engaged & (due <= crossing.time + 1e-6))
            if helmsman is None:
                detours.engaged[:] = False
            elif len(deciding):
                observations = detours.observe(crossing.time, crossing.sensed, deciding)
                detours.turn(deciding, helmsman(observations))
                due[deciding] = crossing.time + interval
            crossing.fly()

            acting = np.array([crossing.held_back, crossing.overridden]) & scored
            counts[:, flying] += acting & (crossing.time - last_seen > EVENT_DEBOUNCE_TIME)
            last_seen[acting] = crossing.time
            there = np.hypot(*(crossing.estimated_places - (ROUTE, 0)).T) < TOLERANCE
            late = crossing.time - began > ALLOWANCE * ROUTE / top
            touching = crossing.fleet.touching
            if len(ended := np.flatnonzero(scored & (there | late | touching))):
                done = flying[ended]
                arrived[done], touched[done] = (there & ~touching)[ended], touching[ended]
                seconds[done] = crossing.time - began[ended]
                for n in ended:
                    scored[n] = bool(waiting)
                    flying[n] = waiting.pop() if waiting else flying[n]
                launch(ended)
                detours.speeds[~scored] = 1e-6
    return Results(arrived, touched, seconds, *counts)
