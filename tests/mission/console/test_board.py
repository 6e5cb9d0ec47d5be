import math
import time

import numpy as np
import pytest

from mission.console import board as board_module
from mission.console.pace import Pace
from vehicle.errors import InputError
from vehicle.interfaces import Event
from vehicle.navigation.estimate import HEALTH, NEVER, RANGES, Estimate
from vehicle.navigation.samples import Sensor, SensorHealth


def test_trouble_stands_out(new_board, new_tick):
    board = new_board()
    low = Event(61.0, "safety", "battery", "return", 0.1, 0.2)
    board(new_tick())
    board(new_tick(61, (0, 0, 4.5), events=(low,), velocity_age=9, leak=True, battery=0.1))
    view = board.view()

    alarms = {item.name: item.text for item in view.health + view.gauges if item.level == "bad"}
    assert alarms == {"DVL": "9 s old", "Hull": "LEAK", "Depth": "4.50 m", "Battery": "10 %"}
    assert ("Log", "none", "warning") in view.health
    assert view.events == [("1:01", "battery: return (charge 10 %, limit 20 %)", "bad")]
    assert (view.clock, view.done, view.left, view.stale) == ("1:01", 0.25, "1:30", "")


def test_each_sensor_shows_the_estimators_assessment(new_board, new_tick):
    row = np.zeros(RANGES)
    row[HEALTH + Sensor.ATTITUDE] = SensorHealth.HEALTHY
    row[HEALTH + Sensor.DEPTH] = SensorHealth.STUCK
    row[HEALTH + Sensor.ALTITUDE] = SensorHealth.LATE
    row[HEALTH + Sensor.RANGES] = SensorHealth.SILENT
    board = new_board()
    board(new_tick(estimate=Estimate(row), velocity_age=NEVER, ranges=np.ones(10), ranges_age=4))

    assert board.view().health[1:-2] == [
        ("Attitude", "OK", "good"),
        ("Accelerometer", "no data", "warning"),
        ("Depth", "STUCK", "bad"),
        ("DVL", "no data", "bad"),
        ("Altitude", "late", "warning"),
        ("Sonar", "4 s old", "bad"),
    ]


def test_a_silent_vehicle_or_loop_makes_the_view_stale(new_board, new_tick, monkeypatch):
    board = new_board()
    board(new_tick(link_age=5))
    assert "vehicle for 5 s" in board.view().stale
    board(new_tick())
    monkeypatch.setattr(board_module, "STALE_AFTER", 0.0)
    assert "loop has been silent" in board.view().stale


def test_after_a_takeover_the_pilot_is_flying(new_board, new_tick):
    board = new_board()
    board(new_tick(takeover="sticks"))
    board.conclude("aborted", "takeover: sticks")
    assert board.view().controller.text == "The pilot"


def test_in_a_shadow_dive_the_pid_is_flying(new_board, new_tick):
    board = new_board()
    board(new_tick())
    assert board.view().controller.text == "Learned skill"
    board.header.options["shadow"] = True
    assert board.view().controller.text == "PID"


def test_a_view_stays_small_however_long_the_mission(new_board, new_tick):
    board = new_board(steps=10_000)
    for second in range(10_000):
        board(new_tick(second, (second, 0, 2), f"1 all/{second // 2} goto"))
    board(new_tick(10_000, (math.nan, 0, 2), "paused"))
    view = board.view()

    assert len(view.track) <= 3000 and len(view.steps) < 50 and len(view.profile) <= 360
    assert view.track[0] == (0, 0) and view.track[-1][0] > 9990
    assert view.steps[0] == ("Test", 0, "parent") and ("leg 4999", 1, "running") in view.steps


def test_pace_holds_a_simulation_back(new_tick):
    pace, started = Pace(10), time.monotonic()
    for number in range(21):
        pace(new_tick(number / 10))
    assert time.monotonic() - started >= 0.199
    for speed in (0, -1, math.nan, math.inf):
        with pytest.raises(InputError, match="multiple of real time"):
            Pace(speed)
