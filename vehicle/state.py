"""What is known of a vehicle at one instant.

The world frame is north-east-down and the body frame forward-right-down; units are SI and radians.
"""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from vehicle.navigation.estimate import Estimate

Array = NDArray[np.float64]
# A numpy structured array, or one record of it: how compiled code is handed named fields.
Records = Any

AXES = ("surge", "sway", "heave", "roll_rate", "pitch_rate", "yaw_rate")
MOTION_SIZE = 18  # the length of position, attitude, velocity and acceleration together


class Detection(NamedTuple):
    """Something that a camera or sonar has recognised."""

    kind: str  # "pipe", or the name of a target
    offset: tuple[float, float, float]  # m from the vehicle: forward, right, down
    direction: float | None = None  # rad to starboard of the bow, along a pipe


@dataclass(slots=True)
class VehicleState:
    """The measured state: all that trees, skills and supervisors may see."""

    time: float  # s on the vehicle's clock
    position: Array  # north, east, depth
    attitude: Array  # roll, pitch, yaw
    velocity: Array  # u v w p q r, body frame, over ground
    acceleration: Array  # the rate of change of `velocity`
    velocity_age: float = 0.0  # s since u, v, w were measured
    depth_age: float = 0.0  # s since depth was measured
    attitude_age: float = 0.0  # s since attitude and p, q, r were measured
    link_age: float = 0.0  # s since anything was heard from the vehicle
    position_uncertainty: float = 0.0  # m, a bound on the horizontal error of `position`
    fix_age: float = math.inf  # s since a position fix was taken in
    altitude: float | None = None  # m from the body origin down to the bottom; None without lock
    altitude_age: float = 0.0
    ranges: Array | None = None  # m from the body origin along each range beam; inf for no echo
    ranges_age: float = 0.0
    detections: tuple[Detection, ...] = ()
    battery: float | None = None  # the share of charge left, 0 to 1
    leak: bool = False
    takeover: str | None = None  # why a pilot or the autopilot has ended autonomy; latched
    applied_commands: Array | None = None  # last tick's commands, after overrides and the mixer
    # m/s² from the accelerometer, body frame; None on a tick without a reading
    specific_force: tuple[float, float, float] | None = None
    # The raw samples that arrived on this tick, as rows of `vehicle.navigation.samples`
    samples: Array | None = None
    estimate: Estimate | None = None  # the current, biases, covariance and sensor health
    # Last tick's reference, after the supervisor's limits; None during a `max_tilt` override
    applied_reference: Array | None = None

    def get_motion(self) -> Array:
        """Return contiguous floats that begin with position, attitude, velocity and acceleration.

        This is `estimate.row` while those fields are still its views. Do not write to it.
        """
        if (estimate := self.estimate) is not None:
            position, attitude, velocity, acceleration = estimate.views
            if (
                position is self.position
                and attitude is self.attitude
                and velocity is self.velocity
                and acceleration is self.acceleration
                and position.base is estimate.row  # false in a deep copy
            ):
                return estimate.row
        fields = self.position, self.attitude, self.velocity, self.acceleration
        return np.concatenate(fields, axis=None, out=np.empty(MOTION_SIZE))


@dataclass(slots=True)
class Truth:
    """What only a simulator knows. It goes to the log and the score, never to a controller."""

    position: Array
    attitude: Array
    velocity: Array
    altitude: float  # m from the body origin down to the bottom
    thrust: Array  # N from each thruster
    energy: float  # J drawn since launch
    collisions: int  # separate contacts with the scenery since launch
    voltage: float = math.nan  # V at the battery's terminals
    current: float = math.nan  # A drawn from the battery
