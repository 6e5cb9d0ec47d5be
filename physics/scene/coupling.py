"""How the hydrodynamic kernel and PyBullet fraction one step.

PyBullet knows nothing of added mass, so forces cannot drive it. The kernel integrates the step, and
PyBullet is handed the mean velocity that carries each body to the resulting pose. Whatever a
contact then changes comes back as an impulse on the full mass matrix.

`poses` and `twists` are PyBullet's: of the centre of gravity, in its world frame.
"""

import math

import numpy as np
from numpy.typing import NDArray

from physics.scene.boundaries import compute_clearance
from physics.scene.environment import MAX_WAVE_STEP, apply_environment
from vehicle.compiled import compiled
from vehicle.frames import Quaternion, Vector, cross, to_body, to_world
from vehicle.model.hydrodynamics import integrate
from vehicle.spec import VehicleSpec
from vehicle.state import Array, Records

MAX_STEP_ROTATION = 0.4  # rad in one step; PyBullet clips turns of more than π/4
CONTACT_MARGIN = 0.05  # m, for what a vehicle may gain on its present speed within a tick

BODY = np.dtype(
    [
        ("mass", "f8"),
        ("inertia", "f8", 3),  # about the centre of gravity
        ("centre_of_gravity", "f8", 3),
        ("radius", "f8"),  # of a sphere about the body origin that holds the hull
        ("half_extents", "f8", 3),  # of the hull's bounding box
        ("world_current", "f8", 2),  # the part of the hull's current that the world gives
        ("tether_anchor", "f8", 3),
        ("offset", "f8", 3),  # m north, east and down from its true place to its place in PyBullet
        ("free", "f8", 6),  # the twist of the centre of gravity that it has unless it hits anything
        # In contact, the kernel's velocity keeps a part that the surface blocks. Friction needs it,
        # but the vehicle does not have it, so it stays out of `motion`.
        ("blocked", "f8", 6),
    ]
)


def build_bodies(spec: VehicleSpec, count: int) -> Records:
    bodies = np.zeros(count, BODY)
    centre = np.array(spec.centre_of_gravity)
    bodies["mass"] = spec.mass
    bodies["inertia"] = spec.inertia - spec.mass * (centre @ centre - centre**2)
    bodies["centre_of_gravity"] = centre
    bodies["radius"] = math.hypot(spec.hull.reach, spec.hull.height / 2)
    bodies["half_extents"] = spec.hull.length / 2, spec.hull.width / 2, spec.hull.height / 2
    return bodies


@compiled
def plan_tick(
    bodies: Records, motions: Array, period: float, clearance: Array
) -> tuple[int, float]:
    """Take from `clearance`, each hull's distance to the scenery, how far it may move in this tick.

    Return the number of steps that keeps every turn small, and the least clearance left.
    """
    fastest_turn, least = 0.0, math.inf
    for n in range(len(bodies)):
        travel, turn = _bound_travel(bodies[n], motions[n], period)
        clearance[n] -= travel
        fastest_turn, least = max(fastest_turn, turn), min(least, clearance[n])
    return 1 + int(min(100.0, fastest_turn * period / MAX_STEP_ROTATION)), least


@compiled
def _bound_travel(body: Records, m: Array, period: float) -> tuple[float, float]:
    """Return how far any point of the hull may move in `period`, and the hull's angular speed."""
    speed = math.sqrt(m[7] ** 2 + m[8] ** 2 + m[9] ** 2)
    turn = math.sqrt(m[10] ** 2 + m[11] ** 2 + m[12] ** 2)
    return 1.5 * period * (speed + turn * body.radius), turn


@compiled
def advance_if_clear(
    environments: Records,
    hulls: Records,
    bodies: Records,
    motions: Array,
    planes: Array,
    clearances: Array,
    period: float,
) -> bool:
    """Advance a single vehicle without PyBullet, unless it may reach the scenery in `period`.

    `clearances` holds a lower bound on its distance to the scenery. Return whether it advanced.
    """
    if len(planes):
        clearances[0] = compute_clearance(planes, bodies[0].half_extents, motions[0])
    clearance = clearances[0] - _bound_travel(bodies[0], motions[0], period)[0]
    if not clearance >= CONTACT_MARGIN:
        return False
    clearances[0] = clearance
    step_count = count_wave_steps(environments, period)
    for _ in range(step_count):
        _integrate_step(environments, hulls, bodies, motions, period / step_count)
    return True


@compiled
def count_wave_steps(environments: Records, period: float) -> int:
    """Return the number of steps in `period` that resolves the waves."""
    return math.ceil(period / MAX_WAVE_STEP - 1e-9) if environments[0].waves.amplitude else 1


@compiled
def _integrate_step(
    environments: Records, hulls: Records, bodies: Records, motions: Array, step: float
) -> None:
    apply_environment(environments, hulls, bodies, motions, step)
    for n in range(len(bodies)):
        for i in range(6):
            motions[n, 7 + i] += bodies[n].blocked[i]
            bodies[n].blocked[i] = 0.0
    integrate(hulls, motions, step)


@compiled
def compute_body_poses(bodies: Records, motions: Array, poses: Array) -> None:
    """Write where PyBullet's bodies are when the vehicles are at `motions`."""
    for n in range(len(bodies)):
        body, motion = bodies[n], motions[n]
        q = (motion[3], motion[4], motion[5], motion[6])
        lever = to_world(q, body.centre_of_gravity)
        for i in range(3):
            sign = 1.0 if i == 0 else -1.0
            poses[n, i] = sign * (motion[i] + lever[i] + body.offset[i])
            poses[n, 3 + i] = sign * q[i]
        poses[n, 6] = q[3]


