"""Close the gap to a fouled Nessie by both routes, and score each skill on the true vehicle.

    python benchmarks/adaptation.py [CASE...] [--seeds N...] [--out FOLDER]

Scores are from PyBullet, with the vehicle's own sensors, on 256 vehicles' worth of steps that no
learner has seen.
"""

import argparse
import tempfile
import time
from pathlib import Path

from identification import SCENARIO as IDENTIFICATION
from identification import SEEDS, fouled

from mission import load_scenario, run_scenario
from mission.adapting import adapt
from physics.identification import identify, read_recording
from skills import load_skill
from skills.adaptation.records import NEW
from skills.adaptation.settings import Adaptation
from skills.learned.saved import SavedSkill
from skills.loading import skill_folder
from skills.task.conditions import Conditions
from skills.task.scoring import Score, evaluate
from skills.training.run import train
from skills.training.settings import Settings
from vehicle import VehicleSpec

TANK = IDENTIFICATION.with_name("adaptation.yaml")
# A small part of a default training run.
TRAINING = {"warm_start": {"updates": 250}, "refinement": {"steps": 300}, "evaluations": 2}
# The last three take parts of the learner away, to show what each adds.
ADAPTATIONS = {
    "fouled": Adaptation(),
    "matching": Adaptation(),
    "no-ddpg": Adaptation(updates_per_step=0),
    "no-gradients": Adaptation(model_updates=0),
    "ddpg-alone": Adaptation(model_updates=0, refit=False),
}


def score_on(true: VehicleSpec, skill: Path | str) -> Score:
    return evaluate(load_skill(skill), Conditions(own_sensors=1.0), spec=true)


def by_adapting(case: str, seed: int, true: VehicleSpec, out: Path) -> tuple[Path, str]:
    """Return the learner's last skill, kept or not, and what became of it."""
    tank = load_scenario(TANK).changed(seed=seed, actual=true, faults=())
    adapted = adapt(tank, out, ADAPTATIONS[case])
    dive, verdict = adapted.dive, adapted.verdict
    if dive.interrupted:
        raise KeyboardInterrupt
    trial = "no trial"
    if verdict is not None:
        trial = f"trial {verdict.ratio:.2f}, {'kept' if verdict.kept else 'not kept'}"
    return adapted.folder / NEW, (
        f"{dive.outcome} after {dive.duration:.0f} s, {dive.collisions} contacts, {trial}"
    )


def by_identifying(seed: int, true: VehicleSpec, out: Path) -> tuple[Path, str]:
    scenario = load_scenario(IDENTIFICATION).changed(seed=seed, actual=true)
    dive = run_scenario(scenario, out / "dive")
    fit = identify([read_recording(dive.folder, scenario.spec)], scenario.spec)
    start = SavedSkill.read(skill_folder(scenario.spec.name))
    settings = Settings.model_validate(TRAINING | {"seed": seed})
    training = train(fit.vehicle, out / "skill", settings, start=start)
    return training.folder, (
        f"{dive.outcome} after {dive.duration:.0f} s, {dive.collisions} contacts"
    )


def main(cases: list[str], seeds: list[int], out: Path) -> None:
    stated = load_scenario(TANK).spec
    for case in cases:
        true = stated if case == "matching" else fouled(stated)
        old = score_on(true, stated.name)
        print(f"{case}: the shipped skill has mean {old.mean:.4f} and steady {old.steady:.4f} m/s")
        for seed in seeds:
            folder, began = out / f"{case}-seed{seed}", time.perf_counter()
            if case == "identify":
                skill, story = by_identifying(seed, true, folder)
            else:
                skill, story = by_adapting(case, seed, true, folder)
            took, new = time.perf_counter() - began, score_on(true, skill)
            print(
                f"  seed {seed}: mean {new.mean:.4f} (× {new.mean / old.mean:.2f}), steady "
                f"{new.steady:.4f} (× {new.steady / old.steady:.2f}); {story}; took {took:.0f} s",
                flush=True,
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    known = [*ADAPTATIONS, "identify"]
    parser.add_argument("cases", nargs="*", default=known, help=", ".join(known))
    parser.add_argument("--seeds", nargs="+", type=int, default=SEEDS)
    parser.add_argument("--out", type=Path, help="keep each run in this folder")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        main(arguments.cases, arguments.seeds, arguments.out or Path(scratch))
