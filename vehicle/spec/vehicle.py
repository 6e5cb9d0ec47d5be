"""The vehicle file, and the quantities that follow from it.

Fields hold what people wrote: metres, kilograms, seconds and degrees in the forward-right-down body
frame. Derived arrays are SI with radians, and six-vectors run surge, sway, heave, roll, pitch, yaw.
"""

import math
from typing import Annotated, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, model_validator

from vehicle.errors import InputError
from vehicle.files import FieldError, FileModel, NonNegative, Number, Positive
from vehicle.spec.sensors import Sensors
from vehicle.spec.thrusters import Mixer, Thruster, ThrusterModel, Triple
from vehicle.state import AXES, Array

GRAVITY = 9.81  # m/s²
MAX_THRUSTERS = 32
MAX_DELAY_TICKS = 25
FARTHEST = 20  # times the hull's reach: a thruster beyond it was placed in cm or mm
QUICKEST = 0.0005  # s: the shortest time constant that the simulator's substeps can follow

PerAxis = tuple[NonNegative, NonNegative, NonNegative, NonNegative, NonNegative, NonNegative]


class Hull(FileModel):
    """The outline that collides and floats, centred on the body origin."""

    shape: Literal["box", "cylinder"]  # a cylinder lies along the forward axis
    length: Positive
    width: Positive
    height: Positive

    @model_validator(mode="after")
    def _check_round(self) -> Self:
        if self.shape == "cylinder" and self.width != self.height:
            raise ValueError("a cylinder's width and height are both its diameter")
        return self

    @property
    def reach(self) -> float:
        """The horizontal distance from the body origin to the farthest point, when level."""
        return math.hypot(self.length, self.width) / 2


class Axes(FileModel):
    """The controlled axes, each with the largest reference that it is asked to follow."""

    surge: Positive | None = None  # m/s
    sway: Positive | None = None
    heave: Positive | None = None
    roll_rate: Positive | None = None  # degrees/s
    pitch_rate: Positive | None = None
    yaw_rate: Positive | None = None


class Rating(FileModel):
    """What the vehicle can stand: the supervisor's defaults."""

    depth: Positive  # m
    speed: Positive  # m/s
    tilt: Annotated[Number, Field(gt=0, le=80)] = 45.0  # degrees of roll or pitch


class Battery(FileModel):
    capacity: Positive  # Wh
    voltage: Positive  # V at which the thrusters' tables were measured
    hotel_load: NonNegative = 0.0  # W drawn by everything but the thrusters
    # V without load, linear in the charge between these two; `voltage` if they are left out
    full_voltage: Positive | None = None
    empty_voltage: Positive | None = None
    resistance: Annotated[Number, Field(ge=0, le=10)] = 0.0  # Ω, of the pack and its wiring

    @model_validator(mode="after")
    def _check_voltages(self) -> Self:
        full, empty = self.full_voltage, self.empty_voltage
        if (full is None) != (empty is None):
            raise ValueError("give both full_voltage and empty_voltage, or neither")
        if full and empty and not self.voltage / 2 <= empty <= full <= 2 * self.voltage:
            raise ValueError(
                f"empty_voltage ({empty:g}) must not exceed full_voltage ({full:g}), and both must "
                f"be within a factor of 2 of voltage ({self.voltage:g})"
            )
        return self


class PidGains(FileModel):
    """Gains per unit of rigid plus added inertia, for the six axes."""

    p: PerAxis
    i: PerAxis
    d: PerAxis
    integral_clip: Positive  # m/s or rad/s: the largest error that is integrated


