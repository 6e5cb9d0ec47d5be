"""The page of a fit: its verdict, parameters, held-out errors and replays."""

from pathlib import Path
from typing import Any

import numpy as np

from mission.report.page import PALETTE, Section, Table, Verdict, write_page
from mission.report.wording import SHOWN_UNITS
from physics.identification import Identification
from physics.identification.outcome import TRIAL_WINDOW
from vehicle.state import AXES, Array

MOST_PLOTTED = 40  # held-out replays
UNITS = ("m/s",) * 3 + ("°/s",) * 3


def verdict_of(fit: Identification) -> Verdict:
    ratio = f"Its error on held-out data is {fit.error_ratio:.2f} times the stated model's."
    figures = {
        "Fitted to": f"{fit.fitted_seconds:.0f} s",
        "Held out": f"{fit.held_out_seconds:.0f} s",
        "Determined": f"{sum(e.determined for e in fit.estimates)} of {len(fit.estimates)}",
    }
    if not fit.trustworthy:
        return Verdict("bad", "Do not rely on this fit", f"{ratio} {fit.caveats[0]}", figures)
    if fit.error_ratio > 0.95:
        return Verdict("good", "The vehicle file already fits", ratio, figures)
    return Verdict("good", "The fitted model predicts better", ratio, figures)


def errors_table(fit: Identification) -> Table:
    before, after = fit.errors(fit.before) * SHOWN_UNITS, fit.errors(fit.after) * SHOWN_UNITS
    rows = [
        (axis, f"{old:.3g}", f"{new:.3g}", unit)
        for axis, old, new, unit in zip(AXES, before, after, UNITS, strict=True)
    ]
    return Table(("Held-out RMS error", "Stated", "Fitted", "Unit"), rows)


def parameters_table(fit: Identification) -> Table:
    rows = [
        (
            estimate.parameter.label,
            f"{estimate.parameter.stated:.4g}",
            f"{estimate.value:.4g}",
            f"± {float(f'{estimate.deviation:.2g}'):g}"
            if estimate.determined
            else "not determined",
            estimate.parameter.unit,
        )
        for estimate in fit.estimates
    ]
    return Table(("Parameter", "Stated", "Fitted", "Deviation", "Unit"), rows)


def notes_of(fit: Identification) -> list[str]:
    lost = [(why, seconds) for why, seconds in fit.left_out.items() if seconds >= 1]
    left_out = "; ".join(f"{seconds:.0f} s near {why}" for why, seconds in lost)
    return [*fit.caveats, f"Left out: {left_out or 'nothing'}."]


def write_identification_page(path: Path, fit: Identification) -> None:
    explanation = (
        f"The fit never saw these {TRIAL_WINDOW:g} s stretches, which are laid end to end. "
        "In each, the models start from the measured state and are given only the logged commands."
    )
    sections = [
        Section("Errors", errors_table(fit), half=True),
        Section("What the data cannot tell", *notes_of(fit), half=True),
        Section("Held-out replays", explanation, _replays(fit)),
        Section("Parameters", parameters_table(fit)),
    ]
    sources = ", ".join(str(recording.path) for recording in fit.recordings)
    write_page(path, f"Identification of {fit.vehicle.name}", verdict_of(fit), sections, sources)


def _replays(fit: Identification) -> dict[str, Any]:
    count, ticks = fit.held_out.time.shape
    shown = np.linspace(0, count - 1, min(count, MOST_PLOTTED), dtype=int)
    seconds = np.arange(1, len(shown) * (ticks + 1) + 1) * fit.stated.control_period

    def end_to_end(velocities: Array, axis: int) -> Array:
        """A missing value after each window breaks the line there."""
        padded = np.pad(velocities[shown, :, axis], [(0, 0), (0, 1)], constant_values=np.nan)
        return np.asarray((padded.ravel() * SHOWN_UNITS[axis]).round(4))

    series = (
        (
            "measured",
            fit.held_out.measured,
            {"mode": "markers", "marker": {"size": 3, "color": PALETTE[6]}},
        ),
        ("stated model", fit.before, {"mode": "lines", "line": {"color": PALETTE[1], "width": 1}}),
        ("fitted model", fit.after, {"mode": "lines", "line": {"color": PALETTE[0], "width": 2}}),
    )
    layout: dict[str, Any] = {
        "height": 960,
        "grid": {"rows": len(AXES), "columns": 1, "pattern": "coupled"},
        "xaxis": {"title": {"text": "s"}},
    }
    data = []
    for axis, name in enumerate(AXES):
        suffix = str(axis + 1) if axis else ""
        layout[f"yaxis{suffix}"] = {"title": {"text": f"{name.replace('_', ' ')}, {UNITS[axis]}"}}
        for label, velocities, style in series:
            trace = {
                "x": seconds.round(3),
                "y": end_to_end(velocities, axis),
                "yaxis": f"y{suffix}",
            }
            data.append(
                trace | style | {"name": label, "legendgroup": label, "showlegend": not axis}
            )
    return {"data": data, "layout": layout}
