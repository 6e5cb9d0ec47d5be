"""The speed of missions, through the command line and the Python API.

    python benchmarks/missions.py [speed] [tick] [start] [waypoints] [survey] [long]

Rates are per CPU second, of all threads, so that other work on the machine matters little.
"""

import json
import statistics
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from measuring import divetree, laps

from mission import Scenario, load_scenario, run_scenario
from mission.tree.mission import MissionTree
from vehicle.files import write_yaml

SQUARE = Path(__file__).parents[1] / "scenarios" / "square.yaml"


def timed(work):
    started = time.process_time()
    return work(), time.process_time() - started


def speed(folder):
    print("One Nessie mission with tree, supervisor and log, in multiples of real time")
    run_scenario(SQUARE, folder / "warm")
    for seconds in (600, 6000):
        path = laps(folder, seconds)
        summary, cpu = timed(lambda path=path: run_scenario(path, folder / "api"))
        whole = divetree("run", path, "--json", "--out", folder / "cli").cpu
        rates = f"API {summary.duration / cpu:.0f}, command {summary.duration / whole:.0f}"
        print(f"  {seconds:>5} s: {rates} (with start-up)")


def tick(folder):
    from physics.scene.simulated import SimulatedVehicle
    from skills.learned.policy import LearnedSkill
    from skills.pid import PidSkill
    from vehicle.log.writer import DiveLog
    from vehicle.navigation.navigator import Navigator
    from vehicle.safety.supervisor import Supervisor

    parts = {
        "scene": (SimulatedVehicle, "read", "truth", "command", "wait"),
        "navigation": (Navigator, "state"),
        "tree": (MissionTree, "tick"),
        "supervisor": (Supervisor, "check_state", "compute_output"),
        "skill and idle fallback": (LearnedSkill, "act"),
        "idle fallback": (PidSkill, "act"),
        "log, on the loop's thread": (DiveLog, "__call__"),
    }
    spent = Counter()

    def clocked(part, method):
        def call(*arguments):
            started = time.thread_time()
            result = method(*arguments)
            spent[part] += time.thread_time() - started
            return result

        return call

    run_scenario(SQUARE, folder / "warm")
    methods = [
        (part, cls, name, getattr(cls, name))
        for part, (cls, *names) in parts.items()
        for name in names
    ]
    for part, cls, name, method in methods:
        setattr(cls, name, clocked(part, method))
    summary, cpu = timed(lambda: run_scenario(laps(folder, 1200), folder / "tick"))
    for _, cls, name, method in methods:
        setattr(cls, name, method)
    spent["skill and idle fallback"] += spent.pop("idle fallback")
    spent["scene"] -= spent["navigation"]
    spent["supervisor"] -= spent["skill and idle fallback"]
    spent["loop, score, compression and these timers"] = cpu - spent.total()
    print("Microseconds of one tick")
    for part, seconds in spent.items():
        print(f"  {1e5 * seconds / summary.duration:5.0f}  {part}")


def start(folder):
    print("Start-up in seconds, the median of five")
    write_yaml(folder / "tick.yaml", {"vehicle": "nessie", "mission": [{"wait": 0.1}]})
    rows = {
        "--help (target 0.3)": ["--help"],
        "check (target 1)": ["check", SQUARE, "--json"],
        "run, to the end of a one-tick dive (target 2)": [
            *("run", folder / "tick.yaml", "--json", "--out", folder / "start")
        ],
    }
    for name, arguments in rows.items():
        print(f"  {statistics.median(divetree(*arguments).seconds for _ in range(5)):.2f}  {name}")


def waypoints(folder):
    print("Waypoints: seconds to load, plan and build, and microseconds per tick of the tree")
    for form in ("path", "goto"):
        for count in (10, 10_000):
            points = [{"north": 5 * (n % 2), "east": n // 2} for n in range(1, count + 1)]
            steps = [{"path": points}] if form == "path" else [{"goto": p} for p in points]
            path = folder / "waypoints.json"
            path.write_text(json.dumps({"vehicle": "nessie", "skill": "pid", "mission": steps}))
            tree, loading = timed(lambda path=path: MissionTree(load_scenario(path)))
            if count == 10:
                ticks = []
                run_scenario(path, observers=[ticks.append])
            _, ticking = timed(
                lambda t=tree, ticks=ticks: [t.tick(one.state) for one in ticks[:-1]]
            )
            print(f"  {form} {count:>7,}: {loading:5.2f} s, {1e6 * ticking / len(ticks):.0f} µs")


def survey(folder):
    print("Cross-track RMS in metres, on a survey across a 0.1 m/s current (target 0.15)")
    lawnmower = {"area": [[0, 0], [20, 0], [20, 8], [0, 8]], "spacing": 2, "depth": 2}
    for vehicle in ("nessie", "bluerov2", "bluerov2_heavy"):
        scenario = Scenario.model_validate(
            {
                "vehicle": vehicle,
                "world": {"current": {"east": 0.1}},
                "mission": [{"lawnmower": lawnmower}],
            }
        )
        for skill in ("learned", "pid"):
            summary = run_scenario(scenario.changed(skill=skill))
            rms, worst = summary.cross_track_rms, summary.cross_track_max
            print(f"  {rms:.3f} (worst {worst:.2f})  {vehicle}, {skill}")


def long(folder):
    print("Long missions through the command line (target: memory flat, under 400 MB; time linear)")
    for hours in (1, 10):
        cost = divetree("run", laps(folder, hours * 3600), "--json", "--out", folder / "long")
        flown, cpu, memory = cost.result["duration"], cost.cpu, cost.megabytes
        print(
            f"  {flown / 3600:4.1f} h: {cpu:.0f} s, {flown / cpu:.0f} × real time, {memory:.0f} MB"
        )


if __name__ == "__main__":
    benchmarks = {one.__name__: one for one in (speed, tick, start, waypoints, survey, long)}
    with tempfile.TemporaryDirectory() as scratch:
        for name in sys.argv[1:] or benchmarks:
            benchmarks[name](Path(scratch))
