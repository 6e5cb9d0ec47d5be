import json
import shutil
import subprocess
import sys

import pytest

from mission import run_scenario
from physics.scene import bullet
from vehicle import InputError


@pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a display")
@pytest.mark.parametrize(("seconds", "cause"), [(600, "needs a display"), (0, "did not open")])
def test_a_window_that_cannot_open_is_an_error_and_no_hang(monkeypatch, seconds, cause):
    monkeypatch.delenv("DISPLAY", raising=False)
    monkeypatch.setattr(bullet, "OPENING_TIME", seconds)
    with pytest.raises(InputError, match=cause):
        bullet.connect(gui=True)


@pytest.mark.skipif(not shutil.which("xvfb-run"), reason="it needs Xvfb's virtual screen")
def test_a_dive_in_the_window_is_the_same_dive(write_file, tmp_path):
    scenario = write_file("vehicle: nessie\nmission: [{dive: 1}]")
    command = [sys.executable, "-m", "mission.cli", "run", scenario, "--gui", "--speed", "100"]
    command += ["--json", "--out", tmp_path / "dive"]
    done = subprocess.run(["xvfb-run", "--auto-servernum", *command], capture_output=True)
    assert json.loads(done.stdout)["final"] == run_scenario(scenario).as_json()["final"]
