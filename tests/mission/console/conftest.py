import numpy as np
import pytest

from mission.console.board import Board
from vehicle import VehicleState, load_vehicle
from vehicle.controls import Controls
from vehicle.interfaces import Tick
from vehicle.log.header import Header, Plan, Step


@pytest.fixture(scope="module")
def controls():
    return Controls()


@pytest.fixture(scope="module")
def new_board(controls):
    """Return a function that makes a board for a mission of one sequence of many steps."""

    def make(steps=3, name="Test"):
        legs = [Step(path=f"1 all/{n} goto", label=f"leg {n}", level=1) for n in range(steps)]
        plan = Plan(steps=[Step(path="1 all", label=name), *legs], max_depth=4)
        header = Header(name=name, simulated=False, vehicle=load_vehicle("nessie"), plan=plan)
        return Board(header, controls, lambda: (0.25, 90.0))

    return make


@pytest.fixture(scope="session")
def new_tick():
    def make(time=0.0, position=(0, 0, 2), node="1 all/0 goto", events=(), **fields):
        six = np.zeros(6)
        state = VehicleState(time, np.array(position, float), np.zeros(3), six, six, **fields)
        return Tick(state, None, six, six, six, "skill", node, events)

    return make
