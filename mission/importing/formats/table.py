"""A table of waypoints: CSV with any usual separator, with or without a header."""

import itertools
import re
from collections.abc import Iterator
from typing import NamedTuple

from mission.importing.formats.columns import (
    KNOWN,
    Column,
    column_of,
    guess_columns,
    position_in,
    unit_of,
)
from mission.importing.plan import Plan, Settings
from mission.importing.syntax.numbers import angle, decimal
from vehicle.files.models import shorten
from vehicle.files.table import MAX_TITLE_ROWS, MISSING, read_rows

SEPARATORS = "\t;|, "  # a comma comes late, as it may be a decimal mark
MAX_COLUMNS = 1000
_QUANTITY = re.compile(r"(.*?[0-9.]) ?([a-z/°]*)", re.IGNORECASE)
_TOTAL = re.compile(r"(grand )?(totals?|sum|average):?", re.IGNORECASE)
_GROUPED = re.compile(r"[-+−]?[1-9][0-9]{0,2}([.,])[0-9]{3}")  # thousands, or three decimals


class Row(NamedTuple):
    line: int
    cells: list[str]

    @property
    def is_comment(self) -> bool:
        return self.cells[0].startswith(("# ", "//")) or self.cells[0] == "#"

    @property
    def is_numeric(self) -> bool:
        return sum(angle(cell, "NSEW") is not None for cell in self.cells) >= 2


def read_table(plan: Plan, content: bytes) -> None:
    separator, columns, first = _layout(plan, content)
    rows = []
    for row in _rows(plan, content, separator):
        if row.line >= first:
            if not row.is_comment:
                rows.append(row)
        elif not (row.is_comment or position_in([column_of(cell) for cell in row.cells])):
            plan.drop("text above the table", row.line)
    if len(rows) > 1 and not re.search("[0-9]", "".join(rows[0].cells)):
        units = zip(columns, itertools.chain(rows.pop(0).cells, itertools.repeat("")), strict=False)
        columns = [column._replace(unit=column.unit or unit_of(cell)) for column, cell in units]
    _Table(plan, columns, rows).read()


def _rows(plan: Plan, content: bytes, separator: str) -> Iterator[Row]:
    for line, written in read_rows(content, separator, plan.path):
        # A spreadsheet marks a number that is kept as text with an apostrophe.
        cells = [cell.strip().removeprefix("'") for cell in written]
        while cells and not cells[-1]:
            cells.pop()
        if len(cells) > MAX_COLUMNS and separator != " ":
            raise plan.error(f"a table may have at most {MAX_COLUMNS:,} columns", line)
        if cells:
            yield Row(line, cells[:MAX_COLUMNS])


def _layout(plan: Plan, content: bytes) -> tuple[str, list[Column], int]:
    """Return the separator, the columns, and the line from which the waypoints run."""
    heads = {
        mark: list(itertools.islice(_rows(plan, content, mark), MAX_TITLE_ROWS))
        for mark in SEPARATORS
    }
    given = [column_of(name) for name in plan.choices.columns]
    if given and not position_in(given):
        raise plan.error("--columns must name lat and lon, or north and east")
    for separator, rows in heads.items() if not given else ():
        for index, row in reversed(list(enumerate(itertools.takewhile(_is_text, rows)))):
            cells = row.cells[1:] if separator == " " and row.cells[0] == "#" else row.cells
            columns = [column_of(cell) for cell in cells]
            below = rows[index + 1 :]
            if position_in(columns) and (not below or any(len(r.cells) > 1 for r in below)):
                return separator, columns, row.line + 1
    for separator, rows in heads.items():
        numeric = [row for row in rows if not _is_text(row)]
        if numeric and given:
            return separator, given, numeric[0].line
        # Titles that mean nothing here may still mean another order, as x and y do.
        titled = numeric and any(
            len(row.cells) >= len(numeric[0].cells) and not row.is_comment
            for row in itertools.takewhile(_is_text, rows)
        )
        if not titled and (guessed := guess_columns([row.cells for row in numeric])):
            lat, lon = (c.title for name in ("lat", "lon") for c in guessed if c.meaning == name)
            plan.read_as(
                f"without a header, column {lat} is the latitude and column {lon} the longitude; "
                "say otherwise with --columns"
            )
            return separator, guessed, numeric[0].line
    raise plan.error(
        "found no columns of positions. Head them lat and lon, or north and east, or name all "
        "columns in order, as in --columns time,lat,lon,depth",
        1,
    )


def _is_text(row: Row) -> bool:
    return row.is_comment or not row.is_numeric