@compiled
def compute_body_velocities(
    environments: Records,
    hulls: Records,
    bodies: Records,
    motions: Array,
    poses: Array,
    twists: Array,
    step: float,
) -> None:
    """Integrate one step, write the twists that carry bodies from `poses`, and move those on."""
    _integrate_step(environments, hulls, bodies, motions, step)
    for n in range(len(bodies)):
        body, motion, pose = bodies[n], motions[n], poses[n]
        before = (pose[3], -pose[4], -pose[5], pose[6])
        after = (motion[3], motion[4], motion[5], motion[6])
        lever = to_world(after, body.centre_of_gravity)
        turn = _compute_rotation_vector(before, after)
        rates = (turn[0] / step, turn[1] / step, turn[2] / step)
        free, handed = (
            to_world(before, rates),
            to_world(before, _remove_gyroscopic_term(body, rates, step)),
        )
        for i in range(3):
            sign = 1.0 if i == 0 else -1.0
            body.free[i] = (motion[i] + lever[i] + body.offset[i] - sign * pose[i]) / step
            body.free[3 + i] = free[i]
            twists[n, i], twists[n, 3 + i] = sign * body.free[i], sign * handed[i]
    compute_body_poses(bodies, motions, poses)


@compiled
def _compute_rotation_vector(a: Quaternion, b: Quaternion) -> Vector:
    """Return the rotation vector from `a` to `b`, in the body frame."""
    both = cross((a[0], a[1], a[2]), (b[0], b[1], b[2]))
    x = a[3] * b[0] - b[3] * a[0] - both[0]
    y = a[3] * b[1] - b[3] * a[1] - both[1]
    z = a[3] * b[2] - b[3] * a[2] - both[2]
    w = a[0] * b[0] + a[1] * b[1] + a[2] * b[2] + a[3] * b[3]
    sine = math.sqrt(x * x + y * y + z * z)
    scale = math.copysign(2 * math.atan2(sine, abs(w)) / sine if sine > 1e-12 else 2.0, w)
    return scale * x, scale * y, scale * z


@compiled
def _remove_gyroscopic_term(body: Records, rates: Vector, step: float) -> Vector:
    """Return the rates that become `rates` once PyBullet has added its own gyroscopic term."""
    inertia = body.inertia
    p, q, r = rates
    for _ in range(12):
        p = rates[0] + step * (inertia[2] - inertia[1]) / inertia[0] * q * r
        q = rates[1] + step * (inertia[0] - inertia[2]) / inertia[1] * r * p
        r = rates[2] + step * (inertia[1] - inertia[0]) / inertia[2] * p * q
    return p, q, r


@compiled
def read_body_poses(bodies: Records, motions: Array, poses: Array) -> None:
    """Make PyBullet's poses the vehicles' own."""
    for n in range(len(bodies)):
        body, motion, pose = bodies[n], motions[n], poses[n]
        q = (pose[3], -pose[4], -pose[5], pose[6])
        lever = to_world(q, body.centre_of_gravity)
        for i in range(3):
            motion[i] = (pose[i] if i == 0 else -pose[i]) - lever[i] - body.offset[i]
        for i in range(4):
            motion[3 + i] = q[i]


@compiled
def apply_contacts(
    hulls: Records, bodies: Records, motions: Array, pushed: NDArray[np.intp], twists: Array
) -> None:
    """Apply what contacts did to the `pushed` vehicles, given their twists after the step."""
    for k in range(len(pushed)):
        n, row = pushed[k], twists[k]
        body, motion, free = bodies[n], motions[n], bodies[n].free
        q = (motion[3], motion[4], motion[5], motion[6])
        v, omega = to_body(q, (row[0], -row[1], -row[2])), to_body(q, (row[3], -row[4], -row[5]))
        free_v = to_body(q, (free[0], free[1], free[2]))
        free_omega = to_body(q, (free[3], free[4], free[5]))
        push = (
            body.mass * (v[0] - free_v[0]),
            body.mass * (v[1] - free_v[1]),
            body.mass * (v[2] - free_v[2]),
        )
        moment, swing = cross(body.centre_of_gravity, push), cross(body.centre_of_gravity, omega)
        for i in range(6):
            stored = motion[7 + i]
            for j in range(3):
                twist = moment[j] + body.inertia[j] * (omega[j] - free_omega[j])
                stored += hulls[n].inverse_mass[i, j] * push[j]
                stored += hulls[n].inverse_mass[i, 3 + j] * twist
            motion[7 + i] = v[i] + swing[i] if i < 3 else omega[i - 3]
            body.blocked[i] = stored - motion[7 + i]


@compiled
def aim_rays(bodies: Records, motions: Array, beams: Array, rays: Array) -> None:
    """Write both ends of each beam from each body origin into 2 × vehicles × beams × 3 `rays`."""
    for n in range(len(bodies)):
        motion = motions[n]
        q = (motion[3], motion[4], motion[5], motion[6])
        for b in range(len(beams)):
            beam = to_world(q, beams[b])
            for i in range(3):
                sign = 1.0 if i == 0 else -1.0
                rays[0, n, b, i] = sign * (motion[i] + bodies[n].offset[i])
                rays[1, n, b, i] = rays[0, n, b, i] + sign * beam[i]
