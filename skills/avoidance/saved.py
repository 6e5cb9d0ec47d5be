"""An avoidance skill's file, which may lie beside a velocity skill's."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel

from skills.avoidance.detours import COURSES, SIZE, top_speed
from skills.discrete.choice import chooser_of
from skills.learned.observation import Floats
from skills.learned.policy import Policy
from skills.learned.tensors import Tensors, read_tensors
from skills.loading import AVOIDANCE_FILE, skill_folder
from vehicle.errors import InputError
from vehicle.guidance import reaction_time
from vehicle.spec import VehicleSpec, load_vehicle
from vehicle.state import Array

TRAIN_ONE = "Train one with `divetree train --skill avoid`."
MOST_FACTOR = 1.5  # by which a vehicle may be faster, or less nimble, than the one trained on
AHEAD, SIDE = 15.0, 40.0  # degrees: the fan needs a beam within the first, and beyond the second


class AvoidanceRecord(BaseModel):
    format: Literal[1] = 1
    vehicle: VehicleSpec
    settings: dict[str, Any]


@dataclass(frozen=True)
class AvoidanceSkill:
    record: AvoidanceRecord
    weights: Tensors  # of the whole net, from which training can go on
    policy: Policy
    digest: str  # SHA-256 of its file

    def __call__(self, observations: Floats) -> Array:
        """Return the cheapest course for each observation, to starboard of its aim."""
        return np.asarray(COURSES[self.policy.layers(observations)[-1].argmin(axis=1)])


def load_avoidance(
    name: str | Path, spec: VehicleSpec | Path | str | None = None
) -> AvoidanceSkill:
    """Load a shipped vehicle's avoidance skill, or the folder that training wrote.

    With `spec`, refuse a skill that does not fit that vehicle.
    """
    path = skill_folder(name) / AVOIDANCE_FILE
    if not path.is_file():
        raise InputError(f"there is no {AVOIDANCE_FILE} here. {TRAIN_ONE}", path.parent)
    weights, record = read_tensors(path, AvoidanceRecord, "avoidance skill")
    try:
        policy = chooser_of(weights)
        outputs = policy.layers(np.zeros((1, SIZE), np.float32))[-1]
    except IndexError, KeyError, ValueError:
        outputs = np.empty(0, np.float32)
    if outputs.shape != (1, len(COURSES)) or not all(
        np.isfinite(w).all() for w in weights.values()
    ):
        raise InputError("this avoidance skill's weights are damaged", path)
    spec = None if spec is None else load_vehicle(spec)
    if spec is not None and (reason := _misfit(record.vehicle, spec)):
        raise InputError(
            f"this avoidance skill was trained on '{record.vehicle.name}' and does not fit "
            f"'{spec.name}': {reason}. {TRAIN_ONE}",
            name,
        )
    return AvoidanceSkill(record, weights, policy, hashlib.sha256(path.read_bytes()).hexdigest())


def require_fan(spec: VehicleSpec) -> None:
    """Raise `InputError` unless a vehicle can see and steer as avoidance needs."""
    if spec.sensors.ranges is None:
        raise InputError(f"avoid needs range sensors, and {spec.name} has none")
    bearings = (np.array(spec.sensors.ranges.bearings) + 180) % 360 - 180
    sides = bearings[(np.abs(bearings) >= SIDE) & (np.abs(bearings) <= 180 - SIDE)]
    if np.abs(bearings).min() > AHEAD or not ((sides > 0).any() and (sides < 0).any()):
        raise InputError(
            f"avoid needs a range beam within {AHEAD:g}° of the bow and one at least {SIDE:g}° to "
            f"each side, which {spec.name} lacks"
        )
    if not (spec.axes.surge and spec.axes.yaw_rate):
        raise InputError(f"avoid needs control of surge and yaw, which {spec.name} lacks")


def _misfit(trained: VehicleSpec, spec: VehicleSpec) -> str | None:
    """The skill sees a map and gives a course, so only how a vehicle handles has to match."""
    require_fan(spec)
    if top_speed(spec) > MOST_FACTOR * top_speed(trained):
        return f"it steers at up to {top_speed(trained):g} m/s, not {top_speed(spec):g}"
    if reaction_time(spec) > MOST_FACTOR * reaction_time(trained):
        return (
            f"it expects a lag of {reaction_time(trained):.2g} s, not {reaction_time(spec):.2g} s"
        )
    for axis in ("sway", "yaw_rate"):
        old, new = (getattr(vehicle.axes, axis) or 0.0 for vehicle in (trained, spec))
        if MOST_FACTOR * new < old:
            return f"it counts on a {axis} of {old:g}, not {new:g}"
    return None