class VehicleSpec(FileModel):
    format: Literal[1] = 1
    name: Annotated[str, Field(min_length=1, max_length=100)]
    control_period: Annotated[Number, Field(ge=0.01, le=0.5)]  # s
    hull: Hull
    mass: Positive  # kg
    buoyancy: Positive  # N when submerged in water of `water_density`
    water_density: Positive = 1000.0  # kg/m³
    centre_of_gravity: Triple = (0.0, 0.0, 0.0)
    centre_of_buoyancy: Triple = (0.0, 0.0, 0.0)
    inertia: tuple[Positive, Positive, Positive]  # kg m², about the body origin
    added_mass: PerAxis  # kg and kg m²
    linear_drag: PerAxis = (0.0, 0.0, 0.0, 0.0, 0.0, 0.0)  # N s/m and N m s/rad
    quadratic_drag: PerAxis  # N s²/m² and N m s²/rad²
    axes: Axes
    thruster_models: dict[str, ThrusterModel]
    thrusters: Annotated[list[Thruster], Field(min_length=1, max_length=MAX_THRUSTERS)]
    mixer: Mixer | None = None
    rating: Rating
    battery: Battery
    sensors: Sensors = Sensors()
    payloads: tuple[str, ...] = ()  # the names of outputs that missions may switch
    pid: PidGains | None = None  # derived from the thrusters' response when left out

    @property
    def models(self) -> list[ThrusterModel]:
        """Each thruster's model, in thruster order."""
        return [self.thruster_models[thruster.model] for thruster in self.thrusters]

    @property
    def ranges(self) -> Array:
        """The largest reference on each axis, in m/s and rad/s; zero where it is uncontrolled."""
        ranges = np.array([getattr(self.axes, axis) or 0.0 for axis in AXES])
        ranges[3:] = np.radians(ranges[3:])
        return ranges

    @property
    def controlled(self) -> NDArray[np.bool_]:
        return self.ranges > 0

    @property
    def net_buoyancy(self) -> float:
        """N upward when submerged; negative for a vehicle that sinks."""
        return self.buoyancy - self.mass * GRAVITY

    @property
    def rigid_mass_matrix(self) -> Array:
        return rigid_mass_matrix(
            self.mass, np.array(self.inertia), np.array(self.centre_of_gravity)
        )

    @property
    def mass_matrix(self) -> Array:
        """Rigid plus added mass, about the body origin."""
        return self.rigid_mass_matrix + np.diag(self.added_mass)

    @property
    def allocation(self) -> Array:
        """The wrench from one newton of each thruster, as a 6 × thrusters matrix."""
        return np.array([thruster.wrench for thruster in self.thrusters]).T

    @property
    def righting_moment(self) -> float:
        """N m, at 90° of roll or pitch."""
        weight_moment = self.mass * GRAVITY * self.centre_of_gravity[2]
        return weight_moment - self.buoyancy * self.centre_of_buoyancy[2]

    @property
    def thrust_limits(self) -> Array:
        """Each thruster's full reverse (negative) and full forward thrust in N: thrusters × 2."""
        full = np.array([-1.0, 1.0])
        pairs = zip(self.thrusters, self.models, strict=True)
        return np.array([thruster.gain * model.thrust_at(full) for thruster, model in pairs])

    @property
    def authority(self) -> Array:
        """The wrench on each axis from every thruster pushing in its weaker direction."""
        return np.asarray(np.abs(self.allocation) @ np.abs(self.thrust_limits).min(axis=1))

    @property
    def _most_thrust(self) -> Array:
        """The same in its stronger direction."""
        return np.asarray(np.abs(self.allocation) @ np.abs(self.thrust_limits).max(axis=1))

    @property
    def response_time(self) -> float:
        """Seconds that the slowest thruster needs to give most of its thrust, from rest."""
        return max(model.response_time for model in self.models)

    @property
    def command_projection(self) -> Array:
        """The matrix that takes commands to the nearest ones within the mixer's span."""
        if self.mixer is None:
            return np.eye(len(self.thrusters))
        matrix = np.array(self.mixer.matrix)
        return np.asarray(matrix @ np.linalg.pinv(matrix))

    @model_validator(mode="after")
    def _check_possible(self) -> Self:
        self._check_thrusters()
        self._check_mass()
        self._check_axes()
        self._check_quickness()
        return self

    def check_trim(self) -> None:
        """Refuse a vehicle that no controller could keep at depth, upright, or up to speed."""
        weight, thrust = self.mass * GRAVITY, self._most_thrust
        most, half = thrust[2], self.ranges / 2
        drag = half * self.linear_drag + half**2 * self.quadratic_drag
        for axis in (AXES[index] for index in np.flatnonzero(drag > thrust)):
            raise InputError(
                f"'{self.name}' cannot reach half of the {getattr(self.axes, axis):g} that axes "
                f"gives for {axis}: lower that, or check the units of its drag and thrust"
            )
        if self.axes.heave and abs(self.net_buoyancy) > most:
            raise InputError(
                f"'{self.name}' cannot hold its depth: it weighs {weight:.4g} N, its buoyancy is "
                f"{self.buoyancy:.4g} N, and its thrusters give {most:.3g} N of heave"
            )
        righting = weight * self.centre_of_gravity[2] - self.buoyancy * self.centre_of_buoyancy[2]
        above = self.centre_of_gravity[2] < self.centre_of_buoyancy[2]
        if above and righting < 0 and not (self.axes.roll_rate and self.axes.pitch_rate):
            raise InputError(
                f"'{self.name}' would capsize: its centre_of_gravity is above its "
                "centre_of_buoyancy. Their third values are measured downward"
            )

    def _check_thrusters(self) -> None:
        names = [thruster.name for thruster in self.thrusters]
        for index, thruster in enumerate(self.thrusters):
            if thruster.name in names[:index]:
                raise FieldError(f"two thrusters are named '{thruster.name}'", "thrusters", index)
            if max(map(abs, thruster.position)) > FARTHEST * self.hull.reach:
                cause = f"thruster '{thruster.name}' is far from the hull: give its position in m"
                raise FieldError(cause, "thrusters", index)
            if thruster.model not in self.thruster_models:
                raise FieldError(
                    f"thruster '{thruster.name}' has the model '{thruster.model}', which is not "
                    f"one of thruster_models: {', '.join(self.thruster_models)}",
                    "thrusters",
                    index,
                )
        if max(model.delay for model in self.models) > MAX_DELAY_TICKS * self.control_period:
            raise ValueError(f"a thruster's delay may be at most {MAX_DELAY_TICKS} control periods")
        if self.mixer is not None:
            rows = self.mixer.matrix
            if len(rows) != len(self.thrusters) or len({len(row) for row in rows}) != 1:
                raise ValueError(
                    f"the mixer needs {len(self.thrusters)} rows of one length, one per thruster"
                )

    def _check_mass(self) -> None:
        if np.linalg.eigvalsh(self.rigid_mass_matrix)[0] <= 0:
            raise ValueError(
                "the mass matrix is not positive definite: inertia is about the body origin, so it "
                "must exceed what the mass alone has at that distance from its centre_of_gravity"
            )

    def _check_axes(self) -> None:
        axes = np.flatnonzero(self.controlled)
        if not len(axes):
            raise ValueError(f"axes must name at least one of {', '.join(AXES)}")
        reach = self.allocation @ self.command_projection
        through = " through the mixer" if self.mixer else ""
        for count, axis in enumerate(axes, start=1):
            if np.abs(reach[axis]).max() < 1e-6:
                raise ValueError(f"{AXES[axis]} is controlled, but no thruster reaches it{through}")
            if np.linalg.matrix_rank(reach[axes[:count]], tol=1e-6) < count:
                others = ", ".join(AXES[other] for other in axes[: count - 1])
                raise ValueError(
                    f"{AXES[axis]} is controlled, but the thrusters cannot drive it{through} "
                    f"independently of {others}"
                )

    def _check_quickness(self) -> None:
        slopes = np.array(self.linear_drag) + 2 * np.sqrt(self._most_thrust * self.quadratic_drag)
        for axis, inertia, slope in zip(AXES, np.diag(self.mass_matrix), slopes, strict=True):
            if inertia < QUICKEST * slope:
                raise FieldError(
                    f"{axis} would reach its top speed in {inertia / slope:.1g} s, too quickly to "
                    "simulate: check the units of the mass, inertia, drag and thrust",
                    "quadratic_drag",
                )


def rigid_mass_matrix(mass: float | Array, inertia: Array, centre_of_gravity: Array) -> Array:
    """Fossen's M_RB, from the inertia about the body origin, over any leading axes."""
    masses = np.asarray(mass)[..., None, None]
    first_moment = masses * np.cross(np.eye(3), centre_of_gravity[..., None, :])
    turning = inertia[..., None] * np.eye(3)
    return np.block([[masses * np.eye(3), -first_moment], [first_moment, turning]])
