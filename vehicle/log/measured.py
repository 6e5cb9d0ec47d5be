"""What the sensors measured on each tick, free of the estimator's model.

Fitting a model, or rewarding a skill, on a model-aided estimate would only confirm that model.
"""

import numpy as np

from vehicle.log.channels import Columns
from vehicle.log.reader import Ticks
from vehicle.navigation.samples import VALUE_NAMES, SampleStatus, Sensor
from vehicle.state import Array

# A sample stays pending only on a vehicle that has no estimator.
_USABLE_STATUSES = SampleStatus.ACCEPTED, SampleStatus.PENDING


class SampleHold:
    """A zero-order hold of the accepted samples, over consecutive parts of one log."""

    def __init__(self) -> None:
        self._has_samples = False
        self._latest: dict[Sensor, Array] = {}

    def compute_columns(self, part: Ticks) -> Columns:
        """Return `depth`, `attitude`, `velocity` and `velocity_age`, with one row per tick.

        Values are NaN before a sensor's first accepted sample. In a log without samples, such as
        one of format 1, the state itself is the held samples.
        """
        state = part.state
        self._has_samples |= any(len(columns["time"]) for columns in part.samples.values())
        if not self._has_samples:
            columns = {name: state[name] for name in ("attitude", "velocity", "velocity_age")}
            return columns | {"depth": state["position"][:, 2]}
        _, depth = self._hold_sensor(part, Sensor.DEPTH)
        _, attitude = self._hold_sensor(part, Sensor.ATTITUDE)
        velocity_time, velocity = self._hold_sensor(part, Sensor.VELOCITY)
        angles, rates = np.hsplit(attitude, 2)
        return {
            "depth": depth[:, 0],
            "attitude": angles,
            "velocity": np.hstack([velocity, rates]),
            "velocity_age": state["time"] - velocity_time,
        }

    def _hold_sensor(self, part: Ticks, sensor: Sensor) -> tuple[Array, Array]:
        """Return the measurement time and the values of the latest sample at each tick."""
        samples = part.samples[sensor.name.lower()]
        usable = np.isin(samples["status"], _USABLE_STATUSES)
        rows = np.column_stack([samples[name][usable] for name in ("time", *VALUE_NAMES[sensor])])
        rows = np.vstack([self._latest.get(sensor, np.full(rows.shape[1], np.nan)), rows])
        self._latest[sensor] = rows[-1]
        held = rows[np.searchsorted(samples["received"][usable], part.state["time"], "right")]
        return held[:, 0], held[:, 1:]
