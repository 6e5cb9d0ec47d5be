import math
import os
import select
import socket
import threading
import tty
from functools import partial

import numpy as np
import pytest
from pymavlink.dialects.v20 import ardupilotmega as mavlink

from hardware.emulators.ardusub.firmware import ALT_HOLD, MANUAL, SURFACE
from hardware.emulators.ardusub.parameters import PREPARED
from hardware.emulators.tether import Tether
from physics.scene.faults import BatteryDrop, DepthStale, Leak, SensorDelay
from vehicle import VehicleError
from vehicle.navigation.samples import SAMPLE_SENSOR, SAMPLE_TIME, Sensor


def obeyed(emulator):
    parameters = emulator.firmware.parameters
    return parameters.get("SYSID_MYGCS", parameters.get("MAV_GCS_SYSID"))


@pytest.mark.parametrize(
    ("vehicle", "release", "kind"), [("bluerov2", "4.1", "udp"), ("bluerov2_heavy", "4.7", "tcp")]
)
def test_each_thruster_gets_its_command_beside_an_idle_joystick(rig, vehicle, release, kind):
    emulator = rig.serve("ardusub", vehicle, release=release, ground_station=True)
    scheme = {"udp": "udpout", "tcp": "tcp"}[kind]
    driver = rig.connect(endpoint=f"{scheme}:127.0.0.1:{emulator.ports[kind]}")
    before = dict(emulator.firmware.parameters)
    driver.arm()
    for commands in np.random.default_rng(0).uniform(-1, 1, (3, len(rig.spec.thrusters))):
        applied = driver.command(commands)
        matching = partial(
            lambda wanted: np.allclose(emulator.outputs, wanted, atol=0.006), applied
        )
        assert rig.push(commands=commands, until=matching) < 0.4
    driver.set_payload("light", 0.25)
    driver.close()
    assert rig.scene.payloads["light"] == 0.25
    assert not emulator.armed
    assert not rig.thrusting()
    assert emulator.firmware.parameters == before


def test_a_stick_takes_over_and_the_vehicle_stays_armed_for_its_pilot(rig):
    emulator = rig.serve("ardusub", ground_station=True)
    rig.connect().arm()
    rig.push(until=rig.thrusting)
    emulator.station.sticks = (0, 0, 900, 0)
    assert rig.push(until=lambda: emulator.outputs[4] < -0.3) < 0.5
    emulator.station.sticks = (0, 0, 500, 0)
    rig.push(0.2)
    assert "stick" in rig.state.takeover
    assert not rig.applied.any()
    with pytest.raises(VehicleError, match="will not arm again"):
        rig.driver.arm()
    rig.driver.close()
    with pytest.raises(AssertionError):
        rig.soon(lambda: not emulator.armed, 0.7)
    assert obeyed(emulator) == 255


def test_a_change_of_mode_takes_over_without_a_disarm_though_there_is_no_joystick(rig):
    emulator = rig.serve("ardusub", ground_station=True)
    emulator.station.sticks = None
    rig.connect().arm()
    rig.push(until=rig.thrusting)
    emulator.station.command(mavlink.MAV_CMD_DO_SET_MODE, 1, ALT_HOLD)
    assert rig.push(until=lambda: rig.driver.takeover) < 0.5
    rig.push(0.9)
    assert "ALT_HOLD" in rig.state.takeover
    assert (emulator.armed, emulator.firmware.mode, obeyed(emulator)) == (True, ALT_HOLD, 255)
    assert rig.driver.minding()
    emulator.station.sticks = (0, 0, 500, 0)
    rig.soon(lambda: not rig.driver.minding())
    assert emulator.armed


def test_a_leak_is_latched_and_the_autopilots_surfacing_is_not_undone(rig):
    parameters = PREPARED | {"FS_LEAK_ENABLE": 2}
    emulator = rig.serve("ardusub", faults=[Leak(at=2)], parameters=parameters)
    rig.connect().arm()
    rig.push(until=lambda: rig.driver.takeover)
    rig.driver.disarm()
    rig.push(0.7)
    assert rig.state.leak
    assert (emulator.armed, emulator.firmware.mode) == (True, SURFACE)
    assert (emulator.outputs[4:] < 0).all()


