"""The raw sensor samples: one topic per `Sensor`, with one columnar message per chunk."""

from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np
import orjson

from vehicle.log.channels import DECIMALS, NO_ECHO, Columns, object_schema
from vehicle.log.container import Schema
from vehicle.navigation.samples import (
    SAMPLE_SENSOR,
    SAMPLE_STATUS,
    SAMPLE_TIME,
    SAMPLE_VALUES,
    VALUE_NAMES,
    SampleStatus,
    Sensor,
)
from vehicle.state import Array

SAMPLE_TOPICS = {sensor: f"/samples/{sensor.name.lower()}" for sensor in Sensor}

_COMMON_COLUMNS = {
    "time": "s on the vehicle's clock when the sample was measured",
    "received": "the time of the tick on which it arrived",
    "status": ", ".join(f"{status.value} {status.name.lower()}" for status in SampleStatus),
}


def build_sample_schema(sensor: Sensor) -> Schema:
    descriptions = _COMMON_COLUMNS | dict.fromkeys(VALUE_NAMES[sensor], "SI units and radians")
    properties = {
        name: {"type": "array", "items": {"type": "number"}, "description": description}
        for name, description in descriptions.items()
    }
    return object_schema(f"divetree.{sensor.name.title().replace('_', '')}Samples", properties)


def encode_samples(rows: Array, received: Array) -> Iterator[tuple[str, bytes]]:
    """Yield the topic and the message of each sensor in `rows`, which arrived at `received`."""
    columns = np.vstack([rows[:, SAMPLE_TIME], received, rows[:, SAMPLE_VALUES:].T]).round(DECIMALS)
    statuses = rows[:, SAMPLE_STATUS].astype(np.int8)
    for sensor, topic in SAMPLE_TOPICS.items():
        indices = np.flatnonzero(rows[:, SAMPLE_SENSOR] == sensor.value)
        if not len(indices):
            continue
        selected = columns.take(indices, axis=1)
        if sensor is Sensor.RANGES:
            selected[selected == np.inf] = NO_ECHO
        arrays = selected[0], selected[1], statuses[indices], *selected[2:]
        message = dict(zip(_get_column_names(sensor), arrays, strict=False))
        yield topic, orjson.dumps(message, option=orjson.OPT_SERIALIZE_NUMPY)


def decode_samples(sensor: Sensor, bodies: Sequence[bytes]) -> Columns:
    """Return the columns of a sensor's messages. Raise ValueError if they do not fit its schema."""
    messages = list(map(orjson.loads, bodies))
    columns = {
        name: np.array(
            list(chain.from_iterable(message.get(name, ()) for message in messages)),
            np.int8 if name == "status" else float,
        )
        for name in _get_column_names(sensor)
    }
    if {column.shape for column in columns.values()} != {(columns["time"].size,)}:
        raise ValueError(f"the arrays of {SAMPLE_TOPICS[sensor]} differ in length")
    if sensor is Sensor.RANGES:
        for name in VALUE_NAMES[sensor]:
            columns[name][columns[name] == NO_ECHO] = np.inf
    return columns


def select_rows(columns: Columns, mask: np.typing.NDArray[np.bool_]) -> Columns:
    return {name: column[mask] for name, column in columns.items()}


def _get_column_names(sensor: Sensor) -> tuple[str, ...]:
    return *_COMMON_COLUMNS, *VALUE_NAMES[sensor]
