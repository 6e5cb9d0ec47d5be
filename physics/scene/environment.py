"""What the water does to each hull: the current, waves, turbulence and the drag of a tether."""

import math

import numpy as np

from physics.scene.turbulence import TURBULENCE_DTYPE, build_turbulence, evaluate_turbulence
from physics.scene.waves import WAVES_DTYPE, build_waves, evaluate_waves
from physics.scene.world import MAX_LAYERS, World
from vehicle.compiled import compiled
from vehicle.frames import Vector, to_world
from vehicle.state import Array, Records

MAX_WAVE_STEP = 0.1  # s for which the motion of the waves is taken as constant
TETHER_SEGMENT_COUNT = 8

ENVIRONMENT_DTYPE = np.dtype(
    [
        ("time", "f8"),  # s
        ("current", "f8", 2),  # m/s north and east, without the profile
        ("layer_count", "i8"),
        ("layers", "f8", (MAX_LAYERS, 3)),  # the profile: north, east and depth
        ("tether_drag", "f8"),  # N for 1 m of tether across a flow of 1 m/s; 0 without a tether
        ("waves", WAVES_DTYPE),
        ("turbulence", TURBULENCE_DTYPE),
    ]
)


def build_environment(
    world: World | None, water_density: float, rng: np.random.Generator
) -> Records:
    """Return an array of one record. No `world` is still water."""
    environments = np.zeros(1, ENVIRONMENT_DTYPE)
    if world is None:
        return environments
    wave_rng, turbulence_rng = rng.spawn(2)
    environments["current"] = world.current.north, world.current.east
    environments["layer_count"] = len(world.current_profile)
    for index, layer in enumerate(world.current_profile):
        environments["layers"][0, index] = layer.north, layer.east, layer.depth
    if world.waves and world.waves.height:
        environments["waves"] = build_waves(world.waves, world.get_wave_depth(), wave_rng)
    if world.turbulence:
        environments["turbulence"] = build_turbulence(world.turbulence, turbulence_rng)
    if tether := world.tether:
        environments["tether_drag"] = water_density * tether.drag_coefficient * tether.diameter / 2
    return environments


@compiled
def compute_current(environment: Records, depth: float) -> tuple[float, float]:
    """Return `World.current_at(depth)`."""
    north, east = environment.current[0], environment.current[1]
    layers, count = environment.layers, environment.layer_count
    if count == 0:
        return north, east
    lower = 0
    while lower < count - 1 and layers[lower, 2] < depth:
        lower += 1
    upper, weight = max(0, lower - 1), 1.0
    if lower > 0:
        weight = min(1.0, (depth - layers[upper, 2]) / (layers[lower, 2] - layers[upper, 2]))
    return (
        north + (1 - weight) * layers[upper, 0] + weight * layers[lower, 0],
        east + (1 - weight) * layers[upper, 1] + weight * layers[lower, 1],
    )


@compiled
def update_currents(environments: Records, hulls: Records, bodies: Records, motions: Array) -> None:
    """Replace the world's part of each hull's current, and keep what others have added to it."""
    for n in range(len(hulls)):
        current = compute_current(environments[0], motions[n, 2])
        for axis in range(2):
            hulls[n].current[axis] += current[axis] - bodies[n].world_current[axis]
            bodies[n].world_current[axis] = current[axis]


@compiled
def compute_wave_pressure(environment: Records, motion: Array) -> tuple[float, float]:
    """Return the surface's elevation and the dynamic pressure at the body origin, in m of water."""
    if environment.waves.amplitude == 0:
        return 0.0, 0.0
    time = environment.time
    north, east = _remove_drift(environment, motion[0], motion[1], time)
    elevation, head, _, _ = evaluate_waves(environment.waves, north, east, motion[2], time)
    return elevation, head


