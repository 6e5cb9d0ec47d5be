"""`divetree check`'s time and energy beside the flown values.

The estimates are for a dive in which nothing goes wrong, so the scenarios fly without their faults.
Random missions, which the estimates were not tuned on, follow the scenarios: plain ones, then
transits among obstacles, then searches.

    python benchmarks/estimates.py scenarios/*.yaml --random 12
"""

import argparse
import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from mission import Scenario, load_scenario, run_scenario
from mission.preview.review import review
from vehicle.spec import shipped_vehicles

Parts = tuple[dict[str, Any], list[Any]]  # of a world, and steps


def random_missions(count: int, seed: int) -> Iterator[Scenario]:
    rng, vehicles = np.random.default_rng(seed), shipped_vehicles()

    def within(low: float, high: float) -> float:
        return round(float(rng.uniform(low, high)), 2)

    def step() -> dict[str, Any]:
        north, east = within(-12, 12), within(-12, 12)
        travel = {"depth": within(1, 7), "speed": within(0.15, 0.5)}
        place = {"north": north, "east": east, **travel}
        area = [[north, east], [north + 8, east], [north + 8, east + 4], [north, east + 5]]
        steps: list[dict[str, Any]] = [
            {"goto": place},
            {"goto": place | {"heading": within(0, 360)}},
            {"hold": within(5, 30)},
            {"orbit": place | {"radius": within(2, 4), "turns": 0.5}},
            {"lawnmower": {"area": area, "spacing": 2, **travel}},
        ]
        return steps[rng.integers(len(steps))]

    def plain() -> Parts:
        return {}, [step(), step(), step()]

    def obstacles() -> Parts:
        piles = [
            {"cylinder": {"north": north, "east": within(-2, 2), "radius": within(0.3, 1.5)}}
            for north in (within(7, 10), within(17, 20), within(27, 30))
        ]
        return {"obstacles": piles}, [{"goto": {"north": 38, "east": 0, "avoid": True}}]

    def search() -> Parts:
        target = {"name": "box", "north": within(-12, 12), "east": within(-12, 12)}
        pattern = str(rng.choice(["spiral", "expanding_square"]))
        settings = {"spacing": 3, "radius": 18, "altitude": 2, "until": "detected"}
        return {"targets": [target]}, [{pattern: settings}, {"approach": "box"}, "return_home"]

    for kind, number in itertools.product((plain, obstacles, search), range(count)):
        current = {"north": within(-0.1, 0.1), "east": 0.05}
        world, steps = kind()
        yield Scenario.model_validate(
            {
                "name": f"{kind.__name__} {number + 1}",
                "vehicle": vehicles[number % len(vehicles)],
                "world": {"depth": 10, "current": current, **world},
                "mission": [{"dive": 2}, *steps, "surface"],
            }
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenarios", nargs="*", type=Path)
    parser.add_argument("--random", type=int, default=0, help="random missions of each kind")
    parser.add_argument("--seed", type=int, default=0, help="of the random missions")
    parser.add_argument("--skill", choices=["learned", "pid"])
    options = parser.parse_args()
    print("| Scenario | Vehicle | Flown s | Estimate | Flown Wh | Estimate |")
    print("|---|---|---|---|---|---|")
    written = [load_scenario(path) for path in options.scenarios]
    for scenario in [*written, *random_missions(options.random, options.seed)]:
        scenario = scenario.changed(faults=(), skill=options.skill or scenario.skill)
        checked, flown = review(scenario), run_scenario(scenario)
        assert flown.energy is not None
        name = scenario.name + ("" if flown.outcome == "success" else f" ({flown.outcome})")
        time = f"{flown.duration:.0f} | {checked.duration / flown.duration - 1:+.0%}"
        used = f"{flown.energy:.2f} | {checked.energy / flown.energy - 1:+.0%}"
        print(f"| {name} | {scenario.spec.name} | {time} | {used} |", flush=True)


if __name__ == "__main__":
    main()
