"""The errors that users are shown as a message, without a traceback."""

from pathlib import Path


class InputError(ValueError):
    """A file, name or option that cannot be used. The command line exits with status 2."""

    def __init__(self, cause: str, path: Path | str | None = None, line: int | None = None) -> None:
        super().__init__(cause, path, line)
        self.cause, self.path, self.line = cause, path, line

    def __str__(self) -> str:
        place = ":".join(str(part) for part in (self.path, self.line) if part is not None)
        return f"{place}: {self.cause}" if place else self.cause


class VehicleError(RuntimeError):
    """A vehicle that cannot be reached, or that refuses to arm. The command line exits with 1."""
