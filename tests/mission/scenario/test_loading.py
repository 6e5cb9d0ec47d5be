import cmath
import contextlib
import json
import math
import pickle
import shutil

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pymap3d.vincenty import vreckon

from mission import Scenario, load_scenario
from mission.steps import Step
from mission.tree.mission import MissionTree
from vehicle import InputError, load_vehicle
from vehicle.files import read_document, write_yaml
from vehicle.spec.loading import vehicle_path

HEAD = "vehicle: nessie\nmission:\n  - dive: 1\n"


def refusal(path):
    with pytest.raises(InputError) as error:
        load_scenario(path)
    return error.value


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("  - gotoo: {north: 1, east: 1}", 4, "unknown step 'gotoo'. Did you mean 'goto'?"),
        ("  - surfce", 4, "Did you mean 'surface'?"),
        ("  - goto:\n      north: 1\n      east: 2\n      sped: 1", 7, "Did you mean 'speed'?"),
        ("  - goto:\n    north: 1", 5, "indent it further"),
        ("  - goto: {north: 1}", 4, "goto needs 'east'"),
        ("  - goto: {north: far, east: 1}", 4, "goto.north must be a number, not the text 'far'"),
        ("  - goto: {north: 1, east: 1, heading: 400}", 4, "at most 360"),
        ("  - goto: [1, 2, -3]", 4, "depth cannot be negative"),
        ("  - dive: {depth: -2}", 4, "dive.depth cannot be negative"),
        ("  - dive: {depth: .nan}", 4, "NaN"),
        ("  - dive: {depth: 1, depth: 2}", 4, "duplicate key 'depth'"),
        ("  - dive:\n      depth: 1\n      altitude: 2", 6, "depth or altitude, not both"),
        ("  - dive", 4, "give a depth or an altitude"),
        ("  - 7", 4, "expected a step"),
        ("  -", 4, "expected a step"),
        ("  - repeat: {times: 0, do: [surface]}", 4, "at least 1"),
        ("  - sequence: []", 4, "at least 1"),
        ("  - fallback:\n      - sequence:\n          - hold: {secs: 1}", 6, "'seconds'"),
        ("  - path:\n      - [0, 0]\n      - [1, x]", 6, "must be a number"),
        ("  - goto: {lat: 5, lon: 5}", 4, "need the scenario's `origin"),
        ("  - goto: {lat: -3, lon: 56}\norigin: {lat: 56, lon: -3}", 4, "swapped"),
        (
            "  - lawnmower: {spacing: 1, area: [[0, 0], [1, 1], [0, 1], [1, 0]]}",
            4,
            "crosses itself",
        ),
        ("  - lawnmower: {spacing: 0.05, area: [[0, 0], [0, 9000], [9000, 0]]}", 4, "10,000 lines"),
        ("  - gripper: open", 4, "unknown payload of nessie 'gripper'"),
        ("  - light: dim", 4, "unknown setting 'dim'"),
        ("  - require: depth > 2", 4, "unknown condition"),
        ("  - monitor: leak", 4, "put it in the `monitors`"),
        ("  - parallel:\n      do: [surface]\n      monitors:\n        - dive: 1", 7, "steers"),
        ("limtis: {}", 4, "Did you mean 'limits'?"),
        ("skill: PDI", 4, "Did you mean 'pid'?"),
        ("expect:\n  events: [leek]", 5, "Did you mean 'leak'?"),
        ("world: {depth: 2}\nstart: {depth: 5}", 5, "bottom"),
        ("faults:\n  - leak: {at: 1}\n  - thruster_loss: {thruster: 9}", 6, "thrusters, not 9"),
    ],
)
def test_bad_input_is_refused_with_its_line_and_cause(write_file, text, line, cause):
    error = refusal(write_file(HEAD + text))
    assert (error.line, cause in error.cause) == (line, True), str(error)


