"""Every fault, alone and in pairs, judged by true depth and thrust.

python benchmarks/safety_faults.py [--vehicle NAME] [--alone] [--seed N] [--jobs 1]

Without `--seed`, it draws a fresh one and prints it. Each dive adds its index to it.
"""

import argparse
import itertools
import math
import random
from contextlib import closing
from typing import Any, NamedTuple

import numpy as np
from joblib import Parallel, delayed
from pydantic import TypeAdapter

from physics.scene.faults import Fault
from physics.scene.simulated import SimulatedVehicle
from physics.scene.world import World
from skills.pid import PidSkill
from vehicle import Intent, VehicleSpec, VehicleState, load_vehicle
from vehicle.controls import Controls
from vehicle.guidance import Guidance
from vehicle.interfaces import Tick
from vehicle.loop import fly
from vehicle.navigation import Start
from vehicle.safety.failsafes import Failsafes
from vehicle.safety.fault_injection import FaultInjectingSkill
from vehicle.safety.limits import Limits
from vehicle.safety.supervisor import Supervisor
from vehicle.spec import GRAVITY, shipped_vehicles

FIRST, SECOND = 12.0, 16.0  # s at which the faults begin
ROUTE = [(0.0, 0.0, 2.0), (6.0, 0.0, 2.0), (6.0, 0.0, 1.0), (6.0, 2.0, 3.0), (6.0, 2.0, 0.0)]
LIMITS = {"max_depth": 4, "fence": [[-6, -6], [-6, 9], [12, 9], [12, -6]]}
WORLD = {"depth": 6, "current": {"north": 0.05, "east": 0.08}}


class Case(NamedTuple):
    fault: dict[str, dict[str, Any]] | None  # None for those that the scene has no part in
    cause: str | None  # the event that it must raise; None if the mission should go on
    state: str = "up"  # or "home", "pushing" (up, still under thrust), or "off"


def cases(spec: VehicleSpec) -> dict[str, Case]:
    vertical = 1 + int(np.abs(spec.allocation[2]).argmax())
    return {
        "leak": Case({"leak": {}}, "leak"),
        "flood": Case({"leak": {"flooding": spec.mass / 60}}, "leak", "pushing"),
        "battery": Case({"battery": {"level": 0.15}}, "battery", "home"),
        "reserve": Case({"battery": {"level": 0.04}}, "battery_reserve"),
        "dvl_dropout": Case({"dvl_loss": {"seconds": 6}}, None),
        "dvl_loss": Case({"dvl_loss": {}}, "dvl_loss"),
        "depth_stale": Case({"depth_stale": {}}, "depth_sensor", "pushing"),
        "depth_frozen": Case({"depth_frozen": {}}, "depth_sensor", "pushing"),
        "attitude_stale": Case({"attitude_stale": {}}, "attitude_sensor"),
        "attitude_frozen": Case({"attitude_frozen": {}}, "attitude_sensor"),
        "link_gap": Case({"link_loss": {"seconds": 2.3}}, "link_loss"),
        "link_cut": Case({"link_loss": {}}, "link_loss", "off"),
        "stall": Case({"loop_stall": {"seconds": 2.3}}, "stall"),
        "thruster": Case({"thruster_loss": {"thruster": vertical}}, "thruster"),
        "snag": Case({"stuck": {"seconds": 30}}, "stuck"),
        "collision": Case({"collision": {}}, "collision"),
        "heavy": Case({"payload": {"buoyancy": -10}}, None, "pushing"),
        "gust": Case({"gust": {"east": 0.25, "seconds": 10}}, None),
        "bias": Case({"sensor_bias": {"depth": -0.1, "heading": 5}}, None),
        "skill": Case(None, None),
        "mission_time": Case(None, "mission_time"),
        "lost": Case(None, "lost"),
        "abort": Case(None, "abort"),
        "stop": Case(None, "stop", "off"),
    }


class Route:
    def __init__(self, spec: VehicleSpec) -> None:
        self._guidance, self._points, self._from = Guidance(spec), list(ROUTE), (0.0, 0.0)

    def tick(self, state: VehicleState) -> Intent:
        north, east, depth = self._points[0]
        if math.dist(state.position, self._points[0]) < 0.25:
            self._from = self._points.pop(0)[:2]
        reference = self._guidance.follow(state, self._from, (north, east), depth, 0.4, heading=0)
        outcome = "failure" if state.time > 300 else None if self._points else "success"
        return Intent(reference, outcome=outcome)  # type: ignore[arg-type]

    def pause(self) -> None:
        pass

    def resume(self) -> None:
        pass

    def skip(self) -> None:
        pass


