from pathlib import Path
from types import SimpleNamespace

import pytest

from mission import load_scenario
from mission.importing.converting import import_plan
from vehicle.files import read_document


@pytest.fixture(scope="session")
def plans():
    return Path(__file__).with_name("plans")


@pytest.fixture(scope="session")
def convert(tmp_path_factory):
    """Return a function that imports a file, text or bytes, and reads the scenario back."""
    folder = tmp_path_factory.mktemp("import")

    def run(plan, name="plan.txt", vehicle="bluerov2", **choices):
        if not isinstance(plan, Path):
            content, plan = plan if isinstance(plan, bytes) else plan.encode(), folder / name
            plan.write_bytes(content)
        out = folder / "scenario.yaml"
        imported = import_plan(plan, vehicle, out, replace=True, **choices)
        scenario = load_scenario(out)
        paths = [step for step in scenario.mission if step.key == "path"]
        return SimpleNamespace(
            scenario=scenario,
            data=read_document(out).data,
            points=[(point.north, point.east) for path in paths for point in path.waypoints],
            depths=[
                path.depth if point.depth is None else point.depth
                for path in paths
                for point in path.waypoints
            ],
            steps=[step.key for step in scenario.mission],
            readings="\n".join(imported.readings),
            dropped="\n".join(imported.dropped),
            review=imported.review,
        )

    return run
