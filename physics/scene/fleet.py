"""Any number of vehicles in one PyBullet world."""

import math
import weakref
from collections import deque
from collections.abc import Callable
from itertools import chain, repeat
from typing import Any

import numpy as np

from physics.model.dynamics import Dynamics, Indices
from physics.scene.boundaries import (
    build_planes,
    compute_altitude,
    compute_fleet_altitudes,
    intersect_fleet_beams,
)
from physics.scene.bullet import FLIP, connect, pybullet
from physics.scene.coupling import (
    CONTACT_MARGIN,
    advance_if_clear,
    aim_rays,
    apply_contacts,
    build_bodies,
    compute_body_poses,
    compute_body_velocities,
    count_wave_steps,
    plan_tick,
    read_body_poses,
)
from physics.scene.environment import build_environment, update_currents
from physics.scene.scenery import Scenery
from physics.scene.world import World
from vehicle.binding import bind_arguments
from vehicle.navigation.start import MAX_DEPTH
from vehicle.spec import VehicleSpec
from vehicle.state import Array

CONTACT_STEP = 0.025  # s: a hull at 1 m/s then sinks only centimetres into what it hits
PROXIMITY_RANGE = 1.5  # m within which the distance to the scenery is measured
SEPARATE_CONTACTS = 1.0  # s apart: bounces and scrapes closer than this are one collision
MAX_RAY_COUNT = 16_000  # in one batch: PyBullet silently drops those past 16,383
VEHICLES, SCENERY = 1, 2  # collision groups; static bodies are in the second by default
VEHICLE_SPACING = 100.0  # m between vehicles in open water, where overlaps would slow PyBullet
ALTITUDE_RAY_LENGTH = 2 * MAX_DEPTH  # m


