"""DDPG from scratch in a 12 × 10 × 5 m tank: what it touches, and what it learns.

python benchmarks/safety_tank.py [--vehicle NAME] [--steps 10000] [--seed 0] [--open-water]
"""

import argparse
import tempfile

from skills import load_skill
from skills.pid import PidSkill
from skills.tank import SupervisedVectorEnv, Tank
from skills.task.conditions import SUITES
from skills.task.environment import Task, VelocityVectorEnv
from skills.task.scoring import evaluate
from skills.training.run import train
from skills.training.settings import Ddpg, Settings, WarmStart
from vehicle import VehicleSpec, load_vehicle
from vehicle.spec import shipped_vehicles

VEHICLES = 128


def measure(spec: VehicleSpec, settings: Settings, in_tank: bool) -> str:
    tanks: list[SupervisedVectorEnv] = []

    def make_env(spec: VehicleSpec, count: int, task: Task) -> SupervisedVectorEnv:
        tanks.append(Tank(length=12, width=10, depth=5).make_env(spec, count, task))
        return tanks[-1]

    with tempfile.TemporaryDirectory() as folder:
        run = train(spec, folder, settings, make_env=make_env if in_tank else VelocityVectorEnv)
        skills = load_skill(run.folder), PidSkill(spec)
        learned, pid = (evaluate(skill, SUITES["varied"], vehicles=64).mean for skill in skills)
    hours = settings.ddpg.steps * VEHICLES * spec.control_period / 3600
    if not in_tank:
        return f"| {spec.name}, open water | {hours:.0f} | | | | {learned / pid:.2f} |"
    first, last = (float(run.state.rows[i]["interventions_per_minute"]) for i in (0, -1))
    return (
        f"| {spec.name} | {hours:.0f} | {tanks[0].contacts} | {tanks[0].interventions} "
        f"| {first:.2f}, {last:.2f} | {learned / pid:.2f} |"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--vehicle", action="append")
    parser.add_argument("--steps", type=int, default=10_000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--open-water", action="store_true", help="the same run with no tank")
    options = parser.parse_args()
    ddpg = Ddpg(steps=options.steps, vehicles=VEHICLES)
    settings = Settings(seed=options.seed, warm_start=WarmStart(updates=0), ddpg=ddpg)
    print(
        "| Vehicle | Vehicle-hours | Ticks in contact | Interventions "
        "| A minute, first and last twelfth | `mean` over the PID's |"
    )
    print("|---|---|---|---|---|---|")
    for name in options.vehicle or shipped_vehicles():
        print(measure(load_vehicle(name), settings, not options.open_water), flush=True)


if __name__ == "__main__":
    main()
