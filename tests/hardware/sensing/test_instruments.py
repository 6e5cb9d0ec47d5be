import json
import math
import socket
import threading
import time

import pytest

from hardware.link import Navigation
from hardware.sensing.checks import check_sensors
from hardware.sensing.instruments import Instruments
from hardware.sensing.waterlinked import WaterLinked, WaterLinkedDvl
from hardware.timing import Metronome, RemoteClock, wait_until
from vehicle import InputError, load_vehicle
from vehicle.files.places import LatLon
from vehicle.navigation import Start
from vehicle.navigation.samples import SAMPLE_SENSOR, SAMPLE_VALUES, Sensor

SPEC = load_vehicle("bluerov2_heavy")
REPORT = {
    "type": "velocity",
    "vx": 0.3,
    "vy": 0.0,
    "vz": 0.0,
    "fom": 0.002,
    "altitude": 2.0,
    "velocity_valid": True,
    "status": 0,
    "time_of_validity": 1_700_000_000_000_000,
    "time_of_transmission": 1_700_000_000_150_000,
}


def instruments_with(start=None, origin=None, **navigation):
    return Instruments(SPEC, start or Start(), Navigation(**navigation), origin)


def turn(instruments, compass, rate, seconds=1.0):
    began = time.monotonic() - seconds
    for step in range(51):
        share = step / 50
        instruments.attitude((0, 0, math.radians(compass(share))), (0, 0, rate), began + share)
    return math.degrees(instruments.state().attitude[2])


def dvl_with(instruments, **settings):
    return WaterLinkedDvl(WaterLinked(**{"host": "127.0.0.1"} | settings), instruments)


def test_declination_is_added_and_alignment_makes_the_launch_heading_the_scenarios():
    assert turn(instruments_with(declination=-7), lambda _: 100, 0) == pytest.approx(93)
    aligned = instruments_with(Start(heading=90), align=True, declination=-7)
    assert turn(aligned, lambda share: 170 + 20 * share, 0) == pytest.approx(110)


def test_a_gyro_heading_ignores_a_compass_that_steel_pulls_round():
    heading = turn(
        instruments_with(heading="gyro"), lambda share: 40 - 90 * share, math.radians(10)
    )
    assert heading == pytest.approx(10)


def test_waiting_to_arm_without_bottom_lock_does_not_lose_the_vehicle(monkeypatch):
    now = [100.0]
    clock = type("Clock", (), {"monotonic": lambda: now[0]})
    monkeypatch.setattr("hardware.sensing.instruments.time", clock)
    instruments = instruments_with(Start(north=3))
    for _ in range(3):
        now[0] += 200
        state = instruments.state()
    assert (state.position[0], state.position_uncertainty) == (3, 0)
    instruments.launch()
    now[0] += 10
    assert instruments.state().position_uncertainty > 1


def test_a_geographic_scenario_cannot_be_turned():
    with pytest.raises(InputError, match="true north"):
        instruments_with(origin=LatLon(lat=55, lon=-3), align=True)


def test_a_first_fix_far_from_the_start_places_the_launch_in_the_aligned_frame():
    instruments = instruments_with(align=True, fixes={"origin": {"lat": 0, "lon": 0}})
    turn(instruments, lambda _: 90, 0)
    instruments.geographic_fix(0, 0.0003)
    assert instruments.state().position[:2] == pytest.approx((33.4, 0), abs=0.1)


@pytest.mark.parametrize(
    ("depth", "status"), [(0, "ok"), (2.1, "ok"), (1, "failure"), (-0.6, "failure")]
)
def test_depth_must_read_the_surface_or_the_start(depth, status):
    instruments = instruments_with(Start(depth=2))
    turn(instruments, lambda _: 0, 0)
    instruments.depth(depth)
    assert {found.subject: found.status for found in check_sensors(instruments)}[
        "depth zero"
    ] == status


def test_a_dvl_report_is_turned_moved_to_the_origin_and_aged():
    instruments = instruments_with()
    turn(instruments, lambda _: 0, 0.5)
    dvl = dvl_with(instruments, rotation=(0, 0, 90), offset=(-0.2, 0, 0.25))
    arrival = time.monotonic()
    dvl.take(json.dumps(REPORT).encode(), arrival)
    state = instruments.state()
    # Its x points to starboard, and turning to starboard swings the stern to port.
    assert state.velocity[:3] == pytest.approx((0, 0.3 + 0.1, 0), abs=0.01)
    assert state.altitude == pytest.approx(2.25)
    assert 0.149 < state.velocity_age < 0.151 + time.monotonic() - arrival


