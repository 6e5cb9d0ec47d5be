"""Drives a ROS vehicle's thruster topic through rosbridge."""

import logging
import math
import time

from hardware.driver import Dive, Driver
from hardware.findings import Finding
from hardware.ros.bridge import Bridge, Message
from hardware.ros.link import RosLink
from hardware.ros.thrusters import ThrusterTopic
from hardware.ros.topics import Topics
from hardware.timing import wait_until
from vehicle import VehicleError
from vehicle.state import Array

ANSWER_TIMEOUT = 3.0  # s
DISCOVERY = 1.0  # s for nodes to find a new publisher, during which ROS 1's bridge replays to them
STICK_THRESHOLD = 0.15  # of full travel
LATELY = 1.5  # s for which another publisher, or a stick, prevents arming

logger = logging.getLogger(__name__)


class RosDriver(Driver):
    link: RosLink

    def __init__(self, link: RosLink, dive: Dive) -> None:
        super().__init__(link, dive)
        self._bridge = Bridge(link.url, self.instruments.heard)
        self._topics = Topics(link, self._bridge, self.instruments)
        self._thrusters = ThrusterTopic(link.thrusters, dive.spec, self._bridge, self.end_autonomy)
        self._stick_moved_at = -math.inf
        if link.joystick:
            self._bridge.subscribe(link.joystick.topic, "sensor_msgs/Joy", self._read_joystick)
        for topic in link.payloads.values():
            self._bridge.advertise(topic, "std_msgs/Float32")
        self.payloads = set(link.payloads)

    def open(self) -> None:
        self._bridge.open()
        if not wait_until(lambda: self._bridge.connected, self.link.timeout):
            raise VehicleError(f"no rosbridge answers at {self.link.url}. Is it running?")

    def inspect(self) -> list[Finding]:
        link, lately = self.link, time.monotonic() - LATELY
        problems = [
            ("link", f"{topic} is not of the type that the link file says ({why})")
            for topic, why in dict(self._bridge.unreadable).items()
        ]
        if not self._bridge.connected:
            problems.append(("link", f"the connection to {link.url} is lost"))
        elif not self.instruments.located():
            problems.append(("link", f"nothing usable is published on {link.odometry.topic}"))
        if self._thrusters.rival_at > lately:
            problems.append(("pilot", f"another node publishes on {link.thrusters.topic}: stop it"))
        if self._stick_moved_at > lately:
            text = "a stick is off centre: let go of it, or leave triggers out of joystick.axes"
            problems.append(("pilot", text))
        if missing := self._topics.missing_bearings:
            bearings = ", ".join(f"{bearing:g}°" for bearing in missing)
            problems.append(("ranges", f"the scan misses the vehicle file's beams at {bearings}"))
        return [Finding("failure", *problem) for problem in problems] or [
            Finding("ok", "link", link.url),
            Finding("ok", "pilot", f"any other publisher on {link.thrusters.topic} takes over"),
        ]

    def enable(self) -> None:
        thrusters, now = self.link.thrusters, time.monotonic()
        asked = max(now, (self._thrusters.advertised_at or now) + DISCOVERY)
        timeout = DISCOVERY + ANSWER_TIMEOUT
        if not wait_until(lambda: self.takeover or self._thrusters.echoed_at > asked, timeout):
            raise VehicleError(
                f"neutral did not appear on {thrusters.topic}: check that it is a {thrusters.type} "
                f"whose '{thrusters.field}' holds {len(self.spec.thrusters)} numbers"
            )
        if not self.takeover and (problem := self._switch(True, ANSWER_TIMEOUT)):
            raise VehicleError(f"the thrusters were not enabled: {problem}")

    def send(self, commands: Array) -> None:
        self._thrusters.send(commands)

    def output(self, name: str, value: float) -> None:
        self._bridge.publish(self.link.payloads[name], {"data": float(value)})

    def disable(self) -> None:
        if problem := self._switch(False, 2 * self.deadman):
            logger.warning("The thrusters may still be enabled: %r", problem)

    def reversal(self, thruster: int) -> str:
        listed = self.spec.thrusters[thruster].name in self.link.thrusters.reversed
        return f"{'remove it from' if listed else 'add it to'} the link file's thrusters.reversed"

    def has_leak_sensor(self) -> bool:
        return self.link.leak is not None

    def release(self) -> None:
        self._bridge.close()

    def _switch(self, on: bool, timeout: float) -> str | None:
        """Call the enabling service, if there is one, and return what went wrong."""
        if (switch := self.link.switch) is None:
            return None
        answer = self._bridge.call(switch.service, switch.type, {switch.field: on}, timeout)
        if answer is None:
            return f"{switch.service} did not answer"
        refused = isinstance(answer, str) or answer.get("success", answer.get("response")) is False
        return f"{switch.service} answered {answer}" if refused else None

    def _read_joystick(self, message: Message) -> None:
        assert self.link.joystick is not None
        axes, watched = message["axes"], self.link.joystick.axes
        travels = axes if watched is None else [axes[index] for index in watched]
        if any(message["buttons"]) or any(abs(travel) > STICK_THRESHOLD for travel in travels):
            self._stick_moved_at = time.monotonic()
            self.end_autonomy("the pilot moved a stick or pressed a button")
