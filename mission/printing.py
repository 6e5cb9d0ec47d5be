"""Users' text, made safe to show."""


def printable(text: object) -> str:
    """Return text that cannot steer a terminal: control characters appear as escapes."""
    return "".join(
        char if char.isprintable() or char == "\n" else ascii(char)[1:-1] for char in str(text)
    )
