"""From dives to a fitted vehicle file, with its page."""

from collections.abc import Iterable
from pathlib import Path

from mission.learning.arguments import Written, model_of
from mission.report.identification import write_identification_page
from mission.report.page import check_page
from physics import identification
from physics.identification import Columns, Identification, read_recording
from physics.identification.outcome import check_replaceable
from vehicle.errors import InputError
from vehicle.files.models import fold
from vehicle.spec import VehicleSpec, load_vehicle


def identify(
    logs: Iterable[Path | str] | Path | str,
    vehicle: VehicleSpec | Path | str,
    out: Path | str | None = None,
    *,
    columns: Columns | Written | None = None,
    keep: Iterable[str] | str = (),
) -> Identification:
    """Fit a vehicle to dive logs, the folders that hold them, or CSV files that `columns` maps.

    `out` is the vehicle file to write, and its page goes beside it. `keep` names the groups of
    parameters to leave as they are.
    """
    spec = load_vehicle(vehicle)
    if out is not None:
        if not isinstance(vehicle, VehicleSpec) and Path(out).resolve() == Path(vehicle).resolve():
            raise InputError("this would replace the vehicle file that the fit starts from", out)
        check_replaceable(Path(out))
        check_page(page_beside(Path(out)))
    mapping = None if columns is None else model_of(columns, Columns, "columns")
    kept = [fold(name) for names in _several(keep) for name in str(names).split(",")]
    # A log that is named twice would be fitted to where its copy is held out.
    paths = {Path(log).resolve(): log for log in _several(logs)}.values()
    fit = identification.identify([read_recording(log, spec, mapping) for log in paths], spec, kept)
    if out is not None:
        fit.save(out)
        write_identification_page(page_beside(Path(out)), fit)
    return fit


def page_beside(vehicle_file: Path) -> Path:
    return vehicle_file.parent / f"{vehicle_file.stem}-fit.html"


def _several(given: Iterable[Path | str] | Path | str) -> Iterable[Path | str]:
    return [given] if isinstance(given, Path | str) else given
