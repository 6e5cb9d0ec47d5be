"""A fleet that crosses obstacle fields in PyBullet, with its velocity skill and under the envelope.

Hulls, thrusters and currents vary as in the `varied` suite, and each vehicle navigates by the
sensors of its file, through the estimator.
"""

import math
from collections.abc import Sequence

import numpy as np

from physics.model.dynamics import motion_of
from physics.scene.fleet import Fleet
from physics.scene.world import World
from skills.avoidance.detours import Detours
from skills.avoidance.fields import ROUTE, Field
from skills.batch import BatchSkill
from skills.discrete.task import Integers
from skills.pid import PidSkill
from skills.task.conditions import VARIED
from skills.task.fleet_navigation import FleetNavigation
from skills.task.trial import Trial
from vehicle.compiled import compiled
from vehicle.guidance import Guidance
from vehicle.navigation.estimate import ATTITUDE, POSITION, VELOCITY
from vehicle.safety.arbiter import ControlArbiter
from vehicle.safety.envelope.guard import Envelope
from vehicle.safety.envelope.law import BOUND, OBSTACLE
from vehicle.safety.limits import Limits
from vehicle.spec import VehicleSpec
from vehicle.state import Array, Records
from vehicle.steering import steer

DEPTH, BOTTOM = 4.0, 8.0  # m
FIELD_SPACING = 60.0  # m, so that no beam reaches another field


class Crossing:
    """Vehicles follow the route, or their detour's course while it is engaged.

    With `switching` off, it is always engaged.
    """

    def __init__(
        self,
        spec: VehicleSpec,
        skill: BatchSkill,
        fields: Sequence[Field],
        count: int,
        rng: np.random.Generator,
        switching: bool = True,
    ) -> None:
        assert spec.sensors.ranges is not None
        self.fields, self.time, self._switching = fields, 0.0, switching
        side = math.ceil(math.sqrt(len(fields)))
        self._origins = FIELD_SPACING * np.array([divmod(n, side) for n in range(len(fields))])
        places = zip(fields, self._origins.tolist(), strict=True)
        obstacles = [shape for field, origin in places for shape in field.obstacles(*origin)]
        world = World.model_construct(depth=BOTTOM, obstacles=obstacles)
        self.fleet = Fleet(spec, count, world)
        self._navigation = FleetNavigation(self.fleet, world, rng, ranges=True)
        self.detours = Detours(spec, Limits(), count)
        self.envelope = Envelope(spec, Limits(), count)
        self.sensed = self.envelope.sensed
        self.held_back, self.overridden = np.zeros((2, count), bool)  # on the last tick
        self._trial = Trial(self.fleet, VARIED, rng)
        self._skill, self._fallback = skill.for_fleet(count), PidSkill(spec, count)
        self._arbiter = ControlArbiter(spec, self.envelope, self._fallback.restart)
        self._ranges, self._gain = spec.ranges, Guidance(spec).gain
        self._wanted = np.zeros((count, 6))

    @property
    def places(self) -> Array:
        """North and east within each vehicle's field."""
        return np.asarray(self.fleet.motion[:, :2] - self.detours.pilots["start"])

    @property
    def estimated_places(self) -> Array:
        """The same, as each vehicle has navigated it."""
        return np.asarray(self.sensed[:, POSITION : POSITION + 2] - self.detours.pilots["start"])

    def launch(self, indices: Integers, fields: Integers, starts: Array, speeds: Array) -> None:
        """Put new vehicles in fields. A start is a north, an east, a heading and a surge speed."""
        origins, detours = self._origins[fields], self.detours
        rows = [
            motion_of(np.append(place, DEPTH), np.array([0, 0, heading]), surge * np.eye(6)[0])
            for place, (heading, surge) in zip(origins + starts[:, :2], starts[:, 2:], strict=True)
        ]
        self._trial.vary(indices)
        self._trial.place(indices, np.array(rows))
        for part in (self._navigation, self.envelope, self.detours, self._skill, self._fallback):
            part.restart(indices)
        self._arbiter.restart(indices)
        detours.follow(indices, origins, origins + np.array([ROUTE, 0]))
        detours.speeds[indices], detours.courses[indices] = speeds, starts[:, 2]
        self.sensed[indices] = self._navigation.rows[indices]

    def fly(self) -> None:
        """Fly one tick, and take the next one's readings."""
        envelope, readings, applied = (
            self.envelope,
            self._navigation.get_readings(),
            self._trial.applied,
        )
        if not self._switching:
            self.detours.engaged[:] = True
        _guide(self._ranges, self._gain, self.detours.pilots, self.sensed, self._wanted)
        references, arbiter = envelope.bound_references(applied, self._wanted), self._arbiter
        arbiter.commands[:] = self._skill.act_all(readings, references, applied)
        commands = arbiter.select_commands(
            lambda retreats: self._fallback.act_all(readings, retreats, applied)
        )
        self.held_back = envelope.verdicts[:, BOUND] == OBSTACLE
        self.overridden = arbiter.is_overridden.copy()
        self._trial.step(commands)
        self.time += self.fleet.period

        self._navigation.update(self._trial.applied)
        self.sensed[:] = self._navigation.rows
        self.detours.watch(self.time, self.sensed)

    def close(self) -> None:
        self.fleet.close()


@compiled
def _guide(ranges: Array, gain: float, pilots: Records, sensed: Array, references: Array) -> None:
    """`Guidance.follow` for routes that run north, or `Guidance.move` along a detour's course."""
    for n in range(len(pilots)):
        pilot, speed = pilots[n], pilots[n].speed
        heading = pilot.course
        north, east = speed * math.cos(heading), speed * math.sin(heading)
        if not pilot.engaged:
            north = max(-speed, min(speed, gain * (pilot.end[0] - sensed[n, POSITION])))
            east = max(-speed, min(speed, gain * (pilot.end[1] - sensed[n, POSITION + 1])))
            heading = 0.0 if ranges[1] else math.atan2(east, speed)
            excess = max(1.0, math.hypot(north, east) / speed)
            north, east = north / excess, east / excess
        turn = (heading - sensed[n, ATTITUDE + 2] + math.pi) % math.tau - math.pi
        rates = (north, east, gain * (DEPTH - sensed[n, POSITION + 2]), gain * turn)
        steer(ranges, gain, sensed[n, ATTITUDE:VELOCITY], rates, references[n])
