import csv
import json
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from skills import load_skill
from skills.learned.saved import SavedSkill
from skills.loading import SKILL_FILE, skill_folder
from skills.task.environment import Task, VelocityVectorEnv
from skills.training import examiner
from skills.training.checkpoint import CHECKPOINT_FILE, METRICS_FILE, SETTINGS_FILE, read_checkpoint
from skills.training.run import Training, resume, train
from skills.training.settings import Settings, WarmStart
from skills.training.shard import Shard
from vehicle import InputError, load_vehicle
from vehicle.files import read_yaml

NESSIE = load_vehicle("nessie")
SHORT_DDPG = {
    "warm_start": {"updates": 0},
    "ddpg": {"steps": 60, "vehicles": 8, "batch": 16, "replay": 2000, "least_replay": 16},
    "refinement": {"steps": 40},
    "evaluations": 2,
}


@pytest.fixture(autouse=True)
def small_exams(monkeypatch):
    monkeypatch.setattr(examiner, "VEHICLES", 4)


class Kill(BaseException):
    pass


def test_a_users_own_vehicle_trains_from_the_command_line(divetree, write_file, tmp_path):
    settings = SHORT_DDPG | {"warm_start": {"updates": 2, "vehicles": 4}, "evaluations": 1}
    file = write_file(json.dumps(settings), "short.yaml")
    vehicle = Path(__file__).parents[3] / "scenarios/vehicles/kelpie.yaml"
    done = divetree(
        "train", "--vehicle", vehicle, "--out", "k", "--settings", file, "--seed", 3, "--json"
    )
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["transitions"] == 2 * 4 * 48 + 40 * 8

    folder = tmp_path / "k"
    record = SavedSkill.read(folder).record
    assert (record.vehicle.name, record.vehicle.control_period, record.seed) == ("kelpie", 0.1, 3)
    assert read_yaml(folder / SETTINGS_FILE, Settings).warm_start.updates == 2
    stages = [row["stage"] for row in csv.DictReader((folder / METRICS_FILE).open())]
    assert stages == ["warm start", "ddpg"]
    assert "Learning curve" in (folder / "training.html").read_text(encoding="utf-8")

    scored = divetree("evaluate", "--skill", "k", "--vehicles", 4, "--out", "k.html", "--json")
    assert json.loads(scored.stdout)["suites"]["varied"]["ratio"]["mean"] > 2  # two updates
    assert "Step responses" in (tmp_path / "k.html").read_text(encoding="utf-8")

    changed = divetree("train", "--out", "k", "--resume", "--seed", 4)
    assert (changed.returncode, "another vehicle, seed" in changed.stderr) == (2, True)


def test_one_seed_gives_one_skill_and_runs_never_overwrite(tmp_path):
    settings = Settings.model_validate(SHORT_DDPG | {"evaluations": 1})
    first, second = (train(NESSIE, tmp_path / "run", settings).folder for _ in range(2))
    assert (first.name, second.name) == ("run", "run-2")
    assert load_skill(first).digest == load_skill(second).digest


def test_a_killed_run_goes_on_from_its_checkpoint(tmp_path):
    def kill(stage, progress, state):
        if state.step == 40:
            with pytest.raises(InputError, match="another run is training here"):
                resume(tmp_path)
            (tmp_path / ".0.partial").touch()
            raise Kill

    settings = Settings.model_validate(SHORT_DDPG | {"checkpoint_seconds": 1e-9})
    with pytest.raises(Kill):
        train(NESSIE, tmp_path, settings, watch=kill)
    arrays, state = read_checkpoint(tmp_path)
    assert state.step == 39
    assert len(arrays["stage.replay.rewards"]) == 39
    assert arrays["stage.critic_optimiser.0.exp_avg"].any()

    steps = []
    state = resume(tmp_path, watch=lambda stage, progress, state: steps.append(state.step)).state
    assert steps == list(range(40, 61))
    assert (len(state.rows), state.transitions) == (2, 480)
    assert not list(tmp_path.glob(".*.partial"))

    path = tmp_path / CHECKPOINT_FILE
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(InputError, match="not a whole checkpoint"):
        resume(tmp_path)


KILLED_IN_THE_WARM_START = """
import os, signal, sys
from skills.training import examiner
from skills.training.run import train
from skills.training.settings import Settings, WarmStart
from vehicle import load_vehicle

examiner.VEHICLES = 2

def kill(stage, progress, state):
    if state.step == 3:
        os.kill(os.getpid(), signal.SIGKILL)

settings = Settings(warm_start=WarmStart(updates=4, vehicles=4), evaluations=2)
train(load_vehicle("nessie"), sys.argv[1], settings, watch=kill)
"""


