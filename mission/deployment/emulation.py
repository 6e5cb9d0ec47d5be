"""A scenario's scene behind an emulator, for dry runs."""

import contextlib
import queue
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from hardware.emulators.emulator import STEP, Emulator
from hardware.emulators.tether import Tether
from hardware.timing import short_collections
from mission.scenario.schema import Scenario
from physics.scene.faults import LoopStall
from physics.scene.simulated import SimulatedVehicle
from vehicle import InputError, VehicleSpec
from vehicle.files import read_bytes, write_yaml

LINK_COMMENT = "Written by `divetree emulate`. Its ports are good only while that emulator runs."
MAX_LINK_BYTES = 1 << 20


@contextlib.contextmanager
def emulated(
    scenario: Scenario, kind: Callable[..., Emulator], tether: Tether | None = None, **options: Any
) -> Iterator[Emulator]:
    """Serve the scenario's scene with an emulator of that class, given its own `options`."""
    world, spec = scenario.world, _finer(scenario.spec)
    # A stalled loop is a fault of the program that flies, not of the vehicle.
    faults = [fault for fault in scenario.faults if not isinstance(fault, LoopStall)]
    actual = _finer(scenario.actual) if scenario.actual else None
    scene = SimulatedVehicle(spec, world, scenario.start, scenario.seed, faults, actual=actual)
    with contextlib.closing(scene):
        source = world.tracker or world.usbl
        pops_up = any("gps" in node.step.sensors() for node in scenario.outline.descendants())
        located = source or pops_up or (scenario.origin and spec.sensors.gps)
        emulator = kind(scene, tether, bool(located), scenario.origin, **options)
        emulator.fix_latency = source.latency if source else 0.0
        with short_collections(), emulator:
            yield emulator


def write_link(emulator: Emulator, path: Path) -> None:
    """Write the emulator's link file, but never over that of a real vehicle."""
    earlier = read_bytes(path, MAX_LINK_BYTES) if path.is_file() else b""
    if earlier.strip() and LINK_COMMENT.encode() not in earlier:
        raise InputError("this file was not written by an emulator, so it is not replaced", path)
    write_yaml(path, emulator.link(), LINK_COMMENT)


def events_of(emulator: Emulator) -> Iterator[str]:
    """Return its events as they happen, each with the true position, until it stops.

    They are queued, so that a slow reader never holds up the emulator's thread.
    """
    lines: queue.SimpleQueue[str | None] = queue.SimpleQueue()
    emulator.on_event = lambda event: lines.put(describe(emulator, event))
    emulator.stopped.add_done_callback(lambda _: lines.put(None))
    return iter(lambda: lines.get() or "", "")


def describe(emulator: Emulator, event: str) -> str:
    truth = emulator.vehicle.truth()
    assert truth is not None
    north, east, depth = truth.position
    place = f"north {north:z.2f}, east {east:z.2f}, depth {depth:z.2f}"
    return f"{emulator.now:7.1f} s  {event}, at {place}"


def _finer(spec: VehicleSpec) -> VehicleSpec:
    return spec.model_copy(update={"control_period": min(STEP, spec.control_period)})
