"""Fly the square through each emulator in real time, beside its direct simulation.

    python benchmarks/emulated_square.py [--skill pid] [--side M] [--delay S] [--loss P] [CASE...]

Everything runs through the command line, each emulator and each dive in a process of its own.
"""

import argparse
import json
import math
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from mission import load_scenario
from vehicle.files import write_yaml
from vehicle.log.reader import read_dive

SQUARE = Path(__file__).parents[1] / "scenarios" / "square.yaml"
DIVETREE = [sys.executable, "-m", "mission.cli"]
CASES = {
    "nessie": ["--driver", "ros"],
    "bluerov2_heavy": ["--driver", "ardusub", "--ground-station"],
    "bluerov2": ["--driver", "ardusub", "--firmware", "4.7"],
}


def run(scenario: Path, out: Path, *options: str) -> dict:
    command = [*DIVETREE, "run", str(scenario), "--json", "--out", str(out), *options]
    summary = json.loads(subprocess.run(command, capture_output=True, text=True).stdout)
    if "error" in summary:
        raise SystemExit(summary["error"])
    return summary


def compare(vehicle: str, skill: str, side: float, impairments: list[str], folder: Path) -> None:
    scenario, link = folder / "square.yaml", folder / "link.yaml"
    plan = load_scenario(SQUARE).written() | {"vehicle": vehicle, "skill": skill}
    corners = (side, 0), (side, side), (0, side), (0, 0)
    plan["mission"][1:-1] = [{"goto": {"north": north, "east": east}} for north, east in corners]
    write_yaml(scenario, plan)
    direct = run(scenario, folder / "direct")
    command = [*DIVETREE, "emulate", str(scenario), "--write-link", str(link), *CASES[vehicle]]
    with subprocess.Popen([*command, *impairments], stdout=subprocess.PIPE, text=True) as emulator:
        try:
            emulator.stdout.readline()
            flown = run(scenario, folder / "emulated", "--hardware", str(link), "--arm")
        finally:
            emulator.terminate()
        disarmed = next(line for line in emulator.stdout if "disarmed" in line)
    true_end = [float(number) for number in re.findall(r"-?\d+\.\d+", disarmed)[1:]]
    direct_end, navigated_end = (
        [summary["final"][axis] for axis in ("north", "east", "depth")]
        for summary in (direct, flown)
    )
    dive = read_dive(folder / "emulated")
    computation, times = 1000 * dive.control["computation"], dive.state["time"]
    period = dive.header.vehicle.control_period
    beats = (times[1:] - times[1]) / period
    print(
        f"{vehicle} over {CASES[vehicle][1]}: {flown['outcome']} in {flown['duration']:.1f} s "
        f"(direct {direct['duration']:.1f} s), skill on {flown['skill_share']:.1%} of ticks\n"
        f"  from the direct simulation's end: true {math.dist(true_end, direct_end):.2f} m, "
        f"navigated {math.dist(navigated_end, direct_end):.2f} m\n"
        f"  tick: median {np.median(computation):.2f} ms, 99th percentile "
        f"{np.percentile(computation, 99):.2f} ms, worst {computation.max():.1f} ms\n"
        f"  {flown['overruns']} overruns in {len(times)} ticks; the last 100 are "
        f"{1000 * period * np.median(beats[-100:] - beats[-100:].round()):+.1f} ms off the grid\n"
        f"  safety events: {[(each['cause'], each['action']) for each in flown['safety_events']]}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(CASES))
    parser.add_argument("--skill", default="learned")
    parser.add_argument("--side", type=float, default=8.0)
    parser.add_argument("--delay", default="0")
    parser.add_argument("--loss", default="0")
    options = parser.parse_args()
    for vehicle in options.cases:
        with tempfile.TemporaryDirectory() as folder:
            impairments = ["--delay", options.delay, "--loss", options.loss]
            compare(vehicle, options.skill, options.side, impairments, Path(folder))


if __name__ == "__main__":
    main()
