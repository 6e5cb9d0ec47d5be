"""CSV as spreadsheets and loggers save it: any separator, title rows, gaps and decimal commas."""

import csv
import io
import math
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from pathlib import Path

import numpy as np

from vehicle.errors import InputError
from vehicle.files.models import fold, shorten, unknown_name
from vehicle.files.reading import read_bytes
from vehicle.state import Array

SEPARATORS = ",;\t|"
MAX_TITLE_ROWS = 100
MISSING = frozenset({"", "na", "n/a", "#n/a", "null", "none", "-"})
ROWS_AT_ONCE = 5000


class Table:
    """`headings` are folded like the keys of a YAML file, so `Yaw Rate` is `yaw_rate`."""

    def __init__(self, path: Path | str, limit: int, is_heading: Callable[[str], bool]) -> None:
        """The header is the first row with a heading that `is_heading`; without one it is empty."""
        self.path = path
        self._content = read_bytes(path, limit)
        if b"\0" in self._content[:1000]:
            raise InputError("it is not UTF-8 text: save it as CSV UTF-8", path)
        self.headings: list[str] = []
        self.header_line, self._separator = 0, ","
        for separator in SEPARATORS:
            for line, cells in islice(read_rows(self._content, separator, path), MAX_TITLE_ROWS):
                headings = [fold(cell.lstrip("# ")) for cell in cells]
                if len(headings) > max(1, len(self.headings)) and any(map(is_heading, headings)):
                    self.headings, self.header_line, self._separator = headings, line, separator
                    break

    def index(self, heading: str) -> int:
        count = self.headings.count(fold(heading))
        if count != 1:
            named = filter(None, self.headings)
            cause = (
                f"two columns are named '{heading}'"
                if count
                else unknown_name("column", heading, named)
            )
            raise InputError(cause, self.path, self.header_line)
        return self.headings.index(fold(heading))

    def rows(self) -> Iterator[tuple[int, list[str]]]:
        """Yield the line and cells of each row below the header, but for blanks and comments."""
        width = len(self.headings)
        for line, cells in read_rows(self._content, self._separator, self.path):
            if line <= self.header_line or not any(map(str.strip, cells)) or cells[0][:2] == "# ":
                continue
            if len(cells) > width and any(map(str.strip, cells[width:])):
                cause = f"this row has {len(cells)} cells, and the header {width}"
                raise InputError(cause, self.path, line)
            yield line, cells if len(cells) >= width else cells + [""] * (width - len(cells))

    def numbers(self, headings: Sequence[str]) -> tuple[Array, list[int]]:
        """Return rows × headings numbers, NaN where one is missing, and the line of each row."""
        indices = [self.index(heading) for heading in headings]
        parts, lines, rows = [np.empty((0, len(indices)))], [], self.rows()
        with_comma, with_point = None, False
        while part := list(islice(rows, ROWS_AT_ONCE)):
            lines += [line for line, _ in part]
            cells = [row[index] for _, row in part for index in indices]
            with_point = with_point or "." in "".join(cells)
            try:
                numbers = list(map(float, cells))
            except ValueError:
                places = [(line, heading) for line, _ in part for heading in headings]
                numbers = [self._number(cell, *at) for cell, at in zip(cells, places, strict=True)]
                commas = (pair for pair in zip(cells, places, strict=True) if "," in pair[0])
                with_comma = with_comma or next(commas, None)
            parts.append(np.reshape(numbers, (len(part), -1)))
        if with_comma and with_point:
            cell, (line, heading) = with_comma
            raise InputError(
                f"{heading} is '{cell}', but other numbers have a point: use one decimal mark, and "
                "no separator of thousands",
                self.path,
                line,
            )
        return np.concatenate(parts), lines

    def _number(self, cell: str, line: int, heading: str) -> float:
        try:
            return float(cell.replace(",", ".").replace("−", "-"))
        except ValueError:
            if cell.strip().lower() in MISSING:
                return math.nan
            cause = f"{heading} is '{shorten(cell)}', which is not a plain number"
            raise InputError(cause, self.path, line) from None


def read_rows(content: bytes, separator: str, path: Path | str) -> Iterator[tuple[int, list[str]]]:
    """Yield the line and the cells of each row."""
    text = io.TextIOWrapper(io.BytesIO(content), "utf-8-sig", "replace", newline="")
    reader = csv.reader(text, delimiter=separator, skipinitialspace=True)
    try:
        for cells in reader:
            yield reader.line_num, cells
    except csv.Error as error:
        raise InputError(f"it is not CSV: {error}", path, reader.line_num) from None
