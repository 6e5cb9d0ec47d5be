import json
import subprocess
import sys
from pathlib import Path

import pytest

from mission import load_scenario
from mission.preview.review import review
from mission.preview.skill import check_skill
from mission.preview.text import describe
from vehicle import InputError

SHIPPED = sorted(Path(__file__).parents[3].joinpath("scenarios").glob("*.yaml"))
ASTRAY = """
    name: "<b>Pool</b> \\e[31m"
    vehicle: nessie
    limits: {fence: [[-3, -3], [-3, 9], [9, 9], [9, -3]]}
    mission:
      - dive: 2
      - goto: {north: 12, east: 4}
"""


@pytest.mark.parametrize("path", SHIPPED, ids=lambda path: path.stem)
def test_shipped_scenarios_pass(path):
    scenario = load_scenario(path)
    check_skill(scenario)
    assert describe(review(scenario)).splitlines()[-1].startswith("Passed")


def test_an_error_names_its_line_and_is_on_both_maps(divetree, write_file, tmp_path):
    done = divetree("check", write_file(ASTRAY).name, "--out", "map.html")
    assert done.returncode == 1
    assert "error: scenario.yaml:6: goto goes 3.00 m outside the fence" in done.stdout
    assert "! finding" in done.stdout
    assert "\x1b" not in done.stdout
    page = (tmp_path / "map.html").read_text()
    assert '"name":"Finding"' in page
    assert "<b>Pool" not in page


def test_json_is_one_object_and_nothing_heavy_is_imported(write_file):
    path = write_file(ASTRAY.replace("12", "6"))
    command = [sys.executable, "-X", "importtime", "-m", "mission.cli", "check", path, "--json"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    result = json.loads(done.stdout)
    assert (result["passed"], result["findings"], result["max_depth"]) == (True, [], 2)
    assert result["distance"] == pytest.approx(7.21)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert not imported & {"numba", "pybullet", "torch", "scipy", "plotly"}


def test_a_skill_that_does_not_fit_is_found_before_the_dive(write_file):
    path = write_file("vehicle: bluerov2\nskill: nessie\nmission: [surface]")
    with pytest.raises(InputError, match=r":2: .*does not fit"):
        check_skill(load_scenario(path))
