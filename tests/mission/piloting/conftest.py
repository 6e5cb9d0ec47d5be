from pathlib import Path

import numpy as np
import pytest

from mission import Scenario, run_scenario
from vehicle import load_vehicle

VEHICLE_DIRECTORY = Path(__file__).parents[3] / "scenarios" / "vehicles"


@pytest.fixture
def build_scenario():
    """Return a function that builds a scenario for the PID. `bearings` replaces the range beams."""

    def build(name, mission, bearings=(), **sections):
        path = VEHICLE_DIRECTORY / f"{name}.yaml"
        vehicle = load_vehicle(path if path.exists() else name).model_dump(exclude_unset=True)
        vehicle.setdefault("sensors", {})["ranges"] = {"bearings": bearings} if bearings else None
        data = {"vehicle": vehicle, "skill": "pid", "start": {"depth": 2}, "mission": mission}
        return Scenario.model_validate(data | sections)

    return build


@pytest.fixture
def run_dive():
    """Return a function that gives a dive's summary, and rows of its true position."""

    def run(scenario):
        ticks = []
        summary = run_scenario(scenario, observers=[ticks.append])
        return summary, np.array([tick.truth.position for tick in ticks])

    return run
