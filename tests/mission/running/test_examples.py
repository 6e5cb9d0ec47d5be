"""Every shipped scenario, and every example in the mission pages of the manual."""

import json
import re
from pathlib import Path

import jsonschema
import pytest
from pytest import approx

from mission import load_scenario, run_scenario
from mission.preview.review import review
from vehicle.files import read_document

ROOT = Path(__file__).parents[3]
SCENARIOS = sorted((ROOT / "scenarios").glob("*.yaml"))
SCHEMA = ROOT / "docs" / "scenario.schema.json"
EDITOR = jsonschema.Draft202012Validator(json.loads(SCHEMA.read_text()))


def blocks(page, language):
    text = (ROOT / "docs" / page).read_text()
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.DOTALL | re.MULTILINE)


def save_named(blocks, folder):
    """Save the blocks that begin with a comment holding their file's name, and return the paths."""
    paths = []
    for block in blocks:
        if name := re.match(r"# (\S+\.(yaml|py))\n", block):
            paths.append(folder / name[1])
            paths[-1].write_text(block)
    return paths


@pytest.mark.parametrize("path", SCENARIOS, ids=lambda path: path.stem)
def test_a_shipped_scenario_passes_its_checks_and_flies_as_expected(path):
    scenario = load_scenario(path)
    EDITOR.validate(read_document(path).data)
    checked = review(scenario)
    checked.refuse_errors()
    summary = run_scenario(scenario)
    assert (summary.unmet, summary.collisions) == ([], 0)
    assert summary.skill_share > 0.99
    assert summary.final.depth < 0.5
    if not scenario.faults:
        assert checked.duration == approx(summary.duration, rel=0.15)
        assert checked.energy == approx(summary.energy, rel=0.15)


@pytest.mark.parametrize("step", [{"dive": {"dpeth": 1}}, {"dive": -1}, {"hold": {}}])
def test_the_editor_schema_catches_mistakes(step):
    with pytest.raises(jsonschema.ValidationError):
        EDITOR.validate({"vehicle": "nessie", "mission": [step]})


def test_the_editor_schema_is_valid():
    EDITOR.check_schema(EDITOR.schema)


@pytest.mark.parametrize(
    ("options", "file"), [((), SCHEMA), (("--markdown",), ROOT / "docs" / "scenario-reference.md")]
)
def test_the_generated_reference_is_current(divetree, options, file):
    is_current = divetree("schema", *options).stdout == file.read_text()
    assert is_current, "run `make reference`"


@pytest.mark.parametrize("page", ["first-mission.md", "missions.md"])
def test_the_documented_scenarios_fly_as_expected(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    paths = save_named(blocks(page, "yaml"), tmp_path)
    scenarios = [path for path in paths if "\nmission:" in path.read_text()]
    assert scenarios
    for path in scenarios:
        assert run_scenario(path).unmet == [], path.name
    for code in blocks(page, "python"):
        exec(code, {})


def test_the_documented_plugin_adds_its_steps_and_condition(divetree, tmp_path):
    (plugin,) = save_named(blocks("extending.md", "python"), tmp_path)
    (scenario,) = save_named(blocks("extending.md", "yaml"), tmp_path)
    assert divetree("run", scenario).returncode == 2
    summary = json.loads(divetree("--plugin", plugin, "run", scenario, "--json").stdout)
    assert summary["outcome"] == "success"
    assert (summary["final"]["north"], summary["final"]["east"]) == approx((6, 0), abs=0.5)
    assert summary["distance"] > 9


def test_a_broken_plugin_is_reported_with_its_line(divetree, write_file):
    done = divetree("--plugin", write_file("import math\nmath.sqrt(-1)", "mine.py"), "schema")
    assert (done.returncode, "mine.py:2: ValueError" in done.stderr) == (2, True)
