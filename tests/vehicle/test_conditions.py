import numpy as np
import pytest
from pydantic import ValidationError

from vehicle import VehicleState
from vehicle.conditions import Condition
from vehicle.state import Detection

STATE = VehicleState(
    time=60.0,
    position=np.array([3.0, 4.0, 2.0]),
    attitude=np.zeros(3),
    velocity=np.array([0.3, 0.4, 0, 0, 0, 0]),
    acceleration=np.zeros(6),
    battery=0.25,
    ranges=np.array([np.inf, 1.5]),
    detections=(Detection("buoy", (3.0, 0.0, 4.0)),),
)


@pytest.mark.parametrize(
    ("written", "holds"),
    [
        ({"depth": {"more_than": 1, "less_than": 3}}, True),
        ({"depth": {"more_than": 2}}, False),
        ({"time": {"more_than": 59}}, True),
        ({"battery": {"less_than": 0.3}}, True),
        ({"speed": {"more_than": 0.49, "less_than": 0.51}}, True),
        ({"altitude": {"less_than": 100}}, False),
        ({"clearance": {"less_than": 2}}, True),
        ({"near": {"north": 0, "east": 0, "radius": 5.1}}, True),
        ({"near": {"north": 0, "east": 0, "radius": 4.9}}, False),
        ({"inside": [[0, 0], [0, 9], [9, 9]]}, True),
        ({"inside": [[0, 0], [9, 0], [9, 9]]}, False),
        ("detected", True),
        ({"detected": "pipe"}, False),
        ({"detected": {"target": "buoy", "within": 4.9}}, False),
        ("leak", False),
        ({"leak": False}, True),
        ({"not": "leak"}, True),
        ({"any": ["leak", "detected"]}, True),
        ({"detected": "buoy", "depth": {"less_than": 1}}, False),
    ],
)
def test_a_condition_reads_the_state_and_survives_being_saved(written, holds):
    condition = Condition.model_validate(written)
    assert condition.holds(STATE) is holds
    assert Condition.model_validate(condition.written()) == condition


@pytest.mark.parametrize(
    "written",
    [
        "depth > 2",
        {"depth": {}},
        {"battery": {"less_than": 30}},
        {"time": {"more_than": 2, "less_than": 1}},
    ],
)
def test_text_and_impossible_bounds_are_refused(written):
    with pytest.raises(ValidationError):
        Condition.model_validate(written)
