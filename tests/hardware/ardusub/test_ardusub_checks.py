import socket
import time

import numpy as np
import pytest
from pymavlink.dialects.v20 import ardupilotmega as mavlink

from hardware.ardusub.autopilot import Autopilot
from hardware.ardusub.checks import check_arming, check_parameters, check_pilot
from hardware.ardusub.link import ArduSubLink
from hardware.ardusub.pilot import Pilot
from hardware.ardusub.telemetry import Telemetry
from hardware.ardusub.transport import open_transport
from hardware.emulators.ardusub.parameters import PREPARED, factory_parameters
from hardware.sensing.instruments import Instruments
from vehicle import load_vehicle
from vehicle.navigation import Start
from vehicle.navigation.samples import SAMPLE_SENSOR, SAMPLE_VALUES, Sensor

HEAVY = load_vehicle("bluerov2_heavy")
# Its endpoint is never opened.
LINK = ArduSubLink(
    driver="ardusub",
    endpoint="udpin:127.0.0.1:1",
    velocity="autopilot",
    write_station_id=True,
    payloads={"light": {"servo": 9}},
    battery={"full": 16.8, "empty": 13.2},
    depth={"offset": (0, 0, 0.1)},
    navigation={"fixes": {"origin": {"lat": 0, "lon": 0}}},
)


class Listener:
    """The driver's decoding, fed by hand."""

    def __init__(self, release="4.5", **changes):
        self.autopilot, self.takeovers = Autopilot(LINK.endpoint, 1, 245), []
        self.autopilot.parameters = factory_parameters(release, 8, 1025) | PREPARED | changes
        self.instruments = Instruments(HEAVY, Start(), LINK.navigation)
        Telemetry(LINK, self.autopilot, self.instruments)
        self.pilot = Pilot(self.autopilot, LINK, self.takeovers.append)
        self.version = (*map(int, release.split(".")), 0)

    def hear(self, kind, *fields, system=1, component=1):
        message = getattr(mavlink, f"MAVLink_{kind}_message")(*fields)
        self.autopilot.take(
            message.pack(mavlink.MAVLink(None, system, component)), time.monotonic()
        )

    def read_depth_sample(self):
        samples = self.instruments.state().samples
        return samples[samples[:, SAMPLE_SENSOR] == Sensor.DEPTH, SAMPLE_VALUES].item()

    def failures(self):
        findings = [
            *check_parameters(LINK, HEAVY, self.autopilot.parameters, self.version),
            *check_arming(self.autopilot),
            *check_pilot(self.autopilot, self.pilot),
        ]
        return [found.text for found in findings if found.status == "failure"]


@pytest.mark.parametrize(
    ("release", "changes", "advice"),
    [
        ("4.1", {"RC3_TRIM": 1500}, "set RC3_TRIM to 1100"),
        ("4.7", {"RC3_TRIM": 1100}, "set RC3_TRIM to 1500"),
        ("4.5", {"SERVO7_FUNCTION": 1}, "passthrough is refused"),
        ("4.7", {"SERVO2_FUNCTION": 149}, "passthrough is refused"),
        ("4.5", {"FS_PILOT_INPUT": 0}, "set FS_PILOT_INPUT to 1"),
        ("4.5", {"FS_PILOT_TIMEOUT": 0.6}, "set FS_PILOT_TIMEOUT to 0.5"),
        ("4.5", {"FS_LEAK_ENABLE": 0}, "a leak would be silent"),
        ("4.5", {"FRAME_CONFIG": 1}, "Is that the right vehicle?"),
        ("4.5", {"RC5_REVERSED": 1}, "set RC5_REVERSED to 0"),
        ("4.5", {"ACRO_YAW_P": 4.5}, "it scales yaw"),
        ("4.5", {"RC_OPTIONS": 34}, "set RC_OPTIONS to 32"),
        ("4.7", {"RCMAP_ROLL": 1}, "set RCMAP_ROLL to 2"),
        ("4.5", {"SERVO9_FUNCTION": 33}, "a thruster"),
        ("4.5", {"BARO_PRIMARY": 0}, "Is the depth sensor connected?"),
        ("4.5", {"SYSID_MYGCS": 254}, "pilot_id"),
        ("4.5", {"SYSID_ENFORCE": 1}, "could not change mode"),
        ("4.7", {"MAV_OPTIONS": 1}, "could not change mode"),
        ("4.7", {"MAV_GCS_SYSID_HI": 255}, "only one ID may be obeyed"),
    ],
)
def test_an_unsafe_parameter_is_refused_with_what_to_change(release, changes, advice):
    assert Listener(release).failures() == []
    (failure,) = Listener(release, **changes).failures()
    assert advice in failure


