"""Drivers for real vehicles, and emulators that serve any vehicle over the real protocols.

Its names load on first use: the ArduSub guardian imports this package while a pilot is waiting.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from hardware.connecting import connect, load_link
    from hardware.driver import Dive, Driver
    from hardware.findings import Finding

__all__ = ["Dive", "Driver", "Finding", "connect", "load_link"]
_MODULES = {"Dive": "driver", "Driver": "driver", "Finding": "findings"}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'hardware' has no attribute '{name}'")
    return getattr(import_module(f"hardware.{_MODULES.get(name, 'connecting')}"), name)
