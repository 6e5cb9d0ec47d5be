"""Detections from the user's own function."""

import logging
import threading
from collections.abc import Callable, Iterable

from hardware.plugins import load_plugin
from hardware.sensing.instruments import Instruments
from vehicle import InputError
from vehicle.state import Detection

POLL_PERIOD = 0.05  # s between calls


def poll_detector(reference: str, instruments: Instruments, closing: threading.Event) -> None:
    """Call the function over and over in a thread of its own, so that it may be slow or fail."""
    detect = load_plugin(reference)
    if not callable(detect):
        raise InputError(f"the detector {reference} is not a function")
    arguments = detect, instruments, closing
    threading.Thread(target=_poll, args=arguments, name="detector", daemon=True).start()


def _poll(
    detect: Callable[[], Iterable[Detection]], instruments: Instruments, closing: threading.Event
) -> None:
    failed = False
    while not closing.wait(POLL_PERIOD):
        try:
            instruments.detections(detect())
        except Exception:
            if not failed:
                logging.getLogger(__name__).exception("The detector failed")
            failed = True
