"""The one way that functions are compiled, with numba."""

import logging
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, cast

import numba
from numba.core import event
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

_OPTIONS = Path(__file__).read_bytes()  # numba's cache does not notice a change to them either
_KNOWN_NUMBA = (0, 68)  # `_QuickCache` uses its private methods

logger = logging.getLogger(__name__)


def compiled[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile on first call, and cache on disk.

    Import compiled functions and constants by name, so that a change to them is noticed.
    """
    return _compile(function, nogil=False)


def compiled_for_threads[Function: Callable[..., Any]](function: Function) -> Function:
    """Also release the interpreter lock while running, which only repays a long call."""
    return _compile(function, nogil=True)


def _compile[Function: Callable[..., Any]](function: Function, nogil: bool) -> Function:
    function.__qualname__ += f"_{_stamp(function):x}"
    # No fast math: its rounding depends on which callees came from the cache, so that a dive would
    # differ from its replay.
    dispatcher = numba.njit(nogil=nogil, error_model="numpy")(function)
    with suppress(RuntimeError):  # neither the installation nor the user's cache can be written
        dispatcher.enable_caching()
        if numba.version_info.short == _KNOWN_NUMBA:
            dispatcher._cache = _QuickCache(function)
    return cast(Function, dispatcher)


class _QuickCache(FunctionCache):  # type: ignore[misc]
    """Loads machine code without first loading numba's compiler, a quarter of a dive's start-up."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)


def _stamp(function: Callable[..., Any]) -> int:
    """Identify all that goes into a function's machine code.

    numba's cache watches only a function's own file, and after an upgrade would go on running an
    old callee or constant from another. Its files are named after the function, so this goes there.
    """
    frozen = [
        value.py_func.__qualname__ if isinstance(value, numba.core.dispatcher.Dispatcher) else value
        for value in function.__globals__.values()
        if isinstance(value, int | float | slice | numba.core.dispatcher.Dispatcher)
        or (type(value) is tuple and all(isinstance(item, int | float) for item in value))
    ]
    source = Path(function.__code__.co_filename).read_bytes() + _OPTIONS
    return zlib.crc32(source + repr(frozen).encode())


@cache
def _announce() -> None:
    logger.info("Compiling, which takes up to half a minute. Later runs start at once.")


class _Announcer(event.Listener):  # type: ignore[misc]
    def on_start(self, _: Any) -> None:
        _announce()

    def on_end(self, _: Any) -> None:
        pass


event.register("numba:compile", _Announcer())
