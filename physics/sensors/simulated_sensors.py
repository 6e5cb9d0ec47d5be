"""The sensors of every vehicle in a fleet."""

import math
from typing import Protocol, cast

import numpy as np
from numpy.typing import NDArray

from physics.model.dynamics import Dynamics, Indices
from physics.scene.boundaries import build_planes
from physics.scene.environment import ENVIRONMENT_DTYPE
from physics.scene.world import World
from physics.sensors.channels import DROPOUT_STREAM, build_channels, list_channels
from physics.sensors.sampling import QUEUE_WIDTH, SENSOR_STATE_DTYPE, sample_fleet
from physics.sensors.signals import ALTITUDE_SIGNAL, RANGES_SIGNAL
from vehicle.binding import bind_arguments
from vehicle.navigation.samples import SampleBuffer, Sensor
from vehicle.state import Array, Records

DVL_SENSORS = (Sensor.VELOCITY, Sensor.ALTITUDE)


class Scene(Protocol):
    """The part of `physics.scene.fleet.Fleet` that the sensors read, beyond its `Dynamics`."""

    environment: Records
    planes: Array
    beams: Array

    def altitudes(self) -> Array: ...

    def ranges(self) -> Array: ...


class SimulatedSensors:
    """Call `sample` once on every tick, and `restart` after placing vehicles.

    With a `world`, `fleet` must be a `Fleet`. Without one, it may be a plain `Dynamics`: the DVL
    always has bottom lock, and there is no altitude and no range. `ranges=False` omits the range
    beams. `max_latency` is the largest latency plus delay, in s, that will be set later.

    `channels` holds vehicles × channels records of `CHANNEL_DTYPE`, which may be edited. `signals`
    holds the true values of the last tick, in the columns of `physics.sensors.signals`.
    """

    def __init__(
        self,
        fleet: Dynamics,
        world: World | None,
        rng: np.random.Generator,
        ranges: bool = True,
        max_latency: float = 1.0,
    ) -> None:
        self._scene, self._rng = cast(Scene, fleet), rng
        table = list_channels(fleet.spec, world, ranges and world is not None)
        self.channels = build_channels(table, fleet.count)
        layout = self.channels[0]
        self._max_latency = max(max_latency, layout["latency"].max())
        queue_size = math.ceil(self._max_latency / fleet.period) + 2
        self._queues = np.zeros((*self.channels.shape, queue_size, QUEUE_WIDTH))
        signal_count = max(RANGES_SIGNAL, (layout["first_signal"] + layout["value_count"]).max())
        self.signals = np.zeros((fleet.count, signal_count))
        self._states = np.zeros(fleet.count, SENSOR_STATE_DTYPE)
        environment, planes, beams = (
            (self._scene.environment, self._scene.planes, self._scene.beams)
            if world
            else (np.zeros(1, ENVIRONMENT_DTYPE), build_planes(None), np.empty((0, 3)))
        )
        self.casts_rays = world is not None and not len(planes)
        self._vehicle_count, example = fleet.count, SampleBuffer()
        self._sample_fleet = bind_arguments(
            sample_fleet,
            *(self._states, self.channels, self._queues, self.signals),
            *(environment, planes, beams, fleet.motion, float(fleet.period)),
            examples=(0.0, example.rows, example.lengths),
        )
        self.restart(slice(None))

    def find_channels(self, *sensors: Sensor) -> NDArray[np.intp]:
        """Return the indices, on the second axis of `channels`, of those sensors' channels."""
        return np.flatnonzero(np.isin(self.channels["sensor"][0], sensors))

    def restart(self, indices: Indices) -> None:
        """Discard these vehicles' samples in transit, and redraw their biases and scale errors.

        On the next tick every sensor reports, as if the vehicle's state had been constant.
        """
        channels, rng = self.channels[indices], self._rng
        channels["bias"] = channels["max_bias"] * rng.uniform(-1, 1, channels["bias"].shape)
        channels["scale"] = 1 + channels["max_scale_error"] * rng.uniform(-1, 1, channels.shape)
        streams = rng.integers(2**64, size=channels["streams"].shape, dtype=np.uint64)
        # Velocity and altitude come from one ping, so they are lost together.
        dvl = self.find_channels(*DVL_SENSORS)
        streams[:, dvl, DROPOUT_STREAM] = streams[:, dvl[:1], DROPOUT_STREAM]
        channels["streams"] = streams
        for name in ("has_sampled", "is_dropping", "was_outlier", "queue_start", "queue_length"):
            channels[name] = 0
        self.channels[indices] = channels
        self._states["is_restarted"][indices] = True
        self._altitude_time = -math.inf
        self._ranges_time = -math.inf if self.signals.shape[1] > RANGES_SIGNAL else math.inf

    def configure_dvl(
        self,
        indices: Indices,
        *,
        rate: Array | float | None = None,
        latency: Array | float | None = None,
        noise: Array | float | None = None,
        dropout: Array | float | None = None,
        burst: Array | float | None = None,
    ) -> None:
        """Replace figures of `sensors.dvl`, each by one value or by one for each of `indices`.

        They persist through `restart`. A `dropout` of 1 is a vehicle without a DVL.
        """
        if latency is not None and np.max(latency, initial=0.0) > self._max_latency:
            raise ValueError(f"latency={np.max(latency)} exceeds max_latency={self._max_latency}")
        interval = None if rate is None else 1 / np.asarray(rate)
        fields = {"interval": interval, "latency": latency, "dropout": dropout, "burst": burst}
        for channel in self.find_channels(*DVL_SENSORS):
            for name, value in fields.items():
                if value is not None:
                    self.channels[name][indices, channel] = value
        if noise is not None:
            for channel in self.find_channels(Sensor.VELOCITY):
                self.channels["noise"][indices, channel] = np.asarray(noise)[..., None]

    def sample(self, time: float, buffer: SampleBuffer) -> None:
        """Append to `buffer` the samples that arrive at `time`, at most one from each channel."""
        if len(buffer.lengths) != self._vehicle_count:
            raise ValueError(
                f"buffer has {len(buffer.lengths)} vehicles, and the fleet {self._vehicle_count}"
            )
        if self.casts_rays:
            if time >= self._altitude_time:
                self.signals[:, ALTITUDE_SIGNAL] = self._scene.altitudes()
            if time >= self._ranges_time:
                self.signals[:, RANGES_SIGNAL:] = self._scene.ranges()
        self._altitude_time, self._ranges_time = self._sample_fleet(
            time, buffer.rows, buffer.lengths
        )
