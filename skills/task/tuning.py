"""Searching for the PID's gains, so that the baseline and the fallback are at their best."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from scipy.optimize import minimize

from physics.model import Dynamics
from skills.pid import PidSkill, derived_gains
from skills.task.conditions import SUITES, VARIED, Conditions
from skills.task.references import Style
from skills.task.scoring import evaluate
from vehicle.errors import InputError
from vehicle.spec import VehicleSpec, load_vehicle
from vehicle.spec.vehicle import PidGains
from vehicle.state import Array

TRIES, VEHICLES, SEED = 200, 24, 0x91D
CHANGE_WEIGHT = 0.2  # m/s of error that one whole command of change per tick is worth
# The three suites, and the fallback's real job: inside a mission's guidance, on the vehicle's own
# sensors. Gains that suit steps alone can ring there, so the search flies it too.
TESTS: list[tuple[Conditions, Style]] = [(suite, "steps") for suite in SUITES.values()]
TESTS.append((VARIED.model_copy(update={"own_sensors": 1.0}), "holding"))
WIDEST = 4.0  # gains stay within e to this power of where they began


def tune_pid(
    vehicle: VehicleSpec | Path | str,
    tests: Sequence[tuple[Conditions, Style]] = TESTS,
    tries: int = TRIES,
    tried: Callable[[], None] = lambda: None,
) -> PidGains:
    """Minimise `mean`, `steady` and a little of `change`, with every test counting alike."""
    if tries < 1:
        raise InputError(f"the search needs at least one try, not {tries}")
    spec = load_vehicle(vehicle)
    first, axes = spec.pid or derived_gains(spec), spec.controlled

    def gains_of(logs: Array) -> PidGains:
        terms = np.array([first.p, first.i, first.d]) * axes
        terms[:, axes] *= np.exp(logs[1:]).reshape(3, -1)
        p, i, d = (tuple(float(f"{gain:.3g}") for gain in term) for term in terms)
        clip = float(f"{first.integral_clip * np.exp(logs[0]):.3g}")
        return PidGains.model_validate({"p": p, "i": i, "d": d, "integral_clip": clip})

    def cost(logs: Array) -> float:
        pid = PidSkill(spec.model_copy(update={"pid": gains_of(logs)}))
        scores = [
            evaluate(
                pid, conditions, style=style, vehicles=VEHICLES, seed=SEED, make_fleet=Dynamics
            )
            for conditions, style in tests
        ]
        tried()
        return float(np.log([s.mean + s.steady + CHANGE_WEIGHT * s.change for s in scores]).sum())

    start = np.zeros(1 + 3 * int(axes.sum()))
    options = {"maxfev": tries, "initial_tr_radius": 0.5, "final_tr_radius": 0.02}
    bounds = [(-WIDEST, WIDEST)] * len(start)
    best = minimize(cost, start, method="COBYQA", bounds=bounds, options=options)  # type: ignore[call-overload]
    return gains_of(best.x)
