"""A log as CSV, in metres, seconds and degrees."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from operator import itemgetter

import numpy as np
import orjson

from mission.report.wording import SHOWN_UNITS, describe
from vehicle.log.channels import DECIMALS, Columns
from vehicle.log.header import Header
from vehicle.log.measured import SampleHold
from vehicle.log.reader import DiveReader, Ticks
from vehicle.navigation.samples import VALUE_NAMES, SampleStatus, Sensor
from vehicle.state import AXES, Array

_STATE_NUMBERS = (
    "altitude battery leak position_uncertainty velocity_age depth_age attitude_age altitude_age "
    "link_age fix_age"
)


def ticks_csv(reader: DiveReader) -> Iterator[bytes]:
    """Yield the file in pieces: one row a tick."""
    hold = SampleHold()
    for number, part in enumerate(reader.since_launch()):
        names, numbers = _numbers(reader.header, part, hold.compute_columns(part))
        if not number:
            yield _headings(["time", "utc", *names[1:], "controller", "node", "events"])
        happenings = defaultdict(list)
        for event in part.events:
            happenings[part.row_at(event.time)].append(describe(event))
        events = [b""] * len(numbers)
        for row, texts in happenings.items():
            events[row] = _text("; ".join(texts))
        yield _rows(
            _joined(numbers[:, :1]),
            utc_texts(part.state["utc"]).astype(bytes).tolist(),
            _joined(numbers[:, 1:]),
            map(_text, part.control["controller"]),
            map(_text, part.control["node"]),
            events,
        )


def events_csv(reader: DiveReader) -> Iterator[bytes]:
    """Yield the file in pieces: one row an event, with where the vehicle was."""
    places = [
        "north",
        "east",
        "depth",
        *(["latitude", "longitude"] if reader.header.origin else []),
    ]
    yield _headings(
        ["time", "utc", "kind", "cause", "action", "reading", "limit", *places, "detail"]
    )
    for part in reader.since_launch():
        if not (events := part.events):
            continue
        rows = [part.row_at(event.time) for event in events]
        positions = part.actual["position"][rows]
        numbers = [np.array([[event.reading, event.limit] for event in events], float), positions]
        if reader.header.origin:
            numbers.append(reader.header.geographic(positions)[:, :2].round(8))
        yield _rows(
            _joined(np.array([[event.time] for event in events])),
            utc_texts(part.state["utc"][rows]).astype(bytes).tolist(),
            (b",".join(map(_text, [event.kind, event.cause, event.action])) for event in events),
            _joined(np.hstack(numbers)),
            (_text(event.detail) for event in events),
        )


def generate_samples_csv(reader: DiveReader) -> Iterator[bytes]:
    """Yield the file in pieces: one row per raw sample, in order of arrival, in SI and radians."""
    value_headings = [
        f"{sensor.name.lower()}_{name}" for sensor in Sensor for name in VALUE_NAMES[sensor]
    ]
    yield _headings(["time", "received", "sensor", "status", *value_headings])
    status_names = {status.value: status.name.lower().encode() for status in SampleStatus}
    for part in reader.since_launch():
        lines: list[tuple[float, bytes]] = []
        column_index = 0
        for sensor in Sensor:
            samples, names = part.samples[sensor.name.lower()], VALUE_NAMES[sensor]
            padding = len(value_headings) - column_index - len(names)
            template = b"%%b,%b,%%b,%b%%b%b\n" % (
                sensor.name.lower().encode(),
                b"," * column_index,
                b"," * padding,
            )
            column_index += len(names)
            if len(samples["time"]):
                cells = zip(
                    _joined(np.column_stack([samples["time"], samples["received"]])),
                    (status_names.get(code, b"unknown") for code in samples["status"].tolist()),
                    _joined(np.column_stack([samples[name] for name in names])),
                    strict=True,
                )
                lines += zip(
                    samples["received"].tolist(), map(template.__mod__, cells), strict=True
                )
        lines.sort(key=itemgetter(0))
        yield b"".join(map(itemgetter(1), lines))


def utc_texts(seconds: Array) -> np.typing.NDArray[np.str_]:
    """ISO 8601 for seconds since 1970."""
    moments = (seconds * 1000).round().astype("datetime64[ms]")
    return np.datetime_as_string(moments, timezone="UTC")


def _numbers(header: Header, part: Ticks, measured: Columns) -> tuple[list[str], Array]:
    state, control, spec = part.state, part.control, header.vehicle
    thrusters = [thruster.name for thruster in spec.thrusters]
    groups: list[tuple[Sequence[str], Array]] = [(["time"], state["time"]), *_motion("", state)]
    groups += [([name], state[name]) for name in _STATE_NUMBERS.split()]
    if spec.sensors.ranges:
        groups.append(([f"range_{b:g}" for b in spec.sensors.ranges.bearings], state["ranges"]))
    for name in ("requested", "reference"):
        groups.append((_prefixed(f"{name}_", AXES), control[name] * SHOWN_UNITS))
    groups.append((_prefixed("command_", thrusters), control["commands"]))
    groups.append((_prefixed("shadow_", thrusters), control["shadow"]))
    if truth := part.truth:
        groups += _motion("true_", truth)
        groups.append((["true_altitude"], truth["altitude"]))
        groups.append((_prefixed("thrust_", thrusters), truth["thrust"]))
        groups += [(["energy"], truth["energy"] / 3600), (["collisions"], truth["collisions"])]
    groups += [
        (["measured_depth"], measured["depth"]),
        *_convert_rotation_and_velocity("measured_", measured),
        (["measured_velocity_age"], measured["velocity_age"]),
        (["current_north", "current_east"], state["current"]),
        (["net_buoyancy"], state["net_buoyancy"]),
        (_prefixed("velocity_std_", ["north", "east", "down"]), state["velocity_std"]),
        (_prefixed("health_", header.sensors), state["health"]),
    ]
    groups = [(names, values.astype(float).round(DECIMALS)) for names, values in groups]
    if header.origin:
        places = header.geographic(state["position"])[:, :2].round(8)
        groups.insert(2, (["latitude", "longitude"], places))
    headings = [name for names, _ in groups for name in names]
    return headings, np.column_stack([values for _, values in groups])


def _motion(prefix: str, columns: Columns) -> list[tuple[Sequence[str], Array]]:
    position = _prefixed(prefix, ["north", "east", "depth"]), columns["position"]
    return [position, *_convert_rotation_and_velocity(prefix, columns)]


def _convert_rotation_and_velocity(
    prefix: str, columns: Columns
) -> list[tuple[Sequence[str], Array]]:
    attitude = np.degrees(columns["attitude"])
    attitude[:, 2] %= 360
    return [
        (_prefixed(prefix, ["roll", "pitch", "heading"]), attitude),
        (_prefixed(prefix, AXES), columns["velocity"] * SHOWN_UNITS),
    ]


def _prefixed(prefix: str, names: Iterable[str]) -> list[str]:
    return [prefix + name for name in names]


def _joined(numbers: Array) -> list[bytes]:
    """Each row's cells; JSON's encoder is many times faster at numbers than CSV's."""
    text = orjson.dumps(np.ascontiguousarray(numbers), option=orjson.OPT_SERIALIZE_NUMPY)
    return text[2:-2].replace(b"null", b"").split(b"],[")


def _rows(*columns: Iterable[bytes]) -> bytes:
    return b"\n".join(map(b",".join, zip(*columns, strict=True))) + b"\n"


def _headings(names: Iterable[str]) -> bytes:
    return (
        b",".join(name.encode() if name.isidentifier() else _text(name) for name in names) + b"\n"
    )


@lru_cache(maxsize=1024)
def _text(text: str) -> bytes:
    """Quote a cell. A spreadsheet would run one that starts like a formula, but for the mark."""
    if text.lstrip().startswith(("=", "+", "-", "@")) or text.startswith(("\t", "\r", "\n")):
        text = f"'{text}"
    return b'"%b"' % text.replace('"', '""').encode(errors="replace") if text else b""
