import io
import json
import os
import pty
import select
import subprocess
import sys
import termios

import pytest
from rich.console import Console

from mission.console.keys import Keys
from mission.console.terminal import render
from vehicle.interfaces import Event
from vehicle.log.reader import read_dive


@pytest.mark.parametrize(
    ("typed", "actions"),
    [
        ("prk", ["pause", "resume", "skip"]),
        ("A", ["abort"]),
        ("x", ["stop"]),
        ("\x1b[A\x1bOP\x1b[1;5A\x1bx", []),  # up, F1, Ctrl-up and Alt-x
        ("\x1b[[Ap", ["pause"]),  # F1 on Linux's own console
        ("\x1b[200~a pasted box\x1b[201~p", ["pause"]),
    ],
)
def test_keys_make_requests_however_they_are_split(new_board, controls, typed, actions):
    keys = Keys(new_board())
    for split in range(len(typed)):
        keys.feed(typed[:split].encode())
        keys.feed(typed[split:].encode())
        assert [request.action for request in controls.take_requests()] == actions


def test_the_letters_of_a_note_are_no_commands(new_board, controls):
    keys = Keys(new_board())
    for typed in [b"na b\xc3", b"\xb6xx\x7f\r", b"ndropped", b"\x1b", b"", b"p"]:
        keys.feed(typed)
    assert controls.take_requests() == [("note", "a böx"), ("pause", "")]


def test_names_stay_text_and_the_view_fits_a_small_terminal(new_board, new_tick):
    board = new_board(steps=500, name="[/red]\x1b[2J")
    note = Event(0.0, "operator", "operator", "note", detail="[blink]a\nb" + "c" * 500)
    board(new_tick(events=(note,) * 20, node="1 all/250 goto"))
    screen = io.StringIO()
    Console(file=screen, width=80).print(render(board, board.view(), Keys(board)))
    text = screen.getvalue()

    assert "\x1b" not in text and r"[/red]\x1b[2J" in text and "[blink]a b" in text
    assert "> leg 250" in text and "1:30 left" in text
    assert len(text.splitlines()) <= 23


def test_keys_fly_a_dive_in_a_real_terminal(write_file, tmp_path):
    scenario = write_file("{vehicle: nessie, skill: pid, mission: [{dive: 5}, {hold: 9000}]}")
    command = ["run", scenario, "--out", tmp_path, "--speed", "5", "--no-report"]
    keyboard, terminal = pty.openpty()
    settings = termios.tcgetattr(terminal)

    def await_text(text):
        seen = b""
        while text not in seen:
            assert select.select([keyboard], [], [], 120)[0], seen
            seen += os.read(keyboard, 65536)

    start = "import os; os.login_tty(0); from mission.cli.app import main; main()"
    environment = os.environ | {"TERM": "xterm", "COLUMNS": "100"}
    arguments = [sys.executable, "-c", start, *command]
    with subprocess.Popen(arguments, stdin=terminal, env=environment) as dive:
        try:
            for shown, typed in [(b"Flying", b"p"), (b"Paused", b"nweed\rr"), (b"Flying", b"x")]:
                await_text(shown)
                os.write(keyboard, typed)
            await_text(b"results")
            assert termios.tcgetattr(keyboard) == settings
            assert dive.wait() == 1
        finally:
            dive.kill()
            os.close(keyboard)
            os.close(terminal)

    log = read_dive(tmp_path)
    requests = [event for event in log.events if event.kind == "operator"]
    assert [event.action for event in requests] == ["pause", "note", "resume", "stop"]
    assert not log.control["commands"][log.row_at(requests[-1].time) :].any()
    assert json.loads((tmp_path / "summary.json").read_text())["outcome"] == "aborted"
