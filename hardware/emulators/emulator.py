"""Stepping a vehicle in real time beside its servers."""

import asyncio
import math
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import AsyncExitStack
from typing import Any, Self

import numpy as np
import pymap3d

from hardware.emulators.adapter import VehicleAdapter
from hardware.emulators.measurements import Fix, Measurements
from hardware.emulators.tether import Tether
from vehicle import Vehicle
from vehicle.files.places import LatLon
from vehicle.frames import warm_up_rotations
from vehicle.state import Array

LOOPBACK = "127.0.0.1"
STEP = 0.025  # s: the control period to give a served vehicle, so that it is finer than a driver's
NULL_ISLAND = LatLon(lat=0.0, lon=0.0)


class Emulator(ABC):
    """Serves, in a thread of its own, for as long as its `with` block lasts.

    With `fixes`, its link file makes the driver use the vehicle's position fixes.
    """

    def __init__(
        self,
        vehicle: Vehicle,
        tether: Tether | None = None,
        fixes: bool = False,
        origin: LatLon | None = None,
    ) -> None:
        self.vehicle, self.spec = vehicle, vehicle.spec
        self.tether = tether or Tether()
        self.adapter = VehicleAdapter(vehicle)
        self.gives_fixes, self.origin = fixes, origin or NULL_ISLAND
        self.fix_latency = 0.0  # s, for the link file
        self.outputs = np.zeros(len(self.spec.thrusters))  # the commands at the thrusters
        self.now = 0.0  # s since serving began
        self.launched_at = math.inf  # when it was first armed
        self.on_event: Callable[[str], None] = lambda text: None
        self.stopped: Future[None] = Future()  # holds the error, if serving fails
        self._listening, self._stopping = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._work, name="emulator", daemon=True)
        self._scheduled_cut = False

    @property
    @abstractmethod
    def armed(self) -> bool: ...

    @abstractmethod
    def link(self) -> dict[str, Any]:
        """Return the contents of the link file that reaches this emulator."""

    @abstractmethod
    async def _listen(self, servers: AsyncExitStack) -> None: ...

    @abstractmethod
    def _control(self) -> Array:
        """Return the commands that the vehicle's electronics give its thrusters now."""

    @abstractmethod
    def _publish(self, samples: Measurements) -> None: ...

    @abstractmethod
    def _drop_connections(self) -> None: ...

    def __enter__(self) -> Self:
        warm_up_rotations()  # while serving, the wait would pass for a lost link
        self._thread.start()
        self._listening.wait()
        if self.stopped.done():
            self.stopped.result()
        return self

    def __exit__(self, *error: object) -> None:
        self._stopping.set()
        self._thread.join()
        self.stopped.result()

    def _geographic(self, fix: Fix) -> tuple[float, float]:
        lat, lon, _ = pymap3d.ned2geodetic(
            fix.north, fix.east, 0, self.origin.lat, self.origin.lon, 0
        )
        return float(lat), float(lon)

    def _navigation(self) -> dict[str, Any]:
        fixes = {"noise": 0.01, "latency": self.fix_latency, "origin": self.origin.model_dump()}
        return {"navigation": {"fixes": fixes}} if self.gives_fixes else {}

    def _work(self) -> None:
        try:
            asyncio.run(self._serve())
            self.stopped.set_result(None)
        except Exception as error:
            self.stopped.set_exception(error)
        self._listening.set()

    async def _serve(self) -> None:
        clock = asyncio.get_running_loop().time
        async with AsyncExitStack() as servers:
            await self._listen(servers)
            servers.callback(self._drop_connections)
            self._listening.set()
            began, was_armed = clock(), False
            while not self._stopping.is_set():
                # Late steps are caught up, so that the vehicle's time stays the host's.
                await asyncio.sleep(began + self.now + self.spec.control_period - clock())
                self.now += self.spec.control_period
                self._follow_cuts()
                self.outputs = self._control()
                if self.armed != was_armed:
                    was_armed = self.armed
                    self.on_event("armed" if was_armed else "disarmed")
                if self.adapter.held and (was_armed or self.outputs.any()):
                    self.launched_at = self.now
                    self.adapter.start_motion()
                self._publish(self.adapter.step(self.outputs, self.now))

    def _follow_cuts(self) -> None:
        """Cut the tether on schedule, and when the vehicle's own link fault is on."""
        tether, since = self.tether, self.now - self.launched_at - self.tether.cut_at
        cut = 0 <= since < tether.cut_for or self.adapter.state.link_age > self.spec.control_period
        if cut != self._scheduled_cut:
            tether.cut = self._scheduled_cut = cut
            self.on_event("link cut" if cut else "link restored")
            if not cut:
                self._drop_connections()
