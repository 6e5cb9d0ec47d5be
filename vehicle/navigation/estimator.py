"""The state estimator: one extended Kalman filter for each vehicle of a fleet.

It keeps a history of frames, one for each tick. A sample is filed in the frame of the time at which
it was measured, and the filter is replayed from there to the present.
"""

import math

import numpy as np
from numpy.typing import NDArray

from vehicle.binding import bind_arguments
from vehicle.navigation import estimate, layout
from vehicle.navigation.channels import build_channel_parameters, compute_lock_timeout
from vehicle.navigation.drift import compute_heading_variance, compute_scale_variance
from vehicle.navigation.intake import MAX_SAMPLE_AGE
from vehicle.navigation.predictor import ModelPredictor
from vehicle.navigation.samples import SampleBuffer
from vehicle.navigation.update import update_estimates
from vehicle.records import build_dtype
from vehicle.spec import VehicleSpec
from vehicle.state import Array

Indices = NDArray[np.intp] | slice

SMALL_CHANGE = 0.06  # of an axis's full thrust: a controller's dither, whose errors average out
BUOYANCY_ERROR = 0.015  # the standard deviation of the file's buoyancy, as a fraction of it
# The first index, the length and the initial standard deviation of parts of the state vector.
INITIAL_STD = (
    (layout.POSITION + 2, 1, 1.0),
    (layout.VELOCITY, 3, 0.05),
    (layout.DISTURBANCE, 3, 0.1),
    (layout.CURRENT, 2, 0.12),
    (layout.SLOPE, 2, 0.2),
    (layout.FORCE_BIAS, 3, 0.15),
    (layout.SWELL, 1, 0.03),
    (layout.ALTITUDE, 1, 1.0),
    (layout.ANGLES, 3, 0.5),
    (layout.RATES, 3, 0.5),
    (layout.ANGULAR_DISTURBANCE, 3, 0.1),
    (layout.GYRO_BIAS, 3, 0.002),
)
INITIAL_JERK, INITIAL_SWELL = 0.15, 0.03  # m/s³ and m/s: the sea state is not known yet