@pytest.mark.parametrize(
    ("changes", "used"),
    [
        ({"velocity_valid": False, "vx": 0, "altitude": -1}, False),
        ({"type": "velocity_water"}, False),
        ({"fom": 2.7}, False),
        ({"fom": math.nan}, False),
        ({"vx": math.nan, "altitude": math.nan}, False),
        ({"type": None, "time_of_validity": None, "time_of_transmission": None}, True),
    ],
)
def test_only_valid_velocity_over_the_bottom_is_used(changes, used):
    instruments = instruments_with()
    report = {key: value for key, value in (REPORT | changes).items() if value is not None}
    dvl_with(instruments).take(json.dumps(report).encode(), time.monotonic())
    state = instruments.state()
    assert (state.velocity_age < 10, state.altitude is not None) == (used, used)


def test_the_dvl_reader_joins_split_lines_and_reconnects_after_silence(monkeypatch):
    monkeypatch.setattr("hardware.sensing.waterlinked.SILENCE", 0.6)
    instruments, closing = instruments_with(), threading.Event()
    line = json.dumps(REPORT).encode() + b"\r\n"
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(10)
        dvl_with(instruments, port=server.getsockname()[1]).listen(closing)
        with server.accept()[0], server.accept()[0] as second:
            second.sendall(line[:40])
            time.sleep(0.02)
            second.sendall(line[40:])
            assert wait_until(lambda: instruments.rate("velocity"), 5)
            closing.set()


def test_a_sample_stamped_in_the_future_does_not_hide_later_ones():
    instruments = instruments_with()
    instruments.depth(1.0, time.monotonic() + 60)
    instruments.depth(2.0)
    assert instruments.state().position[2] == pytest.approx(2.0)


def test_a_repeated_reading_stays_repeated_through_the_lever_arm_and_the_gyro_heading():
    instruments, start = instruments_with(heading="gyro"), time.monotonic() - 1
    for index, rate in enumerate([0.1, 0.3, 0.3]):
        instruments.attitude((0, 0, 0), (0, 0, rate), start + index / 10)
        instruments.velocity((0.2, 0, 0), start + index / 10, offset=(0.5, 0, 0))
    samples = instruments.state().samples
    attitudes, velocities = (
        samples[samples[:, SAMPLE_SENSOR] == sensor, SAMPLE_VALUES:][:, :3].tolist()
        for sensor in (Sensor.ATTITUDE, Sensor.VELOCITY)
    )

    assert attitudes[0] != attitudes[1] == attitudes[2]
    assert velocities == [[0.2, -0.05, 0]] * 3


def test_ranges_for_other_beams_than_the_vehicle_files_are_refused():
    with pytest.raises(InputError, match="range beams, not 1"):
        instruments_with().ranges([3.0])


def test_a_message_that_was_held_up_is_known_to_be_old_and_a_restart_is_not():
    clock = RemoteClock()
    assert clock.local(500.0, 10.0) == 10.0
    assert clock.local(500.1, 10.9) == pytest.approx(10.1, abs=0.01)
    assert clock.local(3.0, 20.0) == 20.0


def test_ticks_stay_on_their_grid_and_missed_ones_are_skipped(monkeypatch):
    now = [100.0]
    monkeypatch.setattr("hardware.timing.time", type("Clock", (), {"monotonic": lambda: now[0]}))
    metronome, woken = Metronome(0.1), []
    for work in 0.01, 0.09, 0.25, 0.03:
        now[0] += work
        now[0] += metronome.time_to_next()
        woken.append(now[0])
    assert woken == pytest.approx([100.1, 100.2, 100.5, 100.6])


def test_one_bad_gyro_sample_does_not_turn_a_gyro_heading():
    instruments, start = instruments_with(heading="gyro"), time.monotonic() - 1
    for index, rate in enumerate([0.001, 0.002, 20.0, 0.001, 0.002]):
        instruments.attitude((0, 0, 0), (0, 0, rate), start + index / 10)
    samples = instruments.state().samples
    assert abs(samples[-1, SAMPLE_VALUES + 2]) < 0.01
