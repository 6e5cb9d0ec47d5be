"""What a report keeps of a log's raw samples and of the estimator's output, in bounded memory."""

from collections import Counter, defaultdict
from typing import NamedTuple

import numpy as np

from mission.report.digest import ChangeTracker, Series
from mission.report.thinning import Thinner
from vehicle.log.header import Header
from vehicle.log.reader import Ticks
from vehicle.navigation.samples import FIRST_REJECTION, SensorHealth
from vehicle.state import Array

SENSOR_FIELDS = ("samples", "health", "current", "net_buoyancy")
HEALTH_NAMES = np.array([level.name.lower() for level in SensorHealth], object)


class Quantity(NamedTuple):
    """A value of a sensor, and the field of the state that estimates it."""

    title: str
    unit: str
    sensor: str
    value_name: str
    field: str
    column: int = 0


HEADING = Quantity("Heading", "°, unwrapped", "attitude", "yaw", "attitude", 2)
QUANTITIES = (
    Quantity("Depth", "m", "depth", "depth", "position", 2),
    Quantity("Altitude", "m", "altitude", "altitude", "altitude"),
    Quantity("Surge", "m/s", "velocity", "u", "velocity", 0),
    Quantity("Sway", "m/s", "velocity", "v", "velocity", 1),
    Quantity("Heave", "m/s", "velocity", "w", "velocity", 2),
    HEADING,
)


class SensorStatistics:
    """Call `add_part` with each part of a log. It keeps about `point_count` points per series."""

    def __init__(self, header: Header, point_count: int) -> None:
        self._sensors = header.sensors
        self._thinners: defaultdict[str, Thinner] = defaultdict(lambda: Thinner(point_count))
        self._heading = 0.0  # degrees, unwrapped
        self.status_counts: defaultdict[str, Counter[int]] = defaultdict(Counter)  # by sensor
        self.health: defaultdict[str, ChangeTracker] = defaultdict(ChangeTracker)  # by sensor

    def add_part(self, part: Ticks) -> None:
        state, times = part.state, part.state["time"]
        for sensor, samples in part.samples.items():
            statuses, counts = np.unique(samples["status"], return_counts=True)
            self.status_counts[sensor].update(dict(zip(statuses, counts.tolist(), strict=True)))
        for quantity in QUANTITIES:
            self._add_quantity(part, quantity)
        for sensor, codes in zip(self._sensors, state["health"].T, strict=True):
            known = (codes >= 0) & (codes < len(HEALTH_NAMES))
            if known.any():
                self.health[sensor].add(times[known], HEALTH_NAMES[codes[known].astype(int)])
        self._add_series("current north", times, state["current"][:, 0])
        self._add_series("current east", times, state["current"][:, 1])
        self._add_series("net buoyancy", times, state["net_buoyancy"])

    def build_series(self) -> dict[str, Series]:
        """Return the series that have any value. A quantity's are "TITLE estimate" and so on."""
        results = {name: thinner.result() for name, thinner in self._thinners.items()}
        return {
            name: Series(times[:, 0], values[:, 0])
            for name, (times, values) in results.items()
            if np.isfinite(values).any()
        }

    def _add_quantity(self, part: Ticks, quantity: Quantity) -> None:
        times, samples = part.state["time"], part.samples[quantity.sensor]
        estimates = part.state[quantity.field].reshape(len(times), -1)[:, quantity.column]
        values = samples[quantity.value_name]
        if quantity is HEADING:
            headings = np.r_[self._heading, np.degrees(np.nan_to_num(estimates))]
            estimates = np.unwrap(headings, period=360)[1:]
            self._heading = estimates.item(-1)
            nearest = np.interp(samples["received"], times, estimates)
            values = nearest + (np.degrees(values) - nearest + 180) % 360 - 180
        # The time of an invalid sample may be missing.
        sample_times = np.where(np.isfinite(samples["time"]), samples["time"], samples["received"])
        rejected = samples["status"] >= FIRST_REJECTION
        self._add_series(f"{quantity.title} estimate", times, estimates)
        self._add_series(f"{quantity.title} accepted", sample_times[~rejected], values[~rejected])
        self._add_series(f"{quantity.title} rejected", sample_times[rejected], values[rejected])

    def _add_series(self, name: str, times: Array, values: Array) -> None:
        if len(times):
            self._thinners[name].add(times, values[:, None])
