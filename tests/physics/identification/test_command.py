import json

import pytest

from vehicle import load_vehicle


def test_identify_writes_a_vehicle_file_and_a_page(divetree, record, write_csv, tmp_path):
    log = write_csv(record(30), "<b>dive.csv")
    result = divetree("identify", log, "--vehicle", "bluerov2_heavy", "--out", "fit.yaml", "--json")
    assert result.returncode == 0, result.stderr
    summary = json.loads(result.stdout)
    surge = summary["held_out_error"]["surge"]
    assert surge["after"] < 0.01 < surge["before"]
    assert load_vehicle(tmp_path / "fit.yaml").quadratic_drag[0] == pytest.approx(
        1.6 * 141, rel=0.1
    )
    page = (tmp_path / summary["page"]).read_text()
    assert "Held-out replays" in page
    assert "<b>dive" not in page


def test_identify_replaces_nothing_but_an_earlier_fit(divetree, record, write_csv):
    log = write_csv(record(1))
    before = log.read_bytes()
    result = divetree("identify", log, "--vehicle", "bluerov2_heavy", "--out", log)
    assert (result.returncode, log.read_bytes()) == (2, before)
    assert "not an earlier fit" in result.stderr
