"""Reading a dive log or a CSV file as a `Recording`. It uses neither truth nor estimates."""

from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from physics.identification.columns import Column, Columns
from physics.identification.recording import Recording, Samples, recording_of
from vehicle.errors import InputError
from vehicle.files.models import fold
from vehicle.files.table import Table
from vehicle.log.measured import SampleHold
from vehicle.log.reader import Dive, read_dive
from vehicle.spec import VehicleSpec
from vehicle.state import AXES, Array

MAX_CSV_BYTES = 500_000_000
STALE = 0.5  # s: a row whose depth, attitude or link is older than this says nothing new
COMMAND_SLACK = 1.05
SAME_DIRECTION = 0.2  # between two thrusters' unit vectors
LEAST_MOTION = 0.03  # m/s or rad/s, RMS: with less, a rate cannot be held against its pose


def read_recording(
    path: Path | str, spec: VehicleSpec, columns: Columns | None = None
) -> Recording:
    """Read a dive.mcap, the folder that holds one, or else a CSV file that `columns` describes."""
    path = Path(path)
    if path.is_dir() or path.suffix.lower() == ".mcap":
        return recording_of(_log_samples(path, spec), spec)
    recording = recording_of(_csv_samples(path, spec, columns or Columns()), spec)
    _check_agreement(recording, spec.control_period)
    return recording


def _log_samples(path: Path, spec: VehicleSpec) -> Samples:
    dive = read_dive(path)
    state, commands = dive.state, _commands_for(spec, dive, path)
    stale = np.any(
        [state[age] > STALE for age in ("depth_age", "attitude_age", "link_age")], axis=0
    )
    piloted = state["takeover"] != ""  # the commands in the log are then not the thrusters'
    commands[stale | piloted] = np.nan
    measured = SampleHold().compute_columns(dive)
    return Samples(
        path=path,
        time=state["time"],
        position=np.column_stack([state["position"][:, :2], measured["depth"]]),
        attitude=measured["attitude"],
        velocity=measured["velocity"],
        velocity_age=measured["velocity_age"],
        altitude=state["altitude"],
        commands=commands,
    )


def _commands_for(spec: VehicleSpec, dive: Dive, path: Path) -> Array:
    """Return the logged commands as `spec` means them: its file may have been edited since."""
    flown = dive.header.vehicle
    if len(flown.thrusters) != len(spec.thrusters):
        raise InputError(
            f"it was flown by {flown.name}, with {len(flown.thrusters)} thrusters, but "
            f"{spec.name} has {len(spec.thrusters)}",
            path,
        )
    names, order = [t.name for t in flown.thrusters], list(range(len(flown.thrusters)))
    same_layout = np.allclose(flown.allocation[:3], spec.allocation[:3], atol=SAME_DIRECTION)
    if set(names) == {t.name for t in spec.thrusters}:
        order = [names.index(t.name) for t in spec.thrusters]
    elif flown.name != spec.name and not same_layout:
        raise InputError(
            f"it was flown by {flown.name}, whose thrusters are not {spec.name}'s", path
        )
    throttles = (dive.control["commands"] * [m.max_throttle for m in flown.models])[:, order]
    commands = throttles / [model.max_throttle for model in spec.models]
    return np.where(np.abs(commands) > COMMAND_SLACK, np.nan, commands)


