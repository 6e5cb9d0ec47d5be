"""Control with a failed depth or attitude sensor: feedback on the axes that are still measured."""

import dataclasses
import math

import numpy as np

from vehicle.interfaces import Skill
from vehicle.safety.energy import ThrustAllocator, drag_at
from vehicle.safety.monitors.health import MAX_MEASUREMENT_AGE
from vehicle.safety.state_machine import Conditions
from vehicle.spec import VehicleSpec
from vehicle.state import Array, VehicleState

MIN_UPRIGHT_COSINE = math.cos(math.radians(50))
# The initial lift is small, because with a dead thruster full thrust would capsize the hull.
INITIAL_LIFT_FRACTION = 0.1  # of full thrust, added to the drag at the heave range
# Without attitude, of the righting moment that a dead thruster may use, and of full thrust.
RIGHTING_FRACTION, MIN_LIFT_FRACTION = 0.6, 0.04
LIFT_RAMP_DELAY, LIFT_RAMP_TIME = 3.0, 20.0  # s without progress; s to reach full thrust


class DegradedController:
    """Takes the fallback's wrench on measured axes, and an open-loop force in heave."""

    def __init__(self, spec: VehicleSpec, fallback: Skill) -> None:
        self._fallback, self._allocator = fallback, ThrustAllocator(spec)
        self._max_lift = float(np.abs(spec.allocation[2]) @ np.abs(spec.thrust_limits).max(axis=1))
        drag = drag_at(spec, 2, float(spec.ranges[2]) or 0.1)
        self._initial_lift = drag + INITIAL_LIFT_FRACTION * self._max_lift
        self._blind_lift = min(self._initial_lift, self._compute_max_upright_lift(spec))
        self._feedback = np.zeros(len(spec.thrusters))  # the fallback's last commands

    def compute_ascent_lift(self, weight: float, stalled_time: float, has_attitude: bool) -> float:
        """Return N upward, for a `weight` in water and a time in s without rising."""
        ramp = min(1.0, max(0.0, stalled_time - LIFT_RAMP_DELAY) / LIFT_RAMP_TIME)
        lift = self._initial_lift if has_attitude else self._blind_lift
        return lift + max(0.0, weight) + ramp * self._max_lift

    def _compute_max_upright_lift(self, spec: VehicleSpec) -> float:
        """Return the lift at which the loss of any one thruster would not capsize the hull."""
        thrusts = self._allocator.compute_thrusts(np.eye(6)[2])
        max_moment_arm = np.linalg.norm(spec.allocation[3:5] * thrusts, axis=0).max()
        lift = RIGHTING_FRACTION * spec.righting_moment / (max_moment_arm + 1e-9)
        return float(max(lift, MIN_LIFT_FRACTION * self._max_lift))

    def compute_commands(
        self,
        state: VehicleState,
        reference: Array | None,
        conditions: Conditions,
        lift: float | None,
        is_drifting: bool,
    ) -> Array:
        """Track `reference`, if any. `lift`, in N upward, replaces the feedback in heave.

        If `is_drifting`, there is no force in surge or sway.
        """
        roll, pitch, _ = state.attitude.tolist()
        has_attitude = conditions.has_attitude and state.attitude_age < MAX_MEASUREMENT_AGE
        has_attitude = has_attitude and math.isfinite(roll + pitch)
        if has_attitude and math.cos(roll) * math.cos(pitch) < MIN_UPRIGHT_COSINE:
            return np.zeros_like(self._feedback)  # buoyancy rights the hull; thrust could dive
        wrench = np.zeros(6)
        if reference is not None:
            has_velocity = state.velocity_age < MAX_MEASUREMENT_AGE and not is_drifting
            is_measured = np.array([has_velocity] * 2 + [lift is None] + [has_attitude] * 3)
            if not has_attitude:  # a station cannot be found without a heading, so it just stops
                reference = reference * (0, 0, 1, 1, 1, 1)
            # The fallback sees no error on other axes, and its own commands as the applied ones,
            # so that its integrator neither winds up nor stops.
            masked_state = dataclasses.replace(
                state,
                attitude=state.attitude * has_attitude,
                velocity=state.velocity * is_measured,
                applied_commands=self._feedback,
                estimate=state.estimate if has_attitude else None,
            )
            self._feedback = self._fallback.act(masked_state, reference * is_measured)
            wrench = self._allocator.compute_wrench(self._feedback) * is_measured
        if lift is not None:
            wrench[2] = -lift
        return self._allocator.compute_commands(wrench)
