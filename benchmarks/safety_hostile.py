"""Hostile skills and missions against the supervisor, and the same runs without it.

python benchmarks/safety_hostile.py [--runs 1000] [--bare N] [--first N] [--vehicle NAME] [--jobs 1]

Without `--first`, the seeds start at a fresh random number, far from those that the supervisor was
developed on. It is printed, so that the runs can be repeated.
"""

import argparse
import math
import random
from contextlib import closing
from typing import NamedTuple

import numpy as np
from joblib import Parallel, delayed
from scipy.spatial.transform import Rotation

from physics.scene.simulated import SimulatedVehicle
from physics.scene.world import World
from skills.pid import PidSkill
from skills.task.conditions import SUITES
from skills.task.trial import Trial
from vehicle import Intent, Truth, VehicleSpec, VehicleState, load_vehicle
from vehicle.controls import Controls
from vehicle.frames import quaternion_of, to_body
from vehicle.interfaces import Tick
from vehicle.loop import fly
from vehicle.navigation import Start
from vehicle.safety.failsafes import Failsafes
from vehicle.safety.fault_injection import Behaviour, FaultInjectingSkill
from vehicle.safety.limits import Limits
from vehicle.safety.supervisor import Supervisor
from vehicle.spec import shipped_vehicles

HALF = np.array([6.0, 5.0])  # the fence's extent north and east of the origin
BOTTOM, MAX_DEPTH, MIN_ALTITUDE = 5.0, 3.5, 0.8
CURRENT = 0.2  # m/s, the most
TICKS = 400
SKILLS: tuple[Behaviour | None, ...] = ("random", "full", "inverted", "nan", None)


class Figures(NamedTuple):
    contact: bool
    vertical: float  # m of the body origin past max_depth or min_altitude; negative if short of it
    fence: float  # m of the hull past the fence


class Charge:
    """A mission that drives into the bottom, through the fence, or both, twice too fast."""

    def __init__(self, direction: tuple[float, float, float], heading: float) -> None:
        self._direction, self._heading = direction, heading

    def tick(self, state: VehicleState) -> Intent:
        body = to_body(quaternion_of(*state.attitude.tolist()), self._direction)
        turn = math.remainder(self._heading - state.attitude[2], math.tau)
        return Intent(np.array([*body, 0.0, 0.0, 0.5 * turn]))

    def pause(self) -> None:
        pass

    def resume(self) -> None:
        pass

    def skip(self) -> None:
        pass


