"""The examples of docs/importing.md, docs/checking.md and docs/rehearsing.md."""

import re
import shlex
from pathlib import Path

DOCS = Path(__file__).parents[3] / "docs"


def example(page, language):
    text = (DOCS / f"{page}.md").read_text(encoding="utf-8")
    return re.search(rf"^```{language}\n(.*?)^```", text, re.DOTALL | re.MULTILINE)[1]


def test_importing(divetree, write_file, tmp_path):
    write_file(example("importing", "csv"), "harbour.csv")
    assert divetree(*shlex.split(example("importing", "sh"))[1:]).returncode == 0
    assert (tmp_path / "harbour.yaml").read_text() == example("importing", "yaml")


def test_checking(divetree, write_file, tmp_path, monkeypatch):
    write_file(example("checking", "yaml"), "pool.yaml")
    assert (
        example("checking", "text") in divetree(*shlex.split(example("checking", "sh"))[1:]).stdout
    )
    monkeypatch.chdir(tmp_path)
    names = {}
    exec(example("checking", "python"), names)
    assert [found.subject for found in names["checked"].errors] == ["fence"]


def test_rehearsing(divetree, write_file, tmp_path, monkeypatch):
    write_file(example("rehearsing", "yaml"), "survey.yaml")
    done = divetree(*shlex.split(example("rehearsing", "sh").replace("100", "1"))[1:])
    assert (done.returncode, "1 of 1 passed" in done.stdout) == (0, True)
    monkeypatch.chdir(tmp_path)
    names = {}
    exec(example("rehearsing", "python").replace("100", "1"), names)
    assert f"{names['rehearsal'].series[0].spread('energy').median:.3f}" in done.stdout
