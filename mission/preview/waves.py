"""The water's motion under the stated waves, against the thrust."""

import math

import numpy as np

from mission.preview.course import Course
from mission.preview.effort import Propulsion
from mission.preview.findings import Findings


def check_waves(course: Course) -> Findings:
    """Warn where a wave of the significant height and the peak period overpowers the thrusters.

    That moves the vehicle to and fro, and seldom fails a step, so it is no error.
    """
    world, legs = course.scenario.world, np.arange(len(course.stages))
    if world.waves is None or not len(legs):
        return
    from physics.scene.waves import solve_dispersion  # numba is slow to import

    frequency, water_depth = math.tau / world.waves.period, world.get_wave_depth()
    wavenumber = solve_dispersion(np.array([frequency]), water_depth).item()
    depths = course.at(legs, np.ones(len(legs))).depths.clip(max=water_depth)
    decay = np.exp(-wavenumber * depths) + np.exp(-wavenumber * (2 * water_depth - depths))
    speeds = world.waves.height / 2 * frequency * decay / -math.expm1(-2 * wavenumber * water_depth)

    orbital = speeds * np.exp(1j * math.radians(world.waves.direction))
    current = world.current_at(depths) @ (1, 1j)
    propulsion = Propulsion(course.spec, course.limits.max_thrust)
    strains = np.maximum(
        *(
            propulsion.compute_holding_strain(current + sign * orbital, course.headings)
            for sign in (1, -1)
        )
    )
    is_submerged = course.levels[:, 1] > 0
    yield from course.worst(
        "warning",
        "waves",
        legs,
        (strains - 1) * is_submerged,
        course.ends,
        lambda row: (
            f"needs {strains[row]:.0%} of the thrust to hold against waves that move the water at "
            f"{speeds[row]:.2f} m/s, so they will carry it to and fro"
        ),
    )
