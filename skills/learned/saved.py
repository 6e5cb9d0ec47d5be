"""A saved skill: its actor, its critic, and the vehicle and settings that it was trained with."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from pydantic import BaseModel

from skills.learned.observation import ObservationKind, make_observation
from skills.learned.policy import LearnedSkill, Policy
from skills.learned.tensors import Tensors, prefixed, read_tensors, under, write_tensors
from skills.loading import SKILL_FILE as SKILL_FILE
from vehicle.errors import InputError
from vehicle.spec import VehicleSpec
from vehicle.state import AXES

# How far a vehicle may differ from the one that a skill was trained on, and still be flown by it.
MOST_TURN = 0.2  # between a thruster's directions, as unit vectors
MOST_SHIFT = 0.25  # of a thruster, as a share of the hull's length
MOST_FACTOR = 2.5  # in the acceleration that the thrusters can give on an axis


class SkillRecord(BaseModel):
    format: Literal[1] = 1
    vehicle: VehicleSpec
    observation: ObservationKind
    seed: int
    stage: str  # the last stage of training that changed the actor
    settings: dict[str, Any]


@dataclass(frozen=True)
class SavedSkill:
    record: SkillRecord
    actor: Tensors  # layers.N.weight and layers.N.bias
    critic: Tensors
    digest: str = ""

    @classmethod
    def read(cls, folder: Path) -> Self:
        path = folder / SKILL_FILE
        if not path.is_file():
            raise InputError(
                f"no {SKILL_FILE} here: give the folder that `divetree train --out` wrote", folder
            )
        tensors, record = read_tensors(path, SkillRecord, "skill")
        digest = hashlib.sha256(path.read_bytes()).hexdigest()
        saved = cls(record, under("actor", tensors), under("critic", tensors), digest)
        if not saved._is_sound():
            raise InputError("this skill's weights are damaged", path)
        return saved

    def write(self, folder: Path) -> None:
        tensors = prefixed("actor", self.actor) | prefixed("critic", self.critic)
        write_tensors(folder / SKILL_FILE, tensors, self.record)

    def skill(self) -> LearnedSkill:
        record, policy = self.record, policy_of(self.actor)
        return LearnedSkill(record.vehicle, policy, record.observation, self.digest)

    def _is_sound(self) -> bool:
        vehicle = self.record.vehicle
        inputs = np.zeros((1, make_observation(self.record.observation, vehicle, 1).size), "f4")
        try:
            outputs = policy_of(self.actor).layers(inputs)[-1]
        except KeyError, ValueError:
            return False
        finite = all(a.dtype == np.float32 and np.isfinite(a).all() for a in self.actor.values())
        return finite and outputs.shape == (1, len(vehicle.thrusters))


def policy_of(actor: Tensors) -> Policy:
    layers = range(len(actor) // 2)
    weights, biases = ([actor[f"layers.{n}.{part}"] for n in layers] for part in ("weight", "bias"))
    return Policy(weights, biases)


def misfit(trained: VehicleSpec, spec: VehicleSpec) -> str | None:
    """Say why a skill trained on one vehicle must not fly another, if there is a reason."""
    if len(spec.thrusters) != len(trained.thrusters):
        return f"it drives {len(trained.thrusters)} thrusters, not {len(spec.thrusters)}"
    if spec.control_period != trained.control_period:
        return f"its control period is {trained.control_period:g} s, not {spec.control_period:g} s"
    for old, new in zip(trained.thrusters, spec.thrusters, strict=True):
        if np.linalg.norm(old.wrench[:3] - new.wrench[:3]) > MOST_TURN:
            return f"thruster '{new.name}' points another way"
        if np.linalg.norm(old.wrench[3:] - new.wrench[3:]) > MOST_SHIFT * trained.hull.length:
            return f"thruster '{new.name}' is somewhere else"
    if not np.allclose(spec.command_projection, trained.command_projection, atol=1e-6):
        return "the mixer is different"
    if spec.response_time > 1.5 * trained.response_time + spec.control_period:
        return (
            f"its thrusters answer in {trained.response_time:.2g} s, not {spec.response_time:.2g} s"
        )
    agility, trained_agility = _compute_agility(spec), _compute_agility(trained)
    for axis, name in enumerate(AXES):
        if spec.controlled[axis] != trained.controlled[axis]:
            return f"{name} is controlled on only one of the two"
        if spec.ranges[axis] > 1.05 * trained.ranges[axis]:
            limit = getattr(trained.axes, name)
            return f"it follows {name} up to {limit:g}, not {getattr(spec.axes, name):g}"
        if spec.controlled[axis]:
            factor = agility[axis] / trained_agility[axis]
            if not 1 / MOST_FACTOR <= factor <= MOST_FACTOR:
                return f"the thrusters accelerate it {factor:.2g} times as hard in {name}"
    return None


def _compute_agility(spec: VehicleSpec) -> list[float]:
    """Return the acceleration from full thrust on each axis."""
    agility: list[float] = (spec.authority / np.diag(spec.mass_matrix)).tolist()
    return agility
