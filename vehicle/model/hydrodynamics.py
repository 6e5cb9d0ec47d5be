"""Fossen's six-degree-of-freedom model (Handbook of Marine Craft Hydrodynamics, chapter 8).

    M ν̇ᵣ + C(νᵣ) νᵣ + D(νᵣ) νᵣ + g(η) = τ,    νᵣ = ν − current − flow

Water that accelerates, as in waves, adds its pressure gradient (the Froude-Krylov force) and acts
through the added mass. In νᵣ, both amount to subtracting its acceleration from gravity in g(η).

A vehicle's `motion` is 13 numbers: the north, east and depth of its body origin, its quaternion
(x, y, z, w), and its body velocity over ground, ν = u v w p q r.
"""

import math

import numpy as np

from vehicle.compiled import compiled
from vehicle.frames import Quaternion, Vector, cross, to_body, to_world
from vehicle.spec import GRAVITY, VehicleSpec
from vehicle.spec.vehicle import rigid_mass_matrix
from vehicle.state import Array, Records

Six = tuple[float, float, float, float, float, float]

POSITION, QUATERNION, VELOCITY = slice(0, 3), slice(3, 7), slice(7, 13)
MOTION_SIZE = 13
LONGEST_SUBSTEP = 0.025  # s
MOST_SUBSTEPS = 1000
# The damping ratio of bobbing at the surface, where waves carry energy away. An estimate.
WAVE_DAMPING = 0.3

HULL = np.dtype(
    [
        ("mass", "f8"),
        ("inertia", "f8", 3),  # about the body origin
        ("added_mass", "f8", 6),
        ("centre_of_gravity", "f8", 3),
        ("centre_of_buoyancy", "f8", 3),
        ("buoyancy", "f8"),  # N, submerged
        ("height", "f8"),  # m over which buoyancy falls to nothing at the surface
        ("linear_drag", "f8", 6),
        ("quadratic_drag", "f8", 6),
        ("inverse_mass", "f8", (6, 6)),  # follows from the first four: see `invert_mass`
        ("current", "f8", 3),  # m/s, world frame
        ("thrust", "f8", 6),  # τ, the thrusters' wrench when submerged
        # The simulator sets these for each step. Vectors are in the world frame.
        ("flow", "f8", 3),  # m/s of waves and turbulence, on top of `current`
        ("flow_acceleration", "f8", 3),  # m/s²
        ("surface_elevation", "f8"),  # m above the mean surface
        ("external_force", "f8", 3),  # N at the body origin
    ]
)


def hulls_of(spec: VehicleSpec, count: int) -> Records:
    """Return `count` records of the vehicle as its file describes it."""
    hulls = np.zeros(count, HULL)
    for name in set(HULL.names or ()) & set(VehicleSpec.model_fields):
        hulls[name] = getattr(spec, name)
    hulls["height"] = spec.hull.height
    hulls["inverse_mass"] = np.linalg.inv(spec.mass_matrix)
    return hulls


def invert_mass(hulls: Records) -> None:
    """Bring `inverse_mass` up to date after a change of mass, inertia or centre of gravity."""
    rigid = rigid_mass_matrix(hulls["mass"], hulls["inertia"], hulls["centre_of_gravity"])
    hulls["inverse_mass"] = np.linalg.inv(rigid + hulls["added_mass"][..., None] * np.eye(6))


@compiled
def water_wrench(hull: Records, nu: Six | Array, down: Vector, submerged: float) -> Six:
    """Return −C(νᵣ)νᵣ − D(νᵣ)νᵣ − g(η) for the velocity `nu` through the water."""
    v, omega = (nu[0], nu[1], nu[2]), (nu[3], nu[4], nu[5])
    m, added, inertia = hull.mass, hull.added_mass, hull.inertia

    # Kirchhoff's form of the Coriolis terms, from the momentum of the body and its added mass.
    swing, lever = cross(omega, hull.centre_of_gravity), cross(hull.centre_of_gravity, v)
    momentum = (
        (m + added[0]) * v[0] + m * swing[0],
        (m + added[1]) * v[1] + m * swing[1],
        (m + added[2]) * v[2] + m * swing[2],
    )
    spin = (
        (inertia[0] + added[3]) * omega[0] + m * lever[0],
        (inertia[1] + added[4]) * omega[1] + m * lever[1],
        (inertia[2] + added[5]) * omega[2] + m * lever[2],
    )
    turning, munk, gyroscopic = cross(momentum, omega), cross(momentum, v), cross(spin, omega)

    weight, lift = m * GRAVITY, hull.buoyancy * submerged
    sag, rise = cross(hull.centre_of_gravity, down), cross(hull.centre_of_buoyancy, down)

    def drag(axis: int) -> float:
        per_speed = hull.linear_drag[axis] + hull.quadratic_drag[axis] * abs(nu[axis])
        return submerged * per_speed * nu[axis]  # type: ignore[no-any-return]

    return (
        turning[0] + (weight - lift) * down[0] - drag(0),
        turning[1] + (weight - lift) * down[1] - drag(1),
        turning[2] + (weight - lift) * down[2] - drag(2),
        munk[0] + gyroscopic[0] + weight * sag[0] - lift * rise[0] - drag(3),
        munk[1] + gyroscopic[1] + weight * sag[1] - lift * rise[1] - drag(4),
        munk[2] + gyroscopic[2] + weight * sag[2] - lift * rise[2] - drag(5),
    )