@pytest.mark.parametrize("ground_station", [False, True])
def test_a_leak_that_was_announced_before_connecting_is_never_armed(rig, ground_station):
    emulator = rig.serve("ardusub", faults=[Leak()], ground_station=ground_station)
    rig.soon(lambda: "leak" in emulator.firmware.failsafes)
    with pytest.raises(VehicleError, match="failsafes: look for a leak"):
        rig.connect().arm()
    assert (emulator.adapter.held, obeyed(emulator)) == (True, 255)


def test_a_failed_barometer_goes_stale_though_its_last_pressure_keeps_coming(rig):
    rig.serve("ardusub", faults=[DepthStale(at=1)])
    rig.connect().arm()
    assert rig.push(until=lambda: rig.driver.read().depth_age > 0.5) < 2
    assert rig.driver.instruments.rate("SCALED_PRESSURE2") > 15
    # The estimator distrusts the repeated pressure before the autopilot's status says why.
    rig.push(level=0, until=lambda: rig.driver.autopilot.depth_sensor_failed)
    assert "the autopilot says that the sensor has failed" in [f.text for f in rig.failures()]


def test_a_second_run_is_refused_even_if_it_found_the_vehicle_disarmed(rig):
    emulator = rig.serve("ardusub", ground_station=True)
    second, first = rig.connect(), rig.connect()
    first.arm()
    rig.soon(lambda: second.autopilot.armed)
    assert [found.fix for found in second.preflight() if "another run" in found.text] == [None]
    second.preflight = list
    with pytest.raises(VehicleError, match="another run"):
        second.arm()
    second.close()
    rig.push(0.3)
    assert (first.takeover, rig.thrusting(), obeyed(emulator)) == (None, True, 245)
    assert emulator.station.texts[-1] == "If divetree dies, set SYSID_MYGCS to 255"


def test_a_long_cut_stops_the_thrusters_and_nothing_resumes_on_reconnection(rig):
    emulator = rig.serve("ardusub", ground_station=True)
    rig.connect(endpoint=f"tcp:127.0.0.1:{emulator.ports['tcp']}").arm()
    rig.push(until=rig.thrusting)
    assert rig.cut(3.2) < 1
    rig.push(until=lambda: obeyed(emulator) == 255)
    rig.push(until=lambda: rig.state.velocity_age < 0.5 and rig.state.link_age < 0.2)
    assert "silent" in rig.state.takeover
    assert not emulator.armed


@pytest.mark.parametrize(("mode", "stays_armed"), [(MANUAL, False), (SURFACE, True)])
def test_a_silence_that_the_autopilot_did_not_share_disarms_unless_it_surfaces(
    rig, mode, stays_armed
):
    emulator = rig.serve("ardusub", ground_station=True)
    rig.connect().arm()
    rig.push(until=rig.thrusting)
    emulator.tether.up = lambda data, deliver: None
    assert rig.push(until=lambda: not rig.thrusting()) < 1
    rig.push(until=lambda: rig.driver.takeover)
    emulator.firmware.mode = mode
    rig.soon(lambda: obeyed(emulator) == 255)
    assert emulator.armed
    del emulator.tether.up
    rig.driver.close()
    assert emulator.armed == stays_armed


def test_no_parameter_is_written_without_the_link_files_consent(rig):
    emulator = rig.serve("ardusub")
    written = []
    emulator.firmware._on_param_set = written.append
    with pytest.raises(VehicleError, match=r"sets SYSID_MYGCS to 245.*write_station_id: true"):
        rig.connect(write_station_id=None).arm()
    rig.driver.close()
    assert (written, emulator.adapter.held) == ([], True)


def test_factory_parameters_are_refused_untouched_and_each_fix_works_over_a_lossy_link(rig):
    emulator = rig.serve("ardusub", "bluerov2", parameters={}, tether=Tether(loss=0.1))
    before, driver = dict(emulator.firmware.parameters), rig.connect()
    with pytest.raises(VehicleError, match="set FS_PILOT_TIMEOUT to"):
        driver.arm()
    assert driver.parameters == pytest.approx(before)
    assert (emulator.armed, emulator.firmware.parameters) == (False, before)
    for fix in [found.fix for found in driver.preflight() if found.fix]:
        driver.set_parameter(*fix)
    assert emulator.firmware.parameters == before | PREPARED
    rig.soon(lambda: not rig.failures())