class Estimator:
    """Call `update` once a tick. `rows` then holds one row of `estimate` for each vehicle.

    `max_sample_age` bounds how late a sample may be, in seconds. `heading_drift` is in rad/s.
    """

    def __init__(
        self,
        spec: VehicleSpec,
        vehicle_count: int = 1,
        predictor: ModelPredictor | None = None,
        heading_drift: float = 0.0,
        max_sample_age: float = MAX_SAMPLE_AGE,
    ) -> None:
        self._model = model = predictor or ModelPredictor(spec)
        beams = spec.sensors.ranges
        beam_count = len(beams.bearings) if beams else 0
        self._parameters = np.zeros(1, build_dtype(layout.Parameters))
        for name, value in {
            "period": spec.control_period,
            "cruise_speed": float(spec.ranges[:2].max()) or spec.rating.speed,
            "surface_depth": spec.hull.height / 2 + 0.1,
            "small_change": SMALL_CHANGE * spec.authority / np.diag(spec.mass_matrix),
            "net_buoyancy": spec.net_buoyancy,
            "buoyancy_std": BUOYANCY_ERROR * spec.buoyancy,
            "scale_variance": compute_scale_variance(spec),
            "heading_variance": compute_heading_variance(spec),
            "heading_drift": heading_drift,
            "max_altitude": 0.8 * spec.sensors.dvl.max_range,
            "lock_timeout": compute_lock_timeout(spec),
            "beam_count": beam_count,
            "is_launched": True,
        }.items():
            self._parameters[name] = value

        history_shape = vehicle_count, math.ceil(max_sample_age / spec.control_period) + 3
        self._filters = np.zeros(vehicle_count, build_dtype(layout.Filter))
        self._frames = np.zeros(history_shape, build_dtype(layout.Frame))
        slots = np.zeros((*history_shape, layout.CHANNEL_COUNT), build_dtype(layout.Slot))
        self._channels = np.zeros(
            (vehicle_count, layout.CHANNEL_COUNT), build_dtype(layout.Channel)
        )
        self._thrusters = np.repeat(model.thrusters, vehicle_count, axis=0)
        self.rows = np.zeros((vehicle_count, estimate.RANGES + beam_count))
        self._neutral = np.zeros(self._thrusters.shape)
        buffer = SampleBuffer()
        self._update = bind_arguments(
            update_estimates,
            self._parameters,
            build_channel_parameters(spec),
            model.mixer,
            model.curves,
            model.hulls.copy(),
            self._thrusters,
            self._filters,
            self._frames,
            slots,
            self._channels,
            self.rows,
            examples=(buffer.rows, buffer.lengths, self._neutral, True, 0.0),
        )
        self.restart(slice(None), np.zeros(3), np.zeros(3))

    def restart(self, indices: Indices, position: Array, attitude: Array) -> None:
        """Forget these vehicles' samples, and put them at rest at a known horizontal position."""
        parameters = self._parameters[0]
        frames = np.zeros(len(self.rows[indices]), self._frames.dtype)
        frames["mean"][:, layout.POSITION : layout.POSITION + 3] = position
        frames["mean"][:, layout.ANGLES : layout.ANGLES + 3] = attitude
        variances = np.zeros(layout.STATE_SIZE)
        for first_index, length, std in INITIAL_STD:
            variances[first_index : first_index + length] = std**2
        variances[layout.BUOYANCY] = parameters["buoyancy_std"] ** 2
        variances[layout.SCALE_ERROR] = parameters["scale_variance"]
        variances[layout.HEADING_ERROR] = parameters["heading_variance"]
        frames["covariance"] = np.diag(variances)
        frames["jerk_variance"], frames["swell_variance"] = INITIAL_JERK**2, INITIAL_SWELL**2
        frames["dvl_time"] = frames["altitude_time"] = frames["gyro_time"] = -math.inf
        self._frames[indices, 0] = frames

        filters = np.zeros(len(frames), self._filters.dtype)
        filters["frame_count"], filters["position"] = 1, position[..., :2]
        filters["ranges_time"], filters["ranges"] = -math.inf, math.inf
        self._filters[indices] = filters
        channel = np.zeros(1, self._channels.dtype)
        channel["sample_time"] = channel["trusted_time"] = -math.inf
        channel["resolution"] = channel["min_value"] = channel["previous_seabed_depth"] = math.inf
        self._channels[indices] = channel
        self._thrusters[indices] = self._model.thrusters
        rows = np.zeros((len(frames), self.rows.shape[1]))
        rows[:, estimate.POSITION : estimate.ATTITUDE] = position
        rows[:, estimate.ATTITUDE : estimate.VELOCITY] = attitude
        rows[:, [estimate.ALTITUDE, estimate.SEABED_DEPTH, estimate.RANGES_AGE]] = math.nan
        self.rows[indices] = rows

    def update(
        self, now: float, samples: Array, lengths: NDArray[np.int64], commands: Array | None
    ) -> None:
        """Consume a `SampleBuffer`'s rows and lengths, and estimate the state at `now`.

        `commands`, a contiguous array of floats, are those applied since the last call. Without
        them the model is not used.
        """
        has_commands = commands is not None
        commands = self._neutral if commands is None else commands
        self._update(samples, lengths, commands, has_commands, now)

    def set_launched(self, is_launched: bool) -> None:
        """Before launch a sensor that steps is believed: it is being zeroed or aligned."""
        self._parameters["is_launched"] = is_launched

    def relocate(self, index: int, north: float, east: float, std: float) -> None:
        """Move a vehicle, with its whole history, to a position of standard deviation `std`."""
        frames, horizontal = self._frames[index], slice(layout.POSITION, layout.POSITION + 2)
        newest = frames[(self._filters["frame_count"][index] - 1) % len(frames)]
        frames["mean"][:, horizontal] += (north, east) - newest["mean"][horizontal]
        covariances = frames["covariance"]
        covariances[:, horizontal, :] = covariances[:, :, horizontal] = 0.0
        covariances[:, horizontal, horizontal] = std**2 * np.eye(2)
        self._filters["position"][index] = north, east

    def get_covariance(self, index: int) -> Array:
        """Return a vehicle's present covariance, in the order of `vehicle.navigation.layout`."""
        frames = self._frames[index]
        newest = frames[(self._filters["frame_count"][index] - 1) % len(frames)]
        return np.array(newest["covariance"])
