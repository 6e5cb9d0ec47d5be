"""The log's own topics. One table of fields gives each its schema, its encoder and its decoder.

A missing value is left out of its message, since Foxglove refuses a schema that allows null.
"""

import json
import math
from collections.abc import Container, Mapping, Sequence
from dataclasses import asdict, dataclass
from itertools import chain
from typing import Any, Literal, NamedTuple

import numpy as np
import orjson
from numpy.typing import NDArray

from vehicle.interfaces import Event
from vehicle.log.container import Schema
from vehicle.log.header import Header
from vehicle.navigation.samples import SensorHealth
from vehicle.state import Detection

DECIMALS = 6  # micrometres and microradians: far below any sensor, and half the size
NO_ECHO = -1.0  # JSON has no infinity

Columns = dict[str, NDArray[Any]]  # one row a tick; NaN where a number is missing
FieldKind = Literal["number", "boolean", "string"]


class Field(NamedTuple):
    name: str
    meaning: str
    width: int | None = None  # the length of an array
    kind: FieldKind = "number"


def object_schema(name: str, properties: Mapping[str, Any]) -> Schema:
    text = orjson.dumps({"title": name, "type": "object", "properties": properties})
    return Schema(name, text)


def _properties(fields: Sequence[Field]) -> dict[str, Any]:
    def described(field: Field) -> dict[str, Any]:
        if field.width is None:
            return {"type": field.kind, "description": field.meaning}
        size = {"minItems": field.width, "maxItems": field.width}
        return {"type": "array", "items": {"type": field.kind}, "description": field.meaning} | size

    return {field.name: described(field) for field in fields}


@dataclass(frozen=True)
class Channel:
    """A topic with one message a tick. The first field is never missing."""

    topic: str
    type_name: str
    fields: Sequence[Field]

    @property
    def schema(self) -> Schema:
        return object_schema(self.type_name, _properties(self.fields))

    def decode(self, bodies: Sequence[bytes], names: Container[str] | None = None) -> Columns:
        messages = orjson.loads(b"[%b]" % b",".join(bodies))
        fields = [field for field in self.fields if names is None or field.name in names]
        return {field.name: _column(field, messages) for field in fields}


def _column(field: Field, messages: list[dict[str, Any]]) -> NDArray[Any]:
    name = field.name
    if field.kind == "string":
        shared: dict[str, str] = {}  # one copy of each text, however long the dive
        texts = [str(message.get(name, "")) for message in messages]
        return np.array(list(map(shared.setdefault, texts, texts, strict=True)), dtype=object)
    if field.width is None:
        kind = bool if field.kind == "boolean" else float
        return np.array([message.get(name) for message in messages], dtype=kind)
    missing = [math.nan] * field.width
    numbers = chain.from_iterable([message.get(name, missing) for message in messages])
    return np.fromiter(numbers, float).reshape(len(messages), field.width)


def build_tick_channels(header: Header) -> list[Channel]:
    """The topics that have a message on every tick."""
    spec = header.vehicle
    thrusters = len(spec.thrusters)
    levels = ", ".join(f"{level.value} {level.name.lower()}" for level in SensorHealth)
    time = Field("time", "s on the vehicle's clock")
    motion = [
        Field("position", "m: north, east, depth", 3),
        Field("attitude", "rad: roll, pitch, yaw", 3),
        Field("velocity", "m/s and rad/s over ground, forward-right-down: u v w p q r", 6),
    ]
    altitude = Field("altitude", "m above the bottom")
    state = [
        time,
        *motion,
        Field("acceleration", "the rate of change of velocity", 6),
        altitude,
        Field("position_uncertainty", "m, a bound on the horizontal error"),
        Field("velocity_age", "s since the last trusted DVL sample was measured"),
        Field("depth_age", "s"),
        Field("attitude_age", "s"),
        Field("altitude_age", "s"),
        Field("ranges_age", "s"),
        Field("fix_age", "s since a position fix"),
        Field("link_age", "s since the vehicle was heard"),
        Field("battery", "the share of charge left"),
        Field("leak", "water has been detected", kind="boolean"),
        Field("takeover", "why a pilot or the autopilot ended autonomy", kind="string"),
        Field("health", f"of {', '.join(header.sensors)}: {levels}", len(header.sensors)),
        Field("current", "m/s, estimated: north, east", 2),
        Field("net_buoyancy", "N upward, estimated"),
        Field(
            "velocity_std", "m/s, the standard deviation of the velocity north, east and down", 3
        ),
    ]
    if spec.sensors.ranges:
        beams = len(spec.sensors.ranges.bearings)
        state.append(Field("ranges", f"m along each beam; {NO_ECHO:g} for no echo", beams))
    control = [
        time,
        Field("requested", "the velocity that the mission asked for", 6),
        Field("reference", "that velocity, as the supervisor bounded it", 6),
        Field("commands", "as applied, -1 to 1 for each thruster", thrusters),
        Field("shadow", "what a watching skill would have commanded", thrusters),
        Field("computation", "s from reading the state to sending the commands"),
        Field("controller", "skill, fallback, open_loop or off", kind="string"),
        Field("node", "the running step, as a path through the tree", kind="string"),
    ]
    truth = [
        time,
        *motion,
        altitude,
        Field("thrust", "N from each thruster", thrusters),
        Field("energy", "J drawn since launch"),
        Field("collisions", "contacts since launch"),
    ]
    channels = [
        Channel("/state", "divetree.State", state),
        Channel("/control", "divetree.Control", control),
    ]
    if header.simulated:
        channels.append(Channel("/truth", "divetree.Truth", truth))
    return channels


EVENTS = "/events"
EVENT_SCHEMA = object_schema(
    "divetree.Event",
    _properties(
        [
            Field("time", "s on the vehicle's clock"),
            Field("kind", "safety, mission, payload or operator", kind="string"),
            Field("cause", "what happened", kind="string"),
            Field("action", "what was done about it", kind="string"),
            Field("reading", "the value that was measured"),
            Field("limit", "the value that it was held against"),
            Field("detail", "in words", kind="string"),
        ]
    ),
)

DETECTIONS = "/detections"
DETECTION_SCHEMA = object_schema(
    "divetree.Detection",
    _properties(
        [
            Field("time", "s on the vehicle's clock"),
            Field("kind", "pipe, or the name of a target", kind="string"),
            Field("offset", "m from the vehicle: forward, right, down", 3),
            Field("direction", "rad to starboard of the bow, along a pipe"),
        ]
    ),
)


def event_fields(event: Event) -> dict[str, Any]:
    """An event as JSON holds it: plain floats, and none that is missing or not finite."""
    return {
        name: value if isinstance(value, str) else float(value)
        for name, value in asdict(event).items()
        if isinstance(value, str) or (value is not None and math.isfinite(value))
    }


def encode_event(event: Event) -> bytes:
    return json.dumps(event_fields(event)).encode()


def decode_event(body: bytes) -> Event:
    return Event(**json.loads(body))


def encode_detection(time: float, detection: Detection) -> bytes:
    offset = [round(float(metres), DECIMALS) for metres in detection.offset]
    message = {"time": round(time, DECIMALS), "kind": detection.kind, "offset": offset}
    if detection.direction is not None:
        message["direction"] = round(float(detection.direction), DECIMALS)
    return orjson.dumps(message, option=orjson.OPT_SERIALIZE_NUMPY)
