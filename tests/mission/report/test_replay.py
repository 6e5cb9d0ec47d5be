import errno
import shutil

import pytest

from mission import Scenario, run_scenario
from mission.report.replay import replay_log
from skills.loading import SHIPPED
from vehicle.controls import Controls
from vehicle.errors import InputError
from vehicle.log.container import McapFile
from vehicle.log.reader import DiveReader
from vehicle.navigation.samples import SAMPLE_VALUES


def test_a_dive_repeats_exactly_with_its_operators_requests(flown):
    replay = replay_log(flown.log)
    assert (replay.differs_at, replay.ticks) == (None, len(flown.ticks))
    assert replay.summary.final == flown.summary.final


def test_a_learned_dive_with_a_fault_a_later_start_and_an_abort_repeats(tmp_path):
    scenario = Scenario.model_validate(
        {
            "vehicle": "nessie",
            "mission": [{"hold": {"seconds": 5}}, {"dive": 1}, {"goto": {"north": 9, "east": 0}}],
            "faults": [{"leak": {"at": 9}}],
        }
    )
    controls = Controls()
    controls.note("before the first tick")

    def abort(tick):
        if round(tick.state.time, 1) == 8:
            controls.abort("enough")

    first = run_scenario(scenario, tmp_path, start="2", controls=controls, observers=[abort])
    replay = replay_log(tmp_path, out=tmp_path / "again")

    assert replay.differs_at is None
    assert replay.summary.reason == first.reason == "abort: enough"
    assert DiveReader(replay.summary.folder).header.skill_digest
    with pytest.raises(InputError, match="not the skill that flew it"):
        replay_log(tmp_path, skill="pid")


def test_the_first_tick_that_differs_is_named_even_after_a_gap(relog):
    def nudged(ticks):
        ticks[300].truth.thrust[0] += 1e-5
        return ticks[:50] + ticks[100:]

    replay = replay_log(relog(nudged))
    assert (replay.differs_at, replay.ticks) == (30.0, 250)


def test_a_raw_sample_that_differs_is_a_difference(relog):
    def change_sample(ticks):
        ticks[20].state.samples[0, SAMPLE_VALUES] += 1e-5
        return ticks[:30]

    assert replay_log(relog(change_sample)).differs_at == 2.0


def test_a_dive_that_was_killed_while_paused_ends_where_its_log_does(relog):
    replay = replay_log(relog(lambda ticks: ticks[:160], concluded=False))
    assert (replay.differs_at, replay.ticks, replay.summary.duration) == (
        None,
        160,
        pytest.approx(16),
    )


def test_a_real_or_learning_dive_is_refused(relog):
    with pytest.raises(InputError, match="learned during this dive"):
        replay_log(relog(options={"adaptation": {}}))
    with pytest.raises(InputError, match="hardware"):
        replay_log(relog(simulated=False))


def test_only_the_avoidance_skill_that_flew_is_accepted_wherever_it_is(tmp_path):
    folder = shutil.copytree(SHIPPED / "bluerov2", tmp_path / "skill")
    goto = {"goto": {"north": 1, "east": 0, "avoid": True}}
    written = {"vehicle": "bluerov2", "skill": "pid", "avoidance": str(folder), "mission": [goto]}
    log = run_scenario(Scenario.model_validate(written), tmp_path / "dive").folder
    moved = folder.rename(tmp_path / "moved")

    for other in (None, str(SHIPPED / "bluerov2_heavy")):
        with pytest.raises(InputError, match=r"skill with hash \w{64} with --avoidance"):
            replay_log(log, avoidance=other)
    assert replay_log(log, avoidance=str(moved)).differs_at is None


def test_a_full_disk_is_not_taken_for_a_difference(relog, monkeypatch):
    log, write = relog(lambda ticks: ticks[:20]), McapFile.write

    def write_only_the_first_tick(file, runs):
        if any(run.topic == "/state" and len(run.bodies) > 1 for run in runs):
            raise OSError(errno.ENOSPC, "No space left on device")
        write(file, runs)

    monkeypatch.setattr(McapFile, "write", write_only_the_first_tick)
    with pytest.raises(InputError, match=r"cannot be compared.*No space"):
        replay_log(log)
