"""A rehearsal for the terminal."""

from collections.abc import Iterator

from mission.rehearsal.results import FIGURES, Rehearsal, Series

MAX_FAILURES = 20  # listed for each scenario


def describe(rehearsal: Rehearsal) -> str:
    parts = ["\n".join(_lines(series)) for series in rehearsal.series if series.runs]
    if len(rehearsal.series) > 1:
        parts.append(f"In all: {rehearsal.tally}")
    if rehearsal.interrupted:
        parts.append("Interrupted: these are only the runs that had ended.")
    return "\n\n".join(parts)


def _lines(series: Series) -> Iterator[str]:
    yield f"{series.scenario.name}: {series.tally}"
    yield f"  {'':<20}" + "".join(f"{name:>10}" for name in ("min", "5%", "median", "95%", "max"))
    for figure, (name, unit) in FIGURES.items():
        if spread := series.spread(figure):
            digits = 3 if spread.max < 10 else 1
            yield f"  {f'{name} ({unit})':<20}" + "".join(f"{x:>10,.{digits}f}" for x in spread)
    for event, count in series.events:
        yield f"  Safety event in {count:,} of {len(series.runs):,}: {event}"
    if contacts := series.contacts:
        yield f"  Contact in {len(contacts):,} of {len(series.runs):,}, as in"
        yield f"    {series.replay(contacts[0])}"
    failures = series.failures
    for run in failures[:MAX_FAILURES]:
        verb = "crashed" if run.outcome == "crashed" else "failed"
        yield f"  Seed {run.seed} {verb}: {run.reason}"
        yield f"    {series.replay(run)}"
    if len(failures) > MAX_FAILURES:
        yield f"  And {len(failures) - MAX_FAILURES:,} more, which --json and --junit list."
