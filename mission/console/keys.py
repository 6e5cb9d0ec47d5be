"""The operator's controls as keys in the terminal."""

import codecs
import contextlib
import os
import re
import select
import sys
import threading
from collections.abc import Iterator

from mission.console.board import Board
from vehicle.controls import MAX_NOTE_LENGTH

PASTE_START, PASTE_END = "\x1b[200~", "\x1b[201~"
# An arrow key sends "\x1b[A", which must not count as the "a" of abort. On Linux's own
# console, F1 sends "\x1b[[A".
_KEY = re.compile(r"\x1b(?:\[\[?[0-?]*[ -/]*[@-~]|O.|[^\x1b])|.", re.DOTALL)
_UNFINISHED = re.compile(r"\x1b(?:\[\[?[0-?]*[ -/]*|O)?\Z")
SEQUENCE_TIME = 0.1  # s for which the rest of an escape sequence is awaited


class Keys:
    """Turns what is typed into requests. `draft` is the note being typed, if there is one."""

    def __init__(self, board: Board) -> None:
        self.draft: str | None = None
        self._board = board
        self._actions = {control.key: control.action for control in board.controls}
        self._pasting = False
        self._decoder = codecs.getincrementaldecoder("utf-8")(errors="ignore")
        self._held = ""

    def feed(self, typed: bytes) -> None:
        """Take what has arrived, which may end within a key, or nothing after a pause."""
        text = self._held + self._decoder.decode(typed)
        unfinished = _UNFINISHED.search(text) if typed or self._pasting else None
        self._held = unfinished[0] if unfinished else ""
        for key in _KEY.findall(text.removesuffix(self._held)):
            if key in (PASTE_START, PASTE_END):
                self._pasting = key == PASTE_START
            elif self.draft is not None:
                self.draft = self._edited(self.draft, key)
            elif not self._pasting and (action := self._actions.get(key.lower())):
                if action == "note":
                    self.draft = ""
                else:
                    self._board.request(action, "terminal")

    def _edited(self, draft: str, key: str) -> str | None:
        if key in ("\r", "\n"):
            if self._pasting:
                return draft + " "
            if draft.strip():
                self._board.request("note", "terminal", draft.strip())
            return None
        if key == "\x1b":
            return None
        if key in ("\x7f", "\b"):
            return draft[:-1]
        return (draft + key)[:MAX_NOTE_LENGTH] if key.isprintable() else draft


@contextlib.contextmanager
def listening(board: Board) -> Iterator[Keys | None]:
    """Read keys from standard input on a thread, or yield None if it is not ours to read."""
    # A background job that touched the terminal would be suspended, with its thrusters running.
    if sys.platform == "win32" or not _in_foreground():
        yield None
        return
    import termios
    import tty

    keys, done = Keys(board), threading.Event()

    def listen() -> None:
        with contextlib.suppress(OSError):
            while not done.is_set():
                typed = b""
                if select.select([0], [], [], SEQUENCE_TIME)[0] and not (typed := os.read(0, 4096)):
                    return
                keys.feed(typed)

    settings = termios.tcgetattr(0)
    # Neither call waits for output, which a stalled terminal would never take.
    tty.setcbreak(0, termios.TCSANOW)
    termios.tcflush(0, termios.TCIFLUSH)  # what was typed before the dive is no command
    thread = threading.Thread(target=listen, name="keys", daemon=True)
    thread.start()
    try:
        yield keys
    finally:
        done.set()
        thread.join()
        with contextlib.suppress(termios.error):
            termios.tcsetattr(0, termios.TCSANOW, settings)


def _in_foreground() -> bool:
    try:
        return os.tcgetpgrp(0) == os.getpgrp()
    except OSError:
        return False
