"""Typed declarations of the numpy records that compiled code works on."""

from functools import cache
from typing import get_args, get_type_hints

import numpy as np

_SCALAR_TYPES = {float: "f8", int: "i8", bool: "?"}


@cache
def build_dtype(declaration: type) -> np.dtype[np.void]:
    """Return the dtype of a class whose annotations declare a record's fields.

    A field is a `float`, `int` or `bool`, or `Annotated[Array, *shape]` for an array of floats.
    Compiled functions annotate a record with the class, so that mypy checks each field access.
    """
    fields = [
        (name, _SCALAR_TYPES[hint]) if hint in _SCALAR_TYPES else (name, "f8", get_args(hint)[1:])
        for name, hint in get_type_hints(declaration, include_extras=True).items()
    ]
    return np.dtype(fields, align=True)
