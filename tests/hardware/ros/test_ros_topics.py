import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from hardware.emulators.ros.messages import detection_array
from hardware.ros.link import RosLink, Thrusters
from hardware.ros.thrusters import ThrusterTopic
from hardware.ros.topics import Topics
from hardware.sensing.instruments import Instruments
from vehicle import InputError, load_vehicle
from vehicle.navigation import Start
from vehicle.state import Detection

SPEC = load_vehicle("bluerov2")
ENU_FROM_NED = Rotation.from_matrix([[0, 1, 0], [1, 0, 0], [0, 0, -1]])
FRD_FROM_FLU = Rotation.from_euler("x", math.pi)


class Wires:
    """Stands where the bridge would, so that messages can be handed over one at a time."""

    connected = True

    def __init__(self):
        self.readers, self.published = {}, []

    def subscribe(self, topic, kind, read):
        self.readers[topic] = read

    def advertise(self, topic, kind):
        pass

    def publish(self, topic, message):
        self.published.append(message)


def state_after(topic, message, **keys):
    # The address is never contacted.
    basics = {"driver": "ros", "url": "ws://127.0.0.1:1", "deadman": 0.5}
    basics |= {"odometry": {"topic": "/odom"}, "thrusters": {"topic": "/t", "unit": "pwm"}}
    link, wires = RosLink(**basics | keys), Wires()
    instruments = Instruments(SPEC, Start(), link.navigation)
    Topics(link, wires, instruments)
    wires.readers[topic](message)
    return instruments.state()


def xyz(*values):
    return dict(zip("xyzw", values, strict=False))


def odometry(rotation, variance=0.0):
    twist = {"linear": xyz(0.1, 0.2, 0.3), "angular": xyz(0.4, 0.5, 0.6)}
    return {
        "pose": {"pose": {"position": xyz(0, 0, -2), "orientation": xyz(*rotation.as_quat())}},
        "twist": {"twist": twist, "covariance": [variance] * 36},
    }


@given(st.floats(-3, 3), st.floats(-1.4, 1.4), st.floats(-3, 3))
def test_east_north_up_odometry_becomes_north_east_down(roll, pitch, yaw):
    rotation = ENU_FROM_NED * Rotation.from_euler("ZYX", [yaw, pitch, roll]) * FRD_FROM_FLU
    state = state_after("/odom", odometry(rotation))
    assert state.attitude == pytest.approx((roll, pitch, yaw), abs=1e-3)
    assert state.velocity == pytest.approx((0.1, -0.2, -0.3, 0.4, -0.5, -0.6), abs=1e-3)
    assert state.position[2] == pytest.approx(2, abs=1e-3)


def test_north_east_down_odometry_is_left_alone_and_a_doubtful_velocity_is_dropped():
    message = odometry(Rotation.from_euler("z", 1.0), variance=1.0)
    state = state_after("/odom", message, frames="ned", odometry={"topic": "/odom", "surface": -5})
    assert (state.attitude[2], state.position[2], state.velocity[5]) == pytest.approx(
        (1, 3, 0.6), abs=1e-3
    )
    assert state.velocity_age > 100


def test_later_auv_msgs_name_their_angles_x_y_z():
    message = {"position": {"depth": 3}, "altitude": None, "body_velocity": xyz(0.1, 0.2, 0)}
    message |= {"orientation": xyz(0.1, 0.2, 0.3), "orientation_rate": xyz(0, 0, 0)}
    state = state_after(
        "/n", message, odometry={"topic": "/n", "type": "auv_msgs/NavigationStatus"}
    )
    assert (*state.attitude, state.velocity[1]) == pytest.approx((0.1, 0.2, 0.3, 0.2), abs=1e-3)
    assert state.altitude is None


def test_a_trackers_pose_is_a_fix():
    fixes = {"fixes": {"topic": "/p", "type": "geometry_msgs/PoseStamped"}}
    message = {"pose": {"position": xyz(3, 4, 0)}}
    state = state_after("/p", message, **fixes, navigation={"fixes": {"noise": 0.02}})
    assert state.position[:2].tolist() == [4, 3]


def test_a_pipe_to_port_is_seen_to_port():
    message = detection_array([Detection("pipe", (2.0, -1.0, 0.5), -0.3)])
    assert message["detections"][0]["bbox"]["center"]["position"] == xyz(2, 1, -0.5)
    (pipe,) = state_after("/d", message, detections="/d").detections
    assert (*pipe.offset, pipe.direction) == pytest.approx((2, -1, 0.5, -0.3))


@pytest.mark.parametrize(
    ("unit", "expected"),
    [
        ("fraction", (0.25, -1)),
        ("percent", (25, -100)),
        ("pwm", (1600, 1100)),
        ("newtons", (5.92, -51.44)),
    ],
)
def test_commands_take_the_vehicles_unit_order_and_wiring(unit, expected):
    order = [f"motor_{n}" for n in (6, 1, 2, 3, 4, 5)]
    settings, wires = Thrusters(topic="/t", unit=unit, order=order, reversed=["motor_1"]), Wires()
    ThrusterTopic(settings, SPEC, wires, print).send(np.array([1, 0, 0, 0, 0, 0.25]))
    assert wires.published[0]["data"][:2] == pytest.approx(expected)


def test_a_misspelt_thruster_is_refused():
    with pytest.raises(InputError, match="Did you mean 'motor_1'"):
        ThrusterTopic(Thrusters(topic="/t", unit="pwm", reversed=["motor1"]), SPEC, Wires(), print)