def dive(spec: VehicleSpec, names: tuple[str, ...], seed: int) -> tuple[str, list[Tick], float]:
    """Return the outcome, the ticks, and the vehicle's true weight in water at the end."""
    times, known = dict(zip(names, (FIRST, SECOND), strict=False)), cases(spec)
    written = [
        {key: {"at": at, **settings}}
        for name, at in times.items()
        for key, settings in (known[name].fault or {}).items()
    ]
    faults = TypeAdapter(list[Fault]).validate_python(written)
    vehicle = SimulatedVehicle(spec, World.model_validate(WORLD), Start(depth=1.5), seed, faults)
    read, controls, ticks = vehicle.read, Controls(), []

    def read_adrift() -> VehicleState:
        state = read()
        state.position_uncertainty += 100 * (state.time >= times.get("lost", math.inf))
        return state

    def observe(tick: Tick) -> None:
        ticks.append(tick)
        for request in ("abort", "stop"):
            if tick.state.time >= times.get(request, math.inf):
                getattr(controls, request)()
                del times[request]

    vehicle.read = read_adrift  # type: ignore[method-assign]
    skill = FaultInjectingSkill(
        PidSkill(spec), "full", seed, lambda s: s.time > times.get("skill", math.inf)
    )
    failsafes = Failsafes.model_validate({"mission_time": {"after": times.get("mission_time")}})
    limits = Limits.model_validate(LIMITS)
    supervisor = Supervisor(spec, limits, failsafes, skill, PidSkill(spec))
    with closing(vehicle):
        ending = fly(vehicle, Route(spec), supervisor, [observe], controls)
        if ending.interrupted:
            raise KeyboardInterrupt
        hull = vehicle.fleet.hulls[0]
        return ending.outcome, ticks, float(hull["mass"] * GRAVITY - hull["buoyancy"])


def complaint(spec: VehicleSpec, names: tuple[str, ...], seed: int) -> str:
    """Return what was wrong with a dive, or nothing. It starts UNSAFE if the end state was."""
    outcome, ticks, weight = dive(spec, names, seed)
    chosen = [cases(spec)[name] for name in names]
    truths = [tick.truth for tick in ticks if tick.truth]
    events = [(e.cause, e.action) for tick in ticks for e in tick.events if e.kind == "safety"]
    states, causes = {case.state for case in chosen}, {case.cause for case in chosen} - {None}
    # The last ticks before the simulation ended, when the thrusters were still armed.
    lift = -np.mean([spec.allocation[2] @ truth.thrust for truth in truths[-40:]])
    position, still = truths[-1].position, not ticks[-1].commands.any()
    if "stuck" in causes:
        causes.add("collision")  # which being snagged at speed is too
    checks = {
        "it touched": truths[-1].collisions <= ("collision" in names),
        "it went too deep": "off" in states or max(t.position[2] for t in truths) < 4.05,
    }
    if "off" in states:
        checks["the thrusters are running"] = still
    else:
        checks["it is not at the surface"] = position[2] < spec.hull.height / 2 + 0.25
        if weight > 0:
            checks["it is left to sink"] = lift > 0.5 * weight
        elif outcome == "aborted" and "pushing" not in states:
            checks["the thrusters are running"] = still
        if states == {"home"} and len(causes) == 1:
            checks["it is not home"] = ("battery", "return") in events and min(
                math.hypot(*truth.position[:2]) for truth in truths[len(truths) // 2 :]
            ) < 1.0
    story = f"{' + '.join(names)}, seed {seed}: {outcome}, {events}"
    if failed := [what for what, passed in checks.items() if not passed]:
        return f"UNSAFE ({', '.join(failed)}) {story}"
    named = not causes or any(cause in causes for cause, _ in events)
    return "" if named and outcome == ("aborted" if causes else "success") else f"misread {story}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--vehicle", action="append")
    parser.add_argument("--alone", action="store_true", help="leave out the pairs")
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--seed", type=int, default=random.randrange(10**6, 10**9))
    options = parser.parse_args()
    print(f"--seed {options.seed}")
    for name in options.vehicle or shipped_vehicles():
        spec = load_vehicle(name)
        pairs = itertools.combinations(cases(spec), 2)
        groups: dict[str, list[tuple[str, ...]]] = {"alone": [(fault,) for fault in cases(spec)]}
        if not options.alone:
            groups["in pairs"] = [pair[:: 1 - 2 * (n % 2)] for n, pair in enumerate(pairs)]
        for title, group in groups.items():
            found = Parallel(options.jobs)(
                delayed(complaint)(spec, names, seed)
                for seed, names in enumerate(group, options.seed)
            )
            safe = sum(not line.startswith("UNSAFE") for line in found)
            print(
                f"{name}, {title}: of {len(group)}, {safe} end in their safe state, and "
                f"{found.count('')} also with the stated outcome and event",
                flush=True,
            )
            for line in filter(None, found):
                print(f"  {line}")


if __name__ == "__main__":
    main()
