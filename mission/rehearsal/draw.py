"""The vehicle, water and faults of one rehearsal, which follow from the scenario's seed alone."""

from typing import NamedTuple

import numpy as np

from mission.preview.forecast import forecast
from mission.scenario.schema import Scenario
from physics.model import Dynamics
from physics.scene.faults import Fault
from physics.scene.world import World
from skills.task.conditions import Conditions
from skills.task.trial import Trial
from vehicle.spec import VehicleSpec

STREAM = 1  # keeps these draws apart from the sensors' noise, which has the same seed


class Draw(NamedTuple):
    actual: VehicleSpec  # the true vehicle; its controllers go on believing the file
    world: World
    faults: tuple[Fault, ...]


def draw(scenario: Scenario) -> Draw:
    spec, world, variation = scenario.actual or scenario.spec, scenario.world, scenario.rehearsal
    for_vehicle, for_faults = np.random.default_rng([STREAM, scenario.seed]).spawn(2)
    shared = Conditions.model_fields.keys() & type(variation).model_fields.keys()
    conditions = Conditions(**{name: getattr(variation, name) for name in shared})
    fleet = Dynamics(spec)
    Trial(fleet, conditions, for_vehicle).vary(np.array([0]))
    hull = fleet.hulls[0]
    north, east, _ = hull["current"].tolist()
    current = world.current.model_copy(
        update={"north": world.current.north + north, "east": world.current.east + east}
    )
    thrusters = [
        thruster.model_copy(update={"gain": thruster.gain * gain})
        for thruster, gain in zip(spec.thrusters, fleet.thrusters["gain"][0].tolist(), strict=True)
    ]
    figures = {
        name: tuple(hull[name].tolist()) for name in ("added_mass", "linear_drag", "quadratic_drag")
    }
    actual = spec.model_copy(
        update={**figures, "buoyancy": float(hull["buoyancy"]), "thrusters": thrusters}
    )
    return Draw(
        actual, world.model_copy(update={"current": current}), _faults(scenario, for_faults)
    )


def _faults(scenario: Scenario, rng: np.random.Generator) -> tuple[Fault, ...]:
    variation = scenario.rehearsal
    faults = [
        fault.model_copy(update={"at": fault.at * (1 - variation.sooner * rng.random())})
        for fault in scenario.faults
    ]
    for mishap in variation.mishaps:
        luck, moment = rng.random(2).tolist()
        if luck < mishap.chance:
            fault = mishap.fault
            timed = {"at", "when"} & fault.model_fields_set
            at = fault.at if timed else moment * forecast(scenario, finding=True).seconds
            faults.append(fault.model_copy(update={"at": at}))
    return tuple(faults)
