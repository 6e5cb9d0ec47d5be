"""What supervision costs on ordinary missions: the fallback's share of ticks, and of the time.

python benchmarks/safety_ordinary.py [SCENARIO ...] [--skill pid]
"""

import argparse
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

from mission import load_scenario, run_scenario
from skills.batch import BatchSkill
from vehicle.interfaces import Tick
from vehicle.safety.supervisor import Supervisor

SCENARIOS = Path(__file__).parents[1] / "scenarios"
spent: Counter[str] = Counter()  # ns


def timed(part: str, method: Callable[..., Any]) -> Callable[..., Any]:
    def wrapped(*arguments: Any) -> Any:
        started = time.perf_counter_ns()
        result = method(*arguments)
        spent[part] += time.perf_counter_ns() - started
        return result

    return wrapped


def measure(path: Path, skill: str | None) -> str:
    scenario = load_scenario(path)
    scenario = scenario.changed(skill=skill) if skill else scenario
    controllers: Counter[str] = Counter()
    clock = [0, 0]

    def observe(tick: Tick) -> None:
        clock[1] = time.perf_counter_ns()
        if not controllers:
            clock[0] = clock[1]
            spent.clear()
        controllers[tick.controller] += 1

    with tempfile.TemporaryDirectory() as folder:
        summary = run_scenario(scenario, folder, observers=[observe])
    ticks, whole = controllers.total(), clock[1] - clock[0]
    own = spent["supervisor"] - spent["controllers"]
    actions = ", ".join(f"{event.cause} {event.action}" for event in summary.safety_events)
    return (
        f"| {path.stem} | {scenario.spec.name} | {controllers['fallback'] / ticks:.2%} "
        f"| {own / ticks / 1000:.0f} µs | {own / whole:.0%} | {actions or 'none'} |"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenarios", nargs="*", type=Path, default=sorted(SCENARIOS.glob("*.yaml")))
    parser.add_argument("--skill", help="in place of each scenario's own")
    options = parser.parse_args()
    # The supervisor calls both controllers, whose time is not its own.
    for owner, name, part in (
        (Supervisor, "check_state", "supervisor"),
        (Supervisor, "compute_output", "supervisor"),
        (BatchSkill, "act", "controllers"),
    ):
        setattr(owner, name, timed(part, getattr(owner, name)))
    print("| Scenario | Vehicle | Fallback's ticks | Supervisor | Of a whole tick | Events |")
    print("|---|---|---|---|---|---|")
    for path in options.scenarios:
        print(measure(path, options.skill), flush=True)


if __name__ == "__main__":
    main()
