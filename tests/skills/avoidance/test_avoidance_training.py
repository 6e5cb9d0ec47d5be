"""Training an avoidance skill, its file, and the shipped ones."""

import json
import re
from pathlib import Path

import numpy as np
import pytest

from skills import load_skill
from skills.avoidance.exam import examine, unseen_fields
from skills.avoidance.saved import AvoidanceRecord, load_avoidance
from skills.avoidance.training import AvoidanceSettings, AvoidanceTraining
from skills.learned.tensors import write_tensors
from skills.loading import AVOIDANCE_FILE
from vehicle import InputError, load_vehicle
from vehicle.files import read_yaml, write_yaml

SMALL = {
    "learning": {"runs": 12, "at_once": 4, "batch": 16, "updates_per_step": 1},
    "fields": 4,
    "exam_fields": 1,
}


def test_the_shipped_skill_crosses_fields_that_stop_the_supervisor_alone():
    spec, skill = load_vehicle("nessie"), load_skill("nessie")
    fields = unseen_fields(spec, 10, seed=5)
    learned = examine(spec, skill, load_avoidance("nessie", spec), fields)
    alone = examine(spec, skill, None, fields)
    assert learned.arrived.sum() >= 9 > alone.arrived.sum()
    assert learned.bounds.sum() < alone.bounds.sum()
    assert not learned.touched.any()


def test_an_interrupted_run_goes_on_through_the_command(divetree, tmp_path):
    def interrupt(progress):
        if progress > 0.6:
            raise KeyboardInterrupt

    settings = AvoidanceSettings.model_validate(SMALL | {"checkpoint_seconds": 1e-6})
    training = AvoidanceTraining.new(load_vehicle("nessie"), "pid", tmp_path / "run", settings)
    with pytest.raises(KeyboardInterrupt):
        training.run(interrupt)
    stopped = AvoidanceTraining.resumed(tmp_path / "run").state
    assert 0.6 < stopped.progress < 1 and stopped.exam is None
    assert not stopped.agrees_with(None, None, settings.model_copy(update={"seed": 3}), None)

    done = divetree("train", "--skill", "avoid", "--out", "run", "--resume", "--json")
    assert json.loads(done.stdout)["runs"] >= 8
    assert (
        AvoidanceTraining.resumed(tmp_path / "run").state.rows[: len(stopped.rows)] == stopped.rows
    )
    assert load_avoidance(tmp_path / "run", load_vehicle("nessie")).policy.weights[0].any()
    assert (tmp_path / "run" / "training.html").exists()


@pytest.mark.parametrize(
    ("ranges", "cause"),
    [
        (None, "has none"),
        ({"bearings": [0]}, "to each side"),
        ({"bearings": [-45, 45]}, "of the bow"),
    ],
)
def test_a_vehicle_that_cannot_see_is_refused_before_anything_is_written(ranges, cause, tmp_path):
    written = load_vehicle("nessie").model_dump(mode="json")
    written["sensors"]["ranges"] = ranges
    write_yaml(tmp_path / "blind.yaml", written)
    with pytest.raises(InputError, match=cause):
        AvoidanceTraining.new(load_vehicle(str(tmp_path / "blind.yaml")), "pid", tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_a_nimble_vehicles_skill_is_refused_for_a_sluggish_one():
    with pytest.raises(InputError, match="trained on 'bluerov2' and does not fit 'nessie'"):
        load_avoidance("bluerov2", load_vehicle("nessie"))


def test_a_vehicle_without_sway_needs_a_skill_of_its_own(tmp_path):
    nessie = load_vehicle("nessie")
    spec = nessie.model_copy(update={"axes": nessie.axes.model_copy(update={"sway": None})})
    with pytest.raises(InputError, match=r"counts on a sway of 0\.2, not 0"):
        load_avoidance("nessie", spec)
    record = AvoidanceRecord(vehicle=spec, settings={})
    write_tensors(tmp_path / AVOIDANCE_FILE, load_avoidance("nessie").weights, record)
    assert load_avoidance(tmp_path, spec).record.vehicle.axes.sway is None


def test_a_missing_or_damaged_file_is_refused(tmp_path):
    spec = load_vehicle("nessie")
    with pytest.raises(InputError, match="train --skill avoid"):
        load_avoidance(tmp_path, spec)
    weights = {"layers.0.weight": np.zeros((3, 3), "f4"), "layers.0.bias": np.zeros(3, "f4")}
    write_tensors(tmp_path / AVOIDANCE_FILE, weights, AvoidanceRecord(vehicle=spec, settings={}))
    with pytest.raises(InputError, match="damaged"):
        load_avoidance(tmp_path, spec)


def test_the_documented_settings_are_the_defaults(write_file):
    page = (Path(__file__).parents[3] / "docs" / "avoidance.md").read_text()
    written = re.search(r"```yaml\n(# avoid-settings.yaml.*?)```", page, re.DOTALL)[1]
    assert (
        read_yaml(write_file(written), AvoidanceSettings).model_dump()
        == AvoidanceSettings().model_dump()
    )
