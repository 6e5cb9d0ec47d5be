"""Reading a user's file, with every failure an `InputError`."""

from pathlib import Path

from pydantic import BaseModel

from vehicle.errors import InputError
from vehicle.files.document import Document
from vehicle.files.parsing import parse

MAX_YAML_BYTES = 8_000_000


def read_bytes(path: Path | str, limit: int) -> bytes:
    """Return the content of a file of at most `limit` bytes."""
    try:
        with Path(path).open("rb") as file:
            content = file.read(limit + 1)
    except OSError as error:
        raise InputError(f"cannot read it: {error.strerror}", path) from None
    except ValueError:
        raise InputError(f"{str(path)!r} is not a possible file name") from None
    if len(content) > limit:
        raise InputError(f"the file is larger than the limit of {limit / 1e6:g} MB", path)
    return content


def read_document(path: Path | str) -> Document:
    return parse(read_bytes(path, MAX_YAML_BYTES), Path(path))


def read_yaml[Model: BaseModel](path: Path | str, model: type[Model]) -> Model:
    """Read a YAML file as `model`. Errors name the file, the line and the cause."""
    return read_document(path).validate(model)
