"""What the benchmarks of whole commands share. It imports little: a child's peak memory is at least
its parent's."""

import json
import os
import subprocess
import sys
import tempfile
import time
from typing import NamedTuple

from vehicle.files import write_yaml

LAP = [{"goto": corner} for corner in ([8, 0], [8, 8], [0, 8], [0, 0])]


class Cost(NamedTuple):
    output: bytes
    seconds: float
    cpu: float  # seconds, of all threads and the processes that it waited for
    megabytes: float  # the peak of the largest process

    @property
    def result(self):
        return json.loads(self.output)


def python(*arguments, cwd=None):
    """Run a new interpreter, which may end in a failed check but not in an error."""
    started = time.perf_counter()
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
        words = [sys.executable, *map(str, arguments)]
        process = subprocess.Popen(words, stdout=output, stderr=errors, cwd=cwd)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        output.seek(0)
        errors.seek(0)
        printed = output.read()
        assert printed and os.waitstatus_to_exitcode(status) in (0, 1), errors.read().decode()
    return Cost(printed, seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def divetree(*arguments, cwd=None):
    return python("-m", "mission.cli", *arguments, cwd=cwd)


def laps(folder, seconds):
    """Write a Nessie mission that flies squares in a current for a given time."""
    squares = {"timeout": {"seconds": seconds, "do": [{"repeat": {"times": 10_000, "do": LAP}}]}}
    scenario = {
        "vehicle": "nessie",
        "start": {"depth": 2},
        "world": {"depth": 6, "current": {"east": 0.1}, "tracker": {}},
        "limits": {"max_depth": 4, "fence": [[-4, -4], [-4, 12], [12, 12], [12, -4]]},
        "mission": [{"fallback": [squares, "surface"]}],
    }
    write_yaml(folder / f"laps-{seconds}.yaml", scenario)
    return folder / f"laps-{seconds}.yaml"
