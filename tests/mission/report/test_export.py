import csv
import json
import math
import re
import shlex
import shutil
from datetime import datetime
from pathlib import Path
from xml.etree import ElementTree

import pytest
from pymap3d import geodetic2ned

from mission.report.export import export_log
from vehicle.errors import InputError
from vehicle.navigation.samples import (
    SAMPLE_SENSOR,
    SAMPLE_STATUS,
    SAMPLE_VALUES,
    SampleStatus,
    Sensor,
)

DOCS = Path(__file__).parents[3] / "docs"


def rows_of(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def local(longitude, latitude, _):
    return geodetic2ned(latitude, longitude, 0, 55.9, -3.3, 0)[:2]


def test_csv_has_a_row_a_tick_in_metres_and_degrees(flown, tmp_path):
    rows = rows_of(export_log(flown.log, tmp_path))
    row, tick = rows[200], flown.ticks[200]
    expected = {
        "time": 20,
        "depth": tick.state.position[2],
        "heading": math.degrees(tick.state.attitude[2]) % 360,
        "yaw_rate": math.degrees(tick.state.velocity[5]),
        "true_north": tick.truth.position[0],
        "reference_surge": tick.reference[0],
        "command_forward_port": tick.commands[0],
    }

    assert len(rows) == len(flown.ticks)
    assert {name: float(row[name]) for name in expected} == pytest.approx(expected, abs=1e-4)
    assert (row["node"], row["controller"], row["range_180"]) == (tick.node, "skill", "")
    where = local(float(row["longitude"]), float(row["latitude"]), 0)
    assert where == pytest.approx(tick.state.position[:2], abs=0.002)
    first, later = (datetime.fromisoformat(rows[n]["utc"]) for n in (0, 200))
    assert (later - first).total_seconds() == pytest.approx(20, abs=0.002)
    assert rows[180]["events"].endswith(flown.note)


@pytest.mark.parametrize("name", ["=1+1", "+1", "-1", "@A1", " =1", "\t1", '=A1,"b";\nc'])
def test_a_name_is_never_a_formula(relog, tmp_path, name):
    def renamed(ticks):
        ticks[0].node = name
        return ticks[:1]

    assert rows_of(export_log(relog(renamed), tmp_path))[0]["node"] == f"'{name}"


def test_events_are_listed_with_where_they_happened(flown, tmp_path):
    rows = {row["action"]: row for row in rows_of(export_log(flown.log, tmp_path, "events"))}

    assert rows["note"]["detail"] == f"'{flown.note}"
    assert (rows["bound"]["cause"], float(rows["bound"]["limit"])) == ("max_depth", 2)
    assert float(rows["on"]["north"]) == pytest.approx(4, abs=0.4)


def test_samples_have_one_row_each_in_order_of_arrival(flown, tmp_path):
    rows = rows_of(export_log(flown.log, tmp_path, "samples"))
    samples = [(tick.state.time, row) for tick in flown.ticks for row in tick.state.samples]
    depth_samples = [row for _, row in samples if row[SAMPLE_SENSOR] == Sensor.DEPTH]
    depth_rows = [row for row in rows if row["sensor"] == "depth"]

    assert [float(row["received"]) for row in rows] == pytest.approx([time for time, _ in samples])
    for row, sample in zip(depth_rows, depth_samples, strict=True):
        assert float(row["depth_depth"]) == pytest.approx(sample[SAMPLE_VALUES], abs=1e-6)
        assert SampleStatus[row["status"].upper()] == sample[SAMPLE_STATUS]
        assert row["velocity_u"] == row["ranges_range_4"] == ""


def test_time_counts_from_the_first_tick(flown, relog, tmp_path):
    log = relog(lambda ticks: ticks[100:])
    assert rows_of(export_log(log, tmp_path / "new"))[1]["time"] == "0.1"
    assert rows_of(export_log(log, tmp_path, "events"))[0]["time"] == "5.0"


def test_geojson_and_kml_hold_the_track_and_its_payload_events(flown, tmp_path):
    line, light = json.loads(export_log(flown.log, tmp_path / "a.geojson").read_text())["features"]
    track, final = line["geometry"]["coordinates"], flown.summary.final

    assert line["properties"]["name"] == flown.name
    assert local(*track[-1]) == pytest.approx([final.north, final.east], abs=0.002)
    assert min(height for *_, height in track) == pytest.approx(-flown.summary.max_depth, abs=0.001)
    assert light["properties"]["name"] == "light: on"
    assert local(*light["geometry"]["coordinates"]) == pytest.approx([4, 0], abs=0.4)

    kml = ElementTree.parse(export_log(flown.log, tmp_path / "a.KML"))
    assert [name.text for name in kml.findall(".//{*}Placemark/{*}name")] == [
        flown.name,
        "light: on",
    ]
    points = kml.findtext(".//{*}LineString/{*}coordinates").split()
    assert [list(map(float, point.split(","))) for point in points] == track


def test_a_map_needs_an_origin_which_can_be_given(relog, tmp_path):
    log, out = relog(origin=None), tmp_path / "track.geojson"
    with pytest.raises(InputError, match="--origin"):
        export_log(log, out)
    assert not out.exists()
    start = json.loads(export_log(log, out, origin=(-10, 20)).read_text())["features"][0]
    assert start["geometry"]["coordinates"][0][:2] == pytest.approx([20, -10])


def test_bad_choices_are_refused(flown, tmp_path):
    for choices, cause in [
        ({"out": flown.log, "form": "csv"}, "another kind of file"),
        ({"out": tmp_path / "a.xlsx"}, "end its name with"),
        ({"form": "geojsn"}, "geojson"),
        ({"origin": (math.nan, 0)}, "latitude"),
    ]:
        with pytest.raises(InputError, match=cause):
            export_log(flown.log, **choices)


def test_the_documented_examples_run(flown, divetree, tmp_path, monkeypatch, capsys):
    for folder in ("learned", "pid"):
        shutil.copytree(flown.log.parent, tmp_path / "dives" / folder)
    text = (DOCS / "logs.md").read_text() + (DOCS / "report.md").read_text()
    commands = re.findall(r"^divetree ((?:export|report|replay) [^#\n]*)", text, re.MULTILINE)
    assert len(commands) >= 5
    for command in commands:
        done = divetree(*shlex.split(command))
        assert done.returncode == 0, done.stderr
        assert all((tmp_path / name).exists() for name in re.findall("Wrote (.*)", done.stdout))
    monkeypatch.chdir(tmp_path)
    for example in re.findall(r"```python\n(.*?)```", text, re.DOTALL):
        exec(example, {})
    assert f"{flown.summary.max_depth:.2f}" in capsys.readouterr().out


@pytest.mark.parametrize("form", ["csv", "events", "geojson", "kml"])
def test_an_export_replaces_an_earlier_one_and_no_other_file(relog, tmp_path, form):
    log = relog(lambda ticks: ticks[:5])
    out = export_log(log, form=form)
    assert export_log(log, form=form) == out
    out.write_text("time,depth\n0,1\n")
    with pytest.raises(InputError, match="would be lost"):
        export_log(log, form=form)
    assert out.read_text() == "time,depth\n0,1\n"


def test_the_commands_name_their_files_as_json(flown, divetree, tmp_path):
    exported = json.loads(divetree("export", flown.log, "--out", "dive.csv", "--json").stdout)
    assert exported == {"file": "dive.csv", "whole": True}
    reported = json.loads(divetree("report", flown.log, "--out", "dive.html", "--json").stdout)
    assert reported["headline"] in (tmp_path / reported["page"]).read_text(encoding="utf-8")
