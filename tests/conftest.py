"""Fixtures that every package's tests may use."""

import os
import subprocess
import sys
import textwrap

import pytest
from hypothesis import settings

settings.register_profile("divetree", derandomize=True, deadline=None, database=None)
settings.load_profile("divetree")

# Tests run side by side, so each keeps to one thread.
for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
    os.environ.setdefault(variable, "1")


@pytest.fixture
def write_file(tmp_path):
    """Return a function that saves indented text in a fresh folder, and returns its path."""

    def write(text, name="scenario.yaml"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text).lstrip("\n"), encoding="utf-8")
        return path

    return write


@pytest.fixture
def divetree(tmp_path):
    """Return a function that runs the real command in a fresh folder, and captures its output."""

    def run(*arguments):
        command = [sys.executable, "-m", "mission.cli", *map(str, arguments)]
        return subprocess.run(
            command,
            cwd=tmp_path,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=600,
        )

    return run
