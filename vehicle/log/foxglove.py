"""Pose, transform and location topics in Foxglove's standard schemas, for its 3D and map panels.

Field names and types follow github.com/foxglove/foxglove-sdk, schemas/jsonschema. Its scene has z
up, so these topics alone use an east-north-up `map` and a forward-left-up `base_link`.
"""

from typing import Any

import numpy as np

from vehicle.compiled import compiled
from vehicle.frames import quaternion_of
from vehicle.log.channels import DECIMALS, Columns, object_schema
from vehicle.log.container import Messages, Schema, Stamps
from vehicle.log.encoding import Member, MessageTemplate
from vehicle.log.header import Header
from vehicle.state import Array

POSE_PERIOD = 0.2  # s
LOCATION_PERIOD = 1.0  # s
LOCATION_DECIMALS = 9  # 0.1 mm of latitude


def _object(**properties: Any) -> dict[str, Any]:
    return {"type": "object", "properties": properties}


_NUMBER, _INTEGER, _STRING = ({"type": kind} for kind in ("number", "integer", "string"))
_TIME = _object(sec=_INTEGER, nsec=_INTEGER) | {"title": "time"}
_VECTOR = _object(x=_NUMBER, y=_NUMBER, z=_NUMBER)
_QUATERNION = _object(x=_NUMBER, y=_NUMBER, z=_NUMBER, w=_NUMBER)

_POSE_SCHEMA = object_schema(
    "foxglove.PoseInFrame",
    {
        "timestamp": _TIME,
        "frame_id": _STRING,
        "pose": _object(position=_VECTOR, orientation=_QUATERNION),
    },
)
_TRANSFORM_SCHEMA = object_schema(
    "foxglove.FrameTransform",
    {
        "timestamp": _TIME,
        "parent_frame_id": _STRING,
        "child_frame_id": _STRING,
        "translation": _VECTOR,
        "rotation": _QUATERNION,
    },
)
_LOCATION_SCHEMA = object_schema(
    "foxglove.LocationFix",
    {
        "timestamp": _TIME,
        "frame_id": _STRING,
        "latitude": _NUMBER,
        "longitude": _NUMBER,
        "altitude": _NUMBER,
        "position_covariance": {"type": "array", "items": _NUMBER, "minItems": 9, "maxItems": 9},
        "position_covariance_type": _INTEGER,
        "color": _object(r=_NUMBER, g=_NUMBER, b=_NUMBER, a=_NUMBER),
    },
)

_STAMPED = b'{"timestamp":{"sec":%b,"nsec":%b},'
_XYZ, _XYZW = b'{"x":%b,"y":%b,"z":%b}', b'{"x":%b,"y":%b,"z":%b,"w":%b}'
_POSE = _STAMPED + b'"frame_id":"map","pose":{"position":%b,"orientation":%b}}' % (_XYZ, _XYZW)
_TRANSFORM = _STAMPED + (
    b'"parent_frame_id":"map","child_frame_id":"base_link","translation":%b,"rotation":%b}'
    % (_XYZ, _XYZW)
)
# A covariance of type 1 is an approximation.
_LOCATION = _STAMPED + (
    b'"frame_id":"base_link","latitude":%b,"longitude":%b,"altitude":%b,'
    b'"position_covariance":[%b,0,0,0,%b,0,0,0,0],"position_covariance_type":1,'
    b'"color":{"r":0,"g":0.4,"b":0.8,"a":1}}'
)


class FoxgloveTopics:
    """Samples a dive's ticks for Foxglove."""

    def __init__(self, header: Header) -> None:
        self._header = header
        self._ticks = 0
        period = header.vehicle.control_period
        self._pose_stride = max(1, round(POSE_PERIOD / period))
        self._location_stride = max(1, round(LOCATION_PERIOD / period))
        self.schemas: dict[str, Schema] = {"/pose": _POSE_SCHEMA, "/tf": _TRANSFORM_SCHEMA}
        self._pose, self._transform = _build_template(_POSE), _build_template(_TRANSFORM)
        self._location = _build_template(_LOCATION, LOCATION_DECIMALS)
        _convert_poses(np.zeros((1, 6)))  # loads the kernel before the loop starts
        if header.simulated:
            self.schemas["/truth/pose"] = _POSE_SCHEMA
        if header.origin:
            self.schemas["/location"] = _LOCATION_SCHEMA
            header.geographic(np.zeros((1, 3)))  # imports its library before the loop starts

    def encode(self, stamps: Stamps, state: Columns, truth: Columns | None) -> list[Messages]:
        """Return the messages that fall on these ticks, which follow those of the last call."""
        posed, located = (
            slice(-self._ticks % stride, None, stride)
            for stride in (self._pose_stride, self._location_stride)
        )
        self._ticks += len(stamps)
        templates = {"/pose": self._pose, "/tf": self._transform}
        runs = _encode_rows(templates, stamps[posed], _build_poses(state, posed))
        if truth is not None:
            templates = {"/truth/pose": self._pose}
            runs += _encode_rows(templates, stamps[posed], _build_poses(truth, posed))
        if self._header.origin and len(stamps[located]):
            # The uncertainty is a bound, which is taken for two standard deviations.
            variance = (state["position_uncertainty"][located] / 2) ** 2
            coordinates = self._header.geographic(state["position"][located])
            fixes = np.column_stack([coordinates, variance, variance])
            runs += _encode_rows({"/location": self._location}, stamps[located], fixes)
        return runs


def _build_template(text: bytes, decimals: int = DECIMALS) -> MessageTemplate:
    """Return the template of a JSON `text` that has `%b` for each number, its time stamp first."""
    seconds, nanoseconds, *prefixes, suffix = text.split(b"%b")
    stamp = [Member(seconds, decimals=0), Member(nanoseconds, decimals=0)]
    return MessageTemplate(stamp + [Member(key, decimals=decimals) for key in prefixes], suffix)


def _build_poses(columns: Columns, rows: slice) -> Array:
    return _convert_poses(np.hstack([columns["position"][rows], columns["attitude"][rows]]))


@compiled
def _convert_poses(poses: Array) -> Array:
    """Convert rows of position and attitude to x, y, z and a quaternion, in Foxglove's frames."""
    converted = np.empty((len(poses), 7))
    for row in range(len(poses)):
        north, east, depth, roll, pitch, yaw = poses[row]
        values = (east, north, -depth, *quaternion_of(roll, -pitch, np.pi / 2 - yaw))
        for column in range(7):
            converted[row, column] = values[column]
    return converted


def _encode_rows(
    templates: dict[str, MessageTemplate], stamps: Stamps, rows: Array
) -> list[Messages]:
    """Encode every finite row, after its time stamp, with each topic's template."""
    finite = np.isfinite(rows).all(axis=1)
    stamps = stamps[finite]
    rows = np.column_stack([*np.divmod(stamps, 10**9), rows[finite]])
    return [Messages(topic, stamps, template.encode(rows)) for topic, template in templates.items()]
