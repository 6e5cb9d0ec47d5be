"""Whole missions with `avoid: true`."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from mission import Scenario, load_scenario, run_scenario
from mission.preview.skill import check_skill
from skills.loading import SHIPPED
from vehicle import InputError, load_vehicle
from vehicle.files import write_yaml

WALL = {"wall": {"path": [[6, -2.5], [6, 2]]}}
GOTO = {"goto": {"north": 16, "east": 0, "avoid": True}}


def fly(vehicle="nessie", mission=(GOTO,), obstacles=(WALL,), **rest):
    track, notes = [], []

    def observe(tick):
        track.append(tick.truth.position)
        notes.extend(event.action for event in tick.events if event.cause == "obstacle")

    world = {"depth": 6, "obstacles": list(obstacles)}
    written = {"vehicle": vehicle, "start": {"depth": 2}, "world": world, "mission": list(mission)}
    summary = run_scenario(Scenario.model_validate(written | rest), observers=[observe])
    return summary, np.array(track), notes


@pytest.mark.parametrize("vehicle", ["nessie", "bluerov2", "bluerov2_heavy"])
def test_a_transit_goes_round_a_wall_at_its_depth_and_rejoins_its_line(vehicle):
    summary, track, notes = fly(vehicle)
    assert (summary.outcome, summary.collisions) == ("success", 0)
    assert (notes[0], notes[-1]) == ("avoiding", "rejoining")
    assert np.abs(track[track[:, 0] > 14, 1]).max() < 0.4
    assert np.abs(track[:, 2] - 2).max() < 0.3


def test_the_detour_takes_the_side_that_the_fence_allows():
    summary, track, _ = fly(limits={"fence": [[-3, -9], [-3, 3.5], [20, 3.5], [20, -9]]})
    assert summary.outcome == "success"
    assert track[:, 1].min() < -3


def test_a_waypoint_inside_an_obstacle_is_passed_by():
    path = {"path": {"waypoints": [[6, 0], [14, 0]], "avoid": True}}
    pile = {"cylinder": {"north": 6, "east": 0, "radius": 0.8}}
    summary, _, _ = fly(mission=[path], obstacles=[pile])
    assert (summary.outcome, summary.collisions) == ("success", 0)


def test_a_goal_inside_an_obstacle_fails_its_step_without_contact():
    summary, _, _ = fly(mission=[{"goto": {"north": 6, "east": 0, "avoid": True}}])
    assert (summary.outcome, summary.collisions) == ("failure", 0)
    assert "no headway" in summary.reason


def test_in_open_water_avoid_changes_nothing():
    flights = [
        fly(mission=[{"goto": {"north": 3, "east": 1, "avoid": on}}], obstacles=[])
        for on in (True, False)
    ]
    assert np.array_equal(flights[0][1], flights[1][1])


def test_a_vehicle_of_ones_own_has_to_name_an_avoidance_skill(write_file, tmp_path):
    write_yaml(
        tmp_path / "mine.yaml", load_vehicle("nessie").model_dump(mode="json") | {"name": "mine"}
    )
    text = "vehicle: mine.yaml\nskill: pid\nmission:\n  - goto: {north: 5, east: 0, avoid: true}\n"
    with pytest.raises(InputError, match=r"scenario.yaml:4: no avoidance skill ships for 'mine'"):
        check_skill(load_scenario(write_file(text)))
    check_skill(load_scenario(write_file(f"{text}avoidance: {SHIPPED / 'nessie'}\n")))


def test_the_documented_scenario_flies_without_torch(write_file):
    page = (Path(__file__).parents[3] / "docs" / "avoidance.md").read_text()
    path = write_file(re.search(r"```yaml\n(# pile.yaml.*?)```", page, re.DOTALL)[1])
    code = "import sys, mission; print(mission.run_scenario(sys.argv[1]).outcome, *sys.modules)"
    done = subprocess.run([sys.executable, "-c", code, path], capture_output=True, text=True)
    outcome, *modules = done.stdout.split()
    assert (outcome, "torch" in modules) == ("success", False)