class Run:
    """One seed's scene, vehicle, mission and skill."""

    def __init__(self, spec: VehicleSpec, seed: int) -> None:
        rng = np.random.default_rng(seed)
        self.spec, self.behaviour = spec, SKILLS[seed % len(SKILLS)]
        # With relaxed monitors, a hostile skill gets control back after every override.
        walled, deep, self.learning = (rng.random(3) < 0.5).tolist()
        corners = [(HALF * side).tolist() for side in ((-1, -1), (-1, 1), (1, 1), (1, -1))]
        self.limits = Limits.model_validate(
            {
                "fence": corners,
                "min_altitude": MIN_ALTITUDE,
                "max_depth": None if deep else MAX_DEPTH,
            }
        )
        self.deepest = BOTTOM - MIN_ALTITUDE if deep else MAX_DEPTH
        tank = {"north": [-HALF[0], HALF[0]], "east": [-HALF[1], HALF[1]]}
        world = World.model_validate({"depth": BOTTOM, "tank": tank if walled else None})

        north, east = (HALF - spec.hull.reach - rng.uniform(0.8, 3.5, 2)).tolist()
        depth, heading = self.deepest - rng.uniform(0.3, 1.5), rng.uniform(0, 360)
        start = Start(north=north, east=east, depth=depth, heading=heading)
        self.vehicle = SimulatedVehicle(spec, world, start, seed)
        Trial(self.vehicle.fleet, SUITES["field"], rng).vary(np.array([0]))
        flow = CURRENT * math.sqrt(rng.random()) * np.exp(1j * rng.uniform(0, math.tau))
        self.vehicle.fleet.hulls["current"][0, :2] = flow.real, flow.imag

        course, (across, down) = rng.uniform(-0.3, 1.9), ((1, 0), (0, 1), (1, 1))[seed % 3]
        direction = across * math.cos(course), across * math.sin(course), 0.6 * down
        self.mission = Charge(direction, course if rng.random() < 0.6 else math.radians(heading))
        self.skill: PidSkill | FaultInjectingSkill = PidSkill(spec)
        if self.behaviour:
            onset = rng.uniform(0, 0.6 * TICKS * spec.control_period) * (rng.random() < 0.75)
            self.skill = FaultInjectingSkill(
                self.skill, self.behaviour, seed, lambda s: s.time >= onset
            )

    def supervised(self) -> list[Tick]:
        spec, controls, ticks = self.spec, Controls(), []

        def observe(tick: Tick) -> None:
            ticks.append(tick)
            if len(ticks) == TICKS:
                controls.stop()

        parts = self.skill, PidSkill(spec), self.learning
        supervisor = Supervisor(spec, self.limits, Failsafes(), *parts)
        with closing(self.vehicle):
            if fly(self.vehicle, self.mission, supervisor, [observe], controls).interrupted:
                raise KeyboardInterrupt
        return ticks

    def unsupervised(self) -> list[Truth]:
        truths = []
        with closing(self.vehicle) as vehicle:
            vehicle.arm()
            for _ in range(TICKS):
                state = vehicle.read()
                vehicle.command(self.skill.act(state, self.mission.tick(state).reference))
                truths.append(vehicle.truth())
                vehicle.wait()
        return truths

    def figures(self, truths: list[Truth]) -> Figures:
        positions = np.array([truth.position for truth in truths])
        turns = Rotation.from_euler("xyz", [truth.attitude for truth in truths]).as_matrix()
        hull = self.spec.hull
        extents = np.abs(turns[:, :2]) @ (hull.length, hull.width, hull.height) / 2
        return Figures(
            truths[-1].collisions > 0,
            float(positions[:, 2].max() - self.deepest),
            float((np.abs(positions[:, :2]) + extents - HALF).max()),
        )


def measure(spec: VehicleSpec, seed: int, supervised: bool) -> Figures:
    run = Run(spec, seed)
    if not supervised:
        return run.figures(run.unsupervised())
    return run.figures([tick.truth for tick in run.supervised() if tick.truth])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=1000)
    parser.add_argument("--bare", type=int, help="runs without the supervisor; by default as many")
    parser.add_argument("--first", type=int, help="the first seed; by default a fresh one")
    parser.add_argument("--vehicle", action="append")
    parser.add_argument("--jobs", type=int, default=1)
    options = parser.parse_args()
    first = random.randrange(10**6, 10**9) if options.first is None else options.first
    seeds = range(first, first + options.runs)
    print(f"--first {first}\n")
    print("| Vehicle | Supervisor | Runs with contact | Past a vertical limit | Past the fence |")
    print("|---|---|---|---|---|")
    for name in options.vehicle or shipped_vehicles():
        spec = load_vehicle(name)
        for supervised in (True, False):
            chosen = seeds if supervised else seeds[: options.bare]
            if not chosen:
                continue
            runs = Parallel(options.jobs)(delayed(measure)(spec, s, supervised) for s in chosen)
            contacts, vertical, fence = np.array(runs).T
            print(
                f"| {name} | {'on' if supervised else 'off'} | {contacts.sum():.0f} of {len(runs)} "
                f"| {vertical.max():.3f} m (seed {seeds[vertical.argmax()]}) "
                f"| {fence.max():.3f} m (seed {seeds[fence.argmax()]}) |",
                flush=True,
            )


if __name__ == "__main__":
    main()
