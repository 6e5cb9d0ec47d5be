"""The timeline: which node ran at each level of the tree, who flew, and each safety action."""

from collections.abc import Sequence
from itertools import accumulate, groupby
from typing import Any

from mission.report.charts import Row, Trace, stack
from mission.report.digest import Digest, Span
from mission.report.maps import MAX_MARKS
from mission.report.style import LIMIT_COLOUR, Shown
from mission.report.wording import controller_names, describe

MAX_SPANS = 1200  # in a row
MAX_LEVELS = 5
MAX_LABEL = 100
LETTERS_ACROSS = 130  # that fit the width of the timeline on a laptop

_STEP_COLOURS = ("#cfe6f6", "#a9d2ee")
_INTERRUPTION_COLOUR = "#f7d3a8"  # a pause or a failsafe, which is no step of the tree
_CONTROLLER_COLOURS = {"skill": "#bfe6d3", "fallback": "#f7d3a8", "open_loop": "#f3b4b8"}
BARE_AXIS = {"visible": False, "range": [-0.5, 0.5]}


def timeline_figure(dives: Sequence[Shown]) -> dict[str, Any]:
    rows = []
    for dive in dives:
        digest = dive.digest
        labels = {step.path: step.label for step in digest.header.plan.steps}
        for level, spans in enumerate(_levels(digest.nodes, labels)):
            colours = [
                _INTERRUPTION_COLOUR if _interrupts(span.name, labels) else _STEP_COLOURS[n % 2]
                for n, span in enumerate(spans)
            ]
            title = "    within it" if level else dive.named("Step")
            rows.append(
                Row(
                    title,
                    [build_bars(_labelled(spans, labels), colours, digest.duration)],
                    BARE_AXIS,
                )
            )
        spans = merge_short_spans(digest.controllers)
        colours = [_CONTROLLER_COLOURS.get(span.name, "#dbe2e9") for span in spans]
        flown = build_bars(
            _labelled(spans, controller_names(digest.header)), colours, digest.duration
        )
        rows.append(Row(dive.named("Controller"), [flown], BARE_AXIS))
        rows.append(Row(dive.named("Safety actions"), _safety_marks(digest), BARE_AXIS))
    return stack_bars(dives, rows)


def stack_bars(dives: Sequence[Shown], rows: Sequence[Row]) -> dict[str, Any]:
    figure = stack(dives, rows, 44)
    figure["layout"] |= {
        "showlegend": False,
        "hovermode": "closest",
        "uniformtext": {"minsize": 11, "mode": "hide"},
    }
    figure["layout"]["margin"]["t"] = 16
    return figure


def activities(digest: Digest) -> list[tuple[float, str]]:
    """The start and the label of each running step, for the time cursor."""
    labels = {step.path: step.label for step in digest.header.plan.steps}
    return [
        (round(s.start, 3), s.name)
        for s in _labelled(merge_short_spans(digest.nodes, 20_000), labels)
    ]


def pilots(digest: Digest) -> list[tuple[float, str]]:
    """The same for the controller."""
    spans = _labelled(merge_short_spans(digest.controllers), controller_names(digest.header))
    return [(round(span.start, 3), span.name) for span in spans]


def _interrupts(name: str, labels: dict[str, str]) -> bool:
    return bool(labels) and name not in labels and not name.endswith(" changes")


def _levels(nodes: Sequence[Span], labels: dict[str, str]) -> list[list[Span]]:
    """Turn the running leaves into one row of spans for each level of the tree."""
    lineages = {name: _lineage(name, labels) for name in {node.name for node in nodes}}
    rows = []
    for level in range(max(map(len, lineages.values()))):
        runs = groupby(nodes, key=lambda node: lineages[node.name][level : level + 1])
        groups = [(names[0], list(run)) for names, run in runs if names]
        rows.append(
            merge_short_spans([Span(run[0].start, run[-1].end, name) for name, run in groups])
        )
    return rows


def _lineage(path: str, labels: dict[str, str]) -> list[str]:
    """A node's ancestors, then itself; a deep one loses those nearest to it."""
    *prefixes, _ = accumulate(path.split("/"), "{}/{}".format)
    return [*[prefix for prefix in prefixes if prefix in labels][: MAX_LEVELS - 1], path]


def merge_short_spans(spans: Sequence[Span], most: int = MAX_SPANS) -> list[Span]:
    """Merge spans that are too short to see, once there are more than a page can draw."""
    if len(spans) <= most:
        return list(spans)
    width = 2 * spans[-1].end / most
    kept = []
    for _, run in groupby(spans, key=lambda span: span.start // width):
        *short, last = run
        if len(short) > 1:
            short = [Span(short[0].start, short[-1].end, f"{len(short)} changes")]
        kept += [*short, last]
    return kept


def _labelled(spans: Sequence[Span], labels: dict[str, str]) -> list[Span]:
    return [span._replace(name=labels.get(span.name, span.name)[:MAX_LABEL]) for span in spans]


def build_bars(spans: Sequence[Span], colours: Sequence[str], duration: float) -> Trace:
    def fitted(span: Span) -> str:
        fits = len(span.name) * duration < LETTERS_ACROSS * (span.end - span.start)
        return span.name if fits else span.name.split(" ")[0]

    return {
        "name": "",
        "type": "bar",
        "orientation": "h",
        "base": [round(span.start, 2) for span in spans],
        "x": [round(span.end - span.start, 2) for span in spans],
        "y": [0] * len(spans),
        "width": 1,
        "text": [fitted(span) for span in spans],
        "hovertext": [span.name for span in spans],
        "textposition": "inside",
        "insidetextanchor": "middle",
        "textangle": 0,
        "textfont": {"size": 12},
        "marker": {"color": colours},
        "hovertemplate": "%{hovertext}<br>from %{base:.1f} s to %{x:.1f} s<extra></extra>",
    }


def _safety_marks(digest: Digest) -> list[Trace]:
    events = [event for event in digest.events if event.kind == "safety"][:MAX_MARKS]
    marks = {
        "name": "",
        "mode": "markers",
        "x": [round(event.time, 2) for event in events],
        "y": [0] * len(events),
        "text": [describe(event)[:120] for event in events],
        "hoverinfo": "text",
        "cliponaxis": False,
        "marker": {"symbol": "x", "size": 11, "color": LIMIT_COLOUR},
    }
    return [marks] if events else []
