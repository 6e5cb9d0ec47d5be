"""Writing a log out for other tools."""

from pathlib import Path

from mission.report import geography, spreadsheet
from vehicle.errors import InputError
from vehicle.files import check_output, open_atomically, unknown_name
from vehicle.log.reader import DiveReader, is_folder

# Each format's writer, what follows the log's name in the default name of its file, and what tells
# an earlier export, which may be replaced, from a user's own file.
FORMATS = {
    "csv": (spreadsheet.ticks_csv, ".csv", b"time,utc,north,east,depth,"),
    "events": (spreadsheet.events_csv, "-events.csv", b"time,utc,kind,cause,action,"),
    "samples": (spreadsheet.generate_samples_csv, "-samples.csv", b"time,received,sensor,status,"),
    "geojson": (geography.geojson, ".geojson", b'"geometry": {"type": "LineString", "coordinates"'),
    "kml": (geography.kml, ".kml", b'<Data name="positions">'),
}
_SUFFIXES = {".csv": "csv", ".geojson": "geojson", ".json": "geojson", ".kml": "kml"}


def export_log(
    log: Path | str | DiveReader,
    out: Path | str | None = None,
    form: str | None = None,
    origin: tuple[float, float] | None = None,
) -> Path:
    """Write one of `FORMATS`, and return its path.

    `out` is a file, or a folder: by default the log's. The format follows from the file's suffix,
    or is CSV. `origin` is a latitude and longitude, which replaces the log's own.
    """
    reader = log if isinstance(log, DiveReader) else DiveReader(log)
    if origin is not None:
        if not (abs(origin[0]) <= 90 and abs(origin[1]) <= 180):
            raise InputError("an origin is a latitude within ±90° and a longitude within ±180°")
        reader.header.origin = origin
    out = reader.path.parent if out is None else Path(out)
    folder = is_folder(out) or not (out.suffix or form)
    form = form.lower() if form else "csv" if folder else _SUFFIXES.get(out.suffix.lower())
    if form is None:
        raise InputError(f"end its name with one of {', '.join(_SUFFIXES)}, or give a format", out)
    if form not in FORMATS:
        raise InputError(unknown_name("format", form, FORMATS))
    write, ending, signature = FORMATS[form]
    if folder:
        out /= reader.path.stem + ending
    check_output(out, signature)
    with open_atomically(out) as file:
        file.writelines(write(reader))
    return out
