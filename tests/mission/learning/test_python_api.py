"""docs/python-api.md, and the arguments that its calls share."""

import inspect
import re
from pathlib import Path

import numpy as np
import pytest

import mission
from skills.training import examiner
from skills.training.checkpoint import read_state
from vehicle import InputError, load_vehicle

PAGE = (Path(__file__).parents[3] / "docs" / "python-api.md").read_text(encoding="utf-8")
WALK, *OTHERS = re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)
TINY = {
    "ddpg": {"steps": 20, "vehicles": 8, "batch": 16, "replay": 2000, "least_replay": 16},
    "evaluations": 1,
}
# In place of the page's budget of time, which would give another skill on each machine.
BRIEF = TINY | {"warm_start": {"updates": 150, "vehicles": 32}}


@pytest.fixture(autouse=True)
def small_exams(monkeypatch, tmp_path):
    monkeypatch.setattr(examiner, "VEHICLES", 4)
    monkeypatch.chdir(tmp_path)


def test_a_new_vehicle_goes_from_its_file_to_a_report():
    for text, name in re.findall(r"```yaml\n(# (\S+)\n.*?)```", PAGE, re.DOTALL):
        Path(name).write_text(text)
    found = {}
    exec(WALK.replace("minutes=0.5", f"settings={BRIEF}"), found)
    assert (found["dive"].outcome, found["dive"].collisions) == ("success", 0)
    fitted = load_vehicle("fitted.yaml")
    assert fitted.quadratic_drag[:3] == pytest.approx((15, 70, 70), rel=0.15)
    assert found["scores"].suites["varied"].ratios["mean"] < 1.5
    assert found["rehearsal"].tally == (3, 3)
    assert all(map(Path.exists, map(Path, ("fitted-fit.html", "skill/training.html", "trip.html"))))

    found["fit"].save("fitted.yaml")
    edited = Path("fitted.yaml").read_text().replace("mass: 12.0", "mass: 12.1")
    Path("fitted.yaml").write_text(edited)
    with pytest.raises(InputError, match="may have been edited"):
        mission.identify("dive", "newt.yaml", "fitted.yaml")
    assert Path("fitted.yaml").read_text() == edited


@pytest.mark.parametrize("example", OTHERS, ids=lambda _: "")
def test_the_other_examples_hold_their_assertions(example):
    assert "assert" in example
    exec(example, {})


@pytest.mark.parametrize(("name", "arguments"), re.findall(r"(?:\||,) `(\w+)\((.*?)\)`", PAGE))
def test_each_listed_call_takes_its_listed_arguments(name, arguments):
    if name != "changed":
        parameters, listed = (
            inspect.signature(getattr(mission, name)).parameters,
            arguments.split(", "),
        )
        placed = [argument for argument in listed if not argument.endswith("=")]
        assert list(parameters)[: len(placed)] == placed
        assert {argument.rstrip("=") for argument in listed} <= set(parameters)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"settings": {"ddpg": {"bach": 3}}}, "settings: .*Did you mean 'batch'"),
        ({"settings": {"ddpg": {"noise": np.nan}}}, "settings: ddpg.noise must be"),
        ({"seed": -1}, "a seed is from 0"),
        ({"minutes": np.inf}, "positive number"),
        ({"tank": (12, -1, 5)}, "tank: width must be more than 0"),
        ({"start": "pid"}, "no networks to start from"),
        ({"resume": True}, "no checkpoint"),
    ],
)
def test_unusable_arguments_are_refused_before_anything_is_written(arguments, cause):
    with pytest.raises(InputError, match=cause):
        mission.train("nessie", "run", **arguments)
    assert not Path("run").exists()


def test_an_interrupted_call_is_resumed_by_repeating_it():
    def interrupt(stage, progress, state):
        raise KeyboardInterrupt

    arguments = {"settings": TINY | {"refinement": {"actor_rate": 1e-5}}, "warm_start": False}
    with pytest.raises(KeyboardInterrupt, match="resume=True"):
        mission.train("nessie", "run", start="learned", watch=interrupt, **arguments)
    with pytest.raises(InputError, match="another command or another program"):
        mission.train_avoidance(None, "run", resume=True)
    trained = mission.train("nessie", "run", start="learned", resume=True, **arguments)
    assert (trained.folder, trained.transitions) == (Path("run"), 20 * 8)
    assert read_state(trained.folder).from_skill


def test_an_evaluation_never_replaces_a_file_that_is_no_page(write_file):
    with pytest.raises(InputError, match=r"ends in \.html"):
        mission.evaluate(vehicle="nessie", out=write_file("mass: 1", "mine.yaml"))
    assert Path("mine.yaml").read_text() == "mass: 1"


def test_a_users_page_in_the_way_is_found_before_the_work(write_file):
    page = write_file("mine", "new-fit.html")
    with pytest.raises(InputError, match="would be lost"):
        mission.evaluate(vehicle="nessie", out=page, done=lambda: pytest.fail("it flew"))
    with pytest.raises(InputError, match="would be lost"):
        mission.identify("no such dive", "nessie", "new.yaml")
