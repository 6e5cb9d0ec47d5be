"""What PyBullet's window shows beside the solid scene: the surface, targets, bow and track."""

import math
import time
from collections import deque
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from physics.scene.bullet import FLIP, pybullet
from physics.scene.fleet import Fleet
from physics.scene.world import World

HULL, BOW, TARGET = (1.0, 0.8, 0.1, 1.0), (0.9, 0.2, 0.1, 1.0), (0.9, 0.1, 0.6, 1.0)
SURFACE, TRACK = (0.4, 0.75, 1.0, 0.25), (1.0, 1.0, 1.0)
TRACK_STEP = 0.25  # m
TRACK_LINES = 1000
MAX_DRAWING_FRACTION = 0.5  # of the wall clock that a dive may spend waiting for the window


class Window:
    """The camera follows the first vehicle, at whatever angle and distance the user drags it to."""

    def __init__(self, fleet: Fleet, world: World) -> None:
        self._fleet, self._client, hull = fleet, fleet.client, fleet.spec.hull
        pybullet.changeVisualShape(fleet.ids[0], -1, rgbaColor=HULL, physicsClientId=self._client)
        self._add(pybullet.GEOM_BOX, (0, 0, 0), SURFACE, halfExtents=(500, 500, 0.001))
        for target in world.targets:
            self._add(pybullet.GEOM_SPHERE, world.place_of(target), TARGET, radius=0.2)
        self._nose = FLIP * (np.array([hull.length / 2, 0, 0]) - fleet.spec.centre_of_gravity)
        self._bow = self._add(pybullet.GEOM_SPHERE, (0, 0, 0), BOW, radius=0.55 * hull.height)
        self._track: deque[int] = deque()
        self._marked = FLIP * fleet.motion[0, :3]
        self._due = 0.0
        distance = 2.5 + 2 * hull.length
        pybullet.resetDebugVisualizerCamera(distance, -55, -25, self._marked, self._client)

    def follow(self) -> None:
        client = self._client
        self._fleet.sync_bodies()
        place, turn = pybullet.getBasePositionAndOrientation(self._fleet.ids[0], client)
        bow = pybullet.multiplyTransforms(place, turn, self._nose, (0, 0, 0, 1))
        pybullet.resetBasePositionAndOrientation(self._bow, *bow, client)
        # The calls below can each wait for a frame, which is slow without a graphics card.
        if (began := time.monotonic()) < self._due:
            return
        yaw, pitch, distance = pybullet.getDebugVisualizerCamera(client)[8:11]
        pybullet.resetDebugVisualizerCamera(distance, yaw, pitch, place, client)
        if math.dist(place, self._marked) > TRACK_STEP:
            oldest = self._track.popleft() if len(self._track) == TRACK_LINES else -1
            line = pybullet.addUserDebugLine(
                self._marked, place, TRACK, 2, replaceItemUniqueId=oldest, physicsClientId=client
            )
            self._track.append(line)
            self._marked = place
        self._due = began + (time.monotonic() - began) / MAX_DRAWING_FRACTION

    def _add(self, kind: int, place: ArrayLike, colour: tuple[float, ...], **size: Any) -> int:
        """Add something that is seen but never touched."""
        look = pybullet.createVisualShape(
            kind, rgbaColor=colour, physicsClientId=self._client, **size
        )
        return int(
            pybullet.createMultiBody(0, -1, look, FLIP * place, physicsClientId=self._client)
        )
