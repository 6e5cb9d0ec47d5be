"""The report of one dive, or of two overlaid."""

import math
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import Any, Literal

from mission.report import charts, maps, timeline
from mission.report.digest import FIELDS, Digest
from mission.report.page import Section, Table, Verdict, check_page, write_page
from mission.report.sensor_statistics import SENSOR_FIELDS, SensorStatistics
from mission.report.sensors import build_sensor_sections
from mission.report.style import SHADES, Shown
from mission.report.wording import ACTIONS, clock, controller_names, figures_of, sentence
from vehicle.errors import InputError
from vehicle.log.reader import LOG_NAME, DiveReader, is_folder, log_in

POINTS = 6000  # of each series, shared between the dives
SAMPLE_POINTS = 1000  # the same for raw samples, whose markers are slower to draw than lines
MAX_ROWS = 2000  # of each table of events
MAX_DETAIL = 2000

Log = Path | str
Tone = Literal["good", "warning", "bad"]
_TONES: tuple[Tone, ...] = ("good", "warning", "bad")


def write_report(logs: Log | Sequence[Log], out: Path | str | None = None) -> Verdict:
    """Write the page for one log, or for two with their times counted from each launch.

    `out` is the page, or a folder: by default the first log's.
    """
    logs = [logs] if isinstance(logs, Path | str) else logs
    if not 1 <= len(logs) <= len(SHADES):
        raise InputError(f"a report shows one dive or overlays two, not {len(logs)}")
    readers = [DiveReader(log, (*FIELDS, *SENSOR_FIELDS)) for log in logs]
    check_page(page := page_for(logs, out))
    tags = "AB" if len(logs) > 1 else [""]
    statistics = [SensorStatistics(reader.header, SAMPLE_POINTS // len(logs)) for reader in readers]
    dives = [
        Shown(Digest(reader, POINTS // len(logs), own.add_part), shades, tag)
        for reader, own, shades, tag in zip(readers, statistics, SHADES, tags, strict=False)
    ]
    sections = [
        Section("Map", maps.map_figure(dives), half=True),
        Section("In three dimensions", maps.space_figure(dives), half=True),
        Section("Timeline", timeline.timeline_figure(dives)),
        Section("Depth and altitude", charts.depth_figure(dives)),
        Section("Safety actions", *_safety_actions(dives)),
        Section("Reference against velocity", charts.velocity_figure(dives)),
        Section("Thrusters", charts.thruster_figure(dives)),
        Section("Energy", charts.energy_figure(dives)),
        Section("Navigation", charts.navigation_figure(dives)),
        *build_sensor_sections(dives, statistics),
        Section("Other events", *_other_events(dives)),
        Section("Record", _side_by_side(dives, [_record(dive.digest) for dive in dives])),
    ]
    first = dives[0].digest
    if len(dives) == 1:
        verdict, subtitle = _verdict(first), f"{_flown(first)} · {_utc(first.header.started)}"
    else:
        verdict, subtitle = _joint_verdict(dives), "Two dives overlaid"
        figures = [_figures(dive.digest) for dive in dives]
        sections.insert(0, Section("Side by side", _side_by_side(dives, figures)))
    title = " and ".join(dict.fromkeys(dive.digest.header.name for dive in dives))
    write_page(page, title, verdict, sections, subtitle, _cursor(dives))
    return verdict


def page_for(logs: Sequence[Log], out: Path | str | None) -> Path:
    """Return where the report of these logs goes."""
    first = log_in(logs[0])
    out = first.parent if out is None else Path(out)
    if out.suffix and not is_folder(out):
        return out
    # Logs that were renamed to share a folder must not replace each other's pages.
    prefix = "" if first.name == LOG_NAME else f"{first.stem}-"
    return out / (prefix + ("report.html" if len(logs) == 1 else "comparison.html"))


def _verdict(digest: Digest) -> Verdict:
    summary = digest.summary
    tone: Tone
    if summary is None:
        tone, headline = "bad", "The log ends early"
        why = [
            f"It stops at {clock(digest.duration)} with no verdict: the dive is still going, or "
            "its program failed, was killed, lost power or ran out of disk."
        ]
    else:
        outcome = summary.outcome
        tone = "good" if outcome == "success" else "warning" if outcome == "aborted" else "bad"
        headline, why = outcome.capitalize(), [sentence(summary.reason)]
        if summary.unmet:
            tone = "bad"
            why += map(sentence, summary.unmet)
        elif summary.as_expected and outcome != "success":
            why += ["The scenario expects this."]
    troubles = []
    if digest.collisions:
        troubles.append(f"The vehicle made contact {_times(digest.collisions)}.")
    if causes := [event.cause for event in digest.events if event.kind == "safety"]:
        named = ", ".join(dict.fromkeys(causes)).replace("_", " ")
        troubles.append(f"The supervisor acted {_times(len(causes))}: {named}.")
    if digest.gaps:
        troubles.append(f"The log has no ticks for {digest.gaps:.0f} s, which these figures omit.")
    if digest.damaged:
        troubles.append("Part of the file is damaged, and was passed over.")
    if tone == "good" and (digest.collisions or digest.gaps or digest.damaged):
        tone = "warning"
    return Verdict(tone, headline, " ".join(filter(None, why + troubles)), _figures(digest))


def _joint_verdict(dives: Sequence[Shown]) -> Verdict:
    pairs = [(dive, _verdict(dive.digest)) for dive in dives]
    return Verdict(
        max((verdict.tone for _, verdict in pairs), key=_TONES.index),
        " · ".join(dive.named(verdict.headline) for dive, verdict in pairs),
        "\n".join(dive.named(f"{_flown(dive.digest)}. {verdict.why}") for dive, verdict in pairs),
    )


def _figures(digest: Digest) -> dict[str, str]:
    figures = {
        "Duration": clock(digest.duration),
        "Distance": f"{digest.distance:,.1f} m",
        "Greatest depth": _measure(digest.extreme("depth"), ".2f", "m"),
        "Least altitude": _measure(digest.extreme("altitude", -1), ".2f", "m"),
        "Mean velocity error": _measure(digest.tracking_error, ".3f", "m/s"),
        "Energy": _measure(digest.energy, ",.1f", "Wh"),
        # Rounded down, so that 100 % means every tick.
        "Flown by the skill": f"{math.floor(1000 * digest.skill_share) / 10:g} %",
    }
    if digest.header.simulated:
        figures["Greatest drift"] = _measure(digest.extreme("drift"), ".2f", "m")
        figures["Contacts"] = str(digest.collisions)
    return figures


def _record(digest: Digest) -> dict[str, str]:
    header, summary = digest.header, digest.summary
    record = {
        "Log": f"{digest.path.resolve().parent.name}/{digest.path.name}",
        "Vehicle": header.vehicle.name,
        "Shadow skill" if header.options.get("shadow") else "Skill": header.skill,
        "Skill hash": header.skill_digest,
        "Avoidance hash": header.options.get("avoidance_digest"),
        "Seed": header.seed,
        "Origin": header.origin and "{:.6f}, {:.6f}".format(*header.origin),
        "Started": _utc(header.started),
        "Ended": summary and summary.ended and _utc(summary.ended),
        "Ticks": f"{digest.ticks:,}",
        "Autopilot parameters": len(header.autopilot_parameters) or None,
        "divetree": header.version,
    }
    return {name: str(fact) for name, fact in record.items() if fact is not None}


def _side_by_side(dives: Sequence[Shown], facts: Sequence[dict[str, str]]) -> Table:
    names = dict.fromkeys(name for own in facts for name in own)
    columns = ["", *(dive.named(_flown(dive.digest)) for dive in dives)]
    return Table(columns, [[name, *(own.get(name) for own in facts)] for name in names])


def _safety_actions(dives: Sequence[Shown]) -> list[str | Table]:
    whole = all(dive.digest.summary for dive in dives)
    none = "None: the supervisor never had to act." if whole else "None before the log ends."
    return _events(dives, safety=True) or [none]


def _other_events(dives: Sequence[Shown]) -> list[str | Table]:
    return _events(dives, safety=False) or ["None."]


def _events(dives: Sequence[Shown], safety: bool) -> list[str | Table]:
    found = [
        (event, dive)
        for dive in dives
        for event in dive.digest.events
        if (event.kind == "safety") == safety
    ]
    if not found:
        return []
    found.sort(key=lambda pair: pair[0].time)
    # How a dive ended matters as much as how its troubles began.
    shown = found if len(found) <= MAX_ROWS else found[: MAX_ROWS // 2] + found[-MAX_ROWS // 2 :]
    columns = ["Reading", "Limit"] if safety else ["Value", "Kind"]
    rows = [
        [
            dive.named(f"{event.time:.1f} s"),
            event.cause,
            ACTIONS.get(event.action, event.action) if safety else event.action,
            *(figures_of(event) if safety else [event.reading, event.kind]),
            event.detail[:MAX_DETAIL],
        ]
        for event, dive in shown
    ]
    times = [round(event.time, 3) for event, _ in shown]
    table = Table(["Time", "Cause", "Action", *columns, "Detail"], rows, times)
    if len(shown) == len(found):
        return [table]
    return [f"The first and last {MAX_ROWS // 2:,} of {len(found):,}; export lists all.", table]


def _cursor(dives: Sequence[Shown]) -> dict[str, Any]:
    return {
        "duration": max(dive.digest.duration for dive in dives),
        "dives": [
            {
                "tag": dive.named(""),
                "colour": dive.shades.dark,
                "track": dict(list(dive.digest.track._asdict().items())[:5]),
                "steps": timeline.activities(dive.digest),
                "controllers": timeline.pilots(dive.digest),
            }
            for dive in dives
        ],
    }


def _flown(digest: Digest) -> str:
    header = digest.header
    where = "simulated" if header.simulated else "real"
    return f"{controller_names(header)['skill']} on {header.vehicle.name}, {where}"


def _utc(moment: datetime) -> str:
    return f"{moment:%Y-%m-%d %H:%M:%S} UTC"


def _times(count: int) -> str:
    return {1: "once", 2: "twice"}.get(count, f"{count:,} times")


def _measure(value: float, form: str, unit: str) -> str:
    return f"{value:z{form}} {unit}" if math.isfinite(value) else "unknown"