def test_a_vehicle_is_named_or_found_beside_the_scenario(write_file, tmp_path):
    assert "Did you mean 'nessie'?" in str(
        refusal(write_file("vehicle: nesie\nmission: [surface]"))
    )
    path = write_file("mission: [surface]\nvehicle: ../mine.yaml", "dives/today.yaml")
    assert (refusal(path).path, refusal(path).line) == (path, 2)
    shutil.copy(vehicle_path("bluerov2"), tmp_path / "mine.yaml")
    scenario = load_scenario(path)
    assert (scenario.name, scenario.spec.name) == ("today", "bluerov2")


@pytest.mark.parametrize(
    ("step", "cause"),
    [
        ("goto: {north: 1, east: 1, avoid: true}", "avoid needs range sensors"),
        ("follow_wall: {length: 5}", "sensors.ranges"),
        ("gps_fix", "sensors.gps"),
        ("wait_until: {not: detected}", "sensors.detector"),
    ],
)
def test_a_step_is_refused_on_a_vehicle_without_its_sensor(write_file, tmp_path, step, cause):
    write_yaml(
        tmp_path / "blind.yaml", read_document(vehicle_path("nessie")).data | {"sensors": {}}
    )
    error = refusal(write_file(f"vehicle: blind.yaml\nmission:\n  - {step}"))
    assert (error.line, cause in error.cause) == (3, True)


LIBRARY = """
    vehicle: nessie
    limits: {max_depth: 4, min_altitude: 1}
    subtrees:
      visit:
        parameters: {at: , seconds: 5}
        do:
          - goto: $at
          - photograph: {seconds: $seconds}
      photograph:
        parameters: [seconds]
        do: [{camera: {seconds: $seconds}}]
      finish: [{include: ending.yaml}]
"""


def test_subtrees_and_included_files_become_plain_steps(write_file):
    write_file(LIBRARY, "site/library.yaml")
    write_file("[return_home, surface]", "site/ending.yaml")
    scenario = load_scenario(
        write_file("""
            include: site/library.yaml
            limits: {max_depth: 3}
            mission: [{visit: {at: [1, 2]}}, {visit: {at: [3, 4], seconds: 9}}, finish]
        """)
    )
    assert [node.label for node in scenario.outline.descendants()] == [
        *("visit", "goto north 1, east 2", "photograph", "camera 1 for 5 s"),
        *("visit", "goto north 3, east 4", "photograph", "camera 1 for 9 s"),
        *("finish", "ending", "return_home", "surface"),
    ]
    assert (scenario.limits.max_depth, scenario.limits.min_altitude) == (3, 1)
    assert Scenario.model_validate(scenario.written()).mission == scenario.mission
    assert pickle.loads(pickle.dumps(scenario)).mission == scenario.mission


@pytest.mark.parametrize(
    ("step", "file", "line", "cause"),
    [
        ("visit: {at: [1, 2], seconds: -1}", "scenario.yaml", 3, "more than 0"),
        ("visit: {seconds: 1}", "scenario.yaml", 3, "visit needs 'at'"),
        ("visit: {at: [1, 2], second: 1}", "scenario.yaml", 3, "Did you mean 'seconds'?"),
        ("vist", "scenario.yaml", 3, "Did you mean 'visit'?"),
        ("finish", "ending.yaml", 2, "cannot be negative"),
        ("include: none.yaml", "scenario.yaml", 3, "No such file"),
        ("include: loop.yaml", "loop.yaml", 1, "includes itself"),
        ("again\nsubtrees: {again: [again]}", "scenario.yaml", 4, "calls itself"),
        ("odd\nsubtrees: {odd: [{dive: $deep}]}", "scenario.yaml", 4, "unknown parameter 'deep'"),
        ("surface\nsubtrees: {dive: [surface]}", "scenario.yaml", 4, "taken"),
    ],
)
def test_an_error_points_at_the_file_where_the_value_was_written(
    write_file, step, file, line, cause
):
    write_file(LIBRARY, "library.yaml")
    write_file("- surface\n- dive: -1", "ending.yaml")
    write_file("- include: loop.yaml", "loop.yaml")
    error = refusal(write_file(f"include: library.yaml\nmission:\n  - {step}"))
    assert (error.path.name, error.line, cause in error.cause) == (file, line, True), str(error)


