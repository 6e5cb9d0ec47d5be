"""What the estimator's benchmarks share: the four vehicles, and running seeds in parallel."""

import argparse
import math
from functools import cache
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed

from mission import Scenario
from vehicle import load_vehicle

KELPIE = Path(__file__).parents[1] / "scenarios" / "vehicles" / "kelpie.yaml"
VEHICLES = ("nessie", "bluerov2", "bluerov2_heavy", KELPIE)

load_cached_vehicle = cache(load_vehicle)


def build_scenario(seed, **sections):
    """Return a scenario for the seed's vehicle, whose hull and thrusters vary as in a rehearsal."""
    vehicle = VEHICLES[seed % len(VEHICLES)]
    return Scenario.model_validate(
        {
            "vehicle": load_cached_vehicle(vehicle),
            "skill": "pid" if vehicle == KELPIE else "learned",
            "seed": seed,
            "varied": True,
            "rehearsal": {"mishaps": [], "sooner": 0, "current": 0},
            **sections,
        }
    )


def draw_current(rng, max_speed):
    speed, direction = rng.uniform(0, max_speed), rng.uniform(0, math.tau)
    return {"north": speed * math.cos(direction), "east": speed * math.sin(direction)}


def draw_log_uniform(rng, low, high):
    return float(np.exp(rng.uniform(math.log(low), math.log(high))))


def parse_arguments(description, count, modes):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("mode", choices=modes)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=count)
    parser.add_argument("--jobs", type=int, default=2)
    return parser.parse_args()


def run_seeds(function, arguments):
    seeds = range(arguments.first, arguments.first + arguments.count)
    return Parallel(arguments.jobs)(map(delayed(function), seeds))
