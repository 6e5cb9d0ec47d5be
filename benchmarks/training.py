"""Time to a good skill, what each stage of training adds, and the race with Stable-Baselines3.

    python benchmarks/training.py OUT [RUN...]

Every run goes through `divetree train`, and finished ones in OUT are not run again. Start with
`stable_baselines.py OUT/sb3` for the race. Times are wall-clock: leave both cores free.
"""

import csv
import json
import resource
import subprocess
import sys
from pathlib import Path

from skills import load_skill
from skills.task.comparison import compare
from skills.task.conditions import SUITES

KELPIE = Path(__file__).parents[1] / "scenarios" / "vehicles" / "kelpie.yaml"
RUNS = {
    **{f"nessie{seed}": ["--vehicle", "nessie", "--seed", seed] for seed in range(3)},
    "ddpg_alone": ["--vehicle", "nessie", "--no-warm-start", "--minutes", 3],
    "kelpie": ["--vehicle", KELPIE],
}


def exams_of(folder, options):
    if not (folder / "training.html").exists():
        command = [sys.executable, "-m", "mission.cli", "train", "--out", folder, *options]
        subprocess.run(list(map(str, command)), check=True, capture_output=True)
        peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1e3
        print(f"largest process so far: {peak:.0f} MB")
    with (folder / "metrics.csv").open() as file:
        return list(csv.DictReader(file))


def seconds_to(exams, mean):
    reached = (row["seconds"] for row in exams if float(row["varied_mean"]) <= mean)
    return next(reached, "never")


def main(out, names):
    exams = {name: exams_of(out / name, RUNS[name]) for name in names}
    for name, rows in exams.items():
        print(f"\n{name}: {rows[-1]['seconds']} s in all, PID parity at {seconds_to(rows, 1.0)} s")
        for stage in ("warm start", "ddpg"):
            if staged := [row for row in rows if row["stage"] == stage]:
                best = min(staged, key=lambda row: float(row["score"]))
                figures = (f"{s} {best[f'{s}_mean']}/{best[f'{s}_steady']}" for s in SUITES)
                print(f"  best exam of {stage} (mean/steady):", *figures)
        for test, comparison in compare(load_skill(out / name), vehicles=96).items():
            ratios = (f"{k} {v:.2f}" for k, v in comparison.ratios.items() if v is not None)
            print(f"  {test:8}", *ratios)

    print()
    for path in sorted((out / "sb3").glob("*[A-Z3].json")):
        best = min(row["varied_mean"] for row in json.loads(path.read_text())["curve"])
        ours = {name: seconds_to(exams[name], best) for name in names if name != "kelpie"}
        print(f"{path.stem} reaches {best:.3f} in 600 s; divetree's seconds to that: {ours}")


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:] or list(RUNS))
