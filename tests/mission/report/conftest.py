import copy
from pathlib import Path
from typing import NamedTuple

import pytest

from mission import Scenario, Summary, run_scenario
from vehicle.controls import Controls
from vehicle.interfaces import Tick
from vehicle.log.reader import DiveReader
from vehicle.log.writer import DiveLog

MARKUP = '</script><img src=x onerror="window.ran=1"><a href="x">A&B</a>'
FORMULA = '=HYPERLINK("x";1),2'


class Flown(NamedTuple):
    log: Path
    summary: Summary
    ticks: list[Tick]
    name: str = MARKUP
    note: str = FORMULA


@pytest.fixture(scope="session")
def flown(tmp_path_factory):
    """A short dive with awkward names, a payload, a pause, a note and one safety action."""
    scenario = Scenario.model_validate(
        {
            "name": MARKUP,
            "vehicle": "nessie",
            "skill": "pid",
            "seed": 3,
            "origin": {"lat": 55.9, "lon": -3.3},
            "world": {
                "depth": 6,
                "obstacles": [{"cylinder": {"north": 3, "east": 5, "radius": 1}}],
            },
            "limits": {"max_depth": 2, "fence": [[-4, -4], [-4, 8], [9, 8], [9, -4]]},
            "mission": [
                {
                    "sequence": {
                        "do": [{"dive": 1}, {"goto": {"north": 4, "east": 0, "label": MARKUP}}]
                    }
                },
                {"payload": {"output": "light", "value": 1}},
                {"velocity": {"heave": 0.12, "seconds": 12}},
                "surface",
            ],
        }
    )
    controls, ticks = Controls(), []
    requests = {150: controls.pause, 170: controls.resume, 180: lambda: controls.note(FORMULA)}

    def operate(tick):
        ticks.append(tick)
        if len(ticks) in requests:
            requests[len(ticks)]()

    summary = run_scenario(
        scenario, tmp_path_factory.mktemp("flown"), controls=controls, observers=[operate]
    )
    return Flown(summary.folder / "dive.mcap", summary, ticks)


@pytest.fixture
def relog(flown, tmp_path):
    """Return a function that logs those ticks again, with changes to them or to the header."""

    def write(change=lambda ticks: ticks, concluded=True, summary=(), **fields):
        header = DiveReader(flown.log).header.model_copy(update=fields)
        path = tmp_path / f"{len(list(tmp_path.iterdir()))}.mcap"
        with DiveLog(path, header) as log:
            for tick in change(copy.deepcopy(flown.ticks)):
                log(tick)
            if concluded:
                log.conclude(flown.summary.as_json() | dict(summary))
        return path

    return write
