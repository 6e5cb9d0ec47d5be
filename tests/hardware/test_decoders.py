"""Whatever comes over a wire, a driver keeps a sane state, goes on listening and moves nothing."""

import copy
import json
import math
import time
from functools import partial, reduce
from operator import getitem

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from pymavlink.dialects.v20 import ardupilotmega as mavlink
from websockets.asyncio.server import broadcast

from hardware import Dive
from hardware.ardusub.driver import ArduSubDriver
from hardware.ardusub.link import ArduSubLink
from hardware.emulators.ardusub.parameters import factory_parameters
from hardware.emulators.measurements import AttitudeSample
from hardware.emulators.ros import messages
from hardware.ros.driver import RosDriver
from hardware.ros.link import RosLink
from hardware.sensing.waterlinked import WaterLinkedDvl
from vehicle import load_vehicle
from vehicle.navigation.samples import SAMPLE_SENSOR, SAMPLE_VALUES, Sensor
from vehicle.state import Detection

DIVE = Dive(load_vehicle("bluerov2"))
NAVIGATION = {"heading": "gyro", "fixes": {"origin": {"lat": 0, "lon": 0}}}
# No address here is ever opened.
ARDUSUB = ArduSubLink(
    driver="ardusub",
    endpoint="udpin:127.0.0.1:1",
    velocity="autopilot",
    battery={"full": 16.8, "empty": 13.2},
    navigation=NAVIGATION,
)
DVL = ArduSubLink(driver="ardusub", endpoint="udpin:127.0.0.1:1", dvl={"host": "127.0.0.1"}).dvl
ROS = {"driver": "ros", "url": "ws://127.0.0.1:1", "deadman": 0.5, "navigation": NAVIGATION}
ROS |= {"odometry": {"topic": "/odom"}, "thrusters": {"topic": "/thrust", "unit": "fraction"}}
ROS |= {key: {"topic": f"/{key}"} for key in ("altitude", "fixes", "joystick")}
ROS |= {key: f"/{key}" for key in ("imu", "ranges", "battery", "leak", "detections")}

EXTREMES = [math.nan, math.inf, -math.inf, 0.0, -1.0, 1e17, 3e38, -3e38]
ODD = (
    st.sampled_from([*EXTREMES, 1e300, 10**400, None, True, "", "1", [], [None], {}]) | st.floats()
)
MISSING = object()


def assert_sane(driver):
    state = driver.read()
    assert np.abs([*state.position, *state.attitude]).max() < 1e6
    assert np.abs(state.velocity).max() < 100
    assert np.isfinite(state.acceleration).all()
    assert np.abs(state.specific_force or 0).max() < 1000
    assert state.altitude is None or 0 < state.altitude < 1e6
    assert state.ranges is None or (state.ranges >= 0).all()
    assert 0 <= (state.battery or 0) <= 1
    assert min(state.depth_age, state.attitude_age, state.velocity_age) >= 0
    assert not driver.command(np.ones(6)).any()


def places(value, path=()):
    """Yield the path of every field, and of the first few items of each array."""
    items = value.items() if isinstance(value, dict) else enumerate(value[:8])
    for key, item in items:
        yield (*path, key)
        if isinstance(item, dict | list):
            yield from places(item, (*path, key))


def spoilt(message):
    def spoil(change):
        changed, ((*parents, key), value) = copy.deepcopy(message), change
        holder = reduce(getitem, parents, changed)
        if value is MISSING:
            del holder[key]
        else:
            holder[key] = value
        return changed

    return st.tuples(st.sampled_from(list(places(message))), st.just(MISSING) | ODD).map(spoil)


def frame(kind, payload, sender=(1, 1)):
    """Return a MAVLink frame with a right checksum, whatever its payload."""
    number = getattr(mavlink, f"MAVLINK_MSG_ID_{kind}")
    body = bytes([len(payload), 0, 0, 0, *sender, number, 0, 0]) + payload
    checksum = mavlink.x25crc(body + bytes([mavlink.mavlink_map[number].crc_extra])).crc
    return b"\xfd" + body + checksum.to_bytes(2, "little")


def packed(kind, *fields):
    return getattr(mavlink, f"MAVLink_{kind}_message")(*fields).pack(mavlink.MAVLink(None, 1, 1))


KINDS = "HEARTBEAT SYS_STATUS PARAM_VALUE GPS_RAW_INT ATTITUDE LOCAL_POSITION_NED RC_CHANNELS"
KINDS += " MANUAL_CONTROL RC_CHANNELS_OVERRIDE COMMAND_ACK DISTANCE_SENSOR SCALED_PRESSURE2"
KINDS += " BATTERY_STATUS EKF_STATUS_REPORT STATUSTEXT RAW_IMU"
WORDS = st.sampled_from([np.float32(value).tobytes() for value in (*EXTREMES, 1.0)])
PAYLOADS = st.binary(max_size=60) | st.lists(WORDS, max_size=12).map(b"".join)
FRAMES = st.builds(
    frame, st.sampled_from(KINDS.split()), PAYLOADS, st.sampled_from([(1, 1), (255, 190)])
)


def ardusub():
    driver, sent = ArduSubDriver(ARDUSUB, DIVE), []
    driver.autopilot.send = lambda message, sender=None: sent.append(message)
    driver.autopilot.parameters |= factory_parameters("4.5", 6, 1000)
    return driver, sent


def in_pieces(data, size):
    return [data[start : start + size] for start in range(0, len(data), size)]


