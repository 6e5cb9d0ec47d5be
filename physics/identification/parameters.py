"""The numbers of a vehicle file that identification may change, and how far each may be trusted."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from vehicle.errors import InputError
from vehicle.files import unknown_name
from vehicle.spec import GRAVITY, VehicleSpec
from vehicle.state import Array

GROUPS = ("drag", "added_mass", "buoyancy", "trim", "thrusters")
MOTIONS = ("surge", "sway", "heave", "roll", "pitch", "yaw")
TYPICAL_RATE = 0.2  # m/s or rad/s, on an axis that is not controlled
LEAST_GAIN = 0.02


@dataclass(frozen=True)
class Parameter:
    group: str
    field: str  # of the vehicle file
    index: int
    label: str
    unit: str
    stated: float  # in the vehicle file
    doubt: float  # a standard deviation: how wrong that may be, before any data is seen
    lowest: float = -np.inf
    # True of what is usually exactly right and now and then far out, like a thruster's gain.
    usually_right: bool = False
    # True of a term that the file lacks, and that only clear evidence should add to it.
    optional: bool = False


def parameters_of(spec: VehicleSpec, keep: Collection[str] = ()) -> list[Parameter]:
    """Return what is to be fitted: every group but those to `keep` as the vehicle file has them."""
    for group in keep:
        if group not in GROUPS:
            raise InputError(unknown_name("group", group, GROUPS))
    found = []
    speeds = np.where(spec.controlled, spec.ranges, TYPICAL_RATE)
    for i, motion in enumerate(MOTIONS):
        force, per, mass = ("N", "m", "kg") if i < 3 else ("N m", "rad", "kg m²")
        linear, quadratic, added = spec.linear_drag[i], spec.quadratic_drag[i], spec.added_mass[i]
        rigid, speed = spec.rigid_mass_matrix[i, i], speeds[i]
        # Drag per unit of speed. Without any in the file, suppose that it takes 10 s to stop.
        resistance = max(linear + quadratic * speed, (rigid + added) / 10)
        found += [
            Parameter("drag", "quadratic_drag", i, f"quadratic drag, {motion}",
                      f"{force} s²/{per}²", quadratic, 2 * resistance / speed, 0.0),
            Parameter("drag", "linear_drag", i, f"linear drag, {motion}",
                      f"{force} s/{per}", linear, 2 * resistance, 0.0, optional=not linear),
            Parameter("added_mass", "added_mass", i, f"added mass, {motion}",
                      mass, added, added + rigid / 4, 0.0),
        ]  # fmt: skip
    found.sort(key=lambda parameter: parameter.field, reverse=True)
    weight = spec.mass * GRAVITY
    found.append(
        Parameter("buoyancy", "buoyancy", 0, "net buoyancy", "N", spec.net_buoyancy, 0.05 * weight,
                  -0.9 * weight)
    )  # fmt: skip
    for i, direction in enumerate(("forward", "right", "down")):
        label, stated = f"centre of buoyancy, {direction}", spec.centre_of_buoyancy[i]
        doubt = 0.1 * spec.hull.height
        found.append(Parameter("trim", "centre_of_buoyancy", i, label, "m", stated, doubt))
    # How far the thrusters push from the centre of drag sets how they pitch and roll the hull.
    lower, doubt = "thrusters, lower by", 0.25 * spec.hull.height
    found.append(Parameter("trim", "position", 2, lower, "m", 0.0, doubt, optional=True))
    for i, thruster in enumerate(spec.thrusters):
        label, gain = f"gain of {thruster.name}", thruster.gain
        found.append(Parameter("thrusters", "gain", i, label, "", gain, 0.3, LEAST_GAIN, True))
    found = [parameter for parameter in found if parameter.group not in keep]
    if not found:
        raise InputError("everything is to be kept, so there is nothing to fit")
    return found


def with_values(spec: VehicleSpec, parameters: Sequence[Parameter], values: Array) -> VehicleSpec:
    """Return the vehicle with these values in place of its own, unvalidated."""
    fields = {
        name: list(getattr(spec, name))
        for name in ("quadratic_drag", "linear_drag", "added_mass", "centre_of_buoyancy")
    }
    buoyancy, thrusters = spec.buoyancy, list(spec.thrusters)
    for parameter, value in zip(parameters, values.tolist(), strict=True):
        if parameter.field == "buoyancy":
            buoyancy = spec.mass * GRAVITY + value
        elif parameter.field == "position":
            places = [(*t.position[:2], round(t.position[2] + value, 12)) for t in thrusters]
            pairs = zip(thrusters, places, strict=True)
            thrusters = [t.model_copy(update={"position": place}) for t, place in pairs]
        elif parameter.field == "gain":
            thrusters[parameter.index] = thrusters[parameter.index].model_copy(
                update={"gain": value}
            )
        else:
            fields[parameter.field][parameter.index] = value
    changes = {name: tuple(values) for name, values in fields.items()}
    return spec.model_copy(update={**changes, "buoyancy": buoyancy, "thrusters": thrusters})
