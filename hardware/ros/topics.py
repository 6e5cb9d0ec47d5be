"""From ROS messages to readings. rosbridge writes NaN and infinity as null, or leaves them be."""

import math
import time
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from hardware.ros.bridge import Bridge, Message
from hardware.ros.link import RosLink
from hardware.sensing.instruments import Instruments
from hardware.timing import RemoteClock
from vehicle.frames import Vector, attitude_of
from vehicle.state import Detection

BEAM_HALF_WIDTH = math.radians(10)  # of the slice of a scan that stands for one beam
AXES = ("x", "y", "z")
ANGLES = ("roll", "pitch", "yaw")


class Topics:
    def __init__(self, link: RosLink, bridge: Bridge, instruments: Instruments) -> None:
        self._link, self._instruments = link, instruments
        self._clocks: dict[str, RemoteClock] = defaultdict(RemoteClock)
        self._held_velocity: Sequence[float] = ()
        self._held_altitude = math.nan
        self._latency = link.odometry.dvl_latency or 0.0
        beams = instruments.spec.sensors.ranges
        self._bearings = np.radians(beams.bearings if beams else [])
        self.missing_bearings: list[float] = []  # the vehicle file's beams outside the scan
        standard = link.odometry.type == "nav_msgs/Odometry"
        read_odometry = self._read_odometry if standard else self._read_status
        bridge.subscribe(link.odometry.topic, link.odometry.type, read_odometry)
        if link.fixes:
            bridge.subscribe(link.fixes.topic, link.fixes.type, self._read_fix)
        for topic, kind, read in (
            (link.altitude and link.altitude.topic, "sensor_msgs/Range", self._read_altitude),
            (beams and link.ranges, "sensor_msgs/LaserScan", self._read_scan),
            (link.imu, "sensor_msgs/Imu", self._read_force),
            (link.battery, "sensor_msgs/BatteryState", self._read_battery),
            (link.leak, "std_msgs/Bool", self._read_leak),
            (link.detections, "vision_msgs/Detection3DArray", self._read_detections),
        ):
            if isinstance(topic, str):
                bridge.subscribe(topic, kind, read)

    def _time_of(self, stream: str, message: Message) -> float:
        stamp, now = message.get("header", {}).get("stamp", {}), time.monotonic()
        seconds = stamp.get("sec", stamp.get("secs", 0))
        seconds += 1e-9 * stamp.get("nanosec", stamp.get("nsecs", 0))
        return self._clocks[stream].local(seconds, now) if 0 < seconds < math.inf else now

    def _body(self, vector: Message) -> Vector:
        x, y, z = _numbers(vector, AXES)
        return (x, -y, -z) if self._link.frames == "enu" else (x, y, z)

    def _read_odometry(self, message: Message) -> None:
        settings, at = self._link.odometry, self._time_of("odometry", message)
        pose, twist = message["pose"]["pose"], message["twist"]
        roll, pitch, yaw = _attitude(pose["orientation"])
        depth = _numbers(pose["position"], AXES)[2] - settings.surface
        if self._link.frames == "enu":
            pitch, yaw, depth = -pitch, math.pi / 2 - yaw, -depth
        self._instruments.attitude((roll, pitch, yaw), self._body(twist["twist"]["angular"]), at)
        self._instruments.depth(depth, at)
        # A filter goes on estimating without its DVL, but owns up in its covariance.
        if all(_number(twist["covariance"][index]) <= settings.max_error**2 for index in (0, 7)):
            self._report_velocity(self._body(twist["twist"]["linear"]), at)

    def _read_status(self, message: Message) -> None:
        """auv_msgs is north-east-down already. Its later versions call the angles x, y and z."""
        at = self._time_of("odometry", message)
        names = ANGLES if "roll" in message["orientation"] else AXES
        angles, rates = (
            _numbers(message[key], names) for key in ("orientation", "orientation_rate")
        )
        self._instruments.attitude(angles, rates, at)
        self._instruments.depth(_number(message["position"]["depth"]), at)
        velocity = _numbers(message["body_velocity"], AXES)
        altitude = _number(message["altitude"])
        is_new_ping = self._report_velocity(velocity, at)
        if self._link.altitude is None and (is_new_ping or altitude != self._held_altitude):
            self._held_altitude = altitude
            self._instruments.altitude(altitude, at - self._latency)

    def _report_velocity(self, velocity: Vector, at: float) -> bool:
        """Report it and return True, unless the node is only holding the DVL's last sample."""
        # Without a velocity there is no new sample either.
        is_held = velocity == self._held_velocity or math.isnan(sum(velocity))
        if self._link.odometry.dvl_latency is not None and is_held:
            return False
        self._held_velocity = velocity
        self._instruments.velocity(velocity, at - self._latency)
        return True

    def _read_force(self, message: Message) -> None:
        if message["linear_acceleration_covariance"][0] != -1:  # the mark of no accelerometer
            force = self._body(message["linear_acceleration"])
            self._instruments.force(force, self._time_of("imu", message))

    def _read_altitude(self, message: Message) -> None:
        assert self._link.altitude is not None
        distance = _number(message["range"])
        if message["min_range"] <= distance < (message["max_range"] or math.inf):
            at = self._time_of("altitude", message) - self._latency
            self._instruments.altitude(distance + self._link.altitude.offset, at)

    def _read_scan(self, message: Message) -> None:
        distances = np.array(message["ranges"], dtype=float)
        reach = message["range_max"] or math.inf
        echo = (distances >= max(0.0, message["range_min"])) & (distances < reach)
        angles = message["angle_min"] + message["angle_increment"] * np.arange(len(distances))
        bearings = -angles if self._link.frames == "enu" else angles
        apart = np.abs((bearings - self._bearings[:, None] + math.pi) % math.tau - math.pi)
        in_beam = (apart <= BEAM_HALF_WIDTH) & (apart <= apart.min(axis=0) + 1e-9)
        self.missing_bearings = np.degrees(self._bearings[~in_beam.any(axis=1)]).tolist()
        if not self.missing_bearings:
            nearest = np.where(in_beam & echo, distances, math.inf).min(axis=1)
            self._instruments.ranges(nearest, self._time_of("ranges", message))

    def _read_fix(self, message: Message) -> None:
        at = self._time_of("fixes", message)
        if "latitude" in message:
            if message["status"]["status"] >= 0:
                noise = math.sqrt(max(_number(message["position_covariance"][i]) for i in (0, 4)))
                lat, lon = _number(message["latitude"]), _number(message["longitude"])
                self._instruments.geographic_fix(lat, lon, noise, at)
            return
        pose = message["pose"].get("pose", message["pose"])
        x, y, _ = _numbers(pose["position"], AXES)
        north, east = (y, x) if self._link.frames == "enu" else (x, y)
        self._instruments.fix(north, east, at=at)

    def _read_battery(self, message: Message) -> None:
        fraction, voltage, current = (
            _number(message.get(name)) for name in ("percentage", "voltage", "current")
        )
        # The message's current is negative while discharging, but not every node obeys that.
        self._instruments.report_battery(fraction, voltage, abs(current), self._link.battery_volts)

    def _read_leak(self, message: Message) -> None:
        if message["data"] is True:
            self._instruments.leak()

    def _read_detections(self, message: Message) -> None:
        found = []
        for detection in message["detections"]:
            if not detection["results"]:
                continue
            # vision_msgs moved the class into `hypothesis` in its version 3.
            guesses = [result.get("hypothesis", result) for result in detection["results"]]
            best = max(guesses, key=lambda guess: guess["score"])
            kind, centre = str(best.get("class_id", best.get("id"))), detection["bbox"]["center"]
            direction = None
            if kind == "pipe":
                yaw = _attitude(centre["orientation"])[2]
                direction = -yaw if self._link.frames == "enu" else yaw
            found.append(Detection(kind, self._body(centre["position"]), direction))
        self._instruments.detections(found)


def _number(value: float | None) -> float:
    return math.nan if value is None else float(value)


def _numbers(fields: Message, names: tuple[str, str, str]) -> Vector:
    first, second, third = (_number(fields[name]) for name in names)
    return first, second, third


def _attitude(orientation: Message) -> Vector:
    x, y, z, w = *_numbers(orientation, AXES), _number(orientation["w"])
    length = math.hypot(x, y, z, w)
    # A quaternion that was never filled in is all zeros.
    if not 0.9 < length < 1.1:
        return math.nan, math.nan, math.nan
    return attitude_of((x / length, y / length, z / length, w / length))
