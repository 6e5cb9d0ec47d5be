"""The controllers that a scenario asks for."""

from typing import NamedTuple

from mission.scenario.schema import Scenario
from physics.scene.faults import SkillFault
from skills import load_skill
from skills.avoidance.saved import TRAIN_ONE, AvoidanceSkill, load_avoidance
from skills.loading import SHIPPED
from skills.pid import PidSkill
from vehicle.errors import InputError
from vehicle.interfaces import Skill
from vehicle.safety.fault_injection import FaultInjectingSkill
from vehicle.state import VehicleState


class Controllers(NamedTuple):
    flying: Skill
    shadow: Skill | None
    digest: str | None  # of the learned skill's weights


def chosen_skill(scenario: Scenario) -> Skill:
    """Return the scenario's skill, or raise an `InputError` that names the line at fault."""
    spec = scenario.spec
    if scenario.skill == "pid":
        return PidSkill(spec)
    name = spec.name if scenario.skill == "learned" else scenario.skill
    if scenario.skill == "learned" and name not in (folder.name for folder in SHIPPED.iterdir()):
        raise scenario.error(
            f"no learned skill ships for '{name}': train one with `divetree train` and name its "
            "folder as `skill`, or fly with `skill: pid`",
            "skill" if "skill" in scenario.model_fields_set else "vehicle",
        )
    try:
        return load_skill(name, spec)
    except InputError as error:
        raise scenario.error(f"skill: {error}", "skill") from None


def chosen_avoidance(scenario: Scenario) -> AvoidanceSkill | None:
    """Return the avoidance skill if any step needs one, or raise as `chosen_skill` does."""
    if (step := scenario.first_avoiding) is None:
        return None
    shipped = scenario.avoidance == "learned"
    name = scenario.spec.name if shipped else scenario.avoidance
    place = step.place if shipped else ("avoidance",)
    if shipped and name not in (folder.name for folder in SHIPPED.iterdir()):
        cure = f"{TRAIN_ONE} Name its folder as `avoidance`."
        raise scenario.error(f"no avoidance skill ships for '{name}'. {cure}", *place)
    try:
        return load_avoidance(name, scenario.spec)
    except InputError as error:
        raise scenario.error(f"avoid: {error}", *place) from None


def controllers_for(scenario: Scenario, shadow: bool, simulated: bool) -> Controllers:
    if shadow and scenario.skill == "pid":
        raise scenario.error("--shadow watches a learned skill, and this one is the PID", "skill")
    skill = chosen_skill(scenario)
    flying = PidSkill(scenario.spec) if shadow else skill
    for fault in scenario.staged.faults if simulated else ():
        if isinstance(fault, SkillFault):
            flying = FaultInjectingSkill(
                flying, fault.behaviour, scenario.seed, active=_Spell(fault)
            )
    return Controllers(flying, skill if shadow else None, getattr(skill, "digest", None))


class _Spell:
    """Says whether a fault is in force: from when it is first due, for as long as it lasts."""

    def __init__(self, fault: SkillFault) -> None:
        self._fault = fault
        self._began: float | None = None

    def __call__(self, state: VehicleState) -> bool:
        if self._began is None and self._fault.is_due(state.time, state):
            self._began = state.time
        if self._began is None:
            return False
        return self._fault.seconds is None or state.time < self._began + self._fault.seconds
