"""Fit the BlueROV2 Heavy to January's tank runs, and score it on February's.

    python benchmarks/identification_real.py FOLDER

FOLDER holds the CSV files of github.com/oceansystemslab/Bluerov2_trajectory_dataset, with a time
column `t` added. Errors are the RMS of 5 s open-loop replays, in m/s and rad/s.
"""

import sys
import time
from pathlib import Path

import numpy as np

from physics.identification import Columns, identify, read_recording
from physics.identification.replay import replay, windows_of
from vehicle import VehicleSpec, load_vehicle
from vehicle.files import read_yaml

SCORED = {"u": 0, "v": 1, "w": 2, "r": 5}
FLIP = np.array([1, -1, -1, 1, -1, -1])
MOTOR_SIGNS = np.array([-1, -1, 1, 1, -1, 1, 1, -1])


def each_axis_alone(spec: VehicleSpec, file: Path, from_pwm: bool) -> np.ndarray:
    """Replay every row through one equation an axis, written apart from the kernel.

    The force is the data set's own, or comes from the outputs through the vehicle's thrusters.
    """
    data = np.loadtxt(file, delimiter=",", skiprows=1)
    velocity, force = data[:, 8:14] * FLIP, data[:, 22:28] * FLIP
    if from_pwm:
        thrust = spec.models[0].thrust_at((data[:, 14:22] - 1500) / 400 * MOTOR_SIGNS)
        force = (thrust * [thruster.gain for thruster in spec.thrusters]) @ spec.allocation.T
    force[:, 2] -= spec.net_buoyancy
    starts, errors = np.arange(0, len(data) - 50, 50), []
    speed, mass = velocity[starts], np.diag(spec.mass_matrix)
    for row in range(50):
        for _ in range(20):
            drag = (np.array(spec.linear_drag) + spec.quadratic_drag * np.abs(speed)) * speed
            speed = speed + 0.005 * (force[starts + row] - drag) / mass
        errors.append(speed - velocity[starts + row + 1])
    return np.sqrt(np.mean(np.square(errors), axis=(0, 1)))


def main(folder: Path) -> None:
    published = load_vehicle("bluerov2_heavy")
    columns = read_yaml(Path(__file__).with_name("bluerov2_tank_columns.yaml"), Columns)
    january, february = (
        sorted(folder.glob("*-01-2024-*.csv")),
        sorted(folder.glob("*-02-2024-*.csv")),
    )
    began = time.process_time()
    fit = identify([read_recording(file, published, columns) for file in january], published)
    print(f"Fitted to {len(january)} runs in {time.process_time() - began:.0f} s of CPU")

    recordings = [read_recording(file, published, columns) for file in february]
    windows = windows_of(recordings, published, seconds=5.0)

    def coupled(spec: VehicleSpec) -> np.ndarray:
        errors = replay(windows, spec, np.zeros((len(february), 2))) - windows.measured
        return np.sqrt(np.nanmean(errors**2, axis=(0, 1)))

    def alone(spec: VehicleSpec, from_pwm: bool) -> np.ndarray:
        return np.sqrt(np.mean([each_axis_alone(spec, f, from_pwm) ** 2 for f in february], axis=0))

    print(f"{'':48}" + "".join(f"{name:>7}" for name in SCORED))
    for method, score in {
        "each axis alone, the data set's forces": lambda spec: alone(spec, from_pwm=False),
        "each axis alone, forces from outputs": lambda spec: alone(spec, from_pwm=True),
        "all six axes coupled": coupled,
    }.items():
        for name, spec in (("published", published), ("fitted", fit.vehicle)):
            errors = score(spec)[list(SCORED.values())]
            print(f"{method:39}{name:9}" + "".join(f"{error:7.3f}" for error in errors))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
