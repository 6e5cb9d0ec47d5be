import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from physics.model.dynamics import Dynamics, motion_of
from vehicle import load_vehicle
from vehicle.state import AXES

HEAVY = load_vehicle("bluerov2_heavy")


@pytest.fixture(scope="session")
def true_heavy():
    thrusters = [
        t.model_copy(update={"gain": 0.7 if t.name == "motor_3" else 1.0}) for t in HEAVY.thrusters
    ]
    changes = {
        "quadratic_drag": tuple(1.6 * drag for drag in HEAVY.quadratic_drag),
        "buoyancy": HEAVY.buoyancy + 3,
        "centre_of_buoyancy": (0.004, 0.0, -0.02),
        "thrusters": thrusters,
    }
    return HEAVY.model_copy(update=changes)


@pytest.fixture(scope="session")
def record(true_heavy):
    """Return the columns of a noisy dive of random commands, as `divetree export` names them."""

    def record(seconds=50, driven=range(8), current=(0, 0, 0)):
        rng, model, rows = np.random.default_rng(1), Dynamics(true_heavy), []
        model.place(slice(None), motion_of(np.array([0, 0, 20.0]), np.zeros(3)))
        model.hulls["current"] = current
        for tick in range(round(seconds / model.period)):
            if tick % 20 == 0:
                commands = rng.uniform(-0.4, 0.4, (1, 8)) * np.isin(np.arange(8), driven)
            motion = model.motion[0].copy()
            attitude = np.degrees(Rotation.from_quat(motion[3:7]).as_euler("xyz"))
            velocity = (motion[7:] + rng.normal(0, 0.005, 6)) * np.repeat([1, np.degrees(1)], 3)
            rows.append(
                [tick * model.period, *motion[:3], *attitude, *velocity, *model.drive(commands)[0]]
            )
            model.advance()
        names = ["time", "north", "east", "depth", "roll", "pitch", "heading", *AXES]
        names += [f"command_{thruster.name}" for thruster in HEAVY.thrusters]
        return dict(zip(names, np.round(rows, 5).T.copy(), strict=True))

    return record


@pytest.fixture
def write_csv(tmp_path):
    def write_csv(columns, name="dive.csv"):
        rows = (",".join(map(str, row)) for row in zip(*columns.values(), strict=True))
        (tmp_path / name).write_text("\n".join([",".join(columns), *rows]) + "\n")
        return tmp_path / name

    return write_csv
