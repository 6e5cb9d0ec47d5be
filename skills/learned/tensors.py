"""Skills and checkpoints on disk: one safetensors file of arrays, described by one JSON record."""

import zlib
from pathlib import Path
from typing import Any

import numpy as np
import orjson
from numpy.typing import NDArray
from pydantic import BaseModel, ValidationError
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from vehicle.errors import InputError
from vehicle.files import write_atomically

Tensors = dict[str, NDArray[Any]]


def write_tensors(path: Path, tensors: Tensors, record: BaseModel) -> None:
    packed = {name: np.asarray(array, order="C") for name, array in tensors.items()}
    written = record.model_dump(mode="json") | {"crc32": _checksum(packed)}
    write_atomically(path, save(packed, {"divetree": orjson.dumps(written).decode()}))


def read_tensors[Record: BaseModel](
    path: Path, model: type[Record], kind: str
) -> tuple[Tensors, Record]:
    """Return a file's arrays and its record. `kind` names the file in errors."""
    damaged = InputError(f"this is not a whole {kind}: it is cut short or damaged", path)
    try:
        with safe_open(path, "numpy") as file:
            written = orjson.loads((file.metadata() or {})["divetree"])
            version, known = written["format"], model.model_fields["format"].default
            if version > known:
                raise InputError(
                    f"this {kind} has format {version}, and this divetree reads up to format "
                    f"{known}: upgrade divetree",
                    path,
                )
            record = model.model_validate(written)
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    except OSError as error:
        raise InputError(f"cannot read this {kind}: {error.strerror or error}", path) from None
    except SafetensorError, orjson.JSONDecodeError:
        raise damaged from None
    except KeyError, TypeError, ValidationError:
        raise InputError(
            f"this is no {kind}: another command or another program wrote it", path
        ) from None
    # A copy that stopped half way can have the right size, and zeros for weights.
    if "crc32" in written and written["crc32"] != _checksum(tensors):
        raise damaged
    return tensors, record


def _checksum(tensors: Tensors) -> int:
    checksum = 0
    for name in sorted(tensors):
        checksum = zlib.crc32(tensors[name].reshape(-1).view(np.uint8).data, checksum)
    return checksum


def under(prefix: str, tensors: Tensors) -> Tensors:
    """Return the arrays named `prefix.NAME`, by NAME."""
    start = f"{prefix}."
    return {name.removeprefix(start): a for name, a in tensors.items() if name.startswith(start)}


def prefixed(prefix: str, tensors: Tensors) -> Tensors:
    return {f"{prefix}.{name}": array for name, array in tensors.items()}
