import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from physics.scene.world import World
from vehicle import InputError, load_vehicle
from vehicle.files import read_yaml
from vehicle.navigation import Start

OBSTACLES = """
depth: 6
tank: {north: [-10, 10], east: [-10, 10]}
obstacles:
  - cylinder: {north: 4, east: 4, radius: 0.5}
  - box: {north: -4, east: 0, length: 4, width: 1, heading: 90, top: 3}
  - wall: {path: [[0, 8], [5, 8], [5, 6]]}
  - pipe: {path: [[0, -5], [8, -5]], radius: 0.25}
"""


def read(tmp_path, text):
    (tmp_path / "world.yaml").write_text(text)
    return read_yaml(tmp_path / "world.yaml", World)


def test_footprints_outline_each_obstacle(tmp_path):
    footprints = read(tmp_path, OBSTACLES).footprints()
    assert [f.kind for f in footprints] == [
        "cylinder",
        "box",
        "wall",
        "wall",
        "pipe",
        *["tank"] * 4,
    ]
    box, pipe = footprints[1], footprints[4]
    assert (box.top, pipe.top) == (3, 5.5)
    assert box.covers(-4.4, 1.9)
    assert not box.covers(-4.6, 0)


def test_a_world_survives_being_saved(tmp_path):
    world = read(tmp_path, OBSTACLES)
    assert World.model_validate(world.model_dump(mode="json", exclude_unset=True)) == world


@pytest.mark.parametrize(
    ("start", "message"),
    [
        ({"depth": 5.9}, "in the bottom"),
        ({"north": 11.5}, "outside the tank"),
        ({"north": 4, "east": 4.2}, "inside a cylinder"),
        ({"north": -4, "depth": 3}, "inside a box"),
    ],
)
def test_a_start_out_of_the_water_is_refused(tmp_path, start, message):
    world, spec = read(tmp_path, OBSTACLES), load_vehicle("nessie")
    world.check_start(Start(north=-4, depth=2), spec)
    with pytest.raises(InputError, match=message):
        world.check_start(Start(**start), spec)


@pytest.mark.parametrize(
    ("text", "line", "message"),
    [
        ("depth: 5\nobstacles:\n  - cylnder: {north: 1}", 3, "'cylinder'"),
        ("obstacles:\n  - wall:\n      path:\n        - [1, 1]\n        - [1, 1]", 5, "twice"),
        ("grid:\n  spacing: 1\n  depths:\n    - [1, 2]\n    - [1, 2, 3]", 5, "3 depths"),
        ("grid: {spacing: 1, depths: [[1, 2], [1, 2]]}\nslope: {north: 1}", 2, "leave out `slope`"),
        ("current_profile:\n  - {depth: 5}\n  - {depth: 2}", 3, "downward"),
        ("depth: 5\ntank: {north: [6, -6], east: [0, 1]}", 2, "smaller"),
        ("depth: -5", 1, "0"),
    ],
)
def test_a_mistake_is_named_with_its_line(tmp_path, text, line, message):
    with pytest.raises(InputError, match=message) as error:
        read(tmp_path, text)
    assert error.value.line == line


@settings(derandomize=True, max_examples=30, deadline=None)
@given(st.floats(-20, 20), st.floats(-20, 20))
def test_a_grid_of_a_plane_is_that_plane_and_level_beyond_it(north, east):
    plane = World(depth=20, slope={"north": 0.5, "east": -0.25})
    lines = np.arange(-10, 11, 5.0)
    depths = plane.bottom_depth(lines[:, None], lines).tolist()
    grid = World(grid={"north": -10, "east": -10, "spacing": 5, "depths": depths})
    nearest = np.clip([north, east], -10, 10)
    assert grid.bottom_depth(north, east) == pytest.approx(plane.bottom_depth(*nearest))
