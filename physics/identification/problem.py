"""Least squares over open-loop replays, held near the vehicle file where the data is silent."""

import math
from concurrent.futures import Executor
from dataclasses import replace

import numpy as np
from scipy.optimize import least_squares
from scipy.spatial.transform import Rotation

from physics.identification.parameters import Parameter, with_values
from physics.identification.replay import Windows, replay
from vehicle.model.hydrodynamics import QUATERNION, VELOCITY
from vehicle.spec import VehicleSpec
from vehicle.state import Array

LEAST_ERROR = 0.001  # m/s or rad/s: no sensor is expected to do better
STRANGE = 4.0  # times the usual error, in a window that holds a contact, a snag or a tug
MOVED = 2.5  # times a sensor's noise: the least RMS velocity from which an axis is fitted
CURRENT_DOUBT = 0.1  # m/s
SHARP = 0.1  # of its doubt: how closely what is usually right is held, until the data objects
EVIDENCE = 4.0  # standard deviations from nothing, for an optional term to stay
MOST_SYSTEMATIC = 150  # independent samples that such errors count as, however long the log
STEP = 1e-5  # of a parameter's doubt, for finite differences
DIVERGED = 1e3  # m/s or rad/s


class Problem:
    """`x` holds each parameter's change in units of its doubt, then each recording's current.

    A window starts from a noisy measurement. Left alone, that would favour any drag that damps the
    noise away, so the part of each window's error that its start explains is taken out.
    """

    def __init__(
        self,
        spec: VehicleSpec,
        parameters: list[Parameter],
        recordings: int,
        windows: Windows,
        pool: Executor,
    ) -> None:
        self.windows, self._spec, self._parameters, self._pool = windows, spec, parameters, pool
        self._count, currents = len(parameters), 2 * recordings
        self._stated = np.array([p.stated for p in parameters] + [0.0] * currents)
        self._doubt = np.array([p.doubt for p in parameters] + [CURRENT_DOUBT] * currents)
        lowest = np.array([p.lowest for p in parameters] + [-np.inf] * currents)
        self._lowest = np.minimum(0.0, (lowest - self._stated) / self._doubt)
        self._sharp = np.array([p.usually_right for p in parameters] + [True] * currents)
        self._optional = np.array([p.optional for p in parameters] + [False] * currents)
        self._free = np.ones(len(self._stated), bool)
        self.x = np.zeros(len(self._stated))
        self._error, sensors = np.ones(6), spec.sensors
        self._noise = np.repeat([sensors.dvl.noise, math.radians(sensors.imu.gyro_noise)], 3)
        self._weigh()

    def values(self, x: Array) -> tuple[Array, Array]:
        """Return the parameters, and each recording's north and east current."""
        values = self._stated + self._doubt * x * self._free
        return values[: self._count], values[self._count :].reshape(-1, 2)

    def solve(self, tolerance: float) -> None:
        """Improve `x`, then weigh the axes anew by the errors that are left."""
        self.x = least_squares(
            self._residuals,
            np.maximum(self.x, self._lowest + 1e-3),
            self._jacobian,
            bounds=(self._lowest, np.inf),
            ftol=tolerance,
            max_nfev=30,
        ).x
        self._weigh()

    def leave_still_axes(self) -> None:
        """Keep the file's drag and added mass where the hull hardly moved through the water.

        There they would be fitted to the noise of the starts, which favours an unstable hull.
        """
        start = self.windows.start
        currents = np.pad(self.values(self.x)[1], [(0, 0), (0, 1)])[self.windows.recording]
        through = start[:, VELOCITY].copy()
        through[:, :3] -= Rotation.from_quat(start[:, QUATERNION]).apply(currents, inverse=True)
        still = np.sqrt(np.mean(through**2, axis=0)) < MOVED * self._noise
        for n, parameter in enumerate(self._parameters):
            if parameter.group in ("drag", "added_mass") and still[parameter.index]:
                self._free[n], self.x[n] = False, 0.0
        self._weigh()

    def drop_strange_windows(self) -> float:
        """Leave out what no vehicle in free water would do, and return how many seconds that is."""
        strange = self._window_errors > STRANGE * np.median(self._window_errors)
        seconds = self.windows[strange].seconds(self._spec.control_period)
        self.windows = self.windows[~strange]
        self._weigh()
        return seconds

    def drop_needless_terms(self) -> Array:
        """Return each parameter's standard deviation, and zero the optional ones that it hides."""
        slopes = self._jacobian(self.x)[: -len(self.x)]
        covariance = np.linalg.inv(slopes.T @ slopes + np.eye(len(self.x)))
        deviations = np.sqrt(np.diag(covariance))
        self._free &= ~self._optional | (np.abs(self.x) > EVIDENCE * deviations)
        return np.asarray(self._doubt * deviations)[: self._count]

    def _errors(self, x: Array, start: Array) -> Array:
        """Return windows × ticks × 6 errors of velocity, and zero where it was not measured."""
        values, currents = self.values(x)
        spec = with_values(self._spec, self._parameters, values)
        predicted = replay(replace(self.windows, start=start), spec, currents)
        errors = np.where(self._known, predicted - self.windows.measured, 0.0)
        return np.fmax(-DIVERGED, np.fmin(DIVERGED, errors))

    def _explained(self, errors: Array) -> tuple[Array, Array]:
        """Return the errors that are left, and each start's, in standard deviations."""
        scaled = (errors / self._error).reshape(len(errors), -1, 1)
        of_start = self._blame @ scaled
        return (scaled - self._effects @ of_start).reshape(errors.shape), of_start[..., 0]

    def _weigh(self) -> None:
        self._known = known = np.isfinite(self.windows.measured)
        start, noises = self.windows.start, self._start_noises()
        errors = left = self._errors(self.x, start)
        effects = np.stack([self._errors(self.x, start + noise) - errors for noise in noises], 1)
        for _ in range(3):
            per_window = np.sqrt((left**2).sum(axis=1) / np.maximum(1, known.sum(axis=1)))
            self._error = np.maximum(LEAST_ERROR, np.quantile(per_window, 0.75, axis=0))
            across = (effects / self._error).reshape(len(errors), len(noises), -1)
            self._effects = across.transpose(0, 2, 1)
            self._blame = np.linalg.solve(across @ self._effects + np.eye(len(noises)), across)
            scaled, of_start = self._explained(errors)
            left = scaled * self._error
        self._window_errors = np.sqrt((scaled**2).sum(axis=(1, 2)) / known.sum(axis=(1, 2)))
        # Replays begin at the likeliest true starts, so that no parameter acts on their noise.
        self._start = start - np.einsum("wn,nwm->wm", of_start, noises)
        self._from_noise = errors - self._errors(self.x, self._start)

        # Errors that follow one another come from what the model lacks, and count as fewer.
        series = [left[..., axis][known[..., axis]] for axis in range(6)]
        alike = np.clip([e[1:] @ e[:-1] / (e @ e + 1e-30) for e in series], 0.0, 0.99)
        samples = known.sum(axis=(0, 1))
        independent = 1 / ((1 + alike) / (1 - alike) / samples + alike**2 / MOST_SYSTEMATIC)
        self._weight = np.sqrt(independent / samples)

    def _start_noises(self) -> Array:
        """Return what a deviation in each of u v w p q r, roll and pitch adds to each start."""
        sensors, start = self._spec.sensors, self.windows.start
        noises = np.zeros((8, *start.shape))
        noises[:6, :, VELOCITY] = np.diag(self._noise)[:, None]
        for axis in range(2):
            tilt = Rotation.from_rotvec(math.radians(sensors.imu.attitude_noise) * np.eye(3)[axis])
            tilted = Rotation.from_quat(start[:, QUATERNION]) * tilt
            noises[6 + axis, :, QUATERNION] = tilted.as_quat() - start[:, QUATERNION]
        return noises

    def _residuals(self, x: Array) -> Array:
        return np.concatenate([self._misfit(x), self._restraint(x)])

    def _misfit(self, x: Array) -> Array:
        left, of_start = self._explained(self._errors(x, self._start) + self._from_noise)
        measured = (_softened(left, 2.0) * self._weight)[self._known]
        return np.concatenate([measured, self._weight.min() * _softened(of_start, 2.0).ravel()])

    def _restraint(self, x: Array) -> Array:
        return np.where(self._sharp, _softened(x / SHARP, 0.3), x)

    def _jacobian(self, x: Array) -> Array:
        """One replay moves the current of every recording, as each touches only its own windows."""
        steps = STEP * np.eye(len(x))
        together = [steps[self._count + side :: 2].sum(axis=0) for side in range(2)]
        probes = x + np.array([0 * x, *steps[: self._count], *together])
        here, *moved = self._pool.map(self._misfit, probes)
        slopes = (np.array(moved) - here).T / STEP
        of_starts = np.repeat(np.arange(len(self.windows)), self._blame.shape[1])
        owner = self.windows.recording[np.concatenate([np.nonzero(self._known)[0], of_starts])]
        jacobian = np.zeros((len(here), len(x)))
        jacobian[:, : self._count] = slopes[:, : self._count]
        for side in range(2):
            jacobian[np.arange(len(here)), self._count + 2 * owner + side] = slopes[:, side - 2]
        restraint = (self._restraint(x + STEP) - self._restraint(x)) / STEP
        return np.vstack([jacobian, np.diag(restraint)])


def _softened(errors: Array, knee: float) -> Array:
    """Shrink errors so that, squared, they grow only in proportion once past the knee."""
    return np.asarray(errors * np.sqrt(2 / (1 + np.sqrt(1 + (errors / knee) ** 2))))
