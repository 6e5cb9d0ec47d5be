import dataclasses
import json
import re

import numpy as np
import plotly.graph_objects as go
import pytest

from mission.cli.report import report
from mission.report import dive
from mission.report.dive import write_report
from mission.report.page import Section, Table, Verdict, write_page
from vehicle.errors import InputError
from vehicle.interfaces import Event
from vehicle.navigation.samples import (
    SAMPLE_SENSOR,
    SAMPLE_STATUS,
    SAMPLE_VALUES,
    SampleStatus,
    Sensor,
)


def figures_in(page):
    return json.loads(re.search(r'id="figures">(.*?)</script>', page.read_text())[1])


def test_the_verdict_agrees_with_the_summary(flown, tmp_path):
    verdict = write_report([flown.log.parent], tmp_path / "report.html")
    summary = flown.summary

    assert (verdict.tone, verdict.headline) == ("good", "Success")
    assert "max depth" in verdict.why
    assert verdict.figures["Greatest depth"] == f"{summary.max_depth:.2f} m"
    assert verdict.figures["Least altitude"] == f"{summary.min_altitude:.2f} m"
    assert verdict.figures["Energy"] == f"{summary.energy:.1f} Wh"
    assert float(verdict.figures["Distance"][:-2]) == pytest.approx(summary.distance, rel=0.03)


def test_plotly_accepts_every_figure(flown, tmp_path):
    write_report([flown.log, flown.log], tmp_path / "report.html")
    assert all(go.Figure(figure).data for figure in figures_in(tmp_path / "report.html"))


def test_a_peak_of_one_tick_is_drawn_after_thinning(relog, tmp_path, monkeypatch):
    def spiked(ticks):
        ticks[333].truth.position[2], ticks[222].commands[0] = 7.125, -0.9876
        return ticks

    monkeypatch.setattr(dive, "POINTS", 50)
    write_report([relog(spiked)], tmp_path / "report.html")
    traces = [trace for figure in figures_in(tmp_path / "report.html") for trace in figure["data"]]
    points = {point for t in traces if "yaxis" in t for point in zip(t["x"], t["y"], strict=True)}

    assert {(33.3, 7.125), (22.2, -0.9876)} <= points
    assert any(7.125 in trace.get("z", []) for trace in traces)


def test_a_rejected_sample_is_counted_and_drawn_without_stretching_its_plot(relog, tmp_path):
    def add_outlier(ticks):
        samples = ticks[123].state.samples
        row = samples[:, SAMPLE_SENSOR] == Sensor.DEPTH
        samples[row, SAMPLE_STATUS], samples[row, SAMPLE_VALUES] = SampleStatus.OUTLIER, 900.0
        return ticks

    write_report([relog(add_outlier)], tmp_path / "report.html")
    [(figure, rejected)] = [
        (figure, trace)
        for figure in figures_in(tmp_path / "report.html")
        for trace in figure["data"]
        if 900 in trace.get("customdata", [])
    ]
    deepest, _ = figure["layout"]["yaxis"]["range"]
    cells = re.findall(r"<td[^>]*>([^<]*)</td>", (tmp_path / "report.html").read_text())

    assert (rejected["name"], set(rejected["x"])) == ("Rejected", {12.3})
    assert rejected["y"][0] == deepest < 3
    assert cells[cells.index("Depth") + 2 :][:3] == ["0", "1", "0"]


def test_a_real_dive_overlays_its_simulation(flown, relog, tmp_path):
    real = relog(simulated=False)
    verdict = write_report([flown.log, real], tmp_path / "report.html")
    names = {trace["name"] for trace in figures_in(tmp_path / "report.html")[0]["data"]}

    assert {"A: True track", "A: Estimate", "B: Track", "Plan", "Fence", "Obstacle"} <= names
    assert "B: PID on nessie, real" in verdict.why
    estimated = write_report([real], tmp_path / "real.html").figures["Energy"]
    assert float(estimated[:-3]) == pytest.approx(flown.summary.energy, rel=0.15)


def test_a_log_that_was_cut_short_or_has_a_gap_says_so(relog, tmp_path):
    cut = write_report([relog(lambda ticks: ticks[:1], concluded=False)], tmp_path / "cut.html")
    gap = write_report([relog(lambda ticks: ticks[:50] + ticks[149:])], tmp_path / "gap.html")

    assert (cut.tone, cut.headline) == ("bad", "The log ends early")
    assert "None before the log ends" in (tmp_path / "cut.html").read_text()
    assert gap.tone == "warning" and "no ticks for 10 s" in gap.why
    tailless = write_report([relog(lambda ticks: ticks[:-200])], tmp_path / "tailless.html")
    assert tailless.tone == "warning" and "no ticks for 20 s" in tailless.why


