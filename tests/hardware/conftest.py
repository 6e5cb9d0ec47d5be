"""A scene behind an emulator on loopback, and a driver connected to it."""

import contextlib
import math
import select
import selectors
import threading
import time

import numpy as np
import pytest

import hardware.driver
from hardware import Dive, connect, load_link
from hardware.emulators.ardusub.emulator import ArduSubEmulator
from hardware.emulators.emulator import STEP
from hardware.emulators.ros.emulator import RosEmulator
from hardware.timing import short_collections, wait_until
from physics.scene.simulated import SimulatedVehicle
from physics.scene.world import World
from vehicle import load_vehicle
from vehicle.files import write_yaml
from vehicle.navigation import Start

START = Start(depth=2, heading=120)


class Clock:
    """Stands in for the host's clock, for every thread of this process.

    It runs fast, but crawls while a thread is late to wake, or the test's own or one of `PUNCTUAL`
    is busy. So a stall of the machine is not taken for one of the driver or the emulator, and
    latencies are those of the protocol.
    """

    FAST, CRAWL = 5.0, 0.2  # times real time
    SLACK = 0.015  # s
    PUNCTUAL = ("emulator", "mavlink")  # other threads also wait in calls that are not wrapped

    def __init__(self, monkeypatch):
        self._real, self._lock = time.monotonic, threading.RLock()
        self._now = self._read_at = self._real()
        self._tester = threading.current_thread()
        self._due = {self._tester: self._now}  # by thread
        self._nap = self._timed(time.sleep, 0)
        monkeypatch.setattr(time, "monotonic", self.monotonic)
        monkeypatch.setattr(time, "sleep", self.sleep)
        for owner, name, place in (
            (select, "select", 3),
            (selectors.DefaultSelector, "select", 1),
            (threading.Condition, "wait", 1),
        ):
            monkeypatch.setattr(owner, name, self._timed(getattr(owner, name), place))

    def monotonic(self):
        with self._lock:
            before, self._read_at = self._read_at, self._real()
            due = min(at for thread, at in self._due.items() if thread.is_alive())
            room = max(0.0, due + self.SLACK - self._now)
            fast = min(self._read_at - before, room / self.FAST)
            self._now += self.FAST * fast + self.CRAWL * (self._read_at - before - fast)
            return self._now

    def sleep(self, seconds):
        until = self.monotonic() + seconds
        while (left := until - self.monotonic()) > 0:
            self._nap(left)

    def _timed(self, wait, place):
        """Wrap a function whose argument at that place is a timeout."""

        def timed(*arguments, timeout=None):
            timeout = arguments[place] if len(arguments) > place else timeout
            thread = threading.current_thread()
            with self._lock:
                self._due[thread] = math.inf if timeout is None else self.monotonic() + timeout
            try:
                return wait(*arguments[:place], timeout and timeout / self.FAST)
            finally:
                with self._lock:
                    now = self.monotonic()
                    del self._due[thread]
                    if thread is self._tester or thread.name in self.PUNCTUAL:
                        self._due[thread] = now

        return timed


class Rig:
    def __init__(self, folder, stack):
        self._stack, self.link_path = stack, folder / "link.yaml"

    def serve(self, driver, vehicle="bluerov2_heavy", world=None, faults=(), **options):
        self.spec = load_vehicle(vehicle)
        finer = self.spec.model_copy(update={"control_period": STEP})
        world = World.model_validate({"depth": 6} | (world or {}))
        self.scene = SimulatedVehicle(finer, world, START, 1, faults)
        self._stack.callback(self.scene.close)
        if world.tracker:
            options["fixes"] = True
        kind = {"ardusub": ArduSubEmulator, "ros": RosEmulator}.get(driver, driver)
        self.emulator = self._stack.enter_context(kind(self.scene, **options))
        return self.emulator

    def write_link(self, **changes):
        link = self.emulator.link() | changes
        write_yaml(self.link_path, {key: value for key, value in link.items() if value is not None})
        return self.link_path

    def connect(self, **changes):
        self.driver = connect(load_link(self.write_link(**changes)), Dive(self.spec, START))
        self._stack.callback(self.driver.close)
        return self.driver

    def push(self, seconds=None, until=None, level=0.3, commands=None):
        """Drive ahead like a control loop, and return the seconds that it went on."""
        if commands is None:
            commands = level * np.sign(self.spec.allocation[0].round(6))
        began = time.monotonic()
        while not (reached := until and until()) and time.monotonic() - began < (seconds or 10):
            self.state = self.driver.read()
            self.applied = self.driver.command(commands)
            self.driver.wait()
        assert until is None or reached, self.driver.takeover
        return time.monotonic() - began

    def cut(self, seconds):
        """Cut the tether now, drive on into the silence, and return when the thrust ended."""
        tether = self.emulator.tether
        tether.cut_for, tether.cut_at = seconds, self.emulator.now - self.emulator.launched_at
        return self.push(until=lambda: not self.thrusting())

    def outbox(self, send):
        """Return a list whose items the emulator's own thread hands to `send`."""
        items, publish_sensors = [], self.emulator._publish

        def publish(samples):
            publish_sensors(samples)
            while items:
                send(items.pop(0))

        self.emulator._publish = publish
        return items

    def thrusting(self):
        return bool(self.emulator.outputs.any())

    def soon(self, condition, timeout=10):
        began = time.monotonic()
        assert wait_until(condition, timeout)
        return time.monotonic() - began

    def failures(self):
        return [found for found in self.driver.preflight() if found.status == "failure"]


@pytest.fixture
def real_time_rig(tmp_path, monkeypatch):
    """For a driver in another process, which has the host's clock."""
    # The emulated ground station is heard at once, so the checks need not listen for so long.
    monkeypatch.setattr(hardware.driver, "LISTENING", 0.6)
    with short_collections(), contextlib.ExitStack() as stack:
        yield Rig(tmp_path, stack)


@pytest.fixture
def rig(real_time_rig, monkeypatch):
    Clock(monkeypatch)
    return real_time_rig
