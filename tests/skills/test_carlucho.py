import pytest

from mission import reproduce_carlucho
from skills.carlucho import figures, preset
from skills.task.rewards import PaperWeights
from skills.training import examiner
from skills.training.run import Training
from vehicle import InputError


def test_the_preset_has_the_papers_figures():
    settings = preset.experiments()["published"]
    ddpg = settings.ddpg
    assert (ddpg.replay, ddpg.least_replay, ddpg.batch) == (200_000, 100, 60)
    assert (ddpg.discount, ddpg.target_rate, ddpg.steps) == (0.99, 0.001, 500 * 701)
    assert settings.task.paper_reward == PaperWeights(a=1, tracking=0.75, effort=0.1, change=0.4)


def test_resuming_keeps_the_episodes_and_seed_that_it_began_with(tmp_path, monkeypatch):
    def interrupt(spec, out, settings, watch):
        begun.append((settings.ddpg.steps, settings.seed))
        Training.new(spec, out, settings)
        raise KeyboardInterrupt

    begun = []
    monkeypatch.setattr(preset, "LAYERS", (8, 8))
    monkeypatch.setattr(figures, "train", interrupt)
    monkeypatch.setattr(figures, "resume", lambda folder, watch: Training.resumed(folder))
    with pytest.raises(InputError, match="no checkpoint"):
        reproduce_carlucho(tmp_path / "mistyped", resume=True)
    for arguments in ({"episodes": 2, "seed": 3}, {"resume": True}):
        with pytest.raises(KeyboardInterrupt):
            reproduce_carlucho(tmp_path, **arguments)
    assert begun == [(2 * 701, 3)] * 2
    with pytest.raises(InputError, match="began with another"):
        reproduce_carlucho(tmp_path, seed=0, resume=True)


def test_reproducing_trains_flies_and_draws_every_figure(tmp_path, monkeypatch, capfd):
    from mission.cli.reproduce import carlucho

    monkeypatch.setattr(preset, "LAYERS", (8, 8))
    monkeypatch.setattr(preset, "EPISODE_TICKS", 120)
    monkeypatch.setattr(examiner, "VEHICLES", 2)
    carlucho(out=tmp_path, episodes=1, seed=0, resume=False, as_json=False)
    rows = [line.split() for line in capfd.readouterr().out.splitlines()[1:-1]]
    assert {row[0] for row in rows} == set(figures.TRIALS)
    assert all(float(row[2]) <= 4 for row in rows if row[1] == "shipped" and int(row[0]) >= 9)
    assert all(row[2] == "never" for row in rows if row[1] == "published")
    assert "Figure 13" in (tmp_path / "carlucho.html").read_text(encoding="utf-8")