class Fleet(Dynamics):
    """Vehicles that touch the scenery of `world` but not one another; no world is open water.

    Move them with `place` only: PyBullet holds their poses, and `motion` follows it. A single
    vehicle is integrated without PyBullet while it cannot reach the scenery: see `sync_bodies`.
    Among planes alone, PyBullet is not even started until then: see `connect`.
    `rng` draws the waves and the turbulence.
    """

    def __init__(
        self,
        spec: VehicleSpec,
        count: int = 1,
        world: World | None = None,
        gui: bool = False,
        rng: np.random.Generator | None = None,
    ) -> None:
        super().__init__(spec, count)
        self.world, self._gui = world, gui
        self.client, self._is_connected = -1, False
        self.ids: list[int] = []
        self._disconnect: Callable[[], object] = lambda: None
        self.touching = np.zeros(count, bool)  # at some time in the last tick
        self.collisions = np.zeros(count, np.int64)  # separate contacts, never reset
        self._bodies = build_bodies(spec, count)
        self._offsets = self._bodies["offset"]
        self._poses, self._twists = np.zeros((count, 7)), np.zeros((count, 6))
        self._clearances = np.full(count, math.inf)
        self._touched_at = np.full(count, -math.inf)
        self._time = self._step = 0.0
        self._is_synced = True
        rng = rng or np.random.default_rng(0)
        self.environment = build_environment(world, spec.water_density, rng)
        self._min_step_count = count_wave_steps(self.environment, self.period)
        self.beams = _build_beams(spec)
        self.planes = build_planes(world)
        if count == 1:
            state = (
                self.environment,
                self.hulls,
                self._bodies,
                self.motion,
                self.planes,
                self._clearances,
            )
            self._advance_if_clear = bind_arguments(advance_if_clear, *state, float(self.period))

        self._scenery: set[int] = set()
        if world is None:
            side = math.ceil(math.sqrt(count))
            self._grid_positions = VEHICLE_SPACING * np.array(
                [(*divmod(n, side), 0) for n in range(count)]
            )
        if count > 1 or gui or not len(self.planes):
            self.connect()
        self.place(slice(None), self.motion)

    def connect(self) -> None:
        """Build the PyBullet world, unless that has been done. It takes tens of milliseconds."""
        if self._is_connected:
            return
        self.client, self._is_connected = connect(self._gui), True
        self._disconnect = weakref.finalize(self, pybullet.disconnect, self.client)
        if self.world is not None:
            scenery = Scenery(self.world, self.client, self.count, self._gui)
            self._scenery.update(scenery.bodies)
            self._offsets[:] = scenery.offsets
        self.ids = self._add_vehicles()

    def place(self, indices: Indices, motion: Array) -> None:
        super().place(indices, motion)
        self._bodies["blocked"][indices] = 0.0
        self.touching[indices], self._touched_at[indices] = False, -math.inf
        if self.world is None:
            self._offsets[indices] = self._grid_positions[indices] - self.motion[indices, :3]
        else:
            self._clearances[indices] = 0.0
            update_currents(self.environment, self.hulls, self._bodies, self.motion)
            if tether := self.world.tether:
                anchor, surface = tether.anchor, self.motion[indices, :3] * (1, 1, 0)
                position = (anchor.north, anchor.east, anchor.depth) if anchor else surface
                self._bodies["tether_anchor"][indices] = position
        if self._is_connected:
            self._write_poses(indices)
        else:
            self._is_synced = False

    def sync_bodies(self) -> None:
        """Bring PyBullet's poses up to date with `motion`, before reading or drawing them."""
        if not self._is_synced:
            self.connect()
            self._write_poses(slice(None))
            self._is_synced = True

    def advance(self) -> None:
        self._time += self.period
        if self.count == 1 and self._advance_without_contact():
            return
        self.touching.fill(False)
        self.sync_bodies()
        steps, min_clearance = plan_tick(self._bodies, self.motion, self.period, self._clearances)
        steps = max(steps, self._min_step_count)
        # A single vehicle has just had its distance measured.
        near = min_clearance < CONTACT_MARGIN and (self.count == 1 or self._is_near_scenery())
        if near:
            steps = max(steps, math.ceil(self.period / CONTACT_STEP - 1e-9))
        if self._step != self.period / steps:
            self._step = self.period / steps
            pybullet.setTimeStep(self._step, self.client)
        for _ in range(steps):
            self._step_simulation()
            if near:
                self._resolve_contacts()
        self._poses = self._read(pybullet.getBasePositionAndOrientation, self.ids, 7)
        read_body_poses(self._bodies, self.motion, self._poses)

    def warm_up(self) -> None:
        """Load all compiled code that a tick may need. Nothing moves."""
        self.cast(np.ones((1, 3)))
        self.altitude(0)
        self.altitudes()
        environment, hulls, bodies = self.environment.copy(), self.hulls.copy(), self._bodies.copy()
        motion, poses, clearances = self.motion.copy(), self._poses.copy(), self._clearances.copy()
        plan_tick(bodies, motion, self.period, clearances)
        compute_body_velocities(
            environment, hulls, bodies, motion, poses, self._twists, self.period
        )
        read_body_poses(bodies, motion, poses)
        apply_contacts(hulls, bodies, motion, np.empty(0, np.intp), self._twists)

    def altitudes(self) -> Array:
        """Return each vehicle's true height over what lies below it; inf in open water."""
        if len(self.planes):
            return compute_fleet_altitudes(self.planes, self.motion)
        return np.array([self.altitude(n) for n in range(self.count)])

    def altitude(self, n: int) -> float:
        if len(self.planes):
            return compute_altitude(self.planes, self.motion[n])
        north, east, depth = (self.motion[n, :3] + self._offsets[n]).tolist()
        start, end = (north, -east, -depth), (north, -east, -depth - ALTITUDE_RAY_LENGTH)
        body, _, fraction, _, _ = pybullet.rayTest(start, end, -1, -1, self.client)[0]
        return float(fraction * ALTITUDE_RAY_LENGTH) if body >= 0 else math.inf

    def ranges(self) -> Array:
        """Return vehicles × beams true distances along the range beams; inf for no echo."""
        return self.cast(self.beams) if len(self.beams) else np.empty((self.count, 0))

    def cast(self, beams: Array) -> Array:
        """Return vehicles × beams distances to the scenery, along body vectors of one length."""
        if len(self.planes):
            intersections = np.empty((self.count, len(beams)))
            intersect_fleet_beams(
                self.planes, self.motion, np.ascontiguousarray(beams), intersections
            )
            return intersections
        rays = np.empty((2, self.count, len(beams), 3))
        aim_rays(self._bodies, self.motion, beams, rays)
        starts, ends = rays.reshape(2, -1, 3).tolist()
        length = math.hypot(*beams[0])
        distances = [
            hit[2] * length if hit[0] >= 0 else math.inf
            for first in range(0, len(starts), MAX_RAY_COUNT)
            for hit in pybullet.rayTestBatch(
                starts[first : first + MAX_RAY_COUNT],
                ends[first : first + MAX_RAY_COUNT],
                physicsClientId=self.client,
            )
        ]
        return np.array(distances).reshape(self.count, -1)

    def close(self) -> None:
        self._disconnect()
        self.client, self._is_connected = (
            -1,
            True,
        )  # PyBullet gives the old number to the next world

    def _add_vehicles(self) -> list[int]:
        hull, client = self.spec.hull, self.client
        origin = -FLIP * self.spec.centre_of_gravity
        if hull.shape == "box":
            halves = (hull.length / 2, hull.width / 2, hull.height / 2)
            shape = pybullet.createCollisionShape(
                pybullet.GEOM_BOX,
                halfExtents=halves,
                collisionFramePosition=origin,
                physicsClientId=client,
            )
        else:
            shape = pybullet.createCollisionShape(
                pybullet.GEOM_CYLINDER,
                radius=hull.width / 2,
                height=hull.length,
                collisionFramePosition=origin,
                collisionFrameOrientation=pybullet.getQuaternionFromEuler((0, math.pi / 2, 0)),
                physicsClientId=client,
            )
        ids = []
        for n in range(self.count):
            apart = (VEHICLE_SPACING * n, 0, VEHICLE_SPACING)
            body = pybullet.createMultiBody(
                self.spec.mass, shape, -1, apart, physicsClientId=client
            )
            pybullet.changeDynamics(
                body,
                -1,
                linearDamping=0,
                angularDamping=0,
                lateralFriction=1,  # PyBullet multiplies it by the scenery's
                localInertiaDiagonal=self._bodies["inertia"][n].tolist(),
                physicsClientId=client,
            )
            pybullet.setCollisionFilterGroupMask(body, -1, VEHICLES, SCENERY, client)
            ids.append(body)
        return ids

    def _write_poses(self, indices: Indices) -> None:
        compute_body_poses(self._bodies, self.motion, self._poses)
        for n in np.arange(self.count)[indices].tolist():
            pose = self._poses[n].tolist()
            pybullet.resetBasePositionAndOrientation(self.ids[n], pose[:3], pose[3:], self.client)

    def _advance_without_contact(self) -> bool:
        """Advance the only vehicle, if it cannot reach the scenery, and return whether it did."""
        if not self._advance_if_clear():
            if len(self.planes):
                return False
            self.sync_bodies()
            self._clearances[0] = self._measure_clearance(0)
            if not self._advance_if_clear():
                return False
        if self._is_synced:
            self.touching[0] = self._is_synced = False
        return True

    def _step_simulation(self) -> None:
        """Move the bodies through one step. `map` keeps the loop over vehicles out of Python."""
        compute_body_velocities(
            self.environment,
            self.hulls,
            self._bodies,
            self.motion,
            self._poses,
            self._twists,
            self._step,
        )
        # Triples are made one at a time: a list of them would keep the garbage collector busy.
        numbers = iter(self._twists.ravel().tolist())
        triples = zip(numbers, numbers, numbers, strict=True)
        deque(map(pybullet.resetBaseVelocity, self.ids, triples, triples, repeat(self.client)), 0)
        pybullet.stepSimulation(self.client)

    def _read(self, query: Callable[[int, int], Any], ids: list[int], width: int) -> Array:
        """Return a row for each body, from a query that answers with a pair of tuples."""
        parts = chain.from_iterable(map(query, ids, repeat(self.client)))
        return np.fromiter(chain.from_iterable(parts), float, len(ids) * width).reshape(-1, width)

    def _resolve_contacts(self) -> None:
        """Read back the bodies that were pushed. The others are where they were sent."""
        points = pybullet.getContactPoints(physicsClientId=self.client)
        # A point holds both bodies, then the normal force; vehicles were added last.
        pushed = sorted({max(point[1], point[2]) for point in points if point[9] > 0})
        if not pushed:
            return
        indices = np.array(pushed) - self.ids[0]
        self._poses[indices] = self._read(pybullet.getBasePositionAndOrientation, pushed, 7)
        read_body_poses(self._bodies, self.motion, self._poses)
        twists = self._read(pybullet.getBaseVelocity, pushed, 6)
        apply_contacts(self.hulls, self._bodies, self.motion, indices, twists)
        self.collisions[indices] += self._time - self._touched_at[indices] > SEPARATE_CONTACTS
        self.touching[indices], self._touched_at[indices] = True, self._time

    def _is_near_scenery(self) -> bool:
        """Renew each clearance below `CONTACT_MARGIN`, and return whether one stays below it."""
        while True:
            n = int(self._clearances.argmin())
            if self._clearances[n] >= CONTACT_MARGIN:
                return False
            clearance = np.array([self._measure_clearance(n)])
            plan_tick(self._bodies[n : n + 1], self.motion[n : n + 1], self.period, clearance)
            self._clearances[n] = clearance[0]
            if clearance[0] < CONTACT_MARGIN:
                return True

    def _measure_clearance(self, n: int) -> float:
        centre, reach = self._poses[n, :3], PROXIMITY_RANGE + 2 * self._bodies["radius"][n]
        around = pybullet.getOverlappingObjects(centre - reach, centre + reach, self.client) or ()
        distances = [
            point[8]
            for body, _ in around
            if body in self._scenery
            for point in pybullet.getClosestPoints(
                self.ids[n], body, PROXIMITY_RANGE, physicsClientId=self.client
            )
        ]
        return float(min(distances, default=PROXIMITY_RANGE))


def _build_beams(spec: VehicleSpec) -> Array:
    """Return the far end of each range beam, in the body frame."""
    fan = spec.sensors.ranges
    if fan is None:
        return np.empty((0, 3))
    bearings = np.radians(fan.bearings)
    directions = np.column_stack([np.cos(bearings), np.sin(bearings), 0 * bearings])
    return np.asarray(fan.max_range * directions)
