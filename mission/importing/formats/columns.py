"""What the columns of a table of waypoints mean."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from mission.importing.syntax.numbers import angle

LENGTHS = {"m": 1.0, "metres": 1.0, "meters": 1.0, "cm": 0.01, "km": 1000.0}
LENGTHS |= {"ft": 0.3048, "feet": 0.3048}
SPEEDS = {"m/s": 1.0, "mps": 1.0, "km/h": 1 / 3.6}
SPEEDS |= dict.fromkeys(("kn", "kt", "kts", "knots"), 1852 / 3600)
DEGREES = dict.fromkeys(("deg", "degrees", "°", "\ufffd", "dd", "wgs84"), 1.0)
TIMES = {"s": 1.0, "sec": 1.0, "seconds": 1.0, "min": 60.0}

# By meaning: the other names that it goes by, and its units in SI and degrees.
KNOWN: dict[str, tuple[tuple[str, ...], dict[str, float]]] = {
    "lat": (("latitude",), DEGREES),
    "lon": (("longitude", "long", "lng"), DEGREES),
    "north": (("northing",), LENGTHS),
    "east": (("easting",), LENGTHS),
    "depth": ((), LENGTHS),
    "above_bottom": (("height_above_bottom", "altitude_above_bottom"), LENGTHS),
    "speed": ((), SPEEDS),
    "heading": (("yaw",), DEGREES),
    "hold": (("dwell",), TIMES),
    "tolerance": ((), LENGTHS),
}
POSITIONS = (("lat", "lon"), ("north", "east"))
_MEANINGS = {name: key for key, (others, _) in KNOWN.items() for name in (key, *others)}
_WORD = re.compile(r"[^\s_#()\[\],.-]+")
# Four decimals are 11 m: nobody steers by fewer, and few other columns have so many.
_PRECISE = re.compile(r"[.,][0-9]{4}|[°º]")


class Column(NamedTuple):
    title: str
    meaning: str | None = None  # a key of `KNOWN`
    unit: str = ""


def column_of(title: str) -> Column:
    """Read a title such as `Depth (ft)` or `lat_deg`."""
    bare, _, bracketed = title.lower().replace("[", "(").partition("(")
    words, unit = _WORD.findall(bare), unit_of(bracketed)
    if "_".join(words) in _MEANINGS:
        return Column(title, _MEANINGS["_".join(words)], unit)
    meaning = _MEANINGS.get("_".join(words[:-1]))
    if meaning and not unit and words[-1] in KNOWN[meaning][1]:
        return Column(title, meaning, words[-1])
    return Column(title)


def unit_of(text: str) -> str:
    return "".join(_WORD.findall(text.lower()))


def position_in(columns: Sequence[Column]) -> tuple[str, str] | None:
    meanings = {column.meaning for column in columns}
    return next((pair for pair in POSITIONS if meanings.issuperset(pair)), None)


def guess_columns(rows: Sequence[Sequence[str]]) -> list[Column] | None:
    """Name the columns of a table without a header, if just two can be its positions."""
    width = max(map(len, rows), default=0)
    found: dict[int, float] = {}
    for index in range(width):
        cells = [row[index] if index < len(row) else "" for row in rows]
        values = sorted(value for cell in cells if (value := angle(cell, "NSEW")) is not None)
        middle = values[len(values) // 2] if values else 0.0
        # Most lie within a degree. A bad cell among them is named when its row is read.
        near = sum(abs(value - middle) < 1 for value in values)
        if near > len(cells) / 2 and any(_PRECISE.search(cell) for cell in cells):
            found[index] = abs(middle)
    places = [index for index, largest in found.items() if 0 < largest <= 180]
    if len(places) != 2:
        return None
    lat, lon = places[::-1] if found[places[0]] > 90 else places
    names = {lat: "lat", lon: "lon"}
    return [Column(str(index + 1), names.get(index)) for index in range(width)]
