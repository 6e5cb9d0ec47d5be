import os
import subprocess
import sys

import numpy as np
import pytest

from vehicle.binding import bind_arguments
from vehicle.compiled import compiled
from vehicle.frames import cross

USER = """
from constants import GAIN
from vehicle.compiled import compiled

@compiled
def scaled(value):
    return GAIN * value

print(scaled(1.0))
"""


@compiled
def multiply_in_place(values, factors):
    for index in range(len(values)):
        values[index] *= factors[index]


def printed(script, **environment):
    command, environment = [sys.executable, "-B", script], os.environ | environment
    return subprocess.run(command, env=environment, capture_output=True, text=True).stdout.strip()


def test_cached_code_follows_a_constant_from_another_file(write_file):
    script = write_file(USER, "user.py")
    for gain in ("2.0", "3.0"):
        write_file(f"GAIN = {gain}", "constants.py")
        assert printed(script) == gain


def test_code_compiles_where_no_cache_can_be_written(write_file):
    script, _ = write_file(USER, "user.py"), write_file("GAIN = 2.0", "constants.py")
    in_the_way = str(write_file("", "__pycache__"))
    assert printed(script, HOME=in_the_way, XDG_CACHE_HOME=in_the_way, NUMBA_CACHE_DIR="") == "2.0"


def test_compiled_sums_round_exactly_as_written():
    """Otherwise a dive flown while compiling differs from its replay."""
    for a, b in np.random.default_rng(0).normal(size=(50, 2, 3)).tolist():
        assert cross(tuple(a), tuple(b)) == cross.py_func(a, b)


def test_a_bound_function_writes_to_its_arrays_and_keeps_no_reference():
    matrix, factors = np.ones((2, 3)), np.arange(3.0)
    scale_column = bind_arguments(multiply_in_place, matrix[:, 1], examples=(factors,))
    reference_count = sys.getrefcount(factors)
    scale_column(factors)
    assert matrix.tolist() == [[1, 0, 1], [1, 1, 1]]
    assert sys.getrefcount(factors) == reference_count
    with pytest.raises(TypeError, match="expected a numpy array"):
        scale_column([1.0, 2.0])
