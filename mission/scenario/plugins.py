"""Loading a user's own steps and conditions.

Only the command line names such a file. A scenario never does, so opening one runs no code.
"""

import importlib
import sys
import traceback
from pathlib import Path

from vehicle.errors import InputError


def load_plugin(path: Path) -> None:
    """Import a Python file by its name, as the processes of a rehearsal then can too."""
    if path.suffix != ".py" or not path.is_file() or "." in path.stem:
        raise InputError("a plugin must be an existing Python file, such as my_steps.py", path)
    file = path.resolve()
    if str(file.parent) not in sys.path:
        sys.path.append(str(file.parent))
    try:
        module = importlib.import_module(file.stem)
    except SyntaxError as error:
        raise InputError(error.msg, error.filename, error.lineno) from None
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if frame.filename == str(file)]
        raise InputError(f"{type(error).__name__}: {error}", path, *lines[-1:]) from None
    if getattr(module, "__file__", None) != str(file):
        raise InputError(f"Python already has a module called '{file.stem}': rename the file", path)