def test_a_kill_leaves_no_process_and_a_checkpoint_that_knows_the_saved_skill(tmp_path):
    # The output's pipes close only when every process that inherited them has ended.
    command = [sys.executable, "-c", KILLED_IN_THE_WARM_START, tmp_path]
    assert subprocess.run(command, capture_output=True, timeout=600).returncode == -signal.SIGKILL
    state = read_checkpoint(tmp_path)[1]
    assert (state.step, state.kept) == (2, 0)


def test_exams_do_not_use_up_a_short_budget(tmp_path):
    settings = Settings.model_validate(SHORT_DDPG | {"evaluations": 1000})
    state = train(NESSIE, tmp_path, settings, minutes=0.005).state
    assert state.transitions > 8 * len(state.rows)  # some steps were followed by no exam


def test_what_is_written_under_ddpg_holds_for_any_start():
    written = {"ddpg": {"steps": 7, "returns": 3, "noise": 0.1}, "refinement": {"noise": 0.02}}
    settings = Settings.model_validate(written)
    refined, scratch = (o.over(settings.ddpg) for o in (settings.refinement, settings.scratch))
    assert (refined.steps, refined.noise, refined.actor_rate) == (7, 0.02, 1e-5)
    assert (scratch.returns, scratch.noise, scratch.noise_reversion) == (3, 0.1, 0.4)
    stored = Settings.model_validate(Settings().model_dump(mode="json"))
    assert (stored.refinement.steps, stored.scratch.returns) == (3000, 8)


def test_one_vehicle_whose_gradient_overflows_does_not_spoil_the_warm_start():
    class Tumbling(Shard):
        def slopes(self, policy):
            slopes = super().slopes(policy)
            for slope in slopes:
                slope[0, 3] = np.inf
            return slopes

    shard = Tumbling(NESSIE, Task(), WarmStart(window=10), 8, seed=0)
    gradients, _ = shard.gradients(load_skill("nessie").policy)
    assert all(np.isfinite(gradient).all() and gradient.any() for gradient in gradients)


def test_an_actor_that_is_not_finite_is_never_saved(tmp_path):
    settings = Settings.model_validate(SHORT_DDPG | {"keep": "last", "evaluations": 60})
    training = Training.new(NESSIE, tmp_path, settings)
    training.actor.layers[1].bias.data[-1] = np.nan
    assert "stopped being finite" in training.run().state.divergence
    assert not (tmp_path / SKILL_FILE).exists()


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"buoyancy": 60.1}, "cannot hold its depth"),
        ({"centre_of_gravity": (0, 0, -0.06)}, "capsize"),
        ({"axes": NESSIE.axes.model_copy(update={"surge": 5})}, "half of the 5 .* surge"),
    ],
)
def test_a_vehicle_that_cannot_be_flown_is_not_trained(tmp_path, changes, cause):
    with pytest.raises(InputError, match=cause):
        train(NESSIE.model_copy(update=changes), tmp_path / "run")
    assert not (tmp_path / "run").exists()


class Poisoned(VelocityVectorEnv):
    steps = 0

    def step(self, actions):
        observations, rewards, *rest = super().step(actions)
        self.steps += 1
        return observations, rewards * (np.nan if self.steps > 25 else 1), *rest


@pytest.mark.parametrize(
    ("refinement", "make_env", "cause"),
    [({}, Poisoned, "stopped being finite"), ({"actor_rate": 0.5}, None, "ended with a score")],
)
def test_divergence_is_reported_and_never_replaces_the_best(tmp_path, refinement, make_env, cause):
    settings = Settings.model_validate(SHORT_DDPG | {"refinement": {"steps": 40} | refinement})
    good = SavedSkill.read(skill_folder("nessie"))
    state = train(NESSIE, tmp_path, settings, start=good, make_env=make_env).state
    assert cause in state.divergence
    kept = SavedSkill.read(tmp_path).actor
    assert all(np.array_equal(kept[name], weights) for name, weights in good.actor.items())


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("seed: 1\nddpg:\n  bach: 64\n", "s.yaml:3: .*Did you mean 'batch'"),
        ("task: {observation: paper}\n", "need warm_start"),
        ("ddpg: {replay: 100}\n", "replay is too small"),
        ("ddpg: {replay: 50000, least_replay: 50000}\n", "replay is too small"),
        ("scratch: {returns: 50}\ntask: {episode_ticks: 40}\n", "shorter than episode_ticks"),
        ("networks: {actor: [2048]}\nwarm_start: {vehicles: 4096}\n", "s.yaml:2: .*about 5 GB"),
        ("ddpg: {vehicles: 4096, replay: 5000000, batch: 1000000}\n", "s.yaml:1: .*batch"),
    ],
)
def test_bad_settings_name_their_line_and_cause(write_file, text, message):
    with pytest.raises(InputError, match=message):
        read_yaml(write_file(text, "s.yaml"), Settings)
