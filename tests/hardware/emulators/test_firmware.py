"""The emulated autopilot, against what ArduSub was seen to do."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pymavlink.dialects.v20 import ardupilotmega as mavlink

from hardware.emulators.ardusub.firmware import Firmware
from hardware.emulators.ardusub.parameters import WIRING, factory_parameters
from vehicle import load_vehicle

AHEAD = (1500, 1500, 1500, 1500, 1700, 1500)
MIXERS = {8: load_vehicle("bluerov2_heavy").mixer, 6: load_vehicle("bluerov2").mixer}


class Bench:
    def __init__(self, release="4.7", motors=8, **changes):
        self.said = []
        parameters = factory_parameters(release, motors, 1000) | changes
        self.firmware = Firmware(release, parameters, self.said.append)
        self.override(*[1500] * 6)
        self.send("command_long", 1, 1, 400, 0, 1, 0, 0, 0, 0, 0, 0, system=77)

    def send(self, kind, *fields, system=255):
        encoder = mavlink.MAVLink(None, system, 190)
        frame = getattr(mavlink, f"MAVLink_{kind}_message")(*fields).pack(encoder)
        self.firmware.handle(encoder.decode(bytearray(frame)))

    def override(self, *pulses, system=255):
        self.send(
            "rc_channels_override", 1, 1, *pulses, *[65535] * (18 - len(pulses)), system=system
        )

    def after(self, seconds, each_step=lambda: None):
        for _ in range(round(seconds / 0.1)):
            each_step()
            self.firmware.step(self.firmware.now + 0.1, 2.0, False)
        return (np.array(self.firmware.pulses[:8]) - 1500) / 400 * WIRING


@given(st.sampled_from([6, 8]), st.lists(st.integers(-130, 130), min_size=6, max_size=6))
def test_the_mixer_is_the_one_that_the_vehicle_files_declare(motors, sticks):
    bench = Bench(motors=motors, MOT_FV_CPLNG_K=0)
    bench.override(*(1500 + stick for stick in sticks))
    expected = np.array(MIXERS[motors].matrix) @ sticks / 400
    assert bench.after(0.1)[:motors] == pytest.approx(expected, abs=0.002)


def test_thrust_is_held_until_the_pilot_timeout_and_heartbeats_do_not_extend_it():
    bench = Bench()
    bench.override(*AHEAD)
    assert bench.after(2.8, lambda: bench.send("heartbeat", 6, 8, 0, 0, 4, 3))[2] == 0.5
    assert not bench.after(0.4).any()
    assert not bench.firmware.armed


@pytest.mark.parametrize("pulse", [0, 65535])
def test_overrides_that_set_nothing_keep_old_thrust_alive(pulse):
    bench = Bench()
    bench.override(*AHEAD)
    assert bench.after(10, lambda: bench.override(*[pulse] * 8))[2] == 0.5


def test_only_the_configured_station_steers_and_65534_is_full_scale():
    bench = Bench()
    bench.override(*AHEAD, system=245)
    assert not bench.after(0.1).any()
    bench.override(1500, 1500, 1500, 1500, 65534)
    assert bench.after(0.1)[2] == 1


@pytest.mark.parametrize(("release", "trim", "down"), [("4.5", 1500, 1), ("4.7", 1100, -0.5)])
def test_the_other_releases_trim_makes_neutral_into_heave(release, trim, down):
    assert not Bench(release).after(0.1).any()
    assert Bench(release, RC3_TRIM=trim).after(0.1)[4:].tolist() == [down] * 4


def test_manual_control_is_scaled_by_the_gain_and_dives_at_zero():
    bench = Bench()
    bench.send("manual_control", 1, 0, 0, 0, 0, 0)
    assert bench.after(0.1)[4] == 0.5


def test_heave_limits_surge_on_the_six_thruster_frame():
    bench = Bench(motors=6)
    bench.override(1500, 1500, 1800, 1500, 1900, 1500)
    assert bench.after(0.1)[:4].tolist() == [-1, -1, 0.25, 0.25]


def test_passthrough_on_output_7_outlives_the_failsafe_and_the_disarm():
    bench = Bench(SERVO1_FUNCTION=1, SERVO7_FUNCTION=1)
    bench.override(*[1700] * 8)
    bench.after(4)
    assert (bench.firmware.armed, bench.firmware.pulses[0], bench.firmware.pulses[6]) == (
        False,
        1500,
        1700,
    )


def test_integers_truncate_and_unknown_parameters_get_no_answer():
    bench = Bench()
    bench.said.clear()
    bench.send("param_set", 1, 1, b"NO_SUCH", 1, 9)
    bench.send("param_set", 1, 1, b"FS_GCS_ENABLE", 1.7, 9)
    assert [(told.param_id, told.param_value) for told in bench.said] == [("FS_GCS_ENABLE", 1)]
