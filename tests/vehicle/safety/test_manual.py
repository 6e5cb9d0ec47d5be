"""The examples of docs/safety.md."""

import re
from pathlib import Path

from mission import run_scenario

PAGE = (Path(__file__).parents[3] / "docs" / "safety.md").read_text(encoding="utf-8")


def example(language):
    return re.search(rf"^```{language}\n(.*?)^```", PAGE, re.DOTALL | re.MULTILINE)[1]


def test_the_scenario_ends_as_it_expects(write_file):
    summary = run_scenario(write_file(example("yaml")))
    assert summary.unmet == [] and summary.final.depth < 0.3


def test_the_wrapper_keeps_full_thrust_off_the_walls():
    names = {}
    exec(example("python"), names)
    supervised = names["env"].supervised
    assert supervised.interventions > 0 and supervised.contacts == 0