@given(st.lists(FRAMES | st.binary(max_size=20), max_size=20), st.integers(1, 300))
def test_no_mavlink_bytes_break_the_driver_though_their_checksum_be_right(frames, size):
    driver, sent = ardusub()
    for piece in in_pieces(b"".join(frames), size):
        driver.autopilot.take(piece, time.monotonic())
    for chore in driver.autopilot.chores:
        chore(time.monotonic())
    driver.inspect()
    assert_sane(driver)
    assert {getattr(each, "command", None) for each in sent} <= {
        mavlink.MAV_CMD_SET_MESSAGE_INTERVAL
    }
    # A frame that was cut short swallows at most one frame's length of what follows.
    for stamp in range(9):
        driver.autopilot.take(packed("attitude", stamp, 0.25, 0, 0, 0, 0, 1), time.monotonic())
    assert driver.read().attitude[0] == pytest.approx(0.25, abs=1e-4)


@settings(max_examples=30)
@given(st.lists(FRAMES, max_size=10), st.integers(1, 80))
def test_mavlink_frames_are_the_same_however_they_are_split(frames, size):
    driver, heard = ardusub()[0], []
    driver.autopilot.listeners.append(lambda message, _: heard.append(bytes(message.get_msgbuf())))
    for piece in in_pieces(b"".join(frames), size):
        driver.autopilot.take(piece, time.monotonic())
    assert heard == frames


REPORT = {"type": "velocity", "vx": 0.3, "vy": 0.0, "vz": 0.0, "fom": 0.002, "altitude": 2.0}
REPORT |= {"velocity_valid": True, "status": 0, "time_of_validity": 9, "time_of_transmission": 9}
LINES = spoilt(REPORT).map(lambda report: json.dumps(report).encode()) | st.binary(max_size=20)


@given(st.lists(LINES, max_size=6), st.integers(0, 200))
def test_no_line_breaks_the_dvl_reader(lines, length):
    driver, _ = ardusub()
    dvl = WaterLinkedDvl(DVL, driver.instruments)
    for line in *lines, json.dumps(REPORT).encode()[:length], b"[" * 5000:
        dvl.take(line, time.monotonic())
    assert_sane(driver)
    later = {"vx": 0.25, "time_of_validity": 10**6, "time_of_transmission": 10**6}
    dvl.take(json.dumps(REPORT | later).encode(), time.monotonic())
    samples = driver.read().samples
    assert samples[samples[:, SAMPLE_SENSOR] == Sensor.VELOCITY, SAMPLE_VALUES].tolist() == [0.25]


BEAMS = DIVE.spec.sensors.ranges
LEVEL = AttitudeSample(0.0, (0.0, 0.0, 0.0), (0.0, 0.0, 0.0))
STAMP = {"header": messages.header(0.0, ros2=True)}
TOPICS = {
    "/odom": messages.odometry(LEVEL, (0, 0, 2), (0.1, 0, 0)),
    "/status": messages.navigation_status(LEVEL, (0, 0, 2), (0.1, 0, 0), 3.0),
    "/altitude": {"min_range": 0.1, "max_range": 50.0, "range": 3.0},
    "/ranges": messages.laser_scan(BEAMS, np.full(len(BEAMS.bearings), 3.0)),
    "/fixes": messages.satellite_fix(0.0, 0.0, 1.0),
    "/imu": messages.imu((0.0, 0.0, -9.8)),
    "/battery": {"percentage": 0.5},
    "/leak": {"data": False},
    "/detections": messages.detection_array([Detection("pipe", (1.0, 0.0, 0.0), 0.1)]),
    "/joystick": {"axes": [0.0, 0.0], "buttons": [0]},
    "/thrust": {"data": [0.0] * 6},
}


@pytest.mark.parametrize("topic", TOPICS)
@settings(max_examples=12)
@given(data=st.data())
def test_no_missing_or_odd_field_breaks_the_ros_driver(topic, data):
    status = {"odometry": {"topic": topic, "type": "auv_msgs/NavSts"}} if topic == "/status" else {}
    driver = RosDriver(RosLink(**ROS | status), DIVE)
    driver.send = partial(pytest.fail, "a command was sent")
    for message in data.draw(st.lists(spoilt(STAMP | TOPICS[topic]), min_size=8, max_size=8)):
        driver._bridge._take(topic, message)
        assert_sane(driver)
    driver._bridge._take(topic, STAMP | TOPICS[topic])
    assert not driver._bridge.unreadable


def test_no_frame_from_the_bridge_ends_or_disturbs_a_dive(rig):
    emulator = rig.serve("ros")
    outbox = rig.outbox(partial(broadcast, emulator.bridge.clients))
    rig.connect().arm()
    envelopes = {"op": "publish", "topic": "/odom", "msg": {}}, {"op": "service_response", "id": 1}
    texts = st.one_of(*map(spoilt, envelopes)).map(json.dumps) | st.text(max_size=9)

    @settings(max_examples=10, suppress_health_check=list(HealthCheck))
    @given(st.lists(texts, min_size=5, max_size=5))
    def survives(frames):
        outbox.extend([*frames, "[" * 5000])
        rig.push(0.1, level=0)
        assert (rig.driver.takeover, rig.thrusting()) == (None, False)

    survives()
    rig.push(until=lambda: rig.thrusting() and rig.state.attitude_age < 0.2)
    assert rig.driver.takeover is None
