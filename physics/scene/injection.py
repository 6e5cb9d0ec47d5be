"""Starting and ending a scenario's faults, and what they do to the simulated vehicle."""

import math
from collections.abc import Sequence

import numpy as np

from physics.model.battery import SimulatedBattery
from physics.scene.faults import (
    BatteryDrop,
    Collision,
    Fault,
    Fouling,
    Gust,
    Leak,
    LoopStall,
    PayloadChange,
    SensorBias,
    Stuck,
    ThrusterLoss,
    TransientFault,
)
from physics.scene.fleet import Fleet
from physics.sensors import SimulatedSensors
from physics.sensors.fault_effects import SensorFaultEffects, applies_in_preflight
from vehicle.spec import GRAVITY
from vehicle.state import VehicleState

MAX_FLOODING = 0.5  # of the buoyancy: the share of a vehicle's volume that is air


class Injector:
    """Acts on the first vehicle of a fleet. The link and the loop consult `active` themselves."""

    def __init__(
        self,
        faults: Sequence[Fault],
        fleet: Fleet,
        sensors: SimulatedSensors,
        battery: SimulatedBattery,
    ) -> None:
        for fault in faults:
            fault.check_fits(fleet.spec)
        self.active: set[type[Fault]] = set()
        self._battery = battery
        self._fleet, self._waiting = fleet, list(faults)
        self._running: list[tuple[Fault, float]] = []  # each with its start time
        self._flooded = 0.0  # N
        self._sensor_effects = SensorFaultEffects(sensors)
        self._ramp_end_time = -math.inf

    def update(self, time: float, state: VehicleState | None) -> None:
        """Call at each instant before the sensors are read, with the last instant's state."""
        if not self._waiting and not self._running:
            return
        begun = [fault for fault in self._waiting if _is_due(fault, time, state)]
        ended = [fault for fault, start in self._running if _has_ended(fault, time - start)]
        if begun or ended:
            self._waiting = [fault for fault in self._waiting if not _is_due(fault, time, state)]
            self._running = [
                (fault, start)
                for fault, start in self._running
                if not _has_ended(fault, time - start)
            ]
            self._running += [(fault, max(0.0, time)) for fault in begun]
            self._change(begun, ended)
            ramp_ends = [start + f.ramp for f, start in self._running if isinstance(f, SensorBias)]
            self._ramp_end_time = max(ramp_ends, default=-math.inf) + self._fleet.period
        if begun or ended or time < self._ramp_end_time:
            self._sensor_effects.apply_faults((f, time - start) for f, start in self._running)
        if Leak in self.active:
            self._flood()

    def _change(self, begun: list[Fault], ended: list[Fault]) -> None:
        fleet, running = self._fleet, [fault for fault, _ in self._running]
        self.active = {type(fault) for fault in running}
        for fault, sign in [(fault, 1) for fault in begun] + [(fault, -1) for fault in ended]:
            match fault:
                case BatteryDrop(level=level):
                    self._battery.charge = min(self._battery.charge, level)
                case Collision(speed=speed):
                    fleet.motion[0, 7] = -speed
                    fleet.collisions[0] += 1
                case PayloadChange(buoyancy=buoyancy):
                    fleet.hulls["buoyancy"][0] += sign * buoyancy
                case Fouling(drag=factor):
                    fleet.hulls["linear_drag"][0] *= factor**sign
                    fleet.hulls["quadratic_drag"][0] *= factor**sign
                case Gust(north=north, east=east, down=down):
                    fleet.hulls["current"][0] += sign * np.array([north, east, down])
                case ThrusterLoss():
                    index = fault.index(fleet.spec)
                    others = [f for f in running if isinstance(f, ThrusterLoss)]
                    shares = [f.remaining for f in others if f.index(fleet.spec) == index]
                    fleet.thrusters["gain"][0, index] = min(shares, default=1.0)
        if Stuck in self.active:
            fleet.motion[0, 7:] = 0.0

    def _flood(self) -> None:
        spec = self._fleet.spec
        litres = sum(fault.flooding for fault, _ in self._running if isinstance(fault, Leak))
        weight = litres / 60 * spec.control_period * spec.water_density / 1000 * GRAVITY
        weight = min(weight, MAX_FLOODING * spec.buoyancy - self._flooded)
        self._flooded += weight
        self._fleet.hulls["buoyancy"][0] -= weight


def _is_due(fault: Fault, time: float, state: VehicleState | None) -> bool:
    return applies_in_preflight(fault) if time < 0 else fault.is_due(time, state)


def _has_ended(fault: Fault, elapsed: float) -> bool:
    duration = fault.seconds if isinstance(fault, TransientFault | LoopStall) else None
    return duration is not None and elapsed >= duration - 1e-9
