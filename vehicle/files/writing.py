"""Writing results so that nothing is overwritten by accident or left half written."""

import io
import itertools
import os
import re
import tempfile
import uuid
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from ruamel.yaml import YAML
from ruamel.yaml.representer import SafeRepresenter

from vehicle.errors import InputError
from vehicle.files.parsing import WORDS

# Marks a folder as taken, from before its first result is written.
CLAIM = ".divetree"
HEAD_BYTES = 2000


@contextmanager
def open_atomically(path: Path | str) -> Iterator[BinaryIO]:
    """Yield a file that replaces `path` once whole: a crash leaves the old content or the new."""
    target = Path(path).resolve()
    partial = target.parent / f".{uuid.uuid4().hex}.partial"
    try:
        _check_is_file(path)
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            with partial.open("xb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise _unwritable(path, error) from None


def check_output(path: Path | str, signature: bytes) -> None:
    """Refuse a file that could not be written, or that is not divetree's to replace.

    `signature` is what an earlier result of the same kind has near its start.
    """
    try:
        _check_is_file(path)
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=Path(path).parent).close()
        head = b""
        if Path(path).is_file():
            with Path(path).open("rb") as file:
                head = file.read(HEAD_BYTES)
    except OSError as error:
        raise _unwritable(path, error) from None
    if head and signature not in head:
        raise InputError("this is another kind of file, and would be lost: give another name", path)


def _check_is_file(path: Path | str) -> None:
    if Path(path).exists() and not Path(path).is_file():
        raise InputError("cannot write it: it is a folder or a device, not a file", path)


def _unwritable(path: Path | str, error: OSError) -> InputError:
    cause = "its folder is a file" if isinstance(error, FileExistsError) else error.strerror
    return InputError(f"cannot write it: {cause}", path)


def write_atomically(path: Path | str, content: bytes) -> None:
    with open_atomically(path) as file:
        file.write(content)


class _Representer(SafeRepresenter):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_text(self, text: str) -> Any:
        """Quote all but plain words, since readers disagree about what else may go unquoted."""
        plain = re.fullmatch(r"[A-Za-z_][\w ./-]*", text) and text.lower() not in WORDS
        return self.represent_scalar("tag:yaml.org,2002:str", text, style=None if plain else '"')


_Representer.add_representer(str, _Representer.represent_text)


def write_yaml(path: Path | str, data: Any, comment: str = "") -> None:
    """Write plain data in its own order, innermost collections on one line, below a comment."""
    yaml = YAML(typ="safe", pure=True)
    yaml.Representer = _Representer
    yaml.default_flow_style = None
    yaml.width = 100
    yaml.indent(mapping=2, sequence=4, offset=2)
    yaml.representer.sort_base_mapping_type_on_output = False
    text = io.StringIO()
    for line in comment.splitlines():
        text.write(f"# {''.join(filter(str.isprintable, line))}".rstrip() + "\n")
    yaml.dump(data, text)
    write_atomically(path, text.getvalue().encode())


def new_folder(path: Path | str, results: Collection[str] = ()) -> Path:
    """Take `path` for new results or, if it already holds some, `path-2`, `path-3` and so on.

    `results` names the files that will be written; without it, any file counts as a result. Of two
    processes that ask at once, only one gets a folder.
    """
    path = Path(path)
    try:
        if path.exists() and not path.is_dir():
            raise InputError("cannot write results here: it is a file, not a folder", path)
        # Beside a path such as "." would be outside the place that the user chose.
        stem = path if path.name not in ("", "..") else path / "results"
        numbered = (stem.with_name(f"{stem.name}-{number}") for number in itertools.count(2))
        folders = itertools.chain([path, stem], numbered)
        return next(folder for folder in folders if _claim(folder, results))
    except OSError as error:
        raise InputError(f"cannot write results here: {error.strerror}", path) from None


def release_folder(folder: Path) -> None:
    """Drop the claim on a folder that now holds a result, which keeps others out by itself."""
    (folder / CLAIM).unlink(missing_ok=True)


def _claim(folder: Path, results: Collection[str]) -> bool:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        (folder / CLAIM).touch(exist_ok=False)
    except FileExistsError:
        return False
    names = {file.name for file in folder.iterdir()} - {CLAIM}
    if names.intersection(results or names):
        release_folder(folder)
        return False
    return True
