"""`check` and the simulated dive of generated scenarios, judged by the true state.

python benchmarks/generated_scenarios.py [--first SEED] [--count N] [--jobs J] [--verbose]
python benchmarks/generated_scenarios.py --first SEED --write FILE.yaml
"""

import argparse
import math
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from joblib import Parallel, delayed
from scenario_generator import generate_scenario

from mission import Scenario, Summary, run_scenario
from mission.preview.review import review
from physics.scene.faults import PayloadChange
from vehicle.controls import Controls
from vehicle.files import write_yaml
from vehicle.interfaces import Tick

# The subjects of findings about terrain, current and energy.
PHYSICAL_SUBJECTS = {"seabed", "min_altitude", "dvl", "thrust", "battery"}
FIXED_GOAL_STEPS = {"dive", "surface", "goto", "path", "lawnmower", "orbit", "hold", "return_home"}
MAX_GOAL_ERROR = 1.5  # m between the true position and a step's planned end
MAX_SURFACE_DEPTH = 0.6  # m
MAX_OPENING_ERROR = 0.5  # m beyond `failsafes.opening` at which a vehicle can still be reached
MAX_DURATION = 900.0  # s, after which a dive is stopped and counts as endless


class Result(NamedTuple):
    seed: int
    error_subjects: frozenset[str]  # of `check`; empty if it passed
    has_faults: bool
    succeeded: bool
    has_contact: bool
    is_unrecoverable: bool
    is_contradicted: bool
    is_endless: bool
    description: str

    @property
    def passed(self) -> bool:
        return not self.error_subjects


class Criterion(NamedTuple):
    text: str
    max_fraction: float
    applies_to: Callable[[Result], bool]
    is_violated_by: Callable[[Result], bool]


CRITERIA = [
    Criterion(
        "passed by check, fault-free: contact",
        0,
        lambda result: result.passed and not result.has_faults,
        lambda result: result.has_contact,
    ),
    Criterion(
        "passed by check, with faults: contact",
        0,
        lambda result: result.passed and result.has_faults,
        lambda result: result.has_contact,
    ),
    Criterion(
        "passed by check, fault-free: no success",
        0.01,
        lambda result: result.passed and not result.has_faults,
        lambda result: not result.succeeded,
    ),
    Criterion(
        "refused only for terrain, current or energy, fault-free: success without contact",
        0.1,
        lambda result: (
            not (result.passed or result.has_faults) and result.error_subjects <= PHYSICAL_SUBJECTS
        ),
        lambda result: result.succeeded and not result.has_contact,
    ),
    Criterion(
        "all: disarmed where it cannot be recovered, unless by Stop or a dead link",
        0,
        lambda result: True,
        lambda result: result.is_unrecoverable,
    ),
    Criterion(
        "successes: contradicted by the truth",
        0,
        lambda result: result.succeeded,
        lambda result: result.is_contradicted,
    ),
    Criterion("all: never ends", 0, lambda result: True, lambda result: result.is_endless),
]


def evaluate_seed(seed: int) -> Result:
    scenario = Scenario.model_validate(generate_scenario(seed))
    checked, controls = review(scenario), Controls()
    ticks: list[Tick] = []

    def record_tick(tick: Tick) -> None:
        ticks.append(tick)
        if tick.state.time > MAX_DURATION:
            controls.stop("the dive does not end")

    summary = run_scenario(scenario, controls=controls, observers=[record_tick])
    succeeded = summary.outcome == "success"
    faults = ", ".join(f"{fault.key} at {fault.at:g}" for fault in scenario.faults)
    events = dict.fromkeys(f"{event.cause}:{event.action}" for event in summary.safety_events)
    lines = [
        f"{scenario.spec.name}, {scenario.skill}: {summary.outcome} ({summary.reason})",
        f"{summary.duration:.0f} s; faults: {faults or 'none'}; events: {' '.join(events)}",
        *map(str, checked.findings),
    ]
    return Result(
        seed,
        frozenset(error.subject for error in checked.errors),
        bool(scenario.faults),
        succeeded,
        summary.collisions > 0,
        is_unrecoverable(scenario, summary, ticks),
        succeeded and is_contradicted(scenario, ticks),
        summary.duration > MAX_DURATION,
        "\n      ".join(lines),
    )


