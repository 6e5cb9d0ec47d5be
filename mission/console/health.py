"""The state of each sensor and link, for an operator to take in at a glance."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from vehicle.log.writer import DiveLog
from vehicle.navigation.estimate import NEVER
from vehicle.navigation.samples import Sensor, SensorHealth
from vehicle.spec import VehicleSpec
from vehicle.state import VehicleState

Level = Literal["good", "warning", "bad"]

LATE, LOST = 0.5, 2.0  # s past a sensor's usual age
LOW_BATTERY, EMPTY_BATTERY = 0.3, 0.15

_LABELS = {Sensor.VELOCITY: "DVL", Sensor.RANGES: "Sonar"}
_OPTIONAL_SENSORS = Sensor.ACCELEROMETER, Sensor.ALTITUDE, Sensor.FIX  # their silence only warns


class Check(NamedTuple):
    name: str
    text: str
    level: Level


def check_health(state: VehicleState, spec: VehicleSpec, log: DiveLog | None) -> list[Check]:
    checks = [_check_age("Link", state.link_age), *_check_sensors(state, spec)]
    checks.append(Check("Hull", "LEAK", "bad") if state.leak else Check("Hull", "no leak", "good"))
    if log is None:
        checks.append(Check("Log", "none", "warning"))
    else:
        checks.append(Check("Log", "GAPS", "bad") if log.problem else Check("Log", "OK", "good"))
    return checks


def get_battery_level(fraction: float | None) -> Level:
    if fraction is None:
        return "warning"
    return "good" if fraction > LOW_BATTERY else "warning" if fraction > EMPTY_BATTERY else "bad"


def _check_sensors(state: VehicleState, spec: VehicleSpec) -> Iterator[Check]:
    dvl, sonar = spec.sensors.dvl, spec.sensors.ranges
    # The age and the usual age of each sensor's last sample. One lost sample is routine for a DVL.
    ages = {
        Sensor.VELOCITY: (state.velocity_age, dvl.latency + 2 / dvl.rate),
        Sensor.DEPTH: (state.depth_age, 0.0),
        Sensor.ATTITUDE: (state.attitude_age, 0.0),
    }
    if sonar and state.ranges is not None:
        ages[Sensor.RANGES] = state.ranges_age, 2 / sonar.rate
    if state.estimate is None:
        yield from (_check_age(_get_label(sensor), *age) for sensor, age in ages.items())
        return
    for sensor, health in zip(Sensor, state.estimate.health, strict=True):
        label = _get_label(sensor)
        silence_level: Level = "warning" if sensor in _OPTIONAL_SENSORS else "bad"
        match health:
            case SensorHealth.HEALTHY:
                yield Check(label, "OK", "good")
            case SensorHealth.ABSENT:
                # Most dives have no source of fixes, and a vehicle file may have no sonar.
                if sensor is not Sensor.FIX and (sensor is not Sensor.RANGES or sonar):
                    yield Check(label, "no data", silence_level)
            case SensorHealth.SILENT:
                text = f"{ages[sensor][0]:.0f} s old" if sensor in ages else "silent"
                yield Check(label, text, silence_level)
            case SensorHealth.LATE:
                yield Check(label, "late", "warning")
            case _:
                yield Check(label, health.name, "bad")


def _get_label(sensor: Sensor) -> str:
    return _LABELS.get(sensor, sensor.name.capitalize())


def _check_age(name: str, age: float, usual_age: float = 0.0) -> Check:
    if not age < NEVER:
        return Check(name, "no data", "bad")
    if age <= usual_age + LATE:
        return Check(name, "OK", "good")
    return Check(name, f"{age:.0f} s old", "warning" if age <= usual_age + LOST else "bad")
