"""The link file of a ROS vehicle: which topic carries what."""

from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, model_validator

from hardware.link import BatteryVolts, DeadmanLink, Offset
from vehicle.files import FileModel, NonNegative, Number, Positive
from vehicle.files.models import fold

Name = Annotated[str, Field(pattern=r"^/?[A-Za-z_][\w/]*$", max_length=256)]
TypeName = Annotated[str, Field(pattern=r"^\w+/(\w+/)?\w+$")]

# The topics of the Ocean Systems Laboratory's vehicle_core and vehicle_interface.
NESSIE: dict[str, dict[str, Any]] = {
    "odometry": {"topic": "/nav/nav_sts", "type": "auv_msgs/NavSts"},
    "thrusters": {
        "topic": "/thrusters/commands",
        "type": "vehicle_interface/ThrusterCommand",
        "field": "throttle",
        "unit": "percent",
    },
    "switch": {
        "service": "/thrusters/switch",
        "type": "vehicle_interface/BooleanService",
        "field": "request",
    },
}


def _check_url(url: str) -> str:
    parts = urlsplit(url)
    if parts.scheme not in ("ws", "wss") or not parts.hostname or not parts.port:
        raise ValueError("write the bridge's address as ws://HOST:PORT")
    return url


class Odometry(FileModel):
    topic: Name
    type: Literal["nav_msgs/Odometry", "auv_msgs/NavSts", "auv_msgs/NavigationStatus"] = (
        "nav_msgs/Odometry"
    )
    surface: Number = 0.0  # the z of the water's surface, in nav_msgs/Odometry
    dvl_latency: NonNegative | None = None  # s, if the velocity is the DVL's last sample, held
    max_error: Positive = 0.1  # m/s: a velocity with a larger stated deviation is dropped


class Thrusters(FileModel):
    topic: Name
    type: TypeName = "std_msgs/Float64MultiArray"
    field: Annotated[str, Field(pattern=r"^\w+$")] = "data"
    # No default: a fraction read as a pulse width, or the reverse, is full thrust.
    unit: Literal["fraction", "percent", "newtons", "pwm"]
    order: tuple[str, ...] | None = None  # the vehicle file's thruster at each place in the array
    reversed: tuple[str, ...] = ()  # thrusters that push the other way than the vehicle file says


class Switch(FileModel):
    """A service that enables and disables the thrusters."""

    service: Name
    type: TypeName = "std_srvs/SetBool"
    field: Annotated[str, Field(pattern=r"^\w+$")] = "data"


class Sounder(FileModel):
    topic: Name
    offset: Offset = 0.0  # m from the body origin down to the sensor


class FixTopic(FileModel):
    topic: Name
    type: Literal["sensor_msgs/NavSatFix", "geometry_msgs/PoseStamped", "nav_msgs/Odometry"] = (
        "sensor_msgs/NavSatFix"
    )


class Joystick(FileModel):
    topic: Name
    axes: tuple[Annotated[int, Field(strict=True, ge=0)], ...] | None = None  # all, if left out


class RosLink(DeadmanLink):
    driver: Literal["ros"]
    url: Annotated[str, AfterValidator(_check_url)]
    profile: Literal["nessie"] | None = None  # fills in odometry, thrusters and switch
    frames: Literal["enu", "ned"] = "enu"  # with forward-left-up, or forward-right-down
    odometry: Odometry
    thrusters: Thrusters
    switch: Switch | None = None
    altitude: Sounder | None = None  # sensor_msgs/Range
    imu: Name | None = None  # sensor_msgs/Imu
    ranges: Name | None = None  # sensor_msgs/LaserScan
    fixes: FixTopic | None = None
    battery: Name | None = None  # sensor_msgs/BatteryState
    battery_volts: BatteryVolts | None = None  # to estimate the charge from that topic's voltage
    leak: Name | None = None  # std_msgs/Bool
    detections: Name | None = None  # vision_msgs/Detection3DArray
    joystick: Joystick | None = None  # sensor_msgs/Joy
    payloads: dict[str, Name] = Field(default_factory=dict)  # std_msgs/Float32

    @model_validator(mode="before")
    @classmethod
    def _apply_profile(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        keys = {fold(key): key for key in data}
        if fold(data.get(keys.get("profile"))) != "nessie":
            return data
        data = dict(data)
        for section, preset in NESSIE.items():
            key = keys.get(section, section)
            if isinstance(written := data.get(key, {}), dict):
                taken = set(map(fold, written))
                data[key] = {k: value for k, value in preset.items() if k not in taken} | written
        return data

    @model_validator(mode="after")
    def _check_fixes(self) -> RosLink:
        if (self.fixes is None) != (self.navigation.fixes is None):
            raise ValueError(
                "fixes need both their topic, `fixes: {topic: ...}`, and their accuracy, "
                "`navigation: {fixes: {noise: ...}}`"
            )
        return self
