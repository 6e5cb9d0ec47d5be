"""Comparing each goal that a simulated mission reports as reached with the true state."""

from mission.piloting.flight import MAX_POSITION_AGE, ReachedGoal
from vehicle.interfaces import Tick
from vehicle.navigation.estimate import NEVER

BASE_MARGIN = 0.5  # m beyond a goal's tolerance, horizontally and vertically
UNCERTAINTY_FACTOR = 1.5  # times the stated position uncertainty, which a few dives exceed
# Without position fixes, a larger error than this fraction of the path is no ordinary drift,
# whatever uncertainty the navigator states.
MAX_DRIFT_RATIO = 0.05
SAMPLE_INTERVAL = 1.0  # s between the true positions from which the path's length is summed


class GoalVerifier:
    """An observer that consumes `goals`, the list that the mission tree appends to."""

    def __init__(self, goals: list[ReachedGoal], wave_height: float = 0.0) -> None:
        self.contradiction: str | None = None  # describes the first goal that was not reached
        self._goals, self._wave_height = goals, wave_height
        self._navigation_error = 0j  # true minus estimated position, at the previous step's end
        self._path_length = self._previous_path_length = 0.0  # m: now, and at that step's end
        self._sampled_point: complex | None = None
        self._next_sample_time, self._has_had_fix = 0.0, False

    def __call__(self, tick: Tick) -> None:
        if tick.state.time >= self._next_sample_time:
            self._sample_path(tick)
        if not self._goals:
            return
        assert tick.truth is not None
        north, east, _ = (tick.truth.position - tick.state.position).tolist()
        for goal in self._goals:
            if self.contradiction is None and (error := self._find_error(goal, tick)):
                self.contradiction = f"step {goal.step} reported success, but the {error}"
            self._navigation_error = complex(north, east)
            self._previous_path_length = self._path_length
        self._goals.clear()

    def _sample_path(self, tick: Tick) -> None:
        assert tick.truth is not None
        point = complex(*tick.truth.position[:2].tolist())
        if self._sampled_point is not None:
            self._path_length += abs(point - self._sampled_point)
        self._sampled_point, self._next_sample_time = point, tick.state.time + SAMPLE_INTERVAL
        self._has_had_fix |= tick.state.fix_age < NEVER

    def _find_error(self, goal: ReachedGoal, tick: Tick) -> str | None:
        state, truth = tick.state, tick.truth
        assert truth is not None
        north, east, depth = truth.position.tolist()
        offset = complex(north, east) - complex(*goal.point)
        if goal.is_relative:
            offset -= self._navigation_error
        drift = UNCERTAINTY_FACTOR * state.position_uncertainty
        is_measured = min(state.velocity_age, state.fix_age) < MAX_POSITION_AGE
        if not (is_measured and self._has_had_fix):
            path_length = self._path_length
            if goal.is_relative and not is_measured:
                path_length -= self._previous_path_length
            drift = min(drift, BASE_MARGIN + MAX_DRIFT_RATIO * path_length)
        margin = BASE_MARGIN + self._wave_height
        if abs(offset) > goal.tolerance + margin + drift:
            return f"true position was {abs(offset):.1f} m from its goal"
        name, value = ("altitude", truth.altitude) if goal.level.above_bottom else ("depth", depth)
        if abs(value - goal.level.metres) > goal.level_tolerance + margin:
            return f"true {name} was {value:.2f} m, not {goal.level.metres:.2f} m"
        return None
