"""A rehearsal as JUnit XML: a suite for each scenario, and a test for each run."""

from collections.abc import Sequence
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from mission.printing import printable
from mission.rehearsal.results import Rehearsal
from mission.rehearsal.runs import Run
from vehicle.files import write_atomically


def write_junit(rehearsal: Rehearsal, path: Path) -> None:
    every = [run for series in rehearsal.series for run in series.runs]
    root = Element("testsuites", _counts(every), name="divetree rehearse")
    for series in rehearsal.series:
        # XML cannot hold control characters, even escaped.
        name = printable(series.scenario.name)
        suite = SubElement(root, "testsuite", _counts(series.runs), name=name)
        for run in series.runs:
            time = f"{run.cpu_seconds:.3f}"
            case = SubElement(suite, "testcase", classname=name, name=f"seed {run.seed}", time=time)
            if not run.passed:
                kind = "error" if run.outcome == "crashed" else "failure"
                fault = SubElement(case, kind, type=run.outcome, message=printable(run.reason))
                fault.text = printable(f"{series.replay(run)}\n{run.traceback}".strip())
    indent(root)
    write_atomically(path, tostring(root, "utf-8", xml_declaration=True) + b"\n")


def _counts(runs: Sequence[Run]) -> dict[str, str]:
    errors = sum(run.outcome == "crashed" for run in runs)
    return {
        "tests": str(len(runs)),
        "failures": str(sum(not run.passed for run in runs) - errors),
        "errors": str(errors),
        "time": f"{sum(run.cpu_seconds for run in runs):.3f}",
    }
