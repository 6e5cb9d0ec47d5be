import asyncio
import json
import re
import socket
from pathlib import Path

import numpy as np
import pytest

from hardware import Dive, connect, load_link
from hardware.emulators.emulator import LOOPBACK, Emulator
from vehicle import InputError, VehicleError, load_vehicle

PAGE = (Path(__file__).parents[2] / "docs" / "drivers.md").read_text(encoding="utf-8")
ARDUSUB = "driver: ardusub\nendpoint: udpin:127.0.0.1:1\nvelocity: autopilot\n"
ROS = "driver: ros\nurl: ws://127.0.0.1:1\nprofile: nessie\n"


def examples(language):
    return re.findall(rf"```{language}\n(.*?)```", PAGE, re.DOTALL)


def test_the_documented_link_files_load(write_file):
    links = [load_link(write_file(text, "link.yaml")) for text in examples("yaml")]
    assert [type(link).__name__ for link in links] == [
        "ArduSubLink",
        *["RosLink"] * 2,
        "CustomLink",
    ]
    assert links[1].thrusters.topic == "/thrusters/commands"


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("endpoint: tcp:127.0.0.1:1\n", 1, "needs 'driver'"),
        ("driver:\n", 1, "needs 'driver'"),
        (ARDUSUB + "dvl: {host: '127.0.0.1:16171'}\n", 4, "any port under `port`"),
        ("driver: ardusb\n", 1, "Did you mean 'ardusub'"),
        ("driver: ardusub\nvelocity: autopilot\n", 1, "needs 'endpoint'"),
        (ARDUSUB.replace("udpin:", ""), 2, "udpin:HOST:PORT"),
        (ARDUSUB.replace(":1\n", ":70000\n"), 2, "1 to 65535"),
        (ARDUSUB + "system_id: 255\n", 4, "must differ from pilot_id"),
        (ARDUSUB + "thrusters: passthrough\n", 4, "unknown key 'thrusters'"),
        (ARDUSUB.replace("autopilot", "dvl"), 3, "give either `dvl"),
        (ROS, 1, "needs 'deadman'"),
        (ROS + "deadman: 3\n", 4, "at most 1"),
        (ROS.replace("ws:", "http:") + "deadman: 0.5\n", 2, "ws://HOST:PORT"),
        ("driver: mine.py:Mine\n", 1, "needs 'deadman'"),
        ("format: 2\n" + ARDUSUB, 1, "newer"),
    ],
)
def test_a_bad_link_file_is_refused_with_its_line(write_file, text, line, cause):
    with pytest.raises(InputError, match=re.escape(cause)) as refusal:
        load_link(write_file(text, "link.yaml"))
    assert refusal.value.line == line


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("raise RuntimeError('oops')", "RuntimeError: oops"),
        ("", "defines no 'Mine'"),
        ("class Mine: pass", "not a subclass"),
        ("from hardware import Driver\nclass Mine(Driver): pass", "lacks the methods disable"),
    ],
)
def test_a_broken_driver_class_is_explained(write_file, source, cause):
    write_file(source, "mine.py")
    link = load_link(write_file("driver: mine.py:Mine\ndeadman: 0.5", "link.yaml"))
    with pytest.raises(InputError, match=cause):
        connect(link, Dive(load_vehicle("nessie")))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("driver: ardusub\nendpoint: udpout:127.0.0.1:{}\nvelocity: autopilot", "no ArduSub heart"),
        ("driver: ardusub\nendpoint: tcp:127.0.0.1:{}\nvelocity: autopilot", "cannot open"),
        ("driver: ros\nurl: ws://127.0.0.1:{}\nprofile: nessie\ndeadman: 0.5", "no rosbridge"),
    ],
)
def test_a_vehicle_that_does_not_answer_is_an_error(write_file, text, cause):
    kind = socket.SOCK_DGRAM if "udp" in text else socket.SOCK_STREAM
    with socket.socket(type=kind) as silent:
        silent.bind((LOOPBACK, 0))
        path = write_file(text.format(silent.getsockname()[1]) + "\ntimeout: 0.1", "link.yaml")
        with pytest.raises(VehicleError, match=cause):
            connect(load_link(path), Dive(load_vehicle("bluerov2")))


class DatagramVehicle(Emulator, asyncio.DatagramProtocol):
    """The other end of the documented driver."""

    armed = pilot = False
    peer, commands = None, np.zeros(8)

    def link(self):
        options = {"host": LOOPBACK, "port": self.transport.get_extra_info("sockname")[1]}
        return {"driver": "datagrams.py:DatagramDriver", "deadman": 0.5, "options": options}

    def datagram_received(self, data, address):
        message, self.peer = json.loads(data), address
        self.armed = message.get("power", self.armed)
        self.commands = np.array(message.get("thrusters", self.commands))

    async def _listen(self, servers):
        loop = asyncio.get_running_loop()
        self.transport, _ = await loop.create_datagram_endpoint(lambda: self, (LOOPBACK, 0))
        servers.callback(self.transport.close)

    def _control(self):
        return self.commands * self.armed

    def _publish(self, samples):
        report = {"attitude": samples.attitude.attitude, "rates": samples.attitude.rates}
        report |= {"depth": samples.depth.metres, "altitude": self.adapter.state.altitude}
        report |= {"velocity": samples.velocity and samples.velocity.vector, "pilot": self.pilot}
        if self.peer:
            self.transport.sendto(json.dumps(report).encode(), self.peer)

    def _drop_connections(self):
        self.peer = None


def test_the_documented_driver_and_detector_fly(rig, write_file):
    for source in examples("python"):
        if named := re.match(r"# (\w+\.py)", source):
            write_file(source, named[1])
    emulator = rig.serve(DatagramVehicle)
    rig.connect(detector="vision.py:look").arm()
    rig.push(until=lambda: rig.driver.read().velocity[0] > 0.1)
    assert rig.state.detections[0].kind == "buoy"
    emulator.pilot = True
    rig.push(until=lambda: not rig.thrusting())
    rig.driver.close()
    assert rig.driver.takeover == "the pilot's switch is on"
    assert emulator.armed
