"""From recordings to a fitted vehicle, tried on the part of them that was held out."""

import os
from collections.abc import Collection, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from pydantic import ValidationError

from physics.identification.outcome import TRIAL_WINDOW, Estimate, Identification
from physics.identification.parameters import parameters_of, with_values
from physics.identification.problem import Problem
from physics.identification.recording import Recording
from physics.identification.replay import replay, windows_of
from vehicle.errors import InputError
from vehicle.spec import VehicleSpec

FITTED_WINDOW = 2.0  # s: in longer replays, one axis's error spoils what the others could tell
HELD_OUT_EVERY = 5  # one window in so many is never fitted to
FEWEST_WINDOWS = 5
MOST_SECONDS = 800.0  # fitted to; more would take longer and change little


def identify(
    recordings: Sequence[Recording], spec: VehicleSpec, keep: Collection[str] = ()
) -> Identification:
    """Fit the vehicle to recordings, but for the groups of parameters to `keep` as they are."""
    parameters, windows = parameters_of(spec, keep), windows_of(recordings, spec, TRIAL_WINDOW)
    period = spec.control_period
    if len(windows) < FEWEST_WINDOWS:
        raise InputError(_too_little(recordings, windows.seconds(period), period))
    held_out = windows[np.arange(HELD_OUT_EVERY // 2, len(windows), HELD_OUT_EVERY)]
    fitted_to = windows_of(recordings, spec, FITTED_WINDOW, besides=held_out)
    share = min(1.0, MOST_SECONDS / fitted_to.seconds(period))
    fitted_to = fitted_to[
        np.linspace(0, len(fitted_to) - 1, round(share * len(fitted_to)), dtype=int)
    ]

    # Each axis is weighed by its error, which is only known once there is a fit.
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        problem = Problem(spec, parameters, len(recordings), fitted_to, pool)
        problem.solve(tolerance=3e-2)
        problem.leave_still_axes()
        problem.solve(tolerance=1e-2)
        problem.solve(tolerance=1e-3)
        strange = problem.drop_strange_windows()
        deviations = problem.drop_needless_terms()
        problem.solve(tolerance=1e-4)

    values, currents = problem.values(problem.x)
    values = np.array([float(f"{value:.4g}") for value in values])
    values[np.abs(values) < 1e-6] = 0.0
    fitted = with_values(spec, parameters, values)
    try:
        vehicle = VehicleSpec.model_validate(fitted.model_dump(mode="json", exclude_unset=True))
    except ValidationError:
        raise InputError(
            f"no possible vehicle moves like this: check that these are dives of {spec.name}, and "
            "the order, signs and units of their commands"
        ) from None
    return Identification(
        stated=spec,
        vehicle=vehicle,
        estimates=[
            Estimate(*fields)
            for fields in zip(parameters, values.tolist(), deviations.tolist(), strict=True)
        ],
        recordings=list(recordings),
        currents=currents,
        fitted_seconds=problem.windows.seconds(period),
        strange_seconds=strange,
        held_out=held_out,
        before=replay(held_out, spec, currents),
        after=replay(held_out, fitted, currents),
    )


def _too_little(recordings: Sequence[Recording], usable: float, period: float) -> str:
    total = sum(len(recording.time) for recording in recordings) * period
    lost = [
        f"{seconds:.0f} s are near {reason}"
        for reason in (recordings[0].left_out if recordings else ())
        if (seconds := sum(r.left_out[reason].sum() for r in recordings) * period) > 0.1 * total
    ]
    why = " and ".join(lost) or "it is too short, or velocity is seldom measured"
    return f"only {usable:.0f} s of {total:.0f} s can be used, and a fit needs at least 25 s: {why}"