def test_subtrees_cannot_expand_without_bound(write_file):
    rows = ["  s0: [surface]", *(f"  s{n}: [s{n - 1}, s{n - 1}]" for n in range(1, 25))]
    path = write_file("vehicle: nessie\nmission: [s24]\nsubtrees:\n" + "\n".join(rows))
    assert "expand to more than" in refusal(path).cause


NESSIE = load_vehicle("nessie")
KEYS = sorted({name for step in Step.members.values() for name in step.model_fields})
NAMES = st.sampled_from(sorted(Step.members))
VALUES = st.recursive(
    NAMES | st.sampled_from([0, 1, 2.5, -1, 1e18, True, None, "leak", "$x", [0, 0], [3, 4]]),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(NAMES | st.sampled_from(KEYS), inner, max_size=3)
    ),
    max_leaves=6,
)


@settings(max_examples=150)
@given(NAMES, VALUES)
def test_any_step_is_refused_plainly_or_can_be_planned_and_built(tmp_path_factory, name, value):
    path = tmp_path_factory.getbasetemp() / "generated.yaml"
    write_yaml(path, {"vehicle": "nessie", "mission": [{name: value}]})
    with contextlib.suppress(InputError):
        assert MissionTree(load_scenario(path)).route.seconds >= 0


@settings(max_examples=40)
@given(st.floats(-80, 80), st.floats(-180, 180), st.floats(0, 360), st.floats(1, 5000))
def test_a_geographic_position_lies_at_its_geodesic_range_and_bearing(lat, lon, bearing, metres):
    there = [float(angle) for angle in vreckon(lat, lon, metres, bearing)]
    goto = {"lat": there[0], "lon": (there[1] + 180) % 360 - 180}
    data = {"vehicle": NESSIE, "origin": {"lat": lat, "lon": lon}, "mission": [{"goto": goto}]}
    (step,) = Scenario.model_validate(data).mission
    assert abs(complex(step.north, step.east) - cmath.rect(metres, math.radians(bearing))) < 0.01


PLACES = st.fixed_dictionaries({"north": st.floats(-50, 50), "east": st.integers(-50, 50)})
STEPS = st.recursive(
    PLACES.map(lambda place: {"goto": place}) | st.sampled_from(["surface", {"dive": 2.5}]),
    lambda step: st.lists(step, min_size=1, max_size=3).map(
        lambda steps: {"retry": {"times": 2, "do": steps}}
    ),
    max_leaves=5,
)


@settings(max_examples=25)
@given(st.lists(STEPS, min_size=1, max_size=3))
def test_a_mission_is_the_same_however_it_is_written(tmp_path_factory, steps):
    path = tmp_path_factory.getbasetemp() / "written.yaml"
    data = {"vehicle": "nessie", "mission": steps}
    write_yaml(path, data)
    scenario = load_scenario(path)
    path.write_text(json.dumps(data, indent=3).upper(), "utf-8-sig", newline="\r\n")
    assert load_scenario(path).mission == scenario.mission
    assert Scenario.model_validate(scenario.written()).mission == scenario.mission


def test_a_copy_takes_another_vehicle_and_refuses_a_misspelt_key():
    scenario = Scenario.model_validate({"vehicle": NESSIE, "mission": [{"goto": [9, 0]}]})
    seconds = scenario.route.seconds
    assert scenario.changed(vehicle="bluerov2").route.seconds < seconds
    with pytest.raises(InputError, match="Did you mean 'seed'"):
        scenario.changed(sed=1)


def test_a_copy_refuses_a_vehicle_that_cannot_fly_its_mission(write_file):
    search = "spiral: {radius: 5, spacing: 2, until: detected}"
    scenario = load_scenario(write_file(f"vehicle: nessie\nmission:\n  - {search}\n"))
    sensors = scenario.spec.sensors.model_copy(update={"detector": None})
    with pytest.raises(InputError, match=r":3.*needs `sensors.detector`"):
        scenario.changed(vehicle=scenario.spec.model_copy(update={"sensors": sensors}))
