"""ROS messages from north-east-down samples. Standard ones are east-north-up, forward-left-up."""

import math
from collections.abc import Iterable, Sequence

from hardware.emulators.measurements import AttitudeSample
from hardware.emulators.ros.rosbridge import Message
from vehicle.frames import quaternion_of
from vehicle.spec.sensors import RangeBeams
from vehicle.state import Array, Detection

CLOCK = 1_700_000_000  # Unix s when serving begins: the vehicle's clock is not the host's


def header(time: float, ros2: bool) -> Message:
    seconds, nanoseconds = divmod(round(1e9 * time), 10**9)
    names = ("sec", "nanosec") if ros2 else ("secs", "nsecs")
    return {"stamp": _named(names, (CLOCK + seconds, nanoseconds)), "frame_id": ""}


def navigation_status(
    attitude: AttitudeSample, position: Sequence[float], velocity: Sequence[float], altitude: float
) -> Message:
    angles = ("roll", "pitch", "yaw")
    return {
        "position": _named(("north", "east", "depth"), position),
        "altitude": altitude,
        "body_velocity": _named("xyz", velocity),
        "orientation": _named(angles, attitude.attitude),
        "orientation_rate": _named(angles, attitude.rates),
    }


def odometry(
    attitude: AttitudeSample, position: Sequence[float], velocity: Sequence[float]
) -> Message:
    (north, east, depth), (roll, pitch, yaw) = position, attitude.attitude
    pose = {
        "position": _named("xyz", (east, north, -depth)),
        "orientation": _named("xyzw", quaternion_of(roll, -pitch, math.pi / 2 - yaw)),
    }
    twist = {"linear": _left_up(velocity), "angular": _left_up(attitude.rates)}
    return {
        "child_frame_id": "base_link",
        "pose": {"pose": pose, "covariance": [0.0] * 36},
        "twist": {"twist": twist, "covariance": [0.0] * 36},
    }


def imu(force: Sequence[float]) -> Message:
    return {"linear_acceleration": _left_up(force), "linear_acceleration_covariance": [0.0] * 9}


def laser_scan(beams: RangeBeams, ranges: Array) -> Message:
    """Return a full turn, anticlockwise by degrees, with an echo only where there is a beam."""
    rays = [math.inf] * 360
    for bearing, distance in zip(beams.bearings, ranges.tolist(), strict=True):
        rays[round(-bearing) % 360] = distance
    angles = {"angle_min": 0.0, "angle_max": math.radians(359), "angle_increment": math.radians(1)}
    return angles | {"range_min": 0.0, "range_max": beams.max_range + 1, "ranges": rays}


def satellite_fix(lat: float, lon: float, noise: float) -> Message:
    return {
        "status": {"status": 0, "service": 1},
        "latitude": lat,
        "longitude": lon,
        "altitude": math.nan,
        "position_covariance": [noise**2 * (index % 4 == 0) for index in range(9)],
        "position_covariance_type": 2,
    }


def detection_array(detections: Iterable[Detection]) -> Message:
    def one(seen: Detection) -> Message:
        turned = quaternion_of(0.0, 0.0, -(seen.direction or 0.0))
        centre = {"position": _left_up(seen.offset), "orientation": _named("xyzw", turned)}
        result = {"hypothesis": {"class_id": seen.kind, "score": 1.0}}
        return {"results": [result], "bbox": {"center": centre}}

    return {"detections": [one(seen) for seen in detections]}


def _left_up(vector: Sequence[float]) -> Message:
    forward, right, down = vector
    return _named("xyz", (forward, -right, -down))


def _named(names: Iterable[str], values: Iterable[float]) -> Message:
    return dict(zip(names, values, strict=True))
