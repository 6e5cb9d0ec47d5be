import contextlib
import json
import math
import re
import shutil

import numpy as np
import pymap3d
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mission import Scenario, load_scenario, run_scenario
from mission.importing.converting import import_plan
from mission.importing.syntax.numbers import angle
from mission.preview.review import review
from vehicle import InputError
from vehicle.files import write_yaml
from vehicle.spec.loading import vehicle_path

WRITERS = {
    "csv": lambda spots: "lon;lat\n" + "".join(f"{lon!r};{lat!r}\n" for lat, lon in spots),
    "geojson": lambda spots: json.dumps(
        {"type": "MultiPoint", "coordinates": [(lon, lat) for lat, lon in spots]}
    ),
    "gpx": lambda spots: "<gpx>{}</gpx>".format(
        "".join(f'<wpt lat="{lat!r}" lon="{lon!r}"/>' for lat, lon in spots)
    ),
    "kml": lambda spots: (
        "<kml><Placemark><LineString><coordinates>"
        + " ".join(f"{lon!r},{lat!r}" for lat, lon in spots)
        + "</coordinates></LineString></Placemark></kml>"
    ),
    "wpl": lambda spots: (
        "QGC WPL 110\n" + "".join(f"1 0 3 16 0 0 0 0 {lat!r} {lon!r} 0 1\n" for lat, lon in spots)
    ),
}
METRES = st.floats(-500, 500)


@settings(max_examples=40)
@given(
    st.sampled_from(sorted(WRITERS)),
    st.floats(-85, 85).filter(lambda lat: abs(lat) > 0.1),
    st.floats(-180, 180),
    st.lists(st.tuples(METRES, METRES), min_size=1, max_size=5),
)
def test_a_route_anywhere_on_earth_keeps_its_shape(convert, kind, lat, lon, points):
    points = [(0.0, 0.0), *points]
    spots = [tuple(map(float, pymap3d.ned2geodetic(*p, 0, lat, lon, 0)[:2])) for p in points]
    np.testing.assert_allclose(convert(WRITERS[kind](spots), depth=2.0).points, points, atol=0.01)


@given(st.floats(-180, 180))
def test_degrees_minutes_and_seconds_read_back(degrees):
    minutes, seconds = divmod(round(abs(degrees) * 3600, 3), 60)
    text = f"{minutes // 60:.0f}°{minutes % 60:02.0f}'{seconds:.3f}\"{'W' if degrees < 0 else 'E'}"
    assert angle(text, "EW") == pytest.approx(degrees, abs=1e-6)


JUNK = ["", "null", "-1", "0", "1e999", "9" * 400, "1e300", "NaN", "[]", "{}", '"', "\n", ",", "é"]


@settings(max_examples=120)
@given(
    st.sampled_from(["csv", "waypoints", "plan", "geojson", "kml", "gpx"]),
    st.lists(st.tuples(st.integers(0, 999), st.sampled_from(JUNK)), min_size=1, max_size=2),
)
def test_a_damaged_plan_is_imported_or_refused_but_never_crashes(convert, plans, suffix, damage):
    parts = re.split(
        r'(-?[0-9][0-9.]*|"\w*"|\[[^][]*\])', (plans / f"harbour.{suffix}").read_text()
    )
    for place, junk in damage:
        parts[1 + 2 * (place % (len(parts) // 2))] = junk
    with contextlib.suppress(InputError):
        result = convert("".join(parts), f"plan.{suffix}", depth=2.0)
        assert math.isfinite(result.review.energy)
        assert result.steps[-1] == "surface"


def test_an_imported_plan_flies_to_its_last_waypoint(convert, plans):
    summary = run_scenario(convert(plans / "harbour.plan", vehicle="nessie").scenario)
    assert summary.outcome == "success"
    assert summary.final[:2] == pytest.approx((11.13, 10.0), abs=0.7)
    assert summary.max_depth == pytest.approx(2.5, abs=0.15)


def test_a_survey_of_a_fence_leaves_room_for_the_drift_of_the_position(convert):
    ring = [[8, 47], [8.004, 47], [8.004, 47.002], [8, 47.002]]
    shore = {"type": "Polygon", "coordinates": [ring]}
    lake = json.dumps({"type": "Feature", "properties": {"name": "fence"}, "geometry": shore})
    result = convert(lake, "lake.geojson", depth=2.0, spacing=50.0)
    assert result.steps == ["dive", "lawnmower", "surface"]
    assert 5 < float(re.search(r"keeps (\S+) m inside", result.readings)[1]) < 25
    # Without `world.depth` a return retraces the lanes, which the battery cannot cover.
    assert [finding.subject for finding in result.review.findings] == ["battery"]
    assert review(Scenario.model_validate(result.data | {"world": {"depth": 10}})).findings == []


def test_nothing_is_overwritten_unasked(plans, tmp_path):
    plan, out = tmp_path / "plan.csv", tmp_path / "mine.yaml"
    shutil.copy(plans / "harbour.csv", plan)
    out.write_text("a night's edits")
    with pytest.raises(InputError, match="--force"):
        import_plan(plan, "nessie", out)
    with pytest.raises(InputError, match="the plan itself"):
        import_plan(plan, "nessie", plan, replace=True)
    with pytest.raises(InputError, match="--depth"):
        import_plan(plans / "harbour.gpx", "nessie", out, replace=True)
    assert out.read_text() == "a night's edits"


def test_a_vehicle_file_is_found_from_where_the_scenario_is(plans, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(vehicle_path("bluerov2"), "ours.yaml")
    import_plan(plans / "harbour.csv", "ours.yaml", tmp_path / "dives" / "a.yaml")
    assert load_scenario("dives/a.yaml").spec.name == "bluerov2"


@pytest.mark.parametrize("depth", [-1.0, math.nan, math.inf])
def test_an_impossible_depth_is_refused(plans, tmp_path, depth):
    with pytest.raises(InputError, match="--depth"):
        import_plan(plans / "harbour.gpx", "nessie", tmp_path / "a.yaml", depth=depth)


def test_the_command_lists_what_it_drops_here_and_in_the_file(divetree, plans, tmp_path):
    done = divetree("import", plans / "harbour.plan", "--vehicle", "nessie", "--out", "a.yaml")
    assert done.returncode == 0
    assert "NAV_TAKEOFF" in done.stdout
    assert "#   line 17: command 22 (NAV_TAKEOFF)" in (tmp_path / "a.yaml").read_text()


def test_of_two_imports_at_once_the_later_is_refused(tmp_path, monkeypatch):
    def write_while_another_finishes(*arguments):
        write_yaml(*arguments)
        out.write_text("the other import")

    plan, out = tmp_path / "plan.csv", tmp_path / "scenario.yaml"
    plan.write_text("3,4,2\n")
    monkeypatch.setattr("mission.importing.converting.write_yaml", write_while_another_finishes)
    with pytest.raises(InputError, match="exists already"):
        import_plan(plan, "nessie", out, columns="north,east,depth")
    assert out.read_text() == "the other import"
    assert set(tmp_path.iterdir()) == {plan, out}
