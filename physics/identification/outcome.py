"""What a fit found, how well it predicts what it was not shown, and what it cannot tell."""

import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from physics.identification.parameters import LEAST_GAIN, Parameter
from physics.identification.recording import REASONS, Recording
from physics.identification.replay import Windows
from vehicle.errors import InputError
from vehicle.files import write_yaml
from vehicle.spec import VehicleSpec, load_vehicle
from vehicle.state import AXES, Array

MARK = "Fitted by divetree identify"
TRIAL_WINDOW = 5.0  # s that a held-out replay lasts
DETERMINED = 0.5  # the data must at least halve the doubt about a parameter
WORSE = 1.1  # times the stated model's error, on average over the axes
SPOILT = 2.5  # the same, on any one axis


@dataclass(frozen=True)
class Estimate:
    parameter: Parameter
    value: float
    deviation: float  # one standard deviation

    @property
    def determined(self) -> bool:
        """Whether the data says more of it than the vehicle file did."""
        parameter = self.parameter
        size = max(abs(self.value), abs(parameter.stated))
        vague = parameter.field == "quadratic_drag" and self.deviation > DETERMINED * size > 0
        return self.deviation < DETERMINED * parameter.doubt and not vague


@dataclass(frozen=True)
class Identification:
    stated: VehicleSpec
    vehicle: VehicleSpec  # as fitted
    estimates: list[Estimate]
    recordings: list[Recording]
    currents: Array  # m/s north and east, during each recording
    fitted_seconds: float
    strange_seconds: float  # left out, because no model fitted them
    held_out: Windows
    before: Array  # the stated vehicle's replays of `held_out`
    after: Array  # the fitted one's

    def errors(self, replays: Array) -> Array:
        """Return the RMS error of `before` or `after` on each axis, in m/s and rad/s."""
        return np.asarray(np.sqrt(np.nanmean((replays - self.held_out.measured) ** 2, axis=(0, 1))))

    @property
    def held_out_seconds(self) -> float:
        return self.held_out.seconds(self.stated.control_period)

    @property
    def error_ratio(self) -> float:
        """The fitted model's held-out error over the stated one's, as a geometric mean."""
        return float(np.exp(np.log(self._ratios).mean()))

    @property
    def _ratios(self) -> Array:
        return (self.errors(self.after) + 1e-9) / (self.errors(self.before) + 1e-9)

    @property
    def spoilt_axes(self) -> list[str]:
        """Those that the fit predicts far worse than the vehicle file did."""
        return [axis for axis, ratio in zip(AXES, self._ratios, strict=True) if not ratio < SPOILT]

    @property
    def trustworthy(self) -> bool:
        better = self.error_ratio < WORSE and not self.spoilt_axes
        return better and any(estimate.determined for estimate in self.estimates)

    @property
    def left_out(self) -> dict[str, float]:
        """Seconds that were not used, by what they were near."""
        seconds = {
            reason: sum(int(r.left_out[reason].sum()) for r in self.recordings)
            * self.stated.control_period
            for reason in REASONS
        }
        seconds["a contact or another outside force"] = self.strange_seconds
        return {reason: round(value, 2) for reason, value in seconds.items() if value}

    @property
    def caveats(self) -> list[str]:
        """What the data cannot determine, in sentences."""
        caveats = []
        if spoilt := self.spoilt_axes:
            caveats.append(
                f"The fit predicts {', '.join(spoilt)} much worse than the vehicle file does: "
                "record more varied motion, or --keep the groups that you trust."
            )
        if unknown := [e.parameter.label for e in self.estimates if not e.determined]:
            caveats.append(
                f"The data does not determine {'; '.join(unknown)}. These lean on the vehicle "
                "file: record more motion, at several speeds, on their axes."
            )
        for estimate in self.estimates:
            if estimate.parameter.field == "gain" and estimate.value < 5 * LEAST_GAIN:
                caveats.append(
                    f"The {estimate.parameter.label} is near zero: that thruster is dead, or its "
                    "commands are reversed or in the wrong column."
                )
        caveats.append(
            "Forces are known only against the thruster tables: if all thrusters are weaker than "
            "their tables alike, drag and added mass come out too large by that factor. Mass, "
            "inertia, thruster layout, delay and lag are taken from the vehicle file."
        )
        return caveats

    def summary(self) -> dict[str, Any]:
        """Return the result as plain data, in SI units and radians."""
        before, after = self.errors(self.before).tolist(), self.errors(self.after).tolist()
        return {
            "format": 1,
            "trustworthy": self.trustworthy,
            "fitted_seconds": round(self.fitted_seconds, 2),
            "held_out_seconds": round(self.held_out_seconds, 2),
            "left_out_seconds": self.left_out,
            "held_out_error": {
                axis: {"before": old, "after": new}
                for axis, old, new in zip(AXES, before, after, strict=True)
            },
            "parameters": [
                {
                    "name": estimate.parameter.label,
                    "unit": estimate.parameter.unit,
                    "stated": estimate.parameter.stated,
                    "fitted": estimate.value,
                    "deviation": estimate.deviation,
                    "determined": estimate.determined,
                }
                for estimate in self.estimates
            ],
            "currents": self.currents.tolist(),
            "caveats": self.caveats,
        }

    def save(self, path: Path | str) -> None:
        """Write the fitted vehicle file, over nothing but an earlier fit that nobody has edited."""
        check_replaceable(Path(path))
        self.write(path)

    def write(self, path: Path | str) -> None:
        sources = ", ".join(recording.path.name for recording in self.recordings)
        comment = (
            f"{MARK} ({_seal(self.vehicle)}) to {self.fitted_seconds:.0f} s of {sources}.\n"
            f"On held-out {TRIAL_WINDOW:g} s replays its error is {self.error_ratio:.2f} times "
            "that of the file that it started from.\n"
        )
        comment += "".join(
            f"Not determined: {e.parameter.label}\n" for e in self.estimates if not e.determined
        )
        write_yaml(path, self.vehicle.model_dump(mode="json", exclude_unset=True), comment)


def check_replaceable(path: Path) -> None:
    try:
        with path.open("rb") as file:
            opening = file.read(100)
    except FileNotFoundError:
        return
    except OSError as error:
        raise InputError(f"cannot write it: {error.strerror}", path) from None
    if opening and MARK.encode() not in opening:
        raise InputError("it exists, and is not an earlier fit: choose another name", path)
    if opening and _seal(load_vehicle(path)).encode() not in opening:
        raise InputError("this fit may have been edited: choose another name, or delete it", path)


def _seal(vehicle: VehicleSpec) -> str:
    """Return a checksum, which shows whether a fit is still as it was written."""
    return f"{zlib.crc32(vehicle.model_dump_json(exclude_unset=True).encode()):08x}"
