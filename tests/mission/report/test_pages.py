"""The report and the console in a real browser."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys

import pytest
from playwright.sync_api import expect, sync_playwright

from mission.report.dive import write_report
from vehicle.log.reader import read_dive

PATIENCE = 120_000  # ms: the first flight on a machine compiles


@pytest.fixture(scope="module")
def browser():
    names = [os.environ.get("DIVETREE_CHROMIUM", "chromium"), "chromium-browser", "google-chrome"]
    program = next(filter(None, map(shutil.which, names)), None)
    if program is None:
        pytest.skip("Chromium is not on PATH: install it, or name it in DIVETREE_CHROMIUM")
    quiet = ["--disable-quic", "--disable-background-networking", "--disable-component-update"]
    expect.set_options(timeout=PATIENCE)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=program, args=[*quiet, "--enable-unsafe-swiftshader"]
        )


@pytest.fixture
def page(browser):
    """A page that must raise no error, run none of a user's markup, and ask no other host."""
    page = browser.new_page(viewport={"width": 1366, "height": 700})
    page.set_default_timeout(PATIENCE)
    errors, asked = [], []
    page.on("pageerror", lambda error: errors.append(error))
    page.on("request", lambda request: asked.append(request.url))
    yield page
    assert page.evaluate("window.ran") is None and page.locator("img, a[href]").count() == 0
    page.close()
    assert not errors
    assert all(url.startswith(("file:", "data:", "blob:", "http://127.0.0.1:")) for url in asked)


def test_one_cursor_and_one_zoom_join_the_report(flown, page, tmp_path):
    write_report([flown.log], tmp_path / "report.html")
    page.goto((tmp_path / "report.html").as_uri())
    expect(page.locator("#clock")).to_have_text("0.0 s")
    expect(page.locator("h1")).to_have_text(flown.name)
    expect(page.locator("#verdict h2")).to_have_text("Success")
    assert page.locator(".js-plotly-plot").count() == 11
    launch = page.locator(".cursor-boat").evaluate("boat => boat.offsetTop")

    [action] = flown.summary.safety_events
    row = page.locator("tr", has_text="max_depth")
    expect(row).to_contain_text(re.compile(r"Limited the reference\s*depth 1\.\d+ m\s*2 m"))
    row.click()
    expect(page.locator("#clock")).to_have_text(f"{action.time:.1f} s")
    depth = flown.ticks[round(action.time * 10)].truth.position[2]
    displayed_depth = re.search(r"depth (\S+) m", page.locator("#readout").inner_text())[1]
    assert float(displayed_depth) == pytest.approx(depth, abs=0.01)
    places = page.locator(".cursor-line").evaluate_all("all => all.map(line => line.offsetLeft)")
    assert len(places) == 9 and len(set(places)) == 1
    assert page.locator(".cursor-boat").evaluate("boat => boat.offsetTop") < launch - 50

    page.locator("#time").fill("20")
    expect(page.locator("#readout")).to_contain_text(flown.name)

    chart = page.locator("section", has_text="Depth and altitude").locator(".nsewdrag").first
    chart.evaluate("chart => chart.scrollIntoView({block: 'center'})")
    box = chart.bounding_box()
    page.mouse.move(box["x"] + box["width"] / 4, box["y"] + box["height"] / 2)
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2, steps=2)
    page.mouse.up()
    page.wait_for_function(
        """end => plots.filter(plot => plot.layout.meta === "time")
            .every(plot => Math.abs(plot.layout.xaxis.range[1] - end) < 1)""",
        arg=flown.summary.duration / 2,
    )


def test_an_operator_pauses_notes_sees_stale_data_and_aborts(flown, page, write_file, tmp_path):
    scenario = {
        "name": flown.name,
        "vehicle": "nessie",
        "skill": "pid",
        "start": {"depth": 2},
        "mission": [{"hold": {"seconds": 9000, "label": flown.name}}, {"hold": {"seconds": 9000}}],
    }
    command = ["run", write_file(json.dumps(scenario)), "--out", tmp_path / "dive", "--json"]
    with subprocess.Popen(
        [sys.executable, "-m", "mission.cli", *command, "--console", "--speed", "12"],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    ) as dive:
        try:
            page.goto(next(line.split()[-1] for line in dive.stderr if "Console:" in line))
            status, banner = page.locator("#status"), page.locator("#banner")
            expect(status).to_have_text("Flying")
            expect(page.locator("#steps .running")).to_contain_text(flown.name[:30])
            expect(page.locator("#controller")).to_have_text("PID")
            expect(page.locator("#left")).to_contain_text("left")
            abort = page.get_by_role("button", name="Abort End the mission and surface.")
            place = abort.bounding_box()

            page.get_by_role("button", name="Pause").click()
            expect(status).to_have_text("Paused")
            page.get_by_role("button", name="Resume").click()
            expect(status).to_have_text("Flying")
            page.get_by_role("button", name="Skip step").click()
            expect(page.locator("#steps .past")).to_have_count(1)
            page.get_by_label("Note").fill(flown.name)
            page.keyboard.press("Enter")
            expect(page.locator("#events")).to_contain_text(flown.name)

            dive.send_signal(signal.SIGSTOP)
            expect(banner).to_contain_text("STALE")
            expect(banner).to_be_visible()
            assert abort.bounding_box() == place
            dive.send_signal(signal.SIGCONT)
            expect(banner).to_be_hidden()

            abort.click()
            expect(banner).to_contain_text("Aborted")
            expect(page.locator("#gauges strong").first).to_have_text(re.compile(r"0\.[0-3]\d m"))
            summary = json.loads(dive.communicate()[0])
        finally:
            dive.kill()

    assert summary["outcome"] == "aborted" and summary["final"]["depth"] < 0.4
    events = read_dive(tmp_path / "dive").events
    actions = [event.action for event in events if event.kind == "operator"]
    assert actions == ["pause", "resume", "skip", "note", "abort"]
