"""Deciding whether a vehicle floats: from the estimator, and by a test with zero thrust."""

import math

from vehicle.navigation.estimate import DISTURBANCE, SEA_SPEED
from vehicle.spec import VehicleSpec
from vehicle.state import VehicleState

DISTURBANCE_FILTER_TIME = 1.5  # s
MIN_BUOYANCY_FRACTION = 0.25  # of the file's net buoyancy, above which an estimate is accepted
MIN_SIGNIFICANT_CHANGE = 1 / 3  # of the estimate's standard deviation; a smaller change is noise
FLOAT_TEST_TIME = 8.0  # s with zero thrust
MAX_SINK_RATE = 0.004  # m/s that passes a float test
DEPTH_TOLERANCE = 0.1  # m of depth change that decides a float test early
WAVE_EXCURSION_TIME = 4.0  # s: the waves' peak-to-peak excursion over their RMS velocity


class BuoyancyMonitor:
    """Adds the recent heave disturbance to the estimated net buoyancy, which adapts slowly."""

    def __init__(self, spec: VehicleSpec) -> None:
        self._stated_buoyancy = spec.net_buoyancy
        self._heave_mass = float(spec.mass + spec.added_mass[2])
        self._gain = min(1.0, spec.control_period / DISTURBANCE_FILTER_TIME)
        self._disturbance = 0.0  # m/s² downward

    def record_state(self, state: VehicleState) -> None:
        if (estimate := state.estimate) is not None:
            disturbance = estimate.row.item(DISTURBANCE + 2)
            self._disturbance += self._gain * (disturbance - self._disturbance)

    def is_uncertain(self, state: VehicleState) -> bool:
        """Return whether the net buoyancy is near zero or negative, and well below the file's."""
        if (estimate := state.estimate) is None:
            return False
        buoyancy, std = estimate.net_buoyancy, estimate.net_buoyancy_std
        margin = min(std, MIN_BUOYANCY_FRACTION * self._stated_buoyancy)
        noise_limit = self._stated_buoyancy - MIN_SIGNIFICANT_CHANGE * std
        recent_buoyancy = buoyancy - self._heave_mass * self._disturbance
        return buoyancy < min(margin, noise_limit) or recent_buoyancy < min(0.0, noise_limit)


class FloatTest:
    """Classifies the depth change with zero thrust, starting from `state`.

    No depth above `surface_depth` plus `DEPTH_TOLERANCE` counts as sinking.
    """

    def __init__(self, state: VehicleState, surface_depth: float) -> None:
        self._min_sunk_depth = surface_depth + DEPTH_TOLERANCE
        self._start_time = self._interval_time = state.time
        self._start_depth = self._interval_depth = state.position.item(2)
        self._is_settled = False
        # After a sensor failure, the attitude and velocity may not be finite.
        roll, pitch, _ = (x if math.isfinite(x) else 0.0 for x in state.attitude.tolist())
        u, v, w = (x if math.isfinite(x) else 0.0 for x in state.velocity[:3].tolist())
        level_heave = v * math.sin(roll) + w * math.cos(roll)
        self._start_sink_rate = level_heave * math.cos(pitch) - u * math.sin(pitch)
        sea_speed = 0.0 if state.estimate is None else state.estimate.row.item(SEA_SPEED)
        self._tolerance = DEPTH_TOLERANCE + WAVE_EXCURSION_TIME * sea_speed

    def classify_state(self, state: VehicleState) -> bool | None:
        """Return True if the vehicle floats, False if it sinks, and None while undecided."""
        depth = state.position.item(2)
        change = depth - self._start_depth
        # Momentum alone cannot move the vehicle farther than this.
        max_coasting = self._start_sink_rate * (state.time - self._start_time)
        if depth > self._min_sunk_depth and change > self._tolerance + max(0.0, max_coasting):
            return False
        if change < min(0.0, max_coasting) - self._tolerance:
            return True
        # The first half of the test is for settling. The second measures the rate, and repeats.
        interval = state.time - self._interval_time
        if interval >= FLOAT_TEST_TIME / 2:
            if not self._is_settled:
                self._is_settled, self._start_depth, self._start_sink_rate = True, depth, 0.0
            elif depth - self._interval_depth < MAX_SINK_RATE * interval:
                return True
            self._interval_time, self._interval_depth = state.time, depth
        return None
