"""Real transitions, rebuilt from dive logs, which are on disk as they come and outlast a crash."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import numpy as np

from skills.adaptation.practice import PRACTICE
from skills.batch import READINGS, readings_of
from skills.learned.observation import error_weights, make_observation
from skills.task.rewards import TrackingReward
from skills.training.replay import Replay
from skills.training.settings import Settings
from vehicle.errors import InputError
from vehicle.guidance import Guidance
from vehicle.log.channels import Columns
from vehicle.log.measured import SampleHold
from vehicle.log.reader import Dive, read_dive
from vehicle.loop.control_loop import OVERRUN
from vehicle.safety.controller_monitor import MAX_VELOCITY_AGE
from vehicle.spec import VehicleSpec
from vehicle.state import Array, VehicleState

SEEN = ("time", "position", "attitude", "velocity", "acceleration", "velocity_age")


class Experience:
    """Takes in whatever its logs have gained since the last call."""

    def __init__(self, spec: VehicleSpec, settings: Settings, capacity: int) -> None:
        self._spec, self._reward = spec, TrackingReward(settings.task.reward, spec)
        self._observe = make_observation(settings.task.observation, spec, 1)
        sizes, ddpg = (self._observe.size, len(spec.thrusters)), settings.ddpg
        self.replay = Replay(capacity, 1, sizes, ddpg.returns, ddpg.discount)
        self.errors: list[float] = []  # m/s, on each tick of practice
        self.logs: list[Path] = []  # those that hold a dive
        self._taken = 0  # rows of the last of them

    def read(self, logs: Iterable[Path]) -> None:
        for log in logs:
            if log in self.logs[:-1]:
                continue
            # A dive that was cut off before its first tick has nothing to teach.
            with suppress(InputError):
                dive = read_dive(log)
                if log not in self.logs:
                    self.logs.append(log)
                    self._taken = 0
                    self._observe.restart(slice(None))
                    self.replay.interrupt()
                self._take(dive)

    def _take(self, dive: Dive) -> None:
        spec, state, control = self._spec, dive.state, dive.control
        references, commands, nodes = control["reference"], control["commands"], control["node"]
        previous = np.vstack([np.zeros_like(commands[:1]), commands[:-1]])
        # The skill observed the logged state, but is rewarded on the raw samples.
        measured = SampleHold().compute_columns(dive)
        sample_times = _compute_sample_times(state["time"], measured)
        errors = _interpolate_velocity(state["time"], measured, sample_times)[1:] - references[:-1]
        rewards = self._reward(errors, commands[:-1], previous[:-1])
        sizes = np.linalg.norm(errors * error_weights(spec), axis=1)
        practice = np.array([node.startswith(PRACTICE) for node in nodes[:-1]], bool)
        # Returns span several ticks, so all of those must be the skill's own, toward one goal.
        learn = (
            practice
            & (nodes[1:] == nodes[:-1])
            & (control["controller"][:-1] == "skill")
            & (np.diff(state["time"]) < OVERRUN * spec.control_period)
            & (measured["velocity_age"][1:] < MAX_VELOCITY_AGE)
            & (state["position"][1:, 2] > Guidance(spec).surface_depth)
            & np.isfinite(rewards)
        )

        # The last rows wait for the late samples that will score them.
        scored = int(np.searchsorted(state["time"][1:], sample_times.max(), "right"))
        readings = np.zeros((1, READINGS))
        for row in range(self._taken, scored):
            seen = VehicleState(**{name: state[name][row] for name in SEEN})
            if np.isfinite(state["net_buoyancy"][row]):
                seen.velocity_age = 0.0  # as a skill takes an estimator's velocity
            readings_of(seen, readings[0])
            tick = slice(row, row + 1)
            observed = self._observe(np.nan_to_num(readings), references[tick], previous[tick])
            self.replay.add(observed, commands[tick], np.nan_to_num(rewards[tick]), learn[tick])
            if practice[row] and np.isfinite(sizes[row]):
                self.errors.append(float(sizes[row]))
        self._taken = max(self._taken, scored)


def _compute_sample_times(tick_times: Array, measured: Columns) -> Array:
    """Return when each row's u, v and w were measured; minus infinity before the first sample."""
    times = tick_times - measured["velocity_age"]
    return np.asarray(np.maximum.accumulate(np.where(np.isfinite(times), times, -np.inf)))


def _interpolate_velocity(tick_times: Array, measured: Columns, sample_times: Array) -> Array:
    """Return the velocity at each tick, interpolated between the DVL's measurement times."""
    velocity = measured["velocity"].copy()
    fresh = np.flatnonzero(sample_times[1:] > sample_times[:-1] + 1e-3) + 1
    for axis in range(3 if len(fresh) else 0):
        velocity[:, axis] = np.interp(tick_times, sample_times[fresh], velocity[fresh, axis])
    return np.asarray(velocity)
