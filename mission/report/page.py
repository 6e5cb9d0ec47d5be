"""One HTML file that works offline: a verdict, then sections of text, tables and plotly figures.

Every string stays text, in figures too, where a newline breaks the line. Only `hovertemplate` and
`texttemplate` may hold plotly's markup, so keep users' words out of those.
"""

import html
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Literal, Protocol

import jinja2
import numpy as np
import orjson
from markupsafe import Markup

from vehicle.files import check_output, open_atomically

ASSETS = Path(__file__).with_name("assets")
_SIGNATURE = b"default-src 'none'; img-src data: blob:; style-src 'unsafe-inline'"  # of page.html
# Where the library goes. No user's text can pass for it, since every "<" of that is escaped.
_PLOTLY = b"<script></script>"

# Okabe and Ito's palette, which readers with any common colour blindness can tell apart.
PALETTE = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#4d4d4d", "#a39b00")

_AXIS = {
    "gridcolor": "#e8edf2",
    "linecolor": "#c5ced8",
    "zerolinecolor": "#c5ced8",
    "automargin": True,
    "ticklabelstandoff": 4,
    "title": {"standoff": 8, "font": {"size": 13}},
}
_THEME = {
    "font": {"family": "system-ui, sans-serif", "size": 13, "color": "#16212e"},
    "colorway": PALETTE,
    "margin": {"l": 64, "r": 16, "t": 40, "b": 40},
    "legend": {"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom"},
    "hoverlabel": {"namelength": -1},
    "xaxis": _AXIS,
    "yaxis": _AXIS,
}


class PlotlyFigure(Protocol):
    def to_plotly_json(self) -> dict[str, Any]: ...


# A dict of `data` and `layout` needs no import of plotly, and may hold numpy arrays.
Figure = PlotlyFigure | Mapping[str, Any]


@dataclass(frozen=True)
class Verdict:
    tone: Literal["good", "warning", "bad"]
    headline: str
    why: str = ""
    figures: Mapping[str, str] = field(default_factory=dict)  # headline numbers, by their labels


@dataclass(frozen=True)
class Table:
    columns: Sequence[str]
    rows: Sequence[Sequence[object]]
    times: Sequence[float] = ()  # s for each row, to which a click moves the time cursor


@dataclass(frozen=True)
class Code:
    """A command or a file, shown as typed."""

    text: str


class Section:
    """A heading over paragraphs, tables, code and figures. Two `half` sections share a row."""

    def __init__(self, title: str, *parts: str | Table | Code | Figure, half: bool = False) -> None:
        self.title, self.parts, self.half = title, parts, half


def check_page(path: Path | str) -> None:
    """Refuse a path that cannot be written, or that holds anything but one of these pages."""
    check_output(path, _SIGNATURE)


def write_page(
    path: Path | str,
    title: str,
    verdict: Verdict,
    sections: Sequence[Section],
    subtitle: str = "",
    cursor: Mapping[str, Any] | None = None,
) -> None:
    """Write the page. `cursor` is the data of a time cursor, which assets/cursor.js describes."""
    check_page(path)
    figures: list[dict[str, Any]] = []

    def enlist(figure: Figure) -> dict[str, Any]:
        plain = dict(figure) if isinstance(figure, Mapping) else figure.to_plotly_json()
        layout = {"height": 380, **plain.get("layout", {}), "template": {"layout": _THEME}}
        figures.append(_as_text({"data": plain["data"], "layout": layout}))
        return layout

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(ASSETS), autoescape=True, trim_blocks=True
    )
    environment.tests["table"] = lambda part: isinstance(part, Table)
    environment.tests["code"] = lambda part: isinstance(part, Code)
    environment.filters["cell"] = _cell
    page = environment.get_template("page.html").render(
        title=title,
        subtitle=subtitle,
        verdict=verdict,
        sections=sections,
        enlist=enlist,
        figures=figures,
        cursor=cursor,
        script_data=_script_data,
        asset=lambda name: Markup((ASSETS / name).read_text(encoding="utf-8")),
    )
    before, wanted, after = page.encode(errors="replace").partition(_PLOTLY)
    library = [b"<script>", _plotly_script(), b"</script>"] if wanted else []
    with open_atomically(path) as file:
        file.writelines([before, *library, after])


def _cell(value: object) -> str:
    if isinstance(value, float | np.floating):
        return f"{value:,.0f}" if abs(float(value)) >= 1000 else f"{value:.4g}"
    return "" if value is None else str(value)


def _as_text(value: Any) -> Any:
    """Escape every string of a figure, since plotly reads tags and links in them."""
    if isinstance(value, str):
        readable = value.encode(errors="replace").decode()
        return html.escape(readable, quote=False).replace("\n", "<br>")
    if isinstance(value, Mapping):
        markup = ("hovertemplate", "texttemplate")
        return {key: item if key in markup else _as_text(item) for key, item in value.items()}
    if isinstance(value, np.ndarray) and value.dtype.kind in "fiub":
        return value
    if isinstance(value, list | tuple | range | np.ndarray):
        return [_as_text(item) for item in value]
    return value


def _script_data(data: object) -> Markup:
    """JSON that cannot close the script element around it."""
    text = orjson.dumps(data, default=_listed, option=orjson.OPT_SERIALIZE_NUMPY)
    return Markup(text.replace(b"<", b"\\u003c").decode())


def _listed(array: np.ndarray) -> Any:
    """orjson reads only contiguous arrays by itself."""
    return array.tolist()


def _plotly_script() -> bytes:
    """The plotly.js that ships in the plotly package, found without the cost of importing it."""
    package = find_spec("plotly")
    assert package is not None and package.origin is not None
    script = Path(package.origin).with_name("package_data") / "plotly.min.js"
    return script.read_bytes()