@pytest.mark.parametrize("version", [(4, 0, 3), (4, 6, 0), (4, 8, 0)])
def test_a_release_whose_neutral_is_unknown_is_refused(version):
    listener = Listener()
    listener.version = version
    assert "is not supported" in listener.failures()[0]


@pytest.mark.parametrize(
    ("sticks", "takes_over"),
    [
        ((39, -26, 514, -40, 0), False),
        ((32767, 32767, 32767, 32767, 0), False),
        ((200, 0, 500, 0, 0), True),
        ((0, 0, 0, 0, 0), True),
        ((0, 0, 500, 0, 16), True),
    ],
)
def test_a_resting_gamepad_is_not_a_takeover_but_a_stick_or_button_is(sticks, takes_over):
    listener = Listener()
    listener.hear("manual_control", 1, *sticks, system=255, component=190)
    assert bool(listener.takeovers) == bool(listener.failures()) == takes_over


@pytest.mark.parametrize(("system", "advice"), [(245, "uses system ID 245"), (254, "pilot_id")])
def test_a_station_with_an_unexpected_id_is_refused(system, advice):
    listener = Listener()
    listener.hear("manual_control", 1, 0, 0, 500, 0, 0, system=system, component=190)
    assert advice in listener.failures()[0]


def test_our_own_last_thrust_in_the_channels_is_not_taken_for_a_joystick():
    listener, ahead = Listener(SYSID_MYGCS=245), [1500] * 4 + [1700] + [1500] * 13
    listener.hear("heartbeat", 12, 3, 209, 9, 4, 3)
    listener.pilot.borrowed = True
    listener.pilot.hand_back(mind=True)
    listener.hear("rc_channels", 0, 0, *ahead, 0)
    listener.hear("param_value", b"SYSID_MYGCS", 255, 9, 1, 65535)
    for chore in listener.autopilot.chores:
        chore(time.monotonic())
    assert (listener.pilot.borrowed, listener.pilot.minding) == (False, True)
    time.sleep(0.1)
    listener.hear("heartbeat", 12, 3, 209, 9, 4, 3)
    listener.hear("rc_channels", 0, 0, *ahead, 0)
    for chore in listener.autopilot.chores:
        chore(time.monotonic())
    assert not listener.pilot.minding


def test_only_the_autopilots_heartbeat_says_whether_it_is_armed():
    listener = Listener()
    listener.hear("heartbeat", 12, 3, 81, 19, 3, 3)
    listener.hear("heartbeat", 18, 8, 128, 0, 3, 3, component=194)
    listener.hear("heartbeat", 12, 3, 209, 9, 4, 3, system=2)
    assert (listener.autopilot.armed, listener.autopilot.mode) == (False, 19)


@pytest.mark.parametrize(
    ("message", "advice"),
    [
        (("heartbeat", 12, 3, 209, 19, 4, 3), "already armed"),
        (("heartbeat", 12, 3, 81, 9, 5, 3), "SURFACE mode"),
        (("battery_status", 0, 0, 0, 0, [13000] * 10, 0, 0, 0, -1, 0, 2), "battery failsafe"),
    ],
)
def test_arming_overrides_neither_the_pilot_nor_a_failsafe(message, advice):
    listener = Listener()
    listener.hear(*message)
    assert advice in listener.failures()[0]


