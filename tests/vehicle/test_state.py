import copy
from dataclasses import replace

import numpy as np
import pytest

from vehicle.navigation import Start
from vehicle.navigation.navigator import Navigator
from vehicle.spec import load_vehicle
from vehicle.state import MOTION_SIZE

FIELDS = "position", "attitude", "velocity", "acceleration"


@pytest.mark.parametrize("name", FIELDS)
def test_motion_follows_a_field_that_is_changed_or_replaced(name):
    state = Navigator(load_vehicle("nessie"), Start(depth=2)).state(0.0)
    replaced = replace(state, **{name: np.arange(len(getattr(state, name)))})
    for variant in replaced, copy.deepcopy(state), replace(state, estimate=None), state:
        getattr(variant, name)[1] += 7
        expected = np.concatenate([getattr(variant, field) for field in FIELDS])
        assert variant.get_motion()[:MOTION_SIZE].tolist() == expected.tolist()
