"""Each command and its Python call, on an input and on one ten times larger, with peak memory.

    python benchmarks/commands.py [COMMAND...]

Every figure is from a new process. A command's time is all of it; a call's leaves out the imports.
"""

import math
import shutil
import sys
import tempfile
from pathlib import Path

from measuring import divetree, laps, python

from vehicle.files import write_yaml

SCENARIOS = Path(__file__).parents[1] / "scenarios"
CALL = """
import time
from mission import {name}
began = time.perf_counter()
{name}{arguments}
print(time.perf_counter() - began)
"""


def plan(folder, count):
    turns = (index * math.tau / count for index in range(count))
    spots = ((55.9 + 5e-4 * math.sin(turn), -3.3 + 9e-4 * math.cos(turn)) for turn in turns)
    points = "".join(f'<rtept lat="{lat:.8f}" lon="{lon:.8f}"/>\n' for lat, lon in spots)
    (folder / "plan.gpx").write_text(f"<gpx><rte>\n{points}</rte></gpx>\n")


def imported(folder, count):
    plan(folder, count)
    options = "--vehicle", "nessie", "--depth", 2, "--out", "plan.yaml"
    divetree("import", "plan.gpx", *options, cwd=folder)
    with (folder / "plan.yaml").open("a") as scenario:
        scenario.write("limits: {fence: {radius: 150}}\n")


def mission(folder, minutes):
    laps(folder, 60 * minutes).rename(folder / "laps.yaml")


def dive(folder, minutes):
    """Fly a mission, once for all the commands that read a log."""
    flown = folder.parent / f"flown-{minutes}"
    if not flown.exists():
        divetree("run", laps(folder, 60 * minutes), "--json", "--out", flown)
    shutil.copytree(flown, folder / "dive")


def dives(folder, count):
    for seed in range(count):
        scenario = SCENARIOS / "identification.yaml"
        divetree("run", scenario, "--json", "--seed", seed, "--out", folder / f"dive{seed}")


def settings(folder, updates):
    steps = {"warm_start": {"updates": updates}, "refinement": {"steps": 3 * updates // 2}}
    write_yaml(folder / "settings.yaml", steps | {"evaluations": updates // 100})


def examples(folder, _):
    shutil.copytree(SCENARIOS, folder, dirs_exist_ok=True)


# The unit, the smaller size, what prepares the input, the command's words, and the call.
CASES = {
    "import": (
        *("waypoints", 1000, plan, "plan.gpx --vehicle nessie --depth 2 --out a.yaml"),
        "import_plan('plan.gpx', 'nessie', 'b.yaml', depth=2)",
    ),
    "check": ("waypoints", 1000, imported, "plan.yaml", "check_scenario('plan.yaml')"),
    "run": ("minutes", 10, mission, "laps.yaml --out a", "run_scenario('laps.yaml', 'b')"),
    "report": ("minutes", 10, dive, "dive --out a.html", "write_report('dive', 'b.html')"),
    "export": ("minutes", 10, dive, "dive --out a.csv", "export_log('dive', 'b.csv')"),
    "replay": ("minutes", 10, dive, "dive", "replay_log('dive')"),
    "rehearse": ("runs", 4, examples, "square.yaml --runs {n}", "rehearse('square.yaml', {n})"),
    "identify": (
        *("dives", 1, dives, "{logs} --vehicle nessie --out a.yaml"),
        "identify('{logs}'.split(), 'nessie', 'b.yaml')",
    ),
    "tune": (
        "tries",
        10,
        examples,
        "--vehicle nessie --tries {n}",
        "tune_pid('nessie', tries={n})",
    ),
    "evaluate": (
        *("vehicles", 48, examples, "--vehicle nessie --vehicles {n} --out a.html"),
        "evaluate(None, 'nessie', 'b.html', vehicles={n})",
    ),
    "train": (
        *("updates", 100, settings, "--vehicle nessie --settings settings.yaml --out a"),
        "train('nessie', 'b', 'settings.yaml')",
    ),
    "adapt": (
        *("minutes", 4, examples, "adaptation.yaml --minutes {n} --out a"),
        "adapt('adaptation.yaml', 'b', minutes={n})",
    ),
}


def measure(command, scratch):
    unit, smaller, prepare, words, call = CASES[command]
    for size in (smaller, 10 * smaller):
        folder = Path(tempfile.mkdtemp(dir=scratch))
        prepare(folder, size)
        values = {"n": size, "logs": " ".join(f"dive{seed}" for seed in range(size))}
        whole = divetree(command, *words.format(**values).split(), "--json", cwd=folder)
        name, bracket, arguments = call.format(**values).partition("(")
        called = python("-c", CALL.format(name=name, arguments=bracket + arguments), cwd=folder)
        print(
            f"{command:<9}{size:>7,} {unit:<10}"
            f" command {whole.seconds:6.1f} s {whole.megabytes:5.0f} MB"
            f"   call {called.result:6.1f} s {called.megabytes:5.0f} MB",
            flush=True,
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for command in sys.argv[1:] or CASES:
            measure(command, scratch)
