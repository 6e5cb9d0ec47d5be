"""The speed of a mission and of rehearsals, as a ratio to another checkout's, side by side.

    python benchmarks/release_ratio.py OTHER_CHECKOUT [--pairs N] [--seconds S]

Each figure is the median, over alternating runs, of the other checkout's CPU time over this one's.
"""

import argparse
import os
import statistics
import tempfile
from pathlib import Path

from measuring import divetree, laps, python

THIS_CHECKOUT = Path(__file__).resolve().parents[1]
# The first dive loads the compiled code.
API_SCRIPT = """
import sys, time, mission
mission.run_scenario(sys.argv[1], sys.argv[3])
start_time = time.process_time()
summary = mission.run_scenario(sys.argv[2], sys.argv[3])
print([time.process_time() - start_time, summary.duration])
"""


def time_api(directory, seconds):
    arguments = laps(directory, 1), laps(directory, seconds), directory / "api"
    return python("-c", API_SCRIPT, *arguments, cwd=directory).result


def time_command(directory, seconds):
    path = laps(directory, seconds)
    cost = divetree("run", path, "--json", "--out", directory / "command", cwd=directory)
    return cost.cpu, cost.result["duration"]


def time_rehearsal(directory, seconds):
    path = laps(directory, seconds / 10)
    cost = divetree("rehearse", path, "--runs", 20, "--jobs", 1, "--json", cwd=directory)
    return cost.cpu, 2 * seconds


def compare(function, directory, arguments):
    ratios, rates = [], []
    for _ in range(arguments.pairs):
        costs = []
        for checkout in arguments.other.resolve(), THIS_CHECKOUT:
            os.environ["PYTHONPATH"] = str(checkout)
            cpu_time, duration = function(directory, arguments.seconds)
            costs.append(cpu_time / duration)
        ratios.append(costs[0] / costs[1])
        rates.append(1 / costs[1])
    name = function.__name__.removeprefix("time_")
    print(
        f"{name:10} {statistics.median(ratios):.2f} times as fast"
        f" ({min(ratios):.2f} to {max(ratios):.2f}), at {statistics.median(rates):.0f} × real time"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("other", type=Path)
    parser.add_argument("--pairs", type=int, default=5)
    parser.add_argument("--seconds", type=int, default=6000, help="of the Nessie mission")
    parser.add_argument("--only", choices=("api", "command", "rehearsal"))
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for function in time_api, time_command, time_rehearsal:
            if arguments.only is None or function.__name__.endswith(arguments.only):
                compare(function, Path(scratch), arguments)
