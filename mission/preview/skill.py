"""Whether a scenario's skills exist and fit its vehicle."""

from mission.scenario.schema import Scenario
from vehicle.spec import load_vehicle, shipped_vehicles


def check_skill(scenario: Scenario) -> None:
    """Raise the `InputError` that flying would. Loading a skill takes numba, so it comes last."""
    name = scenario.spec.name
    stock = name in shipped_vehicles() and scenario.spec == load_vehicle(name)
    if scenario.skill != "pid" and not (stock and scenario.skill == "learned"):
        from mission.running.controllers import chosen_skill

        chosen_skill(scenario)
    if scenario.first_avoiding and not (stock and scenario.avoidance == "learned"):
        from mission.running.controllers import chosen_avoidance

        chosen_avoidance(scenario)
