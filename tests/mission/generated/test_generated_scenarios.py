import importlib
from pathlib import Path

import pytest


@pytest.fixture(scope="module")
def benchmark():
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(Path(__file__).parents[3] / "benchmarks")
        yield importlib.import_module("generated_scenarios")


# Fixed seeds: up to 1 % of dives may fail, and Hypothesis draws anew whenever any source changes.
@pytest.mark.parametrize("seed", range(12))
def test_a_generated_scenario_runs_as_check_predicts(benchmark, seed):
    result = benchmark.evaluate_seed(seed)
    assert not (result.is_unrecoverable or result.is_contradicted or result.is_endless), result
    if result.passed and not result.has_faults:
        assert result.succeeded and not result.has_contact, result
