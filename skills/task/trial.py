"""A fleet under varied conditions, as its skills see it."""

import numpy as np
from numpy.typing import NDArray

from physics.model import Dynamics, Velocimeters
from physics.model.dynamics import motion_of
from skills.batch import ACCELERATION, AGE, DOWN, READINGS
from skills.task.conditions import Conditions, buoyancy_scale, own_sensing
from vehicle.compiled import compiled
from vehicle.frames import to_body
from vehicle.model.hydrodynamics import VELOCITY, hulls_of, invert_mass
from vehicle.model.thrusters import QUEUE, thrusters_of
from vehicle.state import Array

OPEN_WATER = np.array([0.0, 0.0, 1000.0])  # far from the surface
START_TILT = 0.2  # rad, the most for a moving start
SPANS = ("interval", "latency", "noise", "gyro_noise", "dropout")


class Trial:
    """Each tick: `read`, then `step`."""

    def __init__(self, fleet: Dynamics, conditions: Conditions, rng: np.random.Generator) -> None:
        spec = fleet.spec
        self.fleet, self.conditions, self.rng = fleet, conditions, rng
        self.velocimeters = Velocimeters(spec, fleet.count, rng)
        self.applied = np.zeros(fleet.thrusters.shape)  # last tick's commands
        self._attitude_noise = np.zeros(fleet.count)
        self._last_measured = np.zeros((fleet.count, 6))
        self._hull, self._thrusters = hulls_of(spec, 1), thrusters_of(spec, 1)
        self._ranges, self._newtons = spec.ranges, buoyancy_scale(spec)
        kinds = [*conditions.sensing, own_sensing(spec)]
        weights = np.array([kind.weight for kind in conditions.sensing])
        own = conditions.own_sensors
        self._sensing_odds = np.append(weights / weights.sum() * (1 - own), own)
        self._sensing_spans = np.array([[getattr(kind, name) for name in SPANS] for kind in kinds])
        self._late_odds = np.array([kind.late_commands for kind in kinds])

    @property
    def velocity(self) -> Array:
        """The true body velocities."""
        return self.fleet.motion[:, VELOCITY]

    def restart(self, indices: NDArray[np.intp]) -> None:
        """Draw new vehicles, and put them in open water."""
        self.vary(indices)
        self.place(indices, np.array([self._draw_start() for _ in indices]))

    def place(self, indices: NDArray[np.intp], motion: Array) -> None:
        self.fleet.place(indices, motion)
        self.velocimeters.restart(indices, motion[:, 7:10])
        self._last_measured[indices] = motion[:, VELOCITY]
        self.applied = self.applied.copy()  # callers may have kept the old array
        self.applied[indices] = 0.0

    def vary(self, indices: NDArray[np.intp]) -> None:
        """Draw these vehicles' hulls, thrusters, current and sensors anew."""
        rng, wanted, count = self.rng, self.conditions, len(indices)

        def within(bound: float, *shape: int) -> Array:
            return rng.uniform(-bound, bound, (count, *shape))

        damaged = rng.random(count) < wanted.damaged
        hulls = np.repeat(self._hull, count)
        hulls["added_mass"] *= 1 + within(wanted.added_mass, 6)
        drag = 1 + within(wanted.drag, 6)
        hulls["linear_drag"] *= drag
        hulls["quadratic_drag"] *= drag
        lift = within(wanted.buoyancy) + damaged * within(wanted.damaged_buoyancy)
        hulls["buoyancy"] += self._newtons * lift
        drop = hulls["centre_of_gravity"][:, 2:] - hulls["centre_of_buoyancy"][:, 2:]
        hulls["centre_of_gravity"] += drop * within(wanted.trim, 3)
        hulls["current"][:, :2] = within(wanted.current, 2)
        invert_mass(hulls)
        self.fleet.hulls[indices] = hulls

        kinds = rng.choice(len(self._sensing_odds), count, p=self._sensing_odds)
        spans = self._sensing_spans[kinds]
        drawn = dict(zip(SPANS, rng.uniform(spans[..., 0], spans[..., 1]).T, strict=True))
        drawn["interval"] = np.maximum(1.0, drawn["interval"] / self.fleet.period)
        drawn["latency"] = np.round(drawn["latency"] / self.fleet.period)
        for name, values in drawn.items():
            self.velocimeters.sensors[name][indices] = values
        self._attitude_noise[indices] = rng.uniform(0, wanted.attitude_noise, count)

        thrusters, each = self.fleet.thrusters, self.applied.shape[1]
        gain = 1 + within(wanted.thruster_gain, each)
        weak = np.where(damaged, rng.uniform(*wanted.damaged_gain, count), 1.0)
        gain[np.arange(count), rng.integers(each, size=count)] *= weak
        thrusters["gain"][indices] = gain
        odds, most = self._late_odds[kinds], max(1, round(wanted.latest / self.fleet.period))
        late = np.ceil(most * np.maximum(0.0, odds - rng.random(count)) / np.maximum(odds, 1e-9))
        late = np.minimum(late, QUEUE - 1 - self._thrusters["delay"].max())
        thrusters["delay"][indices] = self._thrusters["delay"] + late[:, None]
        lag = 1 + within(wanted.thruster_lag, 1)
        thrusters["follow"][indices] = 1 - (1 - self._thrusters["follow"]) ** (1 / lag)

    def read(self) -> Array:
        """Return this tick's row of readings for each vehicle."""
        motion, period = self.fleet.motion, self.fleet.period
        measured, ages = self.velocimeters.measure(motion)
        tilt = self.rng.standard_normal((len(motion), 2))
        readings = np.empty((len(motion), READINGS))
        noise, last = self._attitude_noise, self._last_measured
        _fill(readings, motion, measured, ages, tilt, noise, last, period)
        return readings

    def step(self, commands: Array) -> Array:
        """Fly one tick, and return the commands as applied."""
        self.applied = self.fleet.drive(commands)
        self.fleet.advance()
        return self.applied

    def _draw_start(self) -> Array:
        moving = self.rng.random() < self.conditions.moving_start
        draw = self.rng.uniform(-1, 1, 9)
        attitude = draw[:3] * (moving * START_TILT, moving * START_TILT, np.pi)
        return motion_of(OPEN_WATER, attitude, moving * draw[3:] * self._ranges)


@compiled
def _fill(
    readings: Array,
    motion: Array,
    measured: Array,
    ages: Array,
    tilt: Array,
    attitude_noise: Array,
    last_measured: Array,
    period: float,
) -> None:
    for n in range(len(readings)):
        for axis in range(6):
            readings[n, axis] = measured[n, axis]
            readings[n, ACCELERATION + axis] = (measured[n, axis] - last_measured[n, axis]) / period
            last_measured[n, axis] = measured[n, axis]
        q = (motion[n, 3], motion[n, 4], motion[n, 5], motion[n, 6])
        down = to_body(q, (attitude_noise[n] * tilt[n, 0], attitude_noise[n] * tilt[n, 1], 1.0))
        readings[n, DOWN], readings[n, DOWN + 1], readings[n, DOWN + 2] = down
        readings[n, AGE] = ages[n] * period
