"""The training fleet beside a bare PyBullet loop, and the cost of one simulated vehicle.

    python benchmarks/fleet.py

The bare loop has no hydrodynamics and no scenery. For each vehicle and 0.025 s step it reads pose
and velocity and applies a force and a torque, and then it steps. Its vehicles stand 5 m apart.
"""

import time
from collections.abc import Callable

import numpy as np

from physics.model.dynamics import motion_of
from physics.scene.bullet import connect, pybullet
from physics.scene.fleet import Fleet
from physics.scene.simulated import SimulatedVehicle
from physics.scene.world import World
from vehicle import VehicleSpec, load_vehicle
from vehicle.navigation import Start

BARE_STEP = 0.025
TANK = World.model_validate({"depth": 5, "tank": {"north": [-6, 6], "east": [-5, 5]}})
ROUNDS, TICKS = 4, 10  # each round takes every contender in turn, and the quickest counts
Tick = Callable[[], None]


def bare_loop(spec: VehicleSpec, count: int) -> Tick:
    client, push, none = connect(gui=False), (1.0, 0.0, 0.0), (0.0, 0.0, 0.0)
    pybullet.setTimeStep(BARE_STEP, client)
    shape = pybullet.createCollisionShape(
        pybullet.GEOM_CYLINDER, radius=0.15, height=1.7, physicsClientId=client
    )
    places = [(5 * (n // 32), 5 * (n % 32), 0) for n in range(count)]
    bodies = [
        pybullet.createMultiBody(spec.mass, shape, -1, p, physicsClientId=client) for p in places
    ]

    def tick() -> None:
        for _ in range(round(spec.control_period / BARE_STEP)):
            for body in bodies:
                pybullet.getBasePositionAndOrientation(body, client)
                pybullet.getBaseVelocity(body, client)
                pybullet.applyExternalForce(body, -1, push, none, pybullet.LINK_FRAME, client)
                pybullet.applyExternalTorque(body, -1, push, pybullet.LINK_FRAME, client)
            pybullet.stepSimulation(client)

    return tick


def fleet_loop(spec: VehicleSpec, count: int, world: World | None) -> Tick:
    """Vehicles start anywhere in the tank and thrust at random, so that some hit its walls."""
    fleet, rng = Fleet(spec, count, world), np.random.default_rng(0)
    places, headings = rng.uniform([-5, -4, 0.5], [5, 4, 4.5], (count, 3)), rng.uniform(0, 6, count)
    starts = [motion_of(p, np.array([0, 0, h])) for p, h in zip(places, headings, strict=True)]
    fleet.place(slice(None), np.array(starts))
    commands = rng.uniform(-1, 1, fleet.thrusters.shape)

    def tick() -> None:
        fleet.drive(commands)
        fleet.advance()

    return tick


def vehicle_loop(spec: VehicleSpec, world: World) -> Tick:
    vehicle = SimulatedVehicle(spec, world, Start(depth=2.5))
    vehicle.arm()
    commands = np.array([0.4, -0.3, 0, 0, 0.15, 0.2])

    def tick() -> None:
        vehicle.read()
        vehicle.truth()
        vehicle.command(commands)
        vehicle.wait()

    return tick


def seconds_per_tick(loops: dict[str, Tick], ticks: int) -> dict[str, float]:
    best = dict.fromkeys(loops, np.inf)
    for _ in range(ROUNDS):
        for name, tick in loops.items():
            began = time.process_time()
            for _ in range(ticks):
                tick()
            best[name] = min(best[name], (time.process_time() - began) / ticks)
    return best


def main() -> None:
    spec = load_vehicle("nessie")
    for count in (128, 1280):
        loops = {
            "bare PyBullet": bare_loop(spec, count),
            "open water": fleet_loop(spec, count, None),
            "tank": fleet_loop(spec, count, TANK),
        }
        for _ in range(40):  # up to speed, and on to the walls
            loops["tank"]()
        times = seconds_per_tick(loops, TICKS)
        for name, seconds in times.items():
            ratio = seconds / times["bare PyBullet"]
            print(
                f"{count:5} {name:14}{count / seconds:10,.0f} control steps/s {ratio:6.2f} × bare"
            )
    tracked = World.model_validate(TANK.model_dump(exclude_unset=True) | {"tracker": {}})
    loops = {"lake": vehicle_loop(spec, World(depth=6)), "tank": vehicle_loop(spec, tracked)}
    for name, seconds in seconds_per_tick(loops, 500).items():
        print(
            f"One vehicle with sensors and navigation, in a {name}: {1e6 * seconds:.0f} µs a tick"
        )


if __name__ == "__main__":
    main()
