"""The user's own code, named in a link file as `file.py:Name` or `package.module:Name`."""

import importlib
import runpy
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator

from vehicle import InputError


def _check_reference(reference: str) -> str:
    source, _, name = reference.rpartition(":")
    if not source or not name.isidentifier():
        raise ValueError("name your own code as file.py:Name or package.module:Name")
    return reference


Reference = Annotated[str, AfterValidator(_check_reference)]


def anchored(reference: str, folder: Path) -> str:
    """Return the reference with its file, if it names one, taken from `folder`."""
    source, _, name = reference.rpartition(":")
    return f"{folder.absolute() / source}:{name}" if source.endswith(".py") else reference


def load_plugin(reference: str) -> object:
    source, _, name = reference.rpartition(":")
    try:
        if source.endswith(".py"):
            names = runpy.run_path(source)
        else:
            names = vars(importlib.import_module(source))
    except Exception as error:
        raise InputError(f"cannot load it: {type(error).__name__}: {error}", source) from error
    if name not in names:
        raise InputError(f"it defines no '{name}'", source)
    return names[name]