def test_outputs_that_are_not_neutral_after_arming_are_disarmed_at_once(rig):
    emulator = rig.serve("ardusub", release="4.5")
    driver = rig.connect()
    # A release that calls itself 4.5, but has 4.7's heave.
    emulator.firmware.release = "4.7"
    with pytest.raises(VehicleError, match="neutral sticks gave outputs"):
        driver.arm()
    assert (emulator.armed, obeyed(emulator)) == (False, 255)


def test_the_autopilots_estimate_fixes_and_beams_arrive_over_a_serial_port(rig):
    post = {"cylinder": {"north": -1.5, "east": 1.5 * math.sqrt(3), "radius": 0.5}}
    emulator = rig.serve("ardusub", world={"tracker": {}, "obstacles": [post]}, ground_station=True)
    ours, theirs = os.openpty()
    tty.setraw(theirs)
    done = threading.Event()

    def relay():
        with socket.create_connection(("127.0.0.1", emulator.ports["tcp"])) as link:
            while not done.is_set():
                for ready in select.select([ours, link], [], [], 0.05)[0]:
                    if ready is link:
                        os.write(ours, link.recv(4096))
                    else:
                        link.sendall(os.read(ours, 4096))

    thread = threading.Thread(target=relay)
    thread.start()
    try:
        endpoint = f"serial:{os.ttyname(theirs)}:115200"
        rig.connect(endpoint=endpoint, velocity="autopilot", dvl=None).arm()
        assert rig.driver.read().ranges[4] == pytest.approx(2.5, abs=0.15)
        # Ground stations reset the stream rates.
        emulator.station.outbox.append(mavlink.MAVLink_request_data_stream_message(1, 1, 0, 2, 1))
        rig.push(1.5, level=0.25)
        rig.push(until=lambda: emulator.firmware.intervals.get(mavlink.MAVLINK_MSG_ID_ATTITUDE))
        truth = rig.scene.truth()
        assert truth.velocity[0] > 0.15
        assert rig.state.velocity[:2] == pytest.approx(truth.velocity[:2], abs=0.08)
        assert rig.state.position == pytest.approx(truth.position, abs=0.25)
        assert rig.state.altitude == pytest.approx(truth.altitude, abs=0.1)
        assert rig.driver.instruments.rate("fixes") > 1
        rig.driver.close()
    finally:
        done.set()
        thread.join()
        os.close(ours)
        os.close(theirs)


def test_a_link_cut_at_the_end_is_reported_and_the_guardian_gives_the_sticks_back(rig, caplog):
    emulator = rig.serve("ardusub", ground_station=True)
    rig.connect(hand_back_timeout=60).arm()
    emulator.tether.cut = True
    rig.driver.close()
    assert "did not confirm the disarm" in caplog.text
    assert "ignored until SYSID_MYGCS is 255" in caplog.text
    emulator.tether.cut = False
    rig.soon(lambda: obeyed(emulator) == 255, timeout=60)
    assert not emulator.armed


def test_the_charge_holds_while_the_emulated_voltage_sags_under_thrust(rig):
    rig.serve("ardusub", faults=[BatteryDrop(at=0, level=0.5)])
    rig.connect(battery={"full": 16.8, "empty": 13.2}).arm()
    rig.push(3, level=0.8)

    assert rig.driver.autopilot.latest("BATTERY_STATUS").voltages[0] < 14_000  # 15 V at rest
    assert rig.state.battery == pytest.approx(0.5, abs=0.04)


def test_a_late_depth_sensor_reaches_the_driver_with_its_true_age(rig):
    rig.serve("ardusub", faults=[SensorDelay(at=0, depth=0.3)])
    rig.connect().arm()
    rig.push(1, level=0)
    rig.push(level=0, until=lambda: Sensor.DEPTH in rig.state.samples[:, SAMPLE_SENSOR])
    samples = rig.state.samples
    sample_time = samples[samples[:, SAMPLE_SENSOR] == Sensor.DEPTH, SAMPLE_TIME].max()

    assert 0.27 < rig.state.time - sample_time < 0.45