def _csv_samples(path: Path, spec: VehicleSpec, columns: Columns) -> Samples:
    table = Table(path, MAX_CSV_BYTES, lambda heading: heading == fold(columns.time.column))
    if not table.headings:
        raise InputError(
            f"no row of headings has the column '{columns.time.column}': give a column mapping "
            "that names this file's own",
            path,
        )
    columns = columns.prefer_measured(table.headings)
    thrusters = columns.commands or [Column(column=f"command_{t.name}") for t in spec.thrusters]
    if len(thrusters) != len(spec.thrusters):
        raise InputError(
            f"the column mapping has {len(thrusters)} commands, but {spec.name} has "
            f"{len(spec.thrusters)} thrusters"
        )
    wanted = {
        "time": [columns.time],
        "depth": [columns.depth],
        "attitude": list(columns.quaternion or (columns.roll, columns.pitch, columns.heading)),
        "velocity": [getattr(columns, axis) for axis in AXES],
        "commands": thrusters,
    }
    for name in ("north", "east", "velocity_age", "altitude"):
        if getattr(columns, name) or name in table.headings:
            wanted[name] = [getattr(columns, name) or Column(column=name)]
    numbers, lines = table.numbers([column.column for group in wanted.values() for column in group])
    parts = np.split(numbers, np.cumsum([len(group) for group in wanted.values()])[:-1], axis=1)
    cells = dict(zip(wanted, parts, strict=True))
    cells["commands"] = (cells["commands"] - columns.neutral) / columns.span
    found = {
        name: cells[name] * [c.scale for c in group] + [c.offset for c in group]
        for name, group in wanted.items()
    }
    for row, index in np.argwhere(np.abs(found["commands"]) > COMMAND_SLACK)[:1]:
        raise InputError(
            f"{thrusters[index].column} makes a command of {found['commands'][row, index]:g}, "
            "outside -1 to 1: check `neutral` and `span` in the column mapping",
            path,
            lines[row],
        )
    _check_clock(found["time"][:, 0], path, lines)

    to_radians = np.pi / 180 if columns.angles == "degrees" else 1.0
    attitude, unknown = found["attitude"], np.full((len(lines), 1), np.nan)
    return Samples(
        path=path,
        time=found["time"][:, 0],
        position=np.hstack([found.get(name, unknown) for name in ("north", "east", "depth")]),
        attitude=_attitudes(attitude) if columns.quaternion else attitude * to_radians,
        velocity=found["velocity"] * np.repeat([1.0, to_radians], 3),
        velocity_age=found.get("velocity_age", np.zeros_like(unknown))[:, 0],
        altitude=found.get("altitude", unknown)[:, 0],
        commands=np.clip(found["commands"], -1.0, 1.0),
    )


def _attitudes(quaternions: Array) -> Array:
    attitudes = np.full((len(quaternions), 3), np.nan)
    whole = np.abs(np.linalg.norm(quaternions, axis=1) - 1) < 0.1
    if whole.any():
        attitudes[whole] = Rotation.from_quat(quaternions[whole]).as_euler("xyz")
    return attitudes


def _check_clock(time: Array, path: Path, lines: list[int]) -> None:
    """Rows may come in any order, but a clock that starts again would mix two dives together."""
    rows = np.flatnonzero(np.isfinite(time))
    steps = np.diff(time[rows])
    if len(steps) and np.mean(steps > 0) > 0.9:
        for step in np.flatnonzero(steps < -1.0)[:1]:
            before, after = time[rows[step]], time[rows[step + 1]]
            raise InputError(
                f"time goes back from {before:g} to {after:g} s: give each dive its own file",
                path,
                lines[rows[step + 1]],
            )


def _check_agreement(recording: Recording, period: float) -> None:
    """Hold each rate against the pose, which shows a mapping with a wrong sign or unit."""
    velocity, usable = recording.velocity, recording.usable
    orientation = Rotation.from_euler("xyz", recording.attitude)
    rates = (orientation[:-1].inv() * orientation[1:]).as_rotvec() / period
    sinking = orientation.apply(velocity[:, :3])[:, 2]
    pairs = [("heave", "depth", sinking, np.diff(recording.depth) / period)]
    pairs += [(AXES[3 + i], "the attitude", velocity[:, 3 + i], rates[:, i]) for i in range(3)]
    for name, pose, given, derived in pairs:
        both = usable[:-1] & usable[1:] & np.isfinite(given[:-1])
        given, derived = given[:-1][both], derived[both]
        if not both.any() or max(_rms(given), _rms(derived)) < LEAST_MOTION or not given.any():
            continue
        ratio = float(given @ derived / (given @ given))
        correlated = abs(ratio) * _rms(given) > 0.7 * _rms(derived)
        if correlated and not 0.5 < ratio < 2:
            raise InputError(
                f"{pose} changes at {ratio:.2g} times the rate that {name} gives: check their "
                "signs and units in the column mapping (depth is down, rates forward-right-down)",
                recording.path,
            )


def _rms(values: Array) -> float:
    return float(np.sqrt(np.mean(values**2)))
