import json

import jsonschema
import pytest

from hardware import load_link
from mission import load_scenario, run_scenario
from mission.preview.review import review
from mission.starter.folder import write_starter
from vehicle import InputError
from vehicle.files import read_document


@pytest.mark.parametrize(
    ("vehicle", "driver"),
    [("nessie", "ros"), ("BlueROV2", "ardusub"), ("bluerov2_heavy", "ardusub")],
)
def test_the_starter_flies_on_the_shipped_skill_and_suits_hardware(tmp_path, vehicle, driver):
    write_starter(tmp_path, vehicle)
    scenario = load_scenario(tmp_path / "mission.yaml")
    review(scenario, hardware=True).refuse_errors()
    summary = run_scenario(scenario)
    assert (summary.vehicle, summary.outcome) == (vehicle.lower(), "success")
    assert (summary.collisions, summary.safety_events, summary.skill_share) == (0, [], 1)
    assert load_link(tmp_path / "link.yaml").driver == driver


def test_the_command_writes_a_schema_that_fits_and_examples_that_load(divetree, tmp_path):
    done = divetree("init", "my pool")
    assert done.stdout.endswith("Next: divetree run 'my pool/mission.yaml'\n")
    folder = tmp_path / "my pool"
    schema = json.loads((folder / "scenario.schema.json").read_text())
    jsonschema.validate(read_document(folder / "mission.yaml").data, schema)
    assert load_scenario(folder / "scenarios" / "square.yaml").spec.name == "nessie"


def test_an_edited_file_is_never_overwritten(tmp_path):
    scenario, vehicle, *_ = write_starter(tmp_path)
    scenario.unlink()
    write_starter(tmp_path)  # as after an interruption
    scenario.unlink()
    vehicle.write_text("name: mine")
    with pytest.raises(InputError, match=r"vehicle\.yaml: this would be overwritten"):
        write_starter(tmp_path)
    assert (vehicle.read_text(), scenario.exists()) == ("name: mine", False)


def test_a_mistyped_vehicle_writes_nothing(tmp_path):
    with pytest.raises(InputError, match="Did you mean 'nessie'"):
        write_starter(tmp_path / "new", "nesie")
    assert not (tmp_path / "new").exists()
