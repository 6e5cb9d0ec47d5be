import re
from pathlib import Path

import pytest

from mission import run_scenario
from physics.identification import Columns
from vehicle.files import read_yaml

ROOT = Path(__file__).parents[3]


def example(page, language):
    text = (ROOT / "docs" / page).read_text()
    return re.search(rf"^```{language}\n(.*?)^```", text, re.DOTALL | re.MULTILINE)[1]


@pytest.mark.parametrize("page", ["simulator.md", "navigation.md"])
def test_the_python_example_holds_its_own_assertion(page):
    exec(example(page, "python"), {})


def test_the_harbour_is_flown_without_contact(write_file):
    dive = run_scenario(write_file(example("simulator.md", "yaml")))
    assert (dive.outcome, dive.collisions) == ("success", 0)


def test_the_documented_mapping_is_the_one_that_the_benchmark_uses(write_file):
    documented = read_yaml(write_file(example("identification.md", "yaml")), Columns)
    assert documented == read_yaml(ROOT / "benchmarks" / "bluerov2_tank_columns.yaml", Columns)
