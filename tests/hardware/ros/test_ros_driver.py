import math

import numpy as np
import pytest

from hardware.emulators.ros.emulator import COMMANDS
from physics.scene.faults import Leak
from vehicle import VehicleError


def test_nessies_topics_carry_throttles_sensors_and_payloads(rig):
    post = {"cylinder": {"north": -3 * math.sqrt(3) / 2, "east": -1.5, "radius": 0.5}}
    emulator = rig.serve("ros", "nessie", {"obstacles": [post]}, [Leak(at=0.8)], profile="nessie")
    heard = []
    kind, node = emulator.bridge.nodes[COMMANDS]
    emulator.bridge.nodes[COMMANDS] = kind, lambda message: (heard.append(message), node(message))
    driver = rig.connect()
    driver.arm()
    state = driver.read()
    assert math.degrees(state.attitude[2]) == pytest.approx(120, abs=3)
    assert (state.position[2], state.altitude) == pytest.approx((2, 4), abs=0.1)
    assert state.ranges[8] == pytest.approx(2.5, abs=0.15)  # 90° to starboard
    assert state.ranges[0] == math.inf
    assert state.battery == pytest.approx(1, abs=0.01)
    driver.set_payload("light", 1)
    rig.push(level=1, until=lambda: rig.driver.read().leak and rig.thrusting())
    driver.close()
    assert heard[0] == heard[-1] == {"throttle": [0] * 6}
    assert {"throttle": [85, 85, 0, 0, 0, 0]} in heard
    assert rig.scene.payloads["light"] == 1
    assert not emulator.armed


def test_commands_are_not_replayed_after_a_reconnection(rig):
    emulator = rig.serve("ros", profile="ros1")
    rig.connect().arm()
    rig.push(until=rig.thrusting)
    assert rig.cut(3.2) < 1
    rig.push(
        until=lambda: rig.thrusting() or (not emulator.tether.cut and rig.state.link_age < 0.1)
    )
    rig.push(0.2)
    assert not rig.thrusting()
    assert "silent" in rig.state.takeover
    rig.driver.close()
    assert not emulator.armed


def test_another_node_blocks_arming_and_takes_over_in_flight_also_just_after_a_check(rig):
    emulator = rig.serve("ros")
    theirs = rig.outbox(lambda data: emulator.bridge.publish(COMMANDS, {"data": data}))
    rig.connect().preflight()
    rig.driver.close()
    driver = rig.connect()
    rig.soon(lambda: not rig.failures())
    theirs.append([0.0] * 8)
    rig.soon(rig.failures)
    with pytest.raises(VehicleError, match="another node publishes"):
        driver.arm()
    rig.soon(lambda: not rig.failures())
    driver.arm()
    rig.push(until=rig.thrusting)
    theirs.append([math.nan] * 8)
    assert rig.push(until=lambda: driver.takeover) < 0.5
    driver.close()
    assert emulator.armed
    assert np.all(driver.command(np.ones(8)) == 0)


def test_a_message_that_the_bridge_drops_prevents_arming(rig, monkeypatch):
    monkeypatch.setattr("hardware.ros.driver.ANSWER_TIMEOUT", 0.4)
    emulator = rig.serve("ros")
    driver = rig.connect(thrusters={"topic": COMMANDS, "unit": "fraction", "field": "values"})
    with pytest.raises(VehicleError, match="neutral did not appear"):
        driver.arm()
    assert emulator.adapter.held


def test_a_takeover_while_arming_leaves_the_thrusters_disabled(rig):
    emulator = rig.serve("ros")
    driver = rig.connect()
    kind, node = emulator.bridge.nodes[COMMANDS]
    emulator.bridge.nodes[COMMANDS] = kind, lambda sent: (driver.end_autonomy("stick"), node(sent))
    with pytest.raises(VehicleError, match="interrupted: stick"):
        driver.arm()
    assert not emulator.armed