@compiled
def apply_environment(
    environments: Records, hulls: Records, bodies: Records, motions: Array, step: float
) -> None:
    """Set each hull's water to that at the middle of the next `step`, and advance the time."""
    environment = environments[0]
    time = environment.time + step / 2
    environment.time += step
    if environment.layer_count:
        update_currents(environments, hulls, bodies, motions)
    has_flow = environment.waves.amplitude > 0 or environment.turbulence.intensity > 0
    if not has_flow and environment.tether_drag == 0:
        return
    for n in range(len(hulls)):
        hull, motion = hulls[n], motions[n]
        velocity = to_world(motion[3:7], motion[7:10])
        position = (
            motion[0] + step / 2 * velocity[0],
            motion[1] + step / 2 * velocity[1],
            motion[2] + step / 2 * velocity[2],
        )
        if has_flow:
            _set_flow(environment, hull, position, time)
        if environment.tether_drag > 0:
            _set_tether_force(environment, hull, bodies[n], position, velocity, step)


@compiled
def _remove_drift(
    environment: Records, north: float, east: float, time: float
) -> tuple[float, float]:
    """Return coordinates that move with the uniform current, as waves and eddies do."""
    return north - environment.current[0] * time, east - environment.current[1] * time


@compiled
def _set_flow(environment: Records, hull: Records, position: Vector, time: float) -> None:
    north, east = _remove_drift(environment, position[0], position[1], time)
    orbital = orbital_rate = eddy = eddy_rate = (0.0, 0.0, 0.0)
    if environment.waves.amplitude > 0:
        hull.surface_elevation, _, orbital, orbital_rate = evaluate_waves(
            environment.waves, north, east, position[2], time
        )
    if environment.turbulence.intensity > 0:
        eddy, eddy_rate = evaluate_turbulence(
            environment.turbulence, north, east, position[2], time
        )
    for axis in range(3):
        hull.flow[axis] = orbital[axis] + eddy[axis]
        hull.flow_acceleration[axis] = orbital_rate[axis] + eddy_rate[axis]


@compiled
def _set_tether_force(
    environment: Records,
    hull: Records,
    body: Records,
    position: Vector,
    velocity: Vector,
    step: float,
) -> None:
    """Sum the cross-flow drag on a straight line that pivots at the anchor.

    A segment at the fraction s of its length moves at s × `velocity`. By the balance of moments
    about the anchor, the vehicle bears the fraction s of that segment's drag.
    """
    anchor, force = body.tether_anchor, hull.external_force
    span = (position[0] - anchor[0], position[1] - anchor[1], position[2] - anchor[2])
    length = max(1e-9, math.sqrt(span[0] ** 2 + span[1] ** 2 + span[2] ** 2))
    force[:] = 0.0
    damping = 0.0  # N s/m: the derivative of the force by the vehicle's speed
    for segment in range(TETHER_SEGMENT_COUNT):
        s = (segment + 0.5) / TETHER_SEGMENT_COUNT
        north, east = compute_current(environment, anchor[2] + s * span[2])
        flow = (
            north + hull.current[0] - body.world_current[0] - s * velocity[0],
            east + hull.current[1] - body.world_current[1] - s * velocity[1],
            hull.current[2] - s * velocity[2],
        )
        along = (flow[0] * span[0] + flow[1] * span[1] + flow[2] * span[2]) / length**2
        across = (flow[0] - along * span[0], flow[1] - along * span[1], flow[2] - along * span[2])
        speed = math.sqrt(across[0] ** 2 + across[1] ** 2 + across[2] ** 2)
        gain = s * environment.tether_drag * length / TETHER_SEGMENT_COUNT * speed
        damping += 2 * s * gain
        for axis in range(3):
            force[axis] += gain * across[axis]
    # The force is held for a whole step, which is unstable if it can reverse the velocity in one.
    inverse_mass = max(hull.inverse_mass[0, 0], hull.inverse_mass[1, 1], hull.inverse_mass[2, 2])
    for axis in range(3):
        force[axis] /= max(1.0, damping * step * inverse_mass)
