"""Replay real recordings through the estimator, and print what it made of each sensor.

    python benchmarks/estimator_recordings.py DATA_DIRECTORY

The directory holds `ardusub_heavy.tlog` (see `ardusub_log.py`) and `bluerov2_tank/*.csv` (see
`identification_real.py`). Both are of a BlueROV2 Heavy. The tank runs have no raw sensors: their
columns are the vehicle's own navigation output at 10 Hz, given here as attitude, depth and DVL.
"""

import argparse
import sys
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from unittest import mock

import numpy as np
from identification_real import FLIP, MOTOR_SIGNS
from pymavlink import mavutil
from scipy.spatial.transform import Rotation

from hardware.ardusub.autopilot import Autopilot
from hardware.ardusub.link import ArduSubLink
from hardware.ardusub.telemetry import Telemetry
from hardware.sensing.instruments import Instruments
from vehicle import VehicleSpec, VehicleState, load_vehicle
from vehicle.navigation import Start
from vehicle.navigation.navigator import Navigator
from vehicle.navigation.samples import (
    FIRST_REJECTION,
    SAMPLE_SENSOR,
    SAMPLE_STATUS,
    SampleStatus,
    Sensor,
    SensorHealth,
)
from vehicle.state import Array

FAILED = SensorHealth.STUCK, SensorHealth.JUMPED
MIN_ARRIVAL_INTERVAL = 1e-5  # s; the log gives a burst of messages one time, as no host clock does


def convert_pulses(pulses: Array, signs: Array, spec: VehicleSpec) -> Array:
    """Return the commands of pulse widths in µs, where 0 is an output that is off."""
    throttles = np.where(pulses > 0, pulses - 1500, 0) / 400 * signs
    return np.clip(throttles * 100 / [model.max_throttle for model in spec.models], -1, 1)


def replay_tank_run(path: Path, spec: VehicleSpec) -> Iterator[VehicleState]:
    data = np.loadtxt(path, delimiter=",", skiprows=1)
    times, depths, velocities = data[:, 0], -data[:, 3], data[:, 8:14] * FLIP
    attitudes = Rotation.from_quat(data[:, 4:8] * [1, -1, -1, 1]).as_euler("xyz")
    commands = convert_pulses(data[:, 14:22], MOTOR_SIGNS, spec)
    start = Start(depth=max(0.0, depths[0]), heading=np.degrees(attitudes[0, 2]))
    navigator, next_row = Navigator(spec, start), 0
    for now in np.arange(times[0], times[-1], spec.control_period):
        applied = commands[max(0, next_row - 1)]
        while times[next_row] <= now + 1e-6:
            row, next_row = next_row, next_row + 1
            time = min(now, times[row])
            navigator.measure_attitude(time, attitudes[row], velocities[row, 3:])
            navigator.measure_depth(time, depths[row])
            navigator.measure_velocity(time, velocities[row, :3])
            if next_row == len(times):
                return
        yield navigator.state(now, applied)


def replay_telemetry(path: Path, spec: VehicleSpec) -> Iterator[VehicleState]:
    """Feed the driver's decoder on the log's own clock, and read the state once per period."""
    # The endpoint is never opened.
    link = ArduSubLink(driver="ardusub", endpoint="udpin:127.0.0.1:1", velocity="autopilot")
    log = mavutil.mavlink_connection(str(path), dialect="ardupilotmega")
    messages = list(iter(log.recv_msg, None))
    parameters = {m.param_id: m.param_value for m in messages if m.get_type() == "PARAM_VALUE"}
    signs = np.array([parameters[f"MOT_{motor}_DIRECTION"] for motor in range(1, 9)])
    now = next_tick = messages[0]._timestamp
    with mock.patch("time.monotonic", lambda: now):
        autopilot = Autopilot(link.endpoint, link.vehicle_id, link.system_id)
        autopilot.parameters |= parameters  # a driver fetches them before it arms
        instruments = Instruments(spec, Start(), link.navigation)
        Telemetry(link, autopilot, instruments)
        applied = np.zeros(8)
        for message in messages:
            while next_tick < message._timestamp:
                now, next_tick = max(now, next_tick), next_tick + spec.control_period
                if instruments.located():
                    instruments.launch()
                    yield instruments.state(applied)
            now = max(now + MIN_ARRIVAL_INTERVAL, message._timestamp)
            autopilot.take(bytes(message.get_msgbuf()), now)
            if message.get_type() == "SERVO_OUTPUT_RAW":
                pulses = [getattr(message, f"servo{motor}_raw") for motor in range(1, 9)]
                applied = convert_pulses(np.array(pulses), signs, spec)


def print_results(name: str, states: Iterable[VehicleState], period: float) -> bool:
    """Return whether the state stayed finite and no sensor was declared stuck or jumped."""
    statuses: defaultdict[Sensor, Counter[SampleStatus]] = defaultdict(Counter)
    health_ticks: defaultdict[Sensor, Counter[SensorHealth]] = defaultdict(Counter)
    first_failures: dict[Sensor, float] = {}
    is_finite, tick_count = True, 0
    for tick_count, state in enumerate(states, start=1):
        assert state.samples is not None and state.estimate is not None
        estimate = state.estimate
        values = state.position, state.attitude, state.velocity, state.acceleration
        values += state.position_uncertainty, estimate.current, estimate.velocity_std
        is_finite &= bool(np.isfinite(np.hstack([*values, estimate.net_buoyancy])).all())
        for sensor, status in state.samples[:, [SAMPLE_SENSOR, SAMPLE_STATUS]].tolist():
            statuses[Sensor(sensor)][SampleStatus(status)] += 1
        for sensor, health in zip(Sensor, estimate.health, strict=True):
            health_ticks[sensor][SensorHealth(health)] += 1
            if health in FAILED:
                first_failures.setdefault(sensor, tick_count * period)

    print(f"{name}: {tick_count * period:.0f} s, {'finite' if is_finite else 'NOT FINITE'}")
    for sensor, counts in sorted(statuses.items()):
        rejections = [
            f"{count} {status.name.lower()}"
            for status, count in sorted(counts.items())
            if status >= FIRST_REJECTION
        ]
        durations = [
            f"{health.name.lower()} {count * period:.1f} s"
            for health, count in sorted(health_ticks[sensor].items())
        ]
        if sensor in first_failures:
            durations.append(f"FIRST FAILED at {first_failures[sensor]:.1f} s")
        print(
            f"  {sensor.name.lower():14}{counts.total():6} samples, rejected: "
            f"{', '.join(rejections) or 'none':40} {', '.join(durations)}"
        )
    return is_finite and not first_failures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path)
    directory, spec = parser.parse_args().directory, load_vehicle("bluerov2_heavy")
    telemetry_path = directory / "ardusub_heavy.tlog"
    if not telemetry_path.is_file():
        sys.exit(f"{telemetry_path} does not exist")
    tank_paths = sorted((directory / "bluerov2_tank").glob("*.csv"))
    recordings = {path.name: replay_tank_run(path, spec) for path in tank_paths}
    recordings[telemetry_path.name] = replay_telemetry(telemetry_path, spec)
    results = [
        print_results(name, states, spec.control_period) for name, states in recordings.items()
    ]
    print(f"{sum(results)} of {len(results)} stayed finite, with no sensor stuck or jumped")


if __name__ == "__main__":
    main()
