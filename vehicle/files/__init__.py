"""The files that people write, and the folders that results go to."""

from vehicle.files.document import Document
from vehicle.files.models import (
    Count,
    FieldError,
    FileModel,
    NonNegative,
    Number,
    Positive,
    Seed,
    unknown_name,
)
from vehicle.files.reading import read_bytes, read_document, read_yaml
from vehicle.files.writing import (
    check_output,
    new_folder,
    open_atomically,
    write_atomically,
    write_yaml,
)

__all__ = [
    "Count",
    "Document",
    "FieldError",
    "FileModel",
    "NonNegative",
    "Number",
    "Positive",
    "Seed",
    "check_output",
    "new_folder",
    "open_atomically",
    "read_bytes",
    "read_document",
    "read_yaml",
    "unknown_name",
    "write_atomically",
    "write_yaml",
]
