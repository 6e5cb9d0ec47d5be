"""Runs only against an ArduSub SITL that DIVETREE_SITL names, as in tcp:127.0.0.1:5760."""

import contextlib
import os

import numpy as np
import pytest

from hardware import Dive, connect
from hardware.ardusub.link import ArduSubLink
from hardware.timing import wait_until
from vehicle import load_vehicle

ENDPOINT = os.environ.get("DIVETREE_SITL")


def exercise(link):
    """Put the parameters right, arm, and compare the autopilot's outputs with the commands."""
    with contextlib.closing(connect(link, Dive(load_vehicle("bluerov2")))) as driver:
        parameters = driver.parameters
    assert any(name.startswith("SIM_") for name in parameters), "this is not a simulator"
    spec = load_vehicle("bluerov2_heavy" if parameters["FRAME_CONFIG"] == 2 else "bluerov2")
    motors = range(1, len(spec.thrusters) + 1)
    wiring = np.array([parameters[f"MOT_{motor}_DIRECTION"] for motor in motors])
    link = link.model_copy(
        update={"depth": link.depth.model_copy(update={"barometer": barometer(parameters)})}
    )

    with contextlib.closing(connect(link, Dive(spec))) as driver:

        def outputs():
            message = driver.autopilot.latest("SERVO_OUTPUT_RAW")
            pulses = np.array([getattr(message, f"servo{motor}_raw") for motor in motors])
            return (pulses - 1500) / 400 * wiring

        for found in driver.preflight():
            if found.fix:
                driver.set_parameter(*found.fix)
        driver.arm()
        for commands in np.random.default_rng(0).uniform(-0.4, 0.4, (3, len(motors))):
            for _ in range(10):
                applied = driver.command(commands)
                driver.wait()
            assert outputs() == pytest.approx(applied, abs=0.01)
        driver.disarm()
        assert wait_until(lambda: not outputs().any(), 2)
        assert not driver.autopilot.armed


def barometer(parameters):
    return int(parameters["BARO_PRIMARY"]) + 1


@pytest.mark.skipif(not ENDPOINT, reason="set DIVETREE_SITL to an ArduSub SITL's endpoint")
def test_the_driver_moves_the_outputs_of_a_real_autopilot():
    settings = {"velocity": "autopilot", "timeout": 60, "write_station_id": True}
    exercise(ArduSubLink(driver="ardusub", endpoint=ENDPOINT, **settings))