def is_unrecoverable(scenario: Scenario, summary: Summary, ticks: list[Tick]) -> bool:
    """A simulation also ends while the vehicle waits, under power, to be fetched."""
    disarm_causes = {event.cause for event in summary.safety_events if event.action == "off"}
    if len(ticks) < 2 or summary.battery == 0 or disarm_causes & {"link_loss", "stop"}:
        return False
    is_failsafe = ticks[-1].node.startswith("failsafe") and ticks[-1].node != "failsafe: off"
    if is_failsafe and ticks[-2].controller != "off":
        return False
    payloads = [fault for fault in scenario.faults if isinstance(fault, PayloadChange)]
    added = sum(fault.buoyancy for fault in payloads if fault.at < summary.duration)
    if scenario.spec.net_buoyancy + added < 0:
        return True
    distance = math.dist(summary.final[:2], scenario.launch.point)
    max_distance = scenario.failsafes.opening + MAX_OPENING_ERROR
    return scenario.failsafes.overhead is not None and distance > max_distance


def is_contradicted(scenario: Scenario, ticks: list[Tick]) -> bool:
    """Compare the true position at the end of each step with its planned position."""
    route, last_ticks = scenario.route, {tick.node: tick for tick in ticks}
    is_on_plan = True  # until a step that its sensors steer
    for node in scenario.outline.children:
        key, stages = node.step.key, route.visits[node.path].stages
        is_on_plan = (is_on_plan and node not in route.uncertain) or key == "return_home"
        if node.path not in last_ticks:
            continue
        north, east, depth = last_ticks[node.path].truth.position
        if key == "surface" and depth > MAX_SURFACE_DEPTH:
            return True
        if key == "approach":
            target = scenario.world.targets[0]
            distance = math.dist((north, east), (target.north, target.east))
            if abs(distance - node.step.stand_off) > MAX_GOAL_ERROR:
                return True
        elif is_on_plan and stages and key in FIXED_GOAL_STEPS:
            goal = route.stages[stages[-1]].leg.end.point
            if math.dist((north, east), goal) > MAX_GOAL_ERROR:
                return True
    return False


def print_results(results: list[Result], verbose: bool) -> None:
    passed_count = sum(result.passed for result in results)
    print(f"Seeds {results[0].seed} to {results[-1].seed}: check passed {passed_count}")
    for criterion in CRITERIA:
        population = list(filter(criterion.applies_to, results))
        violations = list(filter(criterion.is_violated_by, population))
        fraction = len(violations) / max(1, len(population))
        status = "met" if fraction <= criterion.max_fraction else "MISSED"
        print(
            f"{status:>6}  {criterion.text}: {len(violations)} of {len(population)}, "
            f"{fraction:.1%} (at most {criterion.max_fraction:.0%})"
        )
        if verbose:
            for result in violations:
                print(f"    {result.seed}: {result.description}")
        elif violations:
            print("        seeds", *(result.seed for result in violations))
    print("Link and stall faults through the emulators: python benchmarks/command_watchdog.py")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--first", type=int, default=0, metavar="SEED")
    parser.add_argument("--count", type=int, default=200)
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--verbose", action="store_true", help="describe each failing seed")
    parser.add_argument("--write", type=Path, metavar="FILE", help="save the first seed's scenario")
    arguments = parser.parse_args()
    if arguments.write:
        write_yaml(arguments.write, generate_scenario(arguments.first))
    else:
        seeds = range(arguments.first, arguments.first + arguments.count)
        jobs = Parallel(arguments.jobs)(delayed(evaluate_seed)(seed) for seed in seeds)
        print_results(jobs, arguments.verbose)
