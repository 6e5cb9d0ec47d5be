import numpy as np
import pytest

from mission import load_scenario, run_scenario
from vehicle.controls import Controls
from vehicle.files import read_document, write_yaml


class Dive:
    """A flown scenario, tick by tick."""

    def __init__(self, scenario, summary, ticks):
        self.scenario, self.summary, self.ticks = scenario, summary, ticks
        self.events = [event for tick in ticks for event in tick.events]

    def during(self, step):
        return [tick for tick in self.ticks if tick.node.endswith(step)]

    def seconds(self, step):
        return len(self.during(step)) * self.scenario.spec.control_period

    def track(self, step=""):
        """Rows of navigated north, east and depth, and true heading in degrees."""
        ticks = self.during(step)
        return np.array([[*t.state.position, np.degrees(t.truth.attitude[2])] for t in ticks])

    def times(self, action):
        return [event.time for event in self.events if event.action == action]


@pytest.fixture
def fly(write_file):
    """Fly YAML in PyBullet: by default Nessie with the PID, from 2 m deep in 10 m of water.

    `operator` maps times to the names of requests.
    """

    def fly(text, operator=None, **options):
        path = write_file(text)
        defaults = {
            "vehicle": "nessie",
            "skill": "pid",
            "start": {"depth": 2},
            "world": {"depth": 10},
        }
        write_yaml(path, defaults | read_document(path).data)
        scenario, ticks, controls, requests = (
            load_scenario(path),
            [],
            Controls(),
            dict(operator or {}),
        )

        def operate(tick):
            ticks.append(tick)
            for time in [time for time in requests if time <= tick.state.time]:
                getattr(controls, requests.pop(time))()

        summary = run_scenario(scenario, controls=controls, observers=[operate], **options)
        return Dive(scenario, summary, ticks)

    return fly