def test_units_become_si():
    listener = Listener()
    listener.hear("scaled_pressure2", 1000, 1013.25 + 2 * 100.45, 0, 0)
    listener.hear("battery_status", 0, 0, 0, 0, [15000] + [65535] * 9, 42, 0, 0, -1)
    listener.hear("distance_sensor", 1000, 5, 5000, 321, 1, 0, 25, 0, component=194)
    state = listener.instruments.state()
    assert (state.position[2], state.battery, state.altitude) == pytest.approx((1.9, 0.5, 3.21))


@pytest.mark.parametrize("has_ammeter", [True, False])
def test_a_half_full_pack_that_sags_under_load_reads_half_full(monkeypatch, has_ammeter):
    listener, charges = Listener(), []
    start = time.monotonic()
    for index in range(124):  # 2 s at rest, then 60 s at 30 A
        monkeypatch.setattr(time, "monotonic", lambda index=index: start + index / 2)
        millivolts, centiamps, command = (15000, 50, 0.0) if index < 4 else (13500, 3000, 0.6)
        listener.instruments.state(np.full(8, command))
        cells, current = [millivolts] + [65535] * 9, centiamps if has_ammeter else -1
        listener.hear("battery_status", 0, 0, 0, 0, cells, current, 0, 0, -1)
        charges.append(listener.instruments.battery)
    assert charges == pytest.approx([0.5] * 124, abs=0.04)


def test_a_frozen_barometer_repeats_its_depth_though_the_vehicle_tilts():
    listener, depths = Listener(), set()
    for step in range(3):
        listener.hear("attitude", step, 0.2 * step, 0, 0, 0, 0, 0)
        listener.hear("scaled_pressure2", step, 1200, 0, 0)
        depths.add(listener.read_depth_sample())
    assert len(depths) == 1


def test_a_pressure_step_that_the_tilt_cancels_is_no_finer_step():
    listener, depths = Listener(), []
    # The sensor lies 0.1 m below the origin, so this pitch lifts it by about 1 mm.
    for step, (pitch, pressure) in enumerate([(0, 1200), (0.14, 1199.9), (0.14, 1200.9)]):
        listener.hear("attitude", step, 0, pitch, 0, 0, 0, 0)
        listener.hear("scaled_pressure2", step, pressure, 0, 0)
        depths.append(listener.read_depth_sample())
    assert depths[1] == depths[0] == pytest.approx(depths[2] - 0.01, abs=1e-3)


def test_an_estimate_without_a_source_of_velocity_is_not_used():
    listener = Listener()
    listener.hear("ekf_status_report", 167, 0, 0, 0, 0, 0)
    listener.hear("local_position_ned", 1000, 0, 0, 0, 0.3, 0, 0)
    assert listener.instruments.state().velocity_age > 100


def test_a_listening_endpoint_answers_its_peer_and_is_not_shared_by_accident():
    with socket.socket(type=socket.SOCK_DGRAM) as probe:
        probe.bind(("127.0.0.1", 0))
        address = probe.getsockname()
    endpoint = f"udpin:127.0.0.1:{address[1]}"
    listening = open_transport(endpoint)
    with socket.socket(type=socket.SOCK_DGRAM) as vehicle:
        vehicle.settimeout(5)
        vehicle.sendto(b"up", address)
        assert listening.read(5) == b"up"
        listening.write(b"down")
        assert vehicle.recv(10) == b"down"
        with pytest.raises(OSError, match="in use"):
            open_transport(endpoint)
        guardians = open_transport(endpoint, shared=True)
        vehicle.sendto(b"again", address)
        assert guardians.read(5) == b"again"
    listening.close()
    guardians.close()
