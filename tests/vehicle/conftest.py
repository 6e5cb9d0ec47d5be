"""Supervised dives in the real scene, for the tests of the loop, guidance and safety."""

import math
from contextlib import closing
from functools import cache

import numpy as np
import pytest
from pydantic import TypeAdapter

from physics.scene.faults import Fault
from physics.scene.simulated import SimulatedVehicle
from physics.scene.world import World
from skills.pid import PidSkill
from vehicle import Intent, load_vehicle
from vehicle.controls import Controls
from vehicle.guidance import Guidance
from vehicle.loop import fly
from vehicle.navigation import Start
from vehicle.safety.failsafes import Failsafes
from vehicle.safety.limits import Limits
from vehicle.safety.supervisor import Supervisor

shipped = cache(load_vehicle)


class Waypoints:
    """Flies through points of north, east and depth, and succeeds there or after `seconds`."""

    def __init__(self, spec, points, seconds):
        self.guidance, self.points, self.seconds = Guidance(spec), list(points), seconds
        self.start, self.notifications = None, []

    def tick(self, state):
        self.start = self.start or tuple(state.position[:2])
        if self.points and math.dist(state.position, self.points[0]) < 0.2:
            self.start = self.points.pop(0)[:2]
        if not self.points or state.time >= self.seconds:
            return Intent(np.zeros(6), outcome="success")
        north, east, depth = self.points[0]
        return Intent(self.guidance.follow(state, self.start, (north, east), depth, 0.4), "goto")

    def pause(self):
        self.notifications.append("pause")

    def resume(self):
        self.notifications.append("resume")

    def skip(self):
        self.start = self.points.pop(0)[:2]


class Dive:
    """Set up as a scenario would be. Its parts may be replaced before `fly`."""

    def __init__(self, vehicle="nessie", route=((30, 0, 2),), seconds=60, **sections):
        self.spec = spec = shipped(vehicle)
        self.vehicle = SimulatedVehicle(
            spec,
            World.model_validate({"depth": 6, **sections.pop("world", {})}),
            Start.model_validate({"depth": 2, **sections.pop("start", {})}),
            1,
            TypeAdapter(list[Fault]).validate_python(sections.pop("faults", [])),
        )
        self.limits = Limits.model_validate(sections.pop("limits", {}))
        self.failsafes = Failsafes.model_validate(sections.pop("failsafes", {}))
        assert not sections
        self.source, self.skill = Waypoints(spec, route, seconds), PidSkill(spec)
        self.controls, self.observers, self.ticks = Controls(), [], []

    def at(self, time, action):
        """Call `action` once, after the first tick at or past that time."""
        pending = [action]
        self.observers.append(lambda tick: tick.state.time >= time and pending and pending.pop()())
        return self

    def fly(self, learning=False, shadow=None):
        parts = self.skill, PidSkill(self.spec), learning
        supervisor = Supervisor(self.spec, self.limits, self.failsafes, *parts)
        observers = [self.ticks.append, *self.observers]
        with closing(self.vehicle):
            self.ending = fly(
                self.vehicle, self.source, supervisor, observers, self.controls, shadow
            )
        return self

    @property
    def track(self):
        return np.array([tick.truth.position for tick in self.ticks])

    @property
    def events(self):
        return [event for tick in self.ticks for event in tick.events if event.kind == "safety"]

    @property
    def actions(self):
        return [(event.cause, event.action) for event in self.events]

    @property
    def surfaced(self):
        return self.track[-1, 2] < self.spec.hull.height / 2 + 0.2

    def between(self, start, end=math.inf):
        return [tick for tick in self.ticks if start <= tick.state.time <= end]


@pytest.fixture
def dive():
    return Dive