@compiled
def motion_rate(hull: Records, motion: Array, rate: Array) -> None:
    """Write the time derivative of `motion` into `rate`."""
    q: Quaternion = (motion[3], motion[4], motion[5], motion[6])
    v, omega = (motion[7], motion[8], motion[9]), (motion[10], motion[11], motion[12])
    flow, flow_rate = hull.flow, hull.flow_acceleration
    down = to_body(q, (0.0, 0.0, 1.0))
    current = to_body(
        q, (hull.current[0] + flow[0], hull.current[1] + flow[1], hull.current[2] + flow[2])
    )
    carried, external = to_body(q, flow_rate), to_body(q, hull.external_force)
    apparent_down = (
        down[0] - carried[0] / GRAVITY,
        down[1] - carried[1] / GRAVITY,
        down[2] - carried[2] / GRAVITY,
    )
    relative = (v[0] - current[0], v[1] - current[1], v[2] - current[2], *omega)

    rate[0], rate[1], rate[2] = to_world(q, v)
    twist = cross((q[0], q[1], q[2]), omega)
    for i in range(3):
        rate[3 + i] = 0.5 * (q[3] * omega[i] + twist[i])
    rate[6] = -0.5 * (q[0] * omega[0] + q[1] * omega[1] + q[2] * omega[2])

    centre = hull.centre_of_buoyancy
    draught = motion[2] + centre[0] * down[0] + centre[1] * down[1] + centre[2] * down[2]
    submerged = min(1.0, max(0.0, 0.5 + (draught + hull.surface_elevation) / hull.height))
    waves = 0.0
    if 0.0 < submerged < 1.0:
        critical = 2 * math.sqrt(hull.buoyancy / hull.height * (hull.mass + hull.added_mass[2]))
        waves = WAVE_DAMPING * critical * (rate[2] - flow[2])

    # Thrusters lose their grip as the hull leaves the water.
    water, thrust = water_wrench(hull, relative, apparent_down, submerged), hull.thrust
    tau = (
        water[0] + submerged * thrust[0] - waves * down[0] + external[0],
        water[1] + submerged * thrust[1] - waves * down[1] + external[1],
        water[2] + submerged * thrust[2] - waves * down[2] + external[2],
        water[3] + submerged * thrust[3],
        water[4] + submerged * thrust[4],
        water[5] + submerged * thrust[5],
    )
    for i in range(6):
        acceleration = 0.0
        for j in range(6):
            acceleration += hull.inverse_mass[i, j] * tau[j]
        rate[7 + i] = acceleration
    # A steady current turns in the body frame as the body does.
    turned = cross(current, omega)
    for i in range(3):
        rate[7 + i] += turned[i] + carried[i]


@compiled
def substeps_for(hull: Records, motion: Array, duration: float) -> int:
    """Return enough substeps to keep the stiffest axis stable, at the speed that it may reach."""
    flow = 0.0
    for i in range(3):
        flow += abs(hull.current[i] + hull.flow[i])
    fastest = 1 / LONGEST_SUBSTEP
    for i in range(6):
        quadratic = hull.quadratic_drag[i]
        speed = abs(motion[7 + i]) + (flow if i < 3 else 0.0)
        slope = 2 * max(quadratic * speed, math.sqrt(quadratic * abs(hull.thrust[i])))
        fastest = max(fastest, hull.inverse_mass[i, i] * (hull.linear_drag[i] + slope))
    return max(1, math.ceil(min(duration * fastest - 1e-9, MOST_SUBSTEPS)))


@compiled
def integrate(hulls: Records, motions: Array, duration: float) -> None:
    """Advance every row of `motions` in place by `duration` seconds, with Runge-Kutta 4."""
    probe, rate, total = np.empty(MOTION_SIZE), np.empty(MOTION_SIZE), np.empty(MOTION_SIZE)
    for n in range(len(hulls)):
        hull, motion = hulls[n], motions[n]
        substeps = substeps_for(hull, motion, duration)
        h = duration / substeps
        for _ in range(substeps):
            for i in range(MOTION_SIZE):
                probe[i], total[i] = motion[i], 0.0
            for weight, reach in ((1.0, 0.5), (2.0, 0.5), (2.0, 1.0), (1.0, 0.0)):
                motion_rate(hull, probe, rate)
                for i in range(MOTION_SIZE):
                    total[i] += weight * rate[i]
                    probe[i] = motion[i] + reach * h * rate[i]
            for i in range(MOTION_SIZE):
                motion[i] += h / 6 * total[i]
            length = math.sqrt(motion[3] ** 2 + motion[4] ** 2 + motion[5] ** 2 + motion[6] ** 2)
            for i in range(3, 7):
                motion[i] /= length
