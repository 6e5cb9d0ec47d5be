"""The avoidance skill beside a tuned potential field and the supervisor alone, on unseen fields.

python benchmarks/avoidance.py [VEHICLE ...] [--fields 1000] [--tune 24] [--missions 100]

`--tune N` first tries N settings of the potential field, on other fields. `--missions N` flies the
first N fields again as whole missions, with the tree, the navigator and the full supervisor.
"""

import argparse
from typing import NamedTuple

import numpy as np

from mission import run_scenario
from mission.scenario.schema import Scenario
from physics.scene.world import World
from skills import load_skill
from skills.avoidance import detours
from skills.avoidance.crossing import BOTTOM, CONDITIONS, DEPTH
from skills.avoidance.exam import Results, examine, unseen_fields
from skills.avoidance.fields import ROUTE, Field
from skills.avoidance.saved import load_avoidance
from skills.learned.observation import Floats
from vehicle import load_vehicle
from vehicle.spec import VehicleSpec, shipped_vehicles
from vehicle.state import Array

TEST_SEED, TUNING_SEED = 1000, 2000
TUNING_FIELDS = 60
FIELD_INTERVAL = 0.2  # s: the potential field decides after every scan
DIRECTIONS = np.exp(2j * np.pi * np.arange(detours.DIRECTIONS) / detours.DIRECTIONS)


class PotentialField(NamedTuple):
    """Attraction and repulsion (Khatib 1986), with a vortex and momentum against local minima.

    It has the skill's memory of echoes, its aim, and its switch to and from the route.
    """

    repulsion: float
    fade: float  # m over which an obstacle's push falls by a factor of e
    vortex: float  # the push along an obstacle's edge, as a multiple of the push away
    momentum: float  # the pull of the last course, where the aim's is 1
    loyalty: float  # how much the last course counts in choosing the way round

    def __call__(self, observations: Floats) -> Array:
        nearness = observations[:, detours.NEAR : detours.SINGLES]
        push = -self.repulsion * (nearness ** (1 / self.fade)) @ DIRECTIONS
        held = observations[:, detours.HELD] + 1j * observations[:, detours.HELD_ASIDE]
        along = 1j * push
        along *= np.where((along * np.conj(1 + self.loyalty * held)).real < 0, -1, 1)
        # Obstacles fade near the route's end, or the vehicle could never reach it beside one.
        fading = 1 - observations[:, detours.DISTANCE] ** 2 / 4
        return np.asarray(
            np.angle(1 + fading * (push + self.vortex * along) + self.momentum * held)
        )


# From `--tune` on Nessie.
TUNED = {name: PotentialField(0.24, 3.25, 2.75, 0.56, 0.89) for name in shipped_vehicles()}


def tune(spec: VehicleSpec, best: PotentialField, tries: int) -> PotentialField:
    """Climb by random steps: most arrivals first, then least time and fewest interventions."""
    rng, skill = np.random.default_rng(0), load_skill(spec.name)
    fields, least = unseen_fields(spec, TUNING_FIELDS, TUNING_SEED), np.inf
    for attempt in range(tries):
        factors = np.exp(
            rng.normal(0, 0.7 * (1 - 0.6 * attempt / tries) * bool(attempt), len(best))
        )
        candidate = PotentialField(*(round(value, 2) for value in (factors * best).tolist()))
        figures = examine(spec, skill, candidate, fields, FIELD_INTERVAL).figures()
        cost = figures["crossing_seconds"] + figures["bounds"] - 300 * figures["arrived"]
        if cost < least:
            best, least = candidate, cost
            print(f"{spec.name}, try {attempt + 1}: {best}, {figures}", flush=True)
    return best


def fly_missions(spec: VehicleSpec, fields: list[Field]) -> Results:
    goto = {"goto": {"north": ROUTE, "east": 0, "avoid": True}}
    written = {"vehicle": spec.name, "start": {"depth": DEPTH}, "mission": [goto]}
    scenario, rng, rows = Scenario.model_validate(written), np.random.default_rng(0), []
    for seed, field in enumerate(fields):
        north, east = rng.uniform(-CONDITIONS.current, CONDITIONS.current, 2).tolist()
        current = {"north": north, "east": east}
        world = World.model_validate({"depth": BOTTOM, "current": current})
        world = world.model_copy(update={"obstacles": field.obstacles()})
        summary = run_scenario(scenario.changed(world=world, seed=seed))
        actions = [event.action for event in summary.safety_events]
        arrived = summary.outcome == "success" and not summary.collisions
        counts = actions.count("bound"), actions.count("override")
        rows.append((arrived, summary.collisions > 0, summary.duration, *counts))
    return Results(*map(np.array, zip(*rows, strict=True)))


def show(vehicle: str, name: str, results: Results) -> None:
    figures = results.figures()
    print(
        f"| {vehicle} | {name} | {figures['arrived']:.1%} | {figures['contact']:.1%} "
        f"| {figures['crossing_seconds']:.1f} s | {figures['bounds']:.2f} "
        f"| {figures['overrides']:.3f} |",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("vehicles", nargs="*", default=list(TUNED))
    parser.add_argument("--fields", type=int, default=1000)
    parser.add_argument("--tune", type=int, default=0)
    parser.add_argument("--missions", type=int, default=0)
    options = parser.parse_args()
    print("| Vehicle | Steered by | Arrived | Contact | Time | Bounds | Overrides |")
    print("|---" * 7 + "|")
    for name in options.vehicles:
        spec, skill = load_vehicle(name), load_skill(name)
        potential = tune(spec, TUNED[name], options.tune) if options.tune else TUNED[name]
        if fields := unseen_fields(spec, options.fields, TEST_SEED):
            show(name, "learned skill", examine(spec, skill, load_avoidance(name, spec), fields))
            show(name, "potential field", examine(spec, skill, potential, fields, FIELD_INTERVAL))
            show(name, "supervisor alone", examine(spec, skill, None, fields))
        if fields := unseen_fields(spec, options.missions, TEST_SEED):
            show(name, f"learned skill, {len(fields)} missions", fly_missions(spec, fields))


if __name__ == "__main__":
    main()
