"""Velocity as a DVL and gyros give it: u, v, w late, held and sometimes lost; rates at once."""

import math

import numpy as np

from physics.model.dynamics import Indices
from vehicle.compiled import compiled
from vehicle.spec import VehicleSpec
from vehicle.state import Array, Records

HISTORY = 128  # ticks of true velocity remembered, which bounds the latency

VELOCIMETER = np.dtype(
    [
        ("interval", "f8"),  # ticks between DVL samples
        ("latency", "i8"),  # ticks
        ("noise", "f8"),  # m/s
        ("gyro_noise", "f8"),  # rad/s
        ("dropout", "f8"),  # the chance that a sample is lost; 1 without bottom lock
        ("scale", "f8"),  # measured over true speed
        ("tick", "i8"),  # of the next call
        ("due", "f8"),  # the tick at which the next sample arrives
        ("held", "f8", 3),
        ("held_tick", "i8"),  # when `held` was true
        ("history", "f8", (HISTORY, 3)),
    ]
)


class Velocimeters:
    """One per vehicle. `sensors` start as the vehicle file says, and may be edited per vehicle."""

    def __init__(self, spec: VehicleSpec, count: int, rng: np.random.Generator) -> None:
        dvl, period = spec.sensors.dvl, spec.control_period
        self.rng = rng
        self.sensors = np.zeros(count, VELOCIMETER)
        self.sensors["interval"] = max(1.0, 1 / (dvl.rate * period))
        self.sensors["latency"] = round(dvl.latency / period)
        self.sensors["noise"] = dvl.noise
        self.sensors["gyro_noise"] = math.radians(spec.sensors.imu.gyro_noise)
        self.sensors["dropout"] = dvl.dropout
        self.sensors["scale"] = 1.0

    def restart(self, indices: Indices, velocity: Array) -> None:
        """Begin again, as if the vehicles had always had these true u, v, w."""
        for name in ("tick", "due"):
            self.sensors[name][indices] = 0
        self.sensors["held_tick"][indices] = -self.sensors["latency"][indices]
        self.sensors["held"][indices] = velocity
        self.sensors["history"][indices] = velocity[..., None, :]

    def measure(self, motion: Array) -> tuple[Array, Array]:
        """Return each vehicle's six measured velocities, and the age of u, v, w in ticks.

        Call once a tick.
        """
        count = len(motion)
        measured, ages = self.rng.standard_normal((count, 6)), self.rng.random(count)
        _measure(self.sensors, motion, measured, ages)
        return measured, ages


@compiled
def _measure(sensors: Records, motion: Array, measured: Array, ages: Array) -> None:
    """`measured` comes in holding normal draws and `ages` uniform ones."""
    for n in range(len(sensors)):
        sensor = sensors[n]
        tick = sensor.tick
        for i in range(3):
            sensor.history[tick % HISTORY, i] = motion[n, 7 + i]
        if tick >= sensor.due - 1e-6:
            sensor.due += sensor.interval
            if ages[n] >= sensor.dropout:
                sensor.held_tick = tick - sensor.latency
                for i in range(3):
                    true = sensor.history[sensor.held_tick % HISTORY, i]
                    sensor.held[i] = sensor.scale * true + sensor.noise * measured[n, i]
        for i in range(3):
            measured[n, i] = sensor.held[i]
            measured[n, 3 + i] = motion[n, 10 + i] + sensor.gyro_noise * measured[n, 3 + i]
        ages[n] = tick - sensor.held_tick
        sensor.tick += 1