class _Table:
    def __init__(self, plan: Plan, columns: list[Column], rows: list[Row]) -> None:
        self.plan, self.columns, self.rows = plan, columns, rows
        self.line = rows[0].line if rows else 1
        self.pair = position_in(columns) or ("lat", "lon")
        plan.local = self.pair != ("lat", "lon")
        self.places: dict[str, int] = {}
        for index, (title, meaning, unit) in enumerate(columns):
            if meaning is None or (meaning in ("north", "east") and not plan.local):
                if any(any(row.cells[index : index + 1]) for row in rows):
                    plan.drop(f"the column '{shorten(title) or index + 1}'", self.line)
                continue
            if meaning in self.places:
                raise plan.error(f"two columns give the {meaning}: rename one", self.line)
            if unit and unit not in KNOWN[meaning][1]:
                units = ", ".join(filter(str.isascii, KNOWN[meaning][1]))
                cause = f"'{shorten(unit)}' is no unit of '{shorten(title)}'. Choose from: {units}"
                raise plan.error(cause, self.line)
            self.places[meaning] = index
        cells = (self._cell(row, meaning) for row in rows for meaning in self.places)
        self.decimal_comma = any(
            "," in cell and decimal(cell) is not None and not _GROUPED.fullmatch(cell)
            for cell in cells
        )

    def read(self) -> None:
        titles = [column.title for column in self.columns]
        last = max((row.line for row in self.rows if self._is_placed(row)), default=0)
        for row in self.rows:
            if row.line > last:
                self.plan.drop("text below the table", row.line)
            elif row.cells != titles:
                self._add(row)

    def _is_placed(self, row: Row) -> bool:
        """Tell a waypoint, however badly written, from a remark or a total."""
        numbered = [bool(re.match(r"\W*[NSEW]? ?[0-9]", self._cell(row, key))) for key in self.pair]
        return (any(numbered) or row.is_numeric) and not any(map(_TOTAL.fullmatch, row.cells))

    def _cell(self, row: Row, meaning: str) -> str:
        index = self.places.get(meaning, len(row.cells))
        cell = row.cells[index] if index < len(row.cells) else ""
        return "" if cell.lower() in (*MISSING, "nan") else cell

    def _add(self, row: Row) -> None:
        plan, line = self.plan, row.line
        if len(row.cells) > len(self.columns):
            raise plan.error(
                f"this row has {len(row.cells)} cells for {len(self.columns)} columns: name every "
                "column, and do not mix decimal commas with commas between cells",
                line,
            )
        values = {meaning: self._number(row, meaning) for meaning in self.places}
        first, second = (values[meaning] for meaning in self.pair)
        if first is None or second is None:
            raise plan.error(f"this row needs both {' and '.join(self.pair)}", line)
        speed, heading = values.get("speed"), values.get("heading")
        plan.add(
            "waypoint",
            line,
            (first, second) if plan.local else plan.spot(first, second, line),
            **self._level(values.get("depth"), values.get("above_bottom"), line),
            speed=plan.speed(speed, line) if speed else None,
            heading=None if heading is None else heading % 360,
            hold=values.get("hold") or None,
            tolerance=values.get("tolerance") or None,
        )

    def _level(self, depth: float | None, altitude: float | None, line: int) -> Settings:
        if depth is not None and altitude is not None:
            raise self.plan.error("this row gives both a depth and a height above bottom", line)
        if altitude is not None:
            return {"altitude": altitude}
        if depth is None:
            why = "a row has no depth" if "depth" in self.places else "no column is named depth"
            return self.plan.chosen_depth(why, line)
        if depth < 0:
            self.plan.drop("a negative depth", line)
            return self.plan.chosen_depth("a depth is negative, which is above the surface", line)
        return {"depth": depth}

    def _number(self, row: Row, meaning: str) -> float | None:
        cell, units = self._cell(row, meaning), KNOWN[meaning][1]
        if not cell:
            return None
        if meaning in ("lat", "lon"):
            value = angle(cell, "NS" if meaning == "lat" else "EW")
        else:
            match = _QUANTITY.fullmatch(cell[:100])
            digits, unit = match.groups() if match else ("", "")
            grouped = _GROUPED.fullmatch(digits)
            if grouped and (grouped[1] == ",") != self.decimal_comma:
                cause = f"the {meaning} '{cell}' may be thousands or decimals"
                raise self.plan.error(f"{cause}: write it without a thousands separator", row.line)
            number = decimal(digits)
            unit = unit.lower() or self.columns[self.places[meaning]].unit
            scale = units.get(unit) if unit else 1.0
            value = None if number is None or scale is None else round(number * scale, 9)
        if value is None:
            cause = f"cannot read '{shorten(cell)}' as the {meaning}: write a plain number"
            raise self.plan.error(cause, row.line)
        return value
