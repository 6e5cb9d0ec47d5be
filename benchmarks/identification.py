"""Fly the identification scenario on a fouled Nessie, and see how much of it the fit recovers.

    python benchmarks/identification.py [OUT]

With OUT, each seed's dive and fitted vehicle file are kept in that folder.
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from mission import load_scenario, run_scenario
from physics.identification import identify, read_recording
from vehicle import VehicleSpec
from vehicle.spec import GRAVITY

SCENARIO = Path(__file__).parents[1] / "scenarios" / "identification.yaml"
GAINS = {"forward_port": 0.6, "forward_starboard": 0.6, "lateral_front": 0.5}
SEEDS = (1, 2, 3)


def worn(spec: VehicleSpec) -> VehicleSpec:
    thrusters = [t.model_copy(update={"gain": GAINS.get(t.name, 1.0)}) for t in spec.thrusters]
    return spec.model_copy(update={"thrusters": thrusters})


def fouled(spec: VehicleSpec) -> VehicleSpec:
    """Three times the drag, three weak thrusters, and 15 N buoyant."""
    drag = tuple(3 * drag for drag in spec.quadratic_drag)
    return worn(spec).model_copy(
        update={"quadratic_drag": drag, "buoyancy": spec.mass * GRAVITY + 15}
    )


def main(out: Path) -> None:
    scenario = load_scenario(SCENARIO)
    stated, true = scenario.spec, fouled(scenario.spec)
    print("Fitted over true quadratic drag: surge, sway, heave, roll, pitch, yaw")
    for seed in SEEDS:
        dive = run_scenario(scenario.changed(seed=seed, actual=true), out / f"seed-{seed}")
        print(
            f"Seed {seed}: {dive.outcome} after {dive.duration:.0f} s, {dive.collisions} contacts"
        )
        for name, start, keep in (("known", worn(stated), ["thrusters"]), ("unknown", stated, [])):
            began = time.process_time()
            fit = identify([read_recording(dive.folder, start)], start, keep)
            fit.save(dive.folder / f"thrusters-{name}.yaml")
            drag = np.divide(fit.vehicle.quadratic_drag, true.quadratic_drag)
            gains = np.array([thruster.gain for thruster in fit.vehicle.thrusters])
            print(
                f"  thrusters {name:8}drag {drag.round(2)}, gains {gains.round(2)}, "
                f"{fit.vehicle.net_buoyancy:.1f} N buoyant, "
                f"in {time.process_time() - began:.1f} s of CPU"
            )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1] if len(sys.argv) > 1 else scratch))
