"""The operator's requests by name, as keys, browsers and logs give them."""

from vehicle.controls import Controls


def submit(controls: Controls, action: str, detail: str) -> None:
    """`detail` is a note's text, or the reason for an abort or a stop."""
    plain = {"pause": controls.pause, "resume": controls.resume, "skip": controls.skip}
    worded = {"note": controls.note, "abort": controls.abort, "stop": controls.stop}
    if action in plain:
        plain[action]()
    elif action in worded:
        worded[action](detail)