def test_a_dive_whose_state_is_not_a_number_is_still_reported(relog, tmp_path):
    def broken(ticks):
        for tick in ticks[:20]:
            tick.state.position[:] = tick.state.velocity[:] = np.nan
        return ticks[:20]

    verdict = write_report([relog(broken, simulated=False)], tmp_path / "report.html")
    assert verdict.figures["Greatest depth"] == "unknown"


def test_a_storm_of_events_and_steps_keeps_the_page_small(relog, tmp_path):
    def stormy(ticks):
        for number in range(6000):
            tick = dataclasses.replace(ticks[0], node=f"step {number}")
            tick.state.time = number / 10
            tick.events = (Event(number / 10, "safety", "fence", "bound", 1, 2, "x" * 1000),)
            yield tick

    write_report([relog(stormy)], tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text()
    assert len(page) < 10e6 and "of 6,000" in page and "599.9 s" in page


def test_a_report_never_replaces_a_log(flown, tmp_path):
    with pytest.raises(InputError, match="another kind of file"):
        write_report([flown.log], flown.log)
    with pytest.raises(InputError, match="overlays two, not 3"):
        write_report([flown.log] * 3, tmp_path / "report.html")


def test_a_report_replaces_an_earlier_one_and_no_other_page(relog, tmp_path):
    log, notes = relog(lambda ticks: ticks[:2]), tmp_path / "notes.html"
    for _ in range(2):
        write_report(str(log), tmp_path / "new")
    assert [page.name for page in (tmp_path / "new").iterdir()] == ["0-report.html"]
    notes.write_text("<!doctype html><p>Mine")
    with pytest.raises(InputError, match="would be lost"):
        write_report(log, notes)
    assert notes.read_text().endswith("Mine")


def test_the_page_writer_takes_tables_and_plotly_figures(tmp_path):
    figure = go.Figure(go.Scatter(x=["<b>a</b>"], y=[1], name="one\ntwo"))
    sections = [Section("<i>", Table(["mean"], [[0.0123456]]), figure)]
    write_page(tmp_path / "page.html", "Run", Verdict("good", "Fine"), sections)
    [trace] = figures_in(tmp_path / "page.html")[0]["data"]
    page = (tmp_path / "page.html").read_text()

    assert (trace["x"], trace["name"]) == (["&lt;b&gt;a&lt;/b&gt;"], "one<br>two")
    assert "<h2>&lt;i&gt;</h2>" in page and "<td>0.01235</td>" in page


def test_a_safety_action_that_fell_in_a_gap_is_still_listed(flown, relog, tmp_path):
    [action] = flown.summary.safety_events
    log = relog(lambda ticks: [t for t in ticks if abs(t.state.time - action.time) > 2])
    verdict = write_report([log], tmp_path / "report.html")

    assert "acted once: max depth" in verdict.why
    assert f"<td>{action.time:.1f} s</td><td>max_depth" in (tmp_path / "report.html").read_text()


def test_a_shadow_skill_is_not_credited_with_the_flight(relog, tmp_path):
    write_report([relog(skill="learned", options={"shadow": True})], tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text()
    assert "PID on nessie" in page and "Learned skill" not in page


def test_logs_that_share_a_folder_get_a_page_each(relog, tmp_path):
    for log in [relog(lambda ticks: ticks[:2]) for _ in range(2)]:
        report([log])
    assert {page.name for page in tmp_path.glob("*.html")} == {"0-report.html", "1-report.html"}


@pytest.mark.parametrize("name", ["duration", "collisions", "reason", "unmet", "safety_events"])
def test_a_summary_with_a_wrong_field_is_refused_by_name(relog, name):
    log = relog(lambda ticks: ticks[:3], summary={name: {"two": "minutes"}})
    with pytest.raises(InputError, match=f"summary's {name} is wrong"):
        write_report(log)


def test_a_duration_that_nothing_measured_is_taken_from_the_ticks(relog):
    log = relog(lambda ticks: ticks[:21], summary={"duration": None})
    assert write_report(log).figures["Duration"] == "0:02"
