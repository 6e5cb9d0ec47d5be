import json
import os
import shlex
import signal
import socket
from xml.etree import ElementTree

import pytest

from mission.rehearsal import workers
from mission.rehearsal.rehearsing import rehearse
from vehicle import InputError

CHANCY = """
    name: "A <leak> & \\a"
    vehicle: nessie
    mission: [{dive: 1}, {goto: {north: 3, east: 0}}]
    rehearsal:
      mishaps: [{chance: 0.5, fault: leak}]
"""
TREACHEROUS = """
    import os

    from mission import Task
    from mission.running import runner

    run_scenario = runner.run_scenario


    def run_or_crash(scenario, **options):
        if scenario.seed == 1:
            os._exit(9)
        if scenario.seed == 2:
            raise RuntimeError("a bug")
        return run_scenario(scenario, **options)


    runner.run_scenario = run_or_crash


    class Blink(Task, name="blink"):
        def perform(self, flight):
            yield None
"""


def test_a_failure_replays_exactly_and_is_in_every_output(divetree, write_file, tmp_path):
    name = write_file(CHANCY, "my dive.yaml").name
    outputs = "--json", "--junit", "a.xml", "--report", "a.html"
    done = divetree("rehearse", name, "--runs", 6, "--jobs", 1, *outputs)
    result = json.loads(done.stdout)
    failures = result["failures"]
    assert done.returncode == 1
    assert 0 < len(failures) < 6
    assert result["pass_rate"] == pytest.approx(1 - len(failures) / 6)
    low, high = result["confidence_interval"]
    assert low < result["pass_rate"] < high
    spread = result["scenarios"][0]["energy"]
    assert spread["min"] < spread["median"] < spread["max"]

    again = divetree(*shlex.split(failures[0]["replay"])[1:], "--json")
    summary = json.loads(again.stdout)
    assert (again.returncode, summary["outcome"]) == (1, "aborted")
    for figure in ("duration", "energy"):
        assert summary[figure] == pytest.approx(failures[0][figure], abs=1e-4)

    suite = ElementTree.parse(tmp_path / "a.xml").getroot()[0]
    assert (suite.get("tests"), suite.get("failures")) == ("6", str(len(failures)))
    assert [fault.text for fault in suite.iter("failure")] == [one["replay"] for one in failures]
    assert f"--seed {failures[0]['seed']} --varied" in (tmp_path / "a.html").read_text()


def test_crashed_runs_do_not_lose_the_rest(divetree, write_file):
    plugin = write_file(TREACHEROUS, "treacherous.py").name
    name = write_file("vehicle: nessie\nskill: pid\nmission: [blink]").name
    done = divetree("--plugin", plugin, "rehearse", name, "--runs", 4, "--jobs", 2, "--json")
    runs = json.loads(done.stdout)["scenarios"][0]["results"]
    assert [run["outcome"] for run in runs] == ["success", "crashed", "crashed", "success"]
    assert "died" in runs[1]["reason"]
    assert runs[2]["reason"] == "RuntimeError: a bug"
    assert runs[2]["replay"] == f"divetree --plugin {plugin} run {name} --seed 2 --varied"


def test_a_cluster_gives_what_the_local_cores_do(write_file):
    distributed = pytest.importorskip("distributed")
    path = write_file(CHANCY)
    options = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(n_workers=1, threads_per_worker=2, **options) as cluster:
        remote = rehearse([path], 4, cluster=cluster.scheduler_address)
    local = rehearse([path], 4, jobs=1)
    assert "crashed" not in [run.outcome for run in local.series[0].runs]
    assert remote.series[0].runs == local.series[0].runs


def test_a_silent_cluster_is_bad_input(write_file, monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr(workers, "CONNECT_TIME", 0.2)
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        with pytest.raises(InputError, match="no Dask scheduler answers"):
            rehearse([write_file(CHANCY)], 1, cluster=f"127.0.0.1:{unheard.getsockname()[1]}")


def test_an_interrupted_rehearsal_keeps_what_has_ended(write_file):
    def interrupt():
        os.kill(os.getpid(), signal.SIGINT)

    usual = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        rehearsal = rehearse([write_file(CHANCY)], 50, jobs=1, progress=interrupt)
    finally:
        signal.signal(signal.SIGINT, usual)
    assert (rehearsal.interrupted, rehearsal.tally.runs) == (True, 1)
    assert not rehearsal.meets(0.0)


@pytest.mark.parametrize("output", ["junit", "report"])
def test_an_output_that_would_fail_stops_it_before_any_run(write_file, output):
    mine = write_file("my notes", "notes.xml" if output == "junit" else "notes.html")
    for path in (mine, mine / mine.name, mine.with_suffix(".yaml")):
        with pytest.raises(InputError, match="notes"):
            rehearse(write_file(CHANCY), 1, progress=pytest.fail, **{output: path})
    assert mine.read_text() == "my notes"


def test_a_bad_scenario_stops_it_before_any_run(write_file):
    paths = [write_file(CHANCY), write_file("vehicle: nessie\nmission: [swim]", "bad.yaml")]
    with pytest.raises(InputError, match=r"bad.yaml:2: .*swim"):
        rehearse(paths, 1, progress=pytest.fail)
