"""What commands print: one JSON object with `--json`, and users' text only as text."""

import errno
import json
import os
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from mission.printing import printable

NOT_AS_EXPECTED = 1
UNUSABLE_INPUT = 2


def say(message: Any) -> None:
    """Show text, or a rich renderable, on standard error."""
    if isinstance(message, str):
        print(printable(message), file=sys.stderr, flush=True)
    else:
        from rich.console import Console

        Console(stderr=True).print(message)


def exit_status(error: Exception) -> int | None:
    """Return the status for an error that is shown as a message, or None for any other."""
    from vehicle.errors import InputError, VehicleError

    # Files are written through `vehicle.files`, so a full disk here is under redirected output.
    if isinstance(error, InputError) or getattr(error, "errno", None) == errno.ENOSPC:
        return UNUSABLE_INPUT
    return NOT_AS_EXPECTED if isinstance(error, VehicleError) else None


@contextmanager
def json_output(wanted: bool) -> Iterator[Callable[[Mapping[str, Any]], None]]:
    """Yield a function that prints the command's result as JSON, or does nothing if not `wanted`.

    Everything else that the process writes to standard output goes to standard error from here on.
    That lasts past the block, because C libraries flush their buffers at exit. An error that ends
    the block is printed as an object too.
    """
    if not wanted:
        yield lambda result: None
        return
    sys.stdout.flush()
    with os.fdopen(os.dup(1), "w") as stream:
        os.dup2(2, 1)

        def emit(result: Mapping[str, Any]) -> None:
            print(json.dumps(result, allow_nan=False), file=stream)

        try:
            yield emit
        except Exception as error:
            if exit_status(error) is not None:
                emit({"error": str(error)})
            raise
